"""One filter's errors, row by row. A row is one step of one run."""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import prod
from threading import local
from typing import Any, NamedTuple

import numpy as np

from trackeval.data import BATCH, GROUPS, Array, Block, Estimates, runs_first, runs_last
from trackeval.metrics import curves
from trackeval.metrics.settings import Settings

_CHUNK = 2**17  # rows handled at a time, to stay in the cache
_SLAB, _MEMORY = 2**21, local()  # numbers that a thread allocates at a time
_PERIOD = 400  # after so many runs, both the groups and the lanes start again
_FLOOR_STEPS, _FLOOR_ROWS = 40, 400_000  # the NCI floor samples enough steps to reach both
_ROUGH_FLOOR_STEPS = 10

# The quantities that follow the errors' components. NEES is NaN where P is singular, and the volume is sqrt(det P).
NEES, LOG_VOLUME, WANTED, COUNTED = range(-4, 0)


@dataclass(frozen=True)
class Rows:
    first_run: int
    steps: Array  # (step,) indices from 0
    values: Array  # (step, quantity, run): the errors, and with a covariance, NEES and LOG_VOLUME
    wanted: Array  # (step, run): there is truth, in a mode that the window holds
    counted: Array  # (step, run): wanted, and there is an estimate
    ratios: Array | None = None  # (step, component, run): the filter's squared error over its variance


class Chunk(NamedTuple):
    """A few steps of a whole batch. Column c is in group c % GROUPS. Rows not counted hold zeros."""

    values: Array  # (step, quantity, column)
    points: Array  # of the curves
    slots: Array  # each step's place in `points`
    inside: bool  # whether the steps are in the window


def _in_large_pages(shape: tuple[int, ...]) -> Array:
    """Part of an allocation that is large enough to get those. Small pages take far longer to fill."""
    rest = getattr(_MEMORY, "rest", np.empty(0))
    if len(rest) < (size := prod(shape)):
        rest = np.empty(max(size, _SLAB))
    _MEMORY.rest = rest[size:] if size < _SLAB else np.empty(0)
    return rest[:size].reshape(shape)


@lru_cache(maxsize=2)
def spare_memory(size: int) -> list[Array]:
    return []


def _recycled(shape: tuple[int, ...]) -> Array:
    """Memory that an earlier batch is done with. Freed, it would go back to the system and have to be cleared again."""
    spare = spare_memory(prod(shape))
    try:
        memory = spare.pop()
    except IndexError:
        memory = np.empty(shape)
    lent = np.frombuffer(memory.data)  # every view of it keeps this one alive
    weakref.finalize(lent, spare.append, memory)
    return lent.reshape(shape)


def normalised(errors: Array, covariance: Array, draw: bool = False, empty: Callable[..., Array] = np.empty) -> Array:
    """`Rows.values`, from errors (step, component, run) and a covariance (run, step, component, component)."""
    from trackeval.kernels.along import rows
    from trackeval.kernels.lanes import WIDTH
    from trackeval.metrics.loops import normalise

    steps, size, runs = errors.shape
    assert covariance.shape == (runs, steps, size, size)  # the compiled loops do not check bounds
    if runs < min(steps, WIDTH):  # then the steps fill the lanes better
        return normalised(errors.T, covariance.swapaxes(0, 1), draw, empty).T
    values = empty((steps, size + 2, runs))
    normalise(
        errors, covariance.transpose(1, 2, 3, 0).astype(float, copy=False), draw, rows(size + 3, size * WIDTH), values
    )
    return values


def rows_of(settings: Settings, block: Block, estimates: Estimates) -> tuple[Rows, Rows | None, Array]:
    """The filter's rows, those of a perfect filter with its covariances, and which runs have no estimate."""
    assert estimates.mean.shape == block.truth.shape
    truth, mean, covariance = block.truth.transpose(1, 2, 0), estimates.mean.transpose(1, 2, 0), estimates.covariance
    with np.errstate(all="ignore"):
        errors = np.subtract(mean, truth, dtype=float, order="C")
    wanted = counted = np.asarray(np.isfinite(errors).all(axis=1))
    silent: Any = np.zeros(len(block.truth), bool)
    if not counted.all():
        wanted = np.asarray(np.isfinite(truth).all(axis=1))
        counted = wanted & np.isfinite(mean).all(axis=1)
        silent = wanted.any(axis=0) & ~counted.any(axis=0)
    if (in_modes := settings.parsed_window().in_modes(block)) is not None:
        wanted, counted = wanted & in_modes, counted & in_modes
    settings.layout.wrap(runs_first(errors))
    empty = _recycled if block.first_run >= BATCH else _in_large_pages
    values = errors if covariance is None else normalised(errors, covariance, False, empty)
    rows = Rows(block.first_run, np.arange(len(truth)), values, wanted, counted)
    if covariance is None or block.first_run >= BATCH:
        return rows, None, silent
    return rows, _perfect(settings, rows, covariance, empty), silent


@lru_cache(maxsize=8)
def _white(first_run: int, runs: int, count: int, size: int) -> Array:
    """Normal draws (step, component, run). All the filters of a block get the same."""
    # Seeds attach to fixed slabs of runs, so the cut into blocks does not matter.
    slab = max(1, 4096 // (count * size))
    first, skipped = divmod(first_run, slab)
    draws = [
        np.random.default_rng([0xF1008, number]).standard_normal((slab, count, size))
        for number in range(first, (first_run + runs - 1) // slab + 1)
    ]
    return runs_last(np.concatenate(draws)[skipped : skipped + runs])


def _perfect(settings: Settings, rows: Rows, covariance: Array, empty: Callable[..., Array]) -> Rows:
    """Errors drawn from the filter's own covariances, and its `ratios`, at evenly spaced steps."""
    window = settings.parsed_window()
    count = _ROUGH_FLOOR_STEPS if settings.for_tails else max(_FLOOR_STEPS, _FLOOR_ROWS // min(settings.runs, BATCH))
    count = len(window.steps) if window.peak else min(count, len(window.steps))
    steps = window.steps.start + (2 * np.arange(count) + 1) * len(window.steps) // (2 * count)
    runs, size = covariance.shape[::2]
    covariance = covariance.transpose(1, 2, 3, 0)[steps]
    values = normalised(_white(rows.first_run, runs, count, size), runs_first(covariance), True, empty)
    with np.errstate(all="ignore"):
        ratios = rows.values[steps, :size] ** 2 / covariance[:, np.arange(size), np.arange(size)]
    return Rows(rows.first_run, steps, values, rows.wanted[steps], rows.counted[steps], ratios)


class BatchRows:
    """The blocks of a batch, seen a few steps at a time: nothing later can tell how they were cut."""

    def __init__(self, settings: Settings, blocks: list[Rows], window: range, runs: range | None = None) -> None:
        """Give `runs` where blocks may be lacking."""
        self.blocks, self.window = blocks, window
        self.size, self.stride = len(settings.layout.state), curves.stride(settings.steps)
        self.points = -(-settings.steps // self.stride)
        self.runs = runs or range(blocks[0].first_run, blocks[-1].first_run + blocks[-1].counted.shape[1])
        self.origin = self.runs.start // GROUPS * GROUPS  # the run in column 0
        self.groups = min(self.runs.stop - self.origin, GROUPS)
        self.columns = -((self.origin - self.runs.stop) // self.groups) * self.groups
        self.has_covariance = any(rows.values.shape[1] > self.size for rows in blocks)

    def __iter__(self) -> Iterator[Chunk]:
        """Each chunk takes over the memory of the one before."""
        from trackeval.kernels.along import filled

        steps, length = self.blocks[0].steps, max(1, _CHUNK // max(self.columns, GROUPS))
        memory = filled(0, min(length, len(steps)), self.size + 4, self.columns)
        places = [memory[..., rows.first_run - self.origin :][..., : rows.counted.shape[1]] for rows in self.blocks]
        for place in places:
            place[:, WANTED:] = 1
        gaps = not all(rows.counted.all() for rows in self.blocks)
        first, last = np.searchsorted(steps, (self.window.start, self.window.stop))
        for start, stop in pairwise(sorted({*range(0, len(steps), length), first, last, len(steps)})):
            values, used = memory[: stop - start], stop - start
            for rows, place in zip(self.blocks, places, strict=True):
                given = rows.values.shape[1]
                place[:used, :given] = rows.values[start:stop]
                if given == self.size:
                    place[:, NEES:WANTED] = np.nan
                if gaps:
                    place[:used, WANTED], place[:used, COUNTED] = rows.wanted[start:stop], rows.counted[start:stop]
            if gaps and not values[:, COUNTED, : self.columns].all():
                np.copyto(values[:, :WANTED], 0, where=values[:, COUNTED:] == 0)
            points = steps[start:stop] // self.stride
            fresh = np.append(True, points[1:] > points[:-1])
            yield Chunk(values, points[fresh], fresh.cumsum() - 1, first <= start < last)


class GroupSums:
    """What a compiled loop adds up over the chunks of a batch."""

    def __init__(self, batch: BatchRows, quantities: int) -> None:
        self.batch = batch
        self.by_step = np.zeros((quantities, batch.points, GROUPS))
        self.overall = np.zeros((quantities, GROUPS))  # inside the window

    def add(self, chunk: Chunk, loop: Callable[..., None], argument: Array) -> Array:
        """Returns the chunk's own sums: (quantity, point, group)."""
        from trackeval.kernels.along import filled

        columns, groups = min(self.batch.columns, _PERIOD), self.batch.groups
        out = filled(0, len(self.overall), len(chunk.points), columns)
        loop(chunk.values, chunk.slots, out, argument)
        by_group = out[..., :columns].reshape(*out.shape[:2], -1, groups).sum(axis=2)
        self.by_step[:, chunk.points, :groups] += by_group
        if chunk.inside:
            self.overall[:, :groups] += by_group.sum(axis=1)
        return by_group
