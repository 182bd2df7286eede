"""What filterpy and Stone Soup get wrong when used as they come must not reach a result."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.stats import norm
from systems import LIBRARIES, assert_same, measured, track

import trackeval
from trackeval.models.equation_table import Step

EXAMPLE = trackeval.load_scenario("example5", steps=6)
RULES = ("ekf", "ukf", "ckf")
NAN = np.nan
each_library = pytest.mark.parametrize("library", LIBRARIES)
each_rule = pytest.mark.parametrize("rule", RULES)


def changed(scenario=EXAMPLE, **keys):
    return trackeval.load_scenario(scenario.document() | keys)


def one_run(*values):
    return np.array(values, float).reshape(1, len(values), -1)


def still(variances, transition=((0.9, 0.1), (0.1, 0.9)), modes=(0.5, 0.5), steps=1):
    """A state that is always zero, and modes that differ in the sensor's noise: weights have a closed form."""

    def sensor(row):
        return {"H": [[1.0]] * len(row), "R": np.diag(row).tolist()}

    return trackeval.load_scenario(
        {
            "steps": steps,
            "state": ["x"],
            "modes": [
                {"name": f"m{j}", "F": [[1.0]], "Q": [[0.0]], "sensor": sensor(row)} for j, row in enumerate(variances)
            ],
            "transition": transition,
            "prior": {"variances": [0.0], "modes": modes},
            "sensor": sensor(variances[0]),
        }
    )


def radar(x, y=0.0, at=(0.0, 0.0), rate=0.0):
    """Flies along the y axis, and so crosses the ±π line when x is on the sensor's left."""
    return trackeval.load_scenario(
        {
            "steps": 8,
            "state": ["x", "vx", "y", "vy", "omega"],
            "modes": [
                {"name": "cv", "model": "constant-velocity", "q": 0.1},
                {"name": "turn", "model": "turn", "q": 0.1, "q_rate": 1e-6},
            ],
            "transition": [[0.9, 0.1], [0.2, 0.8]],
            "prior": {"mean": [x, 0, y - 40, 10, rate], "variances": [400, 1, 400, 1, 1e-6]},
            "sensor": {"model": "range-bearing", "sigma": [10, 0.01], "at": list(at)},
            "truth": {"start": [x, 0, y - 40, 10, rate]},
        }
    )


def test_importing_the_back_ends_loads_neither_library():
    code = "import sys, trackeval.trackers.library; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"filterpy", "stonesoup", "numba"} & set(loaded)


def test_unknown_libraries_and_rules_are_refused():
    with pytest.raises(trackeval.InputError, match="Did you mean 'stonesoup'"):
        trackeval.track(EXAMPLE, measured(EXAMPLE), "imm@stonsoup")
    with pytest.raises(trackeval.InputError, match="rule: Input should be 'ekf', 'ukf' or 'ckf'"):
        trackeval.track(EXAMPLE, measured(EXAMPLE), {"family": "imm", "backend": "filterpy", "rule": "particle"})


def test_the_imm_on_filterpy_is_its_estimator_and_keeps_every_step(monkeypatch):
    scenario = changed(transition=[[0.7, 0.3], [0.05, 0.95]])
    model, z = scenario.model(), measured(scenario)
    filters = [KalmanFilter(2, 1) for _ in model.modes]
    for kf, motion in zip(filters, model.motions, strict=True):
        kf.x, (kf.F, kf.Q, _), kf.H = np.zeros(2), motion.matrices(Step()), model.sensors[0].matrices(Step()).matrix
    plain, means = IMMEstimator(filters, model.prior_modes, model.transition), []
    for each in z[0]:
        plain.predict()
        plain.update(each)
        means.append(plain.x.copy())

    calls, update = [], IMMEstimator.update
    monkeypatch.setattr(IMMEstimator, "update", lambda self, z: calls.append(update(self, z)))
    np.testing.assert_allclose(track(scenario, z, "imm", "filterpy").mean[0], means, 1e-12, 1e-12)
    assert len(calls) == scenario.steps


@each_library
def test_a_miss_is_a_prediction_and_transitions_run_from_row_to_column(library):
    transition = [[0.7, 0.3], [0.05, 0.95]]
    got = track(changed(transition=transition, steps=3), one_run(3, NAN, NAN), "imm", library)
    modes = got.mode_probabilities[0]
    np.testing.assert_allclose(modes[1:], modes[:2] @ transition)
    assert np.isfinite(got.mean).all() and np.isnan(got.innovation[0, 1:]).all()
    assert got.log_likelihood[0, 1:].tolist() == [0, 0]


@each_library
@pytest.mark.parametrize("family", ["imm", "gpb1", "gpb2", "mht4"])
def test_an_outlier_goes_to_the_wider_mode(library, family):
    got = track(still([[1.0], [4.0]]), one_run(1000), family, library)
    assert got.mode_probabilities[0, 0].tolist() == [0, 1]
    assert got.log_likelihood[0, 0] == pytest.approx(np.log(0.5) + norm.logpdf(1000, scale=2))


@each_library
def test_a_mode_too_unlikely_for_a_float_can_come_back(library):
    scenario = still([[1e-300], [1.0]], transition=np.eye(2).tolist(), steps=4)
    z = np.sqrt(2 * (1000 + 150 * np.log(10)) * 1e-300)  # puts the first mode e^-1000 behind
    got = track(scenario, one_run(z, 0, 0, 0), "imm", library).mode_probabilities[0, :, 0]
    assert got[0] == 0 and got[3] == pytest.approx(1)


@each_library
def test_a_mode_that_cannot_occur_has_no_weight(library):
    scenario = changed(transition=[[1, 0], [0.5, 0.5]], prior={"variances": [1, 1], "modes": [1, 0]})
    z = measured(scenario)
    got = track(scenario, z, "imm", library)
    assert_same(got, track(scenario, z, "kf-hold", library), parts=["mean", "covariance"])
    assert (got.mode_probabilities == [1, 0]).all()


@each_library
@each_rule
def test_metres_beside_radians_give_the_right_weights(library, rule):
    variances, z = np.array([[1e4, 1e-8], [1e4, 1e-6]]), [50, 5e-4]
    likelihoods = norm.pdf(z, scale=np.sqrt(variances)).prod(1)
    got = track(still(variances.tolist()), one_run(z), f"imm-{rule}", library)
    np.testing.assert_allclose(got.mode_probabilities[0, 0], likelihoods / likelihoods.sum())


@each_library
def test_the_components_present_update_and_the_innovation_is_the_mixtures(library):
    got = track(still([[1.0, 1.0], [4.0, 9.0]]), one_run([NAN, 2]), "gpb2", library)
    assert got.log_likelihood[0, 0] == pytest.approx(np.log(norm.pdf(2, scale=[1, 3]).mean()))
    np.testing.assert_allclose(got.innovation[0, 0], [NAN, 2 / np.sqrt(5)])


@each_library
@each_rule
def test_crossing_the_back_bearing_mirrors_crossing_the_front(library, rule):
    """The turn rate is also zero, and the first mode's covariance singular."""
    z = measured(radar(1000.0))
    assert z[0, :, 1].min() < 0 < z[0, :, 1].max()
    behind = np.stack([z[..., 0], np.angle(-np.exp(-1j * z[..., 1]))], -1)
    front, back = (track(radar(x), each, f"imm-{rule}", library) for x, each in ((1000.0, z), (-1000.0, behind)))
    np.testing.assert_allclose(back.mean * [-1, -1, 1, 1, -1], front.mean, 1e-9, 1e-9)
    np.testing.assert_allclose(back.mode_probabilities, front.mode_probabilities, 1e-9)


@each_library
@each_rule
def test_a_far_origin_changes_nothing(library, rule):
    z, far = measured(radar(1000.0, rate=0.02)), 6.4e6
    near = track(radar(1000.0, rate=0.02), z, f"imm-{rule}", library)
    moved = track(radar(1000.0 + far, far, (far, far), rate=0.02), z, f"imm-{rule}", library)
    np.testing.assert_allclose(moved.mean - [far, 0, far, 0, 0], near.mean, 0, 1e-6)
    np.testing.assert_allclose(moved.covariance, near.covariance, 1e-6, 1e-6)


@each_library
def test_uneven_steps_reach_the_model(library):
    mode = {"name": "cv", "model": "constant-velocity", "q": 0.0}
    scenario = changed(
        modes=[mode], transition=[[1]], dt=[1, 0.25, 3], steps=3, prior={"mean": [0, 2], "variances": [0, 0]}
    )
    assert track(scenario, one_run(NAN, NAN, NAN), "ukf", library).mean[0, :, 0].tolist() == [2, 2.5, 8.5]


def test_a_long_run_on_stone_soup_can_be_pickled():
    scenario = changed(steps=300)
    got = track(scenario, measured(scenario), "kf-move", "stonesoup")
    assert type(got.mean) is np.ndarray
    assert_same(pickle.loads(pickle.dumps(got)), track(scenario, measured(scenario), "kf-move", "filterpy"))


@each_library
def test_a_singular_innovation_loses_the_run_only(library):
    got = track(still([[0.0], [0.0]]), np.array([[[1.0]], [[NAN]]]), "imm", library)
    assert list(got.failures) == [0] and np.isnan(got.mean[0]).all() and got.mean[1] == 0
