"""The functions on plain arrays."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from sklearn.metrics import mutual_info_score

from trackeval import InputError, information

TARGET = information.Fusion([[1, 1], [0, 1]], [[1 / 3, 1 / 2], [1 / 2, 1]], [1, 0], 4)


def test_labels_agree_with_scikit_learn_and_with_their_table():
    table = np.array([[74, 10, 6], [0, 1, 9]])
    truth = np.repeat(["no"] * 3 + ["yes"] * 3, table.ravel())
    predicted = np.repeat(["no", "?", "yes"] * 2, table.ravel())
    found = [
        information.of_labels(truth, predicted, reject="?", alpha=2),
        information.of_labels(list(truth), [None if label == "?" else label for label in predicted], alpha=2),
        information.of_confusion(table, reject=1, alpha=2),
        information.of_confusion(table[:, [0, 2, 1]] / 100, reject=-1, alpha=2),
    ]
    bits = mutual_info_score(truth, predicted) / np.log(2)
    assert [each.mi.value for each in found] == pytest.approx([bits] * 4)
    assert [each.error_to_information.value for each in found] == pytest.approx([2 * 0.06 / bits] * 4)
    assert found[0].mi.high == pytest.approx(found[2].mi.high)
    assert np.isnan(found[3].mi.high)


def test_the_interval_of_a_table_covers():
    chances = np.array([[0.4, 0.1], [0.15, 0.35]])
    exact = information.of_confusion(chances).mi.value
    tables = np.random.default_rng(1).multinomial(1000, chances.ravel(), 1000).reshape(-1, 2, 2)
    found = [information.of_confusion(table).mi for table in tables]
    assert 0.93 < np.mean([each.low < exact < each.high for each in found]) < 0.975


def test_labels_that_never_repeat_give_no_figure():
    mi = information.of_labels(np.arange(100) % 2, np.arange(100)).mi
    assert np.isnan(mi.value)
    assert "too few" in mi.note


def test_joint_labels_may_be_words_and_steps_are_averaged_not_pooled():
    rng = np.random.default_rng(1)
    truth = rng.normal(size=(5000, 3, 1)) * [[1], [10], [100]] + [[0], [1e4], [2e4]]
    kind = rng.choice(["ship", "plane"], (5000, 3))
    mi = information.of_joint(truth, kind, truth + rng.normal(size=truth.shape), kind, d_max=1).mi
    assert mi.value == pytest.approx(1 + (0.4222 + 3.2186 + 6.5327) / 3, abs=0.05)


def test_a_sweep_on_a_fixed_grid_says_that_its_slope_has_not_settled():
    def simulate(n, runs, rng):
        truth = 5 * rng.normal(size=runs)
        return truth, truth + rng.normal(size=runs) / np.sqrt(n)

    free, fixed = (information.sweep(simulate, {"mean": lambda z, n: z}, d_max=d)["mean"] for d in (None, 1))
    assert free.settled
    assert free.beta.low < 1 < free.beta.high
    assert fixed.beta.value < 0.7
    assert "has not settled" in fixed.statement


def test_a_sweep_of_a_detector():
    def simulate(n, runs, rng):
        present = rng.random(runs) < 0.5
        return (None, present), present + rng.normal(size=runs) / np.sqrt(n)

    found = information.sweep(simulate, {"threshold": lambda z, n: (None, z > 0.5)}, n=[1, 4, 400])["threshold"]
    assert found.bits == pytest.approx([0.1085, 0.3689, 1], abs=0.03)


def test_fusion_agrees_with_filterpy():
    z = np.random.default_rng(1).normal(size=(1, 12, 3, 1))

    def kalman(measurements):
        sensors = measurements.shape[1]
        kf = KalmanFilter(2, sensors)
        kf.F, kf.Q, kf.H, kf.R = TARGET.F, TARGET.Q, TARGET.H.repeat(sensors, axis=0), 4 * np.eye(sensors)
        return kf.batch_filter(list(measurements))[0][-1, :, 0]

    assert TARGET.centralised(z, 3)[0] == pytest.approx(kalman(z[0]))
    assert TARGET.track_to_track(z, 3)[0] == pytest.approx(
        np.mean([kalman(z[0, :, [s]][0][:, None]) for s in range(3)], 0)
    )


def test_steady_errors_match_simulation():
    truth, z = TARGET.simulate(8, 20_000, np.random.default_rng(1), steps=30)
    for centralised, estimate in ((True, TARGET.centralised(z, 8)), (False, TARGET.track_to_track(z, 8))):
        assert np.cov((estimate - truth).T) == pytest.approx(TARGET.steady_error(8, centralised), rel=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: information.of_vectors([1, 2], [1, 2, 3]), "one estimate for each truth"),
        (lambda: information.of_vectors(["a"], ["b"]), "not an array of numbers"),
        (lambda: information.of_vectors([], []), "shape"),
        (lambda: information.of_vectors([1, 2], [1, 2], scales=[1, 2]), "2 given for 1"),
        (lambda: information.of_vectors([1, 2], [1, 2], d_max=-1), "d_max"),
        (lambda: information.of_labels([1, 2], [1]), "one label for each"),
        (lambda: information.of_labels([1, 2], [1, 2], alpha=0), "alpha"),
        (lambda: information.of_joint([1, 2], [1], [1, 2], [1]), "1 labels for 2"),
        (lambda: information.of_confusion([[1, 2, 3], [4, 5, 6]]), "reject"),
        (lambda: information.of_confusion([[1, 2, 3], [4, 5, 6]], reject=3), "not the index"),
        (lambda: information.of_confusion([[1, -2], [4, 5]]), "negative"),
        (lambda: information.rate_of_curve([1, 1], [1, 2]), "two or more"),
        (lambda: information.Fusion(1, -1, 1, 1), "Q: a covariance"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
