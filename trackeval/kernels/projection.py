"""The Kalman update of any model, as far as it goes without a measurement: a track may meet any number of them."""

from math import inf, nan
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.algebra import copy_matrix
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.elementary import wrap
from trackeval.kernels.equations import Equations
from trackeval.kernels.kalman import gain, log_likelihood, omit_missed, update_covariance
from trackeval.kernels.lanes import Lanes, inlined, maximum, pasted, spread, sqrt, where
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.step import linearise


class Gate(NamedTuple):
    """What a sensor expects of a Gaussian: N(centre, S)."""

    centre: Vector
    variance: Vector  # the diagonal of S
    L: Matrix  # S = L D L', with 1 / D on the diagonal
    peak: Vector  # one number, ln N(0; 0, S). It is NaN if the Gaussian or its measurement is not finite


class Correction(NamedTuple):
    """What a detection would make of it."""

    K: Matrix
    P: Matrix


def record_sizes(n: int, m: int) -> tuple[int, int]:
    """The numbers in a `Gate` and in a `Correction`."""
    return 2 * m + m * (m + 1) // 2 + 1, n * m + n * (n + 1) // 2


@pasted
def blank_gate(m: int) -> Gate:
    return Gate(vector(m), vector(m), matrix(m, m), vector(1))


@inlined
def project(
    sensors: Equations, points: SigmaPoints | None, step: int, mode: int, low: int, high: int,
    x: Vector, P: Matrix, gate: Gate, correction: Correction,
) -> None:  # fmt: skip
    """Fills in the last two, for the sensor that has the rows from `low` up to `high`."""
    n, m = len(x), len(gate.centre)
    value, shift, z, H, R = vector(m), vector(m), vector(m), matrix(m, n), matrix(m, m)
    PH, S, D, inverse_D = matrix(n, m), matrix(m, m), vector(m), vector(m)
    linearise(sensors, points, step, mode, x, P, value, shift, H, R)
    finite = spread(0.0)
    for i in range(n):
        finite += 0 * x[i]
    for a in range(m):
        value[a] += shift[a]
        finite += 0 * value[a]
        gate.centre[a] = wrap(value[a]) if sensors.angles[a] else value[a]
        shift[a], z[a] = 0.0, 0.0 if low <= a < high else nan
    omit_missed(z, shift, H, R)
    gain(P, H, R, PH, S, gate.L, D, inverse_D, correction.K)
    gate.peak[0] = log_likelihood(z, shift, gate.L, D, inverse_D) + finite
    for a in range(m):
        gate.variance[a], gate.L[a, a] = S[a, a], inverse_D[a]
    copy_matrix(P, correction.P)
    update_covariance(correction.P, PH, correction.K, H, R, S)


@inlined
def widen(box: Gate, gate: Gate, threshold: float, angles: Array, probability: Lanes, is_first: bool) -> None:
    """Makes the box around `box` hold that around `gate`, if its component can occur. It has no L.

    Its peak is that of the widest gate, or NaN if any is.
    """
    possible = probability > 0
    if is_first:
        box.peak[0] = where(possible, 0.0, inf) + gate.peak[0]
        for a in range(len(gate.centre)):
            box.centre[a], box.variance[a] = gate.centre[a], where(possible, gate.variance[a], 0.0)
        return
    box.peak[0] = where(possible & (gate.peak[0] < box.peak[0]), gate.peak[0], box.peak[0]) + 0 * gate.peak[0]
    for a in range(len(gate.centre)):
        gap = gate.centre[a] - box.centre[a]
        deviation = sqrt(gate.variance[a]) + abs(wrap(gap) if angles[a] else gap) * threshold**-0.5
        box.variance[a] = maximum(where(possible, deviation * deviation, 0.0), box.variance[a])
