"""`mi` at 10,000 runs, against exact values and plain counts on far more runs."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from scipy.special import entr
from scipy.stats import norm

from trackeval.information import of_joint, of_vectors

spec = importlib.util.spec_from_file_location("cases", Path(__file__).parents[2] / "benchmarks/information_cases.py")
cases = importlib.util.module_from_spec(spec)
spec.loader.exec_module(cases)
cases.COUNTED_RUNS = 1_000_000

RUNS = 10_000
# Spread of the truth, a and b of the estimate a (truth + N(0, 1)) + b, and bits for each component.
EXACT = [(1, 1, 0, 0.4222), (10, 1, 0, 3.2186), (100, 1, 0, 6.5327), (100, -1, 5000, 6.5327), (100, 0.5, 0, 6.3929),
         (1000, 1, 0, 9.8546)]  # fmt: skip


@pytest.mark.parametrize("components", [1, 2, 4, 6])
@pytest.mark.parametrize(("spread", "a", "b", "bits"), EXACT)
def test_gaussian_values(spread, a, b, bits, components):
    truth, error = np.random.default_rng(components).normal(size=(2, RUNS, components))
    mi = of_vectors(spread * truth, a * (spread * truth + error) + b, d_max=components).mi
    assert mi.value == pytest.approx(components * bits, abs=0.15)
    assert mi.low < components * bits < mi.high
    assert not mi.note


@pytest.mark.parametrize(("spread", "a", "b", "bits"), EXACT[:-1])
def test_the_benchmark_has_the_same_exact_values(spread, a, b, bits):
    assert cases.gaussian(spread, a=a, b=b).reference() == pytest.approx(bits, abs=2e-4)


# The others' references need more runs than a test should draw, or have wider errors: the benchmark holds them.
HARD = [
    "unrelated, 2 components", "unrelated, 6 components", "halved; mirrored at a far origin", "shrunk 50 times",
    "cells 10 times the error, 4 components", "cells as wide as the truth, 6 components", "correlated, 6 components",
    "Student errors, 4 components", "Student errors large together, 4 components",
    "uniform truth and errors, 2 components", "Student errors", "errors grow with range",
    "log-normal truth", "1% of runs diverge", "missing beyond a range", "errors grow with range, 3 components",
    "cubic curve", "saturating curve", "exponential curve", "cube-root curve", "sign lost",
    "truth on 3 values, 2 components", "truth 0 in 30% of runs", "truth in 5 clusters, 2 components",
    "a constant component", "truth on a parabola", "truth on a thin arc", "error depends on the mode",
    "mirrored in one mode", "mode shows in the state, none reported", "steady speed at any heading",
    "distant tracks swapped in half the runs", "tracks swapped, 4 components", "three tracks swapped, 6 components",
]  # fmt: skip


@pytest.mark.parametrize("name", HARD)
def test_hard_cases(name):
    truth, estimate, *modes = cases.CASES[name].draw(np.random.default_rng(7), RUNS)
    true_modes, guesses = modes or (None, None)
    mi = of_joint(truth, true_modes, estimate, guesses, scales=1).mi
    assert mi.value == pytest.approx(cases.CASES[name].reference(), abs=0.15)


@pytest.mark.parametrize("name", ["truth on a thin ring", "steady speed at any heading"])
def test_a_ring_is_found_with_few_runs(name):
    mi = of_vectors(*cases.CASES[name].draw(np.random.default_rng(1), 1000), scales=1).mi
    assert mi.value == pytest.approx(cases.CASES[name].reference(), abs=0.25)


@pytest.mark.parametrize("seed", range(5))
def test_a_track_swap_costs_only_the_bits_that_it_hides(seed):
    """5.09 is a plain count on 12 million runs."""
    mi = of_vectors(*cases.CASES["tracks swapped in 25% of runs"].draw(np.random.default_rng(seed), RUNS), scales=1).mi
    assert mi.value == pytest.approx(5.09, abs=0.08)
    assert mi.low < 5.09 < mi.high


def test_the_interval_covers_on_a_thin_ring():
    ring = cases.CASES["truth on a thin ring"]
    found = [of_vectors(*ring.draw(np.random.default_rng(seed), RUNS), scales=1).mi for seed in range(10)]
    assert all(mi.low < ring.reference() < mi.high < mi.low + 0.5 for mi in found)


def test_runs_in_sorted_order_give_the_same_accuracy():
    truth, estimate = cases.cubed.draw(np.random.default_rng(1), RUNS)
    order = truth[:, 0].argsort()
    assert of_vectors(truth[order], estimate[order], 1).mi.value == pytest.approx(cases.cubed.reference(), abs=0.15)


def test_a_perfect_estimate_carries_the_whole_entropy():
    truth = 1000 * np.random.default_rng(1).normal(size=(RUNS, 2))
    found = of_vectors(truth, truth, d_max=2)
    assert found.truth_entropy.value == pytest.approx(np.log2(2 * np.pi * np.e * 1000**2), abs=0.05)
    assert found.mi.value == pytest.approx(found.truth_entropy.value, abs=0.005)
    assert found.error_to_information.value == 0


def test_well_filled_cells_show_any_dependence_at_all():
    rng = np.random.default_rng(1)
    truth = rng.integers(200, size=RUNS)
    assert of_vectors(truth, rng.permutation(200)[truth], 1).mi.value == pytest.approx(np.log2(200), abs=0.02)


def test_the_plain_count_is_scikit_learns():
    from sklearn.metrics import mutual_info_score

    truth, estimate = cases.wide.draw(np.random.default_rng(1), 2000)
    found = of_vectors(truth, estimate, d_max=4).mi_plugin
    cells = [np.floor(each[:, 0] / 2).astype(int) for each in (truth, estimate)]
    assert found.value == pytest.approx(mutual_info_score(*cells) / np.log(2))
    assert "biased" in found.note


@pytest.mark.parametrize("name", ["cubic curve", "sign lost", "mirrored in one mode", "Gaussian, 4 components"])
@pytest.mark.parametrize("runs", [2, 10, 100, 400, 1000])
def test_with_few_runs_the_interval_covers_or_the_note_says_so(name, runs):
    truth, estimate, *modes = cases.CASES[name].draw(np.random.default_rng(runs), runs)
    true_modes, guesses = modes or (None, None)
    mi = of_joint(truth, true_modes, estimate, guesses, scales=1).mi
    assert "few runs" in mi.note or mi.low < cases.CASES[name].reference() < mi.high
    assert runs > 10 or np.isnan(mi.value)


@pytest.mark.parametrize(("share", "narrow"), [(0.2, 0.3), (0.3, 1.0), (0.3, 1.6)])
def test_a_few_runs_with_far_smaller_errors_are_seen(share, narrow):
    """As where most detections are missed. I = h(estimate) - h(error), and both are mixtures of two Gaussians."""
    random, x = np.random.default_rng(5), np.arange(-1000, 1000, 0.01)

    def entropy(added):
        density = sum(p * norm.pdf(x, 0, np.hypot(each, added)) for p, each in ((share, narrow), (1 - share, 30)))
        return entr(density).sum() * 0.01 / np.log(2)

    truth = 100 * random.normal(size=(RUNS, 1))
    errors = np.where(random.random((RUNS, 1)) < share, narrow, 30) * random.normal(size=(RUNS, 1))
    mi, exact = of_vectors(truth, truth + errors, d_max=2**-8).mi, entropy(100) - entropy(0)
    assert mi.low < exact < mi.high and mi.value == pytest.approx(exact, abs=0.12)
