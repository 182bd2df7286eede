"""Text tables as people save them: any separator, a title, units under the header, empty rows."""

import codecs
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.cells import is_text
from trackeval.io.dialect import Dialect, recognise
from trackeval.io.wanted import Wanted

_HEAD_BYTES = 2**18
_HEAD_LINES = 300
_REMARK = re.compile(r"\s*(#|%|//|```|[\s,;|\x1a]*$)")


def read_text(source: Path | pa.Buffer, name: str, wanted: Wanted) -> tuple[pa.Table, Array, Dialect]:
    """The columns, each row's line in the file, and how it was written."""
    with pa.input_stream(source) as stream:  # decompresses by suffix
        head = stream.read(_HEAD_BYTES)
    try:
        lines = re.split(r"\r\n|\r|\n", codecs.getincrementaldecoder("utf-8-sig")().decode(head))
    except UnicodeDecodeError:
        raise _not_utf8(name) from None
    if len(head) == _HEAD_BYTES:
        lines.pop()  # cut short
        if not lines:
            raise InputError(f"{name}: the first line is over {_HEAD_BYTES:,} bytes long. Is this a table?")
    form = recognise(lines[:_HEAD_LINES])
    if len(head) < _HEAD_BYTES and all(map(_REMARK.match, lines[form.start :])):
        return pa.table([pa.nulls(0)] * len(form.names), names=form.names), np.empty(0, int), form._replace(named=True)
    labels = [header for place, header in enumerate(form.names) if wanted.holds_labels(header, place)]
    columns, numbered = _parse(source, name, form, labels)
    if clocks := [field.name for field in columns.schema if pa.types.is_time(field.type)]:
        columns, numbered = _parse(source, name, form, labels + clocks)  # to Arrow, 00:01 is always a minute
    kept = ~_is_filler(columns)
    return columns if kept.all() else columns.filter(kept), numbered[kept], form


def _not_utf8(name: str) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8', or as .parquet, .npz or .mat.")


def _parse(source: Path | pa.Buffer, name: str, form: Dialect, as_text: list[str]) -> tuple[pa.Table, Array]:
    names, start, delimiter, decimal, _ = form
    uneven: list[pyarrow.csv.InvalidRow] = []

    def skip_remark(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip" if row.number is not None and _REMARK.match(row.text) else "error"

    if delimiter == " ":  # Arrow knows nothing of columns lined up with spaces
        with pa.input_stream(source) as stream:
            source = pa.py_buffer(b"\n".join(b" ".join(line.split()) for line in stream.read().splitlines()))
    converting = pyarrow.csv.ConvertOptions(
        null_values=[""], true_values=[], false_values=[], strings_can_be_null=True,
        decimal_point=decimal, auto_dict_encode=True,
        column_types=dict.fromkeys(as_text, pa.dictionary(pa.int32(), pa.string())),
    )  # fmt: skip
    # The threaded parser is for regular files: it knows no line numbers, nor line breaks inside quotes.
    for careful in (False, True):
        uneven.clear()
        reading = pyarrow.csv.ReadOptions(
            use_threads=not careful, skip_rows=start, column_names=names, block_size=2**22
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=careful,
            invalid_row_handler=skip_remark if careful else None,
        )  # fmt: skip
        try:
            with pa.input_stream(source) as stream:
                columns = pyarrow.csv.read_csv(stream, reading, parsing, converting)
            break
        except pa.ArrowInvalid as error:
            if "invalid UTF8" in str(error):
                raise _not_utf8(name) from None
            if careful and not uneven:
                raise InputError(f"{name} cannot be read as a table: {error}") from None
    else:
        row = uneven[-1]
        if not form.named:
            raise InputError(
                f"{name} has no header, and rows of different lengths: row {row.number} has {row.actual_columns} cells "
                f"where others have {row.expected_columns}. Keep one kind of row, and give it a header."
            )
        raise InputError(
            f"{name}, row {row.number}: {row.actual_columns} cells where the header has {row.expected_columns}: "
            f"{row.text[:80]!r}. Complete or remove the row."
        )
    limits.refuse_above(limits.FILE_BYTES, columns.nbytes, f"{name}, bytes of data")
    if any("binary" in str(field.type) for field in columns.schema):
        raise _not_utf8(name)
    lines = np.arange(start + 1, start + 1 + len(columns) + len(uneven))
    return columns, np.delete(lines, [row.number - start - 1 for row in uneven]) if uneven else lines


def _is_filler(columns: pa.Table) -> Array:
    """Rows with nothing in them, and the header again where files were joined."""
    if any(not column.null_count and not is_text(column) for column in columns.columns):
        return np.zeros(len(columns), bool)
    empty, header = [], []
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        text = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("") if is_text(column) else None
        empty.append(column.is_null() if text is None else pc.equal(text, ""))
        header.append(pc.and_(empty[-1], not name) if text is None else pc.equal(text, name))
    return pc.or_(reduce(pc.and_, empty), reduce(pc.and_, header)).to_numpy()
