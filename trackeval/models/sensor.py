"""Sensors: z = h(x) + w, with w ~ N(0, R). Several stack into one measurement. The kinds are in `sensors/`."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from trackeval import notation
from trackeval.data import Array
from trackeval.models.document import (
    FieldError,
    Names,
    Noise,
    OneOrMore,
    PositiveEntry,
    Tails,
    TomlTable,
    require_one,
    require_shape,
)
from trackeval.models.equation import Context, Equation, EquationPart
from trackeval.models.equation_table import EquationTable, Known, Matrices, Step, Written
from trackeval.models.formulas import printing
from trackeval.models.targets import ClutterTable


def axes_of(state: tuple[str, ...]) -> list[str]:
    return [axis for axis in "xyz" if axis in state]


class SensorTable(EquationTable):
    """A `[sensor]` table. Its methods are given the whole state."""

    key: ClassVar[str] = "model"
    kinds: ClassVar[dict[str, Any]] = {}
    one_unit: ClassVar[bool] = False  # so that one sigma may serve all its rows

    model: str = "matrices"
    """The kind of sensor. A table with `h` is of the kind `formulas`."""
    names: Names | None = None
    """Other names for its columns. With several sensors, the default names end in `_1`, `_2` and so on."""
    R: Noise | None = None
    """The covariance of the noise."""
    sigma: Annotated[list[PositiveEntry], OneOrMore] | None = None
    """In place of `R`, the noise's standard deviations. One number serves all the rows of a linear sensor."""
    detection: float = Field(default=1.0, gt=0, le=1)
    """The probability of a measurement at each step."""
    clutter: ClutterTable | None = None
    """Its false alarms."""
    tails: Tails | None = None
    """Makes the noise Student's t, of the same covariance, with these degrees of freedom (above 2)."""

    @classmethod
    def chosen(cls, given: dict[str, Any]) -> Any:
        return given.get("model", "formulas" if "h" in given else "matrices")

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        require_one(self, "R", "sigma")
        return self

    def quantities(self, state: tuple[str, ...]) -> tuple[str, ...]:
        """What its rows measure, which names them unless `names` does. A bearing or an azimuth wraps."""
        raise NotImplementedError

    def needs(self, state: tuple[str, ...]) -> set[str]:
        """The components that the state must have."""
        return set()

    def check(self, state: tuple[str, ...]) -> None:
        if lacking := sorted(self.needs(state) - set(state)):
            raise FieldError("model", f"'{self.model}' needs {', '.join(lacking)} in the state")
        size = len(self.quantities(state))
        require_shape("names", self.names, size)
        require_shape("sigma", None if self.one_unit and len(self.sigma or ()) == 1 else self.sigma, size)
        require_shape("R", self.R, size, size)

    def check_at(self, known: Known) -> None:
        known.require_covariance("R", self.R)
        if self.sigma and not (known.entries("sigma", self.sigma) > 0).all():
            raise FieldError("sigma", "must be above 0 at every step")

    def matrices(self, state: tuple[str, ...], known: Known) -> Matrices:
        if self.sigma is None:
            return Matrices(noise=known.entries("R", self.R))
        return Matrices(noise=known.entries("sigma", self.sigma)[..., None] ** 2 * np.eye(len(self.quantities(state))))

    def written(self, state: tuple[str, ...], names: Sequence[str]) -> Written:
        column, values = self.printed(state, names)
        if self.R:
            R = printing.matrix(self.R, names)
        else:
            squares = [printing.latex(f"({each})**2", names) for each in self.sigma or ()]
            size, alike = len(self.quantities(state)), len(set(squares)) == 1
            R = squares[0] + r"\,\mathbf{I}" * (size > 1) if alike else rf"\mathrm{{diag}}({', '.join(squares)})"
        noise = r"\mathbf{w}_k, \quad \mathbf{w}_k \sim \mathcal{N}(\mathbf{0}, \mathbf{R})"
        law = rf"\[\mathbf{{z}}_k = {column} + {noise},\]"
        return Written(f"{what} as" if (what := self.measuring(state)) else "", law, values | {r"\mathbf{R}": R})

    def measuring(self, state: tuple[str, ...]) -> str:
        """What follows "The sensor measures" in a paper."""
        return notation.listed(map(notation.name, self.names)) if self.names and self.names != ("z",) else ""

    def planes(self, state: tuple[str, ...], z: Array, known: Known) -> list[tuple[Array, Array]]:
        """Planes a·p = b that the position p = (x, y, z) lies on, for a first guess at it. NaN if z lacks a part."""
        return []


class Sensed(TomlTable):
    """A table that may hold `[sensor]`, or several `[[sensors]]`."""

    sensor: SerializeAsAny[SensorTable] | None = None
    """The sensor. A mode's own must measure as many components as the scenario's, and takes `detection` and `tails`
    from it."""
    sensors: Annotated[list[SerializeAsAny[SensorTable]], Field(min_length=1)] | None = None
    """In place of `sensor`, several whose noises and misses are independent."""

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        if self.sensor and self.sensors:
            raise FieldError("sensors", "give only one of sensor, sensors")
        return self

    def sensor_tables(self) -> dict[str, SensorTable]:
        """By field name."""
        if self.sensor:
            return {"sensor": self.sensor}
        return {f"sensors[{index}]": table for index, table in enumerate(self.sensors or [])}


class Sensor(Equation):
    """The sensors in `tables`, which are keyed by field name, as one. Their noises are independent."""

    observations = 1  # each measurement is the mean of this many

    def __init__(self, tables: dict[str, SensorTable], context: Context, names: tuple[str, ...] = ()) -> None:
        parts, own_names = [], list[str]()
        self.quantities: tuple[str, ...] = ()
        for number, (place, table) in enumerate(tables.items(), 1):
            with FieldError.within(place):
                table.check(context.state)
            quantities, first = table.quantities(context.state), len(own_names)
            parts.append(EquationPart(place, table, context.state, tuple(range(first, first + len(quantities)))))
            own_names += table.names or [f"{name}_{number}" if len(tables) > 1 else name for name in quantities]
            self.quantities += quantities
        self.names = names or tuple(own_names)
        self.source = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])  # of each row
        named = self.names if len(self.names) == len(own_names) else own_names
        super().__init__(
            parts, context, np.isin(self.quantities, ["bearing", "azimuth"]) | np.isin(named, context.angles)
        )

    @cached_property
    def dependence(self) -> Array:
        """(row, component): whether the measurement depends on it."""
        used = self.tables(Step())[0].matrix != 0
        for row in self.rows:
            used[row.component] = [name in row.formula.names for name in self.state]
        for scope in self.functions:
            used[self.source == scope] = True
        return used

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(name for name, used in zip(self.state, self.dependence.T, strict=True) if used.any())

    def averaged(self, observations: int) -> Self:
        """The sensor whose measurement is the mean of that many independent ones."""
        sharper = copy(self)
        sharper.observations, sharper._memo = self.observations * observations, {}
        return sharper

    def on(self, state: tuple[str, ...]) -> Self:
        """The same sensor, on a part of the state. The rest is zero."""
        narrowed = object.__new__(type(self))
        narrowed.quantities, narrowed.names, narrowed.source = self.quantities, self.names, self.source
        Equation.__init__(narrowed, self.parts, self.context._replace(state=state), self.angles)
        return narrowed

    def _tabulate(self, step: Step) -> tuple[Matrices, list[Any]]:
        matrices, terms = super()._tabulate(step)
        return matrices._replace(noise=matrices.noise / self.observations), terms
