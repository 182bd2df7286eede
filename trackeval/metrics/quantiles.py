"""Quantiles of the error, and the trimmed RMSE, from a histogram that adds up across ensembles."""

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import Data, Measure, Stored

LEVELS = {"median": 0.5, "q95": 0.95, "q99": 0.99}
KEPT = 0.99  # the trimmed RMSE drops the rest: the largest errors
EXACT_ROWS = 200_000  # up to here values come from the errors themselves, and only intervals from the bins


class Histogram(Data):
    """Squared errors, in bins that split each octave into 64."""

    zeros: Stored  # (group,)
    counts: Stored  # (bin, group), from bin `first` on
    first: int
    least: float  # of those above zero
    largest: float
    exact: dict[str, float] = {}  # by measure; lost on adding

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


def measures(histogram: Histogram, groups: int) -> dict[str, Measure]:
    from trackeval.metrics.loops import SHIFT

    edges = (np.arange(histogram.first, histogram.first + len(histogram.counts) + 1) << SHIFT).view(float)
    edges = np.clip(edges, histogram.least, histogram.largest)
    low, high = np.append(0, edges[:-1]), np.append(0, edges[1:])
    by_group = np.vstack([histogram.zeros, histogram.counts]).T[:groups]
    whole = by_group.sum(axis=0)
    counts = np.vstack([whole, whole - by_group])  # all runs, then without each group
    below = counts.cumsum(axis=1) - counts
    rows = counts.sum(axis=1, keepdims=True)

    found = {}
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        for name, level in (*LEVELS.items(), ("trimmed_rmse", KEPT)):
            taken = np.clip(level * rows - below, 0, counts)
            reach = low + (high - low) * taken / counts  # errors spread evenly inside a bin
            if name in LEVELS:
                square = np.where(taken > 0, reach, 0).max(axis=1)
            else:
                square = np.where(taken > 0, taken * (low + reach) / 2, 0).sum(axis=1) / taken.sum(axis=1)
            values = np.where(rows[:, 0] > 0, np.sqrt(square), np.nan)
            value = histogram.exact.get(name, values[0])
            found[name] = Measure(value=value, left_out=values[1:] + (value - values[0]))
    return found
