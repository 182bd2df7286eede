"""Faults that users of other tools have met."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

import trackeval
from trackeval.trackers import compiled
from trackeval.trackers.resolve import resolve

RULES = ["ekf", "ukf", "ckf"]


def radar(mean, sigma=(10.0, 0.003), at=(0.0, 0.0), **changes):
    return {
        "steps": 40,
        "state": ["x", "vx", "y", "vy", "omega"],
        "transition": [[0.9, 0.1], [0.1, 0.9]],
        "prior": {"mean": mean, "variances": [100, 4, 100, 4, 1e-4]},
        "modes": [
            {"name": "cv", "model": "constant-velocity", "q": 0.1},
            {"name": "turn", "model": "turn", "q": 0.1, "q_rate": 1e-4},
        ],
        "sensor": {"model": "range-bearing", "sigma": list(sigma), "at": list(at)},
    } | changes


def errors(scenario, filter, runs=64):
    block = trackeval.simulate(scenario, runs)
    return trackeval.track(scenario, block.measurements, filter).mean[..., :4] - block.truth


@pytest.mark.parametrize("family", ["imm", "gpb1", "gpb2", "mht4"])
@pytest.mark.parametrize("rule", RULES)
def test_crossing_the_bearing_line_changes_nothing(family, rule):
    """Turned by half a circle, the same runs cross the bearing 0, where nothing wraps."""
    behind, ahead = radar([-3000, 0, 200, -10, 0]), radar([3000, 0, -200, 10, 0])
    z = trackeval.simulate(behind, 64).measurements
    assert (z[..., 1] > 3).any(axis=1).all()
    assert (z[..., 1] < -3).any(axis=1).mean() > 0.9
    turned = z - [0, np.pi] * np.sign(z[..., 1:])
    wrapping, plain = trackeval.track(behind, z, f"{family}-{rule}"), trackeval.track(ahead, turned, f"{family}-{rule}")
    np.testing.assert_allclose(wrapping.mean, plain.mean * [-1, -1, -1, -1, 1], atol=1e-6)
    np.testing.assert_allclose(wrapping.mode_probabilities, plain.mode_probabilities, atol=1e-8)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("rate", [0.0, 1e-12])
def test_an_estimated_turn_rate_of_zero_is_constant_velocity(rule, rate):
    scenario = radar([0, 50, 0, -20, rate], sensor={"model": "position", "sigma": 10})
    scenario["prior"]["variances"][4] = scenario["modes"][1]["q_rate"] = 0
    z = trackeval.simulate(scenario, 8).measurements
    turning, straight = trackeval.track(scenario, z, f"{rule}-turn"), trackeval.track(scenario, z, "kf-cv")
    np.testing.assert_allclose(turning.mean[..., :4], straight.mean, atol=1e-8)
    np.testing.assert_allclose(turning.covariance[..., :4, :4], straight.covariance, atol=1e-8)


@pytest.mark.parametrize("filter", ["ukf", "ckf", "ukf@filterpy", "ckf@stonesoup"])
def test_sigma_points_give_the_kalman_filter_on_a_linear_model(filter):
    """sqrt(x**2) is x here, but is not known to be linear, so the sigma points really are drawn."""
    walk = {"steps": 20, "state": ["x"], "prior": {"mean": [1e3], "variances": [4]}}
    walk |= {"modes": [{"name": "walk", "f": "x", "Q": [[2]]}], "sensor": {"h": "sqrt(x**2)", "R": [[3]]}}
    z, x, P = trackeval.simulate(walk, 1).measurements, 1e3, 4
    found = trackeval.track(walk, z, filter)
    for step, measured in enumerate(z.ravel()):
        gain = (P + 2) / (P + 2 + 3)
        x, P = x + gain * (measured - x), gain * 3
        assert (found.mean[0, step, 0], found.covariance[0, step, 0, 0]) == pytest.approx((x, P), rel=1e-10)


def test_metres_beside_radians_give_the_right_mode_weights():
    """The innovation covariance is near diag(1e4, 1e-8), where a pseudo-inverse drops the bearing."""
    scenario = radar([1e6, 0, 0, 0, 0], sigma=(100, 1e-4))
    scenario["modes"][1]["q"] = 3e5
    z, logs = np.array([1e6 + 50, 3e-4]), []
    for q in (0.1, 3e5):
        spread = 100 + 4 + q / 3
        deviations = np.sqrt([spread + 100**2, spread / 1e12 + 1e-8])
        logs.append(multivariate_normal.logpdf((z - [1e6, 0]) / deviations, [0, 0]) - np.log(deviations).sum())
    found = trackeval.track(scenario, z[None, None], "imm", diagnostics=True)
    np.testing.assert_allclose(found.mode_probabilities[0, 0], softmax(logs), rtol=1e-10)
    assert found.log_likelihood[0, 0] == pytest.approx(np.logaddexp(*logs) + np.log(0.5))


@pytest.mark.parametrize("family", ["imm", "gpb2", "mht4"])
@pytest.mark.parametrize("rule", RULES)
def test_moving_the_origin_changes_no_error(family, rule):
    near, far = radar([3000, 20, 2000, -10, 0]), radar([6.4e6 + 3000, 20, 6.4e6 + 2000, -10, 0], at=(6.4e6, 6.4e6))
    np.testing.assert_allclose(errors(far, f"{family}-{rule}"), errors(near, f"{family}-{rule}"), atol=1e-5)


def test_a_diffuse_prior_loses_no_accuracy():
    document = trackeval.load_scenario("example5").document()
    scenario = document | {"prior": {"variances": [1e14, 1]}, "sensor": {"H": [[1, 0]], "R": [[1e-4]]}}
    assert trackeval.track(scenario, [[[3.0]]], "kf-move").covariance[0, 0, 0, 0] == pytest.approx(1e-4, rel=1e-6)


@pytest.mark.parametrize("times_R", [1, 900, 1100, 1e6, 1e12, 1e18])
def test_the_update_is_accurate_however_large_the_prior(times_R):
    document = trackeval.load_scenario("example5").document()
    document["prior"]["covariance"] = (times_R * np.array([[1, 0.3], [0.3, 1]])).tolist()
    found = trackeval.track(document, np.ones((1, 1, 1)), "kf-hold").covariance[0, 0]
    exactly = np.vectorize(Fraction)
    P = exactly(document["prior"]["covariance"]) + exactly(document["modes"][0]["Q"])
    np.testing.assert_allclose(found, (P - np.outer(P[0], P[0]) / (P[0, 0] + 1)).astype(float), rtol=1e-12)


@pytest.mark.parametrize("filter", ["imm", "gpb2", "mht16", "rbpf8"])
def test_long_runs_on_two_lanes_are_those_on_all_lanes(filter, monkeypatch):
    z = trackeval.simulate("example5", 3).measurements
    z[1, 20:120] = np.nan
    monkeypatch.setattr(compiled, "_LONG", z.shape[1])
    wide = trackeval.track("example5", z, filter, diagnostics=True)
    for runs in (1, 2):
        narrow = trackeval.track("example5", z[:runs], filter, diagnostics=True)
        for name in ("mean", "covariance", "mode_probabilities", "log_likelihood", "innovation"):
            np.testing.assert_allclose(getattr(narrow, name), getattr(wide, name)[:runs], rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("name", ["imm", "gpb1", "gpb2", "mht4", "rbpf8", "kf-cv", "imm-smoother"])
@pytest.mark.parametrize("start", ["prior", "two-point"])
def test_estimates_at_a_few_steps_are_those_of_a_whole_run(name, start):
    document = radar([3000, 0, -200, 10, 0])
    document["prior"]["initialise"], document["sensor"]["detection"] = start, 0.7
    scenario, steps = trackeval.load_scenario(document), np.array([1, 4, 17, 30])
    z, filter = trackeval.simulate(scenario, 20).measurements, resolve(scenario, name)
    z[3, 10] = 1e300
    few, whole = filter.only_at(steps).track(z, 0), filter.track(z, 0)
    assert few.failures.keys() == whole.failures.keys() == {3}
    for part in ("mean", "covariance", "mode_probabilities"):
        np.testing.assert_allclose(getattr(few, part)[:, steps], getattr(whole, part)[:, steps], rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("filter", ["kf-move", "imm", "imm-smoother"])
def test_512_runs_are_the_first_of_513(filter):
    z = trackeval.simulate("example5", 513, steps=10).measurements
    fewer, more = (trackeval.track("example5", each, filter, diagnostics=True) for each in (z[:512], z))
    for part in ("mean", "covariance", "mode_probabilities", "log_likelihood", "innovation"):
        np.testing.assert_array_equal(getattr(fewer, part), getattr(more, part)[:512])


def test_a_run_that_needs_josephs_form_changes_no_bit_of_its_neighbours():
    z = trackeval.simulate("example5", 2).measurements
    alone = trackeval.track("example5", z[:1], "imm")
    z[1, 10:100] = np.nan
    together = trackeval.track("example5", z, "imm")
    assert together.covariance[1, 99, 0, 0] > 1e4
    np.testing.assert_array_equal(together.covariance[0], alone.covariance[0])


@pytest.mark.parametrize("filter", ["imm", "mht2"])
def test_a_run_that_overflows_is_lost_alone(filter):
    z = trackeval.simulate("example5", 3, steps=10).measurements
    clean = trackeval.track("example5", z, filter)
    z[1, 4] = 1e200
    found = trackeval.track("example5", z, filter)
    assert list(found.failures) == [1]
    assert np.isnan(found.mean[1]).all()
    np.testing.assert_array_equal(found.mean[[0, 2]], clean.mean[[0, 2]])


def test_two_point_start_by_hand_and_after_misses():
    scenario = radar([0] * 5, dt=5.0, sensor={"model": "position", "sigma": 10})
    scenario["prior"]["initialise"] = "two-point"
    z = np.tile([[100.0, 0], [150, -10], [200, -20], [250, -30], [300, -40]], (2, 1, 1))
    z[1, [0, 2]] = np.nan
    found = trackeval.track(scenario, z, "imm")
    np.testing.assert_allclose(found.mean[0, :2], [[100, 0, 0, 0, 0], [150, 10, -10, -2, 0]])
    np.testing.assert_allclose(found.covariance[0, 1, :2, :2], [[100, 20], [20, 8]])
    np.testing.assert_allclose(found.mean[1, 3], [250, 10, -30, -2, 0])
    np.testing.assert_allclose(found.covariance[1, 3, :2, :2], [[100, 10], [10, 2]])
    np.testing.assert_allclose(found.mean[:, 4, :4], [[300, 10, -40, -2]] * 2, atol=1e-9)
    assert np.isfinite(found.mean).all()


def test_one_point_start_converts_range_and_bearing():
    scenario = radar([0, 7, 0, 0, 0])
    scenario["prior"]["initialise"] = "one-point"
    found = trackeval.track(scenario, [[[1000, np.pi / 2]]], "imm")
    np.testing.assert_allclose(found.mean[0, 0], [0, 7, 1000, 0, 0], atol=1e-9)
    np.testing.assert_allclose(np.diag(found.covariance[0, 0]), [9, 4, 100, 4, 1e-4])


@pytest.mark.parametrize("filter", ["kf-move", "imm", "gpb1", "gpb2", "mht4", "rbpf8", "imm@filterpy"])
def test_a_miss_has_no_likelihood_and_is_no_measurement_in_the_bic(filter):
    scenario = trackeval.load_scenario("example5", steps=30).document()
    scenario["sensor"]["detection"] = 0.5
    z = trackeval.simulate(scenario, 8).measurements
    missed = np.isnan(z[..., 0])
    assert not trackeval.track(scenario, z, filter, diagnostics=True).log_likelihood[missed].any()
    result = trackeval.compare(scenario, {"a": filter}, 8, information=False, cross_check=False, optimum=False)
    log, aic, bic = (result.measure("a", name).value for name in ("log_likelihood", "aic", "bic"))
    assert (bic + 2 * log) / (aic + 2 * log) == pytest.approx(np.log((~missed).sum()) / 2, rel=1e-9)
