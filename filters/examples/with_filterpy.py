"""filterpy objects, as they are usually written.

trackeval run example5 --filter imm --filter filters/examples/with_filterpy.py:imm
"""

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter


def imm(model):
    """A function that builds the filter from the model is told R at each N, so it gets a beta."""
    filters = []
    for mode in model.modes:
        kf = KalmanFilter(dim_x=len(model.state), dim_z=len(model.measured))
        kf.x, kf.P, kf.F, kf.Q, kf.H, kf.R = model.x0, model.P0, mode.F, mode.Q, mode.H, mode.R
        filters.append(kf)
    return IMMEstimator(filters, model.mu0, model.transition)


# A finished object works too, and is copied for each run. Its R is fixed, so its beta is empty.
fixed = KalmanFilter(dim_x=2, dim_z=1)
fixed.F = np.array([[1.0, 1.0], [0.0, 1.0]])
fixed.Q = np.array([[1 / 3, 1 / 2], [1 / 2, 1.0]])
fixed.H = np.array([[1.0, 0.0]])
