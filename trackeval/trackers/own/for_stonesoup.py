"""A Stone Soup predictor and updater, or a whole tracker."""

from collections.abc import Iterator
from copy import copy
from datetime import datetime, timedelta
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from stonesoup.base import Property
from stonesoup.models.base import GaussianModel, LinearModel, ReversibleModel
from stonesoup.models.measurement import MeasurementModel
from stonesoup.predictor import Predictor
from stonesoup.tracker import Tracker
from stonesoup.types.angle import Bearing, Elevation
from stonesoup.types.array import CovarianceMatrix, StateVector, StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import GaussianState, State
from stonesoup.updater import Updater

from trackeval.data import Array, Scans, components
from trackeval.errors import InputError
from trackeval.models.equation_table import Step
from trackeval.models.fixes import fixes
from trackeval.models.model import Model
from trackeval.models.sensor import Sensor, axes_of
from trackeval.trackers.own.failure import Failed, describe
from trackeval.trackers.own.given import OwnState
from trackeval.trackers.own.many import Report
from trackeval.trackers.own.parts import Parts

_START = datetime(2000, 1, 1)
_NEEDS_TRACKER = "in clutter or with many targets, give a whole Stone Soup tracker, which has a data associator"


def load_yaml(path: Path) -> Any:
    from stonesoup.serialise import YAML

    try:
        return YAML(typ="safe").load(path)
    except Exception as error:
        raise InputError(f"{path}: could not be loaded: {describe(error)}") from None


def follow(pieces: list[Any], model: Model, measurements: Array | Scans, layout: OwnState) -> Iterator[Parts]:
    """`pieces` hold a tracker, or a predictor, an updater and perhaps a prior, in any order."""
    tracker, predictor, updater, prior = (
        next((each for each in pieces if isinstance(each, kind)), None) for kind in (Tracker, Predictor, Updater, State)
    )
    if tracker is not None:
        for tracks in _tracks(tracker, model, measurements, layout):
            yield _parts(max(tracks, key=len).state) if tracks else (None, None, None)
        return
    if isinstance(measurements, Scans):
        raise Failed(_NEEDS_TRACKER)
    times = _times(model)
    if predictor is None or updater is None:
        raise Failed("from Stone Soup, give a predictor and an updater together, or a tracker")
    state = GaussianState(*layout.prior(predictor.transition_model.ndim_state)) if prior is None else copy(prior)
    state.timestamp = _START
    for time, detections in zip(times, detections_of(updater, model, measurements, times, layout), strict=True):
        state = predictor.predict(state, timestamp=time)
        for detection in detections:
            state = updater.update(SingleHypothesis(state, detection))
        yield _parts(state)


def follow_many(pieces: list[Any], model: Model, scans: Array | Scans, layout: OwnState) -> Iterator[list[Report]]:
    if (tracker := next((each for each in pieces if isinstance(each, Tracker)), None)) is None:
        raise Failed(_NEEDS_TRACKER)
    for tracks in _tracks(tracker, model, scans, layout):
        yield [Report(_parts(each.state)[0], each.id, _parts(each.state)[1]) for each in tracks]


def _times(model: Model) -> list[datetime]:
    return [_START + timedelta(seconds=each) for each in (model.times - model.times[0] + model.dts[0]).tolist()]


def _tracks(tracker: Any, model: Model, measurements: Array | Scans, layout: OwnState) -> Iterator[list[Any]]:
    times, updater = _times(model), getattr(tracker, "updater", None)
    by_step = detections_of(getattr(updater, "updater", updater), model, measurements, times, layout)
    # An associator gives a track one detection of a set, so each sensor's scan is a set of its own.
    sizes = np.diff(measurements.bounds(len(model.detectors))) if isinstance(measurements, Scans) else [1] * len(times)
    for time, detections, own in zip(times, map(iter, by_step), np.reshape(sizes, (len(times), -1)), strict=True):
        for size in own:
            tracks = tracker.update_tracker(time, set(islice(detections, size)))[1]
        if (least := getattr(tracker, "extraction_threshold", None)) is not None:
            # A PHD tracker keeps a track while its component has any weight at all.
            tracks = {each for each in tracks if getattr(each.state, "weight", inf) > least}
        # A set has no order, and ids are random.
        yield sorted(tracks, key=lambda each: np.ravel(_parts(each.state)[0]).tolist())


def _parts(state: Any) -> Parts:
    return getattr(state, "mean", state.state_vector), getattr(state, "covar", None), None


def detections_of(
    updater: Any, model: Model, measurements: Array | Scans, times: list[datetime], layout: OwnState
) -> Iterator[list[Detection]]:
    """By step, in the terms of the updater's measurement model. If it has none, they carry the scenario's."""
    sensor, own = model.sensors[0], getattr(updater, "measurement_model", None)
    order = _order(own, sensor) if own else None
    carried: dict[tuple[bytes, Step], MeasurementModel] = {}
    kinds = _kinds(sensor)

    def detection(z: Array, time: datetime, step: Step) -> Detection:
        present = ~np.isnan(z)
        if order is None:
            rows = np.flatnonzero(present)
            if (key := (present.tobytes(), step if sensor.reads else Step())) not in carried:
                carried[key] = _scenario_sensor(sensor, step, rows, layout)
            return Detection(_typed(z[rows, None], kinds[rows]), timestamp=time, measurement_model=carried[key])
        if not present.all():
            raise Failed("a part of the measurement is missing: leave measurement_model out, to use the scenario's")
        return Detection(_typed(z[order, None], kinds[order]), timestamp=time, measurement_model=own)

    scans = measurements.of_run(0) if isinstance(measurements, Scans) else measurements[:, None]
    for scan, time, step in zip(scans, times, model.clock.each(), strict=True):
        yield [detection(z, time, step) for z in scan if not np.isnan(z).all()]


def _order(own: Any, sensor: Sensor) -> list[int]:
    """Our rows in the model's order. Stone Soup puts angles first, and tells them apart by type."""
    expected = np.ravel(own.function(State(np.arange(1.0, own.ndim_state + 1))))
    theirs = [type(value) if isinstance(value, Bearing | Elevation) else float for value in expected]
    ours = _kinds(sensor).tolist()
    # A model of the user's own may give an angle as a plain number, but no matrix turns a position into one.
    if len(theirs) == len(ours) and set(theirs) == {float} and (sensor.linear or not isinstance(own, LinearModel)):
        return list(range(len(ours)))
    if sorted(theirs, key=str) != sorted(ours, key=str):
        raise Failed(
            f"{type(own).__name__} does not measure what the sensor does: {', '.join(sensor.names)}. Give the updater"
            " measurement_model=None, and each detection carries the model of its own sensor"
        )
    rows = {kind: iter([row for row, each in enumerate(ours) if each is kind]) for kind in set(ours)}
    return [next(rows[kind]) for kind in theirs]


def _kinds(sensor: Sensor) -> Array:
    """Stone Soup's type for each row."""
    rows = zip(sensor.angles, sensor.quantities, strict=True)
    return np.array([Bearing if wraps else Elevation if name == "elevation" else float for wraps, name in rows], object)


def _typed(columns: Array, kinds: Array) -> StateVector | StateVectors:
    if set(kinds.tolist()) == {float}:
        return StateVectors(columns)
    rows = [list(map(kind, row)) for kind, row in zip(kinds, columns, strict=True)]
    return StateVectors(np.array(rows, object))


class _Sensor(MeasurementModel, GaussianModel):
    """Some rows of the scenario's sensor."""

    sensor: Sensor = Property()
    step: Step = Property()
    rows: np.ndarray = Property()
    layout: OwnState = Property()

    @property
    def ndim_meas(self) -> int:
        return len(self.rows)

    def function(self, state: Any, noise: Any = False, **kwargs: Any) -> Any:
        z = self.sensor(self._states(state), self.step).T[self.rows]
        if noise is not None and noise is not False:
            z = z + np.asarray(self.rvs(z.shape[1], **kwargs) if noise is True else noise, float)
        return _typed(z, _kinds(self.sensor)[self.rows])

    def jacobian(self, state: Any, **kwargs: Any) -> Array:
        return self.layout.columns(self.sensor.jacobian(self._states(state)[0], self.step))[self.rows]

    def _states(self, state: Any) -> Array:
        self.layout.check_sensor(len(state.state_vector))
        return self.layout.in_scenario(np.asarray(state.state_vector, float).T)

    def covar(self, **kwargs: Any) -> CovarianceMatrix:
        return CovarianceMatrix(self.sensor.noise(self.step)[self.rows][:, self.rows])


class _LinearSensor(_Sensor, LinearModel):
    def matrix(self, **kwargs: Any) -> Array:
        return self.layout.columns(self.sensor.matrices(self.step).matrix)[self.rows]


class _ReversibleSensor(_Sensor, ReversibleModel):
    def inverse_function(self, detection: Any, **kwargs: Any) -> StateVector:
        """An initiator starts a track here."""
        z = np.full((1, len(self.sensor.names)), np.nan)
        z[0, self.rows] = np.ravel(detection.state_vector)
        fix = fixes(self.sensor, z, self.step, self.layout.prior_mean)
        if np.isnan(fix.mean).any():
            raise NotImplementedError("a detection does not fix the position, so it cannot start a track")
        return StateVector(components(fix.mean, fix.names, self.layout.names)[0])


def _scenario_sensor(sensor: Sensor, step: Step, rows: Array, layout: OwnState) -> MeasurementModel:
    layout.check_sensor(len(layout.names))
    seen = [name for name, used in zip(sensor.state, sensor.dependence[rows].T, strict=True) if used.any()]
    kind: type[_Sensor] = _Sensor
    if sensor.linear and not sensor.matrices(step).offset.any():
        kind = _LinearSensor
    elif (axes := axes_of(sensor.state)) and set(axes) <= set(seen) and len(rows) >= len(axes):
        kind, seen = _ReversibleSensor, seen if sensor.linear else axes
    mapping = [layout.names.index(name) for name in seen]  # an initiator takes the rest from its prior
    return kind(ndim_state=len(layout.names), mapping=mapping, sensor=sensor, step=step, rows=rows, layout=layout)
