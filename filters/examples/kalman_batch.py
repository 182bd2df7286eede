"""A function over a whole batch of runs: the quickest way in from Python.

trackeval run cv-ca --filter kf-ca --filter filters/examples/kalman_batch.py:kalman
"""

import numpy as np


def kalman(measurements, model):
    """A Kalman filter on the last mode. `measurements` is (run, step, component), and NaN is a miss."""
    mode, (runs, steps, _), n = model.modes[-1], measurements.shape, len(model.state)
    H, R = mode.H, mode.R
    x, P = np.tile(model.x0, (runs, 1)), np.tile(model.P0, (runs, 1, 1))
    means, covariances = np.empty((runs, steps, n)), np.empty((runs, steps, n, n))
    for step, dt in enumerate(model.dts):
        F, Q, u = mode.matrices(dt)
        x, P = x @ F.T + u, F @ P @ F.T + Q

        nu, S = measurements[:, step] - x @ H.T, H @ P @ H.T + R
        K = P @ H.T @ np.linalg.inv(S)
        missed = np.isnan(nu).any(1)
        K[missed], nu[missed] = 0, 0
        x, P = x + (K @ nu[..., None])[..., 0], P - K @ S @ K.mT
        means[:, step], covariances[:, step] = x, P
    return means, covariances
