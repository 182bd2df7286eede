"""Quantiles of the error, and the trimmed RMSE, from a histogram that adds up across batches."""

import math

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import Measure, Part, Stored, half_width

LEVELS = {"median": 0.5, "q95": 0.95, "q99": 0.99}
KEPT = 0.99  # the trimmed RMSE drops the rest: the largest errors
EXACT_ROWS = 200_000  # up to here values come from the errors themselves, and only intervals from the bins
# A float's bits, shifted by this, index a histogram with 64 bins to the octave. Bin 0 ends at SMALLEST.
SHIFT = 46
BINS, SMALLEST = 2 ** (64 - SHIFT), 2.0 ** (SHIFT - 1074)


class Histogram(Part):
    """Squared errors, in bins that split each octave into 64."""

    zeros: Stored  # (group,)
    counts: Stored  # (bin, group), from bin `first` on
    first: int
    least: float  # of those above zero
    largest: float
    exact: dict[str, float] = {}  # by measure; lost on adding

    @classmethod
    def of(cls, bins: Array, rows: Array, least: float, largest: float, exact: dict[str, float]) -> "Histogram":
        """From all the `BINS` by group, and each group's number of rows."""
        first, last = np.array([least := min(least, largest), largest]).view(np.int64) >> SHIFT
        counts = bins[(first := max(first, 1)) : last + 1]
        zeros = (rows - counts.sum(axis=0)).astype(np.int64)
        counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))  # most of what a worker sends back
        return cls(zeros=zeros, counts=counts, first=first, least=least, largest=largest, exact=exact)

    def __add__(self, other: "Histogram") -> "Histogram":
        filled = [part for part in (self, other) if len(part.counts)] or [self]
        first = min(part.first for part in filled)
        bins = max(part.first + len(part.counts) for part in filled) - first
        counts = np.zeros((bins, len(self.zeros)), np.int64)
        for part in filled:
            counts[part.first - first :][: len(part.counts)] += part.counts
        least, largest = min(part.least for part in filled), max(part.largest for part in filled)
        zeros = self.zeros + other.zeros
        return Histogram(zeros=zeros, counts=counts, first=first, least=least, largest=largest)


def exact(squares: Array) -> dict[str, float]:
    ordered = np.sort(squares)
    weights = np.clip(KEPT * len(ordered) - np.arange(len(ordered)), 0, 1)
    kept = weights > 0
    with np.errstate(invalid="ignore"):
        values = dict(zip(LEVELS, np.quantile(np.sqrt(ordered), list(LEVELS.values())).tolist(), strict=True))
    return values | {"trimmed_rmse": float(np.sqrt(np.average(ordered[kept], weights=weights[kept])))}


@np.errstate(all="ignore")
def measures(histogram: Histogram, groups: int) -> dict[str, Measure]:
    edges = (np.arange(histogram.first, histogram.first + len(histogram.counts) + 1) << SHIFT).view(float)
    edges = np.clip(edges, histogram.least, histogram.largest)
    low, high = np.append(0, edges[:-1]), np.append(0, edges[1:])
    by_bin = np.vstack([histogram.zeros, histogram.counts])[:, :groups]
    filled = by_bin.any(axis=1)
    low, high, by_group = low[filled], high[filled], np.ascontiguousarray(by_bin[filled].T, dtype=float)
    whole = by_group.sum(axis=0)
    others = whole - by_group

    below_bin, total = whole.cumsum() - whole, whole.sum()

    def quantile(level: float) -> float:
        """Squares spread evenly inside a bin."""
        if (last := np.searchsorted(below_bin, level * total) - 1) < 0:
            return math.nan
        return math.sqrt(low[last] + (high[last] - low[last]) * min((level * total - below_bin[last]) / whole[last], 1))

    # Whichever group is left out, the first bins are kept whole.
    counts = np.vstack([whole, others])
    wanted = KEPT * counts.sum(axis=1)
    sure = max(np.searchsorted(below_bin, wanted.min()) - 1, 0)
    first_ones, rest = counts[:, :sure], counts[:, sure:]
    taken = np.clip((wanted - first_ones.sum(axis=1))[:, None] - (rest.cumsum(axis=1) - rest), 0, rest)
    middles = low[sure:] + (high - low)[sure:] * taken / rest / 2
    squares = first_ones @ (low + high)[:sure] / 2 + np.where(taken > 0, taken * middles, 0).sum(axis=1)
    trimmed = np.sqrt(squares / wanted)
    value = histogram.exact.get("trimmed_rmse", trimmed[0])
    found = {"trimmed_rmse": Measure(value=value, left_out=trimmed[1:] + (value - trimmed[0]))}
    # The jackknife fails on a quantile itself. Woodruff's method takes it on the share of errors below
    # the quantile, and maps that through the slope of the quantile function.
    for name, level in LEVELS.items():
        below = others @ np.clip((level * total - below_bin) / whole, 0, 1) / others.sum(axis=1)
        spread = float(half_width(below))
        first, last = max(level - spread, 1e-12), min(level + spread, 1)
        slope = (quantile(last) - quantile(first)) / (last - first) if last > first else 0.0
        value = histogram.exact.get(name, quantile(level))
        found[name] = Measure(value=value, left_out=value - slope * (below - level))
    return found
