"""Users' Stone Soup trackers, as its tutorials build them."""

import numpy as np
import pytest
from scenes import assert_same_tracks, many, scans_of, scene
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.gaussianmixture import GaussianMixtureHypothesiser
from stonesoup.initiator.simple import SimpleMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.mixturereducer.gaussianmixture import GaussianMixtureReducer
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.measurement.nonlinear import CartesianToBearingRange
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.pointprocess import PointProcessMultiTargetTracker
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.state import GaussianState, TaggedWeightedGaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater
from stonesoup.updater.pointprocess import PHDUpdater

import trackeval

POSITION = {"model": "position", "sigma": 1}
RADAR = {"model": "range-bearing", "sigma": [1, 0.02], "at": [60, 0]}


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setenv("TRACKEVAL_IN_PROCESS", "1")


def hypothesiser(updater):
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(0.1)] * 2))
    return DistanceHypothesiser(predictor, updater, Mahalanobis(), 4)


def gnn(sensor=None):
    updater, initiator = ExtendedKalmanUpdater(sensor), SimpleMeasurementInitiator(GaussianState([0] * 4, np.eye(4)))
    associator = GNNWith2DAssignment(hypothesiser(updater))
    return MultiTargetTracker(initiator, UpdateTimeStepsDeleter(3), None, associator, updater)


def test_two_sensors_that_see_one_target_give_one_track():
    scans = trackeval.Scans.of_rows(1, 2, [0, 1], [[5, 0, 6, 0], [np.nan, np.nan, 5.5, 0]], [0, 0, 1, 1])
    found = trackeval.track(many(sensors=[POSITION] * 2, steps=2), scans, gnn)
    assert found.id.tolist() == [0, 0]
    assert (found.mean[0, 0], found.covariance[0, 0, 0]) == pytest.approx((5.5, 0.5))


def phd():
    updater = ExtendedKalmanUpdater(None)
    return PointProcessMultiTargetTracker(
        detector=None,
        updater=PHDUpdater(updater, clutter_spatial_density=1e-5, prob_detection=0.9),
        hypothesiser=GaussianMixtureHypothesiser(hypothesiser(updater), order_by_detection=True),
        reducer=GaussianMixtureReducer(prune_threshold=1e-8),
        extraction_threshold=0.5,
        birth_component=TaggedWeightedGaussianState([0] * 4, 9 * np.eye(4), weight=0.1, tag="birth"),
    )


def test_a_faded_component_of_a_phd_is_no_track():
    found = trackeval.track(many(steps=5), scans_of([[[1, 0]], [[1, 0]], [], [], []]), phd)
    assert np.diff(found.offsets).tolist() == [1, 1, 0, 0, 0]


def test_the_scenario_s_radar_starts_tracks_as_stone_soup_s_does():
    scenario = many(sensor=RADAR, steps=3)
    radar = CartesianToBearingRange(4, (0, 2), np.diag([0.02**2, 1]), translation_offset=np.array([[60.0], [0]]))
    scans = scans_of([[[60, 3.1], [40, 2]], [[61, -3.14]], [[40, 2.01]]])
    assert_same_tracks(*(trackeval.track(scenario, scans, each) for each in (gnn, gnn(radar))), 1e-5)


def test_a_new_track_keeps_the_prior_of_what_only_another_sensor_sees():
    sensors = [POSITION, {"H": [[0, 1, 0, 0]], "sigma": 1}]
    scans = trackeval.Scans.of_rows(1, 1, [0], [[5, 0, np.nan]], [0, 0, 1])
    assert trackeval.track(many(sensors=sensors, steps=1), scans, gnn).covariance[0] == pytest.approx(np.eye(4))


@pytest.mark.parametrize("sensors", [[RADAR], [POSITION] * 2])
def test_a_model_of_position_is_refused_for_other_sensors(sensors):
    scenario, tracker = many(sensors=sensors, steps=2), gnn(LinearGaussian(4, (0, 2), np.eye(2)))
    with pytest.raises(trackeval.TrackerError, match=r"does not measure .* measurement_model=None"):
        trackeval.track(scenario, trackeval.simulate(scenario, runs=1).scans, tracker)


def test_of_equally_long_tracks_the_same_one_always_counts():
    scans = trackeval.Scans.of_rows(8, 1, np.arange(48) // 6, [[10 * (i % 6), 0] for i in range(48)])
    assert not trackeval.track(scene(steps=1), scans, gnn).mean.any()
