"""Models that users write: what they mean, what they refuse, and that everything works on them."""

import json
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.integrate import solve_ivp

import trackeval
from trackeval import limits
from trackeval.kernels.arrays import load, matrix, store, vector
from trackeval.kernels.equations import evaluate
from trackeval.models.equation_table import Step
from trackeval.models.formulas.parsing import FUNCTIONS

GROWTH = trackeval.load_scenario("growth", steps=12).document()
NOISE = np.random.default_rng(0)
QUICK = {"runs": 32, "rate": False, "information": False, "cross_check": False, "workers": 1}


def growth(f=None, h=None, **keys):
    mode, sensor = GROWTH["modes"][0], GROWTH["sensor"]
    return GROWTH | {"modes": [mode | {"f": f or mode["f"]}], "sensor": sensor | {"h": h or sensor["h"]}} | keys


def plane(sensor, **keys):
    mode = {"name": "cv", "model": "constant-velocity", "q": 0.1}
    prior = {"mean": [100, 3, 50, -1], "variances": [25, 1, 25, 1]}
    return {"steps": 10, "state": ["x", "vx", "y", "vy"], "prior": prior, "modes": [mode], "sensor": sensor} | keys


def refusal(scenario):
    with pytest.raises(trackeval.InputError) as raised:
        trackeval.simulate(scenario, 2)
    return str(raised.value)


def assert_same(one, other, tolerance=1e-8):
    assert not one.failures and not other.failures
    for part in ("mean", "covariance", "mode_probabilities"):
        np.testing.assert_allclose(getattr(one, part), getattr(other, part), tolerance, tolerance, err_msg=part)


EVERY_FUNCTION = {
    "sin(3*a) + cos(40*b) + tan(a)": lambda a, b: math.sin(3 * a) + math.cos(40 * b) + math.tan(a),
    "asin(a) + arccos(b) * atan(a/b)": lambda a, b: math.asin(a) + math.acos(b) * math.atan(a / b),
    "sinh(a) + cosh(b) + tanh(900*a) + tanh(b)": lambda a, b: (
        math.sinh(a) + math.cosh(b) + math.tanh(900 * a) + math.tanh(b)
    ),
    "exp(a) + log(abs(b)) + log10(2 + a) + sqrt(1 + b)": lambda a, b: (
        math.exp(a) + math.log(abs(b)) + math.log10(2 + a) + math.sqrt(1 + b)
    ),
    "sign(a) + floor(5*b) + wrap(9*a)": lambda a, b: np.sign(a) + math.floor(5 * b) + math.remainder(9 * a, math.tau),
    "sinc(a) + sin_over(7*b)": lambda a, b: math.sin(math.pi * a) / (math.pi * a) + math.sin(7 * b) / (7 * b),
    "atan2(a, b) + hypot(a, b) + min(a, b) - 2*max(a, 0)": lambda a, b: (
        math.atan2(a, b) + math.hypot(a, b) + min(a, b) - 2 * max(a, 0)
    ),
    "where(a >= 0, sqrt(a), -b^3) + 2**a + (2 + a)**b + b**n + (1 + a)**-1.5": lambda a, b: (
        (math.sqrt(a) if a >= 0 else -(b**3)) + 2**a + (2 + a) ** b + b**3 + (1 + a) ** -1.5
    ),
}


@njit
def on_lanes(g, states, values, slopes):
    x, y, J = vector(2), vector(8), matrix(8, 2)
    x[0], x[1] = load(states, (0, 0)), load(states, (1, 0))
    evaluate(g, 0, 0, x, y, J)
    for row in range(8):
        store(values, (row, 0), y[row])
        for column in range(2):
            store(slopes, (row, column, 0), J[row, column])


@given(st.integers(0, 10**6))
def test_every_function_and_its_slope_in_numpy_and_compiled(seed):
    assert all(f"{name}(" in " ".join(EVERY_FUNCTION).replace("arc", "a") for name in FUNCTIONS)
    sensor = {"h": list(EVERY_FUNCTION), "sigma": [1] * 8}
    modes = [{"name": "still", "F": np.eye(2).tolist(), "Q": np.eye(2).tolist()}]
    scenario = {"steps": 1, "state": ["a", "b"], "constants": {"n": 3}, "prior": {"variances": [1, 1]}}
    model = trackeval.load_scenario(scenario | {"modes": modes, "sensor": sensor}).model()
    x = np.random.default_rng(seed).uniform(-0.9, 0.9, (16, 2))

    def plain(x):
        return np.array([[each(*point) for each in EVERY_FUNCTION.values()] for point in x])

    differences = np.stack([(plain(x + step) - plain(x - step)) / 2e-8 for step in 1e-8 * np.eye(2)], axis=-1)
    values, slopes = np.empty((8, 16)), np.empty((8, 2, 16))
    on_lanes(model.tabulated[1].tables, x.T, values, slopes)
    for y, J in (model.sensors[0].evaluate(x, Step(), True), (values.T, np.moveaxis(slopes, -1, 0))):
        np.testing.assert_allclose(y, plain(x), rtol=1e-12, atol=1e-12)
        np.testing.assert_allclose(J, differences, rtol=1e-5, atol=1e-5)


def test_a_linear_model_as_formulas_equals_its_matrices():
    matrices = trackeval.load_scenario("example5", steps=30).document()
    hold, move = ({key: mode[key] for key in ("name", "Q")} for mode in matrices["modes"])
    modes = [hold | {"f": ["x", "vx"]}, move | {"dxdt": ["vx", 0]}]
    formulas = matrices | {"modes": modes, "sensor": {"h": "x", "R": [["2*dt - 1"]]}}
    assert trackeval.load_scenario(formulas).model().linear
    z = trackeval.simulate(matrices, 4).measurements
    np.testing.assert_allclose(trackeval.simulate(formulas, 4).measurements, z, rtol=1e-12)
    for name in ("imm", "gpb2-ukf", "mht4"):
        assert_same(trackeval.track(formulas, z, name), trackeval.track(matrices, z, name), 1e-11)


def test_continuous_time_with_a_forcing_term_is_scipys_solution():
    mode = {"name": "forced", "dxdt": "-x**3 + sin(a*t/10)", "substeps": 200, "Q": [[0]]}
    scenario = GROWTH | {"dt": [0.5, 1.0], "modes": [mode], "truth": {"start": [2.0]}}
    block = trackeval.simulate(scenario, 1)
    solved = solve_ivp(
        lambda t, x: -(x**3) + np.sin(2.5 * t), (0, 9), [2.0], t_eval=block.times, rtol=1e-11, atol=1e-12
    )
    np.testing.assert_allclose(block.truth[0], solved.y.T, atol=1e-7)
    model = trackeval.load_scenario(scenario).model()
    np.testing.assert_allclose(
        model.motions[0](block.truth[:, :-1], model.clock.take(slice(1, None))), block.truth[:, 1:]
    )


def test_noise_that_changes_with_time_reaches_the_truth_and_the_filter():
    walk = {"modes": [{"name": "walk", "f": "x", "Q": [["k"]]}], "sensor": {"h": "x", "sigma": "a/t"}}
    block, variance = trackeval.simulate(GROWTH | walk, 4000), 5.0
    np.testing.assert_allclose((block.measurements - block.truth).std(axis=0)[:, 0], 25 / block.times, rtol=0.05)
    np.testing.assert_allclose(np.diff(block.truth[..., 0]).var(axis=0), np.arange(2, 13), rtol=0.1)
    for k in range(1, 13):
        variance = 1 / (1 / (variance + k) + (k / 25) ** 2)
    found = trackeval.track(GROWTH | walk, block.measurements[:1], "kf@stonesoup")
    assert found.covariance[0, -1, 0, 0] == pytest.approx(variance)


def test_a_moving_sensor_by_formula_and_by_a_recorded_path(tmp_path):
    (tmp_path / "own.csv").write_text("time,x,y\n-1,-20,9\n4,80,4\n12,240,-4\n")
    radar = {"model": "range-bearing", "range_rate": True, "sigma": [1e-9] * 3}
    block = trackeval.simulate(plane(radar | {"at": ["20*t", "8 - k"]}), 2)
    relative = block.truth[..., 0] + 1j * block.truth[..., 2] - (20 * block.times + 1j * (8 - block.times))
    closing = ((block.truth[..., 1] - 20 + 1j * (block.truth[..., 3] + 1)) * relative.conj()).real / abs(relative)
    np.testing.assert_allclose(
        block.measurements, np.stack([abs(relative), np.angle(relative), closing], -1), atol=1e-7
    )
    recorded = trackeval.load_scenario(plane(radar | {"at": {"file": str(tmp_path / "own.csv")}}))
    stored = json.loads(json.dumps(recorded.document()))
    (tmp_path / "own.csv").unlink()
    np.testing.assert_allclose(trackeval.simulate(stored, 2).measurements, block.measurements, atol=1e-7)
    assert "the path goes from t = -1 to 12, but the sensor measures from t = 1 to 13" in refusal(
        stored | {"steps": 13}
    )


def test_ranges_from_three_places_start_a_track():
    sensors = [{"model": "range", "at": at, "sigma": 1e-6} for at in ([0, 0], [300, 0], [0, 300])]
    scenario = plane(None, sensors=sensors)
    scenario["prior"] |= {"initialise": "one-point"}
    block = trackeval.simulate(scenario, 3, steps=1)
    np.testing.assert_allclose(
        trackeval.track(scenario, block.measurements, "ekf").mean[..., ::2], block.truth[..., ::2]
    )


@pytest.mark.parametrize("name", ["imm-ekf", "gpb1-ukf", "gpb2-ckf", "mht4-ukf"])
def test_a_heading_that_crosses_the_half_turn_changes_nothing(name):
    """Turned by half a circle, the same runs keep their heading near 0, where nothing wraps."""
    car = trackeval.load_scenario("ctrv", steps=15).document()
    wrapping = car["modes"][0] | {"name": "other", "Q": np.diag([0.1, 0.1, 1, 0.01, 0.01]).tolist()}
    car |= {"modes": [*car["modes"], wrapping], "transition": [[0.8, 0.2], [0.3, 0.7]]}
    west, east = (
        car | {"prior": {"mean": [x, 0, 8, heading, 0], "variances": [1, 1, 1, 0.01, 0.01]}}
        for x, heading in ((-50, np.pi), (50, 0))
    )
    z = trackeval.simulate(west, 8).measurements
    turned = z * [-1, -1, 1, 1, 1] - [0, 0, 0, np.pi, 0] * np.sign(z[..., 3:4])
    crossing, plain = trackeval.track(west, z, name), trackeval.track(east, turned, name)
    assert (np.abs(np.diff(crossing.mean[..., 3])) > 6).any()
    np.testing.assert_allclose(np.exp(1j * crossing.mean[..., 3]), -np.exp(1j * plain.mean[..., 3]), atol=1e-8)
    np.testing.assert_allclose(crossing.covariance[..., 3, 3], plain.covariance[..., 3, 3], atol=1e-8)
    for library in ("filterpy", "stonesoup"):
        assert_same(trackeval.track(west, z[:1], name), trackeval.track(west, z[:1], f"{name}@{library}"), 1e-7)


def test_the_cross_check_takes_plus_and_minus_pi_for_one_angle():
    modes = [{"name": f"m{q}", "f": ["a", "0.9*b + sin(b)"], "Q": [[0.01, 0], [0, q]]} for q in (0.1, 1)]
    scenario = {
        "steps": 9,
        "state": ["a", "b"],
        "angles": ["a"],
        "modes": modes,
        "transition": [[0.9, 0.1], [0.1, 0.9]],
    }
    scenario |= {"prior": {"mean": [np.pi, 0], "variances": [0.1, 1]}, "sensor": {"h": "b", "sigma": 0.1}}
    checks = trackeval.compare(scenario, "imm", **QUICK | {"cross_check": True}).record.cross_checks
    assert checks and all(each.disagreement < 1e-9 and not each.note for each in checks)


def test_a_start_that_is_searched_for_from_the_sensors_place_says_what_to_do():
    scenario = plane({"h": ["hypot(x, y)", "atan2(y, x)"], "sigma": [1, 0.01]})
    scenario["prior"] = {"variances": [1e4] * 4, "initialise": "two-point"}
    with pytest.raises(trackeval.InputError, match=r"a prior\.mean near the target"):
        trackeval.track(scenario, np.ones((1, 10, 2)), "ekf")


def test_numbers_and_constants_are_not_compiled_in():
    other = growth("x/3 + a*x/(1.5 + x**2) + 7*sin(k*t)", "x**2/21", constants={"a": 2})
    names = [
        [each.tables.compiled_in for each in trackeval.load_scenario(s).model().tabulated] for s in (GROWTH, other)
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize(
    ("formula", "said", "points_at"),
    [
        ("x/2 + aa*x", "unknown name 'aa'. Did you mean 'a'?", "aa"),
        ("x + sine(x)", "unknown function 'sine'. Did you mean 'sin", "sine"),
        ("x + atan2(x)", "atan2 takes 2 values, not 1", "atan2"),
        ("x + (2*x", "this is not a formula", "(2"),
        ("x + 2 x", "this is not a formula", ""),
        ("x + (x > 1)", "a comparison goes first in where", "x >"),
        ("x + __import__('os').getpid()", "holds only numbers, names", "__import__"),
        ("x + x.__class__", "holds only numbers, names", "x._"),
        ("x + [c for c in ()]", "holds only numbers, names", "[c"),
        ("x + (lambda: 1)()", "holds only numbers, names", "(lambda"),
        ("x + 'text'", "holds only numbers, names", "'text"),
        ("x + eval(x)", "unknown function 'eval'", "eval"),
        ("sin(" * 150 + "x" + ")" * 150, "nested deeper than the limit", ""),
        ("(" * 8 + "(x + x)" + "**8)" * 8, "above the limit of 5,000 terms", ""),
    ],
)
def test_a_fault_in_a_formula_is_pointed_at(formula, said, points_at):
    first, shown, caret = refusal(growth(formula)).split("\n")
    assert first.startswith("scenario: modes[0].f[0]: ") and said in first
    assert shown[caret.index("^") :].startswith(points_at)


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        (growth(["x", "x"]), "modes[0].f: needs 1 formulas, one for each component, but has 2"),
        (growth(h=["x", "x"]), "sensor.h: needs 1 formulas"),
        (growth("x" + "+x" * limits.FORMULA_CHARACTERS), "longer than the limit"),
        (growth("-" * 9000 + "x"), "nested too deeply"),
        (growth("x + 9**9**9**9"), "9**9**9 has no finite value"),
        (growth(constants={"a": 1, "k": 2}), "constants.k: needs a name"),
        (growth(angles=["heading"]), "angles: 'heading' is not in the state or the measurement"),
        (growth(dt=[1, 2]), "dt: the steps are uneven"),
        (growth(sensor={"h": "x", "R": [["x"]]}), "sensor.R[0][0]: unknown name 'x'"),
        (growth(sensor={"h": "x", "R": [["5 - k"]]}), "sensor.R: a covariance must be positive semi-definite"),
        (growth(sensor={"h": "b", "let": {"b": "c", "c": "b"}, "sigma": 1}), "`let` defines 'b' in terms of itself"),
        (growth(sensor={"h": "x", "let": {"a": "1"}, "sigma": 1}), "'a' has two meanings"),
        (growth(sensor={"model": "sonar", "sigma": 1}), "sensor.model: unknown model 'sonar'"),
        (
            growth(h="sqrt(x - 99)"),
            "the truth of run 0 cannot be measured: at step 1, sensor.h[0]: sqrt(x - 99) has no",
        ),
        (growth(lambda x, b: x), "modes[0].f: the function's parameter 'b' is not known"),
        (
            growth(lambda x: [1, 2]),
            "modes[0].f: the function raised ValueError('it gives 2 numbers, where 1 are needed')",
        ),
        (growth(lambda x, k=0.5: -k * x), "modes[0].f: k is the step's number, which would replace k=0.5"),
        (growth(lambda x: x + NOISE.normal()), "different values for the same"),
        (growth("0.9*x", "cos(x)", angles=["x"]), "modes[0].f[0]: 'x' wraps at ±π, but a whole turn of it changes"),
        (growth("x", "x", angles=["x"]), "changes 'z'. If 'z' is an angle too, add it to `angles`"),
        (growth("x", lambda x: math.sin(x[0] / 2), angles=["x"]), "sensor.h[0]: 'x' wraps at ±π"),
        (
            GROWTH | {"modes": [{"name": "stiff", "dxdt": "-99*x**3", "Q": [[1]]}]},
            "If the equations are fast or stiff, 4 `substeps` are too few",
        ),
        (growth({"python": "os.system"}), "this was the Python function 'os.system'"),
    ],
)
def test_a_model_that_makes_no_sense_is_refused(scenario, said):
    assert said in refusal(scenario)


@pytest.mark.parametrize("backend", ["compiled", "stonesoup"])
def test_leaving_a_domain_fails_that_run_alone_with_the_cause(backend):
    scenario = growth("x", "sqrt(x)", prior={"mean": [100], "variances": [100]})
    z = np.full((3, 12, 1), 10.0)
    z[1, 2] = -500
    found = trackeval.track(scenario, z, f"ekf@{backend}")
    assert list(found.failures) == [1] and np.isfinite(found.mean[[0, 2]]).all()
    assert found.failures[1].startswith("at step 4, sensor.h[0]: sqrt(x) has no finite value at x = -")


def test_numpy_functions_become_formulas():
    def f(x, k, a):
        return x / 2 + a * x / (1 + np.square(x)) + 8 * np.cos(1.2 * k)

    scenario = trackeval.load_scenario(growth(f, lambda x: [x[0] ** 2 / 20]))
    assert "cos" in json.dumps(scenario.document()["modes"])
    z = trackeval.simulate(scenario, 2).measurements
    assert_same(trackeval.track(scenario, z, "ekf"), trackeval.track(GROWTH, z, "ekf"))


def guarded(x):
    try:
        return x if x[0] < 30 else 30.0
    except TypeError:
        return x


@pytest.mark.parametrize("h", [guarded, lambda x: np.nan_to_num(np.sqrt(x + 20))])
def test_what_a_trace_misses_far_from_the_prior_is_not_lost(h):
    sensor = trackeval.load_scenario(growth(h=h)).model().sensors[0]
    for x in np.array([[-40.0], [40.0]]):
        with np.errstate(invalid="ignore"):
            assert sensor(x, Step()) == h(x)


def test_a_parameter_that_partial_has_set_is_not_filled():
    scenario = trackeval.load_scenario(growth(partial(lambda x, a, k: a * x + k, a=0.5)))
    assert scenario.model().motions[0](np.array([4.0]), Step(k=3)) == [5]


def test_matrices_norms_and_choices_are_traced():
    def h(x):
        position = np.array([[1, 0, 0, 0], [0, 0, 1, 0]]) @ x - np.array([3.0, 4.0])
        return np.linalg.norm(position), np.arctan2(1.0, position[0]), np.where(x[1] > 3, np.maximum(x[3], -1), 0)

    scenario = trackeval.load_scenario(plane({"h": h, "sigma": [1, 1, 1]}))
    assert all(isinstance(each, str) for each in scenario.sensor.h)
    x = np.array([6.0, 4, 8, -2])
    np.testing.assert_allclose(scenario.model().sensors[0](x, Step()), [5, math.atan2(1, 3), -1])


def branching(x, k, a):
    return x / 2 + a * x / (1 + x**2) + 8 * math.cos(1.2 * k) if x[0] < 1e9 else x


def test_a_function_that_cannot_be_traced_works_and_the_result_says_so(tmp_path, cli):
    scenario, z = growth(branching), trackeval.simulate(GROWTH, 2).measurements
    np.testing.assert_allclose(trackeval.simulate(scenario, 2).measurements, z, atol=1e-9)
    for name, tolerance in (("ekf", 1e-4), ("mht2-ukf", 1e-9), ("ckf@filterpy", 1e-9)):
        with pytest.warns(RuntimeWarning, match="much slower"):
            assert_same(trackeval.track(scenario, z, name), trackeval.track(GROWTH, z, name), tolerance)
    result = trackeval.compare(scenario, "ukf", **QUICK | {"cross_check": True})
    assert any("modes[0].f could not be turned into formulas (it branches" in note for note in result.record.notes)
    result.save(tmp_path / "result")
    outcome = cli("reproduce", "result")
    assert outcome.status == 2 and "the Python function 'branching'" in outcome.err


def test_ctrl_c_passes_through_compiled_code():
    def interrupted(x, k):
        if k == 13:
            raise KeyboardInterrupt
        return branching(x, k, 25)

    with pytest.raises(KeyboardInterrupt), pytest.warns(RuntimeWarning):
        trackeval.track(growth(interrupted), np.ones((1, 20, 1)), "ekf")


class Extended:
    def __init__(self, model):
        self.model, self.x, self.P = model, model.x0, model.P0

    def predict(self):
        F = self.model.f_jacobian(self.x)
        self.x, self.P = self.model.f(self.x), F @ self.P @ F.T + self.model.Q

    def update(self, z):
        H = self.model.h_jacobian(self.x)
        K = self.P @ H.T @ np.linalg.inv(H @ self.P @ H.T + self.model.R)
        self.x, self.P = self.x + K @ self.model.residual(z, self.model.h(self.x)), self.P - K @ H @ self.P


@pytest.mark.parametrize("name", ["growth", "ownship-bearings"])
def test_a_users_tracker_gets_the_model_of_the_step_at_hand(name, monkeypatch):
    monkeypatch.setenv("TRACKEVAL_IN_PROCESS", "1")
    z = trackeval.simulate(name, 2, steps=20).measurements
    np.testing.assert_allclose(trackeval.track(name, z, Extended).mean, trackeval.track(name, z, "ekf").mean, rtol=1e-6)


def test_a_constant_can_be_set_swept_tuned_and_guarded(tmp_path):
    swept = trackeval.sweep(GROWTH, "constants.a", [25, 250], "ukf", of="filters", **QUICK)
    right, wrong = (result.measure("ukf", "rmse").value for result in swept.results)
    assert wrong > right
    with pytest.raises(trackeval.InputError, match="there is no 'b'"):
        trackeval.compare(GROWTH, "ukf", parameters={"constants.b": 1}, **QUICK)
    trackeval.accept(swept.results[0], tmp_path / "baseline")
    assert trackeval.check(swept.results[0], tmp_path / "baseline")
    assert not trackeval.check(swept.results[1], tmp_path / "baseline")
    noise = trackeval.load_scenario("tdoa", steps=20).document()
    noise["prior"]["variances"] = [100, 1, 100, 1]  # so that the EKF is as good as exact
    start = {"family": "kf", "set": {"constants.sigma": 30}}
    tuned = trackeval.tune(noise, "constants.sigma", filter=start, runs=32, folds=2, workers=1)
    assert tuned.parameters["constants.sigma"] == pytest.approx(10, rel=0.1)


# At a = 0 and b = -400, the chain rule gives each of these 0/0 or ∞/∞.
SLOPES_AT_EDGES = {
    "a + sqrt(max(b, 0)) + asin(min(-b, 1))": (1, 0),
    "3*a + b*max(b, 0)**0.7": (3, 0),
    "a - a*hypot(a, b + 400)": (1, 0),
    "a**n + 2*a**(n - 2) + abs(a)**2.2": (2, 0),
    "b + a**10 + a**(-b)": (0, 1),
    "b + 1/(1 + exp(-5*b))": (0, 1),
    "max(a, -1) + exp(-b)/(1 + exp(-b))": (1, 0),
    "b*sin_over(hypot(a, b + 400)) + cosh(2*b)**-2": (0, 1),
}


def test_a_slope_that_exists_is_found_where_the_chain_rule_gives_none():
    sensor = {"h": list(SLOPES_AT_EDGES), "sigma": [1] * 8}
    modes = [{"name": "still", "F": np.eye(2).tolist(), "Q": np.eye(2).tolist()}]
    scenario = {"steps": 1, "state": ["a", "b"], "constants": {"n": 3}, "prior": {"variances": [1, 1]}}
    model = trackeval.load_scenario(scenario | {"modes": modes, "sensor": sensor}).model()
    x, values, slopes = np.tile([0.0, -400.0], (16, 1)), np.empty((8, 16)), np.empty((8, 2, 16))
    on_lanes(model.tabulated[1].tables, x.T, values, slopes)
    for J in (model.sensors[0].jacobian(x[0], Step()), slopes[..., 0]):
        np.testing.assert_allclose(J, list(SLOPES_AT_EDGES.values()), atol=1e-14)


@pytest.mark.parametrize("backend", ["compiled", "filterpy", "stonesoup"])
def test_a_slope_that_does_not_exist_fails_the_run_with_the_cause(backend):
    scenario = plane({"h": "hypot(x - 103, y - 49)", "sigma": 1})
    with pytest.raises(trackeval.TrackerError, match=r"at step 1, sensor.h\[0\] has no finite slope at x = 103,"):
        trackeval.track(scenario, np.ones((1, 10, 1)), f"ekf@{backend}")


def test_an_overflow_inside_a_library_fails_that_run_alone():
    z = np.ones((2, 12, 1))
    z[1, 0] = 420
    assert list(trackeval.track(growth("x", "exp(x)"), z, "ekf@filterpy").failures) == [1]
