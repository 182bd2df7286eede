"""The proposed filter, and the choice of measures and filters."""

import numpy as np
import pandas as pd
import pytest

import trackeval
from trackeval.report import proposed, verdict
from trackeval.results import focus

TRUTH, A, B = np.random.default_rng(3).normal(size=(3, 500, 8, 2))


def scored(errors, **options):
    return trackeval.score(TRUTH, {label: TRUTH + each for label, each in errors.items()}, state="a,b", **options)


def test_the_gain_is_a_share_of_the_baseline_with_the_interval_of_that_ratio():
    mine = 0.5 * A + 0.5 * B
    row = scored({"base": A, "mine": mine}, proposed="mine").gains.set_index("metric").loc["rmse"]
    own, base = ((each**2).sum(axis=2).mean(axis=1) for each in (mine, A))
    ratio = np.sqrt(own.mean() / base.mean())
    error = ratio / 2 * np.std(own / own.mean() - base / base.mean()) / np.sqrt(len(own))  # by the delta method
    assert (row.value, row.unit, row.verdict) == (pytest.approx(100 * (1 - ratio)), "%", "better")
    assert row.high - row.value == pytest.approx(100 * 1.96 * error, rel=0.2)


def test_the_verdict_is_about_the_proposed_filter_whoever_leads():
    result = scored({"best": 0.5 * A, "worst": 2 * A, "twin": -A, "mine": A}, proposed="mine", metrics="rmse,median")
    said = verdict.verdict(result.record)
    assert said.headline == "On RMSE, mine beats worst by 50%, loses to best by 100%, and cannot be told from twin."
    assert ("Where it loses", "To best on RMSE by 100% and median error by 100%.") in said.points
    (table,) = proposed.tables(result.record)
    cells = {row[0].text: row[1] for row in table.cells}
    assert (cells["worst"].best, cells["best"].best, cells["best"].text, cells["twin"].mark) == (
        True,
        False,
        "−100",
        "=",
    )


def test_a_withheld_verdict_is_never_a_win():
    gappy = 0.5 * A
    gappy[:, :2] = np.nan
    result = scored({"base": A, "mine": gappy}, proposed="mine")
    assert verdict.headline(result.record) == "On RMSE, mine has no verdict against base."
    both = result.gains.merge(result.verdicts, on=["filter", "against", "metric"])
    assert len(both) == len(result.gains) and (both.verdict_x == both.verdict_y).all()
    assert not proposed.tables(result.record)[0].cells[0][1].best


def test_a_loss_of_accuracy_is_told_whatever_measures_are_chosen():
    record = scored({"base": A + 0.5, "mine": 2 * A}, proposed="mine", metrics=["bias.a"]).record
    assert verdict.headline(record) == "On bias in a, mine beats base."
    assert dict(verdict.verdict(record).points)["Where it loses"].startswith("To base on RMSE")


def test_a_single_tracker_of_the_users_own_is_proposed(three):
    record = three.record.model_copy(deep=True)
    assert record.proposed is None
    record.origin.filters["gpb1"] = {"python": "mine.py:Mine"}
    assert (record.proposed, focus.focused(record, "").proposed) == ("gpb1", None)
    record.filters["gpb1"].looks_ahead = True
    assert record.proposed is None
    record.origin.filters["gpb2"] = {"command": ["./theirs"]}
    assert (record.proposed, focus.focused(record, filters=["imm", "gpb2"]).proposed) == (None, "gpb2")


def test_a_saved_result_can_be_shown_in_part_and_loses_nothing(cli, three, tmp_path):
    three.save("saved")
    before = {name: (tmp_path / "saved" / name).read_bytes() for name in ("summary.csv", "verdicts.csv")}
    outcome = cli(
        "report", "saved", "--filter", "imm", "--filter", "gpb1", "--proposed", "imm", "--metrics", "nll,rmse.velocity"
    )
    assert outcome.status == 0 and "On log score, imm" in outcome.out
    paper = {name: (tmp_path / "saved" / f"{name}.tex").read_text() for name in ("table", "figures", "methods")}
    assert not any("gpb2" in each or "information" in each for each in (outcome.out, *paper.values()))
    assert paper["table"].index("Log") < paper["table"].index("Velocity") < paper["table"].index("Gain of imm")
    assert "figures/nll.pdf" in paper["figures"] and "position" not in paper["figures"]
    assert set(pd.read_csv(tmp_path / "saved" / "gains.csv").against) == {"gpb1"}
    assert before == {name: (tmp_path / "saved" / name).read_bytes() for name in before}
    assert list(trackeval.load_result("saved").record.filters) == list(three.record.filters)


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"filters": ["imn"]}, "Did you mean 'imm'"),
        ({"metrics": "nl"}, "Did you mean 'nll'"),
        ({"proposed": "gpb2", "filters": ["imm", "gpb1"]}, "not among the filters"),
        ({"proposed": "imm", "filters": "imm"}, "needs a baseline"),
    ],
)
def test_a_wrong_choice_is_refused(three, tmp_path, choice, said):
    with pytest.raises(trackeval.InputError, match=said):
        three.report(tmp_path, **choice)


def test_a_measure_that_a_study_turns_out_to_lack_does_not_cost_the_result(caplog):
    assert scored({"base": A}, metrics="nll,rmse").record.focus.metrics == ["rmse"]
    assert "nll cannot be shown" in caplog.text


def test_a_report_can_leave_out_a_tracker_that_gives_further_numbers(tmp_path):
    result = scored({"base": A, "mine": B})
    result.record.sample.extras = {"count": {"mine": np.arange(8.0)}}
    assert "count, as the tracker gives it" in result.report(tmp_path, filters="mine").read_text()
    assert "count, as the tracker gives it" not in result.report(tmp_path, filters="base").read_text()
