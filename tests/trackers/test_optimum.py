"""The optimum, and each filter's distance from it, against closed forms and the sum over mode histories."""

import numpy as np
import pytest
from histories import exact

import trackeval
from trackeval.errors import InputError
from trackeval.report.room_left import room
from trackeval.study import room as planning

QUICK = {"rate": False, "cross_check": False, "information": False, "workers": 1}


def example5(steps, **keys):
    return trackeval.load_scenario("example5", steps).document() | keys


def has_optimum(record):
    gaps = any("excess_mse" in scores.measures for scores in record.filters.values())
    assert gaps == bool(record.reference("optimum").measures)
    return gaps


@pytest.fixture(scope="module")
def study():
    filters = ["gpb2", "mht16", "rbpf64", "imm-smoother"]
    return trackeval.compare("example5", filters, 2400, **QUICK | {"information": True})


def test_example5_has_gpb2_near_the_optimum_and_pruning_far_from_it(study):
    gpb2, mht, rbpf, smoother = (scores.measures for scores in study.record.filters.values())
    assert 0.008 < gpb2["excess_mse.velocity"].value < 0.04
    assert 0.4 < mht["excess_mse.velocity"].value < 0.65
    assert rbpf["excess_mse.velocity"].interval()[0] > 0  # it shares no random numbers with the optimum
    for gap in ("nll_gap", "mi_gap"):
        assert mht[gap].interval()[0] > gpb2[gap].interval()[1] > 0
    assert "excess_mse" not in smoother
    assert "% of the best that any filter can do" in room(study.record, "gpb2")
    assert "above it in velocity RMSE" in room(study.record, "mht16")


def test_the_optimum_lies_between_the_bound_and_the_filters(study):
    rows = study.references.set_index(["reference", "metric"]).value
    for metric in ("rmse", "rmse.position", "rmse.velocity"):
        filters = [study.record.filters[label].measures[metric].value for label in ("gpb2", "mht16", "rbpf64")]
        assert rows["known-mode", metric] < rows["optimum", metric] < min(filters)


def test_the_excess_is_the_distance_from_the_sum_over_histories():
    scenario = trackeval.load_scenario("example5", 4)
    z = trackeval.simulate(scenario, 20).measurements
    best = [[exact(trackeval.load_scenario("example5", k), run[:k, 0]).mean[-1] for k in (2, 3, 4)] for run in z]
    squares = ((trackeval.track(scenario, z, "gpb1").mean[:, 1:] - best) ** 2).mean(axis=(0, 1))
    found = trackeval.compare(scenario, "gpb1", 20, window="after:1", **QUICK).record.filters["gpb1"].measures
    np.testing.assert_allclose([found["excess_mse.position"].value, found["excess_mse.velocity"].value], squares, 1e-6)


@pytest.mark.parametrize("tails", [None, 1e6])
def test_a_filter_with_the_wrong_prior_has_the_gaps_in_closed_form(tails):
    """One step from N(0, I) with R = 1. Student's t of so many degrees is Gaussian, but takes the particle filter."""
    still = {"name": "still", "F": np.eye(2).tolist(), "Q": np.zeros((2, 2)).tolist()}
    scenario = {"steps": 1, "state": ["x", "vx"], "score": ["x"], "modes": [still], "prior": {"variances": [1, 1]}}
    scenario["sensor"] = {"H": [[1, 0]], "R": [[1]]} | ({"tails": tails} if tails else {})
    filters = {"right": "kf", "wrong": {"family": "kf", "prior": {"variances": [3, 1]}}}
    record = trackeval.compare(scenario, filters, 4000, optimum=True, **QUICK).record
    right, wrong = (scores.measures for scores in record.filters.values())
    excess = (3 / 4 - 1 / 2) ** 2 * 2
    divergence = ((1 / 2 + excess) / (3 / 4) - 1 + np.log(3 / 2)) / 2
    for measure, value in ((wrong["excess_mse"], excess), (wrong["nll_gap"], divergence)):
        assert abs(measure.value - value) < 4 * measure.error() < 0.5 * value
    assert abs(right["excess_mse"].value) < 2e-5
    assert tails or room(record, "right").startswith("right equals the best that any filter can do.")


def test_an_unconverged_filter_is_never_called_the_optimum(monkeypatch):
    monkeypatch.setattr(planning, "_WORK_IF_ASKED", 2e8)
    still = {"name": "line", "F": [[1, 1], [0, 1]], "Q": [[0, 0], [0, 0]]}
    scenario = {"steps": 20, "state": ["x", "vx"], "modes": [still], "prior": {"variances": [1e4, 1e4]}}
    scenario["sensor"] = {"H": [[1, 0]], "R": [[1]], "tails": 50}
    record = trackeval.compare(scenario, "kf", 16, optimum=True, **QUICK).record
    assert not has_optimum(record)
    assert "has not converged" in record.reference("optimum").note


def test_the_doubling_check_covers_every_run_and_not_only_the_trial(monkeypatch):
    planned = planning.planned
    monkeypatch.setattr(planning, "planned", lambda study: planning.replace(planned(study), size=2, most=4))
    record = trackeval.compare("example5", "gpb2", 50, steps=50, **QUICK).record
    assert not has_optimum(record)
    assert "has not converged" in record.reference("optimum").note


def test_where_the_truth_leaves_the_model_it_is_the_models_optimum_until_a_filter_beats_it():
    scenario = example5(30, truth={"script": [{"mode": "move", "steps": 30}]})
    assert "--optimum" in trackeval.compare(scenario, "imm", 100, **QUICK).record.reference("optimum").note
    record = trackeval.compare(scenario, "kf-hold", 100, optimum=True, **QUICK).record
    optimum, own = record.reference("optimum"), record.filters["kf-hold"].measures
    assert own["excess_mse"].value == pytest.approx(own["rmse"].value ** 2 - optimum.value("rmse") ** 2)
    assert "any filter" not in room(record, "kf-hold") + optimum.note
    record = trackeval.compare(scenario, "kf-move", 100, optimum=True, **QUICK).record
    assert not has_optimum(record)
    assert "kf-move did better" in record.reference("optimum").note


@pytest.mark.parametrize(
    "options, why",
    [({"optimum": False}, "switched off"), ({"window": "manoeuvre"}, "window"), ({"steps": 30_000}, "more work")],
)
def test_without_an_optimum_the_result_says_why(options, why):
    record = trackeval.compare("example5", "imm", 1, **QUICK | options).record
    assert not has_optimum(record)
    assert why in record.reference("optimum").note


def test_a_component_that_is_measured_exactly_leaves_no_room():
    record = trackeval.compare(example5(30, sensor={"H": [[1, 0]], "R": [[0]]}), "gpb2", 100, **QUICK).record
    assert has_optimum(record)
    assert "position" not in room(record, "gpb2")


def test_more_runs_cannot_narrow_the_excess():
    with pytest.raises(InputError, match="more cannot narrow it"):
        trackeval.compare("example5", "imm", 100, precision="excess_mse=1%")
