"""Stone Soup's extended, unscented and cubature predictors and updaters.

They cache by the identity of a state, so each call gets a new one. Only arrays come back, and no chain of
states grows.
"""

from typing import Any

import numpy as np
from stonesoup.functions import gauss2cubature
from stonesoup.models.base import GaussianModel
from stonesoup.predictor import kalman as predictors
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.prediction import GaussianStatePrediction
from stonesoup.types.state import GaussianState
from stonesoup.updater import kalman as updaters

from trackeval.data import Array
from trackeval.trackers.library.gaussian import Gaussian
from trackeval.trackers.library.steps import Noisy, tabulated
from trackeval.trackers.protocol import Design


class _Model(GaussianModel):
    """Serves as a transition or a measurement model. Stone Soup holds states in columns."""

    noisy: Noisy

    @property
    def ndim(self) -> int:
        return len(self.noisy.noise)

    ndim_state = ndim

    def function(self, state: Any, noise: Any = False, **kwargs: Any) -> Any:
        return StateVectors(np.atleast_2d(self.noisy.function(np.asarray(state.state_vector).T)).T)

    def jacobian(self, state: Any, **kwargs: Any) -> Array | None:
        return self.noisy.jacobian

    def covar(self, **kwargs: Any) -> Array:
        return self.noisy.noise


class _Rule:
    def __init__(self, n: int, predictor: Any, updater: Any, **settings: Any) -> None:
        self.model = _Model()
        self.model.noisy = Noisy(np.asarray, np.zeros((n, n)))
        self.predictor, self.updater = predictor(self.model, **settings), updater(self.model, **settings)

    def prepared(self, noisy: Noisy) -> Noisy:
        return noisy

    def predict(self, prior: Gaussian, f: Noisy) -> Gaussian:
        self.model.noisy = self.prepared(f)
        return _arrays(self.predictor.predict(GaussianState(*prior)))

    def update(self, predicted: Gaussian, h: Noisy, z: Array) -> tuple[Gaussian, Gaussian]:
        self.model.noisy = self.prepared(h)
        hypothesis = SingleHypothesis(GaussianStatePrediction(*predicted), Detection(z))
        posterior = _arrays(self.updater.update(hypothesis))
        expected, S = _arrays(hypothesis.measurement_prediction)
        return posterior, Gaussian(z - expected, S)


class Extended(_Rule):
    """On a linear model, this is the Kalman filter."""

    def __init__(self, design: Design, n: int) -> None:
        super().__init__(n, predictors.ExtendedKalmanPredictor, updaters.ExtendedKalmanUpdater)
        self.updater.use_joseph_cov = True


class Unscented(_Rule):
    def __init__(self, design: Design, n: int) -> None:
        spread = {"alpha": design.alpha, "beta": design.beta, "kappa": design.kappa}
        super().__init__(n, predictors.UnscentedKalmanPredictor, updaters.UnscentedKalmanUpdater, **spread)


class Cubature(_Rule):
    def __init__(self, design: Design, n: int) -> None:
        super().__init__(n, predictors.CubatureKalmanPredictor, updaters.CubatureKalmanUpdater)
        self.points = np.asarray(gauss2cubature(GaussianState(np.zeros(n), np.eye(n)))).T

    def prepared(self, noisy: Noisy) -> Noisy:
        return noisy._replace(function=tabulated(noisy.function, self.points))


RULES = {"ekf": Extended, "ukf": Unscented, "ckf": Cubature}


def _arrays(state: Any) -> Gaussian:
    # Its plain update lets a covariance drift from symmetry, which an unstable F then amplifies.
    P = np.asarray(state.covar)
    return Gaussian(np.asarray(state.state_vector).ravel(), (P + P.T) / 2)
