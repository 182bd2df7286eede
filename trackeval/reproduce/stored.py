"""Making a saved result again. Its folder is data: nothing that it names is run without leave."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import trackeval
from trackeval.api.result import Result
from trackeval.errors import InputError, require_among
from trackeval.io.table import read_table
from trackeval.metrics.catalogue import describe
from trackeval.models.scenario import Scenario
from trackeval.results.record import Record
from trackeval.study.definition import Options
from trackeval.trackers.spec import FilterSpec
from trackeval.words import printable

# Processors round the last bits differently. This is far above that, and far below any interval.
TOLERANCE = 1e-6
# Those bits can move a run to the next cell, and grow in a run that diverges. Such measures may differ by this part
# of their interval's half-width.
AMPLIFIED = 0.01
# In format 1 they also chose between equally good cuts in the estimator of information. On another processor its own
# values moved by up to 0.03, or by 0.7 where the interval is marked.
TIED, TIED_IF_UNTRUSTED = 0.1, 1.0


@dataclass(frozen=True)
class Leave:
    """What the user allows."""

    run_code: bool = False
    code_folder: Path | None = None  # where the user's code is on this machine
    announce: Callable[[str], object] = print


def scenario_of(record: Record) -> Scenario:
    """Checked as it stands: loading it would read a file that it names."""
    if record.origin.scenario is None or (record.simulated and record.origin.seed is None):
        raise InputError("The result does not record its scenario and seed, so it cannot be made again.")
    return Scenario.checked(record.origin.scenario, "result.json: origin.scenario")


def filters_of(record: Record, leave: Leave, only: Sequence[str] = ()) -> dict[str, FilterSpec]:
    """The recorded filters, once any user code among them has been named and allowed."""
    specs = {}
    for label in only or record.filters:
        require_among(label, record.origin.filters, f"The result does not record a filter '{label}'.")
        spec = FilterSpec.checked(record.origin.filters[label], f"result.json: origin.filters.{label}")
        if spec.user_code and leave.code_folder:
            spec = spec.model_copy(update={"folder": str(leave.code_folder.resolve())})
        specs[label] = spec
    if code := "\n".join(_code_in_words(label, spec) for label, spec in specs.items() if spec.user_code):
        if not leave.run_code:
            raise InputError(
                f"This result names code, which has not been run:\n{code}\n"
                "If you trust it, add --run-code. If it lies elsewhere on this machine, add --code-folder DIR too."
            )
        leave.announce(f"Running the code that this result names:\n{code}")
    return specs


def _code_in_words(label: str, spec: FilterSpec) -> str:
    kind = "Python" if spec.python else "the Stone Soup YAML" if spec.stonesoup else "the command"
    arguments = f" with the arguments {spec.arguments}" if spec.arguments else ""
    return printable(f"  {label}: {kind} {spec.user_code}{arguments}, in {spec.folder or 'the current folder'}")


def files_of(record: Record) -> list[str]:
    """The tables that were scored or classified."""
    files = record.origin.files
    if len(files) != len(record.filters) + (record.unit == "run"):  # which have their truth in a file of its own
        raise InputError("This result was made from data in memory, so its folder alone cannot give it again.")
    if missing := [name for name in files if not Path(name).is_file()]:
        raise InputError(
            printable(f"This result was made from {missing[0]}, which is not here. Work in the folder that has it.")
        )
    return files


def called_with_options(function: Callable[..., Result], record: Record, *data: Any, **fixed: Any) -> Result:
    """`score` or `classify` with the recorded options, which all say how to read and measure tables."""
    known = {name for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY}
    if stray := sorted(record.origin.options.keys() - (known - {"scenario", "name"})):
        raise InputError(f"result.json: origin.options: unknown option {stray[0]!r}. Try a newer trackeval.")
    try:
        return function(*data, **record.origin.options | fixed)
    except (TypeError, AttributeError) as error:
        raise InputError(f"result.json: origin.options: a value has the wrong type ({error}).") from None


def scored_again(record: Record, files: Sequence[Any], labels: Sequence[str], **fixed: Any) -> Result:
    scenario = scenario_of(record) if record.origin.scenario else None
    estimates = dict(zip(labels, files[1:], strict=True))
    return called_with_options(
        trackeval.score, record, files[0], estimates, scenario=scenario, name=record.name, **fixed
    )


def made_again(record: Record, leave: Leave, **execution: Any) -> Result:
    """`execution` is `compare`'s `workers` and `on_progress`."""
    if record.simulated:
        # Only the options that change the numbers: none of them names a place to write or a cluster to call.
        options = Options.checked(record.origin.options, "result.json: origin.options").model_dump()
        scenario, filters = scenario_of(record), filters_of(record, leave)
        result = trackeval.compare(scenario, filters, record.runs, record.origin.seed or 0, **options, **execution)
    elif record.unit == "run":
        result = scored_again(record, files_of(record), list(record.filters))
    else:
        tables = dict(zip(record.filters, files_of(record), strict=True))
        result = called_with_options(trackeval.classify, record, tables)
    result.record.origin.command = record.origin.command
    result.record.focus, result.record.case = record.focus, record.case
    return result


def agreement(old: Record, old_folder: Path, new: Record, new_folder: Path) -> tuple[bool, list[str]]:
    """Whether the new summary.csv matches the old one, and that in sentences."""
    published, fresh = old_folder / "summary.csv", new_folder / "summary.csv"
    if published.is_file() and published.read_bytes() == fresh.read_bytes():
        return True, ["Reproduced: summary.csv is identical."]
    before, after = _rows(published if published.is_file() else Result(old).summary), _rows(fresh)
    if not before:
        raise InputError(f"{published} has no rows, so there is nothing to match.")
    lines = []
    for (label, metric), was in before.items():
        if (now := after.get((label, metric))) is None:
            lines.append(f"  {label}, {metric}: no longer measured")
        elif not np.allclose(now, was, rtol=0, atol=_slack(old, label, metric, was), equal_nan=True):
            lines.append(f"  {label}, {metric}: was {_in_words(was)}, is {_in_words(now)}")
    if not lines:
        added = f"; {extra} rows are new" if (extra := len(after.keys() - before.keys())) else ""
        return True, [f"Reproduced: every number in summary.csv agrees up to rounding{added}."]
    headline = f"NOT reproduced: {len(lines)} of {len(before)} rows of summary.csv differ."
    return False, [*map(printable, [headline, *lines[:12], *["  ..."] * (len(lines) > 12), *_causes(old, new)])]


def _slack(record: Record, label: str, metric: str, row: np.ndarray) -> float:
    finite = row[np.isfinite(row)]
    if not len(finite) or label not in record.filters:
        return 0.0
    measures, on_grid = record.filters[label].measures, record.grid and describe(metric).on_grid
    diverged = record.simulated and "diverged" in measures and measures["diverged"].value > 0
    share = AMPLIFIED if on_grid or diverged else 0.0
    if on_grid and record.origin.format == 1 and metric in measures:
        share = TIED if measures[metric].trusted else TIED_IF_UNTRUSTED
    return max(TOLERANCE * np.abs(finite).max(), share * np.ptp(finite) / 2)


def _rows(summary: Any) -> dict[tuple[str, str], np.ndarray]:
    table = read_table(summary)
    numbers = np.column_stack([table.numbers(name) for name in ("value", "low", "high")])
    return dict(zip(zip(table.text("filter"), table.text("metric"), strict=True), numbers, strict=True))


def _in_words(row: np.ndarray) -> str:
    return "not defined" if np.isnan(row[0]) else "{:.8g} ({:.8g} to {:.8g})".format(*row)


def _causes(old: Record, new: Record) -> list[str]:
    causes = []
    if old.origin.data_hash != new.origin.data_hash:
        causes.append("The data differ: " + ("the seed gave other runs." if old.simulated else "the truth changed."))
    if old.origin.format == 1:
        causes.append("The first release made this result. The changelog lists the values that it got wrong.")
    now = new.origin.versions
    if changed := [
        f"{name} {was} is now {now.get(name)}" for name, was in old.origin.versions.items() if now.get(name) != was
    ]:
        causes.append(f"Versions differ: {'; '.join(changed)}.")
    if any(FilterSpec.checked(spec, label).user_code for label, spec in old.origin.filters.items()):
        causes.append("The result names user code, which may have changed, or draw random numbers of its own.")
    return causes
