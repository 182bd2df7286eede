"""What flows from scenarios and files, through trackers, to the measures.

Arrays are indexed (run, step, ...). The compiled path stores them with runs innermost and hands out
transposed views, so `runs_last` costs nothing there.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Run r belongs to group r % GROUPS. Leaving one group out at a time gives every interval.
GROUPS = 50
# Measures that need all runs at once (NCI, the information estimator's fit) see this many at a time.
ENSEMBLE = 10_000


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

    def part(self, runs: Array | slice = slice(None), steps: slice = slice(None)) -> Self:
        """Some of its runs and steps. `first_run` stays as it is."""
        arrays = {name: getattr(self, name) for name in ("truth", "modes", "measurements")}
        cut = {name: array[runs, steps] for name, array in arrays.items() if array is not None}
        return replace(self, times=self.times[steps], **cut)


@dataclass(frozen=True)
class Estimates:
    """A tracker's output. A step with no estimate has a NaN mean; a lost run has only those."""

    mean: Array  # (run, step, component)
    covariance: Array | None = None  # (run, step, component, component)
    mode_probabilities: Array | None = None  # (run, step, mode)
    state: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    log_likelihood: Array | None = None  # (run, step): ln p(z_k | earlier z), 0 at a miss
    innovation: Array | None = None  # (run, step, measured), whitened; NaN at a miss
    failures: dict[int, str] = field(default_factory=dict)  # run number -> why it was lost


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
