"""Truth and estimates at the few steps where information is measured (eq. 21)."""

from dataclasses import dataclass, replace

import numpy as np

from trackeval.data import Array, Block, Estimates

# For figures beside the measures: other grids, and N below the range of beta. Any size of block divides it.
FEW_RUNS = 2_400


@dataclass(frozen=True)
class Samples:
    steps: Array  # (sampled step,): indices from 0
    state: Array  # (sampled step, run, component); NaN where there is none
    modes: Array | None = None  # (sampled step, run); -1 where there is none
    mode_names: tuple[str, ...] | None = None  # what `modes` indexes; None for the layout's modes

    @property
    def runs(self) -> int:
        return self.state.shape[1]

    def take(self, runs: Array | slice) -> "Samples":
        return replace(self, state=self.state[:, runs], modes=None if self.modes is None else self.modes[:, runs])


def sampled_steps(steps: int, count: int = 20) -> Array:
    """Indices of evenly spaced steps that end at the last."""
    count = min(count, steps)
    return np.arange(1, count + 1) * steps // max(count, 1) - 1


def of_truth(block: Block, steps: Array) -> Samples:
    modes = None if block.modes is None else block.modes.T[steps]
    return Samples(steps, _pick(block.truth, steps), modes)


def of_estimates(estimates: Estimates, steps: Array) -> Samples:
    """The estimate's mode is its likeliest."""
    state = _pick(estimates.mean, steps)
    if estimates.mode_probabilities is None or not estimates.mode_probabilities.shape[-1]:
        return Samples(steps, state)
    chances = _pick(estimates.mode_probabilities, steps)
    modes, best = np.zeros(chances.shape[:2], np.int16), chances[..., 0]
    for mode in range(1, chances.shape[2]):  # `argmax` is slow on so short an axis
        modes = np.maximum(modes, (chances[..., mode] > best) * np.int16(mode))
        best = np.maximum(best, chances[..., mode])
    modes[~np.isfinite(chances.sum(axis=-1))] = -1
    return Samples(steps, state, modes, estimates.modes)


def join(parts: list[Samples]) -> Samples:
    """Consecutive blocks as one. A block whose runs all failed may lack the modes that others have."""
    state = np.concatenate([part.state.swapaxes(1, 2) for part in parts], axis=2).swapaxes(1, 2)
    with_modes = [part for part in parts if part.modes is not None]
    if not with_modes:
        return replace(parts[0], state=state)
    modes = [np.full(part.state.shape[:2], -1, np.int8) if part.modes is None else part.modes for part in parts]
    return replace(with_modes[0], state=state, modes=np.concatenate(modes, axis=1))


def _pick(array: Array, steps: Array) -> Array:
    """A copy of (run, step, component) at `steps`, with runs innermost in memory."""
    return np.ascontiguousarray(array.transpose(1, 2, 0)[steps], dtype=float).swapaxes(1, 2)
