"""A table's rows in order of run and time, each once."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.columns import RUN, STEP, TIME, TRACK
from trackeval.io.names import NUMBER, fold, loosely
from trackeval.io.table import DataTable

# An interval this many times the usual one is a gap.
LONG_GAP = 5


@dataclass(frozen=True)
class Keys:
    """The headers of the columns that say which row is which."""

    run: str | None
    step: str | None
    time: str | None


def find_keys(table: DataTable, taken: Collection[str] = ()) -> Keys:
    """`taken` are the names of values, which a short spelling such as t or k must not claim."""
    run, step, time = (table.find(*(name for name in names if name not in taken)) for names in (RUN, STEP, TIME))
    return Keys(run, step, time or (None if step or "date" in taken else table.find("date")))


@dataclass(frozen=True)
class KeyedRows:
    name: str
    keys: Keys
    runs: tuple[str, ...]  # labels; "0" for a table with no run column
    run: Array  # (row,) index into runs
    step: Array | None  # (row,)
    time: Array | None  # (row,)
    values: dict[str, Array]  # (row,) each

    @cached_property
    def starts(self) -> Array:
        """(run + 1,): where each run's rows begin."""
        return np.searchsorted(self.run, np.arange(len(self.runs) + 1, dtype=self.run.dtype))

    @property
    def clock(self) -> Array | None:
        return self.step if self.time is None else self.time

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    @property
    def place(self) -> Array:
        """(row,): each row's place in its run, from 0."""
        return np.arange(len(self.run)) - np.repeat(self.starts[:-1], self.lengths)

    def where(self, kept: Array | slice) -> "KeyedRows":
        step, time = (None if key is None else key[kept] for key in (self.step, self.time))
        values = {name: value[kept] for name, value in self.values.items()}
        return replace(self, run=self.run[kept], step=step, time=time, values=values)


def keyed_rows(
    table: DataTable, keys: Keys, values: dict[str, Array], relative: bool = False, expected: float | None = None
) -> KeyedRows:
    """In the order of the table."""
    run, runs = _runs(table, keys.run) if keys.run else (np.zeros(len(table), np.int32), ("0",))
    step = table.numbers(keys.step) if keys.step else None
    time = table.seconds(keys.time, relative, expected) if keys.time else None
    if time is not None and step is not None and len(time) and np.isnan(time).all():
        time = None
    for header, key in ((keys.step, step), (keys.time, time)):
        if key is not None:
            table.refuse(~np.isfinite(key), f"'{header}' is empty or not finite. Fill it in, or remove the row.")
    return KeyedRows(table.name, keys, runs, run, step, time, values)


def order_rows(
    table: DataTable,
    keys: Keys,
    values: dict[str, Array],
    notices: list[str] | None = None,
    relative: bool = False,
    expected: float | None = None,
) -> KeyedRows:
    """Sort the rows and keep the last of each instant. With no `notices` to say so, rows that disagree are refused.

    `relative` and `expected` are those of `DataTable.seconds`.
    """
    rows = keyed_rows(table, keys, values, relative, expected)
    run, clock = rows.run, rows.clock
    later = run[1:] > run[:-1]
    order: Array | slice = slice(None)
    if clock is None:
        if (run[1:] < run[:-1]).any():
            order = np.argsort(run, kind="stable")
    elif not (later | ((run[1:] == run[:-1]) & (clock[1:] > clock[:-1]))).all():
        order = _once_each(table, keys, run, clock, values, notices)
    return rows.where(order)


def _runs(table: DataTable, header: str) -> tuple[Array, tuple[str, ...]]:
    run, runs = table.labels(header)
    table.refuse(run < 0, f"'{header}' is empty. Fill it in, or remove the row.")
    words = [index for index, label in enumerate(runs) if not NUMBER.fullmatch(label)]
    if not words:
        return run, runs
    rows = np.bincount(run)
    if len(words) < len(runs) < len(run) and (rows[words] == 1).all():
        table.refuse(np.isin(run, words), f"'{runs[words[0]]}' is no run like the others. Remove totals and remarks.")
    refuse_misspelt(table, run, runs, "run")
    return run, runs


def refuse_misspelt(table: DataTable, label: Array, names: tuple[str, ...], noun: str) -> None:
    """A few rows of 'Ferry' among many of 'ferry' would be taken for something else."""
    rows, usual = np.bincount(label[label >= 0]), dict[str, int]()
    words = [index for index, name in enumerate(names) if not NUMBER.fullmatch(name)]
    for index in sorted(words, key=lambda index: -rows[index]):
        if 3 * rows[index] < rows[other := usual.setdefault(loosely(names[index]), index)]:
            table.refuse(
                label == index,
                f"'{names[index]}' looks like the {noun} '{names[other]}'. Spell it alike, or rename it.",
            )


def _once_each(
    table: DataTable, keys: Keys, run: Array, clock: Array, values: dict[str, Array], notices: list[str] | None
) -> Array:
    order = np.lexsort((clock, run))
    repeat = np.flatnonzero((np.diff(run[order]) == 0) & (np.diff(clock[order]) == 0))
    first, second, kept = order[repeat], order[repeat + 1], np.delete(order, repeat)
    differ = np.zeros(len(repeat), bool)
    for value in values.values():
        differ |= (value[first] != value[second]) & ~(np.isnan(value[first]) & np.isnan(value[second]))
    if not differ.any():
        return kept
    first, second = first[differ], second[differ]
    more = f", as do {len(first) - 1:,} more pairs" if len(first) > 1 else ""
    clash = (
        f"{table.where([first[0], second[0]])} give different values at the same "
        f"{'time' if keys.time else 'step'}, {clock[first[0]]:.15g}{more}."
    )
    if notices is None:
        raise InputError(f"{clash} Remove one.")
    if sign := _sign_of_several(table, run, values, first, second, kept):
        raise InputError(
            f"{clash} They look like several runs or targets, since {sign}. Name the column that tells them apart "
            "'run' (--column run=HEADER), keep one row for each time, or score them as many targets with --cutoff."
        )
    notices.append(f"{clash} The last row counts.")
    return kept


def _sign_of_several(
    table: DataTable, run: Array, values: dict[str, Array], first: Array, second: Array, kept: Array
) -> str:
    """Why the rows `second` are not just later words on the instants of the rows `first`, if they are not."""
    if header := table.find(*TRACK):
        identity, names = table.labels(header)
        if 2 * len(names) <= len(table) and (identity[first] != identity[second]).all():
            return f"they differ in '{header}'"
    if len(first) < 2:
        return ""
    place = np.argsort(np.argsort(run, kind="stable"))  # in the file, without the other runs' rows
    if np.median(place[second] - place[first]) > 1:
        return "the clock starts again"
    if len(first) >= 2 * len(kept) and not len(first) % len(kept):
        return f"each time has {len(first) // len(kept) + 1} rows"
    same_run = np.diff(run[kept]) == 0
    for name, value in values.items():
        if table.find(name) and not fold(name).startswith("cov_") and name != "mode":
            apart, moves = (
                each[np.isfinite(each)] for each in (value[second] - value[first], np.diff(value[kept])[same_run])
            )
            if apart.size and moves.size and np.median(np.abs(apart)) > 2 * np.quantile(np.abs(moves), 0.9):
                return f"they are further apart in '{name}' than one time is from the next"
    return ""


def spread(values: Array, cell: Array | None, shape: tuple[int, int], fill: float = np.nan) -> Array:
    """(row,) as (run, step). `cell` is each row's flat index, -1 for nowhere; None if they fill it in order."""
    if cell is None:
        return values.reshape(shape)
    flat = np.full(shape[0] * shape[1] + 1, fill, values.dtype)
    flat[cell] = values
    return flat[:-1].reshape(shape)


def check_size(name: str, runs: int, steps: int, rows: int) -> None:
    """Runs are padded to the longest, which must not take far more room than the rows do."""
    limits.refuse_above(limits.STEPS, steps, f"{name}, steps in a run")
    what = f"{name}: its {runs:,} runs differ too much in length; split the file. Runs times the longest run"
    limits.refuse_above(max(20 * rows, 20_000_000), runs * steps, what)


def usual_interval(run: Array, clock: Array) -> float:
    """The median time between a run's rows, or 0 if no run has two."""
    every = max(1, len(clock) // 100_000) | 1
    intervals = (clock[1::every] - clock[:-1:every])[run[1::every] == run[:-1:every]]
    return float(np.median(intervals)) if intervals.size else 0.0
