"""Reading what is to be scored, and deciding which columns are the state."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array, Block
from trackeval.errors import InputError
from trackeval.io import earth
from trackeval.io.columns import PLACES, ColumnKind, is_known
from trackeval.io.components import Components, settle
from trackeval.io.estimates import (
    EstimateRows,
    are_probabilities,
    covariance_header,
    estimate_columns,
    mode_codes,
    mode_order,
)
from trackeval.io.layouts import UnclearLayout
from trackeval.io.names import fold, listed, split_unit
from trackeval.io.rows import KeyedRows, find_keys, order_rows
from trackeval.io.table import DataTable, read_table

_HOW_TO_MAP = "Map a column with --column x=HEADER, or choose the state with --state."


@dataclass(frozen=True)
class Inputs:
    truth: KeyedRows  # its values are the state, and 'mode' as an index into `modes` where it has one
    components: Components
    modes: tuple[str, ...]
    estimates: dict[str, EstimateRows]
    notes: list[str]
    stamps: Array | None  # the truth's times as written, where they are ticks whose unit was inferred

    @property
    def state(self) -> tuple[str, ...]:
        return self.components.names


class Sources(NamedTuple):
    truth: DataTable
    estimates: dict[str, DataTable]
    components: Components
    notes: list[str]


def read_sources(
    truth: Any,
    estimates: Mapping[str, Any],
    columns: Mapping[str, str],
    truth_columns: Mapping[str, str],
    state: Sequence[str] = (),
    angles: Mapping[str, str] | None = None,
) -> Sources:
    """The tables, and what is scored in them. Nothing is assumed about their rows."""
    reference, tables = _read_tables(truth, estimates, columns, truth_columns, state)
    notes: list[str] = []
    certain = [*(angles or {}), *(truth.state if isinstance(truth, Block) else ())]
    state = tuple(state) or _common_state(reference, [table for table in tables.values() if len(table)], certain, notes)
    if len(state) > limits.STATE_SIZE:
        raise InputError(
            f"{reference.name} shares {len(state)} columns with the estimates, which is above the limit of "
            f"{limits.STATE_SIZE} components. Choose those to score, as in --state {','.join(state[:2])}."
        )
    components = settle([reference, *tables.values()], state, angles or {})
    axes = {column.name: name for name, column in components.columns.items() if not column.unit}
    if {"x", "y"} <= axes.keys() and not isinstance(truth, DataTable | Block):
        x, y = axes["x"], axes["y"]
        fixes = f"--truth-column '{x} (deg)={x}' --truth-column '{y} (deg)={y}'", f"--truth-column '{x} (m)={x}'"
        earth.refuse_degrees_as_metres(reference, x, y, *fixes)
    if components.place:
        notes.append(f"{' and '.join(components.place)} are scored in metres east and north, on the WGS 84 ellipsoid.")
    notes += [
        f"{name} has no unit. By its range it is an angle in {components.columns[name].unit}; --angle overrides this."
        for name in components.guessed
    ]
    return Sources(reference, tables, components, [f"The state that is scored: {listed(state, 32)}.", *notes])


def read_inputs(sources: Sources, modes: Sequence[str] = (), covariance: bool = True) -> Inputs:
    """One target, with a row for each run and time. `modes` are taken from the files where they are empty."""
    reference, tables, components, notes = sources
    state, values = components.names, components.read(reference)
    for name, value in values.items():
        reference.refuse(np.isinf(value), f"'{name}' is infinite. Leave the cell empty where there is no truth.")
    codes, seen = mode_codes(reference, modes) if reference.find("mode") else (np.empty(0), ())
    if modes and (unknown := [mode for mode in seen if mode not in modes]):
        raise InputError(f"{reference.name} has the modes {listed(unknown)}, but those given are {listed(modes)}.")
    offered = _value_columns(reference)
    parsed = {
        label: estimate_columns(table, components, modes or seen, offered, covariance).ordered(table)
        for label, table in tables.items()
    }
    if seen:
        modes = modes or _all_modes(seen, parsed.values(), notes)
        values["mode"] = np.array([*map(modes.index, seen), -1], np.int8)[np.nan_to_num(codes, nan=-1).astype(int)]
    keys = find_keys(reference, state)
    bare = keys.time and not reference.describe(keys.time).unit and reference.is_numeric(keys.time)
    if keys.time and bare and reference.head(1).numbers(keys.time)[0] > 1e11:
        values["stamps"] = reference.numbers(keys.time)
    rows = order_rows(reference, keys, values, notes)
    stamps = rows.values.pop("stamps", None)
    return Inputs(
        _without_partial_rows(rows, state, notes), components, tuple(modes) if seen else (), parsed, notes, stamps
    )


def _read_tables(
    truth: Any,
    estimates: Mapping[str, Any],
    columns: Mapping[str, str],
    truth_columns: Mapping[str, str],
    state: Sequence[str],
) -> tuple[DataTable, dict[str, DataTable]]:
    sources = [(truth, truth_columns, "the truth")]
    sources += [(source, columns, f"the estimates '{label}'") for label, source in estimates.items()]

    def read(place: int, names: Sequence[str]) -> DataTable:
        return read_table(*sources[place], names, spare=columns, truth=place == 0)

    # Bare arrays take the names, and so the layout, of the first source that has some; or else of the widest.
    clear = {}
    for place in range(len(sources)):
        with suppress(UnclearLayout):
            clear[place] = read(place, state)
    names = {place: _value_columns(table) for place, table in clear.items() if not state}
    bare = [place for place, each in names.items() if each and each == [f"x{i + 1}" for i in range(len(each))]]
    named = [each for place, each in names.items() if each and place not in bare]
    model = state or (named[0] if named else max(names.values(), key=len, default=[]))
    tables = [
        clear[place] if place in clear and (place not in bare or names[place] == model) else read(place, model)
        for place in range(len(sources))
    ]
    if not len(tables[0]):
        raise InputError(f"{tables[0].name} has no rows, so there is nothing to score against.")
    tables[0].require_mapped(truth_columns)
    for ours, theirs in columns.items():
        if all(table.names and split_unit(ours)[0] not in table.renamed for table in tables):
            tables[-1].require_mapped({ours: theirs})
    return tables[0], dict(zip(estimates, tables[1:], strict=True))


def _value_columns(table: DataTable) -> list[str]:
    """The names of the columns that could be part of the state."""
    keys = astuple(find_keys(table))
    headers = [name for name in table.names if name not in keys and not fold(name).startswith("cov_")]
    headers = [name for name in headers if table.describe(name).kind not in (ColumnKind.TIME, ColumnKind.LABEL)]
    headers = [name for name in headers if table.is_numeric(name) and (not len(table) or not table.is_empty(name))]
    chances = [name for name in headers if fold(name).startswith("p_")]
    if len(chances) > 1 and are_probabilities(map(table.head(100_000).numbers, chances)):
        headers = [name for name in headers if name not in chances]
    bare = [split_unit(name)[0] for name in headers]
    return [name if bare.count(name) == 1 else header for name, header in zip(bare, headers, strict=True)]


def _common_state(
    truth: DataTable, tables: list[DataTable], certain: Collection[str], notes: list[str]
) -> tuple[str, ...]:
    """Every filter is scored on the same components, or their errors could not be compared.

    `certain` are names known to be part of the state.
    """
    # A truth with no targets has only empty columns.
    state = _value_columns(truth) or [
        name for table in tables[:1] for name in _value_columns(table) if truth.find(name)
    ]
    if not state:
        raise InputError(f"{truth.name} has no columns of numbers to score. It has: {listed(truth.names, 30)}.")
    for table in tables:
        shared = [name for name in state if table.find(name)]
        if not shared:
            raise InputError(
                f"{table.name} has none of the columns of {truth.name}: {listed(state)}. It has: "
                f"{listed(table.names, 30)}. Map a column with --column x=HEADER, or the truth's with --truth-column."
            )
        if lacking := [name for name in state if name not in shared and truth.find(name) not in table.renamed.values()]:
            notes.append(f"Not scored, since {table.name} lacks them: {listed(lacking)}.")
        state = shared
        for name in _value_columns(table):
            if truth.find(name) and not truth.is_numeric(name):
                truth.numbers(name)  # the truth's column is not numbers, and this says where
    extra = [name for name in state if name not in certain and _is_extra(name, state, truth, tables)]
    if 0 < len(extra) < len(state):
        notes.append(f"Not scored, since they do not seem part of the state: {listed(extra)}. --state overrides this.")
        state = [name for name in state if name not in extra]
    return tuple(state)


def _is_extra(name: str, shared: list[str], truth: DataTable, tables: list[DataTable]) -> bool:
    """Whether a column that all tables have is something that they carry along, and not an estimate."""
    if any(covariance_header(table, name, name) for table in tables):
        return False
    kinds = {truth.describe(each).name: truth.describe(each).kind for each in shared}
    kind = truth.describe(name).kind
    if kind in PLACES:  # the same position over again
        return all(kinds.get(axis) is ColumnKind.LENGTH for axis in "xy")
    if (
        kind is ColumnKind.DIAGNOSTIC
        or is_known(name)
        or truth.describe(name).unit.dimension
        or not any(map(is_known, shared))
    ):
        return kind is ColumnKind.DIAGNOSTIC
    return bool(tables) and all(table.column(name).equals(truth.column(name)) for table in tables)


def _all_modes(seen: tuple[str, ...], estimates: Iterable[EstimateRows], notes: list[str]) -> tuple[str, ...]:
    """With those that a filter has beside the true ones, which merely never occurred."""
    wider = [each.modes for each in estimates if set(seen) <= set(each.modes)]
    modes = mode_order({*seen, *(mode for each in wider for mode in each)})
    if len(modes) > 1:
        notes.append(f"The modes are {listed(modes, 32)}. The first counts as no manoeuvre; --modes sets the order.")
    return modes


def _without_partial_rows(rows: KeyedRows, state: tuple[str, ...], notes: list[str]) -> KeyedRows:
    missing = np.logical_or.reduce([np.isnan(rows.values[name]) for name in state])
    if missing.all():
        raise InputError(f"{rows.name} has no row with all of {listed(state)}. {_HOW_TO_MAP}")
    if missing.any():
        notes.append(f"{rows.name}: {missing.sum():,} of {len(missing):,} rows lack a value and are not scored.")
        rows.values.update({name: np.where(missing, np.nan, rows.values[name]) for name in state})
    return rows
