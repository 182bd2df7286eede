"""The compiled back end."""

from functools import cache
from math import prod

import numpy as np

from trackeval import limits
from trackeval.data import Array, Estimates, runs_first
from trackeval.kernels.arrays import aligned, workspace
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, bank_space, selection_network
from trackeval.kernels.one_mode import one_mode
from trackeval.kernels.output import Output
from trackeval.kernels.recursion import Rules, Space, recursion
from trackeval.kernels.reductions import Reduction
from trackeval.kernels.sigma import SigmaPoints, sigma_points
from trackeval.models.model import Model
from trackeval.trackers.builtin import estimates_of
from trackeval.trackers.protocol import Design

# Runs are stepped together while their banks fit in this much of the processor's cache.
_CACHE_BYTES = 2**18
_MOST_TOGETHER = 512
# A run or two take half the time on vectors of two lanes. That is worth compiling for once they are this long.
_NARROW, _LONG = 2, 500_000

_network = cache(selection_network)


def run(
    design: Design, model: Model, measurements: Array, mean: Array, covariance: Array, diagnostics: bool,
    chances: Array | None = None, by_mode: bool = False, only: tuple[int, ...] = (),
) -> Estimates:  # fmt: skip
    """`chances` (run, step) are uniform numbers to resample by. `by_mode` adds each mode's Gaussian to the extras.

    With `only`, the estimates are set at the steps of those numbers, and at the first and the last.
    """
    runs, steps, m = measurements.shape
    n, modes = len(model.state), len(model.modes)
    extra, each = steps * diagnostics, (steps * (by_mode and modes > 1), modes)
    shapes = (steps, n), (steps, n, n), (steps, modes), (extra,), (extra, m), (*each, n), (*each, n, n)
    wanted = np.isin(model.clock.k[:steps], only) if only else np.ones(steps, bool)
    wanted[[0, -1]] = True
    # Rows that lie a multiple of 4 KiB apart would all compete for the same few places in the processor's cache.
    out = Output._make([*by_run(shapes, runs if runs % 512 else runs + WIDTH), wanted])
    given = [np.moveaxis(array, 0, -1) for array in (measurements, mean, covariance)]

    points = points_of(design, model)
    width = _width(model, points is not None, runs, steps)
    with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
        variant = n, m, motions.compiled_in, sensors.compiled_in, "sigma points" if points else "Jacobians"
        if modes == 1:
            one_mode(width, *variant)(*given, motions, sensors, points, _banks(runs, 1, n, width), out)
        else:
            rules, space = _rules_and_space(design, model, width, *measurements.shape)
            chances = np.empty((0, runs)) if chances is None else chances.T
            recursion(width, *variant)(*given, chances, rules, motions, sensors, points, space, out)
    if by_mode and modes == 1:
        out = out._replace(mode_means=out.mean[:, None].copy(), mode_covariances=out.covariance[:, None].copy())
    found = {name: array for name, array in out._asdict().items() if array.size and array is not wanted}
    return estimates_of(model, {name: runs_first(array[..., :runs]) for name, array in found.items()})


def _width(model: Model, sigma: bool, runs: int, steps: int) -> int:
    """The lanes of a vector. Wide ones hide the wait for each result, until the matrices outgrow the registers."""
    if model.has_functions:
        return WIDTH  # which is what they are called back with
    if runs <= _NARROW and steps >= _LONG and len(model.modes) > 1:
        return _NARROW
    return WIDTH // 2 if len(model.state) >= (3 if sigma else 4) else WIDTH


def by_run(shapes: tuple[tuple[int, ...], ...], runs: int) -> list[Array]:
    """Arrays with the run last, in one allocation: the system hands out a large one several times as fast."""
    ends = np.cumsum([prod(shape) for shape in shapes])
    parts = np.split(aligned(ends[-1], runs), ends[:-1])
    return [part.reshape(*shape, runs) for part, shape in zip(parts, shapes, strict=True)]


def _rules_and_space(design: Design, model: Model, width: int, runs: int, steps: int, m: int) -> tuple[Rules, Space]:
    n, modes = len(model.state), len(model.modes)
    keep = min(design.hypotheses, modes ** min(steps, 64)) if design.reduction.keeps_histories else modes
    size = max(keep, modes)
    network = _network(size * modes, keep) if design.reduction == Reduction.PRUNE else _network(1, 1)
    chances = model.transition, logarithms(model.transition), logarithms(model.prior_modes)
    limits.refuse_above(limits.BANK_BYTES, _bytes(size * modes, n), f"bytes for {size:,} hypotheses of {n} states")
    parents, scratch = _banks(runs, size, n, width), workspace(3, size * modes + 1, width=width)
    children, innovations = bank_space(1, size * modes, n, width), bank_space(1, size * modes, m, width)
    shares = workspace(len(parents.weight), size, width=width)
    return Rules(int(design.reduction), keep, network, *chances), Space(parents, shares, children, innovations, scratch)


def _banks(runs: int, size: int, n: int, width: int) -> Bank:
    together = min(max(_CACHE_BYTES // _bytes(size, n), 1) * WIDTH, _MOST_TOGETHER, runs)
    return bank_space(-(-together // width), size, n, width)


def _bytes(gaussians: int, n: int) -> int:
    return gaussians * (n * n + n + 2) * WIDTH * 8


def points_of(design: Design, model: Model) -> SigmaPoints | None:
    exact = model.linear or design.rule == "ekf"
    return None if exact else sigma_points(len(model.state), design.alpha, design.beta, design.kappa)


def logarithms(probabilities: Array) -> Array:
    return np.log(probabilities, out=np.full_like(probabilities, IMPOSSIBLE), where=probabilities > 0)
