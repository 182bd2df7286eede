"""Reading what is to be scored, and deciding which columns are the state."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from trackeval import limits
from trackeval.errors import InputError
from trackeval.io.estimates import EstimateRows, are_probabilities, mode_codes, mode_order, parse_estimates
from trackeval.io.names import fold, listed, split_unit
from trackeval.io.rows import RUN, TIME, Rows, find_keys, order_rows
from trackeval.io.table import Table, read_table

_HOW_TO_MAP = "Map a column with --column x=HEADER, or choose the state with --state."


@dataclass(frozen=True)
class Inputs:
    truth: Rows  # its values are the state, and 'mode' as an index into `modes` where it has one
    state: tuple[str, ...]
    modes: tuple[str, ...]
    units: dict[str, str]
    estimates: dict[str, EstimateRows]
    notes: list[str]


def read_inputs(
    truth: Any,
    estimates: Mapping[str, Any],
    columns: Mapping[str, str],
    truth_columns: Mapping[str, str],
    state: Sequence[str] = (),
    modes: Sequence[str] = (),
    covariance: bool = True,
) -> Inputs:
    """`state` and `modes` are taken from the files where they are empty."""
    reference, tables = _read_tables(truth, estimates, columns, truth_columns, state)
    notes: list[str] = []
    offered = _value_columns(reference)
    state = tuple(state) or _common_state(reference, offered, list(tables.values()), notes)
    limits.refuse_above(limits.STATE_SIZE, len(state), f"{reference.name}, components of the state")
    values = {name: reference.numbers(name) for name in state}
    for name, value in values.items():
        reference.refuse(np.isinf(value), f"'{name}' is infinite. Leave the cell empty where there is no truth.")
    codes, seen = mode_codes(reference, modes) if reference.find("mode") else (np.empty(0), ())
    if modes and (unknown := [mode for mode in seen if mode not in modes]):
        raise InputError(f"{reference.name} has the modes {listed(unknown)}, but those given are {listed(modes)}.")
    parsed = {
        label: parse_estimates(table, state, modes or seen, offered, covariance) for label, table in tables.items()
    }
    if seen:
        modes = modes or _all_modes(seen, parsed.values(), notes)
        values["mode"] = np.array([*map(modes.index, seen), -1], np.int8)[np.nan_to_num(codes, nan=-1).astype(int)]
    if any(fold(name).startswith(("latitude", "longitude")) or fold(name) in ("lat", "lon") for name in state):
        notes.append("Latitude and longitude are scored as plain numbers. For errors in metres, convert them first.")
    units = {name: unit for name in state if (unit := reference.unit(name))}
    for label, table in tables.items():
        parsed[label].notices.extend(
            f"{table.name} gives {name} in {table.unit(name)}, and the truth in {unit}. Nothing is converted."
            for name, unit in units.items()
            if len(table) and table.unit(name) not in ("", unit)
        )
    rows = _without_partial_rows(order_rows(reference, find_keys(reference, state), values), state, notes)
    return Inputs(rows, state, tuple(modes) if seen else (), units, parsed, notes)


def _read_tables(
    truth: Any,
    estimates: Mapping[str, Any],
    columns: Mapping[str, str],
    truth_columns: Mapping[str, str],
    state: Sequence[str],
) -> tuple[Table, dict[str, Table]]:
    sources = [(truth, truth_columns, "the truth")]
    sources += [(source, columns, f"the estimates '{label}'") for label, source in estimates.items()]
    tables = [read_table(*source, state, spare=columns) for source in sources]
    if not len(tables[0]):
        raise InputError(f"{tables[0].name} has no rows, so there is nothing to score against.")
    for mapping, searched in ((truth_columns, tables[:1]), (columns, tables)):
        for ours, theirs in mapping.items():
            if ours != "mean" and all(table.names and ours not in table.renamed for table in searched):
                searched[-1].require(str(theirs))
    # Bare arrays take the names of the first source that has some.
    names = [_value_columns(table) for table in tables] if not state else []
    bare = [each == [f"x{i + 1}" for i in range(len(each))] for each in names]
    if any(bare) and not all(bare):
        for place in np.flatnonzero(bare):
            tables[place] = read_table(*sources[place], names[bare.index(False)], spare=columns)
    return tables[0], dict(zip(estimates, tables[1:], strict=True))


def _value_columns(table: Table) -> list[str]:
    """The names of the columns that could be part of the state."""
    keys = {*astuple(find_keys(table)), table.find("mode"), table.find(*TIME[3:]), table.find(*RUN[1:])}
    headers = [name for name in table.names if name not in keys and not fold(name).startswith("cov_")]
    headers = [name for name in headers if table.is_numeric(name) and (not len(table) or not table.is_empty(name))]
    chances = [name for name in headers if fold(name).startswith("p_")]
    if len(chances) > 1 and are_probabilities([table.numbers(name) for name in chances]):
        headers = [name for name in headers if name not in chances]
    bare = [split_unit(name)[0] for name in headers]
    return [name if bare.count(name) == 1 else header for name, header in zip(bare, headers, strict=True)]


def _common_state(truth: Table, offered: list[str], tables: list[Table], notes: list[str]) -> tuple[str, ...]:
    """Every filter is scored on the same components, or their errors could not be compared."""
    if not offered:
        raise InputError(f"{truth.name} has no columns of numbers to score. It has: {listed(truth.names, 30)}.")
    state = offered
    for table in filter(len, tables):
        shared = [name for name in state if table.find(name)]
        if not shared:
            raise InputError(
                f"{table.name} has none of the columns {listed(state)}. It has: {listed(table.names, 30)}. "
                + _HOW_TO_MAP
            )
        if lacking := [name for name in state if name not in shared]:
            notes.append(f"Not scored, since {table.name} lacks them: {listed(lacking)}.")
        state = shared
    for table in tables:
        wordy = [name for name in table.names if truth.find(name) and not truth.is_numeric(name)]
        if spoilt := [name for name in wordy if name in _value_columns(table)]:
            truth.numbers(spoilt[0])  # the truth's column is not numbers, and this says where
    return tuple(state)


def _all_modes(seen: tuple[str, ...], estimates: Iterable[EstimateRows], notes: list[str]) -> tuple[str, ...]:
    """With those that a filter has beside the true ones, which merely never occurred."""
    wider = [each.modes for each in estimates if set(seen) <= set(each.modes)]
    modes = mode_order({*seen, *(mode for each in wider for mode in each)})
    if len(modes) > 1:
        notes.append(f"The modes are {listed(modes, 32)}. The first counts as no manoeuvre; --modes sets the order.")
    return modes


def _without_partial_rows(rows: Rows, state: tuple[str, ...], notes: list[str]) -> Rows:
    missing = np.logical_or.reduce([np.isnan(rows.values[name]) for name in state])
    if missing.all():
        raise InputError(f"{rows.name} has no row with all of {listed(state)}. {_HOW_TO_MAP}")
    if missing.any():
        notes.append(f"{rows.name}: {missing.sum():,} of {len(missing):,} rows lack a value and are not scored.")
        rows.values.update({name: np.where(missing, np.nan, rows.values[name]) for name in state})
    return rows
