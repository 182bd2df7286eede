"""A table of estimates: its state, covariance and mode columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array, Estimates
from trackeval.errors import InputError
from trackeval.io.columns import describe
from trackeval.io.components import Components
from trackeval.io.matching import match_rows, tolerance
from trackeval.io.names import fold, in_order, listed, loosely, spell, split_unit
from trackeval.io.rows import KeyedRows, find_keys, order_rows, spread
from trackeval.io.table import DataTable, read_table

_EXTRA = re.compile(r"extra_\w{1,60}")
_QUIET = re.compile(r"n?cv(?![a-z])|constant.?vel|straight|cruise|uniform|steady|quiet|hold|still|nominal|low", re.I)


@dataclass(frozen=True)
class EstimateRows:
    rows: KeyedRows
    state: tuple[str, ...]
    covariance: dict[tuple[int, int], str]  # place in the matrix -> name among the values; empty for none
    modes: tuple[str, ...]
    notices: list[str]
    names: tuple[str, ...] | None = None  # with many targets, of their identities

    def arrange(self, cell: Array | None, shape: tuple[int, int]) -> "Arranged":
        return Arranged(self, {name: spread(value, cell, shape) for name, value in self.rows.values.items()})


@dataclass(frozen=True)
class Arranged:
    """Each column as (run, step). Matrices are put together for a few runs at a time."""

    source: EstimateRows
    values: dict[str, Array]

    def mean(self, runs: slice) -> Array:
        return stack([self.values[name][runs] for name in self.source.state])

    def estimates(self, runs: slice = slice(None)) -> Estimates:
        source, size = self.source, len(self.source.state)
        mean = self.mean(runs)
        covariance = probabilities = None
        if source.covariance:
            zero = np.broadcast_to(0.0, mean.shape[:2])
            names = [source.covariance.get(place) for place in np.ndindex(size, size)]
            covariance = stack([self.values[name][runs] if name else zero for name in names])
            covariance = covariance.reshape(*mean.shape, size)
        if "mode" in self.values and source.modes:
            mode = self.values["mode"][runs]
            probabilities = stack([np.where(np.isnan(mode), np.nan, mode == i) for i in range(len(source.modes))])
        elif source.modes:
            probabilities = stack([self.values[f"p {mode}"][runs] for mode in source.modes])
        further = [name for name in self.values if _EXTRA.fullmatch(name) and name not in source.state]
        extras = {name.removeprefix("extra_"): self.values[name][runs] for name in further}
        return Estimates(mean, covariance, probabilities, source.state, source.modes, extras=extras)


def stack(columns: Sequence[Array]) -> Array:
    """(run, step) arrays as (run, step, column), stored with runs innermost as the measures like them."""
    runs, steps = columns[0].shape
    stacked = np.empty((steps, len(columns), runs))
    for place, column in enumerate(columns):
        stacked[:, place] = column.T
    return np.moveaxis(stacked, -1, 0)


class EstimateColumns(NamedTuple):
    """In the order of the table's rows. The fields are those of `EstimateRows`."""

    values: dict[str, Array]
    state: tuple[str, ...]
    covariance: dict[tuple[int, int], str]
    modes: tuple[str, ...]
    notices: list[str]

    def of(self, rows: KeyedRows, names: tuple[str, ...] | None = None) -> EstimateRows:
        return EstimateRows(rows, self.state, self.covariance, self.modes, self.notices, names)

    def ordered(self, table: DataTable, last_counts: bool = True) -> EstimateRows:
        keys = find_keys(table, self.state)
        return self.of(order_rows(table, keys, self.values, self.notices if last_counts else None))


def estimate_columns(
    table: DataTable,
    components: Components,
    modes: Sequence[str] = (),
    others: Sequence[str] = (),
    covariance: bool = True,
) -> EstimateColumns:
    """`modes` give the spelling of mode names. `others` are columns known not to be probabilities."""
    state, values = components.names, components.read(table)
    notices = [
        f"The column '{name}' is empty, so no row has an estimate. To score the others, list them with --state."
        for name in state
        if len(table) and table.is_empty(name) and not all(map(table.is_empty, state))
    ]
    places = _covariance(table, components, values, notices) if covariance and len(table) else {}
    own = _modes(table, modes, {table.find(name) for name in (*state, *others)}, values, notices)
    extras = [name for name in table.names if _EXTRA.fullmatch(name) and name not in state and table.is_numeric(name)]
    values |= {name: table.numbers(name) for name in extras[: limits.EXTRAS]}
    return EstimateColumns(values, state, places, own, notices)


def covariance_header(table: DataTable, a: str, b: str) -> str | None:
    theirs = [table.renamed.get(name) or table.find(name) or name for name in (a, b)]
    spellings = [split_unit(each)[0] for each in theirs], (a, b), [describe(each).name for each in theirs]
    return table.find(*(f"cov_{first}_{second}" for first, second in spellings))


def _covariance(
    table: DataTable, components: Components, values: dict[str, Array], notices: list[str]
) -> dict[tuple[int, int], str]:
    state = components.names
    pairs = product(enumerate(state), repeat=2)
    given = {(i, j): name for (i, a), (j, b) in pairs if (name := covariance_header(table, a, b))}
    read = {name: components.covariance(table, name, (state[i], state[j]), values) for (i, j), name in given.items()}
    if all(np.isnan(value).all() for value in read.values()):
        return {}
    if lacking := [f"cov_{name}_{name}" for i, name in enumerate(state) if (i, i) not in given]:
        notices.append(f"The covariance is not used, since {table.name} lacks {listed(lacking)}.")
        return {}
    values |= read
    places = {(j, i): name for (i, j), name in given.items()} | given
    if zero := [f"cov_{state[i]}_{state[j]}" for j in range(len(state)) for i in range(j) if (i, j) not in places]:
        notices.append(f"Taken as 0, since {table.name} lacks them: {listed(zero)}.")
    return places


def mode_codes(table: DataTable, known: Sequence[str]) -> tuple[Array, tuple[str, ...]]:
    """The column 'mode' as indices into its names, NaN where it is empty."""
    codes, labels = table.labels("mode")
    commonest = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(labels)), kind="stable")
    limits.refuse_above(4 * limits.MODES, len(labels), f"{table.name}, different values of 'mode'")
    spelled = [respell(label, [*known, *(labels[i] for i in commonest)], known) for label in labels]
    names = mode_order(set(spelled), known)
    limits.refuse_above(limits.MODES, len(names), f"{table.name}, modes")
    return np.array([*map(names.index, spelled), np.nan])[codes], names


def mode_order(modes: Iterable[str], known: Sequence[str] = ()) -> tuple[str, ...]:
    """An order that owes nothing to a file's layout. The first mode is the one that is no manoeuvre."""
    ordered = sorted(in_order(modes), key=lambda mode: not _QUIET.match(mode))
    return (*(mode for mode in known if mode in ordered), *(mode for mode in ordered if mode not in known))


def respell(mode: str, spellings: Sequence[str], exact: Sequence[str] = ()) -> str:
    """The first spelling of the same mode, whatever its letter case, unless it is one of `exact`."""
    return mode if mode in exact else next((name for name in spellings if loosely(name) == loosely(mode)), mode)


def _modes(
    table: DataTable, known: Sequence[str], taken: set[str | None], values: dict[str, Array], notices: list[str]
) -> tuple[str, ...]:
    headers = [name for name in table.names if fold(name).startswith("p_") and name[2:] and name not in taken]
    read = {respell(name[2:], known, known): table.numbers(name) for name in headers if table.is_numeric(name)}
    if any(mode in known for mode in read) and not are_probabilities(read.values()):
        read = {mode: value for mode, value in read.items() if mode in known}
    if len(read) == 1 and len(known) == 2 and (mode := next(iter(read))) in known and (read[mode] < 1).any():
        read[known[1 - known.index(mode)]] = 1 - read[mode]
    if any(np.isfinite(value).any() for value in read.values()):
        if are_probabilities(read.values()):
            limits.refuse_above(limits.MODES, len(read), f"{table.name}, modes")
            values |= {f"p {mode}": value for mode, value in read.items()}
            return mode_order(read, known)
        notices.append(f"Not used as mode probabilities, since they do not add up to 1: {listed(headers)}.")
    if not table.find("mode"):
        return ()
    codes, names = mode_codes(table, known)
    if names:
        values["mode"] = codes
    return names


def are_probabilities(columns: Iterable[Array]) -> bool:
    """Judged by most rows, so that a tracker that goes wrong in a few is still scored."""
    total = np.sum([value[:: max(1, len(value) // 10_000) | 1] for value in columns], axis=0)
    total = total[np.isfinite(total)]
    return not total.size or bool(np.mean(np.abs(total - 1) < 0.05) >= 0.5)


def read_estimates(path: Any, state: Sequence[str], runs: Array, times: Array, modes: Sequence[str] = ()) -> Estimates:
    """What a program wrote for these runs and times, which are (step,) or (run, step).

    The result's `state` is the part of `state` that the file has. A row that it lacks is NaN.
    """
    table = read_table(path, name="the estimates", state=state)
    found = estimate_columns(table, state_in(table, state), modes).ordered(table, last_counts=False)
    frame = frames_asked(table, found.rows, runs, times)
    if len(np.unique(frame)) < len(frame):
        raise InputError(f"{table.name} has two rows for one step of a run. Write one.")
    return found.arrange(frame, (len(runs), np.shape(times)[-1])).estimates()


def state_in(table: DataTable, state: Sequence[str]) -> Components:
    if have := tuple(name for name in state if table.find(name) or not len(table)):
        return Components.as_written(have)
    raise InputError(f"{table.name} has none of the columns {listed(state)}. It has: {listed(table.names)}.")


def frames_asked(table: DataTable, rows: KeyedRows, runs: Array, times: Array) -> Array:
    """For each row that a program wrote, its place among the runs and steps that it was given."""
    shape = len(runs), np.shape(times)[-1]
    places = {spell(run): place for place, run in enumerate(np.asarray(runs).tolist())}
    if rows.keys.run is None and len(rows.run) and shape[0] > 1:
        raise InputError(f"{table.name} has no column 'run', and there are {shape[0]:,} runs. Copy it from the input.")
    if rows.keys.run and (unknown := [run for run in rows.runs if loosely(run) not in places]):
        raise InputError(
            f"{table.name} has runs that were not asked for: {listed(unknown)}. Copy 'run' from the input."
        )
    run = np.array([places.get(loosely(label), 0) for label in rows.runs], int)[rows.run]
    asked_run = np.repeat(np.arange(shape[0]), shape[1])
    if rows.step is None and rows.time is not None:
        what, clock, asked = "time", rows.time, np.broadcast_to(times, shape).ravel()
    else:
        what, asked = "step", np.tile(np.arange(1.0, shape[1] + 1), shape[0])
        clock = rows.place + 1.0 if rows.step is None else rows.step
    real = np.flatnonzero(np.isfinite(asked))
    slack = tolerance(asked_run[real], asked[real], share=1e-2)  # programs print times with few digits
    match = match_rows(asked_run[real], asked[real], run, clock, slack)
    if (stray := np.flatnonzero(match < 0)).size:
        raise InputError(
            f"{table.name} has the {what} {clock[stray[0]]:.15g}, which is not in the input. "
            f"Copy '{what}' from the input; steps count from 1."
        )
    return real[match]
