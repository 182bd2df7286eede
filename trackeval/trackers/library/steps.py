"""One mode's prediction and update, put to a library in a form that it gets right.

Sigma-point rules are given the standard normal u, where x = mean + L u, and functions less their value at
the mean. The points are the textbook's, but the library never factors a singular covariance, subtracts
large squares, or averages bearings across ±π.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from trackeval.data import Array
from trackeval.models.motion import Motion
from trackeval.models.sensor import Sensor
from trackeval.trackers.library.gaussian import Gaussian, lower_root

Function = Callable[[Array], Array]  # of states on the last axis


class Noisy(NamedTuple):
    """y = function(x) + noise, with the Jacobian at the mean where the rule needs one."""

    function: Function
    noise: Array
    jacobian: Array | None = None


class Rule(Protocol):
    """A library's filter of one kind."""

    def predict(self, prior: Gaussian, f: Noisy) -> Gaussian: ...

    def update(self, predicted: Gaussian, h: Noisy, z: Array) -> tuple[Gaussian, Gaussian]:
        """The posterior, and the innovation with its covariance."""


@dataclass(frozen=True)
class KalmanSteps:
    rule: Rule
    sigma_points: bool

    def predict(self, prior: Gaussian, motion: Motion, dt: float) -> Gaussian:
        _require_finite(prior)
        F, Q, _ = motion.matrices(dt)
        if not self.sigma_points:
            F = motion.jacobian(prior.x, dt) if motion.turn else F
            return self.rule.predict(prior, Noisy(lambda x: motion.move(x, dt), Q, F))
        L, centre = lower_root(prior.P), motion.move(prior.x, dt)

        def f(u: Array) -> Array:
            return motion.move(prior.x + u @ L.T, dt) - centre if motion.turn else u @ (F @ L).T

        shift, P = self.rule.predict(_standard(len(L)), Noisy(f, Q))
        return Gaussian(centre + shift, P)

    def update(self, predicted: Gaussian, sensor: Sensor, z: Array) -> tuple[Gaussian, Gaussian]:
        """With the components of z that are not NaN. At a miss the innovation is empty."""
        _require_finite(predicted)
        rows = np.flatnonzero(~np.isnan(z))
        if not len(rows):
            return predicted, Gaussian(np.zeros(0), np.zeros((0, 0)))
        x, P = predicted
        centre, R = sensor.measure(x), sensor.R[rows][:, rows]
        residual = sensor.residual(z, centre)[rows]
        if not self.sigma_points:
            H = sensor.H if sensor.linear else sensor.jacobian(x)
            unwrapped = np.where(sensor.angles[rows], centre[rows] + residual, z[rows])
            # The extended filter evaluates h at the mean only.
            return self.rule.update(predicted, Noisy(lambda _: centre[rows], R, H[rows]), unwrapped)
        L = lower_root(P)

        def h(u: Array) -> Array:
            if sensor.linear:
                return u @ (sensor.H[rows] @ L).T
            return sensor.residual(sensor.measure(x + u @ L.T), centre)[..., rows]

        standard = _standard(len(L))
        u, innovation = self.rule.update(standard, Noisy(h, R), residual)
        return Gaussian(x + L @ u.x, P - L @ (standard.P - u.P) @ L.T), innovation


def tabulated(function: Function, points: Array) -> Function:
    """For a library that asks for one point at a time: all are evaluated at once, which is much quicker."""
    values = dict(zip(map(tuple, points.tolist()), function(points), strict=True))
    return lambda point: values[tuple(point.ravel().tolist())]


def _standard(n: int) -> Gaussian:
    return Gaussian(np.zeros(n), np.eye(n))


def _require_finite(gaussian: Gaussian) -> None:
    if not np.isfinite(gaussian.x.sum() + gaussian.P.sum()):
        raise np.linalg.LinAlgError("the estimate is not finite")
