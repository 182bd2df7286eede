"""JPDA's marginals and Murty's ranking, against a list of every joint event."""

from itertools import product

import numpy as np
import pytest

from trackeval.kernels.many.marginals import Joint, marginals
from trackeval.kernels.many.tables import Pairs
from trackeval.kernels.ordering import heaviest_first
from trackeval.kernels.ranking import ranked_assignments


def events(allowed):
    """For each row, its column or -1."""
    for event in product(*([-1, *np.flatnonzero(row)] for row in allowed)):
        taken = [j for j in event if j >= 0]
        if len(set(taken)) == len(taken):
            yield event


def by_enumeration(ratio):
    beta = np.zeros((len(ratio), ratio.shape[1] + 1))
    for event in events(ratio > 0):
        beta[np.arange(len(ratio)), event] += np.prod([ratio[i, j] for i, j in enumerate(event) if j >= 0])
    return (beta / beta.sum(axis=1, keepdims=True))[:, :-1][ratio > 0]


def marginals_of(ratio, exact):
    (track, detection), (rows, columns) = np.nonzero(ratio), ratio.shape
    pairs, joint = Pairs(64, size=len(track), rows=rows, columns=columns), Joint(256, exact=exact, room=256)
    pairs.row[:] = 0
    pairs.row[: pairs.size], pairs.column[: pairs.size], pairs.weight[: pairs.size] = track, detection, ratio[ratio > 0]
    pairs.starts[: rows + 1] = track.searchsorted(np.arange(rows + 1))
    marginals(pairs, joint)
    return pairs.beta[: pairs.size], joint.approximated


def test_marginals_are_exact_up_to_the_stated_size():
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.integers(1, 6, 2)
        ratio = np.exp(4 * rng.normal(size=shape)) * (rng.random(shape) < rng.uniform(0.2, 1))
        beta, approximate = marginals_of(ratio, min(shape))
        np.testing.assert_allclose(beta, by_enumeration(ratio), 1e-10)
        assert not approximate


def test_beyond_that_size_they_are_flagged_and_still_exact_on_a_tree():
    chain = np.diag([3.0, 0.5, 8, 2]) + np.diag([1.0, 6, 0.2], 1)
    beta, approximate = marginals_of(chain, 3)
    np.testing.assert_allclose(beta, by_enumeration(chain), 1e-6)
    assert approximate == 1


@pytest.mark.parametrize(("most", "slack"), [(10_000, np.inf), (7, np.inf), (10_000, 2.55)])
def test_ranked_assignments_are_the_cheapest_of_all_problems(most, slack):
    rng = np.random.default_rng(1)
    for _ in range(60):
        problems = [2 * rng.normal(size=(rng.integers(5), 4)).round(1) for _ in range(rng.integers(1, 4))]
        for cost in problems:
            cost[rng.random(cost.shape) < 0.3] = np.inf
        base, stacked = rng.normal(size=len(problems)), np.vstack(problems)
        every = np.sort([
            base[h] + sum(cost[i, j] for i, j in enumerate(event) if j >= 0)
            for h, cost in enumerate(problems) for event in events(np.isfinite(cost))
        ])  # fmt: skip
        wanted, allowed = every[every <= every[0] + slack], np.isfinite(stacked)
        rows, starts = np.cumsum([0, *map(len, problems)]), np.append(0, np.cumsum(allowed.sum(axis=1)))
        column = np.nonzero(allowed)[1].copy()
        group = np.array([0, len(base)])
        problem, total, pairs, more = ranked_assignments(
            group, base, rows, starts, column, stacked[allowed], 4, most, slack
        )
        np.testing.assert_allclose(every[0] + total, wanted[:most], atol=1e-12)
        answers = zip(problem, np.split(pairs, np.cumsum(np.diff(rows)[problem])), strict=False)
        assert more[0] == (len(wanted) > most) and len({(h, *own) for h, own in answers}) == len(total)


def test_heaviest_first_is_exact_where_weights_differ_in_their_last_bits():
    rng = np.random.default_rng(3)
    weight = rng.choice([0, 1e-300, 0.3, 7.0], 500) * (1 + 2e-16 * rng.integers(4, size=500))
    group = rng.choice([0, 1, 2**40], 500)
    np.testing.assert_array_equal(heaviest_first(group, weight), np.lexsort((-weight, group)))
