"""Users' Stone Soup trackers, as its tutorials build them."""

import numpy as np
import pytest
from scenes import many
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import SimpleMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater

import trackeval

POSITION = {"model": "position", "sigma": 1}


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
