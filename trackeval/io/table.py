"""The one reader. Every table that a command takes comes through `read_table`."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.grouping import grouped
from trackeval.io import arrays, cells, file_formats, times
from trackeval.io.columns import PLACES, ColumnKind, Header, describe, is_known
from trackeval.io.delimited import read_text
from trackeval.io.matlab import read_matlab
from trackeval.io.names import fold, listed, split_unit, tidy
from trackeval.io.units import Unit
from trackeval.io.wanted import Wanted

T = TypeVar("T")


@dataclass(frozen=True)
class DataTable:
    """Columns that are found by name in any letter case, and converted when asked for."""

    name: str  # for messages
    columns: pa.Table
    lines: Array | None = None  # each row's line in a text file
    decimal: str = "."
    renamed: dict[str, str] = field(default_factory=dict)  # our name -> the file's
    numbered: bool = False  # its columns can be mapped by number

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.columns.column_names) if name)

    @cached_property
    def _headers(self) -> list[dict[str, list[str]]]:
        """By each of `_spellings`."""
        return [grouped((_spellings(name)[way], name) for name in self.names) for way in range(3)]

    def find(self, *wanted: str) -> str | None:
        """The header of the first of these columns that there is. 'X (m)' and 'x_m' are found as x."""
        for name in wanted:
            if name in self.names:
                return name
            for headers, spelling in zip(
                self._headers, (fold(name), fold(name), describe(name).full_name), strict=True
            ):
                if found := headers.get(spelling):
                    if len(found) > 1 and describe(found[0]).kind is not ColumnKind.TIME:
                        raise InputError(f"{self.name}: any of {listed(found)} could be '{name}'. Rename the others.")
                    return found[0]
        return None

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        if not self.names:
            raise InputError(f"{self.name} is empty. It needs a header with the column '{name}'.")
        raise InputError(f"{self.name} has no column '{name}'. Its columns are: {listed(self.names, 30)}.")

    def require_mapped(self, columns: Mapping[str, str]) -> None:
        for ours, theirs in columns.items():
            if ours not in ("mean", "sheet") and split_unit(ours)[0] not in self.renamed:
                self.require(str(theirs))

    def column(self, name: str) -> pa.ChunkedArray:
        first, *others = (self.columns[i] for i in self.columns.schema.get_all_field_indices(self.require(name)))
        if not all(first.equals(other) for other in others):
            raise InputError(f"{self.name} has two different columns called '{name}'. Rename or remove one.")
        return first

    def describe(self, name: str) -> Header:
        """A column that is mapped to another name stays an angle or a place, unless it is given another unit."""
        header = self.require(name)
        column = describe(header)
        if theirs := self.renamed.get(split_unit(header)[0]):
            kind = describe(f"{split_unit(theirs)[0]} ({column.unit})" if column.unit else theirs).kind
            if kind in (ColumnKind.ANGLE, *PLACES) and (kind in PLACES or describe(column.name).kind not in PLACES):
                return replace(column, kind=kind)
        return column

    def is_numeric(self, name: str) -> bool:
        return cells.holds_numbers(self.column(name))

    def is_empty(self, name: str) -> bool:
        return cells.is_empty(self.column(name))

    def numbers(self, name: str) -> Array:
        """Floats, NaN where a cell is empty. The array may be read-only."""
        return self._convert(name, lambda column: cells.numbers(column, self.decimal))

    def labels(self, name: str) -> tuple[Array, tuple[str, ...]]:
        """Each row's index into the sorted labels, -1 where the cell is empty; and the labels."""
        return self._convert(name, cells.labels)

    def text(self, name: str) -> Array:
        """Each row's label, '' where the cell is empty."""
        codes, labels = self.labels(name)
        return np.array([*labels, ""], object)[codes]

    def seconds(self, name: str, relative: bool = False, expected: float | None = None) -> Array:
        """Times, from numbers or dates. With `relative`, only their differences need be right.

        `expected` is roughly the seconds between rows: ticks of an unstated unit are then not taken for seconds.
        """
        unit = self.describe(name).unit
        if self.is_numeric(name):
            return self._convert(name, lambda column: times.from_numbers(column, self.decimal, unit, expected))
        date = self.find("date")
        day = self.column(date) if date and date != self.find(name) else None
        form = str(self.describe(date).unit or unit) if date else str(unit)
        return self._convert(name, lambda column: times.from_dates(column, form, relative, day))

    def where(self, rows: Iterable[int]) -> str:
        """'truth.csv, rows 3 and 9', as an editor or a spreadsheet numbers them, from indices."""
        numbers = [row + 1 if self.lines is None else self.lines[row] for row in rows]
        if len(numbers) == 2:
            return f"{self.name}, rows {min(numbers)} and {max(numbers)}"
        return f"{self.name}, row{'s' * (len(numbers) > 1)} {listed(numbers, 5)}"

    def refuse(self, wrong: Array, complaint: str) -> None:
        """Stop if any row is marked, and name the rows."""
        if wrong.any():
            raise InputError(f"{self.where(np.flatnonzero(wrong))}: {complaint}")

    def head(self, rows: int) -> "DataTable":
        return replace(self, columns=self.columns[:rows])

    def take(self, rows: Array) -> "DataTable":
        return replace(
            self, columns=self.columns.take(rows), lines=rows + 1 if self.lines is None else self.lines[rows]
        )

    def mapped(self, wanted: Wanted) -> "DataTable":
        """With the file's columns under our names, and their units. Those that it lacks are passed over."""
        columns, renamed = {}, {}
        complete = all(self.find(split_unit(ours)[0]) for ours in wanted.mapping)
        for ours, theirs in wanted.mapping.items():
            name, own = split_unit(ours)[0], ours in wanted.columns
            header = self.find(theirs) or self.find(split_unit(theirs)[0])
            if not header and not complete:
                header = self._by_number(split_unit(theirs)[0], name, own)
            if header and (own or not self.find(name)):
                unit = describe(ours).unit or describe(theirs).unit or describe(header).unit or _suffix(name, header)
                columns[f"{name} ({unit})" if unit else name], renamed[name] = self.column(header), header
        gone = {*renamed.values(), *map(self.find, renamed)}
        table = self.columns.select([i for i, name in enumerate(self.columns.column_names) if name not in gone])
        for header, column in columns.items():
            table = table.append_column(header, column)
        return replace(self, columns=table, renamed=self.renamed | renamed)

    def _by_number(self, number: str, name: str, own: bool) -> str | None:
        """Numbers that were meant for another file count only where the header agrees, as tx does with x."""
        headers = self.columns.column_names
        if not (self.numbered and number.isdecimal() and 0 < int(number) <= len(headers)):
            return None
        header = headers[int(number) - 1]
        agrees = describe(header).name.endswith(fold(name)) or not any(map(is_known, headers))
        return header if own or agrees else None

    def _convert(self, name: str, convert: Callable[[pa.ChunkedArray], T]) -> T:
        column = self.column(name)
        try:
            return convert(column)
        except cells.BadCell as bad:
            row, complaint = bad.args
            value = str(column[row].as_py())[:60]
            raise InputError(f"{self.where([row])}, column '{name}': {value!r} {complaint}.") from None
        except pa.ArrowException:
            raise InputError(f"{self.name}, column '{name}': each cell must be one number or word.") from None


def _spellings(header: str) -> tuple[str, str, str]:
    """From the most exact to the least."""
    return fold(header), fold(split_unit(header)[0]), describe(header).full_name


def _suffix(name: str, header: str) -> Unit:
    """The unit in a header such as stamp_ms, which is one only once that is known to be a time."""
    return describe(f"{name}_{header.rpartition('_')[2]}").unit if "_" in header else Unit()


def read_table(
    source: Any,
    columns: Mapping[str, str] | None = None,
    name: str = "the table",
    state: Sequence[str] = (),
    spare: Mapping[str, str] | None = None,
    truth: bool = False,
) -> DataTable:
    """A table from a file, a DataFrame, arrays or Estimates.

    `name` stands for a source that is not a file, in messages. The other arguments are those of `Wanted`.
    """
    if isinstance(source, DataTable):
        return source
    wanted = Wanted(columns or {}, spare or {}, state, truth)
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), str(source), wanted)
    else:
        table = DataTable(name, arrays.from_memory(source, name, wanted))
    return _tidied(table).mapped(wanted)


def _tidied(table: DataTable) -> DataTable:
    names = [tidy(name) for name in table.columns.column_names]
    names = ["" if name.startswith(("Unnamed: ", "__index_level_")) else name for name in names]
    return replace(table, columns=table.columns.rename_columns(names))


def _from_file(path: Path, name: str, wanted: Wanted) -> DataTable:
    if not path.exists():
        raise InputError(f"{name}: there is no such file.")
    if path.is_dir():
        raise InputError(f"{name} is a folder. Give the files in it.")
    if not path.is_file():  # a pipe can be read only once
        with tempfile.TemporaryDirectory() as folder, path.open("rb") as pipe:
            with (copy := Path(folder, path.name)).open("wb") as file:
                shutil.copyfileobj(pipe, file)
            return _from_file(copy, name, wanted)
    limits.refuse_above(limits.FILE_BYTES, size := path.stat().st_size, f"{name}, size in bytes")
    suffix = path.suffix.lower() if size else ""
    try:
        file_formats.refuse_other_formats(path)
        match suffix:
            case ".parquet" | ".pq":
                return DataTable(name, file_formats.read_parquet(path))
            case ".gpx":
                return DataTable(name, file_formats.read_gpx(path))
            case ".npy":
                variables = {"mean": np.load(path)}
            case ".npz":
                variables = file_formats.read_npz(path)
            case ".mat":
                variables = read_matlab(path, wanted)
            case ".xlsx" | ".xlsm":
                return _from_text(pa.py_buffer(file_formats.read_workbook(path, wanted)), name, wanted)
            case _:
                return _from_text(path, name, wanted)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"{name} cannot be read as a {suffix or 'text'} file: {error}") from None
    return DataTable(name, arrays.from_variables(variables, name, wanted, matlab=suffix == ".mat"))


def _from_text(source: Path | pa.Buffer, name: str, wanted: Wanted) -> DataTable:
    columns, lines, form = read_text(source, name, wanted)
    if form.named:
        return DataTable(name, columns, lines, form.decimal, numbered=True)
    rows, width = columns.shape
    if width > max(8, 4 * rows):
        shape = "is one long row" if rows == 1 else f"has only {rows} rows"
        raise InputError(f"{name} {shape} of {width:,} numbers. Save it transposed, with a row for each step.")
    numbers = [split_unit(theirs)[0] for theirs in wanted.mapping.values()]
    if not (places := [place for place in columns.column_names if place in numbers]):
        raise InputError(
            f"{name} has no header. Add a first row that names the columns, or map them by number, as in time=1."
        )
    return DataTable(name, columns.select(places), lines, form.decimal)
