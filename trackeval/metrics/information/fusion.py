"""N like sensors on one linear target, and the two ways of fusing them that section 3 compares."""

from typing import Any

import numpy as np
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from trackeval.data import Array
from trackeval.errors import InputError


class Fusion:
    """x' = F x + N(0, Q), from N(mean, covariance). Each of N sensors sees H x + N(0, R), independently.

    Both estimators are linear and treat the sensors alike, so the sensors' mean measurement is all they need.
    """

    def __init__(self, F: Any, Q: Any, H: Any, R: Any, mean: Any = None, covariance: Any = None) -> None:
        self.F, self.Q, self.H, self.R = (np.atleast_2d(np.asarray(matrix, float)) for matrix in (F, Q, H, R))
        size, measured = len(self.F), len(self.H)
        self.mean = np.zeros(size) if mean is None else np.ravel(mean).astype(float)
        self.covariance = np.eye(size) if covariance is None else np.atleast_2d(np.asarray(covariance, float))
        square = (size, size)
        shapes = {"F": square, "Q": square, "H": (measured, size), "R": (measured,) * 2, "covariance": square}
        for name, shape in (shapes | {"mean": (size,)}).items():
            matrix = getattr(self, name)
            if matrix.shape != shape or not np.isfinite(matrix).all():
                raise InputError(f"{name}: give finite numbers of shape {shape}; its shape is {matrix.shape}.")
        for name in ("Q", "R", "covariance"):
            matrix = getattr(self, name)
            if not np.allclose(matrix, matrix.T) or np.linalg.eigvalsh(matrix)[0] < -1e-12 * np.abs(matrix).max():
                raise InputError(f"{name}: a covariance must be symmetric positive semi-definite.")

    def simulate(self, n: int, runs: int, rng: np.random.Generator, steps: int = 50) -> tuple[Array, Array]:
        """The truth at the last step (run, component), and the mean of n sensors (run, step, measured)."""

        def noise(covariance: Array) -> Array:
            values, vectors = np.linalg.eigh(covariance)
            return vectors * np.sqrt(values.clip(0))

        motion, sensor = noise(self.Q), noise(self.R) / np.sqrt(n)
        state = self.mean[:, None] + noise(self.covariance) @ rng.normal(size=(len(self.F), runs))
        measurements = sensor @ rng.normal(size=(steps, len(self.H), runs))
        for measurement in measurements:
            state = self.F @ state + motion @ rng.normal(size=state.shape)
            measurement += self.H @ state
        return state.T, np.moveaxis(measurements, -1, 0)

    def centralised(self, measurements: Array, n: int) -> Array:
        """One Kalman filter on all n sensors: its last estimate (run, component)."""
        return self._filter(measurements, self.R / n)

    def track_to_track(self, measurements: Array, n: int) -> Array:
        """The mean of n Kalman filters that each see one sensor, with no feedback: its last estimate."""
        return self._filter(measurements, self.R)

    def _filter(self, measurements: Array, assumed: Array) -> Array:
        """`measurements` are (run, step, sensor, measured), or their mean over sensors."""
        z = np.asarray(measurements, float)
        z = z.mean(axis=2) if z.ndim == 4 else z
        if z.ndim != 3 or z.shape[2] != len(self.H):
            raise InputError(f"measurements: give (run, step, sensor, {len(self.H)}), or their mean over sensors.")
        x, P = self.mean[:, None], self.covariance
        for measurement in np.moveaxis(z, 0, -1):
            x, P = self.F @ x, self.F @ P @ self.F.T + self.Q
            K = self._gain(P, assumed)
            x, P = x + K @ (measurement - self.H @ x), P - K @ self.H @ P
        return x.T

    def _gain(self, predicted: Array, assumed: Array) -> Array:
        return np.linalg.solve(self.H @ predicted @ self.H.T + assumed, self.H @ predicted).T

    def steady_error(self, n: int, centralised: bool) -> Array:
        """The covariance that either estimator's error settles at, in closed form."""
        assumed = self.R / n if centralised else self.R
        K = self._gain(solve_discrete_are(self.F.T, self.H.T, self.Q, assumed), assumed)
        kept = np.eye(len(self.F)) - K @ self.H
        return solve_discrete_lyapunov(kept @ self.F, kept @ self.Q @ kept.T + K @ self.R @ K.T / n)
