import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trackeval

CASE = Path(__file__).parents[1] / "cases" / "three-modes"


def python(code):
    """-P keeps a checkout in the current folder from hiding the installed package."""
    return subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout


def test_help_loads_nothing_heavy():
    code = """
import sys
from trackeval.cli import main
try:
    main(["--help"])
except SystemExit:
    print(sorted({"numba", "stonesoup", "matplotlib", "numpy", "pandas"} & sys.modules.keys()))
"""
    assert python(code).endswith("[]\n")


def test_a_second_process_compiles_nothing():
    trackeval.compare("example5", runs=100, steps=10, cross_check=False, workers=1)
    code = """
from numba.core import event
import trackeval
with event.install_recorder("numba:compile") as compiled:
    trackeval.compare("example5", ["gpb1", "mht3"], runs=70, steps=12, cross_check=False, workers=1)
print([entry.data["dispatcher"] for _, entry in compiled.buffer])
"""
    assert python(code) == "[]\n"


def test_list_names_the_presets(cli):
    out = cli("list").out
    assert all(name in out for name in ("example5", "maneuver-3d", "gpb2", "mhtK"))


def test_simulate_writes_what_run_uses(cli, tmp_path):
    assert cli("simulate", "example5", "--runs", 450, "--steps", 3, "--seed", 5, "--out", "data").status == 0
    block = trackeval.simulate("example5", 450, seed=5, steps=3)
    truth, measurements = (pd.read_csv(tmp_path / "data" / f"{name}.csv") for name in ("truth", "measurements"))
    assert list(truth) == ["run", "step", "time", "x", "vx", "mode"]
    assert list(measurements) == ["run", "step", "time", "z"]
    assert truth.iloc[-1, :3].tolist() == [449, 3, 3.0]
    np.testing.assert_allclose(truth[["x", "vx"]], block.truth.reshape(-1, 2), rtol=1e-12)
    np.testing.assert_array_equal(truth["mode"] == "move", block.modes.ravel())


def test_track_writes_every_column(cli, tmp_path):
    outcome = cli("track", CASE / "scenario.toml", CASE / "measurements.csv", "--filter", "gpb2", "--out", "e.csv")
    assert "NIS" in outcome.out
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "e.csv"), pd.read_csv(CASE / "gpb2.csv"), check_dtype=False, rtol=1e-9
    )


def test_track_follows_each_runs_own_clock(cli, tmp_path):
    (tmp_path / "z.csv").write_text("run,time,zx,zy\na,0.1,0,0\na,0.35,1,0\na,3,2,1\nb,7,0,1\nb,7.05,,\n")
    assert cli("track", "cv-ca", "z.csv", "--filter", "imm", "--out", "e.csv").status == 0
    written = pd.read_csv(tmp_path / "e.csv")
    expected = trackeval.track("cv-ca", [[[0, 0], [1, 0], [2, 1]]], times=[0.1, 0.35, 3])
    assert written.run.tolist() == list("aaabb")
    np.testing.assert_allclose(written.x[:3], expected.mean[0, :, 0])


def test_track_refuses_times_that_the_matrices_do_not_hold_for(cli, tmp_path):
    (tmp_path / "z.csv").write_text("time,z\n1,0\n2,1\n2.5,2\n")
    outcome = cli("track", "example5", "z.csv", "--filter", "imm", "--out", "e.csv")
    assert outcome.status == 2
    assert "z.csv: run 0: step 3 comes 0.5 after" in outcome.err
    assert not (tmp_path / "e.csv").exists()


@pytest.mark.parametrize(
    "z", [np.zeros((3, 4)), np.zeros((3, 4, 2)), np.zeros((0, 4, 1)), np.full((1, 1, 1), np.inf), "text"]
)
def test_track_refuses_other_shapes(z):
    with pytest.raises(trackeval.InputError, match="measurements"):
        trackeval.track("example5", z)


def test_track_takes_any_layout_and_type():
    z = np.arange(3 * 17).reshape(17, 3, 1)
    expected = trackeval.track("example5", z.astype(float)).mean
    for same in (
        z,
        z.tolist(),
        z.astype("f4"),
        z.astype(">f8"),
        np.asfortranarray(z, float),
        z[::-1].astype(float)[::-1],
    ):
        np.testing.assert_array_equal(trackeval.track("example5", same).mean, expected)
    masked = trackeval.track("example5", np.ma.masked_equal(z, 4)).mean
    np.testing.assert_array_equal(masked, trackeval.track("example5", np.where(z == 4, np.nan, z)).mean)


def test_a_scenarios_name_is_not_a_path(cli, tmp_path):
    (tmp_path / "s.toml").write_text('extends = "example5"\nname = "../out"\nsteps = 5')
    assert cli("run", "s.toml", "--runs", 1, "--no-cross-check", "--workers", 1).status == 0
    assert (tmp_path / "results" / "___out" / "report.html").exists()


def test_a_component_that_a_tracker_does_not_estimate_is_never_scored_as_zero(cli, tmp_path):
    (tmp_path / "raw.py").write_text("def raw(measurements):\n    return measurements")
    (tmp_path / "raw.toml").write_text('python = "raw.py:raw"\nstate_names = ["x"]')
    arguments = ["run", "example5", "--filter", "raw.toml", "--runs", 400, "--steps", 20, "--no-rate", "--workers", 1]
    outcome = cli(*arguments)
    assert outcome.status == 2
    assert "raw: it estimates x, and not vx" in outcome.err
    assert cli(*arguments, "--score", "x", "--out", "r").status == 0
    summary = trackeval.load_result("r").summary.set_index("metric").value
    assert summary["rmse"] == summary["rmse.position"] == pytest.approx(1, abs=0.03)
    assert "rmse.velocity" not in summary
