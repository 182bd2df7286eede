"""What the gate keeps of a result: one JSON file, small enough to commit."""

import hashlib
import json
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError, field_validator

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.atomic import replacing
from trackeval.metrics.catalogue import describe
from trackeval.metrics.components import ComponentErrors, stretch_length
from trackeval.metrics.information.summary import Grid
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Curve, Data, Layout, Measure
from trackeval.results import folders, store
from trackeval.results.record import Origin, Record

FORMAT = 2  # it only added to format 1
FILE = "baseline.json"


class Kept(Data):
    """A finite measure."""

    value: float = Field(allow_inf_nan=False)
    left_out: list[float] = []
    trusted: bool = True
    resolution: float = Field(0.0, ge=0)
    serial: bool = False
    by_stretch: list[float] = []
    by_pool: list[list[float]] = []  # of one component's RMSE: (pool of runs, stretch)

    @field_validator("by_pool")
    @classmethod
    def _rectangular(cls, rows: list[list[float]]) -> list[list[float]]:
        if len(set(map(len, rows))) > 1 or [] in rows:
            raise ValueError("its rows differ in length")
        return rows

    def measure(self) -> Measure:
        return Measure.model_validate(self.model_dump(exclude={"by_stretch", "by_pool"}))


class Baseline(Data):
    format: int
    kind: str
    name: str
    runs: int = Field(ge=1)
    steps: int = Field(ge=1)
    layout: Layout
    grid: Grid | None = None
    origin: Origin
    filters: dict[str, dict[str, Kept]] = Field(min_length=1)  # by label, then by metric


def condensed(record: Record) -> Baseline:
    """A new result is condensed too before it is compared, so that both are rounded alike."""
    scenario = record.origin.scenario and {key: _brief(value) for key, value in record.origin.scenario.items()}
    return Baseline(
        format=FORMAT,
        filters={label: _kept(scores, record) for label, scores in record.filters.items()},
        origin=Origin.model_validate_json(record.origin.model_copy(update={"scenario": scenario}).model_dump_json()),
        **{name: getattr(record, name) for name in ("kind", "name", "runs", "steps", "layout", "grid")},
    )


def _brief(value: Any) -> Any:
    """A long entry, such as a recorded trajectory, as its hash."""
    text = json.dumps(value, default=str)
    return value if len(text) < 4000 else f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _kept(scores: Scores, record: Record) -> dict[str, Kept]:
    components = scores.detail(ComponentErrors)
    singly = components.by_metric(record.layout) if components else {}
    kept = {}
    for metric, measure in (scores.measures | singly | scores.measures).items():
        about = describe(metric)
        if about.better and math.isfinite(measure.value):
            runs = record.runs if about.counts_failures else 1  # it is kept as a share
            kept[metric] = Kept(
                value=_rounded([measure.value / runs], 7)[0],
                left_out=_rounded(measure.left_out / runs, 7),
                trusted=measure.trusted,
                serial=measure.serial,
                resolution=_rounded([measure.resolution * about.on_grid], 3)[0],
                by_stretch=_by_stretch(scores.curves.get(metric), record.steps),
            )
    for metric, squares in zip(singly, components.mean_squares if components else (), strict=True):
        if metric in kept and not np.isnan(squares).all():
            kept[metric].by_pool = [_rounded(pool, 3) for pool in np.sqrt(squares.T)]
    return kept


def _rounded(values: Array | list[float], digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def _by_stretch(curve: Curve | None, steps: int) -> list[float]:
    if curve is None:
        return []
    length, seen = stretch_length(steps), ~np.isnan(curve.value)
    stretch, count = (curve.x[seen].astype(int) - 1) // length, -(-steps // length)
    with np.errstate(invalid="ignore"):
        return _rounded(np.bincount(stretch, curve.value[seen], count) / np.bincount(stretch, minlength=count), 4)


def record_of(result: Any) -> Record:
    """From a Result, a Record or a result folder."""
    record = store.load(Path(result)) if isinstance(result, str | os.PathLike) else getattr(result, "record", result)
    if not isinstance(record, Record):
        raise InputError(f"Give what `compare`, `score` or `classify` returned, or its folder, not {type(result)}.")
    return record


def accept(result: Any, baseline: str | Path) -> Path:
    """Store a result, or a result folder, in the folder `baseline`. Returns the file to commit."""
    new = condensed(record_of(result))
    for label, kept in new.filters.items():
        if not any(describe(metric).role == "accuracy" for metric in kept):
            raise InputError(f"'{label}' has no finite error to guard, so it cannot be a baseline. Mend it first.")
    path = _file(Path(baseline))
    folders.check_writable(path.parent)
    text = json.dumps(json.loads(new.model_dump_json(exclude_defaults=True)), indent=1)
    text = re.sub(r'\n +(?=[-\d]|"NaN",?\n)|(?<=\d)\n +(?=\])', "", text)  # a list of numbers on one line
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    return path


def _file(baseline: Path) -> Path:
    return baseline if baseline.name == FILE else baseline / FILE


def load(baseline: str | Path) -> Baseline:
    """A baseline's folder or file. A whole result folder serves as well."""
    path = _file(Path(baseline))
    if not path.is_file():
        if (path.parent / "result.json").is_file():
            return condensed(store.load(path.parent))
        raise InputError(
            f"{baseline}: there is no baseline here. Store one with `trackeval accept DIR --baseline DIR`, "
            "or under pytest with --trackeval-accept, and commit it."
        )
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format") if isinstance(content, dict) else None
        if not isinstance(version, int) or version <= FORMAT:
            return Baseline.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = f"field {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    except (ValueError, RecursionError) as error:
        problem = f"not valid JSON: {error}"
    else:
        raise InputError(
            f"{path}: the baseline has format {version}, and this trackeval reads up to {FORMAT}. "
            "Use a newer trackeval, or accept the baseline again."
        )
    raise InputError(f"{path}: the baseline is damaged ({problem}). Restore it, or accept it again.")
