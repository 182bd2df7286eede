"""The unscented and cubature rules, as statistical linearisation.

Sigma points give g(x) ≈ g(mean) + shift + J (x - mean) + noise. The Kalman step on that linear model, with the noise
added to Q or R, is the UKF or CKF step.
"""

from typing import NamedTuple

from trackeval.kernels.algebra import cholesky, solve_upper
from trackeval.kernels.arrays import Matrix, Vector, for_sigma_points, matrix, vector
from trackeval.kernels.equations import Equations, evaluate_each, residual
from trackeval.kernels.lanes import inlined


class SigmaPoints(NamedTuple):
    reach: float  # the points are at mean ± reach · a column of chol(P); each weighs 1 / (2 reach²)
    centre_weight: float  # of the mean itself, in the covariance


def sigma_points(n: int, alpha: float, beta: float, kappa: float) -> SigmaPoints:
    scale = alpha**2 * (n + kappa)
    return SigmaPoints(scale**0.5, 1 - n / scale + 1 - alpha**2 + beta)


@inlined
def regress(
    g: Equations, points: SigmaPoints, row: int, mode: int,
    x: Vector, P: Matrix, value: Vector, shift: Vector, J: Matrix, noise: Matrix,
) -> None:  # fmt: skip
    """Fills in `value`, which is g(x), `shift` and J, and adds to `noise`."""
    n, m = len(x), len(value)
    L, reciprocal, X, Y = matrix(n, n), vector(n), for_sigma_points(n, n), for_sigma_points(n, m)
    cholesky(P, L, reciprocal)
    for i in range(n):
        X[2 * n, i] = x[i]
        for j in range(n):
            X[j, i] = x[i] + points.reach * L[i, j] if i >= j else x[i]
            X[n + j, i] = x[i] - points.reach * L[i, j] if i >= j else x[i]
    evaluate_each(g.curves, g, row, mode, X, Y, None)

    # Each pair of points differs from the centre by an odd part, the slope, and an even part, the bend.
    bend, weight = matrix(m, n), 1 / points.reach**2
    for a in range(m):
        value[a] = Y[2 * n, a]
        for j in range(n):
            ahead, behind = residual(g, a, Y[j, a], value[a]), residual(g, a, Y[n + j, a], value[a])
            J[a, j], bend[a, j] = (ahead - behind) * (0.5 / points.reach), (ahead + behind) * 0.5

    for a in range(m):
        solve_upper(L, reciprocal, J[a])
        shift[a] = 0.0
        for j in range(n):
            shift[a] += weight * bend[a, j]
        for b in range(a + 1):
            total = noise[a, b] + points.centre_weight * shift[a] * shift[b]
            for j in range(n):
                total += weight * (bend[a, j] - shift[a]) * (bend[b, j] - shift[b])
            noise[a, b] = noise[b, a] = total
