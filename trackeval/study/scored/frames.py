"""The frames in which many targets are scored, and where each target is in them."""

from typing import NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.matching import Located, match_rows, tolerance
from trackeval.io.rows import LONG_GAP, usual_interval

_SHARED = 0.9  # the clocks are one if this share of the tracker's times are the truth's
_SAME_INSTANT = 2e-3  # of the usual interval, since times are printed with few digits
_MOMENT = 0.02  # of the time between scans
_LOST = 100  # a target's median intervals; a ship at anchor reports 90 times less often than a fast one
_EVIDENCE = 10  # intervals that it takes to show a clock of one's own


class Instants(NamedTuple):
    """In order of run and time."""

    run: Array
    time: Array

    def distinct(self) -> "Instants":
        kept = self.are_new()
        return Instants(self.run[kept], self.time[kept])

    def are_new(self) -> Array:
        return (np.diff(self.run, prepend=-1) != 0) | (np.diff(self.time, prepend=-np.inf) != 0)

    def where(self, kept: Array) -> "Instants":
        return Instants(self.run[kept], self.time[kept])

    def joined(self, other: "Instants") -> "Instants":
        both = Instants(np.append(self.run, other.run), np.append(self.time, other.time))
        return both.where(np.lexsort((both.time, both.run))).distinct()

    def find(self, other: "Instants", slack: float) -> Array:
        """The place here of each of the others, or -1."""
        return match_rows(*self, *other, slack) if len(self.run) else np.full(len(other.run), -1)

    def ends(self) -> tuple[Array, Array]:
        """Each run's first and last time. Every run must have one."""
        return self.time[np.diff(self.run, prepend=-1) != 0], self.time[np.diff(self.run, append=-1) != 0]

    def intervals(self) -> Array:
        return np.diff(self.time)[np.diff(self.run) == 0]

    def period(self, numbered: bool = False) -> float:
        """That of a steady clock, which may skip ticks unless its times are `numbered` one by one. Or else 0."""
        if not len(intervals := self.intervals()):
            return 0.0
        typical = np.quantile(intervals, 0.5, method="lower")
        jitter = 0.25 if len(intervals) >= 3 * _EVIDENCE else 0.05  # a few times can look steady by chance
        single = np.abs(intervals / typical - 1) < 2 * jitter
        ticks = intervals / (period := intervals[single].mean())
        whole = (np.abs(ticks - ticks.round()) < jitter + 0.01 * ticks) & (ticks > 0.5)
        return float(period) if whole.mean() >= 0.95 and not (numbered and (ticks > 1.5).any()) else 0.0

    def filled(self, period: float, above: float = 1.5) -> "Instants":
        """With the ticks in each gap of more than `above` periods."""
        if not period or not len(self.run):
            return self
        gaps = np.append(np.diff(self.time) * (np.diff(self.run) == 0), 0)
        ticks = np.where(gaps > above * period, np.round(gaps / period), 1)
        what = f"frames in a run, with those in gaps (the longest follows the time {self.time[gaps.argmax()]:.15g})"
        limits.refuse_above(limits.FRAMES, int(np.bincount(self.run, ticks).max()), what)
        source = np.repeat(np.arange(len(ticks)), ticks.astype(int))
        place = np.arange(len(source)) - (np.cumsum(ticks) - ticks)[source]
        return Instants(self.run[source], self.time[source] + place * (gaps / ticks)[source])


class Successions(NamedTuple):
    """Each row, and the next row of its object, in the order of objects."""

    row: Array
    following: Array  # the row itself at the end of a life
    object: Array

    @classmethod
    def of(cls, at: Instants, identity: Array) -> "Successions":
        rows = np.flatnonzero(identity >= 0)
        rows = rows[np.lexsort((identity[rows], at.run[rows]))]
        ends = (np.diff(at.run[rows], append=-1) != 0) | (np.diff(identity[rows], append=-1) != 0)
        return cls(rows, np.where(ends, rows, np.roll(rows, -1)), np.cumsum(ends) - ends)

    def gaps(self, at: Instants) -> Array:
        return at.time[self.following] - at.time[self.row]

    def ticks(self, at: Instants, empty: bool = False) -> Array:
        """How many of the table's times it is to the following row, with or without those that are `empty`."""
        instant = np.cumsum(at.are_new())
        if not empty:
            instant = np.cumsum(np.bincount(instant[self.row], minlength=len(instant) + 1) > 0)[instant]
        return instant[self.following] - instant[self.row]


def _are_scattered(ticks: Array) -> bool:
    """Whether objects have times of their own, as reports from ships do, and not a row in each frame."""
    return bool(np.count_nonzero(ticks) >= _EVIDENCE and np.sum(ticks == 1) < 0.2 * np.count_nonzero(ticks))


def in_scans(at: Instants, identity: Array) -> Instants:
    """Where the rows of each scan were stamped a moment apart, they all get the time of its first."""
    lives = Successions.of(at, identity)
    if not _are_scattered(lives.ticks(at)):
        return at
    moment = _MOMENT * np.median(lives.gaps(at)[lives.row != lives.following])
    begins = (np.diff(at.run, prepend=-1) != 0) | (np.diff(at.time, prepend=-np.inf) > moment)
    scans = Instants(at.run, at.time[begins][np.cumsum(begins) - 1])
    ticks = lives.ticks(scans)
    fits = (at.time - scans.time).max() <= moment and ticks[lives.row != lives.following].all()
    return scans if fits and not _are_scattered(ticks) else at


def refuse_scattered_tracks(name: str, at: Instants, identity: Array) -> None:
    if _are_scattered(Successions.of(at, identity).ticks(at)):
        raise InputError(
            f"{name}: each track has times of its own, so every frame would lack most of them. Write all the tracks "
            "at each time, predicted to it if need be."
        )


class TrueLives:
    """The truth's rows, and between which of them a target may be interpolated."""

    def __init__(
        self, name: str, at: Instants, identity: Array, followed: bool, max_gap: float | None, numbered: bool
    ) -> None:
        """`identity` is -1 in a row with no target. Without identities, targets are not `followed`."""
        self.name, self.at, self.lives, self.followed = name, at, Successions.of(at, identity), followed
        given, lives = at.distinct(), self.lives
        ticks, gap = lives.ticks(at) * followed, lives.gaps(at)
        self.numbered, period = numbered, given.period(numbered)
        self.scattered = _are_scattered(ticks) or bool(not period and np.sum(ticks > 1) > max(np.sum(ticks == 1), 9))
        self.clock = given if self.scattered else given.filled(period)
        self.usual = usual_interval(*self.clock)
        self.slack = tolerance(*self.clock, _SAME_INSTANT)

        moves, adjacent = (np.bincount(lives.object, flags)[lives.object] for flags in (ticks > 0, ticks == 1))
        own_clock = self.scattered | ((moves >= _EVIDENCE) & (adjacent < 0.2 * moves))
        longest = np.where(lives.ticks(at, empty=True) == 1, (1.5 * period or LONG_GAP * self.usual), 0.0)
        if own_clock.any():
            longest = np.where(own_clock, _LOST * _medians(gap, lives.object)[lives.object], longest)
        self.bridged = (ticks > 0) & (gap <= (longest if max_gap is None else max_gap) + self.slack)
        self.notes = []
        if (lost := own_clock & (ticks > 0) & ~self.bridged).any():
            self.notes.append(
                f"{name}: targets are absent in {lost.sum():,} gaps between their reports, of up to "
                f"{gap[lost].max():.4g}, so tracks there are false. To interpolate across them, raise --max-gap."
            )

    def frames_for(self, name: str, theirs: Instants, numbered: bool, notices: list[str]) -> Instants:
        """Every time of either table where they share a clock, and else the tracker's times."""
        theirs, (first, last) = theirs.distinct(), self.clock.ends()
        if not len(theirs.run):
            return self.clock
        before, after = first[theirs.run] - theirs.time, theirs.time - last[theirs.run]
        inside = np.maximum(before, after) <= self.slack
        far = np.maximum(before, after).min() > max((last - first).max(), np.ptp(theirs.time), 10 * self.usual) > 0
        spans, rates = (np.ptp(theirs.time), (last - first).max()), (usual_interval(*theirs), self.usual)
        other_unit = any(spans[i] > 50 * spans[1 - i] > 0 and rates[i] > 50 * rates[1 - i] > 0 for i in (0, 1))
        if far or other_unit or (len(inside) >= _EVIDENCE and not inside.any()):
            raise InputError(
                f"{self.name} has times from {first.min():.15g} to {last.max():.15g}, and {name} from "
                f"{theirs.time.min():.15g} to {theirs.time.max():.15g}. Give both the same clock, origin and unit."
            )
        known, period = self.clock.find(theirs, self.slack) >= 0, theirs.period()
        slower = period > 1.5 * self.usual and len(theirs.intervals()) >= _EVIDENCE
        if known.sum() >= _SHARED * inside.sum() and not slower and not self.scattered:
            if not inside.all():
                notices.append(f"{np.sum(~inside):,} of its times lie beyond the truth's, so their tracks are false.")
            frames = self.clock.joined(theirs.where(~known))
            return frames.filled(self.clock.period(self.numbered) or frames.period(self.numbered))
        if not self.followed and not known[inside].all():
            raise InputError(
                f"{name} has other times than {self.name}, which needs a column 'target' to be interpolated to them."
            )
        period = theirs.period(numbered)
        usual = period or usual_interval(*theirs) or self.usual
        silence = 1.5 if period else 4 * LONG_GAP
        notices.append(
            f"The clocks differ, so it is scored at its own times, about {usual:.3g} apart, and each target is "
            "interpolated linearly within its life. Where it falls silent, targets are missed."
            + f" {np.sum(~inside):,} of its times lie beyond the truth's, and are not scored."
            * (not inside.all())
        )
        return self._throughout(theirs.where(inside), usual, silence).filled(usual, silence)

    def _throughout(self, theirs: Instants, usual: float, silence: float) -> Instants:
        """With a frame near each end of the truth, so that a tracker gains nothing by starting late."""
        first, last = self.clock.ends()
        runs, begins, ends = np.arange(len(first)), last.copy(), first.copy()
        begins[np.unique(theirs.run)], ends[np.unique(theirs.run)] = theirs.ends()
        absent = ~np.isin(runs, theirs.run)
        begins[absent] = first[absent]
        for start, direction, room in ((begins, -1, begins - first), (ends, 1, last - ends)):
            ticks = np.floor((room + self.slack) / usual)
            theirs = theirs.joined(
                Instants(runs, start + direction * ticks * usual).where(absent | (ticks > silence - 1))
            )
        return theirs

    def in_frames(self, frames: Instants) -> tuple[Array, Located]:
        """For each target in each frame that it is in: the frame, and the rows that it lies between."""
        row, following = self.lives.row, self.lives.following
        at, bridged = self.at.where(row), self.bridged
        on = frames.find(at, self.slack)
        # Of a target's rows that are all at one frame, the last counts.
        on[:-1][self.followed & (on[:-1] == on[1:]) & (row != following)[:-1]] = -1
        keys = frames.run + 1j * frames.time
        low = np.searchsorted(keys, at.run + 1j * (at.time + self.slack), "right")
        high = np.searchsorted(keys, at.run + 1j * (self.at.time[following] - self.slack))
        between = np.maximum(high - low, 0) * bridged
        limits.refuse_above(limits.INTERPOLATED, int(between.sum()), f"{self.name}, positions to interpolate")
        source = np.repeat(np.arange(len(row)), between)
        frame = np.arange(len(source)) + (low + between - np.cumsum(between))[source]
        share = (frames.time[frame] - at.time[source]) / (self.at.time[following] - at.time)[source]
        exact = row[on >= 0]
        before, after = np.append(exact, row[source]), np.append(exact, following[source])
        located = Located(before, after, np.append(np.zeros(len(exact)), share), np.ones(len(before), bool))
        return np.append(on[on >= 0], frame), located


def _medians(gap: Array, owner: Array) -> Array:
    """By owner. Each has one gap of 0, at the end of its life, which does not count."""
    counts = np.bincount(owner)
    return gap[np.lexsort((gap, owner))][np.cumsum(counts) - counts + counts // 2]
