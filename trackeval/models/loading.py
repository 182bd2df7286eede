"""From a preset's name, a file or plain data to a scenario."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from trackeval.errors import InputError, suggest
from trackeval.models.document import read_toml
from trackeval.models.scenario import Scenario
from trackeval.models.tables import Recording
from trackeval.presets import SCENARIOS, presets_in

ScenarioLike = Scenario | str | PathLike[str] | dict[str, Any]


def load_scenario(source: ScenarioLike, steps: int | None = None) -> Scenario:
    """A validated scenario from a preset's name, a TOML file, or a dict with the file's keys."""
    if isinstance(source, Scenario):
        return source if steps is None else load_scenario(source.document(), steps)
    if isinstance(source, dict):
        document, path = source, Path("scenario")
    else:
        path = _find(source)
        document = {"name": path.stem} | read_toml(path)
        if isinstance(document.get("filters"), list):
            document["filters"] = [_beside(entry, path.parent) for entry in document["filters"]]
    document = _with_recording(document, path)
    return Scenario.checked(document if steps is None else document | {"steps": steps}, path)


def _find(source: str | PathLike[str]) -> Path:
    presets, path = presets_in(SCENARIOS), Path(source)
    if isinstance(source, str) and source.lower() in presets:
        return presets[source.lower()]
    if path.is_file() or path.suffix.lower() == ".toml":
        return path
    raise InputError(f"scenario '{source}' is neither a preset nor a file. {suggest(str(source), presets)}")


def _beside(entry: Any, folder: Path) -> Any:
    """Files in `filters` are found from the scenario's folder."""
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
