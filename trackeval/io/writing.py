"""Truth, measurements and estimates, written at full precision."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from trackeval.data import Array, Block, Estimates, Scans, Tracks
from trackeval.errors import InputError
from trackeval.io.atomic import replacing
from trackeval.io.names import defuse

_NOT_WRITTEN = (".npz", ".npy", ".mat", ".xlsx", ".xls", ".json", ".gz", ".bz2", ".zst", ".zip")


def truth_rows(block: Block, modes: Sequence[str] = ()) -> pa.Table:
    """run, step, time, the state, and the mode by name. Many targets have the column target too."""
    runs = block.first_run + np.arange(len(block.truth))
    if targets := block.targets:
        columns = [("target", targets.id), *zip(block.state, targets.mean.T, strict=True)]
        if (chances := targets.mode_probabilities) is not None and modes:
            columns.append(("mode", pa.DictionaryArray.from_arrays(chances.argmax(axis=1), list(modes))))
        return _ragged_rows(runs, block.times, targets.offsets, columns)
    rows = measurement_rows(runs, block.times, block.state, block.truth)
    if block.modes is None or not modes:
        return rows
    codes = block.modes.ravel()
    return rows.append_column("mode", pa.DictionaryArray.from_arrays(codes, list(modes), mask=codes < 0))


def measurement_rows(runs: Array, times: Array, names: Sequence[str], values: Array | Scans) -> pa.Table:
    """run, step, time and the named values. `times` is (step,) or (run, step)."""
    if isinstance(values, Scans):
        return _ragged_rows(runs, times, values.offsets, list(zip(names, values.z.T, strict=True)))
    return _rows(runs, times, [(name, values[..., i]) for i, name in enumerate(names)])


def estimate_rows(runs: Array, times: Array, estimates: Estimates | Tracks) -> pa.Table:
    """run, step, time, the state, the upper triangle of the covariance, the mode probabilities and the extras.

    Tracks have the columns track and existence too.
    """
    state = estimates.state
    columns = [(name, estimates.mean[..., i]) for i, name in enumerate(state)]
    if estimates.covariance is not None:
        pairs = combinations_with_replacement(range(len(state)), 2)
        columns += [(f"cov_{state[i]}_{state[j]}", estimates.covariance[..., i, j]) for i, j in pairs]
    if estimates.mode_probabilities is not None:
        columns += [(f"p_{mode}", estimates.mode_probabilities[..., i]) for i, mode in enumerate(estimates.modes)]
    if isinstance(estimates, Tracks):
        return _ragged_rows(
            runs, times, estimates.offsets, [("track", estimates.id), *columns, ("existence", estimates.existence)]
        )
    columns += [(f"extra_{name}", values) for name, values in estimates.extras.items()]
    return _rows(runs, times, columns)


def _ragged_rows(runs: Array, times: Array, offsets: Array, columns: list[tuple[str, Any]]) -> pa.Table:
    """A step with nothing in it gets a row of empty cells. A column that is None is left out."""
    counts = np.diff(offsets)
    frame = np.repeat(np.arange(len(counts)), np.maximum(counts, 1))
    run, step = np.divmod(frame, len(times))
    source = pa.array(np.cumsum(counts[frame] > 0) - 1, mask=counts[frame] == 0)
    keys = {"run": np.asarray(runs)[run], "step": step + 1, "time": np.asarray(times, float)[step]}
    given = {name: pa.array(values, from_pandas=True).take(source) for name, values in columns if values is not None}
    return pa.table(keys | given)


def _rows(runs: Array, times: Array, columns: list[tuple[str, Array]]) -> pa.Table:
    shape = columns[0][1].shape
    steps = np.arange(1, shape[1] + 1)
    keys = [("run", np.asarray(runs)[:, None]), ("step", steps), ("time", np.asarray(times, float))]
    names, arrays = zip(*keys, *columns, strict=True)
    # from_pandas makes NaN an empty cell.
    cells = [pa.array(np.broadcast_to(array, shape).ravel(), from_pandas=True) for array in arrays]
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
