"""Text tables as people save them: any separator, a title, units under the header, empty rows."""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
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
from trackeval.io.names import NUMBER, tidy

_HEAD_BYTES = 2**18
_HEAD_LINES = 300
_REMARK = re.compile(r"\s*(#|%|//|```|[\s,;|\x1a]*$)")
_UNIT = re.compile(
    r"[(\[].*[)\]]|([kmnuµ]?[ms]|sec\w*|met\w+|deg\w*|rad\w*|ft|k[nt]\w*|min|h|°|units?)(/.*)?", re.I
)


@dataclass(frozen=True)
class Text:
    columns: pa.Table
    lines: Array  # each row's line in the file
    decimal: str = "."
    named: bool = True  # without a header, the columns are called 1, 2, ...


def read_text(path: Path) -> Text:
    with pa.input_stream(path) as stream:  # decompresses by suffix
        head = stream.read(_HEAD_BYTES)
    try:
        lines = re.split(r"\r\n|\r|\n", codecs.getincrementaldecoder("utf-8-sig")().decode(head))
    except UnicodeDecodeError:
        raise _not_utf8(path) from None
    if len(head) == _HEAD_BYTES:
        lines.pop()  # cut short
        if not lines:
            raise InputError(f"{path}: the first line is over {_HEAD_BYTES:,} bytes long. Is this a table?")
    lines = lines[:_HEAD_LINES]
    delimiter = _delimiter(lines)
    rows = _split(lines, delimiter)
    if not any(map(any, rows)):
        return Text(pa.table({}), np.empty(0, int))
    names, start, named = _header(rows)
    decimal = _decimal(rows[start:], delimiter)
    if len(head) < _HEAD_BYTES and len(lines) < _HEAD_LINES and not any(map(any, rows[start:])):
        return Text(pa.table([pa.nulls(0)] * len(names), names=names), np.empty(0, int))
    columns, numbered = _parse(path, names, start, delimiter, decimal)
    kept = ~_is_filler(columns)
    return Text(columns if kept.all() else columns.filter(kept), numbered[kept], decimal, named)


def _not_utf8(path: Path) -> InputError:
    return InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or as .parquet, .npz or .mat.")


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    lines = [re.sub(r"^\s*[#%]\s*", "", line)[:100_000] for line in lines]  # NumPy puts # before its header
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    return [[tidy(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])] for line in lines]


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace(",", ".").replace("−", "-")))


def _width(rows: list[list[str]]) -> int:
    """The usual number of cells. Rows with numbers count for more than titles."""
    votes: Counter[int] = Counter()
    for row in filter(any, rows):
        votes[len(row)] += 1 + sum(map(_is_number, row))
    return max(votes, key=lambda width: (votes[width], width), default=0)


def _delimiter(lines: list[str]) -> str:
    """The separator that cuts out the most numbers, and then the most rows of one width."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = _split(lines, delimiter)
        width = _width(rows)
        full = [row for row in rows if len(row) == width > 1]
        return sum(_is_number(cell) for row in full for cell in row), len(full)

    merits = {delimiter: merit(delimiter) for delimiter in ",;\t|"}
    best = max(merits, key=merits.__getitem__)
    return (
        best if merits[best][0] or 2 * merits[best][1] > sum(map(bool, lines)) or not merit(" ")[1] else " "
    )


def _header(rows: list[list[str]]) -> tuple[list[str], int, bool]:
    """The column names, the number of lines before the data, and whether the file gave the names."""
    width = _width(rows)
    data = [i for i, row in enumerate(rows) if len(row) == width and any(map(_is_number, row))]
    # A title may hold a number too, but it does not fill its row as the data do.
    fullest = max((sum(map(bool, rows[i])) for i in data), default=0)
    first = next((i for i in data if sum(map(bool, rows[i])) == fullest), len(rows))
    words = [i for i, row in enumerate(rows[:first]) if not any(map(_is_number, row))]
    words = [i for i in words if 2 * sum(map(bool, rows[i])) >= width]
    if not words:
        return [str(place + 1) for place in range(width)], data[0] if data else 0, False
    at = max(words, key=lambda i: (len(rows[i]) == width, len(set(rows[i]) - {""})))
    names = rows[at]
    if not any(names[width:]) and len(names) >= width - 1:
        # One name short: R leaves the row names unnamed, and others end each row with a separator.
        unnamed = [""] * (width - len(names))
        trailing = not any(rows[i][-1] for i in data)
        names = (names + unnamed if trailing or not data or rows[data[0]][0] != "1" else unnamed + names)[
            :width
        ]
    if at + 1 in words or (at + 1 < first < len(rows) and at + 1 not in data):
        below = rows[at + 1]
        if data and len(below) == len(names) and any(map(_UNIT.fullmatch, below)):
            units = [unit.strip("()[]-") for unit in below]
            return (
                [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)],
                at + 2,
                True,
            )
    return names, at + 1, True


def _decimal(rows: list[list[str]], delimiter: str) -> str:
    numeric = [cell for row in rows for cell in row if _is_number(cell)]
    commas = [cell for cell in numeric if "," in cell]
    if delimiter == "," or len(commas) <= sum("." in cell for cell in numeric):
        return "."
    thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    return "." if thousands and delimiter != ";" else ","


def _parse(path: Path, names: list[str], start: int, delimiter: str, decimal: str) -> tuple[pa.Table, Array]:
    uneven: list[pyarrow.csv.InvalidRow] = []

    def skip_remark(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip" if row.number is not None and _REMARK.match(row.text) else "error"

    source: Path | pa.Buffer = path
    if delimiter == " ":  # Arrow knows nothing of columns lined up with spaces
        with pa.input_stream(path) as stream:
            source = pa.py_buffer(b"\n".join(b" ".join(line.split()) for line in stream.read().splitlines()))
    converting = pyarrow.csv.ConvertOptions(
        null_values=[""], true_values=[], false_values=[], strings_can_be_null=True,
        decimal_point=decimal, auto_dict_encode=True,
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
            columns = pyarrow.csv.read_csv(pa.input_stream(source), reading, parsing, converting)
            break
        except pa.ArrowInvalid as error:
            if careful and not uneven:
                raise InputError(f"{path} cannot be read as a table: {error}") from None
    else:
        row = uneven[-1]
        raise InputError(
            f"{path}, row {row.number}: {row.actual_columns} cells where the header has {row.expected_columns}: "
            f"{row.text[:80]!r}. Complete or remove the row."
        )
    limits.refuse_above(limits.FILE_BYTES, columns.nbytes, f"{path}, bytes of data")
    if any("binary" in str(field.type) for field in columns.schema):
        raise _not_utf8(path)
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
