import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from trackeval.data import GROUPS, Block, Estimates
from trackeval.metrics.classification import modes
from trackeval.metrics.classification.summary import Classification
from trackeval.metrics.values import Layout


def sample(seed=0, runs=120, steps=30, count=2):
    random = np.random.default_rng(seed)
    truth = (np.cumsum(random.random((runs, steps)) < 0.2, axis=1) % count).astype(np.int8)
    return truth, softmax(2 * np.eye(count)[truth] + 2 * random.normal(size=(runs, steps, count)), axis=-1)


def observed(truth, probabilities, names, own=None, window=None, first=0):
    mean = np.zeros((*truth.shape, 1))
    block = Block(first, np.arange(truth.shape[1]), ("x",), mean, truth)
    estimates = Estimates(mean, None, probabilities, ("x",), tuple(own or names))
    return modes.observe(Layout(state=("x",), modes=tuple(names)), block, estimates, window)


def scored(truth, probabilities, names, **options):
    totals = modes.total([observed(truth, probabilities, names, **options)])
    return modes.finish(Layout(state=("x",), modes=tuple(names)), totals)


@pytest.mark.parametrize(("names", "average"), [("ab", "binary"), ("abc", "macro")])
def test_agrees_with_scikit_learn(names, average):
    truth, probabilities = sample(count=len(names))
    scores = scored(truth, probabilities, names)
    value = {name: measure.value for name, measure in scores.measures.items()}
    true, flat = truth.ravel(), probabilities.reshape(-1, len(names))
    called = flat.argmax(axis=1)
    assert (scores.detail(Classification).confusion[:, :-1] == metrics.confusion_matrix(true, called)).all()
    assert value["mode_error"] == pytest.approx(np.mean(true != called))
    expected = metrics.precision_recall_fscore_support(true, called, average=average)[:3]
    assert (value["mode_precision"], value["mode_recall"], value["mode_f1"]) == pytest.approx(expected)
    area = metrics.roc_auc_score(true, flat[:, 1] if len(names) == 2 else flat, multi_class="ovr")
    assert value["mode_auc"] == pytest.approx(area, abs=1e-4)
    wrong = probabilities.argmax(axis=2) != truth
    assert scores.curves["mode_error"].value == pytest.approx(wrong.mean(axis=0))
    without_group_3 = wrong[np.arange(len(truth)) % GROUPS != 3]
    assert scores.measures["mode_error"].left_out[3] == pytest.approx(without_group_3.mean())


@given(st.sets(st.integers(1, 119), max_size=4))
def test_cuts_between_blocks_change_nothing(cuts):
    truth, probabilities = sample()
    edges = itertools.pairwise([0, *sorted(cuts), len(truth)])
    parts = [observed(truth[a:b], probabilities[a:b], "ab", first=a) for a, b in edges]
    added = sum((modes.total([part]) for part in parts[1:]), modes.total(parts[:1]))
    assert added.model_dump_json() == modes.total([observed(truth, probabilities, "ab")]).model_dump_json()


def test_delay_counts_a_missed_manoeuvre_at_its_length():
    truth = np.array([[1, 0, 1, 1, 1, 1, 0, 1, 1, 1, 0, 0]], np.int8)
    called = np.array([[0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0]])
    measures = scored(truth, np.eye(2)[called], "ab").measures
    assert measures["detection_delay"].value == (2 + 3) / 2
    assert measures["missed_manoeuvres"].value == 0.5
    assert not len(measures["mode_error"].left_out)


def test_missing_estimates_unknown_truth_and_windows():
    truth, probabilities = sample()
    probabilities[:10] = np.nan
    truth[10:20] = -1
    scores = scored(truth, probabilities, "ab", window=np.arange(30) >= 5)
    assert scores.detail(Classification).confusion[:, -1].sum() == 10 * 25
    wrong = probabilities.argmax(axis=2) != truth
    assert scores.measures["mode_error"].value == pytest.approx(wrong[20:, 5:].mean())
    rejection = scores.detail(Classification).rejection
    assert (rejection.x[0], rejection.y[0]) == pytest.approx((10 / 110, wrong[20:, 5:].mean()))


def test_modes_are_matched_by_name():
    truth, probabilities = sample()
    swapped = scored(truth, probabilities[..., ::-1], "ab", own="ba")
    assert swapped.model_dump_json() == scored(truth, probabilities, "ab").model_dump_json()
    only_first = scored(truth, np.ones((*truth.shape, 1)), "ab", own="a").measures
    assert only_first["mode_error"].value == pytest.approx(truth.mean())
    assert only_first["mode_auc"].value == 0.5
    assert observed(truth, probabilities, "ab", own="xy") is None


def test_a_filter_that_always_names_its_one_mode_is_known_for_it():
    truth, probabilities = sample()
    alone = scored(truth, np.ones((*truth.shape, 1)), "ab", own="a")
    assert alone.measures["mode_error"].value == pytest.approx(truth.mean())
    assert alone.detail(Classification).constant()
    timid = np.stack([1 - probabilities[..., 1] / 3, probabilities[..., 1] / 3], axis=-1)
    assert not scored(truth, timid, "ab").detail(Classification).constant()
