"""Nearest neighbour and PDA for one target, in the Kalman filter, the IMM, GPB1 or GPB2."""

from math import lgamma, log

import numpy as np

from trackeval.data import Array, Estimates, Scans, runs_first
from trackeval.kernels.mixture import Bank, bank_space
from trackeval.kernels.one_target import STRIDE, Rules, Space, one_target
from trackeval.kernels.projection import record_sizes
from trackeval.kernels.reductions import Reduction
from trackeval.models.model import Model
from trackeval.trackers.association.layout import width_for
from trackeval.trackers.association.rules import Association
from trackeval.trackers.compiled import by_run, points_of
from trackeval.trackers.protocol import Design


def follow_one(model: Model, design: Design, association: Association, scans: Scans) -> tuple[Estimates, Array]:
    """The estimates, and which runs failed."""
    n, m, modes = len(model.state), len(model.measured), len(model.modes)
    rules = _rules(model, design.reduction, association)
    out = by_run(((scans.steps, n), (scans.steps, n, n), (scans.steps, modes)), len(scans))
    points = points_of(design, model)
    with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
        kernel = one_target(
            width_for(model), n, m, motions.compiled_in, sensors.compiled_in, "sigma points" if points else "Jacobians"
        )
        kernel(rules, motions, sensors, points, *_space(model, len(rules.chance), scans), *out)

    # A NaN never leaves a recursion, so the last step tells.
    failed = ~np.isfinite(out[0][-1].sum(axis=0) + out[1][-1].sum(axis=(0, 1)))
    for array in out if failed.any() else ():
        array[..., failed] = np.nan
    mean, covariance, probabilities = map(runs_first, out)
    return Estimates(mean, covariance, probabilities, model.state, model.modes), failed


def _rules(model: Model, reduction: Reduction, association: Association) -> Rules:
    modes, blend, chance = len(model.modes), model.transition, model.transition
    if reduction == Reduction.MERGE_ALL:
        blend = np.ones((modes, modes))
    elif reduction == Reduction.MERGE_BY_MODE:  # a component for each mode and the mode before it
        blend = np.tile(np.eye(modes).repeat(modes, axis=1), (modes, 1))
        chance = blend * model.transition.ravel()

    thresholds, log_miss, nearest = [], [], association.method == "nn"
    for detector in model.detectors:
        m, own = detector.rows.stop - detector.rows.start, association.for_sensor(detector, model)
        thresholds.append(own.threshold(m))
        log_volume = m / 2 * log(thresholds[-1] / 2) - lgamma(m / 2 + 1)
        log_density = np.log(detector.density) if association.parametric else -log_volume
        log_miss.append(log_density + np.log(own.missing(detector) / detector.detection))
    rows = np.array([0, *(detector.rows.stop for detector in model.detectors)])
    by_sensor = rows, np.array(thresholds), np.full(len(log_miss), -np.inf) if nearest else np.array(log_miss)
    blend = np.column_stack([blend, np.ones(len(blend))])
    return Rules(blend.copy(), chance.copy(), nearest, association.parametric, *by_sensor)


def _space(model: Model, components: int, scans: Scans) -> tuple[Space, Bank]:
    n, m, bounds = len(model.state), len(model.measured), scans.bounds(len(model.detectors))
    width = width_for(model)
    banks = bank_space(3, components, n, width)
    banks.weight[0, : len(model.modes)] = model.prior_modes[:, None]
    banks.mean[0], banks.covariance[0] = model.prior_mean[..., None], model.prior_covariance[..., None]
    z = scans.z if len(scans.z) >= STRIDE else np.vstack([scans.z, np.zeros((STRIDE, m))])
    room, (gate, correction) = int(np.diff(bounds).max(initial=0)) + 1, record_sizes(n, m)
    sizes = {"gates": gate, "corrections": correction, "hit": room, "nu": room * m}
    lanes = {name: components * size * width for name, size in sizes.items()}
    return Space(width * max(room, m) + room, bounds=bounds, detections=len(z), z=z, room=room, **lanes), banks
