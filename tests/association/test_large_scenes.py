"""Scenes that need the grid, against plain NumPy, and other rare paths."""

import numpy as np
import pytest
from scenes import SQUARE, many, scans_of

import trackeval
from trackeval.kernels.many.search import find_pairs, sort_into_cells
from trackeval.kernels.many.tables import Pairs, Points, Table

STILL = {"name": "still", "F": np.eye(4).tolist(), "Q": np.zeros((4, 4)).tolist()}


@pytest.mark.parametrize("earlier", [False, True])
def test_the_search_finds_every_point_in_a_box(earlier):
    """Two of the runs have enough points for cells, and the others have few or none."""
    rng, first, size = np.random.default_rng(2), np.array([0, 700, 800, 800, 802, 2000]), 2000
    run = np.arange(5).repeat(np.diff(first)) if earlier else rng.integers(5, size=size)
    table, pairs, points = Table(size, size=size, run=run), Pairs(10**6, room=10**6), Points(size + 128, first=first)
    u, v = points.u[:size], points.v[:size] = rng.uniform(-3, 3, (2, size)).astype(np.float32)
    centre, reach = rng.uniform(-4, 4, (2, size)), rng.choice([0.1, 0.5, 1, np.inf], (2, size), p=[0.3, 0.3, 0.3, 0.1])
    (pairs.left, pairs.bottom), (pairs.right, pairs.top) = centre - reach, centre + reach
    points.runs, pairs.earlier = 5, earlier
    sort_into_cells(points)
    find_pairs(table, pairs, points)
    np.testing.assert_array_equal(pairs.row[: pairs.size], np.arange(size).repeat(np.diff(pairs.starts[: size + 1])))
    for i in range(size):
        inside = np.flatnonzero(
            (pairs.left[i] <= u) & (u <= pairs.right[i]) & (pairs.bottom[i] <= v) & (v <= pairs.top[i])
        )
        inside = inside[(inside >= first[run[i]]) & (inside < (i if earlier else first[run[i] + 1]))]
        assert sorted(pairs.column[pairs.starts[i] : pairs.starts[i + 1]]) == inside.tolist()


def test_gmphd_is_the_textbook_s_on_a_scan_of_a_thousand():
    """Far from the origin, where single precision cannot tell neighbours apart."""
    rng, P, far = np.random.default_rng(0), np.diag([400.0, 1, 400, 1]), 1e9
    means, z = rng.uniform(-60, 60, (5, 4)) * [1, 0.02, 1, 0.02], rng.uniform(-60, 60, (1000, 2))
    births = [{"rate": 20, "mean": np.add(x, [far, 0, far, 0]).tolist(), "covariance": P.tolist()} for x in means]
    scenario = many(0.9, 16, modes=[STILL], targets={"births": births})
    keys = {"family": "gmphd", "gate": 0.99, "delete": 1e-3, "confirm": 0.5}
    found = trackeval.track(scenario, scans_of([z + far]), keys)

    nu, K = z - means[:, None, ::2], P[:, ::2] / 401
    squared = (nu**2).sum(axis=2) / 401
    hit = 0.9 * 20 * np.exp(-squared / 2) / (2 * np.pi * 401) * (squared <= -2 * np.log(0.01))
    weight = np.append(np.full(5, 20 * (1 - 0.9 * 0.99)), hit / (16 / 40**2 + hit.sum(axis=0)))
    x = np.vstack([means, *(means[:, None] + nu @ K.T)])
    variance = np.vstack([[P.diagonal()] * 5, [np.diag(P - K @ P[::2])] * 5000])
    left, right = weight > 1e-3, []
    while left.any():
        near = left & (((x - x[(weight * left).argmax()]) ** 2 / variance).sum(axis=1) <= 4)
        total, left = weight[near].sum(), left & ~near
        right += [weight[near] @ x[near] / total] * (max(round(total), 1) * int(total > 0.5))
    assert len(right) > 100
    np.testing.assert_allclose(found.mean - [far, 0, far, 0], right, atol=1e-4)


def test_jpda_never_ends_a_target_that_is_certain_to_live():
    """Each miss would multiply any rounding error in its existence by ten."""
    scenario = many(0.9, 20, targets={"survival": 1, "known": [{"variances": [1, 0.01, 1, 0.01]}]})
    z, frame = 3 * np.random.default_rng(0).normal(size=(400, 2)), 35 * np.arange(40)[:, None] + np.arange(10) // 2
    found = trackeval.track(scenario, trackeval.Scans.of_rows(40, 35, frame.ravel(), z), "jpda")
    np.testing.assert_array_equal(found.existence, np.ones(40 * 35))


@pytest.mark.filterwarnings("ignore:The Python function")
def test_a_sensor_in_python_gives_what_its_formulas_give():
    """Its kernels have vectors of another width, and it must be given only the states that there are."""

    def h(x):
        assert np.isfinite(x).all()
        return np.array([float(x[0]), float(x[2])])

    sensor = {"h": h, "R": np.eye(2).tolist(), "detection": 0.9, "clutter": {"rate": 3, "region": SQUARE}}
    scans = trackeval.simulate(many(), 3).scans
    found, right = (trackeval.track(each, scans, "jpda") for each in (many(sensor=sensor), many()))
    np.testing.assert_allclose(found.mean, right.mean, atol=1e-5)


@pytest.mark.parametrize("name", ["gnn", "jpda", "pmbm", "tomht", "gnn@stonesoup", "jpda@stonesoup"])
@pytest.mark.parametrize("tracks", [1, 3])
def test_no_clutter_is_the_limit_of_very_little(name, tracks):
    """There are more detections than tracks, and nothing else explains any. A nearer one is still the likelier."""
    known = [{"mean": [4.0 * i, 0, 0, 0], "variances": [1 + i, 0.01, 1 + i, 0.01]} for i in range(tracks)]
    z = np.random.default_rng(3).uniform([-2, -2], [4 * tracks - 2, 2], (8 * (tracks + 2), 2))
    scans = trackeval.Scans.of_rows(8, 2, 2 * np.arange(8).repeat(tracks + 2), z)  # each then has an empty scan
    scenarios = (many(0.9, rate, targets={"survival": 1, "known": known}) for rate in (0, 1e-6))
    found, right = (trackeval.track(each, scans, name) for each in scenarios)
    np.testing.assert_allclose(found.mean, right.mean, atol=1e-5)
