"""What flows from scenarios and files, through trackers, to the measures.

Arrays are indexed (run, step, ...). The compiled path stores them with runs innermost and hands out
transposed views, so `runs_last` costs nothing there.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trackeval.errors import InputError

Array = NDArray[Any]

# Run r belongs to group r % GROUPS. Leaving one group out at a time gives every interval.
GROUPS = 50
# Measures that need all runs at once (NCI, the information estimator's fit) see this many at a time.
BATCH = 10_000
_BY_ROW = ("mean", "id", "covariance", "existence", "mode_probabilities")  # the fields of `Tracks`


def ranges(first: Array, last: Array) -> Array:
    """The numbers from each `first` up to its `last`, one range after another."""
    counts = last - first
    ends = offsets_of(counts)
    return (last - ends[1:]).repeat(counts) + np.arange(ends[-1])


def offsets_of(counts: Array) -> Array:
    """Where things of these sizes begin when they follow one another, and where the last ends."""
    offsets = np.zeros(len(counts) + 1, int)
    np.add.accumulate(counts, out=offsets[1:], dtype=int)
    return offsets


def _cut(offsets: Array, length: int, runs: Array | slice, steps: slice) -> tuple[Array, Array, Array]:
    """Of some runs and steps: the frames (run, step), their rows, and the offsets into those."""
    frames = length * np.arange((len(offsets) - 1) // length)[runs, None] + np.arange(length)[steps]
    first, last = offsets[frames.ravel()], offsets[frames.ravel() + 1]
    return frames, ranges(first, last), offsets_of(last - first)


@dataclass(frozen=True)
class Scans:
    """Any number of detections at each step, with nothing to say where they came from.

    The rows of frame f = run * steps + step are `offsets[f]` to `offsets[f + 1]`, sensor after sensor. Like an array
    of measurements it has a length and a shape, and `scans[runs]` and `scans[runs, steps]` take slices.
    """

    steps: int
    offsets: Array  # (frame + 1,)
    z: Array  # (row, measured); NaN in the components of the other sensors
    sensor: Array  # (row,)

    @classmethod
    def of_rows(cls, runs: int, steps: int, frame: Array, z: Array, sensors: Array | None = None) -> Self:
        """From rows in any order, each with the detections of any of the sensors.

        With several sensors, `sensors` says whose each component is.
        """
        frame, z = np.asarray(frame, int), np.asarray(z, float)
        sensors = np.zeros(z.shape[1], int) if sensors is None else np.asarray(sensors)
        if z.shape != (len(frame), len(sensors)) or not ((frame >= 0) & (frame < runs * steps)).all():
            raise InputError(f"scans: each row of z needs a frame, from 0 to {runs * steps - 1:,}.")
        if cls.incomplete(z, sensors).any():
            raise InputError("scans: a detection needs all the components of its sensor. With several, give `sensors`.")
        firsts = np.flatnonzero(np.diff(sensors, prepend=-1))
        row, sensor = np.nonzero(~np.isnan(z[:, firsts]))
        order = np.argsort(frame[row] * len(firsts) + sensor, kind="stable")
        row, sensor = row[order], sensor[order].astype(np.int8)
        offsets = offsets_of(np.bincount(frame[row], minlength=runs * steps))
        return cls(steps, offsets, np.where(sensors == sensor[:, None], z[row], np.nan), sensor)

    @staticmethod
    def incomplete(z: Array, sensors: Array) -> Array:
        """By row: whether a sensor has some of its components there, and not all."""
        return (np.diff(np.isnan(z)) & (np.diff(sensors) == 0)).any(axis=1)

    def __len__(self) -> int:
        return (len(self.offsets) - 1) // self.steps

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.steps, self.z.shape[1]

    def __getitem__(self, index: Array | slice | tuple[Array | slice, slice]) -> "Scans":
        frames, rows, offsets = _cut(
            self.offsets, self.steps, *(index if isinstance(index, tuple) else (index, slice(None)))
        )
        return Scans(frames.shape[1], offsets, self.z[rows], self.sensor[rows])

    def frames(self) -> Array:
        """The frame of each row."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def bounds(self, sensors: int) -> Array:
        """As `offsets`, for each sensor in each frame."""
        if sensors == 1:
            return self.offsets
        return np.searchsorted(self.frames() * sensors + self.sensor, np.arange(len(self) * self.steps * sensors + 1))

    def of_run(self, run: int) -> list[Array]:
        """For each step, its detections (detection, measured)."""
        return [self.z[first:last] for first, last in pairwise(self.offsets[run * self.steps :][: self.steps + 1])]


@dataclass(frozen=True)
class Tracks:
    """Any number of objects at each step: true targets, or the output of a tracker of many.

    The rows of frame f = run * steps + step are `offsets[f]` to `offsets[f + 1]`.
    """

    steps: int
    offsets: Array  # (frame + 1,)
    mean: Array  # (row, component)
    id: Array | None = None  # (row,) whole numbers from 0, each once in a frame; None for sets with no identities
    covariance: Array | None = None  # (row, component, component)
    existence: Array | None = None  # (row,) the probability that there is such a target
    mode_probabilities: Array | None = None  # (row, mode); a true mode has probability 1
    state: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    place: tuple[str, ...] = ()  # the components that are longitude and latitude, in degrees
    names: tuple[str, ...] = ()  # by id, where a file gave them
    failures: dict[int, str] = field(default_factory=dict)  # run number -> why it failed
    capped: Array | None = None  # (frame,) whether the tracker reached a limit on its work
    cap: str = ""  # what that means, in words

    @classmethod
    def of_rows(cls, runs: int, steps: int, frame: Array, **fields: Any) -> Self:
        """From rows in any order, given the frame of each."""
        frame = np.asarray(frame, int)
        for name in (name for name in _BY_ROW if fields.get(name) is not None):
            fields[name] = np.asarray(fields[name])
            if fields[name].shape[:1] != frame.shape:
                raise InputError(f"tracks: {name} needs a row for each of the {frame.size:,} entries of frame.")
        if not ((frame >= 0) & (frame < runs * steps)).all():
            raise InputError(f"tracks: each row needs a frame, from 0 to {runs * steps - 1:,}.")
        order = np.lexsort([frame] if fields.get("id") is None else [fields["id"], frame])
        return cls(steps, np.searchsorted(frame[order], np.arange(runs * steps + 1)), **fields)._rows(order)

    @property
    def runs(self) -> int:
        return (len(self.offsets) - 1) // self.steps

    def frames(self) -> Array:
        """The frame of each row."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def where(self, kept: Array) -> Self:
        """Only the rows that are True in `kept`."""
        return replace(self._rows(kept), offsets=offsets_of(kept)[self.offsets])

    def part(self, runs: Array | slice, steps: slice = slice(None)) -> Self:
        frames, rows, offsets = _cut(self.offsets, self.steps, runs, steps)
        capped = None if self.capped is None else self.capped[frames.ravel()]
        return replace(self._rows(rows), steps=frames.shape[1], offsets=offsets, capped=capped)

    def _rows(self, rows: Array | slice) -> Self:
        arrays = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if array is not None})


@dataclass(frozen=True)
class Block:
    """A slice of consecutive runs. Every filter sees the same block."""

    first_run: int
    times: Array  # (step,)
    state: tuple[str, ...]
    truth: Array  # (run, step, component); NaN where a run has no truth at that step
    modes: Array | None = None  # (run, step) int8, index into the layout's modes; -1 where unknown
    measurements: Array | None = None  # (run, step, component); NaN is a miss
    mode_names: tuple[str, ...] = ()
    targets: Tracks | None = None  # the truth of many targets; `truth` then has no components
    lengths: Array | None = None  # (run,) with many targets, the steps that each run has, if some have fewer
    scans: Scans | None = None  # in clutter or with many targets, in place of `measurements`
    detected: Array | None = None  # of one target in clutter, its own measurements. No tracker sees them
    optimum: "tuple[Estimates, Estimates] | None" = None  # of its first runs: two approximations, the finer last

    @classmethod
    def of_targets(cls, first_run: int, times: Array, targets: Tracks, lengths: Array | None = None) -> Self:
        truth = np.empty((targets.runs, targets.steps, 0))
        return cls(first_run, times, targets.state, truth, mode_names=targets.modes, targets=targets, lengths=lengths)

    @property
    def given(self) -> "Array | Scans":
        """What a tracker sees."""
        given = self.measurements if self.scans is None else self.scans
        assert given is not None
        return given

    def part(self, runs: Array | slice = slice(None), steps: slice = slice(None)) -> Self:
        """Some of its runs and steps. `first_run` stays as it is."""
        arrays = {name: getattr(self, name) for name in ("truth", "modes", "measurements", "scans", "detected")}
        cut = {name: array[runs, steps] for name, array in arrays.items() if array is not None}
        return replace(self, times=self.times[steps], targets=self.targets and self.targets.part(runs, steps), **cut)


@dataclass(frozen=True)
class Estimates:
    """A tracker's output. A step with no estimate has a NaN mean; a failed run has only those."""

    mean: Array  # (run, step, component)
    covariance: Array | None = None  # (run, step, component, component)
    mode_probabilities: Array | None = None  # (run, step, mode)
    state: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    log_likelihood: Array | None = None  # (run, step): ln p(z_k | earlier z), 0 at a miss
    innovation: Array | None = None  # (run, step, measured), whitened; NaN at a miss
    failures: dict[int, str] = field(default_factory=dict)  # run number -> why it failed
    extras: dict[str, Array] = field(default_factory=dict)  # by name, (run, step): further numbers of its own

    def as_tracks(self) -> Tracks:
        """One track, at the steps that have an estimate."""
        there = np.isfinite(self.mean).all(axis=-1)
        covariance = None if self.covariance is None else self.covariance[there]
        offsets, zeros = offsets_of(there.ravel()), np.zeros(there.sum(), int)
        return Tracks(
            there.shape[1], offsets, self.mean[there], zeros, covariance, state=self.state, failures=self.failures
        )


def short_way(turns: Array, period: Array | float) -> Array:
    """Differences of angles, taken the short way round."""
    return turns - period * np.rint(turns / period)


def runs_last(array: Array) -> Array:
    """(run, step, ...) as a contiguous (step, ..., run)."""
    return np.ascontiguousarray(np.moveaxis(array, 0, -1))


def runs_first(array: Array) -> Array:
    """A (run, step, ...) view of (step, ..., run)."""
    return np.moveaxis(array, -1, 0)


def components(array: Array, have: tuple[str, ...], want: tuple[str, ...], axes: int = 1) -> Array:
    """Pick by name along the last `axes` axes. A component that is lacking is zero, with zero variance."""
    if have == want:
        return array
    picked = runs_first(np.zeros((*array.shape[1:-axes], *[len(want)] * axes, len(array))))
    shared = [name for name in want if name in have]

    def places(names: tuple[str, ...]) -> tuple[Any, ...]:
        return ..., *np.ix_(*[np.array([names.index(name) for name in shared], int)] * axes)

    picked[places(want)] = array[places(have)]
    return picked
