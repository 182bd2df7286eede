"""The posterior Cramér-Rao bound (Tichavský, Muravchik and Nehorai, 1998), given the true modes.

Its information terms are means over the runs that share a mode sequence, and are inverted afterwards. Each term is
that of the mean Jacobian plus that of the Jacobians' scatter. So the recursion is a Kalman filter's on the mean
Jacobians, which needs no inverse of Q or of the prior, with the scatter's information added at each step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.kernels.equations import Equations
from trackeval.models.regularity import jump
from trackeval.models.simulation import Draw, Simulator

MOST_STEPS = 20_000
RUNS_A_SEQUENCE = 40  # where a nonlinear model's modes vary between runs
BATCHES = 10  # where they do not: for the sampling error
_LINES = 400  # between two runs' states, along which to look for a jump
NOISE_FLOOR = 1e-9  # of each variance, added where a Q or R that may be singular is inverted


class NoBoundError(Exception):
    """Says why."""


class Linearised(NamedTuple):
    """One step of every run. H has rows of zeros where a measurement is missed."""

    F: Array
    Q: Array
    H: Array
    R: Array


def follows_one_path(simulator: Simulator) -> bool:
    """Whether the truth is fixed, but for its placement. Then the bound is the one for each run's own path."""
    truth = simulator.scenario.truth
    return truth.start is not None and not truth.noise


def cramer_rao(draw: Draw) -> Array:
    """Variances (row, step, component). Their mean is the bound, and their scatter gives its sampling error.

    Row i holds for the modes of run i. The runs are a multiple of `RUNS_A_SEQUENCE`, unless each is its own sequence.
    """
    simulator, runs = draw.simulator, draw.streams.runs
    _check(simulator)
    sequences = simulator.truth.sequences(draw.streams)
    if simulator.model.linear or follows_one_path(simulator):
        return _recursion(draw, draw.states, sequences, [runs])[0]
    if found := _first_jump(draw):  # it carries information that no Jacobian shows, so filters could beat the bound
        raise NoBoundError(f"it needs a continuous model, but among the true states {found}")
    if (sequences == sequences[:, :1]).all():
        whole, batches = _recursion(draw, draw.states, sequences, [1, BATCHES])
        mean = batches.mean(axis=0)
        return whole * np.divide(batches, mean, out=np.ones_like(batches), where=mean > 0)
    count = runs // RUNS_A_SEQUENCE
    shared = np.repeat(sequences[:, :count], RUNS_A_SEQUENCE, axis=1)
    return _recursion(draw, simulator.truth.draw(draw.streams, shared)[0], shared, [count])[0]


def linearised_variances(draw: Draw) -> Array:
    """Of a Kalman filter told the modes and linearised along each run's truth: a typical error, and no bound."""
    _check(draw.simulator)
    return _recursion(draw, draw.states, draw.simulator.truth.sequences(draw.streams), [draw.streams.runs])[0]


def _check(simulator: Simulator) -> None:
    scenario, truth = simulator.scenario, simulator.scenario.truth
    if truth.recording:
        raise NoBoundError("recorded truth follows no model")
    if (truth.placement.offset or truth.placement.heading) and not follows_one_path(simulator):
        raise NoBoundError("the truth is both drawn and placed at random, so it does not follow the prior")
    if (truth.tails and truth.noise) or any(table.tails for table in scenario.sensor_tables().values()):
        raise NoBoundError("it is computed for Gaussian noise only")
    if scenario.steps > MOST_STEPS:
        raise NoBoundError(f"it is computed for up to {MOST_STEPS:,} steps")


def _first_jump(draw: Draw) -> str:
    """Which of the user's formulas jumps among the true states, in words; empty if none does."""
    model, truth = draw.simulator.model, draw.simulator.truth
    states = np.concat([truth.starts(draw.streams)[:, None], draw.states], axis=1)
    run, other, step = np.random.default_rng(0).integers([len(states)] * 2 + [len(model.times)], size=(_LINES, 3)).T
    found = (
        jump(g, states[run, at], states[other, at], model.clock.take(step))
        for equations, at in ((model.sensors, step + 1), (model.motions, step))
        for g in dict.fromkeys(equations)
        if g.has_written_formulas and not g.linear
    )
    return next(filter(None, found), "")


def _recursion(draw: Draw, states: Array, sequences: Array, groupings: list[int]) -> list[Array]:
    """For each count in `groupings`, the variances of that many equal groups of consecutive runs."""
    model, truth = draw.simulator.model, draw.simulator.scenario.truth
    runs, steps, n = states.shape
    # The bound is told a fixed start, unless that would leave it nothing to estimate.
    prior = model.prior_covariance * (truth.start is None or not truth.noise)
    covariances = [np.tile(prior, (count, 1, 1)) for count in groupings]
    variances = [np.empty((count, steps, n)) for count in groupings]
    from_start = np.eye(n)
    for step, at in enumerate(_linearised(draw, states, sequences)):
        if not truth.noise:  # the start is then the only unknown, and P is its bound
            from_start = at.F @ from_start
            at = at._replace(F=from_start, H=at.H @ from_start)
        for index, P in enumerate(covariances):
            F, Q, H, R = (each.reshape(len(P), runs // len(P), *each.shape[1:]) for each in at)
            if truth.noise:
                P = now = _update(_predict(P, F, Q[:, 0]), H, R[:, 0])
            else:
                P = _update(P, H, R[:, 0])
                now = F.mean(axis=1) @ P @ F.mean(axis=1).mT
            covariances[index], variances[index][:, step] = P, _diagonal(now).clip(0)
    for each in variances:
        each[..., model.angles] = _wrapped(each[..., model.angles])
    return variances


def _wrapped(variance: Array) -> Array:
    """The mean square of a Gaussian error once it is wrapped, by its Fourier series. It never exceeds π²/3."""
    n, wide = np.arange(1, 21), variance > 0.25  # below that, the two agree to eight digits
    terms = (-1.0) ** n * np.exp(-(n**2) * variance[wide][:, None] / 2) / n**2
    variance[wide] = np.pi**2 / 3 + 4 * terms.sum(axis=1)
    return variance


def _linearised(draw: Draw, states: Array, sequences: Array) -> Iterator[Linearised]:
    model, truth = draw.simulator.model, draw.simulator.truth
    start = truth.starts(draw.streams)
    before = truth.placed(start[:, None].astype(float), start, draw.streams)[:, 0]
    placed = truth.table.placement.offset or truth.table.placement.heading
    motions, sensors, missed = truth.tabulated.tables, model.tabulated[1].tables, np.isnan(draw.exact)
    linear = model.linear and not placed
    for step, now in enumerate(model.clock.each()):
        x, moving, sensing = states[:, step], sequences[step], truth.labels[sequences[step]]
        at = Linearised(*_of_modes(motions, step, moving), *_of_modes(sensors, step, sensing))
        for index in () if linear else np.unique(moving):
            here, motion, sensor = moving == index, truth.motions[index], model.sensors[truth.labels[index]]
            at.F[here], at.H[here] = motion.jacobian(before[here], now), sensor.jacobian(x[here], now)
            if placed and not np.allclose(
                motion.residual(motion(before[here], now), x[here]), 0, atol=1e-9 * np.abs(x).max()
            ):
                raise NoBoundError("once placed, the truth no longer follows its motion model")
        at.H[missed[:, step]] = 0
        if not (linear or np.isfinite(at.F.sum() + at.H.sum())):
            raise NoBoundError(f"at step {now.k}, the model has no finite slope at a true state")
        yield at
        before = x


def _of_modes(tables: Equations, step: int, modes: Array) -> list[Array]:
    """The matrix and the noise of each run's mode."""
    return [each[tables.row[step]].take(modes, axis=0) for each in (tables.matrix, tables.noise)]


def _predict(P: Array, F: Array, Q: Array) -> Array:
    """F is (group, run, n, n)."""
    P, mean = _with_scatter(P, F, Q)
    return mean @ P @ mean.mT + Q


def _update(P: Array, H: Array, R: Array) -> Array:
    """H is (group, run, m, n)."""
    P, mean = _with_scatter(P, H, R)
    HP = mean @ P
    S = HP @ mean.mT + R
    S += _floor(_diagonal(S), 0.0)
    K = (HP / S if S.shape[-1] == 1 else np.linalg.solve(S, HP)).mT
    rest = np.eye(P.shape[-1]) - K @ mean
    return rest @ P @ rest.mT + K @ R @ K.mT


def _with_scatter(P: Array, jacobians: Array, noise: Array) -> tuple[Array, Array]:
    """(P^-1 + E[D' noise^-1 D])^-1, where D is a Jacobian less their mean; and that mean."""
    groups, runs, _, n = jacobians.shape
    if runs == 1 or (jacobians == jacobians[:, :1]).all():
        return P, jacobians[:, 0]
    mean, passed_on = jacobians.mean(axis=1), (jacobians @ P[:, None] * jacobians).sum(axis=-1).mean(axis=1)
    sizes = np.where(_diagonal(noise) > 0, _diagonal(noise), passed_on)
    whiten = np.linalg.inv(np.linalg.cholesky(noise + _floor(sizes, NOISE_FLOOR)))
    D = (whiten[:, None] @ (jacobians - mean[:, None])).reshape(groups, -1, n)
    P = np.linalg.solve(np.eye(n) + P @ (D.mT @ D / runs), P)
    return (P + P.mT) / 2, mean


def _floor(variances: Array, share: float) -> Array:
    """A diagonal matrix of that share of each variance. One that is 0 gets 1, which keeps it out of an inverse."""
    return np.where(variances > 0, share * variances, 1.0)[..., None] * np.eye(variances.shape[-1])


def _diagonal(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
