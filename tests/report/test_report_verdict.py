"""What the report concludes, on errors whose order is known."""

import io

import numpy as np
import pytest
from rich.console import Console

import trackeval
from trackeval.report import cautions, sweep, tables, terminal, verdict

RANDOM = np.random.default_rng(3)
TRUTH = 50 * RANDOM.normal(size=(600, 8, 2))
NOISE, OTHER = RANDOM.normal(size=(2, *TRUTH.shape))


def scored(**errors):
    return trackeval.score(TRUTH, {label: TRUTH + error for label, error in errors.items()}).record


def said(record):
    found = verdict.verdict(record)
    return " ".join([found.headline, *(point for _, point in found.points)])


def test_a_clear_winner_is_named_with_its_margin():
    record = scored(poor=2 * NOISE, good=NOISE)
    assert verdict.headline(record) == "good is best, by mutual information and RMSE."
    assert f"On RMSE, good leads poor by {np.sqrt(2 * np.mean(NOISE**2)):.3f} ± " in said(record)
    assert "(50% lower, p < 0.001)" in said(record)
    assert [cell.best for cell in tables.cells(record, "rmse", "interval")] == [False, True]


def test_a_tie_is_a_tie_and_says_what_would_settle_it():
    record = scored(one=NOISE, other=OTHER, poor=3 * NOISE)
    assert verdict.headline(record).startswith("No clear winner")
    assert "runs would settle it" in said(record)
    cells = tables.cells(record, "rmse", "interval")
    assert [(cell.best, cell.mark) for cell in cells] == [(True, "="), (True, "="), (False, "")]


def test_measures_that_disagree_are_both_named():
    record = scored(biased=NOISE + 20, noisy=4 * NOISE)
    assert "biased is best by mutual information; noisy is best by RMSE" in verdict.headline(record)


def test_no_winner_comes_from_an_untrusted_interval():
    diverged = 2 * NOISE
    diverged[17] += 1e4
    record = scored(diverged=diverged, steady=NOISE)
    assert [(cell.best, cell.mark) for cell in tables.cells(record, "rmse", "interval")] == [(False, "†"), (False, "")]
    assert verdict.headline(record) == "steady is best, by mutual information and trimmed RMSE."
    assert "Trimmed RMSE" in [head.title for head in tables.headline(record).heads]
    assert any("run 17" in notice for notice in cautions.notices(record))


def test_lost_runs_come_first_with_the_first_error():
    lossy = NOISE.copy()
    lossy[5:65] = np.nan
    record = scored(whole=NOISE, lossy=lossy)
    assert cautions.notices(record)[0].startswith("lossy: lost 60 of 600 runs. The first error: run 5")
    assert tables.headline(record).heads[-1].title == "Coverage"


def test_one_run_names_no_winner():
    record = trackeval.score(TRUTH[0], {"a": TRUTH[0] + 1, "b": TRUTH[0] + 2}).record
    assert verdict.headline(record) == "a did best, with RMSE 1.41, but one run cannot name a winner."
    assert not any(cell.best or cell.mark or cell.spread for row in tables.headline(record).cells for cell in row)


@pytest.mark.parametrize(("bars", "name"), [("interval", "95% interval"), ("se", "error"), ("sd", "deviation")])
def test_error_bars_are_what_they_say(bars, name):
    table = tables.of_measures(scored(only=NOISE), ["aee"], bars)
    deviation = np.linalg.norm(NOISE, axis=2).mean(axis=1).std(ddof=1)
    expected = {"sd": 1, "se": 600**-0.5, "interval": 2.01 * 600**-0.5}[bars] * deviation
    assert float(table.cells[0][1].spread) == pytest.approx(expected, rel=0.25)
    assert name in table.notes[0]


@pytest.mark.parametrize("width", [50, 80, 160])
def test_the_terminal_shows_every_number_and_no_markup(three, width):
    record = three.record.model_copy(update={"name": "[red]x[/red] :smile: \x1b[2J"})
    console = Console(file=io.StringIO(), width=width)
    terminal.show(record, console=console)
    shown = console.file.getvalue()
    assert "[red]x[/red] :smile:" in shown
    assert "\x1b" not in shown
    assert "* is first place" in " ".join(shown.split())
    for row in tables.headline(record).cells[:3]:
        assert all(f"{cell.text}±{cell.spread}" in shown for cell in row if cell.spread)


def test_a_sweep_says_who_is_best_where(tmp_path):
    values = [0.25, 0.5, 4.0]
    records = [scored(fixed=NOISE, swept=value * NOISE) for value in values]
    page = sweep.write("gain $k$", values, records, tmp_path).read_text(encoding="utf-8")
    assert "swept is best at 0.25 and 0.5; fixed is best at 4." in page
    assert {path.name for path in tmp_path.glob("figures/*")} >= {"sweep-mi.pdf", "sweep-rmse.pdf"}
