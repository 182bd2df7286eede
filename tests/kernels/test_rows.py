import numpy as np
from numba import njit

from trackeval.kernels.arrays import matrix, vector
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.rows import gather, get_next_rows, get_rows, put_rows, rows_from, scatter


def test_rows_of_any_length_go_into_lanes_and_back():
    """Fifteen numbers are moved as 8, 4, 2 and 1."""

    @njit
    def move(source, order, target, points, third):
        A, z = matrix(3, 5), vector(3)
        for first in range(0, len(order), WIDTH):
            places = rows_from(first, len(order))
            get_rows(source, gather(order, places), A)
            A[1, 2], A[2, 4] = A[2, 4], -A[1, 2]
            put_rows(target, places, A)
        get_next_rows(points, 2, z)
        scatter(third, rows_from(0, WIDTH), z[2])

    rng = np.random.default_rng(0)
    source, order, points = rng.normal(size=(9, 3, 5)), rng.integers(9, size=21), rng.normal(size=(2 + WIDTH, 3))
    target, third, right = np.zeros((22, 3, 5)), np.zeros(WIDTH), source[order]
    move(source, order, target, points, third)
    right[:, 1, 2], right[:, 2, 4] = source[order, 2, 4], -source[order, 1, 2]
    np.testing.assert_array_equal(target, [*right, np.zeros((3, 5))])
    np.testing.assert_array_equal(third, points[2:, 2])
