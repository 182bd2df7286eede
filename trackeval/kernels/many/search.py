"""Which points lie in which boxes. The work grows with the pairs that are near.

Single precision takes half the time, and loses no point: rounding keeps the order of a point and the side of a box.
Many points are sorted into a few strips of many short cells, so that those near a box mostly lie in one stretch.
"""

import math

from trackeval.kernels.across import bit_count, bits, lowest_bit
from trackeval.kernels.lanes import WIDTH, inlined, routine
from trackeval.kernels.many.tables import NoRoom, Pairs, Points, Table
from trackeval.kernels.rows import between
from trackeval.kernels.specialise import general
from trackeval.kernels.structs import Floats, Integers, Singles

STRIDE = 48  # the points that are looked at together
_FEW = 192  # points, for which cells do not pay
_IN_A_CELL = 4
_NARROW = 16  # a square grid of single points would have so many times the strips
_SAMPLE = 8  # one point in so many tells how far they reach


@inlined
def _cell(axis: Floats, x: float) -> int:
    place = (x - axis[0]) * axis[1]
    return int(min(place if place > 0 else 0.0, axis[2] - 1))


@routine
def _fit_axis(x: Singles, size: int, cells: int, axis: Floats) -> None:
    """To a sample of the points. The cells at the ends take in all that lies beyond."""
    low, high = math.inf, -math.inf
    for j in range(0, size, _SAMPLE):
        low, high = x[j] if x[j] < low else low, x[j] if x[j] > high else high
    axis[0], axis[1], axis[2] = low, cells / max(high - low, 1e-100), cells


@general
def sort_into_cells(points: Points) -> None:
    u, v, cell, runs, points.in_cells = points.u, points.v, points.cell, points.runs, False
    for run in range(runs):
        points.in_cells |= points.first[run + 1] - points.first[run] > _FEW
    for run in range(runs if points.in_cells else 0):
        first, last = points.first[run], points.first[run + 1]
        strips = max(int(math.sqrt(last - first) / _NARROW), 1)
        cells = (last - first) // (strips * _IN_A_CELL) if last - first > _FEW else 1
        axes, starts = points.axes + 6 * run, points.cell_starts + first + 2 * run
        _fit_axis(u + first, last - first, strips, axes)
        _fit_axis(v + first, last - first, cells, axes + 3)
        for c in range(strips * cells + 1):
            starts[c] = 0
        for j in range(first, last):
            cell[j] = _cell(axes, u[j]) * cells + _cell(axes + 3, v[j])
        for j in range(first, last):
            starts[cell[j]] += 1
        total = first
        for c in range(strips * cells + 1):
            starts[c] = total = total + starts[c]
        for j in range(last - 1, first - 1, -1):  # each cell fills from its end
            starts[cell[j]] = place = starts[cell[j]] - 1
            points.ordered[place], points.ordered_u[place], points.ordered_v[place] = j, u[j], v[j]


@inlined
def _in_box(
    u: Singles,
    v: Singles,
    ordered: Integers | None,
    first: int,
    last: int,
    pairs: Pairs,
    i: int,
    notes: int,
    count: int,
) -> tuple[int, int]:
    """Counts on the pairs of row i, with the points before it if `ordered` is given.

    Of several in a stride, all but the first are only noted, which spares a branch that is hard to guess.
    """
    left, right, bottom, top = pairs.left[i], pairs.right[i], pairs.bottom[i], pairs.top[i]
    while first < last:
        inside = 0
        for part in range(0, STRIDE, WIDTH):
            within = between(u + first + part, left, right) & between(v + first + part, bottom, top)
            if ordered is not None:
                within = within & (ordered[first + part :] < i)
            inside |= bits(within) << part
        inside &= (1 << min(last - first, STRIDE)) - 1
        pairs.row[count], pairs.column[count] = i, first + lowest_bit(inside)
        pairs.inside[notes], pairs.noted[notes] = inside, count
        notes, count, first = notes + (inside & inside - 1 != 0), count + bit_count(inside), first + STRIDE
    return notes, count


@general
def find_pairs(table: Table, pairs: Pairs, points: Points) -> None:
    notes, count, runs, firsts, starts = 0, 0, table.run, points.first, pairs.starts
    in_cells, earlier, most = points.in_cells, pairs.earlier, pairs.room
    u, v = (points.ordered_u, points.ordered_v) if in_cells else (points.u, points.v)
    for i in range(table.size):
        run = runs[i]
        first, last, starts[i] = firsts[run], firsts[run + 1], count
        if count + last - first > most:
            raise NoRoom("pairs")
        if not in_cells:
            notes, count = _in_box(u, v, None, first, i if earlier else last, pairs, i, notes, count)
            continue
        axes, cells = points.axes + 6 * run, points.cell_starts + first + 2 * run
        bottom, top = _cell(axes + 3, pairs.bottom[i]), _cell(axes + 3, pairs.top[i]) + 1
        for strip in range(_cell(axes, pairs.left[i]), _cell(axes, pairs.right[i]) + 1):
            low, high = cells[strip * int(axes[5]) + bottom], cells[strip * int(axes[5]) + top]
            if earlier:
                notes, count = _in_box(u, v, points.ordered, low, high, pairs, i, notes, count)
            else:
                notes, count = _in_box(u, v, None, low, high, pairs, i, notes, count)

    row, column = pairs.row, pairs.column
    for note in range(notes):
        p, inside = pairs.noted[note], pairs.inside[note]
        i, first = row[p], column[p] - lowest_bit(inside)
        while inside & inside - 1:
            p, inside = p + 1, inside & inside - 1
            row[p], column[p] = i, first + lowest_bit(inside)
    for p in range(count if in_cells else 0):
        column[p] = points.ordered[column[p]]
    row[count:] = column[count:] = 0  # lanes past the last pair use these as indices too
    starts[table.size], pairs.size, pairs.rows, pairs.columns = count, count, table.size, points.size
