"""The Kalman step (Bar-Shalom, Li and Kirubarajan, 2001, section 5.2), on a model that is linear or linearised."""

from math import log as scalar_log
from math import nan, pi

from trackeval.kernels.across import anywhere
from trackeval.kernels.algebra import copy_matrix, dot, ldl, mahalanobis, mirror, solve_ldl, times_transposed
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.elementary import log
from trackeval.kernels.lanes import Lanes, inlined, pasted, where

_LOG_2_PI = scalar_log(2 * pi)
_CANCELS = 1e3  # S over R, up to which the short form of the update loses at most three digits


@inlined
def predict_covariance(P: Matrix, F: Matrix, Q: Matrix) -> None:
    """P becomes F P F' + Q."""
    n = len(P)
    FP = matrix(n, n)
    times_transposed(F, P, FP)
    for i in range(n):
        for j in range(i + 1):
            P[i, j] = P[j, i] = dot(FP[i], F[j]) + Q[i, j]


@inlined
def omit_missed(z: Vector, nu: Vector, H: Matrix, R: Matrix) -> None:
    """A component of z that is NaN gets no innovation and no row of H, and stands apart in R with variance 1."""
    for a in range(len(z)):
        seen = z[a] == z[a]
        nu[a] = where(seen, nu[a], 0.0)
        for i in range(len(H[a])):
            H[a, i] = where(seen, H[a, i], 0.0)
        for b in range(a + 1):
            R[a, b] = R[b, a] = where(seen & (z[b] == z[b]), R[a, b], 1.0 if a == b else 0.0)


@inlined
def gain(
    P: Matrix, H: Matrix, R: Matrix, PH: Matrix, S: Matrix, L: Matrix, D: Vector, inverse_D: Vector, K: Matrix
) -> None:
    """Fills in P H', S = H P H' + R = L D L', and K = P H' S⁻¹."""
    n, m = len(P), len(R)
    times_transposed(P, H, PH)
    for a in range(m):
        for b in range(a + 1):
            total = R[a, b]
            for i in range(n):
                total += H[b, i] * PH[i, a]
            S[a, b] = S[b, a] = total
    ldl(S, L, D, inverse_D, 0.0)
    for a in range(m):
        inverse_D[a] = where(D[a] > 0, inverse_D[a], nan)  # a singular S has no gain
    copy_matrix(PH, K)
    for i in range(n):
        solve_ldl(L, inverse_D, K[i])


@pasted
def update(x: Vector, P: Matrix, H: Matrix, R: Matrix, z: Vector, nu: Vector, S: Matrix) -> Lanes:
    """Updates x and P with the innovation nu of z, fills in its covariance S, and gives the log-likelihood."""
    n, m = len(x), len(z)
    PH, K, L, D, inverse_D = matrix(n, m), matrix(n, m), matrix(m, m), vector(m), vector(m)
    gain(P, H, R, PH, S, L, D, inverse_D, K)
    for i in range(n):
        x[i] += dot(K[i], nu)
    update_covariance(P, PH, K, H, R, S)
    return log_likelihood(z, nu, L, D, inverse_D)


@inlined
def update_covariance(P: Matrix, PH: Matrix, K: Matrix, H: Matrix, R: Matrix, S: Matrix) -> None:
    """P becomes A = (I - K H) P. Where P is far larger than R that loses digits, and Joseph's form wins them back.

    That form, (I - K H) P (I - K H)' + K R K', is A - (A H' - K R) K'.
    """
    n, m = len(P), len(R)
    for i in range(n):
        for j in range(i + 1):
            P[i, j] -= dot(K[i], PH[j])
    cancels = S[0, 0] > _CANCELS * R[0, 0]
    for a in range(1, m):
        cancels = cancels | (S[a, a] > _CANCELS * R[a, a])
    if anywhere(cancels):
        B = vector(m)
        for i in range(n):
            for j in range(n):  # whole rows, or the compiler would keep these loops, and the matrices in memory
                if j > i:
                    P[i, j] -= dot(K[i], PH[j])
            for a in range(m):
                B[a] = where(cancels, dot(P[i], H[a]) - dot(K[i], R[a]), 0.0)
            for j in range(n):
                if j <= i:
                    P[i, j] -= dot(B, K[j])
    mirror(P)


@inlined
def log_likelihood(z: Vector, nu: Vector, L: Matrix, D: Vector, inverse_D: Vector) -> Lanes:
    """ln N(nu; 0, L D L'), over the components of z that are there. `omit_missed` has set the others apart."""
    total = mahalanobis(L, inverse_D, nu)
    for a in range(len(nu)):
        total += where(z[a] == z[a], log(D[a]) + _LOG_2_PI, 0.0)
    return -0.5 * total
