"""Clutter and targets have the distributions that the scenario states."""

import numpy as np
import pytest
import tomli_w
from scenes import CV, SQUARE, many, scene
from scipy import stats

import trackeval
from trackeval.models.simulation import Simulator


def test_clutter_is_poisson_and_uniform_and_leaves_the_target_as_it_was():
    far = {"mean": [1000, 0, 0, 0], "variances": [1, 1, 1, 1]}
    block, clear = (trackeval.simulate(scene(0.8, rate, prior=far), runs=400) for rate in (3, 0))
    z, frame = block.scans.z, block.scans.frames()
    real = z[:, 0] > 500
    np.testing.assert_array_equal(block.truth, clear.truth)
    np.testing.assert_array_equal(z[real], clear.measurements[~np.isnan(clear.measurements[..., 0])])
    counts = np.bincount(frame[~real], minlength=4000)
    assert counts.mean() == pytest.approx(3, abs=0.1) and counts.var() == pytest.approx(3, abs=0.25)
    assert all(stats.kstest(column, stats.uniform(-20, 40).cdf).pvalue > 1e-3 for column in z[~real].T)


def test_the_order_of_a_scan_says_nothing():
    starts = [{"start": [1000 * (i + 1), 0, 0, 0]} for i in range(2)]
    scans = trackeval.simulate(many(1.0, 2, truth={"targets": starts}), runs=600).scans
    origin = np.rint(scans.z[:, 0] / 1000).astype(int)
    of_four = origin[np.diff(scans.offsets)[scans.frames()] == 4].reshape(-1, 4)
    orders, counts = np.unique(of_four, axis=0, return_counts=True)
    assert len(orders) == 12 and stats.chisquare(counts).pvalue > 1e-3


def test_each_sensor_has_clutter_in_its_own_space():
    radar = {"model": "range-bearing", "sigma": [1, 0.01], "clutter": {"rate": 4, "region": [[50, 60], [3, 3.5]]}}
    camera = {"model": "position", "sigma": 1, "detection": 0.5, "clutter": {"rate": 1, "region": SQUARE}}
    scans = trackeval.simulate(scene(sensors=[radar, camera]), runs=200).scans
    assert np.bincount(scans.sensor) / 2000 == pytest.approx([5, 1.5], rel=0.05)
    np.testing.assert_array_equal(np.isnan(scans.z), np.repeat(np.eye(2)[1 - scans.sensor], 2, axis=1))
    bearing = scans.z[scans.z[:, 0] > 50, 1]
    assert np.abs(bearing).max() <= np.pi and (bearing < -2.7).mean() == pytest.approx((3.5 - np.pi) / 0.5, abs=0.03)


def test_targets_are_born_die_and_jump_as_stated():
    keys = {"modes": [CV, CV | {"name": "fast", "q": 4.0}], "transition": [[0.9, 0.1], [0.3, 0.7]]}
    targets = trackeval.simulate(many(**keys), runs=1500).targets
    expected = 3 * 0.95 ** np.arange(10) + 0.1 * (1 - 0.95 ** np.arange(10)) / 0.05
    np.testing.assert_allclose(np.diff(targets.offsets).reshape(-1, 10).mean(axis=0), expected, rtol=0.05)

    key = targets.frames() // 10 * 1000 + targets.id
    order = np.argsort(key, kind="stable")
    before, after = (order[part][np.diff(key[order]) == 0] for part in (slice(-1), slice(1, None)))
    mode, push = targets.mode_probabilities.argmax(axis=1), targets.mean[after, 1] - targets.mean[before, 1]
    assert [mode[after][mode[before] == j].mean() for j in (0, 1)] == pytest.approx([0.1, 0.7], abs=0.015)
    assert [push[mode[after] == j].var() for j in (0, 1)] == pytest.approx([0.1, 4], rel=0.05)


def test_scripted_targets_pass_through_their_states():
    turn = {"name": "left", "model": "turn", "rate": np.pi / 2, "q": 1.0}
    script = [{"mode": "cv", "steps": 2}, {"mode": "left", "steps": 1}, {"mode": "cv", "steps": 1}]
    given = [{"start": [0, 1, 0, 0], "first": 2, "last": 6, "script": script}]
    given.append({"start": [9, 2, 0, 0], "at": 8, "last": 4, "script": script[:1]})
    scenario = many(modes=[CV, turn], transition=[[0.5, 0.5]] * 2, truth={"targets": given, "noise": False})
    targets = trackeval.simulate(scenario, runs=1).targets
    assert targets.frames()[targets.id == 0].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(targets.mean[targets.id == 0][:, [1, 3]], [[1, 0]] * 2 + [[0, 1]] * 3, atol=1e-12)
    np.testing.assert_allclose(targets.mean[targets.id == 1][:, 0], [-5, -3, -1, 1])


def test_recorded_targets_live_from_their_first_row_to_their_last(tmp_path):
    (tmp_path / "ships.csv").write_text("time,track,x,y\n10,a,0,0\n11.5,b,5,5\n14,a,8,4\n16,b,5,14\n")
    (tmp_path / "base.toml").write_text(tomli_w.dumps(many().document()))
    (tmp_path / "ships.toml").write_text(
        'extends = "base.toml"\nscore = ["x", "y"]\ntruth.recording.file = "ships.csv"'
    )
    targets = trackeval.simulate(tmp_path / "ships.toml", runs=1).targets
    assert np.diff(targets.offsets).tolist() == [1, 1, 2, 2, 2, 1, 1]
    np.testing.assert_allclose(targets.mean[targets.frames() == 3], [[6, 3], [5, 8]])


@pytest.mark.parametrize(("dt", "steps"), [(10, 11), ([10], 11), ([5, 25], 7)])
def test_a_sensor_s_path_and_the_scans_keep_the_time_of_recorded_targets(tmp_path, dt, steps):
    """The sensor sails beside the ship."""
    (tmp_path / "ships.csv").write_text("time,track,x,y\n0,a,0,100\n100,a,1000,100\n")
    (tmp_path / "own.csv").write_text("time,x,y\n0,0,0\n100,1000,0\n")
    document = many(dt=dt).document()
    del document["steps"]
    document["sensor"] = {"model": "range", "sigma": 1e-9, "at": {"file": str(tmp_path / "own.csv")}}
    block = trackeval.simulate(document | {"truth": {"recording": {"file": str(tmp_path / "ships.csv")}}}, runs=1)
    assert block.scans.steps == steps
    np.testing.assert_allclose(block.scans.z.ravel(), [100] * steps)


@pytest.mark.parametrize("change", ["dt", "sensor"])
def test_a_scenario_that_extends_a_recorded_one_equals_the_same_in_one_file(tmp_path, change):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "ships.csv").write_text("time,track,x,y\n500,a,0,100\n600,a,1000,100\n")
    (tmp_path / "own.csv").write_text("time,x,y\n400,-1000,0\n700,2000,0\n")
    base = many(dt=10).document() | {"truth": {"recording": {"file": "ships.csv"}}}
    del base["steps"]
    (tmp_path / "base" / "ships.toml").write_text(tomli_w.dumps(base))
    sensor = {"model": "range", "sigma": 1, "at": {"file": str(tmp_path / "own.csv")}}
    changes = {"name": "mine", change: {"dt": 5, "sensor": sensor}[change]}
    (tmp_path / "mine.toml").write_text(tomli_w.dumps(changes | {"extends": "base/ships.toml"}))
    whole = base | changes | {"truth": {"recording": {"file": str(tmp_path / "base" / "ships.csv")}}}
    expected = trackeval.load_scenario(whole).document()
    assert expected["steps"] == (21 if change == "dt" else 11)
    assert trackeval.load_scenario(tmp_path / "mine.toml").document() == expected
    assert trackeval.load_scenario(changes | {"extends": tmp_path / "base" / "ships.toml"}).document() == expected


@pytest.mark.parametrize("name", ["pda-clutter", "coalescence", "maneuvering-targets"])
def test_a_run_is_the_same_in_any_block(name):
    simulator = Simulator(trackeval.load_scenario(name, steps=8), 1)
    np.testing.assert_array_equal(simulator.block(0, 9).scans[5:7].z, simulator.block(5, 2).scans.z)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sensor": {"model": "position", "sigma": 1, "clutter": {"rate": 1, "region": [[0, 1]]}}}, "clutter.region"),
        (
            {"sensor": {"model": "position", "sigma": 1, "clutter": {"rate": 1, "region": [[1, 0]] * 2}}},
            "low the smaller",
        ),
        ({"targets": {"survival": 0.9}}, "say where targets appear"),
        ({"targets": {"births": [{"rate": 1, "mean": [0, 0]}]}}, r"births\[0\].mean"),
        ({"truth": {"targets": [{"start": [0] * 4, "first": 3, "last": 2}]}}, "comes before"),
        ({"truth": {"start": [0] * 4}}, "is for one target"),
    ],
)
def test_bad_scenarios(keys, said):
    with pytest.raises(trackeval.InputError, match=said):
        many(**keys)


@pytest.mark.parametrize("targets", [{}, {"targets": {"known": [{}]}}], ids=["one", "many"])
@pytest.mark.parametrize(
    ("f", "h", "said"),
    [
        ("x - sqrt({})", "x", r"made: at step \d+, modes\[0\].f"),
        ("x - 1", "sqrt({})", r"measured: at step \d+, sensor.h"),
    ],
)
def test_a_truth_that_leaves_a_domain_is_refused_with_the_cause_and_the_remedy(targets, f, h, said):
    def simulated(argument):
        keys = {"modes": [{"name": "fall", "f": f.format(argument), "Q": [[0.01]]}], "state": ["x"], "steps": 10}
        keys |= {"sensor": {"h": h.format(argument), "sigma": 1}, "prior": {"mean": [20], "variances": [30]}}
        return trackeval.simulate(keys | targets, runs=100, seed=3)

    with pytest.raises(trackeval.InputError, match=rf"run \d+ cannot be {said}\[0\]: sqrt\(x\) .* x = -.* seed 3.*max"):
        simulated("x")
    assert simulated("max(x, 0)").given.shape == (100, 10, 1)


def test_a_truth_that_comes_back_into_the_domain_is_refused_too():
    mode = {"name": "rise", "f": ["x + 1", "sqrt(x)"], "Q": [[0.01, 0], [0, 0.01]]}
    keys = {"state": ["x", "y"], "steps": 10, "modes": [mode], "sensor": {"h": "x", "sigma": 1}}
    with pytest.raises(trackeval.InputError, match=r"cannot be made: at step 1, modes\[0\].f\[1\]: sqrt\(x\)"):
        trackeval.simulate(keys | {"prior": {"mean": [1, 0], "variances": [1, 1]}}, runs=100)
