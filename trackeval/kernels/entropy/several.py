"""Several straight lines at once, fitted by EM. `work` is as in `line.py`, but its first row holds costs."""

import math
from functools import partial

from trackeval.data import Array
from trackeval.kernels.along import dot, numbers, row
from trackeval.kernels.arrays import Vector
from trackeval.kernels.elementary import exp, log
from trackeval.kernels.entropy.line import FEATURES, ONES, RESIDUAL, in_head, lanes_for, leverage, moments, sort_head
from trackeval.kernels.lanes import inlined, minimum, spread, where
from trackeval.kernels.specialise import specialised

LEAST_VARIANCE = 0.25  # below it, a density at whole cells would add up to more than 1


@partial(specialised, inputs=0)
def expect_and_maximise(
    work: Array, targets: int, fitted: int, rounds: int, shares: Array, out: Array, heads: Array, factor: Array
) -> None:
    """Fits the lines to the first `fitted` runs, starting from `shares` (line, run), which it overwrites.

    The last `targets` rows are predicted from the others. `out` gets each line's odds, then the gains of the whole,
    as `Mixture` has them, and has two more rows to work in.
    """
    lines, size, count = len(shares), len(work), lanes_for(fitted)
    gains, trust, taken = row(out, lines), row(out, lines + 1), row(out, lines + 2)
    for i in range(count):
        taken[i] = 0.0
    for i in range(fitted):
        numbers(taken)[i] = 1.0
    for a in range(FEATURES, size):
        sort_head(row(work, a), taken, in_head(fitted), row(heads, a))
    leverage(work, size - FEATURES, fitted, heads, trust)
    for remaining in range(rounds - 1, -1, -1):
        scored, rest = count if remaining else lanes_for(work.shape[1]), 1.0
        for line in range(lines):
            weight, odds = row(shares, line), row(out, line)
            # A little is kept back for each member, so that none dies out before it has found its runs.
            share = 0.97 * dot(weight, taken, count) / fitted + 0.02 / lines
            rest -= share
            for i in range(count):
                weight[i] *= trust[i] * taken[i]
            moments(work, size, count, weight, factor)
            _factorise(factor, size, row(factor, size))
            level = math.log(share)
            for i in range(scored):
                odds[i] = row(work, RESIDUAL)[i] + level
            for a in range(size - targets, size):
                slopes = numbers(row(factor, a))
                level, inverse = math.log(2 * math.pi * slopes[a]) / 2, 0.5 / slopes[a]
                for i in range(scored):
                    residual = row(work, a)[i]
                    for b in range(ONES, a):
                        residual -= slopes[b] * row(work, b)[i]
                    odds[i] -= inverse * residual * residual + level
        for i in range(scored):
            whole = spread(rest)
            for line in range(lines):
                odd = row(out, line)[i]
                row(shares, line)[i] = odd = where(odd > -40, exp(minimum(odd, 200.0)), 0.0)
                whole += odd
            for line in range(lines):
                row(shares, line)[i] /= whole
            if not remaining:
                gains[i] = log(whole)


@inlined
def _factorise(factor: Array, size: int, spare: Vector) -> None:
    """From sums of products to the least squares of each row on those before it: its slopes, then its variance."""
    means, total = numbers(spare), numbers(row(factor, ONES))[ONES] + 1e-9
    for a in range(ONES, size):
        slopes = numbers(row(factor, a))
        for b in range(ONES, a + 1):
            means[b], slopes[b] = slopes[b] / total, 0.0
        variance = means[a]
        for b in range(ONES, a):  # on what row b has beyond those before it
            earlier, covariance = numbers(row(factor, b)), means[b]
            for c in range(ONES, b):
                covariance -= earlier[c] * means[c]
            slope = covariance / earlier[b]
            for c in range(ONES, b):
                slopes[c] -= slope * earlier[c]
            slopes[b] += slope
            variance -= slope * covariance
        slopes[a] = variance if variance > LEAST_VARIANCE else LEAST_VARIANCE
