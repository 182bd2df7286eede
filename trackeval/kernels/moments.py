"""The PDA update and the merging of mixtures: on lanes, and then on arrays of tracks.

A track is a mixture over its components: `probability` is (track, component), `mean` (track, component, n). Tracks
differ in how many detections or members they have, so the lanes that have fewer are filled up with weights of 0.
"""

from collections.abc import Callable
from functools import cache

from numba import njit, uintp

from trackeval.data import Array
from trackeval.kernels.across import largest_of
from trackeval.kernels.algebra import dot, times_transposed
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector, view
from trackeval.kernels.elementary import exp, log
from trackeval.kernels.gating import distance, factorise, innovation
from trackeval.kernels.lanes import OPTIONS, WIDTH, Lanes, inlined, minimum, spread, where
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, align, bank_in, merge, normalise
from trackeval.kernels.rows import gather, get_rows, put_rows, rows_from, scatter
from trackeval.kernels.specialise import specialised

Moments = tuple[Array, Array, Array]  # probability, mean, covariance


@inlined
def pda_update(
    x: Vector, P: Matrix, corrected: Matrix, K: Matrix, miss: Lanes, count: int, hit: Vector, nu: Matrix
) -> Lanes:
    """The PDA update (Bar-Shalom and Li, 1995, section 3.4). With one detection and no miss it is Kalman's.

    `miss` and `hit` weigh the miss and each of `count` innovations. `hit` is normalised, and their sum is given.
    """
    n, m, total = len(x), len(nu[0]), miss
    combined, deviation, scatter, KS = vector(m), vector(m), matrix(m, m), matrix(n, m)
    for j in range(count):
        total += hit[j]
    beta_0 = where(total > 0, miss / total, 1.0)
    for a in range(m):
        combined[a] = 0.0
    for j in range(count):
        hit[j] = where(total > 0, hit[j] / total, 0.0)
        for a in range(m):
            combined[a] += hit[j] * nu[j, a]

    # The spread of the innovations, in which a miss is an innovation of 0.
    for a in range(m):
        for b in range(a + 1):
            scatter[a, b] = scatter[b, a] = beta_0 * combined[a] * combined[b]
    for j in range(count):
        for a in range(m):
            deviation[a] = nu[j, a] - combined[a]
            for b in range(a + 1):
                scatter[a, b] = scatter[b, a] = scatter[a, b] + hit[j] * deviation[a] * deviation[b]
    times_transposed(K, scatter, KS)
    for i in range(n):
        x[i] += dot(K[i], combined)
        for j in range(i + 1):
            P[i, j] = P[j, i] = beta_0 * P[i, j] + (1 - beta_0) * corrected[i, j] + dot(KS[i], K[j])
    return total


@inlined
def log_of(probability: Lanes) -> Lanes:
    return where(probability > 0, log(probability), IMPOSSIBLE)


@inlined
def mix(bank: Bank, count: int, into: Array, j: int, angles: Array, x: Vector, P: Matrix) -> Lanes:
    """Merges a bank whose weights are plain numbers, each times the `into[k, j]` of its component. Gives their sum."""
    share, total = bank.mode, spread(0.0)  # here a component's place tells its mode, so that room is free
    for first in range(0, count, len(into)):
        for k in range(len(into)):
            share[first + k] = bank.weight[first + k] * into[k, j]
            total += share[first + k]
    for h in range(count):
        share[h] = where(total > 0, share[h] / total, 1.0 if h == 0 else 0.0)
    for i in range(len(x)):
        if angles[i]:
            align(Bank(share, bank.mode, bank.mean, bank.covariance), count, i)
    merge(bank, range(count), share, x, P)
    return total


@cache
def fitting(m: int) -> Callable[..., None]:
    def fit(
        row: Array, column: Array, detections: Array, angles: Array, probability: Array,
        expected: Array, covariance: Array, peak: Array, room: Array, out: tuple[Array, Array, Array, Array],
    ) -> None:  # fmt: skip
        """For pairs of a track and a detection. `out` takes the innovation and the probability of each component given
        the pair, and then the pair's log-likelihood and likelihood."""
        z, centre, nu, S, L, count = vector(m), vector(m), vector(m), matrix(m, m), matrix(m, m), probability.shape[1]
        logs, share = view(room[0], 0.0), view(room[1], 0.0)
        for first in range(0, len(row), WIDTH):
            pairs = rows_from(first, len(row))
            track = gather(row, pairs)
            get_rows(detections, gather(column, pairs), z)
            for k in range(count):
                rows = track * count + k
                get_rows(expected, rows, centre)
                get_rows(covariance, rows, S)
                factorise(S, L)
                innovation(z, centre, angles, nu)
                put_rows(out[0], pairs * count + k, nu)
                logs[k] = gather(peak, rows) - 0.5 * distance(L, nu)
                if count > 1:
                    logs[k] += log_of(gather(probability, rows))
            share[0] = 1.0
            total = normalise(logs, range(count), share) if count > 1 else logs[0]
            for k in range(count):
                scatter(out[1], pairs * count + k, share[k])
            scatter(out[2], pairs, total)
            scatter(out[3], pairs, exp(total))

    return specialised(fit, m, inputs=0)


@cache
def association(n: int, m: int) -> Callable[..., None]:
    def associate(
        prior: Moments, gain: Array, corrected: Array, innovations: Array, share: Array,
        parent: Array, first: Array, last: Array, miss: Array, beta: Array, room: Array, out: Moments,
    ) -> None:  # fmt: skip
        """Row c of `out` is the track `parent[c]`, missed with the probability `miss[c]`, or else the source of one of
        the pairs from `first[c]` up to `last[c]`, with the probability `beta`.

        Where `miss` and `beta` are empty, it is for certain the source of the pair `first[c]`, or missed if that is -1.
        """
        x, P, updated, K, count = vector(n), matrix(n, n), matrix(n, n), matrix(n, m), prior[0].shape[1]
        hit, nu = view(room[0], 0.0), view(room[1], vector(m))
        for start in range(0, len(parent), WIDTH):
            child = rows_from(start, len(parent))
            track, low = gather(parent, child), gather(first, child)
            size = gather(last, child) - low if len(miss) else where(low < 0, 0.0, 1.0)
            missed = gather(miss, child) if len(miss) else 1 - size
            most = int(largest_of(size))
            for k in range(count):
                for j in range(most):
                    pair = where(size > j, low + j, 0.0)
                    chance = gather(beta, pair) if len(miss) else size
                    hit[j] = where(size > j, chance * gather(share, pair * count + k), 0.0)
                    get_rows(innovations, pair * count + k, nu[j])
                    for a in range(m):
                        nu[j, a] = where(size > j, nu[j, a], 0.0)
                rows, new_rows = track * count + k, child * count + k
                get_rows(prior[1], rows, x)
                get_rows(prior[2], rows, P)
                get_rows(corrected, rows, updated)
                get_rows(gain, rows, K)
                scatter(out[0], new_rows, pda_update(x, P, updated, K, missed * gather(prior[0], rows), most, hit, nu))
                put_rows(out[1], new_rows, x)
                put_rows(out[2], new_rows, P)

    return specialised(associate, n, m, inputs=0)


@cache
def merging(n: int) -> Callable[..., None]:
    def merge_all(
        given: Moments, starts: Array, member: Array, weight: Array, into: Array, angles: Array,
        space: Bank, total: Array, out: Moments,
    ) -> None:  # fmt: skip
        """Row g of `out` merges the tracks `member[starts[g] : starts[g + 1]]`, in proportion to their `weight`,
        whose sum goes into `total`.

        Component k goes into the new component j with the factor `into[k, j]`. With a transition matrix there, this
        is the mixing of the IMM.
        """
        x, P, (count, new_count), groups = vector(n), matrix(n, n), into.shape, len(starts) - 1
        bank = bank_in(space, 0, x, P)
        for first in range(0, groups, WIDTH):
            group, whole = rows_from(first, groups), spread(0.0)
            low = gather(starts, group)
            size = gather(starts, group + 1) - low
            most = int(largest_of(size))
            for place in range(most):
                track = gather(member, low + minimum(size - 1, place))
                own = where(size > place, gather(weight, track), 0.0)
                whole += own
                for k in range(count):
                    rows, h = track * count + k, place * count + k
                    bank.weight[h] = own * gather(given[0], rows)
                    get_rows(given[1], rows, bank.mean[h])
                    get_rows(given[2], rows, bank.covariance[h])
            scatter(total, group, whole)
            for j in range(new_count):
                rows = group * new_count + j
                scatter(out[0], rows, mix(bank, most * count, into, j, angles, x, P) / whole)
                put_rows(out[1], rows, x)
                put_rows(out[2], rows, P)

    return specialised(merge_all, n, inputs=0)


@njit(cache=True, nogil=True, **OPTIONS)
def follow_leaders(row: Array, column: Array, leader: Array) -> None:
    """For Gaussians in order of falling weight: each joins the first leader among its neighbours, or else leads.

    At first each is its own `leader`.
    """
    for p in range(len(row)):
        i, j = uintp(row[p]), column[p]
        leader[i] = min(leader[i], j if leader[uintp(j)] == j else row[p])
