"""What a user's tracker may ask for. Every array is a fresh copy, so a tracker may change it."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError, suggest
from trackeval.models.model import Model

# The parameters that a class or function may have. All but the first are attributes of `model` too.
OFFERED = ("model", "F", "Q", "u", "H", "R", "x0", "P0", "dt", "dts", "times", "transition", "mu0")


def even_step(model: Model) -> float | None:
    return float(model.dts[0]) if np.ptp(model.dts) <= 1e-6 * model.dts[0] else None


class Mode:
    """x' = f(x) + v and z = h(x) + w, with covariances Q and R. Linear ones are F x + u and H x."""

    def __init__(self, model: "TrackerModel", index: int) -> None:
        self.name = model._model.modes[index]
        self._model, self._motion, self._sensor = model, model._model.motions[index], model._model.sensors[index]

    def matrices(self, dt: float | None = None) -> tuple[Array, Array, Array]:
        """F, Q and u over that time. Where the turn rate is estimated, F is a straight line's."""
        F, Q, u = self._motion.matrices(self._model.dt if dt is None else dt)
        return F.copy(), Q.copy(), u.copy()

    @property
    def F(self) -> Array:
        if self._motion.turn:
            raise InputError(f"the mode '{self.name}' is not linear, so it has no F: use f and f_jacobian")
        return self.matrices()[0]

    @property
    def Q(self) -> Array:
        return self.matrices()[1]

    @property
    def u(self) -> Array:
        return self.matrices()[2]

    @property
    def H(self) -> Array:
        if not self._sensor.linear:
            raise InputError("the sensor is not linear, so it has no H: use h and h_jacobian")
        return self._sensor.H.copy()

    @property
    def R(self) -> Array:
        return self._sensor.R.copy()

    def f(self, x: Array, dt: float | None = None) -> Array:
        return self._motion.move(np.asarray(x, float), self._model.dt if dt is None else dt)

    def f_jacobian(self, x: Array, dt: float | None = None) -> Array:
        return self._motion.jacobian(np.asarray(x, float), self._model.dt if dt is None else dt)

    def h(self, x: Array) -> Array:
        return self._sensor.measure(np.asarray(x, float))

    def h_jacobian(self, x: Array) -> Array:
        return self._sensor.jacobian(np.asarray(x, float))

    def residual(self, z: Array, expected: Array) -> Array:
        """z - expected, with bearings wrapped."""
        return self._sensor.residual(z, expected)


class TrackerModel:
    """The scenario as a tracker sees it. It also has each attribute of a `Mode` that all its modes share."""

    def __init__(self, model: Model) -> None:
        self._model, self._dt = model, even_step(model)
        self.state, self.measured = model.state, model.measured
        self.modes = tuple(Mode(self, index) for index in range(len(model.modes)))
        self._shared: set[str] = set()
        for names, alike in (
            (("F", "u", "f", "f_jacobian", "matrices", "Q"), lambda j: j == 0),
            (("H", "h", "h_jacobian"), lambda j: _same(model.sensors, j, "H", "kinds", "at")),
            (("R",), lambda j: _same(model.sensors, j, "R")),
            (("residual",), lambda j: True),
        ):
            self._shared.update(names if all(map(alike, range(len(self.modes)))) else ())

    @property
    def dt(self) -> float:
        if self._dt is None:
            raise InputError("the steps are uneven, so there is no one dt, F or Q: in predict(dt), use matrices(dt)")
        return self._dt

    def __getattr__(self, name: str) -> Any:
        if name in _ARRAYS:
            return getattr(self._model, _ARRAYS[name]).copy()
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._shared:
            return getattr(self.modes[0], name)
        if hasattr(Mode, name):
            raise InputError(
                f"each mode has its own {name}: take model.modes[j].{name}, "
                f'or keep one mode with only = ["{self.modes[-1].name}"] in a filter file'
            )
        known = [each for each in (*vars(self), *vars(Mode), *OFFERED[1:]) if not each.startswith("_")]
        raise AttributeError(f"the model has no '{name}'. {suggest(name, known)}")


_ARRAYS = {
    "x0": "prior_mean",
    "P0": "prior_covariance",
    "mu0": "prior_modes",
    "transition": "transition",
    "times": "times",
    "dts": "dts",
}


def _same(parts: tuple[Any, ...], index: int, *keys: str) -> bool:
    return all(np.array_equal(getattr(parts[index], key), getattr(parts[0], key)) for key in keys)


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those with names of their own. Compiled code may not tell, and then has none."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def wanted(taken: list[inspect.Parameter], offered: Collection[str], what: str) -> list[str]:
    """The parameters to fill. A default is the user's own tuning and stays, but the model and dt are facts."""
    names = [each.name for each in taken if each.default is each.empty or each.name in ("model", "dt")]
    for name in names:
        if name not in offered:
            raise InputError(
                f"{what} has the parameter '{name}': give it a default, or take one of {', '.join(offered)}"
            )
    return names


def filled(names: list[str], model: TrackerModel) -> dict[str, Any]:
    return {name: model if name == "model" else getattr(model, name) for name in names}
