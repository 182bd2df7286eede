"""A long study's progress on disk, so that the same command takes it up again."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from time import monotonic
from typing import TypeVar
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.atomic import replacing, write_whole
from trackeval.metrics.values import Data
from trackeval.results.origin import installation
from trackeval.study.blocks import track_slow
from trackeval.study.definition import Span, Study
from trackeval.trackers.own.inputs import Input, digest, in_two_versions

D = TypeVar("D", bound=Data)

# A study that is over by then writes nothing.
QUIET_SECONDS = 2.0
_INPUTS = "inputs.json"

_say = logging.getLogger("trackeval").warning
_in_use: ContextVar[list[Path]] = ContextVar("in_use")
_began: ContextVar[float] = ContextVar("began")


class Checkpoints:
    """Each attempt at a study has a folder of its own inside `folder`. With no folder, nothing is saved.

    Beside the progress is a list of all that the user's trackers loaded and read to make it.
    """

    def __init__(self, folder: Path | None = None, study: Study | None = None) -> None:
        self.folder: Path | None = None
        self.inputs: set[Input] = set()
        self._listed: set[Input] | None = None
        if folder and study:
            self.inputs = _inputs_at_the_start(study)
            name = f"study-{_fingerprint(study)}-"
            self.folder = self._resumed(sorted(folder.glob(f"{name}*"))) or folder / f"{name}{uuid4().hex[:8]}"
            _in_use.get([]).append(self.folder)
        self.started = _began.get(monotonic())

    def _resumed(self, attempts: list[Path]) -> Path | None:
        reasons = {}
        for attempt in attempts:
            with suppress(OSError, ValueError, TypeError):  # damaged, or just now removed
                saved = {Input(*each) for each in json.loads((attempt / _INPUTS).read_bytes())}
                if not (reason := self._why_stale(saved)):
                    _say("Resuming from the progress saved in %s.", attempt)
                    self.inputs |= saved
                    return attempt
                reasons[attempt] = reason
        for attempt, reason in reasons.items():
            _say("Starting afresh: the progress saved in %s is not used, since %s.", attempt, reason)
        return None

    def _why_stale(self, saved: set[Input]) -> str:
        made = {each.name for each in saved if each.kind == "written"}
        for each in sorted(saved):
            if each.kind == "unknown":
                return f"what the tracker depends on cannot be told: {each.name}"
            was_made_later = not each.digest and each.name in made
            if each not in self.inputs if each.kind == "trait" else each != each.now() and not was_made_later:
                return f"{each} has changed"
        return ""

    def note(self, inputs: set[Input]) -> None:
        """Takes what a tracker has read, here or on a worker, before any of its estimates are used."""
        self.inputs |= {each if each.digest or each.kind != "dated" else each.now() for each in inputs}
        if twofold := in_two_versions(self.inputs):
            raise InputError(
                f"{twofold}, which a tracker of yours reads, has changed during the study, or is not the same on every"
                " machine. The runs would mix two trackers, so nothing was scored."
            )

    def has(self, name: str) -> bool:
        return bool(self.folder and (self.folder / f"{name}.npz").is_file())

    def save(self, name: str, data: Data) -> None:
        if not self.folder or monotonic() - self.started <= QUIET_SECONDS:
            return
        arrays: dict[str, Array] = {}
        text = np.frombuffer(data.model_dump_json(context=arrays).encode(), np.uint8)
        with suppress(FileNotFoundError):  # the same study has just finished in another process
            if self._listed != self.inputs:
                write_whole(self.folder / _INPUTS, json.dumps(sorted(self.inputs)))
                self._listed = set(self.inputs)
            with replacing(self.folder / f"{name}.npz") as temporary:
                np.savez(temporary, json=text, **arrays)  # type: ignore[arg-type]

    def load(self, name: str, kind: type[D]) -> D | None:
        """None if it is absent or damaged: the work is then done again."""
        if self.folder:
            with (
                suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
                np.load(self.folder / f"{name}.npz") as arrays,
            ):
                return kind.model_validate(json.loads(arrays["json"].tobytes()), context=arrays)
        return None


@contextmanager
def as_one_study() -> Iterator[None]:
    """The studies made in this block count their time together, so that many quick ones are saved too."""
    token = _began.set(monotonic())
    try:
        yield
    finally:
        _began.reset(token)


@contextmanager
def discarded_when_done() -> Iterator[None]:
    """If the block ends well, removes the progress of the studies made in it, and no other's."""
    token = _in_use.set(folders := list[Path]())
    try:
        yield
    finally:
        _in_use.reset(token)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def _fingerprint(study: Study) -> str:
    """Changes with anything of ours that could change the numbers."""
    return digest(json.dumps([study.recipe(), study.runs, installation()]).encode())


def _inputs_at_the_start(study: Study) -> set[Input]:
    """With each tracker's first run, which may show a change that nothing else does."""

    def other_inputs() -> set[Input]:
        return {each for tracker in study.own.values() for each in tracker.other_inputs()}

    before = other_inputs()
    first_runs = track_slow(study, list(study.own), Span(0, 1), 1) if study.own else {}
    inputs = before & other_inputs()  # a file that the run changed is the tracker's output
    for label, tracked in first_runs.items():
        parts = map(tracked.arrays.get, ("mean", "covariance", "mode_probabilities"))
        numbers = b"".join(array.tobytes() for array in parts if array is not None)
        inputs.add(Input("trait", f"what {label} makes of the first run", digest(numbers)))
    return inputs
