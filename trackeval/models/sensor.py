"""Sensor models: z = h(x) + w, with w ~ N(0, R). Several sensors stack into one measurement."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from trackeval.data import Array
from trackeval.kernels.codes import BEARING, ELEVATION, LINEAR, RANGE, RANGE_RATE
from trackeval.models.document import FieldError, require_shape
from trackeval.models.motion import axes_of
from trackeval.models.tables import SensorTable

_POLAR = {
    "range-bearing": {"range": RANGE, "bearing": BEARING},
    "range-azimuth-elevation": {"range": RANGE, "azimuth": BEARING, "elevation": ELEVATION},
    "range-rate": {"range_rate": RANGE_RATE},
    "bearing": {"bearing": BEARING},
}
_NEEDS = {RANGE: "x", BEARING: "xy", ELEVATION: "xyz", RANGE_RATE: "x"}
KINEMATICS = ("x", "y", "z", "vx", "vy", "vz")


def wrap(angle: Array) -> Array:
    """Into [-π, π]."""
    return angle - 2 * np.pi * np.round(angle / (2 * np.pi))


@dataclass(frozen=True)
class Sensor:
    """One row for each measured component. Bearings are in radians, anticlockwise from the x axis."""

    state: tuple[str, ...]
    names: tuple[str, ...]
    kinds: Array  # (measured,) LINEAR, RANGE, ...
    source: Array  # (measured,) which sensor of the stack a row belongs to
    at: Array  # (measured, 3) where that sensor stands
    H: Array  # (measured, state); zero in the rows that are not linear
    R: Array

    @property
    def linear(self) -> bool:
        return not self.kinds.any()

    @property
    def angles(self) -> Array:
        """The rows that wrap at ±π."""
        return self.kinds == BEARING

    @cached_property
    def kinematics(self) -> Array:
        """The matrix that takes x, y, z, vx, vy and vz from a state; zero for those that it lacks."""
        return np.array([[float(name == wanted) for name in self.state] for wanted in KINEMATICS])

    @property
    def needs(self) -> tuple[str, ...]:
        """The components that the measurement depends on."""
        polar = KINEMATICS[: 6 if RANGE_RATE in self.kinds else 0 if self.linear else 3]
        return tuple(
            name for name, used in zip(self.state, self.H.any(0), strict=True) if used or name in polar
        )

    def residual(self, z: Array, predicted: Array) -> Array:
        return np.where(self.angles, wrap(z - predicted), z - predicted)

    def measure(self, x: Array) -> Array:
        """h(x), for states on the last axis."""
        z = x @ self.H.T
        for row in np.flatnonzero(self.kinds):
            z[..., row] = self._polar(row, x)[0]
        return z

    def jacobian(self, x: Array) -> Array:
        H = np.broadcast_to(self.H, (*x.shape[:-1], *self.H.shape)).copy()
        for row in np.flatnonzero(self.kinds):
            H[..., row, :] = self._polar(row, x)[1] @ self.kinematics
        return H

    def _polar(self, row: int, x: Array) -> tuple[Array, Array]:
        """A row's value, and its gradient by position and velocity."""
        offset, velocity = x @ self.kinematics[:3].T - self.at[row], x @ self.kinematics[3:].T
        east, north, up = np.split(offset, 3, axis=-1)
        ground = np.hypot(east, north)
        slant = np.hypot(ground, up)
        by_velocity = np.zeros_like(velocity)
        if self.kinds[row] == RANGE:
            value, by_position = slant, offset / slant
        elif self.kinds[row] == BEARING:
            value, by_position = np.arctan2(north, east), np.concat([-north, east, 0 * up], -1) / ground**2
        elif self.kinds[row] == ELEVATION:
            value = np.arctan2(up, ground)
            by_position = np.concat([-east * up, -north * up, ground**2], -1) / (ground * slant**2)
        else:
            by_velocity = offset / slant
            value = (by_velocity * velocity).sum(-1, keepdims=True)
            by_position = (velocity - value * by_velocity) / slant
        return value[..., 0], np.concat([by_position, by_velocity], -1)

    def averaged(self, observations: int) -> Self:
        """The sensor whose measurement is the mean of that many independent ones."""
        return replace(self, R=self.R / observations)

    def of(self, state: tuple[str, ...]) -> Self:
        """The same sensor, on a part of the state."""
        return replace(self, state=state, H=self.H[:, [self.state.index(name) for name in state]])


def stack_sensors(tables: dict[str, SensorTable], state: tuple[str, ...]) -> Sensor:
    """The sensors in `tables`, which are keyed by field name, as one. Their noises are independent."""
    parts = [_one_sensor(field, table, state) for field, table in tables.items()]
    source = np.repeat(np.arange(len(parts)), [len(part.names) for part in parts])
    R = np.zeros((len(source), len(source)))
    names: list[str] = []
    for index, (part, table) in enumerate(zip(parts, tables.values(), strict=True)):
        R[np.ix_(source == index, source == index)] = (part.R + part.R.T) / 2
        numbered = len(parts) > 1 and not table.names
        names += [f"{name}_{index + 1}" if numbered else name for name in part.names]
    kinds, at, H = (np.concat([getattr(part, key) for part in parts]) for key in ("kinds", "at", "H"))
    return Sensor(state, tuple(names), kinds, source, at, H, R)


def _one_sensor(field: str, table: SensorTable, state: tuple[str, ...]) -> Sensor:
    axes = axes_of(state)
    if table.H:
        H = np.array(table.H)
        require_shape(f"{field}.H", H, len(table.names or H), len(state))
        rows = {f"z{row + 1}" if len(H) > 1 else "z": LINEAR for row in range(len(H))}
    elif table.model == "position":
        rows = {f"z{axis}": LINEAR for axis in axes}
        H = np.eye(len(state))[[state.index(axis) for axis in axes]]
    else:
        rows = _POLAR[table.model] | ({"range_rate": RANGE_RATE} if table.range_rate else {})
        H = np.zeros((len(rows), len(state)))
    needed = {axis for kind in rows.values() for axis in _NEEDS.get(kind, "")} if rows else {"x"}
    needed |= {f"v{axis}" for axis in axes if RANGE_RATE in rows.values()}
    if lacking := sorted(needed - set(state)):
        raise FieldError(f"{field}.model", f"'{table.model}' needs {', '.join(lacking)} in the state")

    size = len(rows)
    # One sigma may serve several rows only where they share a unit.
    sigma = table.sigma * size if table.sigma and len(table.sigma) == 1 and H.any() else table.sigma
    require_shape(f"{field}.names", table.names, size)
    require_shape(f"{field}.sigma", sigma, size)
    require_shape(f"{field}.R", table.R, size, size)
    require_shape(f"{field}.at", table.at, len(axes))
    at = np.zeros((size, 3))
    at[:, ["xyz".index(axis) for axis in axes]] = table.at or 0.0
    R = np.diag(np.square(sigma)) if sigma else np.array(table.R)
    return Sensor(
        state, table.names or tuple(rows), np.array([*rows.values()]), np.zeros(size, int), at, H, R
    )
