"""A recorded trajectory, in metres and seconds."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError, suggest
from trackeval.io import earth, units
from trackeval.io.columns import ALTITUDE, AXES, LATITUDE, LONGITUDE, OTHER_TIME, PLACES, RATES, TIME, TRACK, ColumnKind
from trackeval.io.components import scaled
from trackeval.io.names import fold, listed, loosely, spell
from trackeval.io.rows import LONG_GAP, Keys, order_rows, usual_interval
from trackeval.io.table import DataTable, read_table

_SPELLINGS = {
    "time": (*TIME, *OTHER_TIME),
    "track": (*TRACK[:-1], "run", TRACK[-1]),
    "longitude": LONGITUDE,
    "latitude": LATITUDE,
    "altitude": ALTITUDE,
} | AXES
_GEODETIC = ("longitude", "latitude", "altitude")


class RecordedPath(NamedTuple):
    times: Array  # (step,) seconds from the first row
    names: tuple[str, ...]
    values: Array  # (step, component)
    notes: list[str]
    start: float  # the first row's time
    geodetic: bool
    tracks: Array | None = None  # (step,) where every track was asked for; the rows of each are together


def read_recording(
    path: str | Path, columns: Mapping[str, str] | None = None, track: str | None = None, every: bool = False
) -> RecordedPath:
    """`columns` maps time, track, latitude, longitude, altitude or a state's name to the file's header.

    With `every`, a file of several tracks gives them all, on one clock and from one origin.
    """
    table = read_table(path, columns, truth=True)
    table.require_mapped(columns or {})
    columns = table.renamed
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    found = {role: header for role in _SPELLINGS if (header := table.find(*_SPELLINGS[role]))}
    if "time" not in found:
        raise _lacking(table, "time", "time")
    notes = []
    clocks = [header for header in dict.fromkeys(map(table.find, TIME)) if header]
    if len(clocks) > 1 and "time" not in columns:
        notes.append(f"{table.name} has the time columns {listed(clocks)}; '{found['time']}' is used.")
    apart = found.get("track") if every and track is None else None
    table = table if apart else _one_track(table, found.get("track"), track)
    kinds = {table.describe(header).kind: header for role, header in found.items() if role in ("x", "y", *_GEODETIC)}
    geodetic = all(kind in kinds for kind in PLACES) and ("x" not in columns or table.describe("x").kind in PLACES)
    if geodetic:
        found |= {"longitude": kinds[ColumnKind.LONGITUDE], "latitude": kinds[ColumnKind.LATITUDE]}
    elif "x" in found and "y" in found:
        x, y = (table.renamed.get(axis, found[axis]) for axis in "xy")
        as_degrees = f'columns = {{ longitude = "{x}", latitude = "{y}" }}'
        earth.refuse_degrees_as_metres(table, found["x"], found["y"], as_degrees, f'columns = {{ x = "{x} (m)" }}')
    headers = {role: found[role] for role in (_GEODETIC if geodetic else "xyz") if role in found}
    if not geodetic:
        if "x" in headers and "z" not in headers and "altitude" in found:
            headers["z"] = found["altitude"]
        headers |= {name: header for name in RATES if (header := table.find(name))}
    headers |= {name: name for name in columns if name not in _SPELLINGS}
    if not headers or (not geodetic and "x" not in headers and ("y" in headers or not columns)):
        raise _lacking(table, "x and y, or latitude and longitude", "latitude")
    values = _values(table, headers, notes)
    if geodetic:
        values["longitude"], values["latitude"] = earth.checked(table, values["longitude"], values["latitude"])
    rows = order_rows(table, Keys(apart, None, found["time"]), values, notes, relative=True, expected=2.0)
    stacked = np.column_stack(list(rows.values.values()))
    whole = np.isfinite(stacked).all(axis=1)
    if whole.sum() < 2:
        raise InputError(f"{table.name} needs at least two rows with a time and {listed(list(values))}.")
    if not whole.all():
        notes.append(f"{table.name}: {(~whole).sum():,} of {len(whole):,} rows lack a value and are left out.")
    limits.refuse_above(limits.STEPS, len(whole), f"{table.name}, rows")
    assert rows.time is not None
    start, tracks = float(rows.time[whole].min()), rows.run[whole]
    times, stacked, names = rows.time[whole] - start, stacked[whole], list(values)
    if abs(rows.time[0]) > 1e8:
        times = times.round(6)  # all that a double holds of a date
    if geodetic:
        size = 2 + ("altitude" in values)
        notes.append(f"{listed(['x is east', 'y north', 'z up'][:size])}, in metres from the first position.")
        stacked[:, :size], names[:size] = earth.east_north_up(stacked[:, :size]), "xyz"[:size]
    for own in np.unique(tracks):
        notes += _gaps(table.name + f", {apart} {rows.runs[own]}," * bool(apart), times[tracks == own])
    return RecordedPath(times, tuple(names), stacked, notes, start, geodetic, tracks if every else None)


def _lacking(table: DataTable, what: str, example: str) -> InputError:
    return InputError(
        f"{table.name} has no columns for {what}. Its columns are: {listed(table.names, 30)}. "
        f'Name them, as in columns = {{ {example} = "HEADER" }}.'
    )


def _one_track(table: DataTable, header: str | None, track: str | None) -> DataTable:
    if header is None:
        if track is not None:
            raise _lacking(table, f"the track '{track}'", "track")
        return table
    codes, tracks = table.labels(header)
    if track is None:
        # 'id' may number the rows, and an aircraft's 'track' is its course.
        counts = np.bincount(codes[codes >= 0], minlength=len(tracks))
        course = fold(header).startswith("track") and any("." in name for name in tracks) and table.is_numeric(header)
        if len(tracks) < 2 or counts.max() == 1 or course:
            return table
        sizes = [f"{name} ({count:,} rows)" for name, count in zip(tracks, counts, strict=True)]
        raise InputError(
            f"{table.name} holds {len(tracks):,} tracks in its column '{header}': {listed(sizes)}. "
            f'Choose one, as in track = "{tracks[0]}".'
        )
    chosen = (
        spell(track) if spell(track) in tracks else {loosely(name): name for name in tracks}.get(loosely(spell(track)))
    )
    if chosen is None:
        raise InputError(f"{table.name} has no track '{track}' in '{header}'. {suggest(str(track), tracks[:30])}")
    return table.take(np.flatnonzero(codes == tracks.index(chosen)))


def _values(table: DataTable, headers: dict[str, str], notes: list[str]) -> dict[str, Array]:
    """Places in degrees, and all else in metres, radians and seconds."""
    values = {}
    for name, header in headers.items():
        value, unit = table.numbers(header), table.describe(header).unit
        if name not in ("x", "y", "latitude", "longitude") and np.isnan(value).all():
            notes.append(f"{table.name}: '{header}' is empty, and is left out.")
            continue
        scale = (unit.per(units.DEGREE) or 1.0) if name in _GEODETIC[:2] else unit.size
        if scale != 1:
            notes.append(f"{table.name}: '{header}' is converted from {unit}.")
        values[name] = scaled(value, scale)
    return values


def _gaps(name: str, times: Array) -> list[str]:
    intervals = np.diff(times)
    usual = usual_interval(np.zeros(len(times)), times)
    long = np.flatnonzero(intervals > LONG_GAP * usual)
    if not long.size:
        return []
    longest = intervals.argmax()
    minutes = f" ({intervals[longest] / 60:.0f} minutes)" if intervals[longest] >= 120 else ""
    return [
        f"{name} has {long.size:,} long gap{'s' * (long.size > 1)}, where rows are usually {usual:.3g} s apart. "
        f"The longest lasts {intervals[longest]:.4g} s{minutes}, from {times[longest]:.6g} s (step {longest + 1})."
    ]
