"""The references, against closed forms, the paper's own recursion and a particle filter."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trackeval
from trackeval.models.bound import NOISE_FLOOR, NoBoundError, cramer_rao
from trackeval.models.equation_table import Step
from trackeval.models.simulation import Simulator

PLANE = {"steps": 10, "state": ["x", "vx", "y", "vy"], "groups": {"position": ["x", "y"]}}
CV = {"name": "cv", "model": "constant-velocity", "q": 1.0}
BEARING = PLANE | {
    "prior": {"mean": [1000, 0, 0, 0], "variances": [1e6, 1, 1e6, 1]},
    "modes": [CV],
    "sensor": {"model": "bearing", "sigma": 0.1},
}
TURN = {
    "steps": 12,
    "state": ["x", "vx", "y", "vy", "omega"],
    "prior": {"mean": [1000, 100, 1000, 0, -0.05], "variances": [100, 10, 100, 10, 1e-3]},
    "modes": [{"name": "turn", "model": "turn", "q": 1.0, "q_rate": 1e-4}],
    "sensor": {"model": "range-bearing", "sigma": [10, 0.01], "detection": 0.8},
}


def drawn(scenario, runs=400):
    return Simulator(trackeval.load_scenario(scenario), 1).draw(0, runs)


def bound(scenario, runs=400):
    return cramer_rao(drawn(scenario, runs)).mean(axis=0)


def slopes(function, x):
    """By central differences."""
    return np.stack([(function(x + d) - function(x - d)) / 2e-5 for d in 1e-5 * np.eye(x.shape[-1])], axis=-1)


def by_the_paper(draw, added=0.0):
    """The recursion in its usual form, which needs the inverse of Q."""
    model, variances = draw.simulator.model, []
    motion, sensor = model.motions[0], model.sensors[0]
    J, before = np.linalg.inv(model.prior_covariance), draw.simulator.truth.starts(draw.streams)
    Q = motion.matrices(Step())[1]
    W = np.linalg.inv(Q + added * np.diag(np.diag(Q)))
    for x, z in zip(draw.states.swapaxes(0, 1), draw.exact.swapaxes(0, 1), strict=True):
        F, H = (
            slopes(lambda x: motion(x, Step()), before),
            slopes(lambda x: sensor(x, Step()), x) * np.isfinite(z)[..., None],
        )
        D11, D12 = (F.mT @ W @ F).mean(axis=0), -F.mean(axis=0).T @ W
        D22 = W + (H.mT @ np.linalg.inv(sensor.noise(Step())) @ H).mean(axis=0)
        J, before = D22 - D12.T @ np.linalg.solve(J + D11, D12), x
        variances.append(np.diag(np.linalg.inv(J)))
    return np.array(variances)


def test_information_is_averaged_and_then_inverted():
    np.testing.assert_allclose(bound(TURN), by_the_paper(drawn(TURN)), rtol=1e-4)


@pytest.mark.parametrize("mode", [{"rate": 0.1}, {"sigma_rate": 0.01}])
def test_a_singular_q_gives_the_bound_with_a_trace_of_noise_added(mode):
    scenario = TURN | {"modes": [{"name": "turn", "model": "turn", "sigma": 1.0} | mode]}
    if "rate" in mode:
        scenario |= {"state": PLANE["state"], "prior": {key: each[:4] for key, each in TURN["prior"].items()}}
    np.testing.assert_allclose(bound(scenario), by_the_paper(drawn(scenario), NOISE_FLOOR), rtol=0.01)


def test_a_particle_filter_does_not_beat_the_bound():
    draw, rng = drawn(BEARING, 200), np.random.default_rng(1)
    F, Q, _ = draw.simulator.model.motions[0].matrices(Step())
    particles = [1000, 0, 0, 0] + rng.normal(size=(200, 1500, 4)) * [1e3, 1, 1e3, 1]
    log_weights, squares = 0.0, []
    for x, z in zip(draw.states.swapaxes(0, 1), draw.block().measurements.swapaxes(0, 1), strict=True):
        particles = particles @ F.T + rng.normal(size=particles.shape) @ np.linalg.cholesky(Q).T
        off = (z - np.arctan2(particles[..., 2], particles[..., 0]) + np.pi) % (2 * np.pi) - np.pi
        log_weights = log_weights - off**2 / (2 * 0.1**2)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))[..., None]
        squares.append((((weights * particles).sum(axis=1) / weights.sum(axis=1) - x) ** 2).mean(axis=0))
    achieved, least = np.array(squares)[:, ::2].sum(axis=1), bound(BEARING, 1000)[:, ::2].sum(axis=1)
    assert np.sqrt(achieved.mean()) == pytest.approx(740, rel=0.12)  # each run's own inverse gives 988
    assert np.all(least < achieved)


@pytest.mark.parametrize("start", [{"start": [0, 3, 0, 1]}, {}])
def test_with_no_process_noise_it_is_a_straight_line_fit(start):
    prior, sensor = {"variances": [1e8] * 4}, {"model": "position", "sigma": 2.0}
    found = bound(PLANE | {"prior": prior, "modes": [CV], "sensor": sensor, "truth": {"noise": False} | start})
    k = np.arange(2, 11)
    np.testing.assert_allclose(found[1:, 0], 4 * (4 * k - 2) / (k * (k + 1)), rtol=1e-5)
    np.testing.assert_allclose(found[1:, 1], 4 * 12 / (k * (k * k - 1)), rtol=1e-5)


def test_a_scripted_path_has_the_bound_of_a_fit_to_its_start():
    draw = drawn(trackeval.load_scenario("bearings-only-fixed", 120), 2)
    model, truth = draw.simulator.model, draw.simulator.truth

    def path(start):
        states = [start]
        for index in truth.script[:120]:
            states.append(truth.motions[index](states[-1], Step(dt=0.01)))
        return np.array(states[1:])

    start = np.array(truth.table.start)
    H = slopes(lambda x: model.sensors[0](path(x), Step()).ravel(), start)
    G = slopes(lambda x: path(x)[-1], start)
    expected = G @ np.linalg.inv(np.linalg.inv(model.prior_covariance) + H.T @ H / 0.05**2) @ G.T
    np.testing.assert_allclose(cramer_rao(draw)[0, -1], np.diag(expected), rtol=1e-4)


def test_each_mode_sequence_has_its_own_bound():
    modes = [CV, CV | {"name": "wild", "q": 400.0}]
    radar = BEARING | {"sensor": {"model": "range-bearing", "sigma": [10, 0.01]}}
    radar["prior"] = {"mean": [5000, 0, 0, 0], "variances": [100] * 4}
    draw = drawn(radar | {"modes": modes, "transition": [[1, 0], [0, 1]]})
    alone = np.array([bound(radar | {"modes": [mode]}) for mode in modes])
    assert len(set(draw.modes[:10, 0])) == 2
    np.testing.assert_allclose(cramer_rao(draw), alone[draw.modes[:10, 0]], rtol=0.05)


def test_a_placed_path_that_leaves_its_model_has_no_bound():
    pushed = {"modes": [CV | {"acceleration": [0, -9.8]}]}
    truth = {"start": [500, 10, 0, 0], "noise": False, "placement": {"heading": 1.0}}
    assert np.isfinite(bound(BEARING | {"truth": truth})).all()
    with pytest.raises(NoBoundError, match="once placed"):
        bound(BEARING | pushed | {"truth": truth})


def test_the_folder_holds_every_reference(tmp_path):
    q, r = 2.0, 3.0
    walk = {"name": "walk", "F": [[1]], "Q": [[q]]}
    scenario = {"steps": 40, "state": ["x"], "prior": {"variances": [1]}, "modes": [walk]}
    options = {"rate": False, "information": False, "cross_check": False, "workers": 1, "window": "after:20"}
    trackeval.compare(scenario | {"sensor": {"H": [[1]], "R": [[r]]}}, "kf", 500, **options).save(tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/references.csv").set_index("reference")
    assert list(table.columns) == ["metric", "value", "low", "high", "note"]
    steady = np.sqrt((np.sqrt(q * q + 4 * q * r) - q) / 2)
    assert table.value[["pcrlb", "known-mode"]].tolist() == pytest.approx([steady] * 2)
    assert table.low["measurement"] < np.sqrt(r) < table.high["measurement"] < 1.05 * np.sqrt(r)


def test_format_1_keeps_its_references_but_calls_no_linearised_covariance_a_bound(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "measures/formats/1", tmp_path / "old")
    record = trackeval.load_result(folder).record
    assert record.reference("known-mode").value("rmse.position") == 0.7973691378806914
    assert record.reference("measurement").curves["rmse.position"].value.shape == (3,)
    content = json.loads((folder / "result.json").read_text())
    content["bound"]["note"] = "... told the true modes and linearised along each run's truth"
    (folder / "result.json").write_text(json.dumps(content))
    first = trackeval.load_result(folder).record.references[0]
    assert (first.name, first.bound, first.value("rmse.position")) == ("linearised", False, 0.7973691378806914)


def walk(f="x", h="x", **keys):
    mode, sensor = {"name": "walk", "f": f, "Q": [[1.0]]}, {"h": h, "sigma": 0.3}
    return {"steps": 20, "state": ["x"], "prior": {"variances": [1]}, "modes": [mode], "sensor": sensor} | keys


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        (walk(h="floor(x)"), r"sensor.h\[0\] jumps$"),
        (walk(f="x - sign(x)"), r"modes\[0\].f\[0\] jumps$"),
        (walk(h=lambda x: round(x[0], 2), steps=2), r"sensor.h\[0\] jumps$"),
        (walk(h="atan2(x, -1)"), "jumps by 2π, as if 'z' were missing from `angles`"),
        (walk(f="x + hypot(x, 0)/9", truth={"start": [0]}), "at step 1, the model has no finite slope"),
    ],
)
def test_a_model_that_is_not_continuous_has_no_bound(scenario, said):
    with pytest.raises(NoBoundError, match=said):
        bound(scenario)


@pytest.mark.parametrize("h", ["sign(x) * x**2", "max(x, 0) + 1e7", "tanh(1000*x)", "atan2(x, -1)"])
def test_a_kink_a_steep_slope_or_a_wrapped_angle_keeps_its_bound(h):
    assert np.isfinite(bound(walk(h=h, angles=["z"] * ("atan2" in h)))).all()


def test_the_bound_on_an_angle_is_for_its_wrapped_error():
    draw = drawn(walk(h="0", angles=["x"]), 20_000)
    np.testing.assert_allclose(cramer_rao(draw).mean(axis=0), (draw.states**2).mean(axis=0), rtol=0.03)
