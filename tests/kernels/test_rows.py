from typing import NamedTuple

import numpy as np
from numba import njit

from trackeval.kernels.arrays import matrix, vector
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.rows import get_next_rows, put_rows, read, rows_from, write
from trackeval.kernels.structs import Floats, Integers, Struct


class Record(NamedTuple):
    x: object
    P: object


class Moves(Struct):
    count: int
    given: Floats
    order: Integers
    records: Floats
    x: Floats
    P: Floats


def test_rows_go_into_records_and_come_back_in_any_order():
    """Fifteen numbers are moved as 8, 4, 2 and 1."""

    @njit
    def move(own):
        record = Record(vector(15), matrix(2, 2))
        for first in range(0, 2 * WIDTH, WIDTH):
            get_next_rows(own.given, first, record.x)
            record.P[0, 0], record.P[1, 0], record.P[1, 1] = record.x[0], -record.x[1], own.order[rows_from(first)]
            write(own.records, first, record)
        for first in range(0, 2 * WIDTH, WIDTH):
            read(own.records, own.order[first:], record)
            put_rows(own.x, rows_from(first), record.x)
            put_rows(own.P, rows_from(first), record.P)
            own.count += WIDTH

    rng = np.random.default_rng(0)
    given, order = (
        rng.normal(size=(2 * WIDTH, 15)),
        np.append(WIDTH + np.arange(WIDTH), rng.integers(20, size=WIDTH) % (2 * WIDTH)),
    )
    move(own := Moves(2 * WIDTH * 18, given=given, order=order))
    x = given[order]
    assert own.count == 2 * WIDTH
    np.testing.assert_array_equal(own.x[: x.size], x.ravel())
    np.testing.assert_array_equal(own.P[: 8 * WIDTH].reshape(-1, 4).T, [x[:, 0], -x[:, 1], -x[:, 1], order[order]])
