"""Each way in that filters/examples shows gives the values of the same filter built in."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from systems import PARTS, assert_same, measured, random_system

import trackeval
from trackeval.presets import FILTERS

EXAMPLES = FILTERS / "examples"
SCENARIO = trackeval.load_scenario("example5", steps=8)


@pytest.fixture(scope="module")
def in_cpp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder; $with 'oddities'")
    subprocess.run(["c++", "-std=c++17", "-o", folder / "imm_cpp", EXAMPLES / "imm_cpp.cpp"], check=True)
    return shutil.copy(EXAMPLES / "imm_cpp.toml", folder)


def test_every_example_gives_the_built_in_values_and_beta(in_cpp):
    twins = {
        "imm_class.py:IMM": "imm",
        "with_filterpy.py:imm": "imm",
        "with_filterpy.py:fixed": "kf-move",
        "kalman_batch.py:kalman": "kf-move",
        "with_stonesoup.py:pair": "kf-move",
        "stonesoup_kalman.yaml": "kf-move",
        in_cpp: "imm",
    }
    filters = {"imm": "imm", "kf-move": "kf-move"} | {name: EXAMPLES / name for name in twins}
    result = trackeval.compare(SCENARIO, filters, runs=100, steps=3, cross_check=False, workers=1)
    summary = result.summary.set_index(["filter", "metric"])
    for name, twin in twins.items():
        metrics = ["rmse", "anees", "nci", "mi", "coverage", "failed_runs"] + ["mode_error"] * (twin == "imm")
        metrics += ["beta"] * (not name.endswith("fixed"))
        assert summary.value[twin][metrics].notna().all()
        np.testing.assert_allclose(summary.value[name][metrics], summary.value[twin][metrics], 1e-7, err_msg=name)
    fixed = summary.loc["with_filterpy.py:fixed", "beta"]
    assert np.isnan(fixed.value) and "do not change with the sensor's R" in fixed.note


def test_the_program_and_the_class_take_any_linear_system_and_misses(in_cpp):
    scenario = trackeval.load_scenario(random_system(1, 3).document() | {"transition": [[0.5, 0.3, 0.2]] * 3})
    z = measured(scenario, runs=5, missing=0.2)
    for name in (in_cpp, EXAMPLES / "imm_class.py:IMM"):
        assert_same(trackeval.track(scenario, z, name), trackeval.track(scenario, z, "imm"), parts=PARTS[:3])


def test_a_stone_soup_tracker_has_no_estimate_until_it_starts_a_track():
    z = np.arange(1.0, 9).reshape(1, 8, 1)
    z[0, :2] = np.nan
    got = trackeval.track(SCENARIO, z, EXAMPLES / "with_stonesoup.py:tracker")
    assert not got.failures and np.isnan(got.mean[0, :2]).all()
    assert got.mean[0, 2].tolist() == [3, 0]
    np.testing.assert_allclose(got.mean[0, -1], [8, 1], atol=0.05)


def test_the_starter_files_run_as_they_are(cli, tmp_path):
    status, out, _ = cli("init")
    assert status == 0
    run, test = (line.split()[1:] for line in out.splitlines()[-2:])
    assert cli(*run[:-1], 100, "--no-rate", "--no-cross-check", "--workers", 1, "--steps", 10).status == 0
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *test], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "my_filter.py").write_text("mine")
    status, _, err = cli("init")
    assert status == 2 and "my_filter.py exists" in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert cli("init", "new/folder").status == 0 and len(list(tmp_path.glob("new/folder/*"))) == 3
