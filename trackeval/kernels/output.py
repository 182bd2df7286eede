"""A filter's estimates, between `Lanes` and NumPy's arrays. The run is the last index of every array."""

from math import nan
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.algebra import cholesky, solve_lower
from trackeval.kernels.arrays import Matrix, Vector, load, matrix, store, vector
from trackeval.kernels.lanes import Lanes, inlined, where


class Output(NamedTuple):
    mean: Array  # (step, n, run)
    covariance: Array  # (step, n, n, run)
    mode_probabilities: Array  # (step, mode, run)
    log_likelihood: Array  # (step, run), or empty if it and the innovation are not wanted
    innovation: Array  # (step, m, run)
    mode_means: Array  # (step, mode, n, run), or empty if no smoother follows
    mode_covariances: Array
    wanted: Array  # (step,): at the other steps, nothing need be written


@inlined
def load_gaussian(mean: Array, covariance: Array, run: int, x: Vector, P: Matrix) -> None:
    for i in range(len(x)):
        x[i] = load(mean, (i, run))
        for j in range(i + 1):
            P[i, j] = P[j, i] = load(covariance, (i, j, run))


@inlined
def store_gaussian(mean: Array, covariance: Array, run: int, x: Vector, P: Matrix) -> None:
    for i in range(len(x)):
        store(mean, (i, run), x[i])
        for j in range(len(x)):
            store(covariance, (i, j, run), P[i, j])


@inlined
def store_diagnostics(
    out: Output, step: int, run: int, log_likelihood: Lanes, z: Vector, nu: Vector, S: Matrix
) -> None:
    """The innovation nu is stored whitened by its covariance S."""
    m = len(z)
    L, reciprocal = matrix(m, m), vector(m)
    seen = z[0] == z[0]
    for a in range(1, m):
        seen = seen | (z[a] == z[a])
    store(out.log_likelihood, (step, run), where(seen, log_likelihood, 0.0))  # at a miss, not even rounding
    cholesky(S, L, reciprocal)
    solve_lower(L, reciprocal, nu)
    for a in range(m):
        store(out.innovation, (step, a, run), where(z[a] == z[a], nu[a], nan))
