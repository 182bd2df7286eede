"""Small dense linear algebra on lanes. Results go into arrays that the caller provides."""

from trackeval.kernels.arrays import Matrix, Vector, vector
from trackeval.kernels.lanes import Lanes, inlined, spread, sqrt, where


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
def clear(A: Matrix) -> None:
    for i in range(len(A)):
        for j in range(len(A[0])):
            A[i, j] = -0.0  # the one number whose addition the compiler may drop


@inlined
def mirror(P: Matrix) -> None:
    """Makes P symmetric, from its lower triangle."""
    for i in range(len(P)):
        for j in range(i):
            P[j, i] = P[i, j]


@inlined
def ldl(P: Matrix, L: Matrix, D: Vector, inverse_D: Vector, negligible: float) -> None:
    """P = L D L', with L's entries below its diagonal of ones. A pivot within that share of P's own entry is 0."""
    for j in range(len(P)):
        for i in range(j, len(P)):
            rest = P[i, j]
            for k in range(j):
                rest -= L[i, k] * D[k] * L[j, k]
            if i == j:
                singular = rest <= negligible * P[j, j]
                D[j], inverse_D[j] = where(singular, 0.0, rest), where(singular, 0.0, 1 / rest)
            else:
                L[i, j] = rest * inverse_D[j]


@inlined
def cholesky(P: Matrix, L: Matrix, reciprocal: Vector) -> None:
    """The lower triangle of L, with P = L L', and 1 / its diagonal. Where P is singular, a column is zero."""
    D = vector(len(P))
    ldl(P, L, D, reciprocal, 1e-12)
    for j in range(len(P)):
        L[j, j] = sqrt(D[j])
        reciprocal[j] *= L[j, j]
        for i in range(j + 1, len(P)):
            L[i, j] *= L[j, j]


@inlined
def solve_ldl(L: Matrix, inverse_D: Vector, b: Vector) -> None:
    """b becomes (L D L')⁻¹ b."""
    for i in range(len(b)):
        for k in range(i):
            b[i] -= L[i, k] * b[k]
    for i in range(len(b) - 1, -1, -1):
        b[i] *= inverse_D[i]
        for k in range(i + 1, len(b)):
            b[i] -= L[k, i] * b[k]


@inlined
def mahalanobis(L: Matrix, inverse_D: Vector, nu: Vector) -> Lanes:
    """The squared distance nu' (L D L')⁻¹ nu."""
    independent, total = vector(len(nu)), spread(-0.0)
    for a in range(len(nu)):
        independent[a] = nu[a]
        for b in range(a):
            independent[a] -= L[a, b] * independent[b]
        total += independent[a] * independent[a] * inverse_D[a]
    return total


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
