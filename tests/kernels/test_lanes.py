import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import spherical_jn

from trackeval.kernels import along
from trackeval.kernels.arrays import load, store
from trackeval.kernels.elementary import atan2, cos, exp, log, sin_over, sin_over_slope
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.mixture import selection_network


@njit
def _functions(x, y, out):
    for run in range(0, len(x), WIDTH):
        a, b = load(x, (run,)), load(y, (run,))
        for row, value in enumerate((exp(a), log(a), atan2(b, a), cos(a), sin_over(a), sin_over_slope(a))):
            store(out, (row, run), value)


def functions(x, y=None):
    x = np.asarray(x, float)
    out = np.full((6, len(x)), 7.0)
    _functions(x, x if y is None else np.asarray(y, float), out)
    return dict(zip(("exp", "log", "atan2", "cos", "sinc", "slope"), out, strict=True))


RANDOM = np.random.default_rng(0)


def test_exp_and_log_are_right_to_rounding():
    x = np.r_[RANDOM.uniform(-700, 700, 5001), RANDOM.normal(size=5000), 0]
    np.testing.assert_allclose(functions(x)["exp"], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(functions(np.exp(x))["log"], np.log(np.exp(x)), rtol=1e-15)


def test_exp_and_log_at_the_edges():
    np.testing.assert_array_equal(functions([-1e300, -np.inf, -701, np.nan])["exp"], [0, 0, 0, np.nan])
    assert np.isnan(functions([0, -1, np.nan])["log"]).all()


def test_atan2_in_every_quadrant_and_on_the_axes():
    x, y = RANDOM.normal(size=(2, 5003)) * 10.0 ** RANDOM.integers(-6, 6, (2, 5003))
    x, y = np.r_[x, 1, 0, -1, 0, 0, 1, np.nan, 1], np.r_[y, 0, 1, 0, -1, 0, 1, 1, np.nan]
    np.testing.assert_allclose(functions(x, y)["atan2"], np.arctan2(y, x), rtol=1e-15)


def test_cos_and_sinc_near_zero_and_over_many_turns():
    x = np.r_[RANDOM.uniform(-30, 30, 5000), 10.0 ** RANDOM.uniform(-14, 0, 500), 0]
    found = functions(x)
    np.testing.assert_allclose(found["cos"], np.cos(x), atol=5e-15)
    np.testing.assert_allclose(found["sinc"], np.sinc(x / np.pi), atol=1e-15)
    np.testing.assert_allclose(found["slope"], -np.sign(x) * spherical_jn(1, abs(x)), atol=2e-15, rtol=0)


@pytest.mark.parametrize("runs", [1, WIDTH - 1, WIDTH, WIDTH + 1])
def test_a_part_of_a_vector_is_stored_and_no_more(runs):
    memory = np.full(6 * runs + WIDTH, 7.0)
    _functions(np.zeros(runs), np.zeros(runs), memory[: 6 * runs].reshape(6, runs))
    assert (memory[:runs] == 1).all()
    assert (memory[6 * runs :] == 7).all()


@pytest.mark.parametrize("stride", [1, 3, -1])
def test_runs_are_loaded_with_any_stride(stride):
    x = RANDOM.normal(size=3 * (2 * WIDTH + 5))[::stride]
    np.testing.assert_array_equal(functions(x)["exp"], functions(x.copy())["exp"])


@given(st.data())
def test_the_network_selects_the_rank(data):
    capacity = data.draw(st.integers(1, 80))
    count = data.draw(st.integers(1, capacity))
    keep = data.draw(st.integers(1, count))
    values = np.random.default_rng(capacity).integers(0, 40, (count, 200))
    expected = -np.sort(-values, axis=0)[keep - 1]
    for upper, lower in selection_network(capacity, keep):
        if lower < count:
            values[[upper, lower]] = values[[upper, lower]].max(0), values[[upper, lower]].min(0)
    np.testing.assert_array_equal(values[keep - 1], expected)
    assert (values[:keep] >= expected).all() and (values[keep:] <= expected).all()


def test_rows_of_any_length_are_sorted():
    @njit
    def sort_first(array, count):
        along.sort(along.row(array, 0), count)

    rng = np.random.default_rng(5)
    for count in range(1, 18):
        values = along.rows(1, count * WIDTH)
        values[:] = np.where(rng.random(count * WIDTH) < 0.1, np.inf, rng.integers(-50, 50, count * WIDTH))
        expected = np.sort(values)
        sort_first(values, count)
        np.testing.assert_array_equal(values, expected)
