"""The PDA update, and the merging of a mixture whose weights are plain numbers."""

from trackeval.data import Array
from trackeval.kernels.algebra import dot, times_transposed
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.elementary import log
from trackeval.kernels.lanes import Lanes, inlined, spread, where
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, align, merge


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
def mix(bank: Bank, count: int, angles: Array, x: Vector, P: Matrix) -> Lanes:
    """Merges a bank in proportion to the weights in `bank.mode`, and gives their sum. Here a place tells its mode."""
    share, total = bank.mode, spread(0.0)
    for h in range(count):
        total += share[h]
    for h in range(count):
        share[h] = where(total > 0, share[h] / total, 1.0 if h == 0 else 0.0)
    for i in range(len(x)):
        if angles[i]:
            align(Bank(share, bank.mode, bank.mean, bank.covariance), count, i)
    merge(bank, range(count), share, x, P)
    return total
