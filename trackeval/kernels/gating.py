"""Which points lie in which ellipsoids.

The box around an ellipsoid turns most points away, WIDTH at a time. Only those that are left get a distance.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import intp, uintp

from trackeval import limits
from trackeval.data import Array
from trackeval.kernels.algebra import ldl
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.elementary import wrap
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, maximum, spread, where
from trackeval.kernels.rows import bits, gather, get_next_rows, get_rows, lowest_bit, rows_from
from trackeval.kernels.specialise import specialised

STRIDE = 2 * WIDTH  # the points that `in_box` looks at together, and the fewest that an array of them may have
_FEW = 256  # points, for which cells do not pay
_IN_A_CELL = 8


@inlined
def innovation(z: Vector, expected: Vector, angles: Array, nu: Vector) -> None:
    """It is 0 where z is NaN, as in the components of the other sensors."""
    for a in range(len(z)):
        gap = z[a] - expected[a]
        nu[a] = where(z[a] == z[a], wrap(gap) if angles[a] else gap, 0.0)


@inlined
def factorise(S: Matrix, L: Matrix) -> None:
    """S = L D L', with 1 / D on the diagonal of L. Where S is singular, any step is a long way."""
    D, inverse_D = vector(len(S)), vector(len(S))
    ldl(S, L, D, inverse_D, 1e-14)
    for a in range(len(S)):
        L[a, a] = 1 / maximum(maximum(1e-14 * S[a, a], 1e-200), D[a])


@inlined
def distance(L: Matrix, nu: Vector) -> Lanes:
    """The squared Mahalanobis distance."""
    independent, total = vector(len(nu)), spread(0.0)
    for a in range(len(nu)):
        independent[a] = nu[a]
        for b in range(a):
            independent[a] -= L[a, b] * independent[b]
        total += independent[a] * independent[a] * L[a, a]
    return total


@inlined
def in_box(
    points: Array, first: int, last: int, centre: Vector, squared_reach: Vector, angles: Array,
    mark: int, found: Array, count: int,
) -> int:  # fmt: skip
    """Adds the points from `first` up to `last` that lie in one box to the `count` found so far, and counts again.

    Each is noted as its number plus `mark`. `found` needs one place to spare.
    """
    point = vector(len(centre))
    while first < last:
        start, outside = min(first, len(points) - STRIDE), 0
        for half in range(0, STRIDE, WIDTH):
            get_next_rows(points, start + half, point)
            for a in range(len(centre)):
                gap = wrap(point[a] - centre[a]) if angles[a] else point[a] - centre[a]
                outside |= bits(gap * gap > squared_reach[a]) << half
        inside = ~outside >> (first - start) & (1 << min(last - first, STRIDE)) - 1
        while True:  # with no branch to guess between none and one. Unsigned indices need no check for a minus sign
            found[uintp(count)] = mark + first + lowest_bit(inside)
            count += inside != 0
            inside &= inside - 1
            if not inside:
                break
        first += STRIDE
    return count


class Axis(NamedTuple):
    """Of a grid of cells."""

    component: int
    low: float
    scale: float  # cells to a unit
    cells: int


@inlined
def _axis(points: Array, first: int, last: int, component: int, cells: int) -> Axis:
    low, high = math.inf, -math.inf
    for j in range(uintp(first), uintp(last if cells > 1 else first)):
        x = points[j, uintp(component)]
        low, high = x if x < low else low, x if x > high else high
    return Axis(component, low, cells / max(high - low, 1e-100), cells)


@inlined
def _cell(axis: Axis, x: float) -> int:
    place = (x - axis.low) * axis.scale
    return int(min(place if place > 0 else 0.0, axis.cells - 1.0))


@inlined
def _span(axis: Axis, x: float, squared_reach: float, is_angle: bool) -> tuple[int, int]:
    """The cells that a gate meets. One that crosses ±π may hold any angle."""
    reach = math.sqrt(squared_reach)
    if not reach < math.inf or (is_angle and abs(x) + reach > math.pi):
        return 0, axis.cells
    return _cell(axis, x - reach), _cell(axis, x + reach) + 1


@inlined
def _sort_into_cells(points: Array, first: int, size: int, u: Axis, v: Axis, room: Array, placed: Array) -> None:
    """`room` takes each point's cell, where each cell begins and ends, and the point that is in each place."""
    cell, begins, ends, ordered = room[0], room[1], room[2], room[3]
    for c in range(u.cells * v.cells):
        ends[c] = 0
    for j in range(uintp(size)):
        point = points[uintp(first) + j]
        cell[j] = _cell(u, point[uintp(u.component)]) * v.cells + _cell(v, point[uintp(v.component)])
        ends[uintp(cell[j])] += 1
    total = 0
    for c in range(u.cells * v.cells):
        begins[c], ends[c], total = total, total, total + ends[c]
    for j in range(uintp(size)):
        point, place = points[uintp(first) + j], uintp(ends[uintp(cell[j])])
        ordered[place], placed[place, 0], placed[place, 1] = j, point[uintp(u.component)], point[uintp(v.component)]
        ends[uintp(cell[j])] += 1


@cache
def _boxes() -> Callable[..., int]:
    def find_in_boxes(
        owners: Array, centre: Array, S: Array, threshold: float, offsets: Array, points: Array, a: int, b: int,
        angles: Array, earlier: bool, room: Array, placed: Array, row: Array, column: Array,
    ) -> int:  # fmt: skip
        """On the components a and b alone. Counts the pairs, or gives -1 if they might not fit."""
        cell, begins, ends, ordered, middle, squared_reach, count = (
            room[0],
            room[1],
            room[2],
            room[3],
            vector(2),
            vector(2),
            0,
        )
        for run in range(len(owners) - 1):
            first, size, paired = offsets[run], offsets[run + 1] - offsets[run], count
            side = int(math.sqrt(size / _IN_A_CELL)) if size > _FEW and owners[run + 1] - owners[run] > WIDTH else 1
            u, v = _axis(points, first, first + size, a, side), _axis(points, first, first + size, b, side)
            if side > 1:
                _sort_into_cells(points, first, size, u, v, room, placed)
            else:
                begins[0], ends[0] = 0, size
                for j in range(uintp(size)):
                    point = points[uintp(first) + j]
                    cell[j], ordered[j], placed[j, 0], placed[j, 1] = 0, j, point[uintp(a)], point[uintp(b)]
            for c in range(side * side * earlier):  # the cells then fill as the search goes on
                ends[c] = begins[c]

            for i in range(uintp(owners[run]), uintp(owners[run + 1])):
                if count + size >= len(column):
                    return -1
                x, y = centre[i, uintp(a)], centre[i, uintp(b)]
                reach_x, reach_y = threshold * S[i, uintp(a), uintp(a)], threshold * S[i, uintp(b), uintp(b)]
                middle[0], middle[1], squared_reach[0], squared_reach[1], mark = x, y, reach_x, reach_y, intp(i) << 32
                if side == 1:
                    count = in_box(placed, 0, ends[0], middle, squared_reach, angles, mark, column, count)
                else:
                    (left, right), (bottom, top) = _span(u, x, reach_x, angles[0]), _span(v, y, reach_y, angles[1])
                    for across in range(left * side, right * side, side):
                        for c in range(uintp(across + bottom), uintp(across + top)):
                            count = in_box(
                                placed, begins[c], ends[c], middle, squared_reach, angles, mark, column, count
                            )
                if earlier:
                    ends[uintp(cell[i - uintp(first)])] += 1
            for p in range(uintp(paired), uintp(count)):
                row[p], column[p] = column[p] >> 32, first + ordered[uintp(column[p] & 0xFFFFFFFF)]
        return count

    return specialised(find_in_boxes, inputs=0)


@cache
def _ellipsoids(size: int) -> Callable[..., int]:
    def keep_inside(
        centre: Array, covariance: Array, threshold: float, points: Array, angles: Array,
        count: int, row: Array, column: Array, starts: Array,
    ) -> int:  # fmt: skip
        x, z, nu, S, L, kept = vector(size), vector(size), vector(size), matrix(size, size), matrix(size, size), 0
        for first in range(0, count, WIDTH):
            pairs = rows_from(first, count)
            rows = gather(row, pairs)
            get_rows(centre, rows, x)
            get_rows(covariance, rows, S)
            get_rows(points, gather(column, pairs), z)
            factorise(S, L)
            innovation(z, x, angles, nu)
            inside = bits(distance(L, nu) <= threshold)
            for p in range(uintp(first), uintp(min(first + WIDTH, count))):
                row[uintp(kept)], column[uintp(kept)] = row[p], column[p]
                kept, inside = kept + (inside & 1), inside >> 1
                starts[uintp(row[p] + 1)] = kept
        for i in range(len(centre)):
            starts[i + 1] = max(starts[i], starts[i + 1])
        return kept

    return specialised(keep_inside, size, inputs=0)


def within(
    owners: Array, centre: Array, S: Array, threshold: float,
    offsets: Array, points: Array, angles: Array, axes: tuple[int, int], earlier: bool = False,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """For each N(centre, S), the points of its run whose squared Mahalanobis distance is at most `threshold`.

    `owners` and `offsets` say where each run's Gaussians and points begin. Angles lie within ±π. It gives where the
    pairs of each Gaussian begin, and the Gaussian and the point of each pair. With `earlier`, the points are the
    centres, and each is paired only with those before it. The work grows with the pairs that are near.
    """
    most, pairs = (offsets[1:] - offsets[:-1]).max() + STRIDE, 8 * len(centre) + 2 * len(points) + 1
    given = owners, centre, S, threshold, offsets, points, *axes, angles.take(axes), earlier
    room, starts = (np.empty((4, most), int), np.zeros((most, 2))), np.zeros(len(centre) + 1, int)
    while True:
        row, column = np.empty(pairs, int), np.empty(pairs, int)
        if (count := _boxes()(*given, *room, row, column)) >= 0:
            count = _ellipsoids(points.shape[1])(centre, S, threshold, points, angles, count, row, column, starts)
            return starts, row[:count], column[:count]
        limits.refuse_above(limits.NEAR_PAIRS, pairs, "pairs of a track and a detection in its gate")
        pairs *= 4
