"""Targets and tracks side by side, and the pairs of them that are near. No measure looks at any other pair.

A row is one object in one frame. An object is a target or a track of one run. A pair is a target's row and a track's
row in the same frame, and a couple is a target and a track that make a pair in some frame.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackeval import limits
from trackeval.data import Array, Tracks, offsets_of, short_way
from trackeval.errors import InputError

Tallies = dict[str, Array]  # each (frame, ...); a measure is a function of their sums


class TooManyPairsError(InputError):
    pass


def stable_order(keys: Array) -> Array:
    """Of whole numbers from 0. NumPy sorts the narrow types by counting."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")


class Objects:
    """The targets, or the tracks."""

    def __init__(self, given: Tracks, position: Array) -> None:
        self.given, self.position = given, np.ascontiguousarray(position, float)
        self.offsets = np.array(given.offsets, np.int64)
        self.count = self.offsets[1:] - self.offsets[:-1]  # (frame,)
        # The compiled loops do not check bounds.
        assert self.offsets[0] == 0 and self.offsets[-1] == len(self.position) and self.count.min() >= 0
        limits.refuse_above(limits.OBJECTS, int(self.count.max()), "objects in a frame")

    @cached_property
    def frame(self) -> Array:
        return self.given.frames()

    @cached_property
    def by_object(self) -> tuple[Array, Array]:
        """The rows in order of run, identity and frame, and where each object's begin in that order."""
        assert self.given.id is not None
        assert self.given.id.min(initial=0) >= 0
        key = self.frame // self.given.steps * (int(self.given.id.max(initial=0)) + 1) + self.given.id
        rows = stable_order(key)
        key, frame, begins = key[rows], self.frame[rows], np.ones(len(rows) + 1, bool)
        begins[1:-1] = key[1:] != key[:-1]
        if (twice := ~begins[1:-1] & (frame[1:] == frame[:-1])).any():
            row = rows[twice.argmax()]
            step = self.frame[row] % self.given.steps + 1
            raise InputError(f"The identity {self.name(row)} occurs twice at step {step}. Give each object its own.")
        return rows, np.flatnonzero(begins)

    @cached_property
    def life(self) -> Array:
        """(object,) the number of its rows."""
        return np.diff(self.by_object[1])

    @cached_property
    def first_row(self) -> Array:
        rows, starts = self.by_object
        return rows[starts[:-1]]

    @cached_property
    def object(self) -> Array:
        """(row,)"""
        numbers = np.empty(len(self.position), np.int64)
        numbers[self.by_object[0]] = np.repeat(np.arange(len(self.life)), self.life)
        return numbers

    def name(self, row: int) -> str:
        assert self.given.id is not None
        return self.given.names[self.given.id[row]] if self.given.names else str(self.given.id[row])

    def by_frame(self, rows: Array | slice, weights: Array | None = None) -> Array:
        return np.bincount(self.frame[rows], weights, len(self.count))


@dataclass(frozen=True)
class Couples:
    """In order of target."""

    target: Array
    track: Array
    of_pair: Array


@dataclass(frozen=True)
class Pairs:
    """In order of the target's row."""

    targets: Objects
    tracks: Objects
    starts: Array  # (target row + 1,)
    track_row: Array
    distance: Array

    @cached_property
    def target_row(self) -> Array:
        return np.bincount(self.starts).cumsum()[:-1] - 1

    @cached_property
    def couples(self) -> Couples:
        from trackeval.metrics.sets.loops import couples

        track = self.tracks.object[self.track_row]
        return Couples(*couples(*self.targets.by_object, self.starts, track, len(self.tracks.life)))

    def best(self, cost: Array, miss: float) -> Array:
        """The pairs in each frame's best assignment, where a target with no track costs `miss`."""
        from trackeval.kernels.assignment import assign

        return assign(self.starts, self.track_row, cost, miss, len(self.tracks.position))

    def best_couples(self, gain: Array) -> Array:
        """The couples that gain most together, if each target and each track has one partner for life."""
        from trackeval.kernels.assignment import assign

        starts = np.searchsorted(self.couples.target, np.arange(len(self.targets.life) + 1))
        return assign(starts, self.couples.track, -gain.astype(float), 0.0, len(self.tracks.life))

    def by_frame(self, pairs: Array | slice, weights: Array | None = None) -> Array:
        return self.targets.by_frame(self.target_row[pairs], weights)


def _columns(objects: Tracks, names: tuple[str, ...]) -> Array:
    return objects.mean if names == objects.state else objects.mean.take([*map(objects.state.index, names)], axis=1)


def _in_metres(points: Array) -> Array:
    """Longitude and latitude become east, north and up, so that distances are right however wide the region is."""
    from trackeval.io.earth import east_north_up

    return np.column_stack([east_north_up(np.column_stack([points[:, :2], np.zeros(len(points))])), points[:, 2:]])


class Scene:
    def __init__(
        self, targets: Tracks, tracks: Tracks, position: tuple[str, ...], angles: Mapping[str, float] | None = None
    ) -> None:
        """Distances are Euclidean, on the components in `position`. `angles` has the periods of those that wrap."""
        assert targets.steps == tracks.steps and len(targets.offsets) == len(tracks.offsets) and position
        self.axes, on_earth = position, bool(targets.place) and set(targets.place) <= set(position)
        if on_earth:
            position = (*targets.place, *(name for name in position if name not in targets.place))
        points = [_columns(each, position) for each in (targets, tracks)]
        if on_earth and (count := len(points[0])) + len(points[1]):
            self.axes, points = ("east", "north"), np.split(_in_metres(np.vstack(points)), [count])
        self.targets, self.tracks = Objects(targets, points[0]), Objects(tracks, points[1])
        self.steps, self.runs = targets.steps, targets.runs
        self._found: dict[float, Pairs] = {}
        # By column. In metres, longitude and latitude have become three.
        columns = ("", "", "", *position[2:]) if on_earth else position
        self._periods = {i: angles[name] for i, name in enumerate(columns) if angles and name in angles}

    def within(self, reach: float) -> Pairs:
        """The pairs that are at most `reach` apart."""
        if reach not in self._found:
            search = self._search_with_angles if self._periods else self._search
            self._found[reach] = search(float(reach), self.targets.position, self.tracks.position)
        return self._found[reach]

    def nearer_than(self, reach: float) -> Pairs:
        return self.within(math.nextafter(reach, 0))

    @np.errstate(invalid="ignore")
    def _search_with_angles(self, reach: float, targets: Array, tracks: Array) -> Pairs:
        """On a circle, a chord is no longer than its arc. So a search by chords misses no pair."""
        columns, period = list(self._periods), np.array([*self._periods.values()])

        def on_circles(position: Array) -> Array:
            point = np.exp(1j * math.tau * position[:, columns] / period) * period / math.tau
            return np.ascontiguousarray(np.hstack([np.delete(position, columns, axis=1), point.real, point.imag]))

        near = self._search(reach + 1e-9 * (reach + period.max()), on_circles(targets), on_circles(tracks))
        gap = targets[near.target_row] - tracks[near.track_row]
        gap[:, columns] = short_way(gap[:, columns], period)
        distance = np.linalg.norm(gap, axis=1)
        kept = distance <= reach
        return Pairs(self.targets, self.tracks, offsets_of(kept)[near.starts], near.track_row[kept], distance[kept])

    def _search(self, reach: float, targets: Array, tracks: Array) -> Pairs:
        from trackeval.kernels.clustering import near_pairs

        a, b = self.targets, self.tracks
        starts = np.empty(len(a.position) + 1, np.int64)
        room = 4 * len(starts) + len(b.position)
        while True:
            room = min(room, limits.NEAR_PAIRS)
            column, distance = np.empty(room, np.int64), np.empty(room)  # only what is filled takes memory
            if near_pairs(a.offsets, targets, b.offsets, tracks, reach, starts, column, distance):
                return Pairs(a, b, starts, column[: starts[-1]], distance[: starts[-1]])
            if room == limits.NEAR_PAIRS:
                raise TooManyPairsError(
                    f"Targets and tracks within {reach:.6g} of each other: there are more than the limit of "
                    f"{room:,} pairs. Check that the cut-off and the match distance are in the unit of the positions."
                )
            room *= 8
