"""Files that a library reads in one call, and the names of formats that are not read."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.columns import TIME, describe, is_known
from trackeval.io.names import listed
from trackeval.io.wanted import Wanted

_AS_CSV = "Save it as CSV, with a header and a row for each time."
_FROM_ROS = "Export the topic as CSV, as with `rostopic echo -b FILE -p TOPIC` or PlotJuggler."
# The format's name, its suffixes, how such a file starts, and what to do.
_NOT_READ = (
    ("an Octave text file", "", rb"# Created by Octave.*\n# name:", "In Octave, use save('-v7', ...)."),
    ("an NMEA log", ".nmea", rb"\s*[$!](G[A-Z]|AI)[A-Z]{3},", "Convert it to GPX or CSV, as with gpsbabel."),
    ("a ROS bag", ".bag .mcap .db3", rb"#ROSBAG|\x89MCAP", _FROM_ROS),
    ("a PX4 log", ".ulg", rb"ULog\x01", "Convert it with ulog2csv."),
    ("an old or OpenDocument spreadsheet", ".xls .xlsb .ods", rb"\xd0\xcf\x11\xe0", "Save it as .xlsx or 'CSV UTF-8'."),
    ("YAML", ".yaml .yml", rb"%YAML|---\s+\w+: ", _AS_CSV),
    ("JSON", ".json .jsonl .ndjson .geojson", rb'[\s\[]*\{\s*"', _AS_CSV),
    ("XML", ".xml .kml .kmz .tcx .html", rb"\s*<[?!]", f"{_AS_CSV} A GPX file must be called .gpx."),
    ("HDF5 or NetCDF", ".h5 .hdf5 .nc", rb"\x89HDF", "Save its arrays as .npz, or its table as .parquet."),
    ("a pickle", ".pkl .pickle", rb"\x80[\x02-\x05]", "Save its arrays as .npz, or its table as .parquet."),
    ("an Arrow file", ".feather .arrow", rb"ARROW1", "Save it as .parquet."),
    ("an SQLite database", ".sqlite", rb"SQLite format", _AS_CSV),
    ("an archive", ".zip .7z .tar .tgz .xz", rb"(?!)", "Unpack it."),
)


def refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(300)
    suffix = path.suffix.lower()
    for name, suffixes, start, advice in _NOT_READ:
        if suffix in suffixes.split() or (suffix != ".gpx" and re.match(start, head)):
            raise InputError(f"{path} is {name}, which is not read. {advice}")


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(limits.FILE_BYTES, size, f"{path}, bytes of data")


def read_npz(path: Path) -> dict[str, Array]:
    _check_unpacked_size(path)
    with np.load(path) as stored:
        return dict(stored)


def read_parquet(path: Path) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        size = 8 * file.metadata.num_rows * file.metadata.num_columns
        limits.refuse_above(limits.FILE_BYTES, size, f"{path}, bytes of data")
        table = file.read()
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"]:  # pandas stores a regular index as its range
            values = np.arange(index["start"], index["stop"], index["step"])
            table = table.append_column(index["name"], [values]) if len(values) == len(table) else table
    return with_clock_named(table)


def with_clock_named(table: pa.Table) -> pa.Table:
    """An index of dates or durations is the time, though pandas left it without a name."""
    if any(describe(name).name in TIME for name in table.column_names):
        return table
    clocks = [
        each.name for each in table.schema if each.name.startswith("__index_") and pa.types.is_temporal(each.type)
    ]
    return table.rename_columns(["time" if name in clocks[:1] else name for name in table.column_names])


def read_gpx(path: Path) -> pa.Table:
    import gpxpy

    tracks = gpxpy.parse(path.read_bytes()).tracks
    names = [track.name for track in tracks]
    rows = [
        {"track": name, "time": at.time, "latitude": at.latitude, "longitude": at.longitude, "altitude": at.elevation}
        for name, track in zip(
            names if len({*names} - {None}) == len(names) else range(1, len(names) + 1), tracks, strict=True
        )
        for at in track.walk(only_points=True)
    ]
    if not rows:
        raise InputError(f"{path} holds no track points. Routes and waypoints are not read.")
    return pa.Table.from_pylist(rows)


def read_workbook(path: Path, wanted: Wanted) -> bytes:
    """One sheet as CSV, since it may have a title, a row of units and all else that text has."""
    import pandas as pd

    _check_unpacked_size(path)
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    filled = [name for name, sheet in sheets.items() if len(sheet) > 1] or list(sheets)[:1]
    tables = [name for name in filled if sheets[name].head(30).map(str).map(is_known).sum(axis=1).max() > 1]
    asked = wanted.columns.get("sheet")
    chosen = [asked] if asked in sheets else wanted.among(tables or filled)
    if len(chosen) > 1 or (asked not in (None, *chosen) and len(filled) > 1):
        raise InputError(f"{path} has the sheets {listed(filled)}. Choose one: {wanted.option} sheet={chosen[0]}.")
    return str(sheets[chosen[0]].to_csv(header=False, index=False)).encode()
