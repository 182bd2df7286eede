"""What sets one tracker in clutter apart from another, whatever back end runs it."""

from dataclasses import dataclass, replace
from functools import cache
from math import inf, tau

import numpy as np

from trackeval.data import Array
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.roots import square_root
from trackeval.models.targets import Detector

ONE_TARGET = ("nn", "pda")
# A miss is never taken for impossible, nor a detection for certain to be a known target's.
LEAST = 1e-9
WIDEST_GATE = 0.9999999  # of the defaults


@dataclass(frozen=True)
class Association:
    method: str
    gate: float  # the probability that it holds the target's detection
    parametric: bool = True  # PDA takes the density of clutter from the model, and not from the count in its gate
    confirm: float = 0.5  # a track is reported while its probability of existence, or its weight, is above this
    delete: float = 0.0  # and is dropped once that is no longer above this
    exact: int = 0  # JPDA: see `marginals`
    merge: float = 0.0  # GM-PHD: the squared Mahalanobis distance within which components become one
    extract: str = "weight"  # GM-PHD: see `GMPHD.report`
    most: int = 0  # components of GM-PHD, or hypotheses in a cluster
    prune: float = 0.0  # a hypothesis is dropped below this share of the best one's weight
    depth: int = 0  # the scans after which the MHT decides, or the detections after which PMBM merges

    def for_sensor(self, detector: Detector, model: Model) -> "Association":
        """Beside sensors in clutter, one with none sees only the one target, and a gate could only turn that away."""
        sure = self.method in ONE_TARGET and not detector.density and any(each.density for each in model.detectors)
        return replace(self, gate=1.0) if sure else self

    def threshold(self, size: int) -> float:
        """Of the squared Mahalanobis distance, for a measurement of that size."""
        return _chi_square(size, self.gate)

    def missing(self, detector: Detector) -> float:
        """The probability that a target gives no detection in its gate."""
        chance = 1 - detector.detection * self.gate
        return chance if self.method in (*ONE_TARGET, "gmphd") else max(chance, LEAST)

    def existence(self, weight: Array) -> Array | None:
        """Of the tracks that are reported. Scoring leaves out any below a half, which would undo a lower `confirm`."""
        return np.minimum(weight, 1) if self.confirm >= 0.5 and self.extract == "weight" else None

    @property
    def cap(self) -> str:
        """What happened in a scan in which it reached its limit."""
        if self.method == "jpda":
            return f"a cluster had over {self.exact} tracks and detections, and was approximated. Raise `exact`"
        who, what = ("it", "components") if self.method == "gmphd" else ("a cluster", "hypotheses")
        return f"{who} had more than {self.most:,} {what}, and kept the heaviest. Raise `{what}`"


@cache
def _chi_square(size: int, probability: float) -> float:
    from scipy.special import chdtri

    return inf if probability == 1 else float(chdtri(size, 1 - probability))


@np.errstate(all="ignore")
def likely_gate(model: Model) -> float:
    """The gate at whose edge a detection is as likely the target's as not (Blackman and Popoli, 1999), in nines.

    Where clutter or misses are rare, a narrower one turns away what is surely the target's, and the track is lost.
    It is taken for S = R, which is the sharpest that a track can be.
    """
    from scipy.special import chdtrc

    R, outside = tau * model.sensors[0].noise(next(model.clock.each())), 1.0
    for each in (each for each in model.detectors if each.density or model.targets):
        edge = each.density * (1 / each.detection - 1) * np.sqrt(np.linalg.det(R[each.rows, each.rows]))
        outside = min(outside, chdtrc(len(R[each.rows]), max(-2 * np.log(edge), 0)))
    return float("0." + "9" * round(-np.log10(max(outside, 1 - WIDEST_GATE))))


def clutter_density(detector: Detector) -> float:
    """For many targets. Clutter that never occurs is taken for none, or a product of ratios would overflow."""
    return detector.density if detector.rate >= LEAST else 0.0


def faintest_start(model: Model) -> float:
    """The least, over births and sensors, of the existence of a track that starts at the middle of a birth.

    A tracker that drops tracks above this could never start one there. It is at most the least rate of birth, which
    is the weight of the newborn until they are detected.
    """
    assert model.targets
    sensor, step = model.sensors[0], next(model.clock.each())
    rates = np.where(model.targets.rate > 0, model.targets.rate, model.targets.initial)
    faintest = rates[rates > 0].min(initial=1.0)
    for mean, P, rate in zip(*model.targets.births, rates, strict=True):
        with np.errstate(all="ignore"):
            H = sensor.jacobian(mean, step)
            S = tau * (H @ P @ H.T + sensor.noise(step))
            for each in model.detectors:
                density = rate * each.detection / np.sqrt(np.linalg.det(S[each.rows, each.rows]))
                faintest = min(faintest, density / (density + each.density)) if 0 < density < inf else faintest
    return float(faintest)


@np.errstate(all="ignore")
def curved_births(model: Model) -> list[int]:
    """Those where the sensor, linearised at the middle, errs by over three deviations for a tenth of the newborn."""
    assert model.targets
    sensor, step, found = model.sensors[0], next(model.clock.each()), []
    white = np.random.default_rng(0).standard_normal((200, len(model.state)))
    for index, (mean, P) in enumerate(zip(*model.targets.births, strict=True)):
        offset = white @ square_root(P).T
        change = sensor(mean + offset, step) - sensor(mean[None], step)
        error = np.where(sensor.angles, wrap(change), change) - offset @ sensor.jacobian(mean, step).T
        near = (np.abs(error) <= 3 * np.sqrt(sensor.noise(step).diagonal())).all(axis=1)
        found += [index] * bool(not sensor.linear and near.mean() < 0.9)
    return found
