"""One mode's prediction and update, put to a library in a form that it gets right.

Sigma-point rules are given the standard normal u, where x = mean + L u, and functions less their value at
the mean. The points are the textbook's, but the library never factors a singular covariance, subtracts
large squares, or averages bearings across ±π.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple, Protocol

import numpy as np

from trackeval.data import Array
from trackeval.models.equation import Equation, Undefined
from trackeval.models.equation_table import Step
from trackeval.models.motion import Motion
from trackeval.models.roots import square_root
from trackeval.models.sensor import Sensor
from trackeval.trackers.library.gaussian import Gaussian

Function = Callable[[Array], Array]  # of states on the last axis
_ALL = slice(None)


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

    def predict(self, prior: Gaussian, motion: Motion, step: Step) -> Gaussian:
        _require_finite(prior)
        (centre, F), Q = self._at(prior.x, motion, step, _ALL), motion.noise(step)
        if not self.sigma_points:
            # The extended filter evaluates f and h at the mean only.
            return self.rule.predict(prior, Noisy(lambda _: centre, Q, F))
        L = square_root(prior.P)
        shift, P = self.rule.predict(_standard(len(L)), Noisy(_about(motion, step, prior.x, L, centre), Q))
        return Gaussian(centre + shift, P)

    def update(self, predicted: Gaussian, sensor: Sensor, step: Step, z: Array) -> tuple[Gaussian, Gaussian]:
        """With the components of z that are not NaN. At a miss the innovation is empty."""
        _require_finite(predicted)
        rows = _ALL if isfinite(z.dot(z)) else np.flatnonzero(~np.isnan(z))
        if not len(z[rows]):
            return predicted, Gaussian(np.zeros(0), np.zeros((0, 0)))
        x, P = predicted
        (centre, H), R = self._at(x, sensor, step, rows), sensor.noise(step)[rows][:, rows]
        residual = sensor.residual(z, centre)[rows]
        if not self.sigma_points:
            unwrapped = np.where(sensor.angles[rows], centre[rows] + residual, z[rows])
            return self.rule.update(predicted, Noisy(lambda _: centre[rows], R, H[rows]), unwrapped)
        L, standard = square_root(P), _standard(len(P))
        u, innovation = self.rule.update(standard, Noisy(_about(sensor, step, x, L, centre, rows), R), residual)
        return Gaussian(x + L @ u.x, P - L @ (standard.P - u.P) @ L.T), innovation

    def _at(self, x: Array, g: Equation, step: Step, rows: Array | slice) -> tuple[Array, Array]:
        """g(x), and its Jacobian if the rule needs one."""
        y, jacobian = g.evaluate(x, step, slopes=not self.sigma_points)
        if not isfinite(y.dot(y)):
            g.defined(x, step, rows)
        if not (self.sigma_points or g.linear or np.isfinite(jacobian[rows]).all()):
            raise Undefined(g.no_slope(x, step, rows))
        return y, jacobian


def _about(g: Equation, step: Step, x: Array, L: Array, centre: Array, rows: Array | slice = _ALL) -> Function:
    """g(x + L u) - g(x), as a function of u."""
    if g.linear:
        return lambda u: u @ (g.matrices(step).matrix[rows] @ L).T
    return lambda u: g.residual(g.defined(x + u @ L.T, step, rows), centre)[..., rows]


def tabulated(function: Function, points: Array) -> Function:
    """For a library that asks for one point at a time: all are evaluated at once, which is much quicker."""
    values = dict(zip(map(tuple, points.tolist()), function(points), strict=True))
    return lambda point: values[tuple(point.ravel().tolist())]


def _standard(n: int) -> Gaussian:
    return Gaussian(np.zeros(n), np.eye(n))


def _require_finite(gaussian: Gaussian) -> None:
    if not isfinite(sum(gaussian.x.tolist() + gaussian.P.ravel().tolist())):
        raise np.linalg.LinAlgError("the estimate is not finite")
