"""The random numbers on lanes, against NumPy's generator and SciPy's distributions."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from trackeval.kernels.arrays import store, vector
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.paths import draw_normal
from trackeval.kernels.random import gamma, normal, seed, uniform

SEEDS = np.random.default_rng(0).random((4, WIDTH))


@njit
def draw(seeds, shape, out):
    generator, white = vector(4), vector(3)
    seed(generator, seeds)
    for index in range(out.shape[1]):
        store(out, (0, index, 0), uniform(generator))
    for index in range(out.shape[1]):
        normal(generator, white)
        for i in range(3):
            store(out, (1 + i, index, 0), white[i])
        store(out, (4, index, 0), gamma(generator, shape))


def drawn(shape=1.5):
    draw(SEEDS, shape, out := np.empty((5, 5000, WIDTH)))
    return out


def test_each_lane_is_numpys_sfc64():
    for lane, ours in enumerate(drawn()[0].T):
        theirs = np.random.SFC64()
        theirs.state = theirs.state | {"state": {"state": SEEDS[:, lane].copy().view(np.uint64)}}
        np.testing.assert_array_equal(ours, 1 - (theirs.random_raw(20 + len(ours))[20:] >> np.uint64(12)) / 2**52)


def test_normals_are_normal_and_independent():
    white = drawn()[1:4].reshape(3, -1)
    assert all(stats.kstest(each, "norm").pvalue > 1e-3 for each in white)
    assert stats.kstest((white**2).sum(axis=0), "chi2", (3,)).pvalue > 1e-3
    np.testing.assert_allclose(np.cov(white), np.eye(3), atol=0.02)


@pytest.mark.parametrize("shape", [1.01, 2.5, 50.0])
def test_gammas_are_gamma(shape):
    assert stats.kstest(drawn(shape)[4].ravel(), "gamma", (shape,)).pvalue > 1e-3


def test_the_simulation_draws_numpys_own_normal_numbers():
    """Saved results depend on it. So many draws reach the ziggurat's wedges and its tail."""
    ours, theirs = (np.random.Generator(np.random.SFC64(7)) for _ in range(2))
    draw_normal(ours, drawn := np.empty(200_000))
    np.testing.assert_allclose(drawn, theirs.standard_normal(len(drawn)), rtol=1e-14)
