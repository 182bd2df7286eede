import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trackeval
from trackeval.api.result import Result
from trackeval.presets import FILTERS

QUICK = {"rate": False, "cross_check": False, "workers": 1, "steps": 8}


@pytest.fixture(autouse=True)
def without_reports(monkeypatch):
    """Drawing is tested elsewhere, and would take most of the time here."""
    monkeypatch.setattr(Result, "report", lambda result, folder, workers=1: result.save(folder))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    trackeval.compare("example5", ["imm", "../truth=gpb2"], 120, 7, d_max=4, window="after:2", **QUICK).save(folder)
    return folder


@pytest.fixture
def paper(made, tmp_path):
    return shutil.copytree(made, tmp_path / "paper")


def edit(folder, change):
    content = json.loads((folder / "result.json").read_text())
    change(content["origin"])
    (folder / "result.json").write_text(json.dumps(content))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_gives_an_identical_summary_and_stays_untouched(cli, paper):
    before = contents(paper)
    outcome = cli("reproduce", paper, "--workers", 1)
    assert outcome.status == 0 and "identical" in outcome.out
    assert Path("results/paper-again/summary.csv").read_bytes() == (paper / "summary.csv").read_bytes()
    Path("link").symlink_to(paper)
    for out in (paper, "link", "paper/../paper"):
        assert cli("reproduce", paper / "result.json", "--out", out).status == 2
    assert contents(paper) == before


@pytest.mark.parametrize(("factor", "status"), [(1 + 1e-12, 0), (1.001, 1), (np.nan, 1)])
def test_only_rounding_may_differ(cli, paper, factor, status):
    summary = pd.read_csv(paper / "summary.csv")
    summary.loc[(summary["filter"] == "imm") & (summary.metric == "rmse"), "value"] *= factor
    summary.to_csv(paper / "summary.csv", index=False)
    outcome = cli("reproduce", paper, "--workers", 1)
    assert outcome.status == status
    assert ("imm, rmse: was" in outcome.out) == bool(status)


@pytest.mark.parametrize(("format", "share", "status"), [(2, 0.005, 0), (2, 0.05, 1), (1, 0.05, 0), (1, 0.2, 1)])
def test_information_may_differ_by_a_share_of_its_interval(cli, format, share, status):
    trackeval.compare("example5", "imm", 2000, **QUICK).save(paper := Path("paper"))
    edit(paper, lambda origin: origin.update(format=format))
    summary = pd.read_csv(paper / "summary.csv")
    summary.loc[summary.metric == "mi", "value"] += share * (summary.high - summary.low) / 2
    summary.to_csv(paper / "summary.csv", index=False)
    outcome = cli("reproduce", paper, "--workers", 1)
    assert (outcome.status, "first release" in outcome.out) == (status, status and format == 1)


@pytest.mark.parametrize("command", [["reproduce", "--workers", 1], ["replay", "--run", 0]])
@pytest.mark.parametrize(
    "spec",
    [
        {"python": "marking.py:f"},
        {"python": "marking:f"},
        {"stonesoup": "marking.yaml"},
        {"command": [sys.executable, "marking.py"]},
    ],
)
def test_named_code_is_shown_and_not_run(cli, paper, tmp_path, command, spec):
    Path("marking.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    edit(paper, lambda origin: origin["filters"].update(imm=spec | {"folder": str(tmp_path)}))
    outcome = cli(command[0], paper, *command[1:])
    assert outcome.status == 2
    assert "marking" in outcome.err and "--run-code" in outcome.err
    assert not Path("ran").exists() and not Path("results").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda origin: origin["options"].update(checkpoints="elsewhere"),
        lambda origin: origin["scenario"].update(truth={"recording": {"file": "private.csv"}}),
        lambda origin: origin["scenario"].update(extends="other.toml"),
        lambda origin: origin.update(filters={}, scenario=origin["scenario"] | {"filters": ["marking.py:f"]}),
        lambda origin: origin.update(scenario=None),
    ],
)
def test_a_folder_cannot_name_other_files(cli, paper, change):
    edit(paper, change)
    outcome = cli("reproduce", paper, "--workers", 1)
    assert outcome.status == 2
    assert "result" in outcome.err and "no such file" not in outcome.err
    assert [path.name for path in Path().iterdir()] == ["paper"]


def test_code_runs_when_allowed_from_where_it_now_lies(cli, tmp_path, monkeypatch):
    Path("theirs").mkdir()
    shutil.copy(FILTERS / "examples" / "imm_class.py", "theirs/own.py")
    monkeypatch.chdir("theirs")
    trackeval.compare("example5", "own.py:IMM", 3, information=False, **QUICK).save(tmp_path / "paper")
    monkeypatch.chdir(tmp_path)
    Path("theirs").rename("mine")
    outcome = cli("reproduce", "paper", "--run-code", "--code-folder", "mine", "--workers", 1)
    assert outcome.status == 0 and "own.py:IMM" in outcome.out


def test_replay_gives_the_very_run_that_was_scored(cli, made):
    worst = trackeval.load_result(made).record.filters["imm"].worst_runs[0]
    assert cli("replay", made, "--run", worst.run, "--out", "run").status == 0
    names = {path.name for path in Path("run").glob("*.*")}
    assert names == {"replay.html", "scenario.toml", "truth.csv", "measurements.csv", "imm.csv", "truth-2.csv"}
    truth, mean = (pd.read_csv(f"run/{name}.csv").query("step > 2")[["x", "vx"]] for name in ("truth", "imm"))
    assert np.sqrt(((truth - mean) ** 2).sum(axis=1).mean()) == pytest.approx(worst.rmse)
    assert cli("replay", made, "--run", 120).status == 2
    assert cli("replay", made, "--run", 0, "--out", made).status == 2


def test_scored_and_classified_files_come_again(cli):
    truth = pd.DataFrame({"run": np.repeat([3, 8], 4), "step": [1, 2, 3, 4] * 2, "x": np.arange(8.0)})
    truth.to_csv("truth.csv", index=False)
    truth.assign(x=truth.x * 1.5).rename(columns={"x": "east"}).to_csv("ours.csv", index=False, sep=";", decimal=",")
    trackeval.score("truth.csv", "ours.csv", columns={"x": "east"}).save("scored")
    Path("labels.csv").write_text("truth,predicted\na,a\nb,a\nb,b\n")
    trackeval.classify("labels.csv", beta=2).save("classified")
    assert cli("reproduce", "scored").status == cli("reproduce", "classified").status == 0
    assert cli("replay", "scored", "--run", 8, "--out", "run").status == 0
    assert pd.read_csv("run/ours.csv").x.tolist() == [6, 7.5, 9, 10.5]
    Path("truth.csv").unlink()
    assert "truth.csv, which is not here" in cli("reproduce", "scored").err
