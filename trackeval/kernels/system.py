"""The motion and sensor functions with their Jacobians, as the compiled code sees them."""

from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.algebra import dot
from trackeval.kernels.arrays import Matrix, Vector, vector
from trackeval.kernels.codes import BEARING, ELEVATION, LINEAR, RANGE
from trackeval.kernels.elementary import atan2, cos_and_sinc
from trackeval.kernels.lanes import Lanes, inlined, routine, spread, sqrt


class Motions(NamedTuple):
    """Tabulated by distinct time step, then by mode."""

    interval: Array  # (step,) which row of the tables
    dt: Array  # (interval,)
    F: Array  # (interval, mode, n, n)
    Q: Array
    u: Array  # (interval, mode, n)
    turn: Array  # (mode, 5) where x, vx, y, vy and omega are; -1 for a linear mode


class Sensors(NamedTuple):
    curved: Array  # (mode,) whether any row is not linear
    kind: Array  # (mode, m)
    at: Array  # (mode, m, 3)
    H: Array  # (mode, m, n)
    R: Array  # (mode, m, m)
    kinematics: Array  # (6,) where x, y, z, vx, vy and vz are; -1 where the state lacks one


@inlined
def move_linearly(motions: Motions, interval: int, mode: int, x: Vector, moved: Vector) -> None:
    for i in range(len(x)):
        moved[i] = dot(x, motions.F[interval, mode, i]) + motions.u[interval, mode, i]


@routine
def turn(motions: Motions, interval: int, mode: int, x: Vector, moved: Vector, F: Matrix, slopes: bool) -> None:
    """Puts a coordinated turn in place of the straight line in `moved` and, if `slopes`, in F."""
    at, dt = motions.turn[mode], motions.dt[interval]
    px, vx, py, vy, omega = at[0], at[1], at[2], at[3], at[4]
    half = x[omega] * (dt / 2)
    cos, sinc, sinc_slope = cos_and_sinc(half)
    sin = half * sinc
    # sin(ωT) / ω and (1 - cos ωT) / ω, in a form that holds at ω = 0; then cos ωT and sin ωT.
    along, across = dt * sinc * cos, dt * sinc * sin
    c, s = 1 - 2 * sin * sin, 2 * sin * cos
    moved[px], moved[vx] = x[px] + along * x[vx] - across * x[vy], c * x[vx] - s * x[vy]
    moved[py], moved[vy] = x[py] + across * x[vx] + along * x[vy], s * x[vx] + c * x[vy]
    if slopes:
        along_slope = dt * dt / 2 * (sinc_slope * cos - sinc * sin)
        across_slope = dt * dt / 2 * (sinc_slope * sin + sinc * cos)
        F[px, vx], F[px, vy], F[px, omega] = along, -across, along_slope * x[vx] - across_slope * x[vy]
        F[py, vx], F[py, vy], F[py, omega] = across, along, across_slope * x[vx] + along_slope * x[vy]
        F[vx, vx], F[vx, vy], F[vx, omega] = c, -s, -dt * moved[vy]
        F[vy, vx], F[vy, vy], F[vy, omega] = s, c, dt * moved[vx]


@routine
def polar(sensors: Sensors, mode: int, row: int, x: Vector, gradient: Vector, slopes: bool) -> Lanes:
    """A range, angle or range rate and, if `slopes`, its gradient."""
    kind, relative, slope = sensors.kind[mode, row], vector(6), vector(6)
    for i in range(6):
        relative[i] = x[sensors.kinematics[i]] if sensors.kinematics[i] >= 0 else spread(0.0)
        slope[i] = 0.0
    east = relative[0] - sensors.at[mode, row, 0]
    north = relative[1] - sensors.at[mode, row, 1]
    up = relative[2] - sensors.at[mode, row, 2]
    ground2 = east * east + north * north
    slant2 = ground2 + up * up
    if kind == BEARING:
        value = atan2(north, east)
        if slopes:
            slope[0], slope[1] = -north / ground2, east / ground2
    elif kind == ELEVATION:
        ground = sqrt(ground2)
        value = atan2(up, ground)
        if slopes:
            scale = 1 / (ground * slant2)
            slope[0], slope[1], slope[2] = -east * up * scale, -north * up * scale, ground2 * scale
    elif kind == RANGE:
        value = sqrt(slant2)
        if slopes:
            slope[0], slope[1], slope[2] = east / value, north / value, up / value
    else:
        scale = 1 / sqrt(slant2)
        slope[3], slope[4], slope[5] = east * scale, north * scale, up * scale
        value = slope[3] * relative[3] + slope[4] * relative[4] + slope[5] * relative[5]
        for i in range(3):
            slope[i] = (relative[3 + i] - value * slope[3 + i]) * scale
    for i in range(6 if slopes else 0):
        if sensors.kinematics[i] >= 0:
            gradient[sensors.kinematics[i]] = slope[i]
    return value


@inlined
def move(motions: Motions, interval: int, mode: int, x: Vector, moved: Vector, F: Matrix, slopes: bool) -> None:
    """f(x) and, if `slopes`, the entries of its Jacobian that differ from the table's F."""
    move_linearly(motions, interval, mode, x, moved)
    if motions.turn[mode, 0] >= 0:
        turn(motions, interval, mode, x, moved, F, slopes)


@inlined
def measure_linearly(sensors: Sensors, mode: int, x: Vector, z: Vector) -> None:
    for row in range(len(z)):
        z[row] = dot(x, sensors.H[mode, row])


@inlined
def measure(sensors: Sensors, interval: int, mode: int, x: Vector, z: Vector, H: Matrix, slopes: bool) -> None:
    """h(x) and, if `slopes`, the entries of its Jacobian that differ from the table's H."""
    for row in range(len(z)):
        if sensors.kind[mode, row] == LINEAR:
            z[row] = dot(x, sensors.H[mode, row])
        else:
            z[row] = polar(sensors, mode, row, x, H[row], slopes)
