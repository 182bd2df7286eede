"""The runs with the largest values of a measure, and whether they make its interval worthless."""

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import Data, Stored

KEPT = 301


class Tail(Data):
    """Of each run's own mean: the largest, first, and the moments of all."""

    values: Stored
    runs: Stored
    rows: Stored  # behind each of `values`
    moments: Stored  # count, sum and sum of squares

    @classmethod
    def of(cls, sums: Array, rows: Array, first_run: int) -> "Tail":
        scored = np.flatnonzero(rows)
        means = sums[scored] / rows[scored]
        moments = np.array([len(means), means.sum(), (means * means).sum()])
        return cls._largest(means, first_run + scored, rows[scored], moments)

    @classmethod
    def _largest(cls, values: Array, runs: Array, rows: Array, moments: Array) -> "Tail":
        near = np.arange(len(values))
        if len(values) > KEPT:
            near = np.flatnonzero(~(values < np.partition(values, -KEPT)[-KEPT]))
        order = near[np.argsort(-values[near], kind="stable")[:KEPT]]
        return cls(values=values[order], runs=runs[order], rows=rows[order], moments=moments)

    def __add__(self, other: "Tail") -> "Tail":
        joined = (np.append(getattr(self, name), getattr(other, name)) for name in ("values", "runs", "rows"))
        values, runs, rows = joined
        return self._largest(values, runs, rows, self.moments + other.moments)

    def dominant(self) -> tuple[int, float]:
        """The few worst runs: how many, and their share of the variance between runs."""
        count, total, squares = self.moments
        few = int(np.clip(count // 100, 1, 5))
        with np.errstate(all="ignore"):
            spread = squares - total * total / count
            share = ((self.values[:few] - total / count) ** 2).sum() / spread
        return few, float(share) if spread > 1e-12 * squares else 0.0

    def heavy(self) -> bool:
        return self.moments[0] >= 20 and self.dominant()[1] > 0.5
