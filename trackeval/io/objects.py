"""A table of many targets or tracks: any number of rows at a time, told apart by an identity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from trackeval.data import Array, Tracks
from trackeval.errors import InputError
from trackeval.io.columns import TRACK
from trackeval.io.estimates import Arranged, EstimateColumns, EstimateRows, estimate_columns, frames_asked, state_in
from trackeval.io.names import fold
from trackeval.io.rows import find_keys, keyed_rows, refuse_misspelt
from trackeval.io.table import DataTable, read_table

IDENTITY, EXISTENCE = " identity", " existence"  # among the values, under names that no column has


def identity_header(table: DataTable, truth: bool) -> str | None:
    own = ("target", "target_id") if truth else ("track", "track_id")
    header = table.find(*own, *TRACK)
    if header is None or table.is_empty(header):
        return None
    counts_rows = fold(header) == "id" and len(table.labels(header)[1]) == len(table) > 20
    return None if counts_rows else header


def holds_many(table: DataTable, truth: bool, state: Sequence[str]) -> bool:
    """Whether two identities share an instant."""
    if not (header := identity_header(table, truth)):
        return False
    identity, names = table.labels(header)
    if len(names) < 2 or (2 * len(names) > len(table) and fold(header) not in ("target", "track")):
        return False
    rows = keyed_rows(table, find_keys(table, state), {})
    if (clock := rows.clock) is None:
        return False
    order = np.lexsort((clock, rows.run))
    return bool((_same(order, rows.run, clock) & ~_same(order, identity)).any())


def _same(order: Array, *keys: Array) -> Array:
    """Whether each row is like the one before. NaN is like NaN."""
    pairs = [(key[order[1:]], key[order[:-1]]) for key in keys]
    return np.logical_and.reduce([(a == b) | ((a != a) & (b != b)) for a, b in pairs])


def read_objects(table: DataTable, truth: bool, columns: EstimateColumns, position: Sequence[str]) -> EstimateRows:
    """In order of run, time and identity. A row with no position only marks a frame."""
    keys, values = find_keys(table, columns.state), dict(columns.values)
    if len(table) and not (keys.time or keys.step):
        raise InputError(
            f"{table.name} has no column 'time' or 'step', which many targets need. "
            "Add one, or map it with --column time=HEADER."
        )
    absent = np.logical_or.reduce([np.isnan(values[name]) for name in position])
    if partial := np.count_nonzero(absent & ~np.logical_and.reduce([np.isnan(values[name]) for name in position])):
        columns.notices.append(f"{table.name}: {partial:,} rows lack part of the position, and are left out.")
    if truth:
        for name in columns.state:
            table.refuse(np.isinf(values[name]), f"'{name}' is infinite. Leave the cell empty where there is no truth.")
    elif table.find("existence"):
        chance = values[EXISTENCE] = table.numbers("existence")
        table.refuse((chance < 0) | (chance > 1 + 1e-6), "'existence' is a probability, so it must be from 0 to 1.")
    identity, names = np.zeros(len(table), int), None
    if header := identity_header(table, truth):
        identity, names = table.labels(header)
        table.refuse((identity < 0) & ~absent, f"'{header}' is empty. Fill it in, or remove the row.")
        refuse_misspelt(table, identity, names, "target" if truth else "track")
    values[IDENTITY] = np.where(absent, -1, identity)

    rows = keyed_rows(table, keys, values)
    if (clock := rows.clock) is None:
        return columns.of(rows, ())
    order = np.lexsort((values[position[0]], values[IDENTITY], clock, rows.run))
    again = _same(order, rows.run, clock, values[IDENTITY]) & ~absent[order[1:]]
    if names is None:
        # With no identities, nothing at all or a lone true target can still be followed.
        return columns.of(rows.where(order), ("1",) if absent.all() or (truth and not again.any()) else None)
    if again.any() and (clash := np.flatnonzero(again & ~_same(order, *values.values()))).size:
        first, second = order[clash[0] : clash[0] + 2]
        raise InputError(
            f"{table.where([first, second])}: {header} '{names[identity[first]]}' is there twice at the "
            f"{'time' if keys.time else 'step'} {clock[first]:.15g}, with different values. Remove one, or give it "
            "an identity of its own. If these are separate runs, tell them apart in a column 'run'."
        )
    return columns.of(rows.where(np.delete(order, np.flatnonzero(again))), names)


def as_tracks(
    runs: int, steps: int, frame: Array, values: dict[str, Array], source: EstimateRows, place: tuple[str, ...] = ()
) -> Tracks:
    found = Arranged(source, {name: each[None] for name, each in values.items()}).estimates()  # as one long run
    arrays = {name: each[0] for name, each in vars(found).items() if isinstance(each, np.ndarray)}
    arrays["id"] = None if source.names is None else values[IDENTITY].astype(int)
    arrays["existence"] = values.get(EXISTENCE)
    names = source.names or ()
    return Tracks.of_rows(
        runs, steps, frame, **arrays, state=source.state, modes=source.modes, place=place, names=names
    )


def read_tracks(path: Any, state: Sequence[str], runs: Array, times: Array, modes: Sequence[str] = ()) -> Tracks:
    """What a program wrote for these runs and times. The result's `state` is the part of `state` that the file has."""
    table = read_table(path, name="the estimates", state=state)
    if not len(table):
        return Tracks(len(times), np.zeros(len(runs) * len(times) + 1, int), np.empty((0, len(state))))
    columns = estimate_columns(table, state_in(table, state), modes)
    found = read_objects(table, False, columns, columns.state)
    if found.notices:
        raise InputError(found.notices[0])
    rows = found.rows.where(found.rows.values[IDENTITY] >= 0)
    return as_tracks(len(runs), len(times), frames_asked(table, rows, runs, times), rows.values, found)


def are_sequences(source: Any) -> bool:
    """Whether this is a collection of Stone Soup's tracks or ground-truth paths."""
    if isinstance(source, list | tuple):
        return bool(source) and all(hasattr(each, "states") for each in source)
    return isinstance(source, set | frozenset) or type(source).__name__ == "OrderedSet"


def as_table(sequences: Any, state: Sequence[str], name: str) -> Any:
    """Any other source is returned as it is. Of a track's states at one time, the last counts."""
    if not are_sequences(sequences):
        return sequences
    if not all(hasattr(each, "states") for each in sequences):
        raise InputError(f"{name}: a set must hold Stone Soup's tracks or ground-truth paths.")
    lives = [(str(getattr(each, "id", "")), {s.timestamp: s for s in each.states}) for each in sequences if each.states]
    if not lives:
        return DataTable(name, pa.table({"time": pa.array([], pa.float64())}))
    if any(None in life for _, life in lives):
        raise InputError(f"{name}: a state has no timestamp.")
    # A set has no order and the usual ids are random, so these are numbered as they begin.
    lives.sort(key=lambda life: (min(life[1]), _mean(life[1][min(life[1])]).tolist()))
    ids = [own for own, _ in lives]
    if len(set(ids)) < len(ids) or any(not 0 < len(own) < 32 for own in ids):
        ids = [str(number + 1) for number in range(len(ids))]
    states = [each for _, life in lives for each in life.values()]
    means = [_mean(each) for each in states]
    state = state or [f"x{i + 1}" for i in range(len(means[0]))]
    if (sizes := {len(mean) for mean in means}) != {len(state)}:
        raise InputError(
            f"{name}: its states have {max(sizes - {len(state)})} components, and `state` has {len(state)}. Name "
            "them all in order, as in state=['x', 'vx', 'y', 'vy']."
        )
    columns: dict[str, Any] = {"time": [each.timestamp for each in states]}
    columns["track"] = [own for own, (_, life) in zip(ids, lives, strict=True) for _ in life]
    columns |= dict(zip(state, np.array(means).T, strict=True))
    if any(hasattr(each, "covar") for each in states):
        unknown = np.full((len(state),) * 2, np.nan)
        matrices = np.array([getattr(each, "covar", unknown) for each in states], float)
        columns |= {f"cov_{a}_{b}": matrices[:, i, j] for i, a in enumerate(state) for j, b in enumerate(state)}
    return DataTable(name, pa.table(columns))


def _mean(state: Any) -> Array:
    return np.asarray(getattr(state, "mean", state.state_vector), float).ravel()
