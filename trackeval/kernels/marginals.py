"""JPDA's probability of each pair of a track and a detection.

A joint event pairs some tracks with some detections, one to one, and weighs the product of its pairs' ratios.
"""

import numpy as np
from numba import njit, uintp

from trackeval.data import Array
from trackeval.kernels.lanes import routine

_TOLERANCE, _MOST_ROUNDS = 1e-8, 1_000


@njit(cache=True, nogil=True, error_model="numpy")
def marginals(
    starts: Array, track: Array, detection: Array, ratio: Array, detections: int, exact: int
) -> tuple[Array, Array]:
    """The probabilities, and which of them are approximate. `starts` says where the pairs of each track begin.

    A cluster is solved exactly if it has at most `exact` tracks, or at most that many detections.
    """
    count, tracks = len(ratio), len(starts) - 1
    beta, total, approximate = np.empty(count), np.full(tracks, 1.0), np.full(count, False)
    # The pairs of a detection form a chain, from its `latest` through each one's `earlier`.
    latest, earlier = np.full(detections, -1), np.full(count, -1)
    for p in range(count):
        earlier[p], latest[uintp(detection[p])] = latest[uintp(detection[p])], p
        total[uintp(track[p])] += ratio[p]
    for p in range(count):
        beta[p] = ratio[p] / total[uintp(track[p])]  # the answer for a track that shares no detection

    # A cluster's pairs, with its tracks and detections numbered from 0.
    pair, row, column, own, found = (
        np.full(count, 0),
        np.full(count, 0),
        np.full(count, 0),
        np.empty(count),
        np.empty(count),
    )
    queue, row_of, column_of = np.full(tracks, 0), np.full(tracks, -1), np.full(detections, -1)
    for shared in range(count):
        if earlier[shared] < 0 or row_of[track[shared]] >= 0:
            continue
        queue[0], row_of[track[shared]], done, rows, columns, size = track[shared], 0, 0, 1, 0, 0
        while done < rows:
            for p in range(starts[queue[done]], starts[queue[done] + 1]):
                if column_of[detection[p]] < 0:
                    column_of[detection[p]], columns, rival = columns, columns + 1, latest[detection[p]]
                    while rival >= 0:
                        if row_of[track[rival]] < 0:
                            queue[rows], row_of[track[rival]], rows = track[rival], rows, rows + 1
                        rival = earlier[rival]
                pair[size], row[size], column[size], own[size] = p, done, column_of[detection[p]], ratio[p]
                size += 1
            done += 1

        fewer, more = min(rows, columns), max(rows, columns)
        if fewer > exact:
            _propagate(range(size), row, column, own, np.empty(rows), np.empty(columns), np.empty(size), found)
        else:
            long, short = (row, column) if columns <= rows else (column, row)
            _sum_over_subsets(range(size), long, short, own, more, 1 << fewer, np.empty((more + 1) << fewer), found)
        for place in range(size):
            beta[pair[place]], approximate[pair[place]] = found[place], fewer > exact
    return beta, approximate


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
