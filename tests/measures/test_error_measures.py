from dataclasses import replace

import numpy as np
import pytest
from gaussian_errors import credible, scored, values
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from trackeval import InputError
from trackeval.data import Estimates
from trackeval.metrics import curves, quantiles, rows, scoring
from trackeval.metrics.tails import Tail


def by_definition(errors):
    """Of (row, component)."""
    length = np.sort(np.linalg.norm(errors, axis=-1))
    return {
        "rmse": np.sqrt(np.mean(length**2)),
        "aee": length.mean(),
        "gae": stats.gmean(length),
        "hae": stats.hmean(length),
        "median": np.median(length),
        "q95": np.quantile(length, 0.95),
        "q99": np.quantile(length, 0.99),
    }


def assert_errors(found, errors):
    for suffix, part in (("", errors), (".position", errors[:, :1]), (".rest", errors[:, 1:])):
        expected = {name + suffix: value for name, value in by_definition(part).items()}
        assert {name: found[name] for name in expected} == approx(expected, rel=1e-11)
    assert found["bias.x"] == approx(errors[:, 0].mean())


@given(st.integers(1, 130), st.integers(1, 7), st.integers(2, 4), st.integers(-100, 100), st.integers(0, 99))
def test_error_measures_match_their_definitions_on_ragged_runs(runs, steps, size, power, seed):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((runs, steps, size)) * 10.0**power
    mean = truth + rng.standard_normal(truth.shape) * 10.0**power
    truth[:, 1:][rng.random((runs, steps - 1)) < 0.2] = np.nan
    mean[:, 1:, -1][rng.random((runs, steps - 1)) < 0.2] = rng.choice([np.nan, np.inf])
    errors = (mean - truth).reshape(-1, size)
    errors = errors[np.isfinite(errors).all(axis=1)]
    found = values(scored(Estimates(mean), truth, block=37))
    assert_errors(found, errors)
    assert found["coverage"] == approx(len(errors) / np.isfinite(truth[..., 0]).sum())


def test_the_interval_of_a_mean_is_students_on_the_runs():
    estimates = credible(23)
    by_run = np.linalg.norm(estimates.mean, axis=-1).mean(axis=1)
    result = scored(estimates)
    assert result.measure("a", "aee").interval() == approx(stats.ttest_1samp(by_run, 0).confidence_interval())
    for bars, half in (("sd", by_run.std(ddof=1)), ("se", stats.sem(by_run))):
        row = result.error_bars(bars).set_index("metric").loc["aee"]
        assert row.high - row.value == approx(half)
        assert {"sd": "standard deviation", "se": "standard error"}[bars] in row.bars


def test_sketched_quantiles_and_trimmed_rmse_are_close_to_exact(monkeypatch):
    estimates = credible(2000, 10)
    exact = values(scored(estimates))
    squares = np.sort((estimates.mean**2).sum(axis=-1).ravel())
    assert exact["trimmed_rmse"] == approx(np.sqrt(squares[:19_800].mean()))
    monkeypatch.setattr(quantiles, "EXACT_ROWS", 0)
    sketched = values(scored(estimates))
    assert sketched == approx(exact, rel=1 / 128, nan_ok=True)  # the width of a bin
    assert [sketched["median"], sketched["trimmed_rmse"]] == approx([exact["median"], exact["trimmed_rmse"]], rel=1e-3)
    constant = values(scored(Estimates(np.full((5, 4, 2), 3.0))))
    assert [constant[f"{name}.position"] for name in ("median", "q99", "trimmed_rmse")] == approx([3, 3, 3])


def test_a_quantiles_standard_error_is_the_textbook_one():
    studies = np.random.default_rng(0).standard_normal((16, 5000, 1, 1))
    results = [scored(Estimates(errors), block=5000) for errors in studies]
    for name, level in quantiles.LEVELS.items():
        density = stats.halfnorm.pdf(stats.halfnorm.ppf(level))
        error = np.mean([result.measure("a", name).error() for result in results])
        assert error == approx(np.sqrt(level * (1 - level) / 5000) / density, rel=0.15)
    few = scored(credible(100, 1))
    assert few.measure("a", "median").trusted and not few.measure("a", "q99").trusted


def test_runs_without_estimates_give_no_confidence():
    estimates = credible(50)
    estimates.mean[3:] = np.nan
    result = scored(estimates)
    assert not result.measure("a", "rmse").trusted
    alone = scored(Estimates(estimates.mean[:3])).record.filters["a"].curves["rmse"]
    assert (result.record.filters["a"].curves["rmse"].high >= alone.high).all()


def test_curves_are_rmse_at_each_step():
    estimates = credible(70)
    rows = scored(estimates).steps.query("metric == 'rmse.position'")
    assert list(rows.step) == [1, 2, 3, 4, 5, 6]
    assert rows.value.to_numpy() == approx(np.sqrt((estimates.mean[..., 0] ** 2).mean(axis=0)))
    assert ((rows.low < rows.value) & (rows.value < rows.high)).all()


def test_one_long_run_has_short_curves_and_reasons_for_what_it_lacks():
    estimates = credible(1, 3 * curves.POINTS + 1)
    result = scored(estimates)
    assert_errors(values(result), estimates.mean[0])
    rows = result.steps.query("metric == 'rmse.position'")
    assert len(rows) <= curves.POINTS
    assert list(rows.step.iloc[[0, -1]]) == [4, 15_001]
    assert rows.value.iloc[0] == approx(np.sqrt(np.mean(estimates.mean[0, :4, 0] ** 2)))
    summary = result.summary.set_index("metric")
    assert summary.low.isna().all() and (summary.note != "").all()
    assert summary.value["anees"] == approx(1, abs=0.05) and np.isnan(summary.value["nci"])


def test_errors_of_exactly_zero():
    estimates = credible(30)
    perfect = scored(replace(estimates, mean=0 * estimates.mean))
    found = values(perfect)
    assert {found[name] for name in ("rmse", "aee", "gae", "hae", "median", "q99", "anees", "diverged")} == {0}
    assert "singular" in perfect.measure("a", "nci").note
    estimates.mean[3, 2] = 0
    one = scored(estimates)
    assert values(one)["gae"] == 0 and values(one)["aee"] > 1
    assert np.isfinite(one.measure("a", "nci").interval()).all()


def test_an_overflowing_error_is_infinite_and_spares_the_median():
    estimates = credible(30)
    estimates.mean[4, 1] = 1e200
    found = values(scored(estimates))
    assert found["rmse"] == np.inf and found["median"] < 2


def test_lost_and_silent_runs_are_failed():
    estimates = credible(60)
    estimates.mean[[7, 41]] = np.nan
    result = scored(replace(estimates, failures={41: "ZeroDivisionError"}), block=25, run_numbers=range(100, 160))
    found = values(result)
    assert (found["failed_runs"], found["coverage"]) == (2, approx(58 / 60))
    assert result.record.filters["a"].first_failure == "run 107: no estimate"
    assert "12 of 360 rows" in result.measure("a", "rmse").note


def test_a_filter_with_no_estimates_gives_reasons_and_leaves_the_others_comparable():
    nothing = Estimates(np.full((30, 6, 2), np.nan))
    result = scored({"a": credible(30), "b": credible(30, seed=1), "none": nothing})
    summary = result.summary
    assert (summary.note[summary.value.isna()] != "").all()
    assert values(result, "none")["failed_runs"] == 30
    row = result.differences.query("filter == 'b' and metric == 'rmse'").iloc[0]
    assert row.value == approx(values(result, "b")["rmse"] - values(result)["rmse"])


def test_a_diverged_run_is_counted_named_and_flagged():
    estimates = credible(500)
    estimates.mean[123, :, 1] *= 300
    result = scored({"a": estimates, "b": credible(500, seed=1)})
    scores = result.record.filters["a"]
    assert values(result)["diverged"] == 1 / 500
    assert result.measure("a", "diverged").interval()[1] == approx(stats.binomtest(1, 500).proportion_ci().high)
    assert scores.worst_runs[0].run == 123
    assert scores.worst_runs[0].share == approx((estimates.mean[123] ** 2).sum() / (estimates.mean**2).sum())
    assert "run 123 is far worse than the rest" in scores.notices[0] and not result.record.filters["b"].notices
    trusted = {name: scores.measures[name].trusted for name in ("rmse.rest", "anees", "nci", "rmse.position", "median")}
    assert list(trusted.values()) == [False, False, False, True, True]
    assert result.winner("anees") is None


@pytest.mark.parametrize(
    ("draw", "heavy"),
    [
        (lambda rng: rng.chisquare(1, 10_000), False),
        (lambda rng: rng.chisquare(50, 10_000) * np.where(rng.random(10_000) < 0.05, 3, 1), False),  # two kinds of run
        (lambda rng: rng.integers(0, 2, 10_000), False),
        (lambda rng: np.full(10_000, 0.3), False),
        (lambda rng: rng.pareto(4, 10_000), True),
        (lambda rng: np.append(rng.chisquare(50, 11), 1e4), True),
    ],
)
def test_heavy_tails_are_told_from_light_ones(draw, heavy):
    by_run = draw(np.random.default_rng(0))
    assert Tail.of(by_run, np.ones(len(by_run)), 0).heavy() == heavy


def test_short_runs_do_not_look_like_a_heavy_tail():
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 30, 10_000)
    assert not Tail.of(rng.chisquare(rows), rows, 0).heavy()


def test_the_tail_shape_is_that_of_a_generalised_pareto():
    by_run = stats.genpareto(0.25).ppf((np.arange(10_000) + 0.5) / 10_000)
    assert Tail.of(by_run, np.ones(10_000), 0).shape(2000) == approx(0.25, abs=0.005)


@pytest.mark.parametrize("window", ["after:2", "steps:2-4", "manoeuvre", "mode:hold, after:3", "peak", "peak:position"])
def test_windows(window):
    estimates, step = credible(80), np.arange(1, 7)
    estimates.mean[:, 4, 1] *= 5
    estimates.mean[:, 1, 0] *= 3
    modes = np.random.default_rng(1).integers(0, 2, (80, 6), np.int8)
    inside = {
        "after:2": step > 2,
        "steps:2-4": (step >= 2) & (step <= 4),
        "manoeuvre": modes == 1,
        "mode:hold, after:3": (modes == 0) & (step > 3),
        "peak": step == 5,
        "peak:position": step == 2,
    }[window] & np.ones((80, 6), bool)
    found = values(scored(estimates, modes=modes, window=window))
    errors = estimates.mean[inside]
    assert_errors(found, errors)
    nees = np.einsum("ri,rij,rj->r", errors, np.linalg.inv(estimates.covariance[inside]), errors)
    assert (found["anees"], found["coverage"]) == (approx(nees.mean() / 2), 1)


def test_a_peak_that_is_only_noise_is_not_trusted():
    estimates = credible(50, 300)
    flat = scored(estimates, window="peak").record.filters["a"]
    assert not flat.measures["rmse"].trusted and flat.consistency.verdict == "cannot tell"
    estimates.mean[:, 100] *= 3
    real = scored(estimates, window="peak").record.filters["a"]
    assert real.measures["rmse"].trusted and real.consistency.verdict == "optimistic"


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ("after:6", "from 1 to 6"),
        ("steps:0-3", "from 1 to 6"),
        ("steps:4-2", "at least one step"),
        ("after:-1", "cannot read"),
        ("", "cannot read"),
        ("mode:mvoe", "Did you mean 'move'"),
        ("peak:positon", "Did you mean 'position'"),
        ("manoeuvre", "needs the true modes"),
    ],
)
def test_bad_windows(window, message):
    with pytest.raises(InputError, match=message):
        scored(credible(3), window=window)


def full(runs, seed):
    rng = np.random.default_rng(seed)
    estimates = credible(runs, 12, seed=seed)
    estimates.mean[rng.random((runs, 12)) < 0.02] = np.nan
    innovation = rng.standard_normal((runs, 12, 1))
    return replace(estimates, innovation=innovation, log_likelihood=-1 - innovation[..., 0] ** 2)


def test_results_are_bit_identical_however_runs_are_cut():
    filters = {"a": full(131, 0), "b": full(131, 1)}
    first, *others = (scored(filters, block=block) for block in (131, 1, 64))
    for other in others:
        assert first.record.model_dump_json() == other.record.model_dump_json()


def test_batches_add_up_also_after_saving_their_totals(monkeypatch):
    filters = {"a": full(230, 0), "b": full(230, 1)}
    whole = scored(filters)
    total = scoring.total

    def saved(plan, batch):
        arrays = {}
        text = total(plan, batch).model_dump_json(context=arrays)
        return scoring.Totals.model_validate_json(text, context=arrays)

    monkeypatch.setattr(scoring, "BATCH", 70)
    monkeypatch.setattr(scoring, "total", saved)
    parts = scored(filters, block=35)
    for metric in ("rmse", "gae.rest", "anees", "bias.v", "nis", "log_likelihood", "coverage"):
        assert parts.measure("b", metric).left_out == approx(whole.measure("b", metric).left_out)
    assert parts.measure("b", "rmse").shared.value == approx(whole.measure("b", "rmse").shared.value)
    assert values(parts)["median"] == approx(values(whole)["median"], rel=2e-3)
    assert [run.run for run in parts.record.filters["a"].worst_runs] == [
        run.run for run in whole.record.filters["a"].worst_runs
    ]


def test_memory_is_used_again_only_once_no_view_of_it_is_left():
    rows.spare_memory.cache_clear()
    view = rows._recycled((3, 4, 5))[1:].T
    address, other = view.base.ctypes.data, rows._recycled((3, 4, 5))
    assert not np.shares_memory(view, other)
    del view
    assert rows._recycled((3, 4, 5)).ctypes.data == address
