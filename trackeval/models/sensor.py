"""Sensor models: z = h(x) + w, with w ~ N(0, R). Several sensors stack into one measurement."""

from dataclasses import dataclass, replace
from typing import Any, Self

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

    @property
    def needs(self) -> tuple[str, ...]:
        """The components that the measurement depends on."""
        polar = KINEMATICS[: 6 if RANGE_RATE in self.kinds else 0 if self.linear else 3]
        return tuple(name for name, used in zip(self.state, self.H.T, strict=True) if used.any() or name in polar)

    def residual(self, z: Array, predicted: Array) -> Array:
        return np.where(self.angles, wrap(z - predicted), z - predicted)

    def measure(self, x: Array) -> Array:
        """h(x), for states on the last axis."""
        z = np.einsum("...j,ij->...i", x, self.H)
        for row in np.flatnonzero(self.kinds).tolist():
            (east, north, up), (vx, vy, vz) = self._relative(row, x)
            if self.kinds[row] == BEARING:
                z[..., row] = np.arctan2(north, east)
            elif self.kinds[row] == ELEVATION:
                z[..., row] = np.arctan2(up, np.sqrt(east**2 + north**2))
            else:
                slant = np.sqrt(east**2 + north**2 + up**2)
                z[..., row] = slant if self.kinds[row] == RANGE else (east * vx + north * vy + up * vz) / slant
        return z

    def jacobian(self, x: Array) -> Array:
        H = np.broadcast_to(self.H, (*x.shape[:-1], *self.H.shape)).copy()
        for row in np.flatnonzero(self.kinds).tolist():
            (east, north, up), velocity = self._relative(row, x)
            ground = np.sqrt(east**2 + north**2)
            slant = np.sqrt(ground**2 + up**2)
            if self.kinds[row] == BEARING:
                slopes = [-north / ground**2, east / ground**2]
            elif self.kinds[row] == ELEVATION:
                slopes = [each / (ground * slant**2) for each in (-east * up, -north * up, ground**2)]
            else:
                slopes = sight = [east / slant, north / slant, up / slant]
                if self.kinds[row] == RANGE_RATE:
                    rate = sum(along * speed for along, speed in zip(sight, velocity, strict=True))
                    slopes = [
                        (speed - rate * along) / slant for along, speed in zip(sight, velocity, strict=True)
                    ] + sight
            for name, slope in zip(KINEMATICS, slopes, strict=False):
                if name in self.state:
                    H[..., row, self.state.index(name)] = slope
        return H

    def _relative(self, row: int, x: Array) -> tuple[list[Array], list[Array]]:
        """Position from the row's sensor, and velocity. What the state lacks is zero."""
        parts: list[Any] = [x[..., self.state.index(name)] if name in self.state else 0.0 for name in KINEMATICS]
        return [parts[axis] - self.at[row, axis] for axis in range(3)], parts[3:]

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
    return Sensor(state, table.names or tuple(rows), np.array([*rows.values()]), np.zeros(size, int), at, H, R)
