"""The information measures as users reach them."""

import numpy as np
import pandas as pd
import pytest
import tomli_w

import trackeval


@pytest.mark.parametrize("size", [1, 2])
def test_beta_is_the_number_of_components_observed(cli, tmp_path, size):
    eye, names = np.eye(size).tolist(), ["a", "b"][:size]
    scenario = {
        "name": "constant",
        "steps": 20,
        "dt": 1.0,
        "state": names,
        "transition": [[1.0]],
        "filters": ["imm"],
        "prior": {"mean": [0.0] * size, "covariance": eye, "modes": [1.0]},
        "modes": [{"name": "still", "F": eye, "Q": np.zeros((size, size)).tolist()}],
        "sensor": {"names": [f"z{name}" for name in names], "H": eye, "R": eye},
    }
    (tmp_path / "constant.toml").write_text(tomli_w.dumps(scenario))
    assert cli("run", "constant.toml", "--workers", 1, "--out", "result").status == 0
    summary = pd.read_csv("result/summary.csv").set_index("metric")
    assert summary.value["beta"] == pytest.approx(size, rel=0.03)


@pytest.mark.parametrize("detection", [0.4, 0.6])
def test_beta_is_the_share_of_steps_detected_where_the_past_tells_nothing(detection):
    """A detected step's error variance is 1 / N, and a missed step's does not depend on N."""
    scenario = {
        "steps": 20,
        "state": ["x"],
        "prior": {"variances": [1e4]},
        "modes": [{"name": "wandering", "F": [[1]], "Q": [[1e4]]}],
        "sensor": {"H": [[1]], "R": [[1]], "detection": detection},
    }
    result = trackeval.compare(scenario, ["kf"], 3000, workers=1, cross_check=False)
    assert result.measure("kf", "beta").value == pytest.approx(detection, abs=0.04)


def test_scoring_half_the_runs_gives_half_the_information():
    rng = np.random.default_rng(1)
    truth = 100 * rng.normal(size=(4000, 3, 1))
    whole = truth + rng.normal(size=truth.shape)
    half = np.where(np.arange(4000)[:, None, None] % 2, whole, np.nan)
    values = trackeval.score(truth, {"whole": whole, "half": half}, d_max=1).summary.set_index(["metric", "filter"])
    assert values.value["mi"].to_dict() == pytest.approx({"whole": 6.5327, "half": 6.5327 / 2}, abs=0.05)


def test_the_paper_reproduces(cli, tmp_path):
    outcome = cli("reproduce", "chen2009", "--out", "paper")
    assert outcome.status == 0
    assert "0.269" in outcome.out
    html = (tmp_path / "paper/report.html").read_text(encoding="utf-8")
    assert "0.112, 0.088 and 0.084 did not reproduce" in html
    assert "of the best that any filter can do" in html and "RBPF-16" in html
    assert html.count("<svg") >= 6
    trusted = pd.read_csv(tmp_path / "paper/comparison.csv").set_index("quantity").trusted
    assert trusted["GPB2: position RMSE"] and not trusted["GPB2: velocity RMSE"]
    assert "† The true value may lie well outside this interval." in html
