"""One mode's prediction and update: the extended filter where `points` is None, and else the UKF or CKF.

On a linear model each is the Kalman filter. Numba compiles only the branch that `points` calls for.
"""

from trackeval.kernels.algebra import clear, copy_matrix
from trackeval.kernels.arrays import Matrix, Vector, as_row, entry, matrix, vector
from trackeval.kernels.equations import Equations, evaluate, linear_part, residual
from trackeval.kernels.kalman import omit_missed, predict_covariance, update
from trackeval.kernels.lanes import Lanes, inlined, pasted
from trackeval.kernels.sigma import SigmaPoints, regress


@inlined
def linearise(
    g: Equations, points: SigmaPoints | None, step: int, mode: int,
    x: Vector, P: Matrix, value: Vector, shift: Vector, J: Matrix, noise: Matrix,
) -> None:  # fmt: skip
    """About N(x, P), g and its noise are taken for value + shift + J (state - x) + N(0, noise)."""
    row = g.row[step]
    copy_matrix(entry(g.noise, row, mode, noise), noise)
    clear(as_row(shift))
    if points is None:
        evaluate(g, row, mode, x, value, J)
    elif g.curves is None or g.curve[mode] < 0:
        linear_part(g, row, mode, x, value, J)
    else:
        regress(g, points, row, mode, x, P, value, shift, J, noise)


@pasted
def predict(
    motions: Equations, points: SigmaPoints | None, step: int, mode: int, x: Vector, P: Matrix, F: Matrix
) -> None:
    """Moves x and P to that step, and fills in the F that did it."""
    n = len(x)
    moved, shift, Q = vector(n), vector(n), matrix(n, n)
    linearise(motions, points, step, mode, x, P, moved, shift, F, Q)
    for i in range(n):
        x[i] = moved[i] + shift[i]
    predict_covariance(P, F, Q)


@pasted
def correct(
    sensors: Equations, points: SigmaPoints | None, step: int, mode: int,
    z: Vector, x: Vector, P: Matrix, nu: Vector, S: Matrix,
) -> Lanes:  # fmt: skip
    """Updates x and P with z, fills in the innovation and its covariance, and gives the log-likelihood."""
    n, m = len(x), len(z)
    expected, shift, H, R = vector(m), vector(m), matrix(m, n), matrix(m, m)
    linearise(sensors, points, step, mode, x, P, expected, shift, H, R)
    for a in range(m):
        nu[a] = residual(sensors, a, z[a], expected[a]) - shift[a]  # z and the sigma points are unwrapped about h(x)
    omit_missed(z, nu, H, R)
    return update(x, P, H, R, z, nu, S)
