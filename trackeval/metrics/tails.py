"""The runs with the largest values of a measure, and whether they make its interval worthless."""

import math

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import REACH, Part, Stored, student

KEPT = 2_001
# Gaussian errors give a shape of 0 or less; squared, at a single step, about 0.06.
HEAVY = 0.1
# N runs can miss a failure that strikes 3 in N. Their errors are taken as up to ten times the worst run's.
_UNSEEN_RUNS, _UNSEEN_ERRORS = 3, 10


class Tail(Part):
    """The runs that pull a mean up most, worst first, and the moments of all."""

    values: Stored  # each run's own mean, drawn towards the overall one if the run has fewer rows than is usual
    runs: Stored
    sums: Stored
    rows: Stored
    moments: Stored  # count, sum and sum of squares

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, sums: Array, rows: Array, first_run: int) -> "Tail":
        scored = np.flatnonzero(rows)
        sums, rows = sums[scored], rows[scored]
        usual, mean = rows.sum() / len(rows), np.nan_to_num(sums.sum() / rows.sum(), posinf=0)
        values = (sums + mean * (usual - rows)) / usual
        moments = np.array([len(values), values.sum(), (values * values).sum()])
        return cls._largest(moments, values=values, runs=first_run + scored, sums=sums, rows=rows)

    @classmethod
    @np.errstate(invalid="ignore")
    def _largest(cls, moments: Array, **by_run: Array) -> "Tail":
        values = by_run["values"]
        near = np.arange(len(values))
        if len(values) > KEPT:
            near = np.flatnonzero(~(values < np.partition(values, -KEPT)[-KEPT]))
        order = near[np.argsort(-values[near])]
        if not (np.diff(values[order]) < 0).all():  # only ties need the slower sort
            order = near[np.argsort(-values[near], kind="stable")]
        return cls(moments=moments, **{name: each[order[:KEPT]] for name, each in by_run.items()})

    def __add__(self, other: "Tail") -> "Tail":
        joined = {name: np.append(each, getattr(other, name)) for name, each in self if name != "moments"}
        return self._largest(self.moments + other.moments, **joined)

    @np.errstate(all="ignore")
    def dominant(self) -> tuple[int, float]:
        """The few worst runs: how many, and their share of the variance between runs."""
        count, total, squares = self.moments
        few = min(max(int(count) // 100, 1), 5)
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
        return (
            float(2 - 1 / (1 - 2 * (np.arange(worst) @ excess) / (max(worst - 1, 1) * excess.sum())))
            if excess[0]
            else 0.0
        )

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

    @np.errstate(all="ignore")
    def reach(self) -> float:
        """For squared errors: how many times larger unseen runs could make the root of their mean."""
        return min(REACH, math.sqrt(1 + _UNSEEN_RUNS * _UNSEEN_ERRORS**2 * self.values[0] / self.moments[1]))

    @np.errstate(all="ignore")
    def at_least_share(self) -> float:
        """For values of at least 0: the true mean's lower limit over the mean seen, however wild the worst runs."""
        count, total, squares = self.moments
        few = min(math.ceil(count / 20), len(self.values) - 1)
        worst, cap = self.values[:few], self.values[few]
        # Capping the worst runs can only lower the mean, and leaves a tail that Student's interval copes with.
        mean = (total - worst.sum() + few * cap) / count
        variance = (squares - worst @ worst + few * cap**2) / count - mean**2
        capped = mean - student(int(count)) * math.sqrt(max(variance, 0) / max(count - 1, 1))
        # By Markov's inequality, a mean comes out 40 times too high in at most one study in 40.
        return float(max(1 / 40, capped * count / total))

    def dominated(self) -> bool:
        return self.heavy() and self.dominant()[1] > 0.5
