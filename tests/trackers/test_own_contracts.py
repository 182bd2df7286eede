"""The ways to write a Python tracker. Most run in this process, which is quicker to start."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from filterpy import kalman
from stonesoup.models.measurement.nonlinear import CartesianToBearingRange
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.predictor.particle import ParticlePredictor
from stonesoup.resampler.particle import SystematicResampler
from stonesoup.serialise import YAML
from stonesoup.types.array import StateVectors
from stonesoup.types.state import GaussianState, ParticleState
from stonesoup.updater.kalman import ExtendedKalmanUpdater, KalmanUpdater
from stonesoup.updater.particle import ParticleUpdater
from systems import PARTS, assert_same, measured

import trackeval
from trackeval.presets import FILTERS
from trackeval.trackers.own import own_tracker
from trackeval.trackers.own.checks import impossible_covariances
from trackeval.trackers.own.spec import OwnSpec

EXAMPLE = trackeval.load_scenario("example5", steps=30)
MOVING = trackeval.load_scenario(
    EXAMPLE.document() | {"modes": EXAMPLE.document()["modes"][1:], "transition": [[1]], "prior": {"variances": [1, 1]}}
)
# The target crosses the ±π line.
RADAR = trackeval.load_scenario(
    {
        "steps": 10,
        "state": ["x", "vx", "y", "vy"],
        "modes": [{"name": name, "model": "constant-velocity", "q": q} for name, q in (("slow", 0.1), ("fast", 4))],
        "transition": [[0.9, 0.1], [0.2, 0.8]],
        "prior": {"mean": [-1000, 0, -50, 10], "variances": [25, 1, 25, 1]},
        "sensor": {"model": "range-bearing", "sigma": [10, 0.01]},
    }
)


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setenv("TRACKEVAL_IN_PROCESS", "1")


def run(target, scenario=MOVING, z=None, **keys):
    z = measured(scenario, 2) if z is None else z
    return own_tracker(OwnSpec(**keys), target).track(scenario.model(), z, 0)


def untold(target):
    return own_tracker(OwnSpec(), target).why_untold(MOVING.model())


def kalman_filter(F, Q, H, R):
    kf = kalman.KalmanFilter(2, 1)
    kf.F, kf.Q, kf.H, kf.R = F, Q, H, R
    return kf


class Echo:
    def update(self, z):
        return [z[0], 0.0]


def test_update_alone_is_enough_and_a_miss_then_has_no_estimate():
    z = measured(MOVING, 2, missing=0.2)
    got = run(Echo, z=z)
    np.testing.assert_array_equal(got.mean[..., 0], z[..., 0])
    assert (got.state, got.covariance, got.mode_probabilities, got.failures) == (("x", "vx"), None, None, {})


def test_parameters_are_filled_by_name_and_defaults_stay():
    class Asks:
        def __init__(self, x0, gain, R=7.0, dt=99.0):
            self.mean, self.own = x0, gain + R + dt

        def predict(self, time):
            self.mean[0] = time

        def update(self, z, R, H=None):
            self.mean[1] = self.own + R[0, 0] + (H is None)

    got = run(Asks, arguments={"gain": 100})
    assert got.mean[1, :2].tolist() == [[1, 110], [2, 110]]


@pytest.mark.parametrize("shared", [False, True])
def test_every_run_starts_fresh_and_cannot_change_the_model_or_the_measurements(shared):
    class Counter:
        def __init__(self):
            self.x = np.zeros(2)

        def update(self, z, R):
            R *= 2
            z[:] = 0
            self.x += [1, R[0, 0]]

    instance, z = Counter(), measured(MOVING, 3)
    got = run((lambda: instance) if shared else instance, z=z)
    assert got.mean[:, -1].tolist() == [[30, 60]] * 3
    assert np.array_equal(z, measured(MOVING, 3)) and not instance.x.any()


@pytest.mark.parametrize("wrap", [lambda x, P: (x, P), lambda x, P: {"mean": x, "covariance": P}, trackeval.Estimates])
def test_a_batch_function_may_return_a_tuple_a_dict_or_estimates(wrap):
    got = run(lambda z: wrap(z[..., 0], np.ones(z.shape[:2])), state_names=["x"])
    assert (got.mean.shape, got.covariance.shape, got.state) == ((2, 30, 1), (2, 30, 1, 1), ("x",))


def test_names_come_from_the_tracker_or_the_filter_file():
    class Named:
        state_names, x, mu = ("vx", "x", "bias"), (1, 2, 3), (0.25, 0.25, 0.5)

        def update(self, z):
            pass

    got = run(Named, EXAMPLE)
    assert (got.state, got.modes) == (("vx", "x", "bias"), ("mode 1", "mode 2", "mode 3"))
    assert run(Named, EXAMPLE, mode_names=["move", "hold", "turn"]).modes == ("move", "hold", "turn")


@pytest.mark.parametrize(
    "target, scenario, words",
    [
        (kalman_filter, EXAMPLE, "each mode has its own F"),
        (lambda H: Echo(), RADAR, "has no H: use h"),
        (lambda model: model.p0, MOVING, "Did you mean 'P0'"),
        (lambda: 3, MOVING, "returned the type int, but a tracker is"),
        (lambda scenario: Echo(), MOVING, "may take only model, F"),
        (Echo, RADAR, "has 2 numbers a step, not 4 for x, vx, y, vy"),
        (lambda z: z[0], MOVING, "must begin with (runs, steps)"),
        (lambda z: None, MOVING, "returned None"),
        (kalman.KalmanFilter(4, 1), RADAR, "dim_z = 1, but the sensor measures 2"),
        (KalmanUpdater(), MOVING, "a predictor and an updater together"),
    ],
)
def test_a_broken_contract_is_explained(target, scenario, words):
    got = run(target, scenario)
    assert list(got.failures) == [0, 1] and words in got.failures[0] and np.isnan(got.mean).all()


def test_a_parameter_that_cannot_be_filled_is_refused_at_once():
    class Tuned(Echo):
        def __init__(self, q):
            pass

    with pytest.raises(trackeval.InputError, match="parameter 'q': give it a default"):
        run(Tuned)
    with pytest.raises(trackeval.InputError, match=r"takes no 'qq'\. Did you mean 'q'"):
        run(Tuned, arguments={"qq": 1})


@pytest.mark.filterwarnings("ignore:invalid value")  # from building the estimator with an impossible mode
@pytest.mark.parametrize("kind", ["linear", "unscented", "extended", "mixed"])
def test_a_users_imm_estimator_survives_misses_outliers_and_impossible_modes(kind):
    def member(mode, kind):
        if kind == "unscented":
            return kalman.UnscentedKalmanFilter(2, 1, 9, mode.h, mode.f, kalman.MerweScaledSigmaPoints(2, 1, 2, 1))
        kf = (kalman.KalmanFilter if kind == "linear" else kalman.ExtendedKalmanFilter)(2, 1)
        kf.x, kf.F, kf.H = np.zeros(2), mode.F, mode.H
        return kf

    def make(model):
        kinds = ["linear", "unscented"] if kind == "mixed" else [kind] * 2
        filters = list(map(member, model.modes, kinds))
        for kf, mode in zip(filters, model.modes, strict=True):
            kf.Q = mode.Q
        return kalman.IMMEstimator(filters, model.mu0, model.transition)

    for changes in ({}, {"transition": [[1, 0], [0.5, 0.5]], "prior": {"variances": [1, 1], "modes": [1, 0]}}):
        scenario = trackeval.load_scenario(EXAMPLE.document() | changes)
        z = measured(scenario, missing=0.2)
        z[0, -3:] += 1000
        assert_same(run(make, scenario, z), trackeval.track(scenario, z, "imm"), 1e-7, PARTS[:3])


def test_an_imm_that_weighs_its_modes_in_its_own_way_keeps_those_weights():
    class Indifferent(kalman.KalmanFilter):
        likelihood = 1.0

    class Stubborn(kalman.IMMEstimator):
        def predict(self):
            super().predict()

        def update(self, z):
            self.mu = np.array([0.25, 0.75])

    z, M = np.array([[[5.0], [np.nan]]]), np.array([[0.9, 0.1], [0.5, 0.5]])
    scenario, filters = trackeval.load_scenario(EXAMPLE, steps=2), [Indifferent(2, 1), Indifferent(2, 1)]
    filters[0].H[0, 0] = 1
    got = run(kalman.IMMEstimator(filters, [1, 0], M), scenario, z)
    np.testing.assert_allclose(got.mode_probabilities[0], [M[0], M[0] @ M])
    assert run(Stubborn(filters, [1, 0], M), scenario, z).mode_probabilities[0, 0].tolist() == [0.25, 0.75]


def test_a_transposed_transition_matrix_is_caught():
    imm = kalman.IMMEstimator([kalman.KalmanFilter(2, 1) for _ in "ab"], [1, 1], np.array([[0.9, 0.3], [0.1, 0.7]]))
    assert "rows of the IMM's M must sum to 1" in run(imm).failures[0]


def test_a_bank_of_filters_reports_its_mixtures_covariance():
    def bank(F, Q, H, R):
        return kalman.MMAEFilterBank([kalman_filter(F, Q, H, R) for _ in "ab"], [0.5, 0.5], 2, H)

    assert_same(run(bank), run(kalman_filter), parts=PARTS[:2])


def test_filterpys_cubature_filter_takes_columns():
    def make(model):
        kf = kalman.CubatureKalmanFilter(2, 1, 1.0, model.h, model.f)
        kf.Q = np.zeros((2, 2))  # it does not draw its points again, so only then is it the Kalman filter
        return kf

    short = trackeval.load_scenario(MOVING, steps=6)
    exact = run(lambda F, Q, H, R: kalman_filter(F, 0 * Q, H, R), short)
    assert_same(run(make, short), exact, 1e-7, PARTS[:2])


def test_extended_filters_get_the_scenarios_radar_with_wrapping_and_partial_misses():
    def make(model):
        filters = [kalman.ExtendedKalmanFilter(4, 2) for _ in model.modes]
        for kf, mode in zip(filters, model.modes, strict=True):
            kf.x, kf.P, kf.F, kf.Q, kf.R = model.x0[:, None], model.P0, mode.F, mode.Q, mode.R
        return kalman.IMMEstimator(filters, model.mu0, model.transition)

    z = measured(RADAR, 2, missing=0.2)
    assert np.nanmax(z[..., 1]) > 3 and np.nanmin(z[..., 1]) < -3
    assert_same(run(make, RADAR, z), trackeval.track(RADAR, z, "imm@filterpy"), parts=PARTS[:3])


def test_stone_soup_gets_bearing_before_range_or_the_scenarios_own_sensor():
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(4.0)] * 2))
    own = ExtendedKalmanUpdater(CartesianToBearingRange(4, (0, 2), np.diag([1e-4, 100])))
    prior = GaussianState([-1000, 0, -50, 10], np.diag([25, 1, 25, 1]))
    z = measured(RADAR, 2)
    # Its Jacobian is numerical.
    assert_same(run((own, prior, predictor), RADAR, z), trackeval.track(RADAR, z, "ekf-fast@filterpy"), 1e-3, ["mean"])
    z = measured(RADAR, 2, missing=0.2)
    got = run([predictor, ExtendedKalmanUpdater()], RADAR, z)
    assert_same(got, trackeval.track(RADAR, z, "ekf-fast@filterpy"), parts=PARTS[:2])


def test_a_stone_soup_tracker_in_yaml_is_built_afresh_for_each_run(tmp_path):
    built = runpy.run_path(str(FILTERS / "examples" / "with_stonesoup.py"))["tracker"](
        np.eye(1), np.zeros(2), np.eye(2)
    )
    YAML().dump(built, tmp_path / "tracker.yaml")
    z = np.repeat(measured(MOVING), 2, 0)
    got = trackeval.track(MOVING, z, tmp_path / "tracker.yaml")
    assert_same(got, run(built, z=z), parts=PARTS[:2])
    assert np.array_equal(got.mean[0], got.mean[1])


def test_a_stone_soup_particle_filter_comes_near_the_kalman_filter():
    def particles(x0, P0):
        prior = ParticleState(StateVectors(np.random.multivariate_normal(x0, P0, 2000).T), weight=np.full(2000, 5e-4))
        return ParticlePredictor(ConstantVelocity(1.0)), ParticleUpdater(None, resampler=SystematicResampler()), prior

    scenario, z = trackeval.load_scenario(MOVING, steps=4), np.arange(4.0).reshape(1, 4, 1)
    assert_same(run(particles, scenario, z), run(kalman_filter, scenario, z), 0.15, PARTS[:2])


def test_only_a_tracker_that_uses_r_can_be_told():
    def starts_from_r(F, Q, H, R):
        kf = kalman_filter(F, Q, H, np.eye(1))
        kf.P *= R
        return kf

    def least_squares(F, H, R):
        kf = kalman_filter(F, np.zeros((2, 2)), H, R)
        kf.P *= 1e9
        return kf

    def noisy(z, R):
        return np.repeat(z, 2, -1) + np.random.default_rng().normal(size=z.shape)

    def shrinks(z, R):
        return np.repeat(z, 2, -1) / (1 + R) + 0.1 * np.random.normal(size=z.shape)

    def broken(z):
        raise KeyError("no")

    for target in (kalman_filter, least_squares, shrinks):
        assert untold(target) == ""
    for target in (Echo, starts_from_r, noisy, lambda model: kalman_filter(model.F, model.Q, model.H, np.eye(1))):
        assert "do not change with the sensor's R" in untold(target)
    assert "KeyError" in untold(broken)


def test_the_global_random_numbers_follow_the_run():
    class Guesses:
        def update(self, z):
            return np.random.normal(size=2)

    tracker, model, z = own_tracker(OwnSpec(), Guesses), MOVING.model(), measured(MOVING, 4)
    whole, part = tracker.track(model, z, 0), tracker.track(model, z[2:], 2)
    assert_same(replace(whole, mean=whole.mean[2:]), part, 0, ["mean"])
    assert (whole.mean[0] != whole.mean[1]).all()


@pytest.mark.parametrize(
    "matrix, impossible",
    [
        ([[1, 1], [1, 1]], False),
        ([[0, 0], [0, 0]], False),
        ([[1e6, 0.05], [0.05, 1e-8]], False),
        ([[-1e-17, 0], [0, 1]], False),
        ([[1e6, 0], [0, -1e-8]], True),
        ([[1, 2], [2, 1]], True),
        ([[1, 0.5], [0, 1]], True),
        ([[np.inf, 0], [0, 1]], True),
        ([[1, np.nan], [np.nan, 1]], True),
    ],
)
def test_impossible_covariances(matrix, impossible):
    assert impossible_covariances(np.array([np.eye(2), matrix])).tolist() == [False, impossible]
