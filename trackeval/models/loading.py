"""From a preset's name, a file or plain data to a scenario."""

import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trackeval.errors import InputError, suggest
from trackeval.models.document import overlaid, read_toml
from trackeval.models.scenario import Scenario
from trackeval.models.scenario_tables import Recording
from trackeval.presets import SCENARIOS, presets_in

if TYPE_CHECKING:
    from trackeval.io.recording import RecordedPath

ScenarioLike = Scenario | str | PathLike[str] | dict[str, Any]


def load_scenario(source: ScenarioLike, steps: int | None = None) -> Scenario:
    """A validated scenario from a preset's name, a TOML file, or a dict with the file's keys."""
    if isinstance(source, Scenario):
        return source if steps is None else load_scenario(source.document(), steps)
    path = Path("scenario") if isinstance(source, dict) else _find(source)
    document = _with_recordings(_extended(source, path, ()) if isinstance(source, dict) else _read(path, ()), path)
    return Scenario.checked(document if steps is None else document | {"steps": steps}, path)


def _find(source: str | PathLike[str]) -> Path:
    presets, path = presets_in(SCENARIOS), Path(source)
    if isinstance(source, str) and source.lower() in presets:
        return presets[source.lower()]
    if path.is_file() or path.suffix.lower() == ".toml":
        return path
    raise InputError(f"scenario '{source}' is neither a preset nor a file. {suggest(str(source), presets)}")


def _read(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    document = {"name": path.stem} | read_toml(path)
    if isinstance(document.get("filters"), list):
        document["filters"] = [_beside(entry, path.parent) for entry in document["filters"]]
    return _extended(document, path, extending)


def _extended(document: dict[str, Any], path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    """With the recordings that it names found from its own folder, and laid over the scenario that it `extends`."""
    document = _replaced(document, partial(_located, path))
    if (base := document.pop("extends", None)) is None:
        return document
    try:
        base = _find(base if str(base).lower() in presets_in(SCENARIOS) else path.parent / str(base))
    except InputError as error:
        raise InputError(f"{path}: extends: {error}") from None
    if base.resolve() in (*extending, path.resolve()):
        raise InputError(f"{path}: extends: the files extend one another in a circle.")
    inherited = _read(base, (*extending, path.resolve()))
    if _true_recording(document):  # which sets its own length
        inherited.pop("steps", None)
    return overlaid(inherited, document)


def _beside(entry: Any, folder: Path) -> Any:
    if not isinstance(entry, str):
        return entry
    label, equals, reference = entry.rpartition("=")
    found = "." in reference and (folder / re.split("[:@]", reference)[0]).is_file()
    return f"{label}{equals}{folder / reference}" if found else entry


def _replaced(value: Any, change: Callable[[str, Any], Any], field: str = "") -> Any:
    """A copy of a document, with `change(field, value)` wherever a recording can stand."""
    if field == "truth.recording" or field.rpartition(".")[2] == "at":
        return change(field, value)
    if isinstance(value, list):
        return [_replaced(each, change, field) if isinstance(each, dict) else each for each in value]
    if isinstance(value, dict):
        return {key: _replaced(each, change, f"{field}.{key}" if field else str(key)) for key, each in value.items()}
    return value


def _located(path: Path, field: str, table: Any) -> Any:
    if not isinstance(table, dict) or (named := Recording.checked(table, f"{path}: {field}")).file is None:
        return table
    return named.model_copy(update={"file": str(path.parent / named.file)})


def _true_recording(document: dict[str, Any]) -> Recording | None:
    recording = truth.get("recording") if isinstance(truth := document.get("truth"), dict) else None
    return recording if isinstance(recording, Recording) and recording.file else None


def _with_recordings(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """With the contents of the files that hold the truth, or a sensor's path. They share the whole scenario's clock."""
    many, dt, target = "targets" in document, document.get("dt", 1.0), None
    dts = [each for each in (dt if isinstance(dt, list) else [dt]) if isinstance(each, int | float) and each > 0]
    if named := _true_recording(document):
        target = _recorded(named, many)
        steps = len(target.times)
        if many and dts:  # the first scan is at the first row
            turns, rest = divmod(target.times.max() + 1e-9 * min(dts), sum(dts))
            steps = 1 + int(turns) * len(dts) + sum(int(each <= rest) for each in accumulate(dts[1:]))
        document = {"steps": steps} | document

    def contents(field: str, named: Any) -> Any:
        if not isinstance(named, Recording) or named.file is None:
            return named
        if target and field == "truth.recording":
            return _contents(target, 0)
        sensor = _recorded(named)
        if target and (target.geodetic or sensor.geodetic):
            raise InputError(f"{path}: at: beside recorded truth, give both files in metres from the same origin.")
        # A scenario's clock starts at 0: at the recorded truth's first row, or else at a first date.
        zero = target.start if target else sensor.start if abs(sensor.start) > 1e8 else 0.0
        zero -= dts[0] if many and target and dts else 0  # but many targets' first row is scanned at `dt`
        return _contents(sensor, sensor.start - zero)

    return _replaced(document, contents)


def _recorded(named: Recording, every: bool = False) -> "RecordedPath":
    from trackeval.io.recording import read_recording

    return read_recording(Path(str(named.file)), named.columns, named.track, every)


def _contents(path: "RecordedPath", start: float) -> dict[str, Any]:
    times, values = (path.times + start).tolist(), path.values.tolist()
    contents = {"names": path.names, "times": times, "values": values, "notes": path.notes}
    return contents if path.tracks is None else contents | {"tracks": path.tracks.tolist()}
