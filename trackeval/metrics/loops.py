"""The compiled loops behind the measures. Arrays are (step, ..., run).

A `chunk` is the values of a `rows.Chunk`. Its sums go into `out`, which is (quantity, point, column): `slots` gives
each step's point, and the runs take the columns in turn.
"""

import math
from collections.abc import Callable
from functools import partial

from trackeval.data import GROUPS, Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.along import (
    INDEX,
    add_one,
    dot,
    leading_bits,
    numbers,
    prefetch_next_step,
    row,
    streamed,
    subtract,
)
from trackeval.kernels.arrays import load, store
from trackeval.kernels.elementary import log
from trackeval.kernels.lanes import WIDTH, Lanes, exponent, inlined, maximum, minimum, power_of_two, spread, sqrt, where
from trackeval.kernels.specialise import specialised
from trackeval.metrics.quantiles import SHIFT, SMALLEST

# A covariance is singular when less than this share of a variance is unexplained by the other components.
SINGULAR = 1e-13


def _kernel(function: Callable[..., None]) -> Callable[..., None]:
    return specialised(function, SHIFT, GROUPS, inputs=0)


@inlined
def _bounded(x: Lanes) -> Lanes:
    return minimum(maximum(x, 2.0**-1021), 2.0**1021)


@inlined
def _times(product: Lanes, octaves: Lanes, factor: Lanes) -> tuple[Lanes, Lanes]:
    """A product that stays between 1 and 2, times 2^octaves. One logarithm of it serves for all its factors."""
    more = exponent(product * factor)
    return product * factor * power_of_two(-more), octaves + more


@inlined
def _put(out: Array, index: tuple[int, ...], value: Lanes) -> None:
    prefetch_next_step(out, index)
    store(out, index, value)


@partial(specialised, inputs=2)
def normalise(errors: Array, covariance: Array, draw: bool, space: Array, out: Array) -> None:
    """Into `out` go the errors, e' P^-1 e and ln sqrt(det P), through P = L D L'. The second is NaN if P is singular.

    With `draw`, `errors` holds standard normal draws, which become draws from N(0, P).
    """
    steps, size, runs = errors.shape
    white, scaled, inverse = row(space, size), row(space, size + 1), row(space, size + 2)
    for k in range(steps):
        for run in range(0, runs, WIDTH):
            nees, octaves, volume = spread(0.0), spread(0.0), spread(1.0)
            for i in range(size):
                lower, error, variance = (
                    row(space, i),
                    streamed(errors, (k, i, run)),
                    streamed(covariance, (k, i, i, run)),
                )
                pivot, explained = variance, spread(0.0)
                for j in range(i):
                    rest, earlier = streamed(covariance, (k, j, i, run)), row(space, j)
                    for m in range(j):
                        rest -= scaled[m] * earlier[m]
                    scaled[j], lower[j] = rest, rest * inverse[j]
                    pivot -= rest * lower[j]
                    explained += lower[j] * white[j]
                pivot = where(pivot > SINGULAR * variance, pivot, math.nan)
                inverse[i], white[i] = 1 / pivot, error * sqrt(pivot) if draw else error - explained
                nees += white[i] * inverse[i] * white[i]
                _put(out, (k, i, run), white[i] + explained if draw else error)
                volume, octaves = _times(volume, octaves, _bounded(pivot))
            _put(out, (k, size, run), nees)
            _put(out, (k, size + 1, run), (log(volume) + octaves * math.log(2)) / 2)


@_kernel
def add_rows(chunk: Array, slots: Array, out: Array, by_run: Array) -> None:
    """Adds up every quantity, by run and into `out`. The errors go into `out` as their squares."""
    steps, quantities, width = chunk.shape
    period = out.shape[2] // WIDTH
    for q in range(quantities):
        total = row(by_run, q)
        for k in range(steps):
            values, sums, column = row(chunk, (k, q)), row(out, (q, slots[k])), 0
            for i in range(width // WIDTH):
                x = values[i]
                total[i] += x
                sums[column] += x * x if q < quantities - 4 else x
                column = column + 1 if column + 1 < period else 0


@_kernel
def add_lengths(chunk: Array, members: Array, by_run: Array, runs: int, histogram: Array) -> None:
    """For the error e in some components. `histogram` is flat (bin, group).

    `by_run` has the sums of |e|^2, |e| and 1 / |e|; the octaves and the product of |e|^2; the least |e|^2 above 0 and
    the largest, in any run's place; the run's group; and a spare row.
    """
    steps, quantities, width = chunk.shape
    squares, lengths, inverses, octaves = row(by_run, 0), row(by_run, 1), row(by_run, 2), row(by_run, 3)
    product, groups, latest = row(by_run, 4), row(by_run, 7), row(by_run, 8)
    for k in range(steps):
        for m in range(len(members)):
            error = row(chunk, (k, members[m]))
            for i in range(width // WIDTH):
                latest[i] = error[i] * error[i] + latest[i] if m else error[i] * error[i]
        counted, least, largest = row(chunk, (k, quantities - 1)), row(by_run, 5)[0], row(by_run, 6)[0]
        for i in range(width // WIDTH):
            square, length = latest[i], sqrt(latest[i])
            squares[i] += square
            lengths[i] += length
            inverses[i] += where(counted[i] > 0, 1 / length, 0.0)
            product[i], octaves[i] = _times(product[i], octaves[i], where(square > 0, _bounded(square), 1.0))
            least, largest = minimum(where(square < SMALLEST, math.inf, square), least), maximum(square, largest)
            latest[i] = leading_bits(square, SHIFT) * GROUPS + groups[i] + INDEX
        row(by_run, 5)[0], row(by_run, 6)[0] = least, largest
        add_one(histogram, latest, runs)


@_kernel
def credibility_ratios(chunk: Array, slots: Array, out: Array, space: Array) -> None:
    """Adds up |ln rho|, ln rho, and 1, where they are defined. It overwrites the errors.

    Each row also carries its first-order effect on all other rows, through the batch's S = mean(e e').
    These effects sum to zero at each step, and make leaving a group out as good as estimating S again.
    """
    steps, size, count, period = len(chunk), chunk.shape[1] - 4, chunk.shape[2] // WIDTH, out.shape[2] // WIDTH
    weight, signed, change = row(space, 0), row(space, 1), row(space, 2)
    for k in range(steps):
        nees, counted = row(chunk, (k, size)), row(chunk, (k, size + 3))
        absolute, plain, defined = row(out, (0, slots[k])), row(out, (1, slots[k])), row(out, (2, slots[k]))
        runs = dot(counted, counted, count)
        # Gram-Schmidt gives w'w = e' S^-1 e, without squaring the condition number.
        rank = 0
        while rank < size < runs:
            white = row(chunk, (k, rank))
            before = after = dot(white, white, count)
            for b in range(rank if before < math.inf else 0):
                subtract(white, dot(white, row(chunk, (k, b)), count) / runs, row(chunk, (k, b)), count)
            if rank:
                after = dot(white, white, count)
            if not after > SINGULAR * before:
                break
            scale = math.sqrt(runs) / math.sqrt(after)
            for i in range(count):
                white[i] *= scale
                weight[i] = white[i] * white[i] + weight[i] if rank else white[i] * white[i]
            rank += 1
        if rank < size:
            continue
        column = 0
        for i in range(count):
            inverse = 1 / weight[i]
            ratio = nees[i] * inverse
            usable = (ratio > 0) & (ratio < math.inf)
            logarithm = where(usable, log(_bounded(ratio)), 0.0)
            absolute[column] += abs(logarithm)
            plain[column] += logarithm
            defined[column] += where(usable, 1.0, 0.0)
            weight[i] = where(usable, inverse, 0.0)
            signed[i] = where(logarithm > 0, weight[i], -weight[i])
            column = column + 1 if column + 1 < period else 0
        for a in range(size):
            for b in range(a + 1):
                first, second = row(chunk, (k, a)), row(chunk, (k, b))
                of_absolute, of_plain, column = spread(0.0), spread(0.0), 0
                for i in range(count):
                    product = first[i] * second[i]
                    of_absolute += signed[i] * product
                    of_plain += weight[i] * product
                    product = product - counted[i] if a == b else 2 * product
                    change[column] = change[column] + product if i >= period else product
                    column = column + 1 if column + 1 < period else 0
                subtract(absolute, -sum_of(of_absolute) / runs, change, period)
                subtract(plain, -sum_of(of_plain) / runs, change, period)


@partial(specialised, inputs=2)
def add_innovations(innovation: Array, likelihood: Array, inside: Array, by_run: Array) -> None:
    """Adds each run's squares and their count, its lag-one products and the squares behind those, and then its
    log-likelihoods and their count. An input that is lacking has no components."""
    steps, runs = inside.shape
    now_inside, was_inside = row(by_run, 6), row(by_run, 7)
    for k in range(steps):
        for run in range(runs):
            numbers(now_inside)[run] = inside[k, run]
        for i in range(by_run.shape[1] // WIDTH):
            for a in range(innovation.shape[1]):
                now, before = streamed(innovation, (k, a, i * WIDTH)), load(innovation, (k - (k > 0), a, i * WIDTH))
                seen = (now_inside[i] > 0) & (now == now)
                pair = seen & (was_inside[i] > 0) & (before == before)
                row(by_run, 0)[i] += where(seen, now * now, 0.0)
                row(by_run, 1)[i] += where(seen, 1.0, 0.0)
                row(by_run, 2)[i] += where(pair, now * before, 0.0)
                row(by_run, 3)[i] += where(pair, (now * now + before * before) / 2, 0.0)
            if likelihood.shape[1]:
                logarithm = where(now_inside[i] > 0, streamed(likelihood, (k, 0, i * WIDTH)), 0.0)
                row(by_run, 4)[i] += logarithm
                row(by_run, 5)[i] += where(logarithm == 0, 0.0, 1.0)
            was_inside[i] = now_inside[i]
