"""JPDA's probability of each pair of a track and a detection.

A joint event pairs some tracks with some detections, one to one, and weighs the product of its pairs' ratios.
"""

from trackeval.data import Array
from trackeval.kernels.lanes import WIDTH, routine
from trackeval.kernels.many.steps import fill
from trackeval.kernels.many.tables import NoRoom, Pairs
from trackeval.kernels.specialise import general
from trackeval.kernels.structs import Floats, Integers, Struct

_TOLERANCE, _MOST_ROUNDS = 1e-8, 1_000


class Joint(Struct):
    exact: int  # a cluster is solved exactly if it has at most this many tracks, or at most that many detections
    approximated: int  # the clusters that were not, with a track of each in `where`
    where: Integers
    latest: Integers  # the pairs of a detection form a chain, from its `latest` through each one's `earlier`
    earlier: Integers
    by_row: Floats
    by_column: Floats
    # A cluster's pairs, with its tracks and detections numbered from 0.
    queue: Integers
    row_of: Integers
    column_of: Integers
    pair: Integers
    row: Integers
    column: Integers
    ratio: Floats
    beta: Floats
    mu: Floats
    room: int
    sums: Floats


@general
def marginals(pairs: Pairs, joint: Joint) -> None:
    """Fills in `beta`, given the ratios as `weight`."""
    track, detection, ratio, latest, earlier = pairs.row, pairs.column, pairs.weight, joint.latest, joint.earlier
    total, joint.approximated = joint.by_row, 0
    fill(total, pairs.rows, 1.0)
    fill(joint.row_of, pairs.rows, -1)
    fill(latest, pairs.columns, -1)
    for p in range(pairs.size):
        before = latest[detection[p]]
        earlier[p], latest[detection[p]] = (before, p) if ratio[p] > 0 else (-1, before)
        total[track[p]] += ratio[p]
    for p in range(0, pairs.size, WIDTH):
        pairs.beta[p:] = ratio[p:] / total[track[p:]]  # the answer for a track that shares no detection
    for p in range(pairs.size):
        if earlier[p] >= 0 and joint.row_of[track[p]] < 0:
            _solve_cluster(pairs, joint, track[p])


@routine
def _solve_cluster(pairs: Pairs, joint: Joint, first: int) -> None:
    queue, row_of, column_of, row, column = joint.queue, joint.row_of, joint.column_of, joint.row, joint.column
    queue[0], row_of[first], done, rows, columns, size = first, 0, 0, 1, 0, 0
    while done < rows:
        for p in range(pairs.starts[queue[done]], pairs.starts[queue[done] + 1]):
            if not pairs.weight[p] > 0:
                continue
            j = pairs.column[p]
            rival = joint.latest[j]
            if rival >= 0:
                column_of[j], columns, joint.latest[j] = columns, columns + 1, -1
            while rival >= 0:
                other = pairs.row[rival]
                if row_of[other] < 0:
                    queue[rows], row_of[other], rows = other, rows, rows + 1
                rival = joint.earlier[rival]
            joint.pair[size], row[size], column[size], joint.ratio[size] = p, done, column_of[j], pairs.weight[p]
            size += 1
        done += 1

    fewer, more = min(rows, columns), max(rows, columns)
    if fewer > joint.exact:
        _propagate(range(size), row, column, joint.ratio, joint.by_row, joint.by_column, joint.mu, joint.beta)
        joint.where[joint.approximated] = first
        joint.approximated += 1
    else:
        if (more + 1) << fewer > joint.room:
            raise NoRoom("sums")
        long, short = (row, column) if columns <= rows else (column, row)
        _sum_over_subsets(range(size), long, short, joint.ratio, more, 1 << fewer, joint.sums, joint.beta)
    for place in range(size):
        pairs.beta[joint.pair[place]] = joint.beta[place]


@routine
def _sum_over_subsets(
    pairs: range, row: Array, column: Array, ratio: Array, rows: int, subsets: int, room: Array, beta: Array
) -> None:
    """A forward and a backward pass over the rows, whose state is the set of columns that are taken."""
    # Layer i of `room` is the weight of all that the rows from i on can do, given the set that is taken before them.
    for taken in range(subsets):
        room[rows * subsets + taken] = 1.0
    for i in range(rows - 1, -1, -1):
        here, after = i * subsets, (i + 1) * subsets
        for taken in range(subsets):
            room[here + taken] = room[after + taken]
        for p in pairs:
            for taken in range(subsets if row[p] == i else 0):
                if not taken >> column[p] & 1:
                    room[here + taken] += ratio[p] * room[after + (taken | 1 << column[p])]
    # Each layer in turn then becomes the weight of all the ways in which the rows before it take that set.
    total = room[0]
    for taken in range(subsets):
        room[taken] = taken == 0
    for i in range(rows):
        here, after = i * subsets, (i + 1) * subsets
        for p in pairs:
            if row[p] == i:
                beta[p] = 0.0
                for taken in range(subsets):
                    if not taken >> column[p] & 1:
                        beta[p] += room[here + taken] * ratio[p] * room[after + (taken | 1 << column[p])]
                beta[p] /= total
        for taken in range(subsets):
            room[after + taken] = room[here + taken]
        for p in pairs:
            for taken in range(subsets if row[p] == i else 0):
                if not taken >> column[p] & 1:
                    room[after + (taken | 1 << column[p])] += ratio[p] * room[here + taken]


@routine
def _propagate(
    pairs: range, row: Array, column: Array, ratio: Array, by_row: Array, by_column: Array, mu: Array, beta: Array
) -> None:
    """Loopy belief propagation (Williams and Lau, 2014). Until the end, `beta` holds the detections' messages."""
    nu, change = beta, 1.0
    for p in pairs:
        nu[p] = 1.0
    for round in range(_MOST_ROUNDS + 1):
        for p in pairs:
            by_row[row[p]] = by_column[column[p]] = 0.0
        for p in pairs:
            by_row[row[p]] += ratio[p] * nu[p]
        if change < _TOLERANCE or round == _MOST_ROUNDS:
            break
        for p in pairs:
            mu[p] = ratio[p] / (1 + (by_row[row[p]] - ratio[p] * nu[p]))
            by_column[column[p]] += mu[p]
        change = 0.0
        for p in pairs:
            latest = 1 / (1 + (by_column[column[p]] - mu[p]))
            change, nu[p] = max(change, abs(latest / nu[p] - 1)), latest
    for p in pairs:
        beta[p] = ratio[p] * nu[p] / (1 + by_row[row[p]])
