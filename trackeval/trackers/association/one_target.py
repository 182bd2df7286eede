"""Nearest neighbour and PDA for one target, in the Kalman filter, the IMM, GPB1 or GPB2."""

from math import lgamma, log

import numpy as np

from trackeval.data import Array, Estimates, Scans, runs_first
from trackeval.kernels.arrays import aligned, workspace
from trackeval.kernels.gating import STRIDE
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.mixture import bank_space
from trackeval.kernels.one_target import Rules, Space, one_target
from trackeval.kernels.projection import projected_space
from trackeval.kernels.reductions import Reduction
from trackeval.models.model import Model
from trackeval.trackers.association.rules import Association
from trackeval.trackers.compiled import by_run, points_of
from trackeval.trackers.protocol import Design


def follow_one(model: Model, design: Design, association: Association, scans: Scans) -> tuple[Estimates, Array]:
    """The estimates, and which runs failed."""
    n, m, modes = len(model.state), len(model.measured), len(model.modes)
    rules, bounds = _rules(model, design.reduction, association), scans.bounds(len(model.detectors))
    z = scans.z if len(scans.z) >= STRIDE else np.vstack([scans.z, np.zeros((STRIDE, m))])
    count, most = len(rules.chance), int(np.diff(bounds).max(initial=0)) + 1
    banks = bank_space(3, count, n)
    banks.weight[0, :modes], banks.mean[0] = model.prior_modes[:, None], model.prior_mean[:, None]
    banks.covariance[0] = model.prior_covariance[..., None]
    by_detection = aligned(most, WIDTH), aligned(count, most, WIDTH), aligned(count, most, m, WIDTH)
    space = Space(
        banks, projected_space(count, n, m), workspace(2, m + 1), np.zeros((WIDTH + 1) * most, int), *by_detection
    )

    out = by_run(((scans.steps, n), (scans.steps, n, n), (scans.steps, modes)), len(scans))
    points = points_of(design, model)
    with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
        kernel = one_target(n, m, motions.compiled_in, sensors.compiled_in, "sigma points" if points else "Jacobians")
        kernel(np.require(bounds, int, "CW"), np.require(z, float, "CW"), rules, motions, sensors, points, space, *out)

    # A NaN never leaves a recursion, so the last step tells.
    failed = ~np.isfinite(out[0][-1].sum(axis=0) + out[1][-1].sum(axis=(0, 1)))
    for array in out:
        array[..., failed] = np.nan
    return Estimates(*map(runs_first, out), model.state, model.modes), failed


def _rules(model: Model, reduction: Reduction, association: Association) -> Rules:
    modes, blend, chance = len(model.modes), model.transition, model.transition
    if reduction == Reduction.MERGE_ALL:
        blend = np.ones((modes, modes))
    elif reduction == Reduction.MERGE_BY_MODE:  # a component for each mode and the mode before it
        blend = np.tile(np.eye(modes).repeat(modes, axis=1), (modes, 1))
        chance = blend * model.transition.ravel()

    thresholds, log_miss, nearest = [], [], association.method == "nn"
    for detector in model.detectors:
        m = detector.rows.stop - detector.rows.start
        thresholds.append(association.threshold(m))
        log_volume = m / 2 * log(thresholds[-1] / 2) - lgamma(m / 2 + 1)
        log_density = np.log(detector.density) if association.parametric else -log_volume
        log_miss.append(
            -np.inf if nearest else log_density + np.log(association.missing(detector) / detector.detection)
        )
    rows = np.array([0, *(detector.rows.stop for detector in model.detectors)])
    blend = np.ascontiguousarray(np.column_stack([blend, np.ones(len(blend))]))
    return Rules(
        blend,
        np.array(chance, order="C"),
        nearest,
        association.parametric,
        rows,
        np.array(thresholds),
        np.array(log_miss),
    )
