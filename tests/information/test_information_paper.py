"""Every reference value of the paper's Examples 1 to 4, and its three rates."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from trackeval.information import Value
from trackeval.reproduce import chen2009
from trackeval.reproduce.chen2009.comparison import Quantity
from trackeval.reproduce.chen2009.estimators import STAY, viterbi


@pytest.mark.parametrize(
    ("make", "references"),
    [
        (chen2009.example1, 10),
        (chen2009.example2, 14),
        (chen2009.example3, 12),
        (chen2009.example4, 6),
        (chen2009.section3, 11),
    ],
)
def test_reference_values(make, references):
    example = make()
    assert [row for row in example.rows if row.agrees is False] == []
    assert sum(bool(row.agrees) for row in example.rows) == references
    assert "do not agree" not in example.finding


def test_viterbi_finds_the_cheapest_message():
    rng = np.random.default_rng(1)
    z, fading = 1.5 * rng.normal(size=(8, 50)), rng.uniform(0.5, 2.5, 50)
    messages = np.array(list(product([-1, 1], repeat=8)))
    prior = -np.log(np.where(np.diff(messages), 1 - STAY, STAY)).sum(axis=1)
    cost = ((z - fading * messages[..., None]) ** 2).sum(axis=1) / (2 * 2.0) + prior[:, None]
    assert np.array_equal(viterbi(z, fading, 2.0), messages[cost.argmin(axis=0)].T > 0)


def test_the_report_shows_three_decimals_and_any_disagreement(tmp_path):
    example = chen2009.example1()
    example.rows.append(replace(example.rows[2], reference=0.3))
    chen2009.write([example], tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f">{bits}<" in html for bits in ("0.000", "0.269", "0.250", "0.275"))
    assert "differ from 1 of 11" in html
    assert pd.read_csv(tmp_path / "comparison.csv").agrees.tolist() == [True] * 10 + [False]


def test_a_published_value_that_does_not_reproduce_is_marked_and_leads_the_headline(tmp_path):
    example = chen2009.example1()
    example.rows.append(Quantity("β", Value(1.06, 1.03, 1.09), published="0.112"))
    chen2009.write([example], tmp_path)
    assert chen2009.headline([example]).startswith("Ours differ from 1 of 1 values that the paper prints")
    assert "agree with all 10 reference values" in chen2009.headline([example])
    assert example.rows[-1].cells()[-1] == "NO"
    assert pd.read_csv(tmp_path / "comparison.csv").agrees.tolist() == [True] * 10 + [False]
