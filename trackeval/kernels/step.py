"""One mode's prediction and update, by the moment rule that its models call for."""

from collections.abc import Callable

from trackeval.kernels.algebra import copy_matrix
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector
from trackeval.kernels.kalman import predict_covariance, update
from trackeval.kernels.lanes import Lanes, inlined
from trackeval.kernels.sigma import SigmaPoints, linearise_motion, linearise_sensor, residual
from trackeval.kernels.system import Motions, Sensors, measure, measure_linearly, move, move_linearly


def _step(jacobians: bool, sigma: bool) -> Callable[..., Lanes]:
    """Each rule is compiled on its own, so a linear model pays nothing for the others."""

    @inlined
    def step(
        motions: Motions, sensors: Sensors, points: SigmaPoints, interval: int, mode: int,
        z: Vector, x: Vector, P: Matrix, nu: Vector, S: Matrix,
    ) -> Lanes:  # fmt: skip
        n, m = len(x), len(z)
        moved, F, Q = vector(n), matrix(n, n), matrix(n, n)
        copy_matrix(motions.F[interval, mode], F)
        copy_matrix(motions.Q[interval, mode], Q)
        if jacobians:
            move(motions, interval, mode, x, moved, F, True)
        elif sigma and motions.turn[mode, 0] >= 0:
            drift = vector(n)
            linearise_motion(motions, interval, mode, points, x, P, moved, drift, F, Q)
            for i in range(n):
                moved[i] += drift[i]
        else:
            move_linearly(motions, interval, mode, x, moved)
        for i in range(n):
            x[i] = moved[i]
        predict_covariance(P, F, Q)

        expected, shift, H, R = vector(m), vector(m), matrix(m, n), matrix(m, m)
        copy_matrix(sensors.H[mode], H)
        copy_matrix(sensors.R[mode], R)
        if jacobians:
            measure(sensors, interval, mode, x, expected, H, True)
        elif sigma and sensors.curved[mode]:
            linearise_sensor(sensors, interval, mode, points, x, P, expected, shift, H, R)
        else:
            measure_linearly(sensors, mode, x, expected)
        for a in range(m):
            nu[a] = residual(sensors, mode, a, z[a], expected[a])
            if sigma and sensors.curved[mode]:
                nu[a] -= shift[a]  # after wrapping: z and the sigma points are all unwrapped about h(x)
        return update(x, P, H, R, z, nu, S)

    return step


linear_step, extended_step, sigma_step = _step(False, False), _step(True, False), _step(False, True)
