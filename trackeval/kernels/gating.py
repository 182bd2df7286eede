"""Which points lie in which ellipsoids.

The box around an ellipsoid turns most points away, many at a time. Only those that are left get a distance.
"""

from trackeval.data import Array
from trackeval.kernels.across import lowest_bit
from trackeval.kernels.algebra import ldl, mahalanobis
from trackeval.kernels.arrays import Matrix, Vector, vector
from trackeval.kernels.elementary import wrap
from trackeval.kernels.lanes import Lanes, inlined, maximum, where
from trackeval.kernels.structs import Integers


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
        L[a, a] = 1 / maximum(maximum(1e-14 * S[a, a], 1e-200), D[a])


@inlined
def distance(L: Matrix, nu: Vector) -> Lanes:
    """The squared Mahalanobis distance, given such an L."""
    inverse_D = vector(len(nu))
    for a in range(len(nu)):
        inverse_D[a] = L[a, a]
    return mahalanobis(L, inverse_D, nu)


@inlined
def note(inside: int, first: int, found: Integers, count: int) -> int:
    """Adds `first` plus the place of each bit to the `count` found, and counts again. It needs a place to spare."""
    while True:  # with no branch to guess between none and one
        found[count] = first + lowest_bit(inside)
        count += inside != 0
        inside &= inside - 1
        if not inside:
            return count
