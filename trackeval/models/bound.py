"""The known-mode bound: the covariance of a Kalman filter that is told the true modes.

For nonlinear models this is the posterior Cramér-Rao recursion, with its Jacobians taken along each run's truth.
"""

import numpy as np

from trackeval.data import Array
from trackeval.models.scenario import Scenario
from trackeval.models.simulation import Draw

MOST_STEPS = 20_000


def why_no_bound(scenario: Scenario) -> str:
    truth = scenario.truth
    if truth.recording:
        return "recorded truth follows no model"
    if not truth.noise or any(leg.rate is not None for leg in truth.script or []):
        return "the truth is scripted, not drawn from the model"
    if truth.placement.offset or truth.placement.heading:
        return "the truth is placed at random, not drawn from the prior"
    if truth.tails or any(table.tails for table in scenario.sensor_tables().values()):
        return "it holds for Gaussian noise only"
    if scenario.steps > MOST_STEPS:
        return f"it is computed for up to {MOST_STEPS:,} steps"
    return ""


def known_mode_variances(draw: Draw) -> Array:
    """(run, step, component). Where truth starts at one point, the bound is told that too."""
    assert draw.modes is not None
    model, start = draw.simulator.model, draw.simulator.scenario.truth.start
    runs, steps, n = draw.states.shape
    P = np.tile(model.prior_covariance * (start is None), (runs, 1, 1))
    before = np.tile(start or model.prior_mean, (runs, 1))
    F, H = np.empty((runs, n, n)), np.empty((runs, len(model.measured), n))
    noises, variances = np.array([sensor.R for sensor in model.sensors]), np.empty((runs, steps, n))
    for step, dt in enumerate(model.dts):
        x, modes, seen = draw.states[:, step], draw.modes[:, step], ~np.isnan(draw.exact[:, step])
        for mode in np.unique(modes):
            here = modes == mode
            F[here], H[here] = model.motions[mode].jacobian(before[here], dt), model.sensors[mode].jacobian(x[here])
        P = F @ P @ F.mT + np.array([motion.matrices(dt)[1] for motion in model.motions])[modes]
        # A missed component has no row in H, and stands apart in R.
        H *= seen[..., None]
        R = np.where(seen[:, :, None] & seen[:, None], noises[modes], np.eye(seen.shape[1]))
        K = np.linalg.solve(H @ P @ H.mT + R, H @ P).mT
        rest = np.eye(n) - K @ H
        P, before = rest @ P @ rest.mT + K @ R @ K.mT, x
        variances[:, step] = np.diagonal(P, axis1=1, axis2=2)
    return variances
