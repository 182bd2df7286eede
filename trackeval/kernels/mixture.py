"""A bank of log-weighted Gaussians, and the ways to reduce it: merging, pruning and resampling."""

from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.algebra import mirror
from trackeval.kernels.arrays import Matrix, Vector, vector, view, workspace
from trackeval.kernels.elementary import exp, log, wrap
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, maximum, minimum, routine, spread, where
from trackeval.kernels.reductions import TIE

# The log-weight of what cannot happen. It is finite, so that a mode with no weight at all still merges to numbers.
IMPOSSIBLE = -1e300
_LEAST_SHARE = 1e-290


class Bank(NamedTuple):
    """Only the lower triangles of the covariances are kept."""

    weight: Vector  # (Gaussian,) logarithms
    mode: Vector  # the latest mode of each
    mean: Matrix
    covariance: Matrix


def bank_space(banks: int, size: int, n: int, width: int = WIDTH) -> Bank:
    return Bank(*(workspace(banks, size, *shape, width=width) for shape in ((), (), (n,), (n, n))))


@inlined
def bank_in(space: Bank, index: int, x: Vector, P: Matrix) -> Bank:
    """One of the banks in a `bank_space`, for Gaussians shaped like x and P."""
    weight, mode = view(space.weight[index], 0.0), view(space.mode[index], 0.0)
    return Bank(weight, mode, view(space.mean[index], x), view(space.covariance[index], P))


@inlined
def get(bank: Bank, index: int | Lanes, x: Vector, P: Matrix) -> None:
    for i in range(len(x)):
        x[i] = bank.mean[index, i]
        for j in range(i + 1):
            P[i, j] = P[j, i] = bank.covariance[index, i, j]


@inlined
def put(bank: Bank, index: int, weight: Lanes, mode: Lanes, x: Vector, P: Matrix) -> None:
    bank.weight[index], bank.mode[index] = weight, mode
    put_gaussian(bank, index, x, P)


@inlined
def put_gaussian(bank: Bank, index: int, x: Vector, P: Matrix) -> None:
    for i in range(len(x)):
        bank.mean[index, i] = x[i]
        for j in range(i + 1):
            bank.covariance[index, i, j] = P[i, j]


@inlined
def largest(weight: Vector, members: range) -> Lanes:
    peak = weight[members.start]
    for h in members:
        peak = maximum(weight[h], peak)
    return peak


@inlined
def normalise(weight: Vector, members: range, share: Vector) -> Lanes:
    """Turns the members' log-weights into shares that sum to 1, and gives the log of their sum."""
    peak, total = largest(weight, members), spread(0.0)
    for h in members:
        share[h] = exp(weight[h] - peak)
        total += share[h]
    scale = 1 / total
    for h in members:
        share[h] *= scale
    return peak + log(total)


@inlined
def merge(bank: Bank, members: range, share: Vector, x: Vector, P: Matrix) -> None:
    """The one Gaussian with the mean and covariance of the members' mixture."""
    n = len(x)
    deviation = vector(n)
    for i in range(n):
        x[i] = 0.0
        for j in range(i + 1):
            P[i, j] = 0.0
    for h in members:
        for i in range(n):
            x[i] += share[h] * bank.mean[h, i]
    for h in members:
        for i in range(n):
            deviation[i] = bank.mean[h, i] - x[i]
            for j in range(i + 1):
                P[i, j] += share[h] * (bank.covariance[h, i, j] + deviation[i] * deviation[j])
    mirror(P)


@routine
def align(bank: Bank, count: int, angle: int) -> None:
    """Puts that component of every mean within half a turn of the likeliest's, so that plain averages are right."""
    best, reference = bank.weight[0], bank.mean[0, angle]
    for h in range(1, count):
        reference = where(bank.weight[h] > best, bank.mean[h, angle], reference)
        best = maximum(bank.weight[h], best)
    reference = wrap(reference)
    for h in range(count):
        bank.mean[h, angle] = reference + wrap(bank.mean[h, angle] - reference)


@routine
def likeliest(weight: Vector, count: int, keep: int, network: Array, ranked: Vector, survivor: Vector) -> None:
    """The indices of the `keep` largest of `count` weights, in their own order. Of tied ones, the earliest.

    The other weights are left in `ranked`, from place `keep` on.
    """
    for h in range(count):
        ranked[h] = weight[h]
    for pair in range(len(network)):
        upper, lower = network[pair, 0], network[pair, 1]
        if lower < count:
            a, b = ranked[upper], ranked[lower]
            ranked[upper], ranked[lower] = maximum(a, b), minimum(a, b)
    above, below = ranked[keep - 1] + TIE, ranked[keep - 1] - TIE

    places_for_ties, kept = spread(keep), spread(0.0)
    for h in range(count):
        places_for_ties -= where(weight[h] > above, 1.0, 0.0)
    for h in range(count):
        tied = (weight[h] <= above) & (weight[h] >= below) & (places_for_ties > 0)
        places_for_ties -= where(tied, 1.0, 0.0)
        survivor[kept] = h  # overwritten by the next, unless this one is kept
        kept += where(tied | (weight[h] > above), 1.0, 0.0)


@routine
def resample(weight: Vector, count: int, modes: int, keep: int, chance: Lanes, share: Vector, survivor: Vector) -> None:
    """The indices of `keep` of `count` histories, with weights that leave no bias (Fearnhead and Clifford, 2003).

    Those above a threshold c survive as they are. Each of the rest does with probability share / c, and then weighs c.
    """
    total, c, falling = normalise(weight, range(count), share), spread(1 / keep), True
    for h in range(count):
        share[h] = maximum(share[h], _LEAST_SHARE)  # so that there are always enough to choose from
    while falling:  # to the c at which those probabilities sum to `keep`
        light, places = spread(0.0), spread(keep)
        for h in range(count):
            light += where(share[h] > c, 0.0, share[h])
            places -= where(share[h] > c, 1.0, 0.0)
        lower = where(places > 0, light / places, c)
        c, falling = minimum(lower, c), sum_of(where(lower < c, 1.0, 0.0)) > 0

    # Systematic, and mode by mode: histories that end alike are then neighbours, and stand in for each other.
    position, kept, scale = chance, spread(0.0), 1 / c
    least = where(c > count * _LEAST_SHARE, total + log(c), IMPOSSIBLE)
    for mode in range(modes):
        for h in range(mode, count, modes):
            position += minimum(share[h] * scale, 1.0)
            survivor[kept] = h  # overwritten by the next, unless this one is kept
            kept += where(position >= kept + 1, 1.0, 0.0)
            weight[h] = maximum(least, weight[h])


def selection_network(count: int, keep: int) -> Array:
    """Pairs to put in falling order. Then place `keep - 1` holds the value of that rank, and smaller ones follow.

    Every run makes the same comparisons, which a sort with branches would not. This is Batcher's merge exchange
    (Knuth, volume 3, algorithm 5.2.2M) without the comparisons that cannot reach that place.
    """
    stages, places = [], np.arange(count)
    p = top = 2 ** (count - 1).bit_length() // 2
    while p:
        q, r, d = top, 0, p
        while d:
            upper = places[(places & p == r) & (places + d < count)]
            stages.append(np.stack([upper, upper + d], axis=1))
            q, r, d = q // 2, p, q - p
        p //= 2
    matters = places == keep - 1
    for index in reversed(range(len(stages))):
        stages[index] = stages[index][matters[stages[index]].any(axis=1)]
        matters[stages[index]] = True
    return np.concat([np.empty((0, 2), int), *stages]).astype(np.int32)
