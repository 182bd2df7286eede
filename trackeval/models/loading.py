"""From a preset's name, a file or plain data to a scenario."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from trackeval.errors import InputError, suggest
from trackeval.models.document import overlaid, read_toml
from trackeval.models.scenario import Scenario
from trackeval.models.tables import Recording
from trackeval.presets import SCENARIOS, presets_in

ScenarioLike = Scenario | str | PathLike[str] | dict[str, Any]


def load_scenario(source: ScenarioLike, steps: int | None = None) -> Scenario:
    """A validated scenario from a preset's name, a TOML file, or a dict with the file's keys."""
    if isinstance(source, Scenario):
        return source if steps is None else load_scenario(source.document(), steps)
    if isinstance(source, dict):
        document, path = _with_recording(source, Path("scenario")), Path("scenario")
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
    document = _with_recording(document, path)
    if (base := document.pop("extends", None)) is None:
        return document
    try:
        base = _find(base if str(base).lower() in presets_in(SCENARIOS) else path.parent / str(base))
    except InputError as error:
        raise InputError(f"{path}: extends: {error}") from None
    if base.resolve() in (*extending, path.resolve()):
        raise InputError(f"{path}: extends: the files extend one another in a circle.")
    return overlaid(_read(base, (*extending, path.resolve())), document)


def _beside(entry: Any, folder: Path) -> Any:
    if not isinstance(entry, str):
        return entry
    label, equals, reference = entry.rpartition("=")
    found = "." in reference and (folder / re.split("[:@]", reference)[0]).is_file()
    return f"{label}{equals}{folder / reference}" if found else entry


def _with_recording(document: dict[str, Any], path: Path) -> dict[str, Any]:
    truth = document.get("truth")
    if not isinstance(truth, dict) or "recording" not in truth:
        return document
    recording = Recording.checked(truth["recording"], f"{path}: truth.recording")
    if recording.file is None:
        return document
    from trackeval.io.recording import read_recording

    times, names, values, notes = read_recording(path.parent / recording.file, recording.columns, recording.track)
    contents = {
        "names": names,
        "times": (times - times[0]).tolist(),
        "values": values.tolist(),
        "notes": notes,
    }
    return {"steps": len(times)} | document | {"truth": truth | {"recording": contents}}
