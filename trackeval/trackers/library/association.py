"""PDA, GNN, JPDA and GM-PHD on Stone Soup, one run at a time. They share no arithmetic with the compiled ones.

Stone Soup gates, associates and updates. It has no probability of existence, so the weights that it is given carry
that. Its PHD updater drops a missed birth and knows no gate, and its reducer caps weights and hands pruned weight to
the survivors: births get plain tags, misses are rescaled, and the mixture is reduced here.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from stonesoup.dataassociator import probability
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.functions import gm_reduce_single
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.types import hypothesis as hypotheses
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import MissedDetection
from stonesoup.types.multihypothesis import MultipleHypothesis
from stonesoup.types.numeric import Probability
from stonesoup.types.prediction import GaussianStatePrediction
from stonesoup.types.state import TaggedWeightedGaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater
from stonesoup.updater.pointprocess import PHDUpdater

from trackeval.data import Array, Estimates, Scans, Tracks
from trackeval.kernels.reductions import Reduction
from trackeval.models.equation_table import Step
from trackeval.models.model import Model
from trackeval.models.targets import Detector, Gaussians
from trackeval.trackers.association.rules import LEAST, Association, clutter_density
from trackeval.trackers.library.gaussian import Gaussian
from trackeval.trackers.library.on_stonesoup import Extended
from trackeval.trackers.library.steps import Noisy
from trackeval.trackers.own.for_stonesoup import detections_of
from trackeval.trackers.own.given import OwnState
from trackeval.trackers.protocol import Design

_NOW = datetime(2000, 1, 1)
_JPDA = getattr(probability, "JPDAwithEHM2", probability.JPDA)  # older versions can only enumerate


class Term(NamedTuple):
    """A track with its probability of existence, or a component with its weight."""

    label: int
    weight: float
    mean: Array
    covariance: Array


class Candidate(NamedTuple):
    """A detection in a gate."""

    hypothesis: Any
    log_likelihood: float


class _Given:
    """A predictor of what is predicted already, and a hypothesiser of what is weighed already."""

    def __init__(self, by_track: Sequence[MultipleHypothesis] = ()) -> None:
        self.by_track = by_track

    def predict(self, state: Any, **kwargs: Any) -> Any:
        return state

    def hypothesise(self, track: int, *arguments: Any, **kwargs: Any) -> MultipleHypothesis:
        return self.by_track[track]


def _faint_clutter(gates: list[dict[int, Candidate]], detections: int) -> Array:
    """In place of none: the same at all the detections that are joined by shared gates."""
    likelihood = np.zeros((len(gates), detections))
    for row, gate in zip(likelihood, gates, strict=True):
        row[list(gate)] = np.exp([each.log_likelihood for each in gate.values()])
    _, cluster = connected_components((likelihood > 0).T @ (likelihood > 0))
    peak = np.zeros(detections)
    np.maximum.at(peak, cluster, likelihood.max(axis=0, initial=0))
    return LEAST * peak[cluster] + np.finfo(float).tiny


def _merged(terms: Sequence[Term]) -> Term:
    labels, weights, means, covariances = zip(*terms, strict=True)
    mean, covariance = gm_reduce_single(StateVectors(np.transpose(means)), np.dstack(covariances), np.array(weights))
    return Term(labels[0], sum(weights), np.ravel(mean).astype(float), np.asarray(covariance, float))


class _Run:
    def __init__(self, rules: Association, model: Model) -> None:
        self.rules, self.model, self.labels = rules, model, count()
        self.kalman, self.updater = Extended(Design(Reduction.MIX), len(model.state)), ExtendedKalmanUpdater(None)
        self.updater.use_joseph_cov = True
        # With these odds, a detection's weight over a miss's is its likelihood, but for a known factor.
        self.gate = PDAHypothesiser(_Given(), self.updater, 1.0, prob_detect=Probability(0.5), prob_gate=rules.gate)
        self.gate.normalise = False  # that, or a plain number above, would leave logarithms and underflow
        prior = Gaussians(model.prior_mean[None], model.prior_covariance[None])
        self.tracks = self.terms(model.targets.known if model.targets else prior, 1.0)
        self.undetected: list[Term] = []

    def terms(self, gaussians: Gaussians, weights: Array | float) -> list[Term]:
        given = zip(np.full(len(gaussians.mean), weights), *gaussians, strict=True)
        return [Term(next(self.labels), *each) for each in given if each[0] > 0]

    def predict(self, step: Step) -> None:
        motion, targets = self.model.motions[0], self.model.targets
        for terms in (self.tracks, self.undetected):
            for place, (label, weight, x, P) in enumerate(terms):
                f = Noisy(lambda states: motion(states, step), motion.noise(step), motion.jacobian(x, step))
                terms[place] = Term(
                    label, weight * (targets.survival if targets else 1), *self.kalman.predict(Gaussian(x, P), f)
                )
        if targets:
            born = self.terms(targets.births, targets.rate_at(step.k - 1))
            (self.tracks if self.rules.method == "gmphd" else self.undetected).extend(born)

    def gated(self, term: Term, detections: list[Any]) -> dict[int, Candidate]:
        """By the place of the detection."""
        if not detections:
            return {}
        state = GaussianStatePrediction(term.mean, term.covariance, timestamp=_NOW)
        found = self.gate.hypothesise(state, detections, _NOW)
        miss = next(each for each in found if not each).probability.log_value - np.log(2 - self.gate.prob_gate)
        return {
            detections.index(each.measurement): Candidate(each, each.probability.log_value - miss)
            for each in found
            if each
        }

    def updated(self, term: Term, candidate: Candidate, weight: float) -> Term:
        state = self.updater.update(candidate.hypothesis)
        return Term(term.label, weight, np.ravel(state.state_vector).astype(float), np.asarray(state.covar, float))

    def update(self, detections: list[Any], sensor: Detector) -> None:
        self.gate.prob_gate = self.rules.for_sensor(sensor, self.model).gate
        gates = [self.gated(track, detections) for track in self.tracks]
        if self.rules.method == "pda":
            self.tracks = [self.pda(self.tracks[0], gates[0], sensor)]
        elif self.rules.method == "gmphd":
            self.tracks = self.reduced(self.phd(gates, len(detections), sensor))
        else:
            self.update_tracks(gates, detections, sensor)

    def pda(self, track: Term, gate: dict[int, Candidate], sensor: Detector) -> Term:
        if not gate:
            return track
        miss = np.log(sensor.density * self.rules.missing(sensor) / sensor.detection)
        logs = np.array([miss, *(each.log_likelihood for each in gate.values())])
        weights = np.exp(logs - logs.max())
        hits = [self.updated(track, *pair) for pair in zip(gate.values(), weights[1:], strict=True)]
        return _merged([track._replace(weight=weights[0]), *hits])._replace(weight=1.0)

    def update_tracks(self, gates: list[dict[int, Candidate]], detections: list[Any], sensor: Detector) -> None:
        pd, missing, clutter = sensor.detection, self.rules.missing(sensor), clutter_density(sensor)
        starts: list[list[Term]] = [[] for _ in detections]
        for term in self.undetected:
            for j, each in self.gated(term, detections).items():
                starts[j].append(self.updated(term, each, pd * term.weight * np.exp(each.log_likelihood)))
        new = np.array([sum(each.weight for each in terms) for terms in starts])
        density = clutter + new if clutter else np.maximum(new, _faint_clutter(gates, len(detections)))
        ratios = [{j: pd * np.exp(each.log_likelihood) / density[j] for j, each in gate.items()} for gate in gates]

        free = np.ones(len(detections))
        tracks = list((self.gnn if self.rules.method == "gnn" else self.jpda)(gates, ratios, detections, missing, free))
        for j in np.flatnonzero(new > 0).tolist():
            tracks.append(_merged(starts[j])._replace(label=next(self.labels), weight=free[j] * new[j] / density[j]))
        missed = [each._replace(weight=each.weight * missing) for each in self.undetected]
        self.tracks, self.undetected = (
            [t for t in terms if t.weight > self.rules.delete] for terms in (tracks, missed)
        )

    def gnn(
        self, gates: list[dict[int, Candidate]], ratios: list[dict[int, float]], detections: list[Any],
        missing: float, free: Array,
    ) -> Iterator[Term]:  # fmt: skip
        for confirmed in (True, False):
            turn = [t for t, track in enumerate(self.tracks) if (track.weight > self.rules.confirm) == confirmed]
            options = [{j: ratio for j, ratio in ratios[t].items() if free[j] and ratio > 0} for t in turn]
            weighed = [
                _weighed(
                    hypotheses.SingleDistanceHypothesis,
                    {j: -np.log(w) for j, w in own.items()},
                    -np.log(missing),
                    detections,
                )
                for own in options
            ]
            chosen = GNNWith2DAssignment(_Given(weighed)).associate(set(range(len(turn))), set(detections), _NOW)
            for place, t in enumerate(turn):
                track, ratio = self.tracks[t], missing
                if chosen[place]:
                    j = detections.index(chosen[place].measurement)
                    track, ratio, free[j] = self.updated(track, gates[t][j], track.weight), ratios[t][j], 0
                yield track._replace(weight=track.weight * ratio / (track.weight * ratio + (1 - track.weight)))

    def jpda(
        self, gates: list[dict[int, Candidate]], ratios: list[dict[int, float]], detections: list[Any],
        missing: float, free: Array,
    ) -> Iterator[Term]:  # fmt: skip
        weighed = []
        for track, own in zip(self.tracks, ratios, strict=True):
            odds = {j: Probability(track.weight * ratio) for j, ratio in own.items() if track.weight * ratio > 0}
            miss = Probability(1 - track.weight + track.weight * missing)
            weighed.append(_weighed(hypotheses.SingleProbabilityHypothesis, odds, miss, detections))
        shared = np.array([[bool(a.keys() & b.keys()) for a in gates] for b in gates]).reshape(len(gates), len(gates))
        found, cluster = connected_components(shared) if gates else (0, np.empty(0))
        for members in (np.flatnonzero(cluster == each).tolist() for each in range(found)):
            near = {detections[j] for t in members for j in gates[t]}
            joint = _JPDA(_Given(weighed)).associate(set(members), near, _NOW) if near else {}
            for t in members:
                track, beta = self.tracks[t], {}
                for each in filter(None, joint.get(t, ())):
                    beta[j := detections.index(each.measurement)] = float(each.probability)
                    free[j] -= beta[j]
                hidden = track.weight * missing
                detected = sum(beta.values())
                miss = max(1 - detected, 0) * (hidden / (1 - track.weight + hidden))
                terms = [track._replace(weight=miss), *(self.updated(track, gates[t][j], beta[j]) for j in beta)]
                yield _merged(terms)._replace(weight=min(detected + miss, 1.0))  # summed so that a 1 stays exactly 1

    def phd(self, gates: list[dict[int, Candidate]], detections: int, sensor: Detector) -> list[Term]:
        by_detection: list[list[Any]] = [[] for _ in range(detections)]
        for (label, weight, x, P), gate in zip(self.tracks, gates, strict=True):
            state = TaggedWeightedGaussianState(x, P, weight=weight, tag=str(label), timestamp=_NOW)
            for j, each in gate.items():
                expected = each.hypothesis.measurement_prediction
                by_detection[j].append(hypotheses.SingleHypothesis(state, _near(each.hypothesis), expected))
        updater = PHDUpdater(
            self.updater, clutter_spatial_density=clutter_density(sensor), prob_detection=sensor.detection
        )
        terms = [each._replace(weight=each.weight * self.rules.missing(sensor)) for each in self.tracks]
        for each in updater.update([*filter(None, by_detection), []]).components:
            terms.append(
                Term(
                    int(each.tag), float(each.weight), np.ravel(each.mean).astype(float), np.asarray(each.covar, float)
                )
            )
        return terms

    def reduced(self, terms: list[Term]) -> list[Term]:
        left, merged = sorted((t for t in terms if t.weight > self.rules.delete), key=lambda t: -t.weight), []
        while left:
            gaps = [each.mean - left[0].mean for each in left]
            near = [
                gap @ np.linalg.solve(t.covariance, gap) <= self.rules.merge for gap, t in zip(gaps, left, strict=True)
            ]
            merged.append(_merged([each for each, close in zip(left, near, strict=True) if close]))
            left = [each for each, close in zip(left, near, strict=True) if not close]
        return sorted(merged, key=lambda each: -each.weight)[: self.rules.most]

    def report(self) -> Iterator[Term]:
        weights, taken = np.array([each.weight for each in self.tracks]), set()
        copies = [max(round(weight), 1) * (weight > self.rules.confirm) for weight in weights]
        if self.rules.extract == "count":
            copies = [0] * len(weights)
            for _ in range(round(weights.sum())):
                copies[np.argmax(weights - copies)] += 1
        for place, track in enumerate(self.tracks):
            if copies[place]:
                if track.label in taken:
                    track = self.tracks[place] = track._replace(label=next(self.labels))
                taken.add(track.label)
                yield track
                yield from (track._replace(label=next(self.labels)) for _ in range(copies[place] - 1))


def _weighed(kind: Any, weights: dict[int, Any], miss: Any, detections: list[Any]) -> MultipleHypothesis:
    options = [(MissedDetection(timestamp=_NOW), miss), *((detections[j], each) for j, each in weights.items())]
    return MultipleHypothesis([kind(None, *each) for each in options])


def _near(hypothesis: Any) -> Any:
    """Its detection in plain numbers, with angles unwrapped about the prediction: the PHD updater does not wrap."""
    detection, expected = hypothesis.measurement, hypothesis.measurement_prediction.state_vector
    z = np.asarray(expected, float) + np.asarray(detection.state_vector - expected, float)
    return type(detection)(z, timestamp=_NOW, measurement_model=detection.measurement_model)


def _reports(rules: Association, model: Model, scans: Scans) -> Iterator[list[Term]]:
    run, layout = _Run(rules, model), OwnState((), model)
    by_step = detections_of(None, model, scans, [_NOW] * scans.steps, layout)
    for step, detections in zip(model.clock.each(), by_step, strict=True):
        run.predict(step)
        for sensor in model.detectors:
            run.update([each for each in detections if each.measurement_model.rows[0] == sensor.rows.start], sensor)
        yield list(run.report())


def follow(rules: Association, model: Model, scans: Scans, first_run: int) -> Estimates | Tracks:
    rows, failures, n = [], {}, len(model.state)
    for run in range(len(scans)):
        try:
            found, numbers = list(_reports(rules, model, scans[run : run + 1])), dict[int, int]()
        except (ArithmeticError, ValueError) as error:
            failures[first_run + run] = f"{type(error).__name__}: {error}"
            continue
        for step, terms in enumerate(found):
            rows += [(run * scans.steps + step, numbers.setdefault(t.label, len(numbers)), *t[1:]) for t in terms]
    frame, label, weight, mean, covariance = (np.array([row[place] for row in rows]) for place in range(5))
    frame, mean, covariance = frame.astype(int), mean.reshape(-1, n), covariance.reshape(-1, n, n)
    if model.targets:
        return Tracks.of_rows(
            len(scans), scans.steps, frame, mean=mean, id=label.astype(int), covariance=covariance,
            existence=rules.existence(weight),
            mode_probabilities=np.ones((len(frame), 1)), state=model.state, modes=model.modes, failures=failures,
        )  # fmt: skip
    arrays = [np.full((len(scans), scans.steps, *shape), np.nan) for shape in ((n,), (n, n), (1,))]
    for array, values in zip(arrays, (mean, covariance, 1.0), strict=True):
        array[np.divmod(frame, scans.steps)] = values
    return Estimates(arrays[0], arrays[1], arrays[2], model.state, model.modes, failures=failures)
