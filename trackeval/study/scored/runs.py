"""Matching the runs of truth and estimates, and laying rows out as (run, step)."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from trackeval.data import BATCH, Array
from trackeval.errors import InputError
from trackeval.io.columns import UNNAMED_RUN
from trackeval.io.names import in_order, listed, loosely
from trackeval.io.rows import KeyedRows, check_size
from trackeval.results.fingerprint import Fingerprint
from trackeval.results.record import Origin
from trackeval.study.definition import Span


@dataclass(frozen=True)
class Places:
    """Where rows go in a (run, step) array."""

    cell: Array | None  # (row,) flat index, as `spread` takes it
    shape: tuple[int, int]
    times: Array | None  # (step,), if the runs share a clock


def places(name: str, run: Array, clock: Array, runs: int) -> Places:
    """Runs that share a clock line up by it. Runs with clocks of their own line up from their first rows."""
    starts = np.searchsorted(run, np.arange(runs + 1, dtype=run.dtype))
    lengths = np.diff(starts)
    longest = int(lengths.max())
    check_size(name, runs, longest, len(run))
    if (lengths == longest).all() and (clock.reshape(runs, -1) == clock[:longest]).all():
        return Places(None, (runs, longest), clock[:longest])
    times = np.unique(clock)
    if len(times) == longest or (len(times) <= 4 * longest and len(run) > 1.5 * len(times)):
        return Places(run.astype(int) * len(times) + np.searchsorted(times, clock), (runs, len(times)), times)
    place = np.arange(len(run)) - np.repeat(starts[:-1], lengths)
    return Places(run.astype(int) * longest + place, (runs, longest), None)


def repeated_for(truth: KeyedRows, estimates: list[KeyedRows], notes: list[str]) -> KeyedRows:
    """One trajectory with no run column is the truth of every run that the estimates have."""
    runs = in_order({run for each in estimates if each.keys.run for run in each.runs})
    if truth.keys.run or not runs:
        return truth
    check_size(truth.name, len(runs), len(truth.run), max(len(each.run) for each in estimates))
    if len(runs) > 1:
        notes.append(f"{truth.name} has no runs, so it serves as the truth of all {len(runs):,}.")
    step, time = (None if key is None else np.tile(key, len(runs)) for key in (truth.step, truth.time))
    values = {name: np.tile(value, len(runs)) for name, value in truth.values.items()}
    run = np.repeat(np.arange(len(runs), dtype=np.int32), len(truth.run))
    return replace(truth, runs=tuple(runs), run=run, step=step, time=time, values=values)


def on_runs_of(truth: KeyedRows, rows: KeyedRows, notices: list[str]) -> KeyedRows:
    """The rows with the truth's numbering of runs, and without runs that the truth lacks."""
    if rows.runs == truth.runs or not len(rows.run):
        return replace(rows, runs=truth.runs)
    ranges = f"{truth.name} has {_describe(truth)}, and {rows.name} has {_describe(rows)}."
    if rows.keys.run is None or UNNAMED_RUN in (rows.keys.run, truth.keys.run):
        if len(rows.runs) != len(truth.runs):
            raise InputError(f"{ranges} Give both the same runs, in a column 'run' (--column run=HEADER).")
        return replace(rows, runs=truth.runs)
    place = {run: index for index, run in enumerate(truth.runs)}
    if len(alike := {loosely(run): index for run, index in place.items()}) == len(place):  # 007 is 7
        spellings = Counter(map(loosely, rows.runs))
        place |= {run: alike[key] for run in rows.runs if (key := loosely(run)) in alike and spellings[key] == 1}
    numbers = np.array([place.get(run, -1) for run in rows.runs], np.int32)
    if (numbers < 0).all():
        raise InputError(f"{ranges} No run is in both. Name the runs alike.")
    unknown = [run for run in rows.runs if run not in place]
    # Scoring each run against its neighbour's truth would give numbers, all of them wrong.
    if unknown and {truth.runs[0], rows.runs[0]} == {"0", "1"} and len(rows.runs) <= len(truth.runs):
        raise InputError(f"{ranges} One seems to count from 0 and the other from 1. Number the runs alike.")
    if unknown:
        notices.append(f"Not scored, since the truth has no such run: {named_runs(unknown)}.")
    return replace(rows, runs=truth.runs, run=numbers[rows.run]).where(numbers[rows.run] >= 0)


def parts_of(runs: int, size: int) -> list[slice]:
    """Blocks of at most that many runs, none of which straddles two batches."""
    return [slice(first, first + count) for batch in Span(0, runs).cut(BATCH) for first, count in batch.cut(size)]


def origin_of(heading: object, columns: list[Array]) -> Origin:
    """What identifies the scored truth, however its file was laid out. It lets two results be paired by run."""
    digest = hashlib.sha256(repr(heading).encode())
    for column in columns:
        digest.update(np.ascontiguousarray(column).data)
    return Origin(data_hash=digest.hexdigest()[:16], fingerprint=Fingerprint.of(columns))


def named_runs(runs: list[str]) -> str:
    """'run 0', which cannot be taken for a count of none."""
    return f"run{'s' * (len(runs) > 1)} {listed(runs, 5)}"


def _describe(rows: KeyedRows) -> str:
    if rows.keys.run is None:
        return "no run column"
    if len(rows.runs) == 1:
        return f"the one run {rows.runs[0]}"
    return f"{len(rows.runs):,} runs, {rows.runs[0]} to {rows.runs[-1]}"
