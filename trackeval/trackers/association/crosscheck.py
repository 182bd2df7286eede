"""The start of one run of a compiled tracker in clutter again, on Stone Soup."""

import warnings
from dataclasses import replace

import numpy as np

from trackeval.data import Estimates, Scans, Tracks
from trackeval.models.model import Model
from trackeval.trackers.association.tracker import InClutter
from trackeval.trackers.protocol import Agreement

_DETECTIONS, _MOST_STEPS = 400, 40  # Stone Soup's time goes with the detections
_TOLERANCE = 1e-6


def cross_check(tracker: InClutter, model: Model, scans: Scans) -> Agreement:
    """Means are compared in standard deviations, and covariances as shares of the variances."""
    steps = min(scans.steps, _MOST_STEPS, int(np.searchsorted(scans.offsets, _DETECTIONS)))
    ours = _as_tracks(tracker.track(model.during(slice(steps)), scans[:1, :steps], 0))
    note = ""
    if tracker.rules.method == "jpda" and ours.capped is not None and ours.capped.any():
        steps, note = int(ours.capped.argmax()), "up to the first cluster that was approximated"
    if not steps or scans.offsets[1] > _DETECTIONS:
        why = "the first scan was approximated" if note else "the scans are too large for Stone Soup"
        return Agreement(1, 0, np.nan, _TOLERANCE, why)
    with warnings.catch_warnings(action="ignore"):
        theirs = _as_tracks(
            replace(tracker, backend="stonesoup").track(model.during(slice(steps)), scans[:1, :steps], 0)
        )
    if failure := theirs.failures.get(0) or ours.failures.get(0):
        return Agreement(1, steps, np.nan, _TOLERANCE, f"the run failed: {failure}")
    if not np.array_equal(ours.offsets[: steps + 1], theirs.offsets):
        return Agreement(1, steps, np.inf, _TOLERANCE, note)
    if not len(theirs.mean):
        return Agreement(1, steps, np.nan, _TOLERANCE, "neither had a track yet")

    assert ours.covariance is not None and theirs.covariance is not None
    variance = theirs.covariance.diagonal(axis1=1, axis2=2)
    # Far from the origin, or with no variance, rounding is no longer small beside the deviation.
    scale, worst = np.maximum(np.sqrt(np.abs(variance)), 1e-7 * np.abs(theirs.mean) + 1e-100), 0.0
    for rows in map(slice, theirs.offsets[:-1], theirs.offsets[1:]):
        means = np.abs(ours.mean[rows, None] - theirs.mean[rows]) / scale[rows]
        spreads = np.abs(ours.covariance[rows, None] - theirs.covariance[rows])
        gaps = np.maximum(means.max(axis=2), (spreads / scale[rows, None] / scale[rows, :, None]).max(axis=(2, 3)))
        worst = max(worst, *(gaps.min(axis=axis).max() for axis in (0, 1))) if gaps.size else worst
    return Agreement(1, steps, float(worst), _TOLERANCE, note)


def _as_tracks(found: Estimates | Tracks) -> Tracks:
    return found if isinstance(found, Tracks) else found.as_tracks()
