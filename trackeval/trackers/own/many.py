"""The tracks that a user's tracker of many targets gives, as `Tracks` that can be scored."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array, Scans, Tracks, offsets_of
from trackeval.models.model import Model
from trackeval.trackers.own import checks, stepwise
from trackeval.trackers.own.failure import Failed, describe
from trackeval.trackers.own.given import TrackerModel
from trackeval.trackers.own.parts import numbers, parts_of
from trackeval.trackers.own.spec import OwnSpec

_OPTIONAL = ("id", "covariance", "existence", "mode_probabilities")


class Report(NamedTuple):
    """One track at one step. All but the mean may be None."""

    mean: Any
    id: Any
    covariance: Any
    existence: Any = None
    mode_probabilities: Any = None


def follow(tracker: Any, model: TrackerModel, scans: Array | Scans) -> Iterator[Iterable[Report]]:
    """`update` gets every scan, empty or not. It returns the tracks, or keeps them in the attribute `tracks`."""
    predict = stepwise.method(tracker, "predict", model, 0) if hasattr(tracker, "predict") else lambda dt, time: None
    update = stepwise.method(tracker, "update", model, 1)
    for (dt, scan), time in zip(stepwise.steps_of(model, scans), model.times.tolist(), strict=True):
        predict(dt, time)
        if (tracks := update(dt, time, scan)) is None and (tracks := getattr(tracker, "tracks", None)) is None:
            raise Failed("with many targets, update must return the tracks, as {id: (mean, covariance)}")
        named = tracks.items() if isinstance(tracks, Mapping) else ((_field(each, "id"), each) for each in tracks)
        yield (_report(name, each) for name, each in named)


def _field(track: Any, name: str) -> Any:
    return track.get(name) if isinstance(track, dict) else getattr(track, name, None)


def _report(name: Any, track: Any) -> Report:
    mean, covariance, probabilities = parts_of(track)
    return Report(mean, name, covariance, _field(track, "existence"), probabilities)


def collect(by_step: Iterable[Iterable[Report]]) -> Tracks:
    """One run. Identities become numbers, in the order in which they appear."""
    rows, offsets, known = [], [0], dict[Any, int]()
    try:
        for reports in by_step:
            for report in reports:
                number = None if report.id is None else known.setdefault(report.id, len(known))
                rows.append([None if part is None else numbers(part).ravel() for part in report._replace(id=number)])
            offsets.append(len(rows))
    except (Exception, SystemExit) as error:
        raise Failed(f"step {len(offsets)}: {describe(error)}") from None
    columns: dict[str, Any] = {"mean": np.empty((0, 0))}
    for name, column in zip(Report._fields, zip(*rows, strict=True), strict=False):
        if len(sizes := {None if each is None else each.size for each in column}) > 1:
            raise Failed(f"its tracks differ in the size of their {name.replace('_', ' ')}, or some lack it")
        columns[name] = None if None in sizes else np.array(column)
    return Tracks(len(offsets) - 1, np.array(offsets), **columns)


def checked(given: Tracks, runs: int, model: Model, spec: OwnSpec) -> Tracks:
    """With names for its numbers, and arrays of the shapes that go with them."""
    offsets, rows, steps = np.asarray(given.offsets, int), len(given.mean), len(model.times)
    if offsets.shape != (runs * steps + 1,) or offsets[0] or offsets[-1] != rows or (np.diff(offsets) < 0).any():
        raise Failed(f"its tracks must be for {runs:,} runs of {steps:,} steps: make them with Tracks.of_rows")
    if not rows:
        return Tracks(steps, offsets, np.empty((0, len(model.state))), state=model.state)
    state = (not spec.command and spec.state_names) or given.state or model.state  # a file names its own columns
    modes = (not spec.command and spec.mode_names) or given.modes or model.modes
    n, arrays = len(state), dict[str, Any]()
    shapes = {"mean": (n,), "id": (), "covariance": (n, n), "existence": (), "mode_probabilities": (len(modes),)}
    for name, shape in shapes.items():
        if (array := getattr(given, name)) is not None:
            if (array := numbers(array)).size != rows * np.prod(shape):
                raise Failed(
                    f"a track's {name.replace('_', ' ')} has {array.size / rows:g} numbers, not {np.prod(shape):g}."
                    " If its state or its modes are not the scenario's, list them in state_names or mode_names"
                )
            arrays[name] = array.reshape(rows, *shape)
    if "id" in arrays:
        arrays["id"] = np.unique(arrays["id"], return_inverse=True)[1]
    tracks = Tracks(steps, offsets, state=state, modes=modes * ("mode_probabilities" in arrays), **arrays)
    for why, faulty in _faults(tracks):
        if faulty.any():
            raise Failed(f"step {tracks.frames()[faulty.argmax()] % steps + 1}: {why}")
    return tracks


def _faults(tracks: Tracks) -> Iterator[tuple[str, Array]]:
    yield f"there are more than {limits.OBJECTS:,} tracks", np.diff(tracks.offsets)[tracks.frames()] > limits.OBJECTS
    yield "a track's estimate is NaN or infinite", np.asarray(~np.isfinite(tracks.mean).all(axis=1))
    if tracks.covariance is not None:
        yield checks.IMPOSSIBLE_COVARIANCE, checks.impossible_covariances(tracks.covariance)
    if tracks.mode_probabilities is not None:
        yield checks.IMPOSSIBLE_PROBABILITIES, checks.impossible_probabilities(tracks.mode_probabilities)
    if tracks.existence is not None:
        yield "an existence is not from 0 to 1", ~((tracks.existence >= 0) & (tracks.existence <= 1 + 1e-6))
    if tracks.id is not None:
        key = tracks.frames() * (tracks.id.max() + 1) + tracks.id
        _, which, counts = np.unique(key, return_inverse=True, return_counts=True)
        yield "two tracks have the same id", counts[which] > 1


def joined(form: Tracks | None, parts: dict[int, Tracks], runs: int, model: Model) -> Tracks:
    """Parts, keyed by the run at which they start, as one. The runs between them have no tracks."""
    steps, n = len(model.times), len(model.state)
    form = form or Tracks(steps, np.zeros(1, int), np.empty((0, n)), np.empty(0, int), state=model.state)
    counts = np.zeros((runs, steps), int)
    for first, part in parts.items():
        counts[first : first + part.runs] = np.diff(part.offsets).reshape(-1, steps)
    present = [name for name in ("mean", *_OPTIONAL) if getattr(form, name) is not None]
    arrays: dict[str, Any] = {
        name: np.concat([getattr(each, name) for each in (form, *parts.values())]) for name in present
    }
    return replace(form, steps=steps, offsets=offsets_of(counts.ravel()), **arrays)
