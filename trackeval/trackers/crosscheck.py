"""Repeats a few runs of a compiled filter on a library, and measures how far the two are apart.

Means are compared in standard deviations, covariances as shares of the variances, and mode probabilities as
they are. So no unit and no origin matters.
"""

import warnings
from dataclasses import replace
from math import ceil, log

import numpy as np

from trackeval.data import Array, Estimates
from trackeval.kernels.reductions import Reduction
from trackeval.models.model import Model
from trackeval.trackers.builtin import BuiltIn
from trackeval.trackers.protocol import Agreement, Design

# The work is counted, not timed, so that a result is the same on any machine. A unit is one linear
# prediction and update on filterpy.
_WORK = 6000
_MOST_RUNS, _MOST_STEPS = 3, 100

_LEAST_TOLERANCE, _MOST_TOLERANCE = 1e-6, 1e-2
_NUDGES = 8


@np.errstate(all="ignore")
def cross_check(design: Design, model: Model, measurements: Array, library: str) -> Agreement:
    """On the first steps of some runs of `measurements`. A disagreement above the tolerance is a fault."""
    checked, runs, steps = _affordable(design, model, measurements.shape[:2], library)
    notes = [f"with {checked.hypotheses} hypotheses, to save time"] * (checked != design)
    if library == "stonesoup":  # it is slow, and on filterpy's runs could only find what filterpy finds
        runs, measurements = 1, measurements[-1:]
    model, z = model.during(slice(steps)), np.array(measurements[:runs, :steps])
    compiled = BuiltIn(checked, "compiled", diagnostics=False)
    with warnings.catch_warnings(action="ignore"):  # SciPy calls metres beside radians ill-conditioned
        ours, theirs = compiled.track(model, z, 0), replace(compiled, backend=library).track(model, z, 0)
    if len(theirs.failures) == runs:
        return Agreement(runs, steps, np.nan, _LEAST_TOLERANCE, f"on {library}, {theirs.failures[0]}")

    # The library alone sets the scale and the tolerance, so that a fault cannot excuse itself.
    scale, rounding = _resolution(checked, model, theirs)
    estimated = np.isfinite(theirs.mean).all(-1)
    # A run that goes astray later must not loosen the check of its sound beginning.
    compared = estimated & (rounding <= max(1e-8, 100 * rounding[estimated].min()))
    worst = float(rounding[compared].max())
    tolerance = float(np.clip(1e4 * worst, _LEAST_TOLERANCE, _MOST_TOLERANCE))
    distance = _distance(model, ours, theirs, scale)
    if distance[compared].max() > tolerance:
        if 100 * worst > tolerance:
            return Agreement(
                runs, steps, np.nan, tolerance, "the model's scales are so far apart that rounding decides"
            )
        compared &= _drift(compiled, model, z, ours, scale, max(1e-11, 10 * worst)) < tolerance / 10
    if left_out := int((estimated & ~compared).sum()):
        notes.append(f"without {left_out} of {estimated.sum()} steps, where the filter amplifies rounding")
    disagreement = float(distance[compared].max()) if compared.any() else np.nan
    return Agreement(runs, steps, disagreement, tolerance, "; ".join(notes))


def _affordable(design: Design, model: Model, shape: tuple[int, ...], library: str) -> tuple[Design, int, int]:
    """The filter to check, and on how many runs and steps. An MHT must get past its first pruning."""
    modes = len(model.modes)
    cost = (1 if library == "filterpy" else 2.5) * (1 if design.rule == "ekf" else 2 + len(model.state) / 4)
    cost += 0 if model.linear else 4
    cost *= max(1, *(2 * motion.substeps for motion in model.motions))
    prunes = design.reduction == Reduction.PRUNE and modes > 1
    branches = modes * (design.hypotheses if prunes else modes if design.reduction == Reduction.MERGE_BY_MODE else 1)
    steps = int(_WORK / (cost * (branches + 2)))  # mixing and the estimate cost about two branches
    if prunes:
        if steps < 3 and design.hypotheses > 2:
            return _affordable(replace(design, hypotheses=design.hypotheses // 2), model, shape, library)
        filling = ceil(log(design.hypotheses, modes)) + 2  # cheap steps, and those of a two-point start
    else:
        filling = 2
    runs = min(shape[0], _MOST_RUNS, max(1, steps // 8))
    return design, runs, min(shape[1], _MOST_STEPS, max(2, steps // runs) + filling)


def _resolution(design: Design, model: Model, estimates: Estimates) -> tuple[Array, Array]:
    """Each component's standard deviation (run, step, n), and the largest rounding so far (run, step) in that unit."""
    assert estimates.covariance is not None
    mean, variance = estimates.mean, np.abs(estimates.covariance.diagonal(axis1=-2, axis2=-1))
    prior = np.broadcast_to(model.prior_covariance.diagonal(), variance[:, :1].shape)
    before = np.concat([prior, variance[:, :-1]], 1)
    predicted = np.zeros_like(variance)
    for motion in model.motions:
        F, Q = motion.jacobian(mean, model.clock), motion.noise(model.clock)
        predicted = np.fmax(predicted, (F**2 @ before[..., None])[..., 0] + Q.diagonal(axis1=-2, axis2=-1))

    # A variance that is nearly zero, for a while or for good, is no unit to measure in.
    usual, usual_predicted, size = (np.nanquantile(each, 0.1, (0, 1)) for each in (variance, predicted, np.abs(mean)))
    floor = np.maximum(usual, 1e-6 * usual_predicted)
    variance = np.fmax(variance, np.where(floor > (1e-13 * size) ** 2, floor, np.maximum(size, 1.0) ** 2))

    # Digits go to the distance from the origin, and to subtracting a large variance to leave a small one.
    spread = 1.0 if model.linear or design.rule == "ekf" else design.alpha**2 * (1 + design.kappa / len(model.state))
    lost = [np.abs(mean) / np.sqrt(variance) / min(1.0, spread), predicted / variance]
    for sensor in model.sensors:
        R = sensor.noise(model.clock).diagonal(axis1=-2, axis2=-1)
        lost.append(
            (sensor.jacobian(mean, model.clock) ** 2 @ predicted[..., None])[..., 0] / np.where(R > 0, R, np.inf)
        )
    most = np.fmax.reduce(np.concat(lost, -1), axis=-1, initial=1.0)
    return np.sqrt(variance), np.finfo(float).eps * np.maximum.accumulate(most, axis=1)


def _distance(model: Model, one: Estimates, other: Estimates, scale: Array) -> Array:
    """(run, step); infinite where either has no estimate."""
    assert one.covariance is not None and one.mode_probabilities is not None
    gaps = (
        (np.abs(model.motions[0].residual(one.mean, other.mean)) / scale).max(-1),
        (np.abs(one.covariance - other.covariance) / scale[..., None] / scale[..., None, :]).max((-2, -1)),
        np.abs(one.mode_probabilities - other.mode_probabilities).max(-1),
    )
    return np.nan_to_num(np.max(gaps, 0), nan=np.inf, posinf=np.inf)


def _drift(tracker: BuiltIn, model: Model, z: Array, usual: Estimates, scale: Array, nudge: float) -> Array:
    """How far the estimates have moved by each step, when the measurements are nudged by a little more than
    rounding. A diverging filter, or a near tie between histories, makes much of that."""
    generator, drift = np.random.default_rng(0), np.zeros(z.shape[:2])
    size = nudge * np.sqrt(model.sensors[0].noise(model.clock).diagonal(axis1=-2, axis2=-1)) + 4 * np.spacing(np.abs(z))
    for _ in range(_NUDGES):
        nudged = tracker.track(model, z + size * generator.standard_normal(z.shape), 0)
        both_lost = np.isinf(_distance(model, nudged, nudged, scale)) & np.isinf(_distance(model, usual, usual, scale))
        drift = np.maximum(drift, np.where(both_lost, 0, _distance(model, nudged, usual, scale)))
    return np.maximum.accumulate(drift, axis=1)
