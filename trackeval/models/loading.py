"""From a preset's name, a file or plain data to a scenario."""

import re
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
    if isinstance(source, dict):
        document, path = _with_recordings(source, Path("scenario")), Path("scenario")
    else:
        path = _find(source)
        document = _read(path, ())
    return Scenario.checked(document if steps is None else document | {"steps": steps}, path)


def _find(source: str | PathLike[str]) -> Path:
    presets, path = presets_in(SCENARIOS), Path(source)
    if isinstance(source, str) and source.lower() in presets:
        return presets[source.lower()]
    if path.is_file() or path.suffix.lower() == ".toml":
        return path
    raise InputError(f"scenario '{source}' is neither a preset nor a file. {suggest(str(source), presets)}")


def _read(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    """With the files that it names found from its own folder, and laid over the scenario that it `extends`."""
    document = {"name": path.stem} | read_toml(path)
    if isinstance(document.get("filters"), list):
        document["filters"] = [_beside(entry, path.parent) for entry in document["filters"]]
    if (base := document.pop("extends", None)) is None:
        return _with_recordings(document, path)
    try:
        base = _find(base if str(base).lower() in presets_in(SCENARIOS) else path.parent / str(base))
    except InputError as error:
        raise InputError(f"{path}: extends: {error}") from None
    if base.resolve() in (*extending, path.resolve()):
        raise InputError(f"{path}: extends: the files extend one another in a circle.")
    inherited = _read(base, (*extending, path.resolve()))
    return overlaid(inherited, _with_recordings(document, path, inherited))


def _beside(entry: Any, folder: Path) -> Any:
    if not isinstance(entry, str):
        return entry
    label, equals, reference = entry.rpartition("=")
    found = "." in reference and (folder / re.split("[:@]", reference)[0]).is_file()
    return f"{label}{equals}{folder / reference}" if found else entry


def _with_recordings(document: dict[str, Any], path: Path, inherited: dict[str, Any] | None = None) -> dict[str, Any]:
    """With the contents of the files that hold the truth, or a sensor's path."""
    truth, target = document.get("truth"), None
    whole = (inherited or {}) | document
    many, dt = "targets" in whole, whole.get("dt", 1.0)
    dts = [each for each in (dt if isinstance(dt, list) else [dt]) if isinstance(each, int | float) and each > 0]
    if isinstance(truth, dict) and (target := _recorded(truth.get("recording"), path, "truth.recording", many)):
        steps = len(target.times)
        if many and dts:  # the first scan is at the first row
            turns, rest = divmod(target.times.max() + 1e-9 * min(dts), sum(dts))
            steps = 1 + int(turns) * len(dts) + sum(int(each <= rest) for each in accumulate(dts[1:]))
        document = {"steps": steps} | document | {"truth": truth | {"recording": _contents(target, 0)}}

    def with_paths(value: Any) -> Any:
        if isinstance(value, list):
            return [with_paths(each) if isinstance(each, dict) else each for each in value]
        if not isinstance(value, dict):
            return value
        if not (sensor := _recorded(value.get("at"), path, "at")):
            return {key: with_paths(each) for key, each in value.items()}
        if target and (target.geodetic or sensor.geodetic):
            raise InputError(f"{path}: at: beside recorded truth, give both files in metres from the same origin.")
        # A scenario's clock starts at 0: at the recorded truth's first row, or else at a first date.
        zero = target.start if target else sensor.start if abs(sensor.start) > 1e8 else 0.0
        zero -= dts[0] if many and target and dts else 0  # but many targets' first row is scanned at `dt`
        return value | {"at": _contents(sensor, sensor.start - zero)}

    return with_paths(document)


def _recorded(table: Any, path: Path, field: str, every: bool = False) -> "RecordedPath | None":
    if not isinstance(table, dict) or (named := Recording.checked(table, f"{path}: {field}")).file is None:
        return None
    from trackeval.io.recording import read_recording

    return read_recording(path.parent / named.file, named.columns, named.track, every)


def _contents(path: "RecordedPath", start: float) -> dict[str, Any]:
    times, values = (path.times + start).tolist(), path.values.tolist()
    contents = {"names": path.names, "times": times, "values": values, "notes": path.notes}
    return contents if path.tracks is None else contents | {"tracks": path.tracks.tolist()}
