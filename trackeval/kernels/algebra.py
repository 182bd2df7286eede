"""Small dense linear algebra on lanes. Results go into arrays that the caller provides."""

from trackeval.kernels.arrays import Matrix, Vector
from trackeval.kernels.lanes import Lanes, inlined, sqrt, where


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    total = a[0] * b[0]
    for i in range(1, len(a)):
        total += a[i] * b[i]
    return total


@inlined
def times_transposed(A: Matrix, B: Matrix, product: Matrix) -> None:
    """A B'."""
    for i in range(len(A)):
        for j in range(len(B)):
            product[i, j] = dot(A[i], B[j])


@inlined
def copy_matrix(source: Matrix, target: Matrix) -> None:
    for i in range(len(target)):
        for j in range(len(target[0])):
            target[i, j] = source[i, j]


@inlined
def cholesky(P: Matrix, L: Matrix, reciprocal: Vector) -> None:
    """The lower triangle of L, with P = L L', and 1 / its diagonal. Where P is singular, a column is zero."""
    for j in range(len(P)):
        for i in range(j, len(P)):
            rest = P[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            if i == j:
                reciprocal[j] = where(rest <= 1e-12 * P[j, j], 0.0, 1 / sqrt(rest))
            L[i, j] = rest * reciprocal[j]


@inlined
def solve_lower(L: Matrix, reciprocal: Vector, b: Vector) -> None:
    """b becomes L⁻¹ b."""
    for i in range(len(b)):
        for k in range(i):
            b[i] -= L[i, k] * b[k]
        b[i] *= reciprocal[i]


@inlined
def solve_upper(L: Matrix, reciprocal: Vector, b: Vector) -> None:
    """b becomes L'⁻¹ b."""
    for i in range(len(b) - 1, -1, -1):
        for k in range(i + 1, len(b)):
            b[i] -= L[k, i] * b[k]
        b[i] *= reciprocal[i]
