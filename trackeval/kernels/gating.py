"""The distance of a point from the centre of a gate."""

from trackeval.data import Array
from trackeval.kernels.across import anywhere
from trackeval.kernels.algebra import ldl, mahalanobis
from trackeval.kernels.arrays import Matrix, Vector, vector
from trackeval.kernels.elementary import wrap
from trackeval.kernels.lanes import Lanes, inlined, maximum, minimum, where


@inlined
def innovation(z: Vector, expected: Vector, angles: Array, nu: Vector) -> None:
    """It is 0 where z is NaN, as in the components of the other sensors."""
    for a in range(len(z)):
        gap = z[a] - expected[a]
        nu[a] = where(z[a] == z[a], wrap(gap) if angles[a] else gap, 0.0)


@inlined
def factorise(S: Matrix, L: Matrix) -> None:
    """S = L D L', with 1 / D on the diagonal of L. Where S is singular, any step is a long way."""
    D, inverse_D = vector(len(S)), vector(len(S))
    ldl(S, L, D, inverse_D, 1e-14)
    for a in range(len(S)):
        L[a, a] = minimum(1e200, inverse_D[a])
        if anywhere(D[a] == 0):
            L[a, a] = where(D[a] == 0, 1 / maximum(1e-14 * S[a, a], 1e-200), L[a, a])


@inlined
def distance(L: Matrix, nu: Vector) -> Lanes:
    """The squared Mahalanobis distance, given such an L."""
    inverse_D = vector(len(nu))
    for a in range(len(nu)):
        inverse_D[a] = L[a, a]
    return mahalanobis(L, inverse_D, nu)
