"""One column of a table as numbers, labels or times."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trackeval.data import Array
from trackeval.io.names import NUMBER, in_order, spell

# What programs and spreadsheets write where there is no value.
MISSING = ("", "nan", "-nan", "nan(ind)", "-nan(ind)", "na", "n/a", "#n/a", "<na>", "null", "none", "nat")
_NUMBER = rf"^({NUMBER.pattern}|[-+]?inf(inity)?)$"
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600, "days": 86_400}


class BadCell(Exception):
    """Its arguments are the row, counted from 0, and the rest of a sentence about the value."""


def is_text(column: pa.ChunkedArray) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(column: pa.ChunkedArray) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return any(kind(column.type) for kind in kinds)


def _first(wrong: pa.ChunkedArray) -> int:
    return pc.index(wrong, True).as_py()


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, null where there is no value."""
    text = pc.utf8_trim(pc.utf8_normalize(column.cast(pa.string()), "NFKC"), ' \t\r\n\0"')
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)


def is_empty(column: pa.ChunkedArray) -> bool:
    if len(column) > 1000 and not is_empty(column[:1000]):
        return False
    return pc.all((plain(column) if is_text(column) else column).is_null(nan_is_null=True), min_count=0).as_py()


def holds_numbers(column: pa.ChunkedArray) -> bool:
    """Whether a column is meant as numbers, even if a few cells are spoilt."""
    if not is_text(column):
        return is_number(column)
    numeric = pc.match_substring_regex(plain(column[:10_000]), r"^[-+−(]?[\d.,]*\d[\d.,]*([eE][-+−]?\d+)?[-)]?$")
    share = pc.mean(numeric).as_py()
    return share is None or share >= 0.25


def numbers(column: pa.ChunkedArray, decimal: str = ".") -> Array:
    """Floats, NaN where there is no value."""
    if is_number(column) or pa.types.is_boolean(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy()
    if not is_text(column):
        raise BadCell(0, "is not a number")
    text = pc.replace_substring(pc.utf8_lower(plain(column)), "−", "-")
    other = "," if decimal == "." else "."
    marked = pc.match_substring(text, other)
    if pc.any(marked).as_py():
        grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{decimal}]\d*)?$")
        if pc.all(pc.equal(marked, grouped)).as_py():
            raise BadCell(_first(marked), f"is ambiguous: '{other}' may mark thousands. Save plain numbers")
    text = pc.replace_substring(text, ",", ".")
    if (row := _first(pc.invert(pc.match_substring_regex(text, _NUMBER)))) >= 0:
        raise BadCell(row, "is not a number. Correct it, or leave the cell empty")
    return text.cast(pa.float64()).to_numpy()


def labels(column: pa.ChunkedArray) -> tuple[Array, tuple[str, ...]]:
    """Each row's index into the sorted labels, -1 where the cell is empty; and the labels."""
    if pa.types.is_null(column.type) or not len(column):
        return np.full(len(column), -1, np.int32), ()
    coded = column.dictionary_encode().combine_chunks()
    spelled = ["" if value is None or value != value else spell(value) for value in coded.dictionary.to_pylist()]
    indices = coded.indices.cast(pa.int32()).fill_null(len(spelled)).to_numpy()
    used = np.bincount(indices, minlength=len(spelled) + 1)[:-1] > 0
    names = in_order({name for name, seen in zip(spelled, used, strict=True) if name and seen})
    place = {name: index for index, name in enumerate(names)}
    return np.array([place.get(name, -1) for name in [*spelled, ""]], np.int32)[indices], tuple(names)


def seconds(column: pa.ChunkedArray, decimal: str, unit: str) -> Array:
    """Times that are written as numbers."""
    if column.type == pa.float32():  # as its shortest decimal, so that 0.1 is 0.1
        column = column.cast(pa.string())
    times = numbers(column, decimal)
    if not unit and _are_serial_dates(np.unique(times[:1000])):
        raise BadCell(0, "may be a spreadsheet's or MATLAB's count of days. Write (days) or (s) after the header")
    return times * _SECONDS[unit] if unit in _SECONDS else times


def _are_serial_dates(times: Array) -> bool:
    """In the range of today's dates, and at intervals that make sense as days but not as seconds."""
    if len(times) < 2 or not (30_000 < times[0] < 60_000 or 720_000 < times[0] < 755_000):
        return False
    interval = np.median(np.diff(times))
    as_days, as_seconds = (abs(ticks - np.rint(ticks)) < 1e-3 for ticks in (interval * 86_400, interval * 1e5))
    return bool(interval < 1e-4 or (interval < 2e-3 and as_days and not as_seconds))


def dates(column: pa.ChunkedArray, relative: bool = False, day: pa.ChunkedArray | None = None) -> Array:
    """Seconds since 1970, or since midnight for times of day with no `day`. A time with no zone is UTC.

    With `relative`, only differences need be right.
    """
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        ticks, per_second = column.cast(pa.int64()), _PER_SECOND[column.type.unit]
        whole, part = np.divmod(ticks.fill_null(0).to_numpy(), per_second)
        return np.where(ticks.is_null().to_numpy(), np.nan, whole + part / per_second)
    if not is_text(column) and not pa.types.is_time(column.type):
        raise BadCell(0, "is not a time")
    text = plain(column)
    if pc.all(pc.match_substring_regex(text, r"^\d+:\d\d(:\d\d([.,]\d+)?|[.,]\d+)$")).as_py():
        if day is None or is_number(day):
            return _time_of_day(text)
        text = pc.binary_join_element_wise(plain(day), text, " ")
    return _calendar(text, relative)


def _time_of_day(text: pa.ChunkedArray) -> Array:
    pattern = r"^(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>[\d.]+)$"
    parts = pc.extract_regex(pc.replace_substring(text, ",", "."), pattern).flatten()
    hours, minutes, rest = (numbers(part) for part in parts)
    total = 3600 * np.nan_to_num(hours) + 60 * minutes + rest
    if (wraps := np.flatnonzero(np.diff(total) < np.where(np.isnan(hours[1:]), -1800, -43_200))).size:
        raise BadCell(wraps[0] + 1, "looks as if the clock has wrapped round. Add the date, or use seconds")
    return total


def _calendar(text: pa.ChunkedArray, relative: bool) -> Array:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    series = pc.replace_substring_regex(text, r"(:\d\d),(\d)", r"\1.\2").to_pandas()
    first = series.dropna().iloc[0]
    formats = ["ISO8601"]
    if not first[:4].isdigit():
        with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order fits
            guesses = [guess_datetime_format(first, dayfirst=order) for order in (True, False)]
        formats = [guess for guess in dict.fromkeys(guesses) if guess and not guess.startswith("%m.")] or formats
    readings = []
    for form in formats:
        # Programs drop the fraction at whole seconds.
        whole = form.replace("%S.%f", "%S")
        parsed = (
            pd.to_datetime(series, format=each, utc=True, errors="coerce")
            for each in dict.fromkeys([whole, whole.replace("%S", "%S.%f")])
        )
        readings.append(np.fmax.reduce([dates(pa.chunked_array([pa.array(each)])) for each in parsed]))
    unread = [np.flatnonzero(np.isnan(reading) & series.notna().to_numpy()) for reading in readings]
    whole_readings = [reading for reading, rows in zip(readings, unread, strict=True) if not rows.size]
    if not whole_readings:
        raise BadCell(min(unread, key=len)[0], "is not a time. Use seconds, or dates like 2024-01-31 12:00:00.5")
    apart = whole_readings[0] - whole_readings[-1]
    if np.nanmax(np.abs(apart - (np.nanmin(apart) if relative else 0))) > 1:
        raise BadCell(int(np.nanargmax(np.abs(apart))), "may have the day or the month first. Write 2024-01-31")
    return whole_readings[0]
