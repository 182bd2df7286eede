"""The runs with the largest values of a measure, and whether they make its interval worthless."""

import math

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import Data, Stored

KEPT = 2_001
# Gaussian errors give a shape of 0 or less; squared, at a single step, about 0.06.
HEAVY = 0.1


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
        values, runs, rows = (np.append(getattr(self, key), getattr(other, key)) for key in ("values", "runs", "rows"))
        return self._largest(values, runs, rows, self.moments + other.moments)

    @np.errstate(all="ignore")
    def dominant(self) -> tuple[int, float]:
        """The few worst runs: how many, and their share of the variance between runs."""
        count, total, squares = self.moments
        few = int(np.clip(count // 100, 1, 5))
        spread = squares - total * total / count
        if not spread > 1e-12 * squares:
            return few, 0.0
        shares = ((self.values[:few] - total / count) ** 2).cumsum() / spread
        few = 1 + int(np.argmax(shares >= 0.98 * shares[-1]))  # name no run that adds next to nothing
        return few, float(shares[few - 1])

    @np.errstate(all="ignore")
    def shape(self, worst: int) -> float:
        """The generalised Pareto shape of the `worst` runs, by weighted moments (Hosking and Wallis 1987).

        It is 0 for an exponential tail, and 1/a for one that falls as a power -a. One wild run takes it towards 1.
        """
        excess = self.values[:worst] - self.values[worst]
        return float(2 - 1 / (1 - 2 * np.average(np.linspace(0, 1, worst), weights=excess))) if excess[0] else 0.0

    def heavy(self, limit: float = HEAVY) -> bool:
        """Whether a few runs decide the variance, or runs too rare to have been seen could."""
        count, share = int(self.moments[0]), self.dominant()[1]
        if count < 5 or not share:
            return False
        worst = min(max(count // 5, 10), len(self.values) - 1)
        # The far tail must agree, since a mere cluster of harder runs also bends the near one.
        far = self.shape(min(worst, math.ceil(3 * math.sqrt(count))))
        return (self.shape(worst) > limit + 1.5 / math.sqrt(worst) and far > limit / 2) or (
            count >= 200 and share > 0.5
        )

    def dominated(self) -> bool:
        return self.heavy() and self.dominant()[1] > 0.5
