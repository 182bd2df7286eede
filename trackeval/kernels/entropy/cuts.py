"""Where to part some runs, so that each part is nearer to one line with even scatter.

`work` is as in `line.py`. The labels follow the regressors, and the last of its `size` rows holds the residuals of
earlier columns. `heads` holds the first values of each row, sorted. A cut is a row and a value; row 0 means none.
"""

import math

from trackeval.data import Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.along import dot, numbers, row
from trackeval.kernels.arrays import Vector, matrix, vector
from trackeval.kernels.entropy.line import FEATURES, HEAD, ONES, RESIDUAL, in_head, lanes_for, sort_head
from trackeval.kernels.lanes import WIDTH, inlined, maximum, minimum, routine, spread, where

EVIDENCE = 18.0  # chi-square with three degrees of freedom: about one cut in 2,000 reaches it by chance
_RANKS = (1, 7, 16, 32, 47, 56, 62)  # in a head, of the values that are tried
_TOGETHER = 2  # values whose sums stay in the processor's registers
LONG_HEAD = 4 * HEAD  # runs among which a gap is looked for


@inlined
def untested_cut(
    work: Array, slopes: int, labels: int, halve: int, runs: int, least: float, heads: Array
) -> tuple[int, float]:
    """Modes part the runs, so that all filters get much the same tree.

    So does the median of row `halve`: errors in range and bearing lean opposite ways in neighbouring
    quadrants, which no single cut shows.
    """
    for k in range(2 * (labels + (halve > 0))):
        a, needed = (FEATURES + slopes + k // 2, least) if k < 2 * labels else (halve, 2 * least)
        value, above = numbers(row(heads, a))[in_head(runs) // 2] + k % 2 - 0.5, spread(0.0)
        for i in range(lanes_for(runs)):
            above += where(row(work, a)[i] > value, row(work, ONES)[i], 0.0)
        if needed < sum_of(above) < runs - needed:
            return a, value
    return 0, 0.0


@routine
def best_cut(
    work: Array, size: int, runs: int, scale: float, floor: float, least: float, scores: Array, heads: Array
) -> tuple[int, float]:
    """The cut across which the residuals differ most, if chance does not explain it.

    They may differ in mean, in size, or in how they follow the residuals of earlier columns.
    """
    count, known, ones = lanes_for(runs), in_head(runs), row(work, ONES)
    for i in range(count):
        z = maximum(minimum(row(work, RESIDUAL)[i] / scale, 4.0), -4.0)
        row(scores, 0)[i], row(scores, 1)[i], row(scores, 2)[i] = z, abs(z), z * row(work, size - 1)[i]
    weights, values, sums, totals = numbers(vector(1)), numbers(vector(1)), matrix(_TOGETHER, 4), vector(3)
    for k in range(3):
        score = row(scores, k)
        mean = dot(score, ones, count) / runs
        for i in range(count):
            score[i] -= mean * ones[i]
        # The floor stops a tiny but regular pattern, as rounding leaves, from counting as evidence.
        weights[k] = 1 / (dot(score, score, count) / runs + floor)

    best, feature, cut = EVIDENCE, 0, 0.0
    found = numbers(totals)  # for each value tried: the three scores of the runs above it, and their number
    for a in range(FEATURES, size):
        tried, head = 0, numbers(row(heads, a))
        for rank in _RANKS:
            value = head[rank * known // HEAD]
            # Ties stay together, on whichever side leaves runs on the other.
            value += -1e-3 if value == head[known - 1] and (value > head[0] or rank < 32) else 1e-3
            values[tried] = values[tried + 1] = value
            tried += not tried or value != values[tried - 1]
        for first in range(0, tried, _TOGETHER):
            for t in range(4 * _TOGETHER):
                sums[0, t] = 0.0
            for i in range(count):
                for t in range(_TOGETHER):
                    inside = where(row(work, a)[i] > values[first + t], 1.0, 0.0)
                    for k in range(3):
                        sums[t, k] += inside * row(scores, k)[i]
                    sums[t, 3] += inside
            for t in range(4 * _TOGETHER):
                found[4 * first + t] = sum_of(sums[0, t])
        for t in range(tried):
            above = found[4 * t + 3] = found[4 * t + 3] - (values[t] < 0) * (count * WIDTH - runs)
            if not least <= above <= runs - least:
                continue
            for lower in range(-1, t):  # a band between two values shows what is symmetric
                if lower >= 0 and not least <= found[4 * lower + 3] <= runs - least:
                    continue
                square = 0.0
                for k in range(3):
                    summed = found[4 * t + k] - (found[4 * lower + k] if lower >= 0 else 0.0)
                    square += weights[k] * summed * summed
                value, evidence = values[t], square * runs / (above * (runs - above))
                if lower >= 0:
                    band = found[4 * lower + 3] - above
                    value = value if above > runs - found[4 * lower + 3] else values[lower]
                    evidence = square * runs / (band * (runs - band) + 1) - 2  # there are more bands than cuts
                if evidence > best * (1 + 1e-12):  # of cuts that are equally good, the first
                    best, feature, cut = evidence, a, value
    return feature, cut


@inlined
def widest_gap(residual: Vector, ones: Vector, runs: int, least: int, room: Vector) -> float:
    """The middle of a gap far wider than the spacing on both its sides, or NaN."""
    known = runs if runs < LONG_HEAD else LONG_HEAD
    head = sort_head(residual, ones, known, room)
    best, middle = 2.5, math.nan  # by chance, about one place in 20,000
    for i in range(least, known - least - 1):
        ratio = (head[i + 1] - head[i] - 1) / (head[i] - head[i - 4] + head[i + 5] - head[i + 1] + 0.5)
        if ratio > best:
            best, middle = ratio, (head[i] + head[i + 1]) / 2
    return middle
