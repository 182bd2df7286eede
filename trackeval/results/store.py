"""The result folder: versioned JSON plus arrays, and the tables."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.result_tables import write_csv
from trackeval.metrics import credibility
from trackeval.metrics.catalogue import registered
from trackeval.results import folders, references, tables
from trackeval.results.differences import remembering
from trackeval.results.folders import INDEX
from trackeval.results.record import FORMAT, Record

ARRAYS = "arrays.npz"
_TABLES = (tables.summary, tables.differences, tables.verdicts, tables.steps, tables.references)


@remembering()
def save(record: Record, folder: str | Path, extra: Callable[[Path], object] | None = None, csv: bool = True) -> None:
    """Replace the folder's result, all or nothing. `extra` adds files to the folder that it is given."""
    with folders.replacing(Path(folder)) as staging:
        if extra:
            extra(staging)
        for table in _TABLES if csv else ():
            write_csv(table(record), staging / f"{table.__name__}.csv")
        arrays: dict[str, Array] = {}
        content = json.loads(record.model_dump_json(context=arrays))
        # As `savez_compressed`, whose level takes up to three times as long and saves 2%.
        with zipfile.ZipFile(staging / ARRAYS, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)
        content["arrays_sha256"] = hashlib.sha256((staging / ARRAYS).read_bytes()).hexdigest()
        content["files"] = folders.files_in(staging)
        (staging / INDEX).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def load(folder: str | Path) -> Record:
    """`folder` may also be the path of its result.json."""
    folder = Path(folder)
    if folder.name == INDEX and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}. Give a result folder.")
    if not folders.current(folder, INDEX).is_file():
        raise InputError(f"{folder}: no {INDEX} here. Give a folder that `run`, `score` or `classify` wrote.")
    try:
        return _read(folder)
    except InputError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        problem = f"{INDEX}, field {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        problem = f"{INDEX} is not valid JSON: {error}"
    except KeyError as error:
        problem = f"{ARRAYS} lacks the array {error}"
    except (ValueError, zipfile.BadZipFile) as error:
        problem = str(error)
    raise InputError(f"{folder}: the result is damaged ({problem}). Restore it from a copy, or make it again.")


def _read(folder: Path) -> Record:
    content = json.loads(folders.current(folder, INDEX).read_bytes())
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{folder / INDEX}: not a trackeval result, as it has no format version.")
    if version > FORMAT:
        raise InputError(
            f"{folder}: the result has format {version}, and this trackeval reads up to {FORMAT}. "
            "Open it with a newer trackeval."
        )
    if content.get("kind") == "sweep":
        raise InputError(f"{folder}: this is a sweep. Give one of its results, which are the at-* folders inside it.")
    if not (path := folders.current(folder, ARRAYS)).is_file():
        raise ValueError(f"{ARRAYS} is missing")
    packed = path.read_bytes()
    if hashlib.sha256(packed).hexdigest() != content.pop("arrays_sha256", None):
        raise ValueError(f"{ARRAYS} is not the file that was saved with {INDEX}")
    content.pop("files", None)
    if version == 1:
        _from_format_1(content)
    registered()  # defines every kind of detail
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        record = Record.model_validate(content, context=arrays)
    if version == 1:
        record.origin.format = version
        _judge_covariances_again(record)
    return record


def _judge_covariances_again(record: Record) -> None:
    """Format 1 had no practical band: it called an ANEES of 0.993 pessimistic, and one of 1.3 from few runs right."""
    for scores in record.filters.values():
        if (old := scores.consistency) and "anees" in scores.measures:
            new = credibility.by_anees_alone(scores.measures["anees"], old.steps_outside)
            scores.details = [new if each is old else each for each in scores.details]


def _from_format_1(content: dict[str, Any]) -> None:
    """It had a field for each kind of detail, and for each reference."""
    content["references"] = references.from_format_1(content)
    content["format"], filters = FORMAT, content.get("filters")
    for scores in filters.values() if isinstance(filters, dict) else ():
        if isinstance(scores, dict):
            found = {kind: scores.pop(kind.lower(), None) for kind in ("Consistency", "Classification", "Rate")}
            scores["details"] = [{kind: detail} for kind, detail in found.items() if detail]
