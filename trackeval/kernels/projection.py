"""The Kalman step of any model, on many Gaussians at once. The lanes are tracks, of one run or of several.

The update is taken as far as it goes without a measurement, since a track may meet any number of them.
Arrays are (track, component, numbers), with matrices flattened. Component k follows the mode k % modes.
"""

from collections.abc import Callable
from functools import cache
from math import nan

from trackeval.data import Array
from trackeval.kernels.arrays import matrix, vector, view
from trackeval.kernels.equations import Equations
from trackeval.kernels.kalman import gain, log_likelihood, omit_missed, update_covariance
from trackeval.kernels.lanes import WIDTH, routine
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import linearise, predict


@routine
def _to_lanes(array: Array, first: int, k: int, work: Array) -> None:
    for lane in range(WIDTH):
        track = min(first + lane, len(array) - 1)
        for i in range(array.shape[2]):
            work[i, lane] = array[track, k, i]


@routine
def _from_lanes(work: Array, array: Array, first: int, k: int) -> None:
    for lane in range(min(WIDTH, len(array) - first)):
        for i in range(array.shape[2]):
            array[first + lane, k, i] = work[i, lane]


@cache
def prediction(n: int, *compiled_in: str) -> Callable[..., None]:
    def predict_all(
        motions: Equations, points: SigmaPoints | None, step: int, work: Array,
        mean: Array, covariance: Array, new_mean: Array, new_covariance: Array,
    ) -> None:  # fmt: skip
        x, P, F = view(work[0], vector(n))[0], view(work[1], matrix(n, n))[0], matrix(n, n)
        for first in range(0, len(mean), WIDTH):
            for k in range(mean.shape[1]):
                _to_lanes(mean, first, k, work[0])
                _to_lanes(covariance, first, k, work[1])
                predict(motions, points, step, k % len(motions.curve), x, P, F)
                _from_lanes(work[0], new_mean, first, k)
                _from_lanes(work[1], new_covariance, first, k)

    return specialised(predict_all, n, *compiled_in, inputs=0)


@cache
def projection(n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    def project_all(
        sensors: Equations, points: SigmaPoints | None, step: int, low: int, high: int, work: Array,
        mean: Array, covariance: Array, out: tuple[Array, ...],
    ) -> None:  # fmt: skip
        """For the sensor that has the rows from `low` up to `high`.

        `out` takes the covariance after an update, the expected measurement, S, the gain, and ln N(0; 0, S).
        """
        P, expected = view(work[0], matrix(n, n))[0], view(work[1], vector(m))[0]
        S, K, peak = view(work[2], matrix(m, m))[0], view(work[3], matrix(n, m))[0], view(work[4], 0.0)
        x, z, shift, H, R = view(work[5], vector(n))[0], vector(m), vector(m), matrix(m, n), matrix(m, m)
        PH, L, D, inverse_D = matrix(n, m), matrix(m, m), vector(m), vector(m)
        for first in range(0, len(mean), WIDTH):
            for k in range(mean.shape[1]):
                _to_lanes(mean, first, k, work[5])
                _to_lanes(covariance, first, k, work[0])
                linearise(sensors, points, step, k % len(sensors.curve), x, P, expected, shift, H, R)
                for a in range(m):
                    expected[a] += shift[a]
                    shift[a], z[a] = 0.0, 0.0 if low <= a < high else nan
                omit_missed(z, shift, H, R)
                gain(P, H, R, PH, S, L, D, inverse_D, K)
                update_covariance(P, PH, K, H, R, S)
                peak[0] = log_likelihood(z, shift, L, D, inverse_D)
                for part in range(len(out)):
                    _from_lanes(work[part], out[part], first, k)

    return specialised(project_all, n, m, *compiled_in, inputs=0)
