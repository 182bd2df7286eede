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
from trackeval.io import arrays, cells
from trackeval.io.delimited import read_text
from trackeval.io.names import fold, listed, split_unit, tidy

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Columns that are found by name in any letter case, and converted when asked for."""

    name: str  # for messages
    columns: pa.Table
    lines: Array | None = None  # each row's line in a text file
    decimal: str = "."
    renamed: dict[str, str] = field(default_factory=dict)  # our name -> the file's

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.columns.column_names) if name)

    @cached_property
    def _spellings(self) -> list[dict[str, list[str]]]:
        spellings: list[dict[str, list[str]]] = [{}, {}]
        for name in self.names:
            spellings[0].setdefault(fold(name), []).append(name)
            spellings[1].setdefault(fold(split_unit(name)[0]), []).append(name)
        return spellings

    def find(self, *wanted: str) -> str | None:
        """The header of the first of these columns that there is. 'X (m)' is found as x."""
        for name in wanted:
            if name in self.names:
                return name
            for spelling in self._spellings:
                if found := spelling.get(fold(name)):
                    if len(found) > 1:
                        raise InputError(f"{self.name}: any of {listed(found)} could be '{name}'. Rename the others.")
                    return found[0]
        return None

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        if not self.names:
            raise InputError(f"{self.name} is empty. It needs a header with the column '{name}'.")
        raise InputError(f"{self.name} has no column '{name}'. Its columns are: {listed(self.names, 30)}.")

    def column(self, name: str) -> pa.ChunkedArray:
        first, *others = (self.columns[i] for i in self.columns.schema.get_all_field_indices(self.require(name)))
        if not all(first.equals(other) for other in others):
            raise InputError(f"{self.name} has two different columns called '{name}'. Rename or remove one.")
        return first

    def unit(self, name: str) -> str:
        return split_unit(self.renamed.get(name) or self.require(name))[1]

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

    def seconds(self, name: str, relative: bool = False) -> Array:
        """Times, from numbers or dates. With `relative`, only their differences need be right."""
        if not self.is_numeric(name):
            date = self.find("date")
            day = self.column(date) if date and date != self.find(name) else None
            return self._convert(name, lambda column: cells.dates(column, relative, day))
        header = self.renamed.get(name) or self.require(name)
        unit = fold(self.unit(name) or header.partition("_")[2])
        return self._convert(name, lambda column: cells.seconds(column, self.decimal, unit))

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

    def take(self, rows: Array) -> "Table":
        lines = np.arange(1, len(self) + 1) if self.lines is None else self.lines
        return replace(self, columns=self.columns.take(rows), lines=lines[rows])

    def mapped(self, columns: Mapping[str, str]) -> "Table":
        """With the file's columns under our names, given as {ours: theirs}. Those it lacks are passed over."""
        found = {ours: theirs for ours, name in columns.items() if (theirs := self.find(str(name)))}
        gone = {*found.values(), *map(self.find, found)}
        table = self.columns.select([i for i, name in enumerate(self.columns.column_names) if name not in gone])
        for ours, theirs in found.items():
            table = table.append_column(ours, self.column(theirs))
        return replace(self, columns=table, renamed=self.renamed | found)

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


def read_table(
    source: Any,
    columns: Mapping[str, str] | None = None,
    name: str = "the table",
    state: Sequence[str] = (),
    spare: Mapping[str, str] | None = None,
) -> Table:
    """A table from a file, a DataFrame, arrays or Estimates.

    `columns` maps our names to the source's; `spare` does too, but only for names that the source lacks.
    `name` stands for a source that is not a file, in messages. `state` names the components of a bare array.
    """
    columns, spare = dict(columns or {}), dict(spare or {})
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), str(source), spare | columns, state)
    else:
        table = _tidied(Table(name, arrays.from_memory(source, name, spare | columns, state)))
    return table.mapped({ours: theirs for ours, theirs in spare.items() if not table.find(ours)} | columns)


def _tidied(table: Table) -> Table:
    names = [tidy(name) for name in table.columns.column_names]
    names = ["" if name.startswith(("Unnamed: ", "__index_level_")) else name for name in names]
    return replace(table, columns=table.columns.rename_columns(names))


def _from_file(path: Path, name: str, columns: dict[str, str], state: Sequence[str]) -> Table:
    if not path.exists():
        raise InputError(f"{name}: there is no such file.")
    if path.is_dir():
        raise InputError(f"{name} is a folder. Give the files in it.")
    if not path.is_file():  # a pipe can be read only once
        with tempfile.TemporaryDirectory() as folder, path.open("rb") as pipe:
            with (copy := Path(folder, path.name)).open("wb") as file:
                shutil.copyfileobj(pipe, file)
            return _from_file(copy, name, columns, state)
    limits.refuse_above(limits.FILE_BYTES, size := path.stat().st_size, f"{name}, size in bytes")
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".pkl", ".pickle", ".zip"):
        raise InputError(f"{name}: {suffix} files are not read. Save it as CSV, Parquet, NPZ or MATLAB.")
    if size and suffix in arrays.SUFFIXES:
        return _tidied(Table(name, arrays.from_file(path, columns, state)))
    try:
        text = read_text(path)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error}") from None
    if text.named:
        return _tidied(Table(name, text.columns, text.lines, text.decimal))
    places = [place for place in text.columns.column_names if place in map(str, columns.values())]
    if not places:
        raise InputError(
            f"{name} has no header. Add a first row that names the columns, or map them by number, as in time=1."
        )
    return Table(name, text.columns.select(places), text.lines, text.decimal)
