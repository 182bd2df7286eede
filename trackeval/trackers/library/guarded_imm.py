"""Steps filterpy's `IMMEstimator`, and mends its mode probabilities where they go wrong.

Left alone it scores the last innovation again at a miss, floors likelihoods that underflow, and divides
by a predicted probability of zero. So the same weights are kept here as logarithms, and replace its own
when the two differ. It also averages angles across ±π, so they are brought together first.
"""

from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.trackers.library.gaussian import Gaussian, aligned, log_density, log_normalised, log_of, log_sum


class GuardedIMM:
    """The estimator's filters keep their innovation as `y` and its covariance as `S`, as filterpy's do."""

    def __init__(self, estimator: Any, angles: Array) -> None:
        self.estimator, self.angles = estimator, angles
        self.log_mu = self.log_predicted = log_of(np.ravel(estimator.mu))
        self.log_likelihood = 0.0

    def predict(self, u: Any = None) -> None:
        imm = self.estimator
        log_joint = self.log_mu[:, None] + log_of(imm.M)
        self.log_predicted = np.logaddexp.reduce(log_joint)
        for mode in np.flatnonzero(self.log_predicted < -500):
            # A mode that cannot occur has no weight, and may start from anywhere.
            possible = self.log_predicted[mode] > -np.inf
            imm.omega[:, mode] = np.exp(log_normalised(log_joint[:, mode]) if possible else self.log_mu)
        imm.predict(u)

    def update(self, z: Array | None) -> None:
        """None is a miss."""
        imm, log_weights = self.estimator, self.log_predicted
        with np.errstate(all="ignore"):
            if z is not None:
                imm.update(z)
                log_weights = log_weights + [log_density(np.ravel(f.y), np.atleast_2d(f.S)) for f in imm.filters]
            self.log_likelihood, self.log_mu = log_sum(log_weights), log_normalised(log_weights)
            mu = np.exp(self.log_mu)
            if self.angles.any():
                parts = aligned(self.log_mu, [Gaussian(np.ravel(f.x), f.P) for f in imm.filters], self.angles)
                for f, part in zip(imm.filters, parts, strict=True):
                    f.x = part.x.reshape(f.x.shape)
            if z is None or self.angles.any() or not (np.abs(imm.mu - mu) <= 1e-12 * mu).all():
                set_modes(imm, mu)


def set_modes(estimator: Any, mu: Array) -> None:
    estimator.mu = mu
    estimator._compute_mixing_probabilities()
    estimator._compute_state_estimate()
