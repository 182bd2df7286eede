"""The Kalman step of any model, on many Gaussians at once. The lanes are tracks, of one run or of several.

The update is taken as far as it goes without a measurement, since a track may meet any number of them.
Arrays are (track, component, ...). Component k follows the mode k % modes.
"""

from collections.abc import Callable
from functools import cache
from math import inf, nan
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.algebra import copy_matrix
from trackeval.kernels.arrays import Matrix, Vector, as_row, matrix, vector, view, workspace
from trackeval.kernels.elementary import wrap
from trackeval.kernels.equations import Equations
from trackeval.kernels.kalman import gain, log_likelihood, omit_missed, update_covariance
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, where
from trackeval.kernels.rows import gather, get_rows, put_rows, rows_from, scatter
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import linearise, predict


class Projected(NamedTuple):
    """By component, what a sensor expects of it and would make of it."""

    expected: Matrix  # the measurement
    S: Matrix
    peak: Vector  # ln N(0; 0, S). It is NaN if the component or its measurement is not finite
    gain: Matrix
    corrected: Matrix  # the covariance after an update


def projected_space(count: int, n: int, m: int) -> Array:
    return workspace(len(Projected._fields) + 1, count * max(n, m) ** 2)


@inlined
def projected_in(space: Array, x: Vector, z: Vector) -> Projected:
    """In a `projected_space`, for states like x and measurements like z."""
    n, m = len(x), len(z)
    return Projected(
        view(space[0], z), view(space[1], matrix(m, m)), view(space[2], 0.0),
        view(space[3], matrix(n, m)), view(space[4], matrix(n, n)),
    )  # fmt: skip


@inlined
def project(
    sensors: Equations, points: SigmaPoints | None, step: int, low: int, high: int,
    x: Vector, P: Matrix, out: Projected, k: int,
) -> None:  # fmt: skip
    """Fills in component k of `out`, for the sensor that has the rows from `low` up to `high`."""
    n, m = len(x), len(out.expected[k])
    value, shift, z, H, R = vector(m), vector(m), vector(m), matrix(m, n), matrix(m, m)
    PH, K, L, D, inverse_D = matrix(n, m), matrix(n, m), matrix(m, m), vector(m), vector(m)
    linearise(sensors, points, step, k % len(sensors.curve), x, P, value, shift, H, R)
    for a in range(m):
        value[a] += shift[a]
        out.expected[k, a] = wrap(value[a]) if sensors.angles[a] else value[a]
        shift[a], z[a] = 0.0, 0.0 if low <= a < high else nan
    omit_missed(z, shift, H, R)
    gain(P, H, R, PH, out.S[k], L, D, inverse_D, K)
    update_covariance(P, PH, K, H, R, out.S[k])
    copy_matrix(K, out.gain[k])
    copy_matrix(P, out.corrected[k])
    out.peak[k] = log_likelihood(z, shift, L, D, inverse_D)
    for a in range(m):
        out.peak[k] += 0 * value[a]
    for i in range(n):
        out.peak[k] += 0 * x[i]


@inlined
def widest(projected: Projected, probability: Vector, count: int, centre: Vector, S: Matrix) -> Lanes:
    """Of the components that can occur, the gate of the widest serves them all. Gives its peak, or NaN if any is."""
    peak = where(probability[0] > 0, 0.0, inf) + projected.peak[0]
    copy_matrix(as_row(projected.expected[0]), as_row(centre))
    copy_matrix(projected.S[0], S)
    for k in range(1, count):
        wider = (probability[k] > 0) & (projected.peak[k] < peak)
        peak = where(wider, projected.peak[k], peak) + 0 * projected.peak[k]
        for a in range(len(centre)):
            centre[a] = where(wider, projected.expected[k, a], centre[a])
            for b in range(len(centre)):
                S[a, b] = where(wider, projected.S[k, a, b], S[a, b])
    return peak


@cache
def prediction(n: int, *compiled_in: str) -> Callable[..., None]:
    def predict_all(
        motions: Equations, points: SigmaPoints | None, step: int,
        mean: Array, covariance: Array, new_mean: Array, new_covariance: Array,
    ) -> None:  # fmt: skip
        x, P, F, (tracks, count, _) = vector(n), matrix(n, n), matrix(n, n), mean.shape
        for first in range(0, tracks, WIDTH):
            for k in range(count):
                rows = rows_from(first, tracks) * count + k
                get_rows(mean, rows, x)
                get_rows(covariance, rows, P)
                predict(motions, points, step, k % len(motions.curve), x, P, F)
                put_rows(new_mean, rows, x)
                put_rows(new_covariance, rows, P)

    return specialised(predict_all, n, *compiled_in, inputs=0)


@cache
def projection(n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    def project_all(
        sensors: Equations, points: SigmaPoints | None, step: int, low: int, high: int, space: Array,
        probability: Array, mean: Array, covariance: Array, out: tuple[Array, ...], gates: tuple[Array, Array, Array],
    ) -> None:  # fmt: skip
        """`out` takes the fields of `Projected`, and `gates` the centre, S and peak of the `widest` of several."""
        x, P, centre, S, (tracks, count, _) = vector(n), matrix(n, n), vector(m), matrix(m, m), mean.shape
        projected, chances = projected_in(space, x, centre), view(space[-1], 0.0)
        for first in range(0, tracks, WIDTH):
            track = rows_from(first, tracks)
            for k in range(count):
                rows = track * count + k
                get_rows(mean, rows, x)
                get_rows(covariance, rows, P)
                project(sensors, points, step, low, high, x, P, projected, k)
                put_rows(out[0], rows, projected.expected[k])
                put_rows(out[1], rows, projected.S[k])
                scatter(out[2], rows, projected.peak[k])
                put_rows(out[3], rows, projected.gain[k])
                put_rows(out[4], rows, projected.corrected[k])
            if count > 1:
                for k in range(count):
                    chances[k] = gather(probability, track * count + k)
                scatter(gates[2], track, widest(projected, chances, count, centre, S))
                put_rows(gates[0], track, centre)
                put_rows(gates[1], track, S)

    return specialised(project_all, n, m, *compiled_in, inputs=0)
