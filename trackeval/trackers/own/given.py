"""What a user's tracker may ask for. Every array is a fresh copy, so a tracker may change it."""

import inspect
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from functools import lru_cache
from types import MethodType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trackeval.data import Array, components
from trackeval.errors import InputError, suggest
from trackeval.models.equation import Equation
from trackeval.models.equation_table import Step
from trackeval.models.model import Model

# The parameters that a class or function may have. All but the first are attributes of `model` too.
OFFERED = ("model", "F", "Q", "u", "H", "R", "x0", "P0", "dt", "dts", "times", "transition", "mu0", "rng")
_STREAM = 2**31  # none of the simulation's

T = TypeVar("T")


def even_step(model: Model) -> float | None:
    return float(model.dts[0]) if np.ptp(model.dts) <= 1e-6 * model.dts[0] else None


class Mode:
    """x' = f(x) + v and z = h(x) + w, with covariances Q and R. Linear ones are F x + u and H x."""

    def __init__(self, model: "TrackerModel", index: int) -> None:
        self.name = model._model.modes[index]
        self._model, self._motion, self._sensor = model, model._model.motions[index], model._model.sensors[index]

    def matrices(self, dt: float | None = None, k: int | None = None) -> tuple[Any, Array, Any]:
        """F, Q and u. Where the turn rate is estimated, F is a straight line's. Other nonlinear modes have only Q."""
        motion, step = self._motion, self._model._step(self._motion, dt, k)
        F, Q, u = motion.matrices(step)
        if not motion.linear and motion.table.formula_key:
            return None, Q.copy(), None
        return (F if motion.linear else motion.jacobian(0 * u, step)).copy(), Q.copy(), u.copy()

    @property
    def F(self) -> Array:
        if not self._motion.linear:
            raise InputError(f"the mode '{self.name}' is not linear, so it has no F: use f and f_jacobian")
        return self.matrices()[0]

    @property
    def Q(self) -> Array:
        return self._noise(self._motion)

    @property
    def u(self) -> Array:
        return self.matrices()[2]

    @property
    def H(self) -> Array:
        sensor = self._sensor
        if not sensor.linear or (matrices := sensor.matrices(self._model._step(sensor))).offset.any():
            raise InputError("the sensor is not linear, so it has no H: use h and h_jacobian")
        return matrices.matrix.copy()

    @property
    def R(self) -> Array:
        return self._noise(self._sensor)

    def _noise(self, equation: Equation) -> Array:
        """One that is the same at every step can be had before the first."""
        if equation.varies and self._model._now is None:
            noise = equation.noise(self._model._model.clock)
            if noise.ndim == 2 or (noise == noise[0]).all():
                return noise.reshape(-1, *noise.shape[-2:])[0].copy()
        return equation.noise(self._model._step(equation)).copy()

    def noises(self, k: int) -> tuple[Array, Array]:
        """Q and R at that step."""
        step = self._model._step(self._motion, None, k)
        return self._motion.noise(step).copy(), self._sensor.noise(step).copy()

    @property
    def angles(self) -> Array:
        return np.array(self._motion.angles)

    @property
    def measured_angles(self) -> Array:
        return np.array(self._sensor.angles)

    def f(self, x: Array, dt: float | None = None, k: int | None = None) -> Array:
        return _shaped_like(x, self._motion(_row(x, len(self._model.state)), self._model._step(self._motion, dt, k)))

    def f_jacobian(self, x: Array, dt: float | None = None, k: int | None = None) -> Array:
        return self._motion.jacobian(_row(x, len(self._model.state)), self._model._step(self._motion, dt, k))

    def h(self, x: Array, k: int | None = None) -> Array:
        return _shaped_like(x, self._sensor(_row(x, len(self._model.state)), self._model._step(self._sensor, None, k)))

    def h_jacobian(self, x: Array, k: int | None = None) -> Array:
        return self._sensor.jacobian(_row(x, len(self._model.state)), self._model._step(self._sensor, None, k))

    def residual(self, z: Array, expected: Array) -> Array:
        """z - expected, with angles wrapped."""
        size = len(self._model.measured)
        return _shaped_like(z, self._sensor.residual(_row(z, size), _row(expected, size)))


def _row(vector: Any, size: int) -> Array:
    """filterpy's vectors are often columns."""
    array = np.asarray(vector, float)
    return array[:, 0] if array.shape == (size, 1) and size > 1 else array


def _shaped_like(given: Any, row: Array) -> Array:
    return row[:, None] if np.ndim(given) == 2 and row.ndim == 1 else row


class SensorFacts(NamedTuple):
    columns: list[int]  # its own, of a detection
    detection: float
    clutter_rate: float
    clutter_density: float
    region: list[tuple[float, float]] | None


class Source(NamedTuple):
    """Where targets are born, or where one is known to be at step 0."""

    mean: Array
    covariance: Array
    rate: float = 0.0
    initial: float = 1.0


class TrackerModel:
    """The scenario as a tracker sees it. It also has each attribute of a `Mode` that all its modes share."""

    def __init__(self, model: Model) -> None:
        self._model, self._dt = model, even_step(model)
        self.state, self.measured = model.state, model.measured
        self.modes = tuple(Mode(self, index) for index in range(len(model.modes)))
        self.constants = dict(model.motions[0].context.constants)
        self._now: Step | None = None
        self._varies = any(each.varies for each in (*model.motions, *model.sensors))
        self._seed, self._runs = 0, range(1)
        self._generators: list[np.random.Generator] = []
        self._shared = {"residual", "angles", "measured_angles"}
        first, *others = model.sensors
        if not others:
            self._shared |= {"F", "u", "f", "f_jacobian", "matrices", "Q", "noises"}
        if all(_without_noise(each) == _without_noise(first) for each in others):
            self._shared |= {"H", "h", "h_jacobian"}
        if all(np.array_equal(each.noise(model.clock), first.noise(model.clock)) for each in others):
            self._shared |= {"R"}

    @property
    def dt(self) -> float:
        if self._dt is None:
            raise InputError("the steps are uneven, so there is no one dt, F or Q: in predict(dt), use matrices(dt)")
        return self._dt

    @property
    def sensors(self) -> list[SensorFacts]:
        columns = list(range(len(self.measured)))
        return [
            SensorFacts(
                columns[each.rows],
                each.detection,
                each.rate,
                each.density,
                [*each.clutter.region] if each.clutter else None,
            )
            for each in self._model.detectors
        ]

    @property
    def survival(self) -> float:
        return self._model.targets.survival if self._model.targets else 1.0

    @property
    def births(self) -> list[Source]:
        targets = self._model.targets
        return [*map(Source, *deepcopy(targets.births), targets.rate, targets.initial)] if targets else []

    @property
    def known(self) -> list[Source]:
        targets = self._model.targets
        return [*map(Source, *deepcopy(targets.known))] if targets else [Source(self.x0, self.P0)]

    def start(self, seed: int, runs: range) -> None:
        """Called before each run or batch."""
        self._seed, self._runs, self._generators, self._now = seed, runs, [], None

    def __deepcopy__(self, memo: Any) -> "TrackerModel":
        return self  # a copied tracker must still see the steps go by

    def following(self, steps: Iterator[T]) -> Iterator[T]:
        """While they are gone through, a model that changes with time answers for the step at hand."""
        if not self._varies:
            return steps
        return (step for self._now, step in zip(self._model.clock.each(), steps, strict=True))

    def _step(self, equation: Equation, dt: float | None = None, k: int | None = None) -> Step:
        if k is not None:
            if not 1 <= k <= len(self._model.times):
                raise InputError(f"k counts the steps from 1 to {len(self._model.times)}, but is {k}")
            step = self._model.clock.take(k - 1)
        elif not equation.varies:
            step = Step(dt=self.dt if dt is None and equation.reads else 1.0)
        elif (step := self._now) is None:  # type: ignore[assignment]
            raise InputError("the model changes with time, so ask for this in predict or update, or say when with k=")
        return step if dt is None else step._replace(dt=dt)

    @property
    def rngs(self) -> list[np.random.Generator]:
        """One for each run of a batch, so that a run draws the same numbers in any batch and on any worker."""
        if not self._generators:
            seeds = (np.random.SeedSequence(self._seed, spawn_key=(_STREAM, run)) for run in self._runs)
            self._generators = list(map(np.random.default_rng, seeds))
        return self._generators

    @property
    def rng(self) -> np.random.Generator:
        if len(self._runs) > 1:
            raise InputError("a batch has a generator for each run: take rngs")
        return self.rngs[0]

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


def _without_noise(sensor: Equation) -> list[dict[str, Any]]:
    left_out = {"R", "sigma", "names", "detection", "clutter", "tails"}
    return [part.table.model_dump(exclude=left_out) for part in sensor.parts]


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those with names of their own. Compiled code may not tell, and then has none."""
    if inspect.ismethod(function) and inspect.isfunction(function.__func__):
        return _of_method(function.__func__)
    return _named_parameters(function)


@lru_cache(64)
def _of_method(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """It is asked for at every run."""
    return _named_parameters(MethodType(function, object))


def _named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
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


class OwnState:
    """The tracker's state, by name, where an adapter has to give it the scenario's sensor or prior."""

    def __init__(self, names: tuple[str, ...], model: Model) -> None:
        self.names, self._model, self.prior_mean = names or model.state, model, model.prior_mean

    def check_sensor(self, size: int) -> None:
        if size != len(self.names):
            raise InputError(f"its state has {size} numbers, so list them in state_names to use the scenario's sensor")
        if lacking := [name for name in self._model.sensors[0].needs if name not in self.names]:
            raise InputError(f"the sensor needs {', '.join(lacking)}, which state_names lacks")

    def in_scenario(self, rows: Array) -> Array:
        """Its states, one in each row, as the scenario orders them."""
        return components(rows, self.names, self._model.state)

    def columns(self, H: Array) -> Array:
        """A matrix that acts on the scenario's state, as one that acts on the tracker's."""
        return components(H, self._model.state, self.names)

    def prior(self, size: int) -> tuple[Array, Array]:
        model = self._model
        if size != len(self.names) or not set(self.names) <= set(model.state):
            raise InputError(f"its state is not the scenario's ({', '.join(model.state)}), so it needs its own prior")
        covariance = components(model.prior_covariance[None], model.state, self.names, axes=2)[0]
        return self.columns(model.prior_mean[None])[0].copy(), covariance.copy()
