"""One- and two-point initialisation (Bar-Shalom, Li and Kirubarajan, 2001, section 5.5.3)."""

from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.models.fixes import Fixes, fixes
from trackeval.models.model import Model


class Start(NamedTuple):
    step: Array  # (run,) index of the step at which it holds; -1 is the prior's, and the number of steps is never
    mean: Array  # (run, n)
    covariance: Array


def starts(model: Model, measurements: Array) -> list[Start]:
    """The prior, then the first fix, then the first two, as far as the model asks. Each replaces the one before."""
    runs, steps, _ = measurements.shape
    n = len(model.state)
    prior = Start(
        np.full(runs, -1),
        np.broadcast_to(model.prior_mean, (runs, n)),
        np.broadcast_to(model.prior_covariance, (runs, n, n)),
    )
    if model.initialise == "prior":
        return [prior]

    found, number = _early_fixes(model, measurements)
    first, second = ((number < count).sum(axis=1) for count in (1, 2))
    a, b = ((np.arange(runs), np.minimum(step, steps - 1)) for step in (first, second))
    one_point = _replaced(
        prior, first, [model.state.index(name) for name in found.names], found.mean[a], found.covariance[a]
    )
    if model.initialise == "one-point":
        return [prior, one_point]

    # The later fix, and the velocities that it lacks by differencing: a linear map of the two fixes.
    moving = _differenced(model, found.names)
    gap = np.maximum(model.times[b[1]] - model.times[a[1]], model.dts.min())
    slope = np.eye(len(found.names))[[found.names.index(name) for name in moving]] / gap[:, None, None]
    same = np.broadcast_to(np.eye(len(found.names)), found.covariance[a].shape)
    earlier, later = np.concat([0 * same, -slope], axis=1), np.concat([same, slope], axis=1)
    mean = (earlier @ found.mean[a][..., None] + later @ found.mean[b][..., None])[..., 0]
    covariance = earlier @ found.covariance[a] @ earlier.mT + later @ found.covariance[b] @ later.mT
    columns = [model.state.index(name) for name in (*found.names, *(f"v{name}" for name in moving))]
    return [prior, one_point, _replaced(prior, second, columns, mean, covariance)]


def check_start(model: Model, source: object) -> None:
    """Refuses an initialisation that the sensors can never provide."""
    if model.initialise == "prior":
        return
    sensor, step = model.sensors[0], model.clock.take(0)
    somewhere = model.prior_mean + np.logspace(-3, 3, 8)[:, None] * np.random.default_rng(0).normal(
        size=(8, len(model.state))
    )
    found = fixes(sensor, sensor(somewhere, step), step, model.prior_mean)
    if np.isnan(found.mean).all():
        hint = ", or for a sensor written as formulas, a prior.mean near the target" * sensor.has_written_formulas
        raise InputError(f"{source}: prior.initialise: one measurement does not fix the position. Use 'prior'{hint}.")
    if model.initialise == "two-point" and not _differenced(model, found.names):
        wanted = ", ".join(f"v{name}" for name in found.names)
        raise InputError(f"{source}: prior.initialise: 'two-point' needs a velocity ({wanted}) that is not measured.")


def _differenced(model: Model, fixed: tuple[str, ...]) -> list[str]:
    return [name for name in fixed if f"v{name}" in model.state and f"v{name}" not in fixed]


def _early_fixes(model: Model, measurements: Array) -> tuple[Fixes, Array]:
    """Fixes until every run has two, and how many each run has had by each step."""
    steps = 2
    while True:
        found = fixes(model.sensors[0], measurements[:, :steps], model.clock.take(slice(steps)), model.prior_mean)
        number = np.isfinite(found.mean).all(axis=-1).cumsum(axis=1)
        if number[:, -1].min() >= 2 or steps >= measurements.shape[1]:
            return found, number
        steps *= 4


def _replaced(prior: Start, step: Array, columns: list[int], mean: Array, covariance: Array) -> Start:
    """The prior, with these components measured instead, and independent of the rest."""
    start, at = Start(step, prior.mean.copy(), prior.covariance.copy()), np.array(columns)
    start.covariance[:, at] = start.covariance[:, :, at] = 0
    start.mean[:, at], start.covariance[:, at[:, None], at] = mean, covariance
    return start
