"""The Kalman filter, EKF, UKF and CKF. With one mode there is nothing to mix or weigh, so every family is this."""

from collections.abc import Callable
from functools import cache

from trackeval.data import Array
from trackeval.kernels.arrays import load, matrix, store, vector
from trackeval.kernels.elementary import wrap
from trackeval.kernels.equations import Equations
from trackeval.kernels.lanes import spread
from trackeval.kernels.mixture import Bank, bank_in, get, put
from trackeval.kernels.output import Output, load_gaussian, store_diagnostics, store_gaussian
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import correct, predict


@cache
def one_mode(width: int, n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    def run_filter(
        measurements: Array, mean: Array, covariance: Array,
        motion: Equations, sensor: Equations, points: SigmaPoints | None, space: Bank, out: Output,
    ) -> None:  # fmt: skip
        """`space` has a Gaussian for each vector of runs, among those that are stepped together."""
        steps, _, run_count = measurements.shape
        together = len(space.weight) * width
        x, P, F, z, nu, S = vector(n), matrix(n, n), matrix(n, n), vector(m), vector(m), matrix(m, m)

        for first in range(0, run_count, together):
            for step in range(steps):
                for run in range(first, min(first + together, run_count), width):
                    latest = bank_in(space, (run - first) // width, x, P)
                    if step == 0:
                        load_gaussian(mean, covariance, run, x, P)
                    else:
                        get(latest, 0, x, P)
                    for a in range(m):
                        z[a] = load(measurements, (step, a, run))

                    predict(motion, points, step, 0, x, P, F)
                    fit = correct(sensor, points, step, 0, z, x, P, nu, S)
                    if out.log_likelihood.size:
                        store_diagnostics(out, step, run, fit, z, nu, S)
                    for i in range(n):
                        x[i] = wrap(x[i]) if motion.angles[i] else x[i]

                    put(latest, 0, spread(0.0), spread(0.0), x, P)
                    if out.wanted[step]:
                        store_gaussian(out.mean[step], out.covariance[step], run, x, P)
                        store(out.mode_probabilities, (step, 0, run), spread(1.0))

    return specialised(run_filter, n, m, *compiled_in, inputs=3, width=width)
