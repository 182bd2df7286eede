"""A file of measurements, as arrays for a tracker."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from trackeval.data import Array, Scans
from trackeval.errors import InputError
from trackeval.io import units
from trackeval.io.columns import describe
from trackeval.io.components import FULL_TURN, largest, scaled
from trackeval.io.names import as_given
from trackeval.io.rows import KeyedRows, check_size, find_keys, keyed_rows, order_rows, spread
from trackeval.io.table import DataTable, read_table


class Measurements(NamedTuple):
    runs: Array  # (run,): whole numbers, or else the file's words
    times: Array  # (run, step); NaN after a run's end
    values: Any  # (run, step, component), in which NaN is a miss; or Scans
    lengths: Array  # (run,)


def read_measurements(
    path: Any,
    names: Sequence[str],
    dt: float | Sequence[float],
    angles: Iterable[bool] = (),
    state_units: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    notes: list[str] | None = None,
    sensors: Array | None = None,
) -> Measurements:
    """A step that the file skips is a miss. Without times, step k is at k * dt; uneven steps repeat.

    `angles` marks the names that are angles, which become radians. Other stated units become those of the state,
    or else metres and seconds. `notes` takes what the reader should be told. Given `sensors`, which says whose
    each name is, the file holds scans: any number of rows at a step.
    """
    table = read_table(path, columns, "the measurements", names)
    table.require_mapped(columns or {})
    own = [units.parse_unit(text) for text in state_units]
    values = {name: _converted(table, name, angle, own, notes) for name, angle in zip_longest(names, angles)}
    if not len(table):
        raise InputError(f"{table.name} has no rows of measurements.")
    for name, value in values.items():
        table.refuse(np.isinf(value), f"'{name}' is infinite. Leave the cell empty for a missed measurement.")
    cycle = np.append(0.0, np.cumsum(dt))
    usual = cycle[-1] / (len(cycle) - 1)
    if sensors is None:
        rows = order_rows(table, find_keys(table, names), values, notes, expected=usual)
    else:
        z = np.column_stack(list(values.values()))
        table.refuse(Scans.incomplete(z, sensors), "a detection lacks a component. Fill it in, or remove the row.")
        rows, scan = _scans(table, keyed_rows(table, find_keys(table, names), {}, expected=usual))
    place = _places(rows, cycle)
    lengths = place[rows.starts[1:] - 1] + 1
    shape = len(rows.runs), int(lengths.max())
    check_size(table.name, *shape, len(place))
    cell = rows.run.astype(int) * shape[1] + place
    steps = np.arange(shape[1])
    turns, within = np.divmod(steps + 1, len(cycle) - 1)
    clock = turns * cycle[-1] + cycle[within]
    times = np.tile(clock, (shape[0], 1)) if rows.time is None else spread(rows.time, cell, shape)
    for run in np.flatnonzero(lengths > rows.lengths) if rows.time is not None else ():
        known = np.flatnonzero(np.isfinite(times[run]))
        times[run] = np.interp(clock, clock[known], times[run, known]) + np.minimum(clock - clock[known[0]], 0)
    times[steps >= lengths[:, None]] = np.nan
    runs = np.array(as_given(rows.runs))
    if sensors is not None:
        return Measurements(runs, times, Scans.of_rows(*shape, cell[scan], z, sensors), lengths)
    return Measurements(runs, times, np.stack([spread(v, cell, shape) for v in rows.values.values()], axis=-1), lengths)


def _scans(table: DataTable, rows: KeyedRows) -> tuple[KeyedRows, Array]:
    """One row for each scan, in order, and the scan of each of the table's rows."""
    if (clock := rows.time if rows.step is None else rows.step) is None:
        raise InputError(
            f"{table.name} has no column 'time' or 'step', which tells the rows of one scan from the next."
        )
    order = np.lexsort((clock, rows.run))
    opens = np.append(True, (np.diff(clock[order]) != 0) | (np.diff(rows.run[order]) != 0))
    scans, scan = rows.where(order[opens]), np.empty(len(order), int)
    scan[order] = np.cumsum(opens) - 1
    if rows.time is not None and scans.time is not None:
        table.refuse(rows.time != scans.time[scan], "its time differs from that of an earlier row of the same step.")
    return scans, scan


def _converted(table: DataTable, name: str, angle: bool, known: list[units.Unit], notes: list[str] | None) -> Array:
    values, unit = table.numbers(name), table.describe(name).unit
    if angle and not unit.dimension and (reach := largest(values)) > 2 * FULL_TURN:
        raise InputError(
            f"{table.name}: '{name}' reaches {reach:.4g}, so it may be in degrees and not in radians. "
            f"Call the column '{name} (deg)' or '{name} (rad)'."
        )
    # A sensor whose own name for a row has a unit measures in that unit.
    choices = [describe(name).unit, *([] if angle or name.startswith("elevation") else known)]
    factor = next(filter(None, map(unit.per, choices)), unit.size) if unit.dimension else 1.0
    if factor != 1 and notes is not None:
        notes.append(f"{table.name}: '{name}' is converted from {unit}, by a factor of {factor:.6g}.")
    return scaled(values, factor)


def _places(rows: KeyedRows, cycle: Array) -> Array:
    """Each row's step, from 0. `cycle` has the scenario's times from 0, up to where its steps repeat."""
    same_run = np.diff(rows.run) == 0
    if rows.step is not None:
        first = 0 if rows.time is not None and rows.step.min() == 0 else 1
        if (wrong := (rows.step < first) | (rows.step % 1 != 0)).any():
            raise InputError(f"{rows.name} has the step {rows.step[wrong][0]:g}. Steps are whole, and count from 1.")
        if (back := np.flatnonzero(same_run & (np.diff(rows.step) <= 0))).size:
            raise InputError(
                f"{rows.name}: in run {rows.runs[rows.run[back[0]]]}, step {rows.step[back[0] + 1]:g} has a later "
                f"time than step {rows.step[back[0]]:g}. Correct the steps or the times."
            )
        return np.minimum(rows.step - first, 2.0**40).astype(int)
    if rows.time is not None and same_run.any():
        # On the scenario's own clock, a row that is left out is a miss too.
        turns, rest = np.divmod(rows.time - rows.time[rows.starts[:-1]][rows.run] + cycle[1], cycle[-1])
        ticks = turns * (len(cycle) - 1) + np.interp(rest, cycle, np.arange(len(cycle))) - 1
        whole = np.rint(ticks)
        if np.abs(ticks - whole).max() < 1e-3 and np.diff(whole)[same_run].min() == 1:
            return np.minimum(whole, 2.0**40).astype(int)
    return rows.place
