"""The Kalman step (Bar-Shalom, Li and Kirubarajan, 2001, section 5.2). Every moment rule feeds this one."""

from math import log as scalar_log
from math import pi

from trackeval.kernels.algebra import dot, times_transposed
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.elementary import log
from trackeval.kernels.lanes import Lanes, inlined, spread, where

_LOG_2_PI = scalar_log(2 * pi)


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
def update(x: Vector, P: Matrix, H: Matrix, R: Matrix, z: Vector, nu: Vector, S: Matrix) -> Lanes:
    """Updates x and P with the innovation nu, fills in its covariance S, and gives the log-likelihood.

    A component of z that is NaN gets no innovation and no gain, and stands apart in S with variance 1.
    """
    n, m = len(x), len(z)
    PH, K = matrix(n, m), matrix(n, m)
    HP = matrix(m, n)
    times_transposed(H, P, HP)
    for a in range(m):
        seen = z[a] == z[a]
        nu[a] = where(seen, nu[a], 0.0)
        for b in range(a + 1):
            S[a, b] = S[b, a] = where(seen & (z[b] == z[b]), dot(HP[a], H[b]) + R[a, b], 1.0 if a == b else 0.0)
        for i in range(n):
            PH[i, a] = K[i, a] = where(seen, HP[a, i], 0.0)

    # K = P H' S⁻¹, through S = L D L'.
    L, D, inverse_D, white = matrix(m, m), vector(m), vector(m), vector(m)
    log_likelihood = spread(0.0)
    for a in range(m):
        D[a], white[a] = S[a, a], nu[a]
        for b in range(a):
            rest = S[a, b]
            for c in range(b):
                rest -= L[a, c] * L[b, c] * D[c]
            L[a, b] = rest * inverse_D[b]
            D[a] -= L[a, b] * rest
            white[a] -= L[a, b] * white[b]
        inverse_D[a] = 1 / D[a]
        misfit = white[a] * white[a] * inverse_D[a] + log(D[a]) + _LOG_2_PI
        log_likelihood -= where(z[a] == z[a], 0.5 * misfit, 0.0)
    for i in range(n):
        for a in range(m):
            for b in range(a):
                K[i, a] -= L[a, b] * K[i, b]
        for a in range(m - 1, -1, -1):
            K[i, a] *= inverse_D[a]
            for b in range(a + 1, m):
                K[i, a] -= L[b, a] * K[i, b]
        x[i] += dot(K[i], nu)

    # Joseph's form, (I - K H) P (I - K H)' + K R K', stays accurate when P is far larger than R.
    # With A = (I - K H) P, it is A - (A H' - K R) K'.
    A, B = matrix(n, n), vector(m)
    for i in range(n):
        for j in range(n):
            A[i, j] = P[i, j] - dot(K[i], PH[j])
    for i in range(n):
        for a in range(m):
            B[a] = dot(A[i], H[a]) - dot(K[i], R[a])
        for j in range(i + 1):
            P[i, j] = P[j, i] = A[i, j] - dot(B, K[j])
    return log_likelihood
