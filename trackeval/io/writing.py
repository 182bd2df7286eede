"""Truth, measurements, estimates and result tables, written at full precision."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.csv

from trackeval.data import Array, Block, Estimates
from trackeval.errors import InputError
from trackeval.io.atomic import replacing
from trackeval.io.names import defuse

if TYPE_CHECKING:
    import pandas as pd

_NOT_WRITTEN = (".npz", ".npy", ".mat", ".xlsx", ".xls", ".json", ".gz", ".bz2", ".zst", ".zip")


def truth_rows(block: Block, modes: Sequence[str] = ()) -> pa.Table:
    """run, step, time, the state, and the mode by name."""
    runs = block.first_run + np.arange(len(block.truth))
    rows = measurement_rows(runs, block.times, block.state, block.truth)
    if block.modes is None or not modes:
        return rows
    codes = block.modes.ravel()
    return rows.append_column("mode", pa.DictionaryArray.from_arrays(codes, list(modes), mask=codes < 0))


def measurement_rows(
    runs: Array, times: Array, names: Sequence[str], values: Array, lengths: Array | None = None
) -> pa.Table:
    """run, step, time and the named values. `times` is (step,) or (run, step); `lengths` cuts runs short."""
    return _rows(runs, times, [(name, values[..., i]) for i, name in enumerate(names)], lengths)


def estimate_rows(runs: Array, times: Array, estimates: Estimates, lengths: Array | None = None) -> pa.Table:
    """run, step, time, the state, the upper triangle of the covariance and the mode probabilities."""
    state = estimates.state
    columns = [(name, estimates.mean[..., i]) for i, name in enumerate(state)]
    if estimates.covariance is not None:
        pairs = combinations_with_replacement(range(len(state)), 2)
        columns += [(f"cov_{state[i]}_{state[j]}", estimates.covariance[..., i, j]) for i, j in pairs]
    if estimates.mode_probabilities is not None:
        columns += [(f"p_{mode}", estimates.mode_probabilities[..., i]) for i, mode in enumerate(estimates.modes)]
    return _rows(runs, times, columns, lengths)


def _rows(runs: Array, times: Array, columns: list[tuple[str, Array]], lengths: Array | None) -> pa.Table:
    shape = columns[0][1].shape
    steps = np.arange(1, shape[1] + 1)
    keys = [("run", np.asarray(runs)[:, None]), ("step", steps), ("time", np.asarray(times, float))]
    kept = slice(None) if lengths is None else (steps <= lengths[:, None]).ravel()
    names, arrays = zip(*keys, *columns, strict=True)
    # from_pandas makes NaN an empty cell.
    cells = [pa.array(np.broadcast_to(array, shape).ravel()[kept], from_pandas=True) for array in arrays]
    return pa.table(cells, names=names)


@contextmanager
def writer(path: str | Path) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a CSV file, or by its suffix a TSV or Parquet file."""
    suffix = Path(path).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"{path}: tables are written as .csv, .tsv or .parquet, not as {suffix}.")
    with replacing(path) as temporary, temporary.open("wb") as file, ExitStack() as closing:
        append: Callable[[pa.Table], None] | None = None

        def write(rows: pa.Table) -> None:
            nonlocal append
            if append is None and suffix in (".parquet", ".pq"):
                from pyarrow.parquet import ParquetWriter

                words = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
                append = closing.enter_context(ParquetWriter(file, rows.schema, use_dictionary=words)).write_table
            elif append is None:
                append = _start_text(file, rows.column_names, "\t" if suffix == ".tsv" else ",")
            append(rows)

        yield write


def _start_text(file: io.BufferedWriter, names: list[str], delimiter: str) -> Callable[[pa.Table], None]:
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(map(defuse, names))
    file.write(header.getvalue().encode())

    def append(rows: pa.Table) -> None:
        quoting = "none"  # Arrow quotes all text or none, and simple parsers prefer none
        for place, field in enumerate(rows.schema):
            if pa.types.is_dictionary(field.type) or pa.types.is_string(field.type):
                column = rows.column(place).combine_chunks().dictionary_encode()
                words = [defuse(word) for word in column.dictionary.to_pylist()]
                if set("".join(words)) & set(',;"\t\r\n'):
                    quoting = "needed"
                rows = rows.set_column(place, field.name, pa.array(words, pa.string()).take(column.indices))
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
        pyarrow.csv.write_csv(rows, file, options)

    return append


def write_csv(frame: "pd.DataFrame", path: str | Path) -> None:
    """A result table, with no index, whose text stays text in a spreadsheet."""

    def safe(cell: object) -> object:
        return defuse(cell) if isinstance(cell, str) else cell

    frame = frame.rename(columns=safe)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(safe)
    with replacing(path) as temporary:
        frame.to_csv(temporary, index=False, lineterminator="\n", encoding="utf-8")
