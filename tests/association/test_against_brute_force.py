"""PMBM and the MHT against every partition of the detections into targets and clutter.

The brute force knows no Bernoulli, leaf or assignment. A cell of a partition is weighed by summing over each step at
which its target may have died. All are born at the first step, so that a cell's density is one Gaussian.
"""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scenes import many, scans_of
from scipy.stats import multivariate_normal

import trackeval
from trackeval.trackers.association.many_hypotheses import ManyHypotheses

UNPRUNED = {"gate": 1, "prune": 0, "delete": 0, "hypotheses": 4096, "depth": 9, "confirm": 0.5}
PD, SURVIVAL, DENSITY, INITIAL = 0.8, 0.9, 2 / 40**2, 1.5
F, H, P0 = np.kron(np.eye(2), [[1, 1], [0, 1]]), np.eye(4)[::2], np.diag([30.0, 1, 30, 1])
Q = np.kron(np.eye(2), 0.1 * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]))


@pytest.fixture
def held(monkeypatch):
    """The hypotheses after each step, with the existence and the mean of each leaf."""
    found, report = [], ManyHypotheses.report

    def keeping(it):
        tracks = it.work.tracks
        records = tracks.gaussians[: tracks.room * 14].reshape(-1, 14, 8)
        del found[it.work.step :]  # of an earlier call, or of a try that ran out of room
        found.append((it.hypotheses, it.leaves.weight.copy(), records[:, :4].mT.reshape(-1, 4)[: tracks.size]))
        report(it)

    monkeypatch.setattr(ManyHypotheses, "report", keeping)
    return found


def partitions(sizes):
    """Each is a list of cells, and a cell is a tuple of (step, detection) with at most one for each step."""
    found = [[]]
    for step, j in ((step, j) for step, size in enumerate(sizes) for j in range(size)):
        joining = [
            [*cells[:i], (*cell, (step, j)), *cells[i + 1 :]]
            for cells in found for i, cell in enumerate(cells) if cell[-1][0] < step
        ]  # fmt: skip
        found = [[*cells, ((step, j),)] for cells in found] + joining
    return found


def weigher(scans):
    @cache
    def weigh(cell):
        """Its weight, the probability that it is a target now, and that target's mean."""
        seen, now, total, alive = dict(cell), len(scans) - 1, DENSITY * (len(cell) == 1), 0.0
        for last in range(cell[-1][0], now + 1):
            weight = INITIAL * SURVIVAL**last * (1 - SURVIVAL if last < now else 1)
            x, P = np.zeros(4), P0
            for step in range(last + 1):
                x, P = (F @ x, F @ P @ F.T + Q) if step else (x, P)
                weight *= PD if step in seen else 1 - PD
                if step in seen:
                    S, z = H @ P @ H.T + np.eye(2), scans[step][seen[step]]
                    K, weight = P @ H.T @ np.linalg.inv(S), weight * multivariate_normal.pdf(z, H @ x, S)
                    x, P = x + K @ (z - H @ x), P - K @ S @ K.T
            total, alive = total + weight, alive + weight * (last == now) * np.append(1, x)
        return total, alive[0] / total, alive[1:] / alive[0]

    return weigh


def problem(seed, sizes):
    rng = np.random.default_rng(seed)
    start, velocity = rng.normal(size=(2, 3, 2)) * [[[2]], [[1]]]
    return [rng.permutation(start + step * velocity + rng.normal(size=(3, 2)))[:n] for step, n in enumerate(sizes)]


@pytest.mark.parametrize("family", ["pmbm", "tomht"])
@pytest.mark.parametrize(("seed", "sizes"), [(0, (2, 2, 2)), (1, (3, 2, 2)), (2, (2, 0, 3, 2)), (3, (1, 2, 1, 2, 1))])
def test_unpruned_they_are_the_posterior(family, seed, sizes, held):
    scans = problem(seed, sizes)
    scenario = many(PD, 2, targets={"survival": SURVIVAL, "births": [{"rate": 0, "initial": INITIAL}]})
    found = trackeval.track(scenario, scans_of(scans), UNPRUNED | {"family": family})
    assert not found.capped.any()

    for step, (hypotheses, existence, means) in enumerate(held):
        weigh, every = weigher(scans[: step + 1]), partitions(sizes[: step + 1])
        weights = np.array([np.prod([weigh(cell)[0] for cell in cells]) for cells in every])
        costs = np.sort([*map(sum, product(*np.split(hypotheses.cost, hypotheses.offsets[1:-1])))])
        np.testing.assert_allclose(np.exp(-costs), np.sort(weights)[::-1] / weights.max(), 1e-8)
        intensity = sum(
            w * weigh(cell)[1] * weigh(cell)[2] for w, cells in zip(weights, every, strict=True) for cell in cells
        )
        ours = (hypotheses.chances(len(means)) * existence) @ means
        np.testing.assert_allclose(ours, intensity / weights.sum(), atol=1e-9)

        best = sorted([*x, r] for _, r, x in map(weigh, every[weights.argmax()]) if r > 0.5)
        reported = np.column_stack([found.mean, found.existence])[found.frames() == step]
        np.testing.assert_allclose(sorted(reported.tolist()), best, atol=1e-9)


def test_far_apart_clusters_are_tracked_as_if_alone():
    """Each has up to 87 hypotheses, and together they would have 87³."""
    places, alone = np.array([[0, 0], [500, 0], [0, 500]]), [problem(seed, (2, 2, 2)) for seed in range(3)]
    births = [{"rate": 0.2, "initial": 1.5, "mean": [x, 0, y, 0]} for x, y in places.tolist()]
    scenario, keys = (
        many(PD, 2, targets={"births": births}),
        UNPRUNED | {"family": "pmbm", "gate": 1 - 1e-12, "hypotheses": 87},
    )
    moved = [[scan + place for scan in scans] for scans, place in zip(alone, places, strict=True)]
    together = trackeval.track(scenario, scans_of([np.vstack(each) for each in zip(*moved, strict=True)]), keys)
    apart = np.vstack([trackeval.track(scenario, scans_of(scans), keys).mean for scans in moved])
    assert not together.capped.any() and len(apart) > 10
    np.testing.assert_allclose(np.sort(together.mean, axis=0), np.sort(apart, axis=0), atol=1e-9)


@pytest.mark.parametrize("family", ["pmbm", "tomht"])
def test_clusters_that_meet_keep_every_joint_hypothesis(family, held):
    """With a gate, two clusters form apart and then join. Without one, they are one from the start."""
    known = [{"mean": [-24 * side, 8 * side, 0, 0], "variances": [1, 0.1, 1, 0.1]} for side in (1, -1)]
    scenario = many(PD, 2, targets={"survival": SURVIVAL, "known": known})
    scans = scans_of([[[-16, 1], [-17, -1], [16, 0], [15, 2]], [[-8, 1], [8, 0], [9, -1]], [[0, 1], [1, -1]]])
    hypotheses = []
    for gate in (1 - 1e-14, 1):
        trackeval.track(scenario, scans, UNPRUNED | {"family": family, "gate": gate, "prune": 1e-12 * (gate < 1)})
        hypotheses += [each for each, *_ in held]
    assert [len(each.offsets) - 1 for each in hypotheses] == [2, 2, 1, 1, 1, 1]
    np.testing.assert_allclose(hypotheses[2].cost[:100], hypotheses[5].cost[:100], atol=1e-6)


def test_the_mht_decides_after_n_scans():
    """The second scan shows that the nearer detection of the first was clutter."""
    scenario = many(PD, 2, targets={"survival": 1, "known": [{"variances": [0, 16, 0, 16]}]})
    scans = scans_of([[[3, 0], [-4, 0]], [[-8, 0]]])
    hasty, patient = (trackeval.track(scenario, scans, {"family": "tomht", "depth": n}).mean[:, 0] for n in (0, 1))
    assert hasty[0] == patient[0] > 0 and hasty[1] > 0 and patient[1] == pytest.approx(-8, abs=0.2)
