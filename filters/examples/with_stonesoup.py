"""Stone Soup components, for a state of x and vx.

trackeval run example5 --filter kf-move --filter filters/examples/with_stonesoup.py:pair
"""

from stonesoup.dataassociator.neighbour import NearestNeighbour
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import SimpleMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import SingleTargetTracker
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater


def pair(R):
    """A predictor and an updater. They start from the scenario's prior, unless a state is returned with them."""
    return KalmanPredictor(ConstantVelocity(1.0)), KalmanUpdater(LinearGaussian(2, [0], R))


def tracker(R, x0, P0):
    """A whole tracker, which starts, gates and deletes its track by itself."""
    predictor, updater = pair(R)
    return SingleTargetTracker(
        initiator=SimpleMeasurementInitiator(GaussianState(x0, P0)),
        deleter=UpdateTimeStepsDeleter(3),
        detector=None,
        data_associator=NearestNeighbour(DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=10)),
        updater=updater,
    )
