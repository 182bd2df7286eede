"""A recorded trajectory, in metres and seconds."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError, suggest
from trackeval.io.names import fold, listed, spell, split_unit
from trackeval.io.rows import LONG_GAP, TIME, Keys, order_rows, usual_interval
from trackeval.io.table import Table, read_table

_SPELLINGS = {
    "time": (*TIME, "utc", "time_utc", "gps_time", "basedatetime", "epoch", "date"),
    "track": (
        "track", "track_id", "trackid", "vessel", "mmsi", "icao24", "callsign", "target", "target_id", "flight",
        "flight_id", "vehicle", "vehicle_id", "run", "id",
    ),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "altitude": ("altitude", "alt", "height", "elevation", "ele", "geoaltitude", "baroaltitude"),
    "x": ("x", "east", "easting", "pos_x", "position_x", "px"),
    "y": ("y", "north", "northing", "pos_y", "position_y", "py"),
    "z": ("z", "up", "pos_z", "position_z", "pz"),
}  # fmt: skip
_GEODETIC = ("latitude", "longitude", "altitude")
_RATES = ("vx", "vy", "vz", "ax", "ay", "az")
_METRES = {
    "m": 1.0,
    "meters": 1.0,
    "metres": 1.0,
    "km": 1e3,
    "cm": 0.01,
    "mm": 1e-3,
    "ft": 0.3048,
    "feet": 0.3048,
}
_DEGREES = {"deg": 1.0, "degrees": 1.0, "°": 1.0, "rad": 180 / np.pi, "radians": 180 / np.pi}


class Recording(NamedTuple):
    times: Array  # (step,) seconds from the first row
    names: tuple[str, ...]
    values: Array  # (step, component)
    notes: list[str]


def read_recording(path: str | Path, columns: Mapping[str, str] | None = None, track: str | None = None) -> Recording:
    """`columns` maps time, track, latitude, longitude, altitude or a state's name to the file's header."""
    table = read_table(path, columns)
    columns = dict(columns or {})
    for ours, theirs in columns.items():
        if ours not in table.renamed:
            table.require(theirs)
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    found = {role: header for role in _SPELLINGS if (header := _find(table, role))}
    if "time" not in found:
        raise _lacking(table, "time", "time")
    notes = []
    clocks = [header for header in dict.fromkeys(map(table.find, TIME)) if header]
    if len(clocks) > 1 and "time" not in columns:
        notes.append(f"{table.name} has the time columns {listed(clocks)}; '{found['time']}' is used.")
    table = _one_track(table, found.get("track"), track)
    geodetic = "latitude" in found and "longitude" in found and "x" not in columns
    headers = {role: found[role] for role in (_GEODETIC if geodetic else "xyz") if role in found}
    if not geodetic:
        if "x" in headers and "z" not in headers and "altitude" in found:
            headers["z"] = found["altitude"]
        headers |= {name: header for name in _RATES if (header := table.find(name))}
    headers |= {name: name for name in columns if name not in _SPELLINGS}
    if not headers or (not geodetic and "x" not in headers and ("y" in headers or not columns)):
        raise _lacking(table, "x and y, or latitude and longitude", "latitude")
    values = _values(table, headers, notes)
    rows = order_rows(table, Keys(None, None, found["time"]), values, relative=True)
    stacked = np.column_stack(list(rows.values.values()))
    whole = np.isfinite(stacked).all(axis=1)
    if whole.sum() < 2:
        raise InputError(f"{table.name} needs at least two rows with a time and {listed(list(values))}.")
    if not whole.all():
        notes.append(f"{table.name}: {(~whole).sum():,} of {len(whole):,} rows lack a value and are left out.")
    limits.refuse_above(limits.STEPS, len(whole), f"{table.name}, rows")
    assert rows.time is not None
    times, stacked, names = rows.time[whole] - rows.time[whole][0], stacked[whole], list(values)
    if abs(rows.time[0]) > 1e8:
        times = times.round(6)  # all that a double holds of a date
    if geodetic:
        size = 2 + ("altitude" in values)
        notes.append(f"{listed(['x is east', 'y north', 'z up'][:size])}, in metres from the first position.")
        stacked[:, :size], names[:size] = _east_north_up(stacked[:, :size]), "xyz"[:size]
    return Recording(times, tuple(names), stacked, notes + _gaps(table.name, times))


def _find(table: Table, role: str) -> str | None:
    if header := table.find(*_SPELLINGS[role]):
        return header
    pattern = rf"(gps_?)?({'|'.join(_SPELLINGS[role])})(_({'|'.join([*_METRES, *_DEGREES])}))?"
    return next((name for name in table.names if re.fullmatch(pattern, fold(split_unit(name)[0]))), None)


def _lacking(table: Table, what: str, example: str) -> InputError:
    return InputError(
        f"{table.name} has no columns for {what}. Its columns are: {listed(table.names, 30)}. "
        f'Name them, as in columns = {{ {example} = "HEADER" }}.'
    )


def _one_track(table: Table, header: str | None, track: str | None) -> Table:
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
    if spell(track) not in tracks:
        raise InputError(f"{table.name} has no track '{track}' in '{header}'. {suggest(str(track), tracks[:30])}")
    return table.take(np.flatnonzero(codes == tracks.index(spell(track))))


def _values(table: Table, headers: dict[str, str], notes: list[str]) -> dict[str, Array]:
    values = {}
    for name, header in headers.items():
        value = table.numbers(header)
        if name not in ("x", "y", "latitude", "longitude") and np.isnan(value).all():
            notes.append(f"{table.name}: '{header}' is empty, and is left out.")
            continue
        unit = fold(table.unit(header)) or fold(table.renamed.get(header, header)).rpartition("_")[2]
        angle = name in _GEODETIC[:2]
        scale = (_DEGREES if angle else _METRES).get(unit.partition("/s")[0], 1.0)
        if scale != 1:
            notes.append(f"{table.name}: '{header}' is converted from {unit}.")
        values[name] = value * scale
        if angle:
            most = 90 if name == "latitude" else 360
            table.refuse(np.abs(values[name]) > most, f"the {name} is beyond {most} degrees. Correct or remove it.")
    return values


def _east_north_up(positions: Array) -> Array:
    """On the plane that touches the WGS 84 ellipsoid below the first position."""
    from pymap3d import geodetic2enu

    latitude, longitude, *rest = positions.T
    altitude = rest[0] if rest else np.zeros(len(positions))
    local = geodetic2enu(latitude, longitude, altitude, latitude[0], longitude[0], altitude[0])
    return np.column_stack(local)[:, : positions.shape[1]]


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
