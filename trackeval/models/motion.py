"""Motion models: x' = f(x) + v, with v ~ N(0, Q).

Named models act on the components x, vx, ax (likewise y and z) and omega. A mode leaves the components
that it lacks at zero, with zero variance: its rows of F and Q are zero.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, log2

import numpy as np

from trackeval.data import Array
from trackeval.models.document import FieldError, require_known, require_shape
from trackeval.models.tables import ModeTable

TURN = ("x", "vx", "y", "vy", "omega")


def axes_of(state: tuple[str, ...]) -> list[str]:
    return [axis for axis in "xyz" if axis in state]


def own_components(table: ModeTable, state: tuple[str, ...]) -> tuple[str, ...]:
    """The components that a mode moves, in the order of its own matrices."""
    if table.model == "matrices":
        return table.state or state
    prefixes = ("", "v", "a") if table.model in ("constant-acceleration", "singer") else ("", "v")
    axes = sorted({*axes_of(state), "x", "y"}) if table.model == "turn" else axes_of(state) or ["x"]
    names = tuple(prefix + axis for axis in axes for prefix in prefixes)
    return (*names, "omega") if table.model == "turn" and table.rate is None else names


def check_motion(field: str, table: ModeTable, state: tuple[str, ...]) -> None:
    own = own_components(table, state)
    require_known(f"{field}.state", table.state or (), state, "in the state")
    if lacking := [name for name in own if name not in state]:
        raise FieldError(f"{field}.model", f"'{table.model}' needs {', '.join(lacking)} in the state")
    require_shape(f"{field}.F", table.F, len(own), len(own))
    require_shape(f"{field}.Q", table.Q, len(own), len(own))
    require_shape(f"{field}.input", table.input, len(own))
    require_shape(f"{field}.acceleration", table.acceleration, len(axes_of(state)))


@dataclass(frozen=True)
class Motion:
    table: ModeTable
    state: tuple[str, ...]

    @cached_property
    def components(self) -> tuple[str, ...]:
        return own_components(self.table, self.state)

    @cached_property
    def turn(self) -> list[int]:
        """Where x, vx, y, vy and omega are, if the turn rate is estimated; otherwise the model is linear."""
        estimated = self.table.model == "turn" and self.table.rate is None
        return [self.state.index(name) for name in TURN] if estimated else []

    def matrices(self, dt: float) -> tuple[Array, Array, Array]:
        """F, Q and the known input u of x' = F x + u + v. An estimated turn has the F of a straight line."""
        if dt not in self._known:
            F, Q, u = self.tabulate(np.array([dt]))
            self._known[dt] = F[0], Q[0], u[0]
        return self._known[dt]

    @cached_property
    def _known(self) -> dict[float, tuple[Array, Array, Array]]:
        return {}

    def tabulate(self, dts: Array) -> tuple[Array, Array, Array]:
        """`matrices` for many time steps at once."""
        n, table = len(self.state), self.table
        F, Q, u = np.zeros((len(dts), n, n)), np.zeros((len(dts), n, n)), np.zeros((len(dts), n))
        own = np.array([self.state.index(name) for name in self.components])
        if table.model == "matrices":
            own_matrices = np.array(table.F), np.array(table.Q), np.array(table.input or 0.0)
        else:
            own_matrices = _named_matrices(table, self.components, dts)
        F[:, own[:, None], own], Q[:, own[:, None], own], u[:, own] = own_matrices
        return F, (Q + Q.mT) / 2, u

    def move(self, x: Array, dt: float) -> Array:
        """f(x), for states on the last axis."""
        F, _, u = self.matrices(dt)
        moved = x @ F.T + u
        if self.turn:
            px, vx, py, vy, omega = (x[..., index] for index in self.turn)
            velocity = vx + 1j * vy
            half = omega * dt / 2
            position = px + 1j * py + velocity * dt * np.exp(1j * half) * np.sinc(half / np.pi)
            velocity = velocity * np.exp(2j * half)
            moved[..., self.turn[:4]] = np.stack([position.real, velocity.real, position.imag, velocity.imag], -1)
        return moved

    def jacobian(self, x: Array, dt: float) -> Array:
        F = np.broadcast_to(self.matrices(dt)[0], (*x.shape, x.shape[-1])).copy()
        if self.turn:
            from scipy.special import spherical_jn

            px, vx, py, vy, omega = self.turn
            velocity, half = x[..., vx] + 1j * x[..., vy], x[..., omega] * dt / 2
            chord, rotation = dt * np.exp(1j * half) * np.sinc(half / np.pi), np.exp(2j * half)
            # The slope of sin(a) / a is -j1(a), which SciPy evaluates without cancellation near 0.
            sinc_slope = -np.sign(half) * spherical_jn(1, np.abs(half))
            chord_slope = dt / 2 * (1j * chord + dt * np.exp(1j * half) * sinc_slope)
            for column, of_position, of_velocity in (
                (vx, chord, rotation),
                (vy, 1j * chord, 1j * rotation),
                (omega, velocity * chord_slope, 1j * dt * velocity * rotation),
            ):
                F[..., px, column], F[..., py, column] = of_position.real, of_position.imag
                F[..., vx, column], F[..., vy, column] = of_velocity.real, of_velocity.imag
        return F


def _named_matrices(table: ModeTable, names: tuple[str, ...], dts: Array) -> tuple[Array, Array, Array]:
    """From dx/dt = A x + white noise of spectral density `density`."""
    n, at = len(names), names.index
    A, density = np.zeros((n, n)), np.zeros((n, n))
    # How one step of constant acceleration on each axis moves the state.
    push = np.zeros((len(dts), n, len(axes_of(names))))
    for column, axis in enumerate(axes_of(names)):
        position, velocity = at(axis), at(f"v{axis}")
        A[position, velocity] = 1
        push[:, position, column], push[:, velocity, column] = dts**2 / 2, dts
        highest = velocity
        if f"a{axis}" in names:
            highest = at(f"a{axis}")
            A[velocity, highest] = push[:, highest, column] = 1
        density[highest, highest] = table.q or 0
        if table.tau:
            A[highest, highest] = -1 / table.tau
            density[highest, highest] = 2 * (table.sigma or 0) ** 2 / table.tau
    if table.rate:
        A[at("vx"), at("vy")], A[at("vy"), at("vx")] = -table.rate, table.rate

    F, Q = _discretise(A, density, dts)
    if table.sigma and not table.tau:
        Q += table.sigma**2 * push @ push.mT
    if "omega" in names:
        Q[:, at("omega"), at("omega")] = (table.q_rate or 0) * dts + ((table.sigma_rate or 0) * dts) ** 2
    return F, Q, push @ np.array(table.acceleration or [0.0] * push.shape[-1])


def _discretise(A: Array, density: Array, dts: Array) -> tuple[Array, Array]:
    """Van Loan's method on a short step, then doubled: on a long step its exp(-A dt) would overflow."""
    from scipy.linalg import expm

    n, scale = len(A), density.max() or 1.0
    doublings = max(0, ceil(log2(np.abs(A).max() * dts.max())))
    blocks = np.block([[-A, density / scale], [np.zeros((n, n)), A.T]])
    exponential = expm(blocks * dts[:, None, None] / 2**doublings)
    F = exponential[:, n:, n:].mT
    Q = F @ exponential[:, :n, n:] * scale
    for _ in range(doublings):
        F, Q = F @ F, F @ Q @ F.mT + Q
    return F, Q
