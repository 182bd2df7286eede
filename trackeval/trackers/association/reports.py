"""Tracks are found step by step for all the runs, and are wanted run by run."""

import numpy as np

from trackeval.data import Array, offsets_of, ranges
from trackeval.kernels.ordering import copy_ranges


class Reports:
    """The label, mean, covariance, weight and mode probabilities of tracks. Each run has the same room to fill."""

    def __init__(self, runs: int, steps: int, n: int, modes: int) -> None:
        self._columns = [np.empty(0, int), *(np.empty((0, *shape)) for shape in ((n,), (n, n), (), (modes,)))]
        self._counts, self._used = np.zeros((runs, steps), int), np.zeros(runs, int)
        self._room, self._first = 0, np.zeros(runs, int)

    def add(self, step: int, offsets: Array, *columns: Array) -> None:
        """`offsets` say where the rows of each run begin."""
        self._counts[:, step] = counts = offsets[1:] - offsets[:-1]
        if (needed := (self._used + counts).max()) > self._room:
            self._grow(int(max(needed + counts.mean() * (self._counts.shape[1] - 1 - step), 1.5 * self._room)))
        to = self._first + self._used
        for given, column in zip(columns, self._columns, strict=True):
            copy_ranges(given, offsets, counts, column, to)
        self._used += counts

    def _grow(self, room: int) -> None:
        first = room * np.arange(len(self._first))
        for place, column in enumerate(self._columns):
            self._columns[place] = np.empty((room * len(first), *column.shape[1:]), column.dtype)
            copy_ranges(column, self._first, self._used, self._columns[place], first)
        self._room, self._first = room, first

    def finished(self) -> tuple[Array, ...]:
        """The offsets of the frames, and the columns. Labels become ids."""
        runs = offsets_of(self._used)
        for column in self._columns if runs[-1] < len(self._columns[0]) else ():
            copy_ranges(column, self._first, self._used, column, runs)
            column.resize((runs[-1], *column.shape[1:]), refcheck=False)
        return offsets_of(self._counts.ravel()), _numbered(runs, self._columns[0]), *self._columns[1:]


def _numbered(runs: Array, label: Array) -> Array:
    """From 0 in each run, in the order of their first rows. `runs` says where each begins."""
    first = np.full(label.max(initial=0) + 1, len(label))
    np.minimum.at(first, label, np.arange(len(label)))
    opening = np.sort(first[first < len(label)])
    counts = np.diff(opening.searchsorted(runs))
    first[label[opening]] = ranges(0 * counts, counts)
    return first[label]
