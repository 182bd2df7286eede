"""The components of a state: the unit that each is scored in, and which are angles or places."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError, suggest
from trackeval.io import earth, units
from trackeval.io.columns import ALTITUDE, PLACES, ColumnKind, Header
from trackeval.io.names import fold, split_unit
from trackeval.io.table import DataTable
from trackeval.io.units import DEGREE, METRE, RADIAN, Unit, parse_unit

# The most that an angle in radians reaches, noise included, unless it counts whole turns.
FULL_TURN = 2 * math.pi + 1


@dataclass(frozen=True)
class Components:
    columns: dict[str, Header]  # by name, in the unit that `read` gives
    guessed: tuple[str, ...] = ()  # angles whose unit is known from their range alone
    unstated: dict[str, Unit] = field(default_factory=dict)  # what a header with no unit means, if not the same

    @classmethod
    def as_written(cls, names: Sequence[str]) -> "Components":
        return cls({name: Header(name, Unit(), ColumnKind.NUMBER) for name in names})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def place(self) -> tuple[str, ...]:
        """The names of longitude and latitude, if there are both. They are read in degrees, and scored in metres."""
        return tuple(name for kind in PLACES for name, column in self.columns.items() if column.kind is kind)

    @property
    def units(self) -> dict[str, str]:
        stated = {
            name: str(column.unit) for name, column in self.columns.items() if column.unit and name not in self.guessed
        }
        return stated | dict.fromkeys(self.place, "m")

    @property
    def angles(self) -> dict[str, float]:
        """Each angle's period."""
        turns = {name: each.unit for name, each in self.columns.items() if each.kind is ColumnKind.ANGLE}
        return {name: 360.0 if unit == DEGREE else 2 * math.pi / unit.size for name, unit in turns.items()}

    def read(self, table: DataTable) -> dict[str, Array]:
        """Each component's values, in the order of the table's rows."""
        if not len(table):
            return {name: np.empty(0) for name in self.columns}
        values = {name: scaled(table.numbers(name), self._factor(table, name)) for name in self.columns}
        for name, period in self.angles.items():
            if period == 360:
                values[name] = earth.without(values[name], 511, beyond=360)  # AIS has no heading
        if self.place:
            values.update(zip(self.place, earth.checked(table, *map(values.__getitem__, self.place)), strict=True))
        return values

    def covariance(self, table: DataTable, header: str, pair: tuple[str, str], values: Mapping[str, Array]) -> Array:
        """In the units that are scored. Unless its header says otherwise, it has those of the table's components."""
        unit = table.describe(header).unit
        scored = [METRE if name in self.place else self.columns[name].unit for name in pair]
        factor: Array | float | None = unit.per(scored[0] * scored[1])
        if factor is None:
            factor = unit.per(self.columns[pair[0]].unit * self.columns[pair[1]].unit)
            factor = factor or self._factor(table, pair[0]) * self._factor(table, pair[1])
            for name in filter(self.place.__contains__, pair):
                factor = factor * earth.metres_per_degree(values[self.place[1]])[self.place.index(name)]
        return scaled(table.numbers(header), factor)

    def on_plane(self, values: Mapping[str, Array], origin: tuple[float, float]) -> dict[str, Array]:
        """With the place in metres east and north of `origin`, a longitude and a latitude."""
        if not self.place:
            return dict(values)
        offsets = earth.offset(values[self.place[0]], values[self.place[1]], *origin)
        return {**values, **dict(zip(self.place, offsets, strict=True))}

    def _factor(self, table: DataTable, name: str) -> float:
        unit, scored = table.describe(name).unit, self.columns[name].unit
        if not unit or (name in self.angles and not unit.dimension):
            unit = self.unstated.get(name, unit)
        factor = unit.per(scored) if unit and scored else 1.0
        if factor is None:
            raise InputError(
                f"{table.name} gives {name} in '{unit}', which cannot be converted to '{scored}'. If that is the same, "
                f"say so: --column '{name} ({scored})={split_unit(table.renamed.get(name, name))[0]}'."
            )
        return factor


def largest(values: Array) -> float:
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def scaled(values: Array, factor: Array | float) -> Array:
    return values if np.ndim(factor) == 0 and factor == 1 else values * factor


def settle(tables: Sequence[DataTable], state: Sequence[str], angles: Mapping[str, str]) -> Components:
    """The truth is the first table, and its units are used. `angles` gives units that the headers do not."""
    declared = {}
    for name, text in angles.items():
        if not (found := [each for each in state if fold(each) == fold(name)]):
            raise InputError(f"angle: '{name}' is not in the state that is scored. {suggest(name, state)}")
        if parse_unit(str(text)).dimension != units.ANGLE:
            raise InputError(f"angle: the unit of '{name}' must be deg or rad, not '{text}'.")
        declared[found[0]] = parse_unit(text)
    tables = [table for table in tables if len(table)]
    columns = {name: _agreed(tables, name, declared.get(name)) for name in state}
    kinds = [column.kind for column in columns.values()]
    geodetic = all(kinds.count(kind) == 1 for kind in PLACES)
    guessed, unstated = [], {}
    # An RMSE must not add feet to kilometres, so the first unit of each dimension serves for all.
    first = {METRE.dimension: METRE} if geodetic else {}
    for name, column in columns.items():
        unit, kind = column.unit, column.kind
        if kind in PLACES:
            unit, kind = declared.get(name, DEGREE), kind if geodetic else ColumnKind.ANGLE
        elif kind is ColumnKind.ANGLE and name not in declared:
            guessed += [name] * (not unit)
            unit = _angle_unit(tables, name, unit)
        elif geodetic and column.name in (*ALTITUDE, "z"):
            unit = unit or METRE
        unstated[name] = declared.get(name, unit)
        if unit.dimension and kind not in PLACES and name not in guessed:
            unit = first.setdefault(unit.dimension, unit)
        columns[name] = replace(column, unit=unit, kind=kind)
    return Components(columns, tuple(guessed), unstated)


def _agreed(tables: Sequence[DataTable], name: str, angle: Unit | None) -> Header:
    """A table that does not say what a column holds is taken to agree with those that do."""
    described = [table.describe(name) for table in tables]
    if angle:
        return Header(described[0].name, described[0].unit if described[0].unit.dimension else angle, ColumnKind.ANGLE)
    stating = [column for column in described if column.unit]
    if not described[0].unit and any(each.unit.per(stating[0].unit) != 1 for each in stating):
        raise InputError(
            f"The estimates give {name} in different units, and {tables[0].name} does not say which it has. "
            f"Say so, as in --truth-column '{name} ({stating[0].unit})={name}'."
        )
    return next(iter(stating or [each for each in described if each.kind in (ColumnKind.ANGLE, *PLACES)] or described))


def _angle_unit(tables: Sequence[DataTable], name: str, stated: Unit) -> Unit:
    """Where a table gives no unit, its range must be like the others'."""
    if stated and not stated.dimension:
        raise InputError(f"'{name}' is an angle, but '{stated}' is no known unit. Give --angle {name}=deg or =rad.")
    if all(table.describe(name).unit for table in tables):
        return stated
    reach = [largest(table.numbers(name)) for table in tables]
    wide = [bool(each > FULL_TURN) for each in reach]
    if len({each for each, most in zip(wide, reach, strict=True) if most}) > 1:
        narrow, broad = (tables[wide.index(each)].name for each in (False, True))
        raise unclear_angle(name, f"it stays within 2π in {narrow}, but reaches {max(reach):.4g} in {broad}")
    return stated or (DEGREE if any(wide) else RADIAN)


def unclear_angle(name: str, why: str) -> InputError:
    return InputError(
        f"'{name}' may be in degrees or radians: {why}. Give --angle {name}=deg or --angle {name}=rad, which holds "
        f"wherever a header has no unit. For the estimates alone, give --column '{name} (rad)={name}'."
    )
