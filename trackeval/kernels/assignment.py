"""The best assignment of rows to columns, where only some pairs are allowed and a row may stay unassigned.

Row i has the pairs `starts[i]` to `starts[i + 1]`, each with a `column` and a `cost`. An infinite cost forbids a pair.
The method is the shortest augmenting path of Jonker and Volgenant. A search never leaves the rows that compete for a
column, so one call can hold many independent problems, such as all the frames of a recording.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from trackeval.data import Array


class Assignment(NamedTuple):
    """The best assignment of the rows added so far, and room for the next search."""

    pair: Array  # (row,) the pair chosen, or -1
    owner: Array  # (column,) its row, or -1
    price: Array  # (column,) the dual variable, 0 for a free column
    distance: Array  # (column,) infinite between searches
    via_row: Array  # (column,) with `via_pair`, the last step of the shortest path to it
    via_pair: Array
    reached: Array  # the columns that a search has met, the settled ones first


@njit(cache=True)
def empty_assignment(rows: int, columns: int) -> Assignment:
    indices = np.full(rows + 4 * columns, -1)
    by_column = indices[rows:].reshape(4, columns)
    price, distance = np.zeros(columns), np.full(columns, np.inf)
    return Assignment(indices[:rows], by_column[0], price, distance, by_column[1], by_column[2], by_column[3])


@njit(cache=True, nogil=True)
def add_rows(found: Assignment, first: int, last: int, starts: Array, column: Array, cost: Array, miss: Array) -> bool:
    """Add the rows from `first` up to `last`. Leaving row i unassigned costs `miss[i]`.

    False if infinite costs leave no assignment; `found` then holds the rows before the one that did not fit.
    """
    pair, owner, price, distance, via_row, via_pair, reached = found
    for new in range(first, last):
        # Dijkstra's search, which ends at a free column or at a row that is best left unassigned.
        row, so_far, settled, met = new, 0.0, 0, 0
        shortest, dropped, end = np.inf, -1, -1
        radius = -np.inf
        while True:
            if so_far + miss[row] < shortest:
                shortest, dropped = so_far + miss[row], row
            for p in range(starts[row], starts[row + 1]):
                j = column[p]
                # Rounding must not bring a settled column nearer.
                length = max(so_far + cost[p] + price[j], radius)
                if length < distance[j] and length < shortest:
                    if distance[j] == np.inf:
                        reached[met] = j
                        met += 1
                    distance[j], via_row[j], via_pair[j] = length, row, p
            nearest, radius = -1, shortest
            for place in range(settled, met):
                j = reached[place]
                if distance[j] < radius or (distance[j] == radius < shortest and owner[j] < 0):
                    nearest, radius = place, distance[j]
            if nearest < 0:
                break
            j = reached[nearest]
            if owner[j] < 0:
                shortest, end = radius, j
                break
            reached[nearest], reached[settled] = reached[settled], j
            settled += 1
            row = owner[j]
            so_far = radius - cost[pair[row]] - price[j]

        for place in range(met):
            j = reached[place]
            if place < settled and shortest < np.inf:
                price[j] += shortest - distance[j]
            distance[j] = np.inf
        if shortest == np.inf:
            return False
        if end < 0 and dropped != new:
            end = column[pair[dropped]]
            pair[dropped] = -1
        while end >= 0:
            row = via_row[end]
            given_up = -1 if row == new else column[pair[row]]
            pair[row], owner[end] = via_pair[end], row
            end = given_up
    return True


def assign(starts: Array, column: Array, cost: Array, miss: float, columns: int) -> Array:
    """The pairs in the best assignment, by row, where each unassigned row costs the finite `miss`."""
    rows = len(starts) - 1
    found = empty_assignment(rows, columns)
    add_rows(found, 0, rows, starts, column, cost, np.full(rows, float(miss)))
    return found.pair[found.pair >= 0]
