"""True trajectories: the mode chain, and the state that it drives."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit

from trackeval.data import Array
from trackeval.kernels.algebra import dot
from trackeval.kernels.arrays import load, store, vector
from trackeval.kernels.equations import Equations, evaluate
from trackeval.kernels.lanes import WIDTH, where
from trackeval.kernels.specialise import specialised


@njit(cache=True, nogil=True)
def draw_normal(generator: np.random.Generator, out: Array) -> None:
    """NumPy's own numbers. Its compiled loop branches on each one's sign, and takes three times as long."""
    for i in range(len(out)):
        out[i] = generator.standard_normal()


@njit(cache=True, nogil=True)
def draw_modes(first: Array, thresholds: Array, uniform: Array, modes: Array) -> None:
    """`thresholds` are the cumulative rows of the transition matrix; `uniform` is (run, step), `modes` (step, run)."""
    for step in range(len(modes)):
        for run in range(modes.shape[1]):
            previous, mode = modes[step - 1, run] if step else first[run], 0
            for threshold in range(len(thresholds) - 1):
                mode += uniform[run, step] >= thresholds[np.uint8(previous), threshold]
            modes[step, run] = mode


@cache
def trajectories(n: int, compiled_in: str) -> Callable[..., None]:
    def draw_states(start: Array, modes: Array, noise: Array, motions: Equations, roots: Array, states: Array) -> None:
        """`roots` are square roots of `motions.noise`. The other arrays have the run as their last index."""
        x, moved, chosen, white = vector(n), vector(n), vector(n), vector(n)
        for run in range(0, states.shape[2], WIDTH):
            for i in range(n):
                x[i] = chosen[i] = load(start, (i, run))
            for step in range(len(states)):
                row, current = motions.row[step], load(modes, (step, run))
                for i in range(n):
                    white[i] = load(noise, (step, i, run))
                for mode in range(len(motions.curve)):
                    evaluate(motions, row, mode, x, moved, None)
                    for i in range(n):
                        chosen[i] = where(current == mode, moved[i] + dot(white, roots[row, mode, i]), chosen[i])
                for i in range(n):
                    x[i] = chosen[i]
                    store(states, (step, i, run), x[i])

    return specialised(draw_states, n, compiled_in, inputs=3)
