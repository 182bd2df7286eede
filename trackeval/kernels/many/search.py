"""Which points lie in which boxes. The work grows with the pairs that are near.

Single precision takes half the time, and loses no point: rounding keeps the order of a point and the side of a box.
"""

import math

from trackeval.kernels.across import bits
from trackeval.kernels.gating import note
from trackeval.kernels.lanes import WIDTH, inlined, routine
from trackeval.kernels.many.tables import NoRoom, Pairs, Points, Table
from trackeval.kernels.rows import between
from trackeval.kernels.specialise import general
from trackeval.kernels.structs import Floats, Singles

_STRIDE = 48  # the points that are looked at together
_FEW = 600  # points, for which cells do not pay
_IN_A_CELL = 16


@inlined
def _side(size: int) -> int:
    return int(math.sqrt(size / _IN_A_CELL))


@inlined
def _cell(axis: Floats, side: int, x: float) -> int:
    place = (x - axis[0]) * axis[1]
    return int(min(place if place > 0 else 0.0, side - 1.0))


@routine
def _fit_axis(x: Singles, size: int, axis: Floats) -> None:
    low, high = math.inf, -math.inf
    for j in range(size):
        low, high = x[j] if x[j] < low else low, x[j] if x[j] > high else high
    axis[0], axis[1] = low, _side(size) / max(high - low, 1e-100)


@general
def sort_into_cells(points: Points, runs: int) -> None:
    u, v, cell = points.u, points.v, points.cell
    for run in range(runs):
        first, last = points.first[run], points.first[run + 1]
        if last - first <= _FEW:
            continue
        side, axes, starts = _side(last - first), points.axes + 4 * run, points.cell_starts + first
        _fit_axis(u + first, last - first, axes)
        _fit_axis(v + first, last - first, axes + 2)
        for c in range(side * side + 1):
            starts[c] = 0
        for j in range(first, last):
            cell[j] = _cell(axes, side, u[j]) * side + _cell(axes + 2, side, v[j])
            starts[cell[j]] += 1
        starts[0] += first
        for c in range(side * side):
            starts[c + 1] += starts[c]
        for j in range(last - 1, first - 1, -1):  # each cell fills from its end
            starts[cell[j]] = place = starts[cell[j]] - 1
            points.ordered[place], points.ordered_u[place], points.ordered_v[place] = j, u[j], v[j]


@inlined
def _in_box(u: Singles, v: Singles, first: int, last: int, pairs: Pairs, i: int, mark: int, count: int) -> int:
    left, right, bottom, top = pairs.left[i], pairs.right[i], pairs.bottom[i], pairs.top[i]
    while first < last:
        inside = 0
        for part in range(0, _STRIDE, WIDTH):
            inside |= bits(between(u + first + part, left, right) & between(v + first + part, bottom, top)) << part
        count = note(inside & (1 << min(last - first, _STRIDE)) - 1, mark + first, pairs.column, count)
        first += _STRIDE
    return count


@general
def find_pairs(table: Table, pairs: Pairs, points: Points, earlier: bool) -> None:
    """With `earlier`, the points are the rows, and each is paired only with those before it."""
    count, column = 0, pairs.column
    for i in range(table.size):
        run, mark, pairs.starts[i] = table.run[i], i << 32, count
        first, last = points.first[run], points.first[run + 1]
        if count + last - first > pairs.room:
            raise NoRoom("pairs")
        limit = i if earlier else last
        if last - first <= _FEW:
            count = _in_box(points.u, points.v, first, limit, pairs, i, mark, count)
            continue
        side, axes, starts, found = _side(last - first), points.axes + 4 * run, points.cell_starts + first, count
        bottom, top = _cell(axes + 2, side, pairs.bottom[i]), _cell(axes + 2, side, pairs.top[i]) + 1
        for across in range(_cell(axes, side, pairs.left[i]), _cell(axes, side, pairs.right[i]) + 1):
            low, high = starts[across * side + bottom], starts[across * side + top]
            found = _in_box(points.ordered_u, points.ordered_v, low, high, pairs, i, 0, found)
        for p in range(count, found):
            j = points.ordered[column[p]]
            column[count] = mark + j
            count += j < limit
    row, column[count] = pairs.row, 0
    for p in range(count):
        row[p], column[p] = column[p] >> 32, column[p] & 0xFFFFFFFF
    pairs.starts[table.size], pairs.size, pairs.rows, pairs.columns = count, count, table.size, points.size
