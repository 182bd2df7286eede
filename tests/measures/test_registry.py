"""The new measure that docs/extending.md shows, from its one file to the gate."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trackeval
from trackeval.metrics import catalogue
from trackeval.metrics.catalogue import describe
from trackeval.report import html, page

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.fixture
def registered(tmp_path, monkeypatch):
    section = PAGE.read_text(encoding="utf-8").partition("A new measure")[2]
    (tmp_path / "largest.py").write_text(re.search(r"```python\n(.*?)```", section, re.S)[1], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    catalogue.SCORERS.append("largest:LargestError")
    yield
    catalogue.SCORERS.pop()


def test_a_new_measure_is_scored_saved_ranked_and_gated(registered, tmp_path):
    runs = trackeval.simulate("example5", runs=200, steps=10, seed=1)
    noise = np.random.default_rng(0).normal(size=runs.truth.shape)
    both = {"near": runs.truth + noise, "far": runs.truth + 2 * noise}
    result = trackeval.score(runs, both, window="after:4")
    result.save(tmp_path / "saved")
    result = trackeval.load_result(tmp_path / "saved")

    largest = np.abs(noise).max(axis=-1)
    measure = result.record.filters["near"].measures["largest_error"]
    assert measure.value == pytest.approx(largest[:, 4:].mean())
    assert measure.error() == pytest.approx(largest[:, 4:].std() / np.sqrt(1200), rel=0.3)
    assert result.record.filters["near"].curves["largest_error"].value == pytest.approx(largest.mean(axis=0))
    assert result.verdicts.query("metric == 'largest_error'").verdict.item() == "worse"

    trackeval.accept(trackeval.score(runs, {"ours": both["near"]}), tmp_path / "baseline")
    outcome = trackeval.check(trackeval.score(runs, {"ours": both["far"]}), tmp_path / "baseline")
    assert "largest_error" in [finding.metric for finding in outcome.findings if finding.failing]


@pytest.mark.parametrize("section", ["error", "losses", "modes", "credibility", "information", "its own"])
def test_a_new_measure_is_shown_in_the_section_that_it_names(registered, monkeypatch, section):
    known = catalogue.registered()
    monkeypatch.setitem(known, "largest_error", replace(known["largest_error"], section=section, headline=0))
    runs = trackeval.simulate("example5", runs=20, steps=10, seed=1)
    record = trackeval.score(runs, trackeval.track("example5", runs.measurements)).record
    assert describe("largest_error").explanation in page.render("", "", html.sections(record))


def test_nearer_to_one_means_the_same_factor_either_way():
    anees = describe("anees")
    assert anees.badness(0.5) == pytest.approx(anees.badness(2))
    assert anees.badness(0.5) > anees.badness(1.6)
