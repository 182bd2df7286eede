"""A robust straight line through some runs, in units of cells.

`work` is (row, run). Its first row holds the residuals, the second ones, and the regressors follow. After the last
run, every row holds zeros up to the end of a tile.
"""

import math

from trackeval.data import Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.along import Numbers, numbers, row, sort, subtract
from trackeval.kernels.arrays import Vector, vector
from trackeval.kernels.lanes import WIDTH, inlined, minimum, routine, spread, where

RESIDUAL, ONES, FEATURES = 0, 1, 2
TILE = 4  # lanes that are worked on together
HEAD = TILE * WIDTH  # runs arrive shuffled, so the first few give quantiles cheaply
LEAST_SCALE = 0.3  # rounding to cells alone scatters this much


@inlined
def lanes_for(runs: int) -> int:
    return (runs + HEAD - 1) // HEAD * TILE


@inlined
def in_head(runs: int) -> int:
    return runs if runs < HEAD else HEAD


@routine
def sort_head(values: Vector, ones: Vector, known: int, head: Vector) -> Numbers:
    """The first values in order. `known` is HEAD or a multiple of it, or all the runs."""
    for i in range(lanes_for(known)):
        head[i] = where(ones[i] > 0, values[i], math.inf)
    sort(head, lanes_for(known))
    return numbers(head)


@routine
def robust_scale(residual: Vector, ones: Vector, runs: int, head: Vector) -> float:
    """The standard deviation if the residuals are Gaussian. Outliers count as no more than three of it."""
    for i in range(TILE):
        head[i] = abs(residual[i])
    cap, total = 4.5 * sort_head(head, ones, in_head(runs), head)[in_head(runs) // 2] + 1.0, spread(0.0)
    for i in range(lanes_for(runs)):
        total += minimum(abs(residual[i]), cap)
    mean = sum_of(total) / runs
    return math.sqrt(math.pi / 2 * mean * mean + LEAST_SCALE * LEAST_SCALE)


@routine
def leverage(work: Array, slopes: int, runs: int, heads: Array, trust: Vector) -> None:
    """Weights near 0 for runs far out in any regressor: a diverged estimate must not tilt the line."""
    count, size = lanes_for(runs), in_head(runs)
    for i in range(count):
        trust[i] = 1.0
    for a in range(FEATURES, FEATURES + slopes):
        values, head = row(work, a), numbers(row(heads, a))
        middle, inverse = head[size // 2], 1 / (4 * (head[size - 1 - size // 4] - head[size // 4]) + 4)
        for i in range(count):
            far = (values[i] - middle) * inverse
            trust[i] += far * far * (far * far)
    for i in range(count):
        trust[i] = row(work, ONES)[i] / trust[i]


@routine
def moments(work: Array, size: int, count: int, weight: Vector, sums: Array) -> None:
    """The weighted sums of products of the first rows. `sums` gets them as a symmetric matrix of plain numbers.

    After the matrix, it needs room for one of lanes for each product.
    """
    scaled, partial = vector(TILE), row(sums, size)
    for place in range(size * (size + 1) // 2):
        partial[place] = 0.0
    for tile in range(count // TILE):
        place = 0
        for a in range(size):
            for i in range(TILE):
                scaled[i] = weight[TILE * tile + i] * row(work, a)[TILE * tile + i]
            for b in range(a + 1):
                total = partial[place]
                for i in range(TILE):
                    total += scaled[i] * row(work, b)[TILE * tile + i]
                partial[place] = total
                place += 1
    place = 0
    for a in range(size):
        for b in range(a + 1):
            numbers(row(sums, a))[b] = numbers(row(sums, b))[a] = sum_of(partial[place])
            place += 1


@routine
def improve(
    work: Array, slopes: int, runs: int, scale: float, trust: Vector, weight: Vector, normal: Array, line: Numbers
) -> int:
    """One reweighted least-squares step on `line` and the residuals. Returns how many coefficients it set."""
    size, count, residual = FEATURES + slopes, lanes_for(runs), row(work, RESIDUAL)
    inverse = 1 / (16 * scale * scale)
    for i in range(count):
        loss = 1 + residual[i] * residual[i] * inverse
        weight[i] = trust[i] / (loss * loss)
    moments(work, size, count, weight, normal)
    smallest = numbers(row(normal, RESIDUAL))  # sound pivots. That equation is not needed
    for a in range(ONES, size):
        smallest[a] = 1e-14 * numbers(row(normal, a))[a]
    # Gauss-Jordan elimination that passes over constant and repeated regressors.
    for a in range(ONES, size):
        pivot = numbers(row(normal, a))[a]
        if pivot <= smallest[a]:
            smallest[a] = -1.0
            continue
        for b in range(ONES, size):
            if b != a:
                subtract(row(normal, b), numbers(row(normal, b))[a] / pivot, row(normal, a), (size - 1) // WIDTH + 1)
    rank = 0
    for a in range(ONES, size):
        if smallest[a] >= 0:
            step = numbers(row(normal, a))[RESIDUAL] / numbers(row(normal, a))[a]
            line[a] += step
            subtract(residual, step, row(work, a), count)
            rank += 1
    return rank
