"""Scoring files of many targets, by the path that simulated studies take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackeval.data import Array, Block, Tracks
from trackeval.errors import InputError
from trackeval.io.components import Components
from trackeval.io.estimates import EstimateColumns, EstimateRows, estimate_columns, mode_codes
from trackeval.io.names import as_given, fold
from trackeval.io.objects import EXISTENCE, IDENTITY, as_tracks, holds_many, read_objects
from trackeval.io.rows import KeyedRows, check_size
from trackeval.metrics import scoring
from trackeval.metrics.sets.settings import EXISTS, SetSettings
from trackeval.metrics.sets.suggestion import no_cutoff
from trackeval.metrics.values import Layout
from trackeval.metrics.window import Window
from trackeval.results.record import Origin, Record
from trackeval.study.scored.frames import Instants, TrueLives, in_scans, refuse_scattered_tracks
from trackeval.study.scored.inputs import Sources
from trackeval.study.scored.runs import on_runs_of, origin_of, parts_of, repeated_for

_BLOCK_ROWS = 400_000
# One recording is cut into blocks of time. Fewer or shorter blocks than these give no interval.
_MOST_BLOCKS, _FEWEST_BLOCKS, _SHORTEST_BLOCK = 20, 5, 10


@dataclass(frozen=True)
class SetRequest:
    name: str
    layout: Layout
    sets: SetSettings | None  # None is refused, with a cut-off that suits the data
    modes: Sequence[str] = ()
    window: str = "all"
    max_gap: float | None = None
    covariance: bool = True


class Framed(NamedTuple):
    """One tracker and the truth, in the same frames."""

    targets: Tracks
    tracks: Tracks
    times: Array  # (step,) of the first run
    lengths: Array  # (run,)
    notices: list[str]

    def blocks(self, label: str) -> Iterator[tuple[Block, dict[str, Tracks]]]:
        runs = len(self.lengths)
        size = max(1, _BLOCK_ROWS * runs // (len(self.targets.mean) + len(self.tracks.mean) + runs * len(self.times)))
        for part in parts_of(runs, size):
            block = Block.of_targets(part.start, self.times, self.targets.part(part), self.lengths[part])
            yield block, {label: self.tracks.part(part)}


def are_many(sources: Sources) -> bool:
    state = sources.components.names
    tracks = sources.estimates.values()
    return holds_many(sources.truth, True, state) or any(holds_many(table, False, state) for table in tracks)


def score_sets(sources: Sources, request: SetRequest) -> Record:
    """The record's origin holds only the hash of the truth."""
    components, position = sources.components, request.layout.position()
    notes = sources.notes
    values, modes = components.read(sources.truth), tuple[str, ...]()
    if sources.truth.find("mode"):
        values["mode"], modes = mode_codes(sources.truth, request.modes)
    truth = read_objects(sources.truth, True, EstimateColumns(values, components.names, {}, modes, notes), position)
    given = {}
    for label, table in sources.estimates.items():
        columns = estimate_columns(table, components, modes, covariance=request.covariance)
        given[label] = read_objects(table, False, columns, position)
    truth = replace(truth, rows=repeated_for(truth.rows, [each.rows for each in given.values()], notes))
    by_time = _by_time([truth.rows, *(each.rows for each in given.values())])
    at, followed = _instants(truth.rows, by_time, truth.names), truth.names is not None
    lives = TrueLives(
        truth.rows.name, at, truth.rows.values[IDENTITY], followed, request.max_gap, _numbered(truth.rows, at)
    )
    notes += lives.notes
    framed = {label: _framed(truth, lives, each, components, by_time) for label, each in given.items()}
    if not request.sets:
        raise no_cutoff([(each.targets, each.tracks) for each in framed.values()], request.layout)

    layout, runs = request.layout.model_copy(update={"modes": modes}), len(truth.rows.runs)
    numbers, sets, filters = as_given(truth.rows.runs), request.sets, {}
    if runs == 1:
        sets = sets.model_copy(update={"block_edges": _block_edges(list(framed.values()), lives, request, layout)})
        if not sets.block_edges:
            notes.append(f"One recording needs {_FEWEST_BLOCKS * _SHORTEST_BLOCK} frames to give intervals.")
    for label, each in framed.items():
        settings = scoring.Settings(layout=layout, runs=runs, steps=len(each.times), window=request.window, sets=sets)
        finished = scoring.score_blocks(settings, each.blocks(label), numbers)
        filters[label] = finished.filters[label]
        filters[label].notices[:0] = each.notices
        notes += finished.notes
    if len({tuple(each.lengths) for each in framed.values()}) > 1:
        notes.append("The trackers have different numbers of frames. Each is scored in its own, and steps count those.")
    return Record(
        kind="score",
        name=request.name,
        runs=runs,
        steps=max(len(each.times) for each in framed.values()),
        layout=layout,
        filters=filters,
        origin=_origin(truth.rows, at),
        notes=list(dict.fromkeys(notes)),
    )


def _by_time(tables: list[KeyedRows]) -> bool:
    """Whether frames go by the column of times, or else by that of steps."""
    timed, stepped = (
        [rows for rows in tables if len(rows.run) and getattr(rows, key) is None] for key in ("time", "step")
    )
    if timed and stepped:
        raise InputError(
            f"{timed[0].name} has only steps and {stepped[0].name} only times. Give both the same, or map one with "
            "--column time=HEADER."
        )
    return not timed


def _instants(rows: KeyedRows, by_time: bool, names: tuple[str, ...] | None) -> Instants:
    clock = rows.time if by_time else rows.step
    at = Instants(rows.run, np.empty(0) if clock is None else clock)
    if (np.diff(at.time)[np.diff(at.run) == 0] < 0).any():
        raise InputError(f"{rows.name}: its steps and its times are in different orders. Remove one of the columns.")
    return in_scans(at, rows.values[IDENTITY]) if names else at


def _numbered(rows: KeyedRows, at: Instants) -> bool:
    """Whether its steps count its times one by one."""
    if rows.step is None:
        return False
    return bool((np.diff(rows.step) == at.are_new()[1:])[np.diff(at.run) == 0].all())


def _framed(
    truth: EstimateRows, lives: TrueLives, given: EstimateRows, components: Components, by_time: bool
) -> Framed:
    notices = given.notices
    rows = on_runs_of(truth.rows, given.rows, notices)
    rows = rows.where(np.argsort(rows.run, kind="stable"))
    at, identity = _instants(rows, by_time, given.names), rows.values[IDENTITY]
    if given.names is not None:
        refuse_scattered_tracks(rows.name, at, identity)
    frames = lives.frames_for(rows.name, at, _numbered(rows, at), notices)
    lengths = np.bincount(frames.run)
    runs, steps = len(lengths), int(lengths.max())
    check_size(rows.name, runs, steps, len(frames.run))
    number = np.arange(len(frames.run)) + np.repeat(np.arange(runs) * steps - np.cumsum(lengths) + lengths, lengths)

    frame, located = lives.in_frames(frames)
    periods = components.angles | dict.fromkeys(components.place[:1], 360.0)
    values = {name: located.between(truth.rows.values[name], periods.get(name)) for name in components.names}
    values |= {name: located.nearest(value) for name, value in truth.rows.values.items() if name not in values}
    targets = as_tracks(runs, steps, number[frame], values, truth, components.place)

    frame = frames.find(at, lives.slack)
    kept = (frame >= 0) & (identity >= 0)
    values = {name: value[kept] for name, value in rows.values.items()}
    if unlikely := np.count_nonzero(values.get(EXISTENCE, np.empty(0)) < EXISTS):
        notices.append(f"{unlikely:,} rows have an existence below {EXISTS}, and do not count as tracks.")
    if not kept.any():
        notices.append("There are no tracks, so every target is missed.")
    tracks = as_tracks(runs, steps, number[frame[kept]], values, given, components.place)
    times = frames.time[: lengths[0]]
    times = np.append(times, times[-1] + (lives.usual or 1) * np.arange(1, steps - len(times) + 1))
    return Framed(targets, tracks, times, lengths, notices)


def _block_edges(framed: list[Framed], lives: TrueLives, request: SetRequest, layout: Layout) -> tuple[float, ...]:
    """They divide the truth's times, so that they are the same for every tracker."""
    windows = [each.times[Window.parse(request.window, layout, len(each.times)).steps] for each in framed]
    times = lives.clock.time
    if request.window != "all":
        times = times[(times >= max(each[0] for each in windows)) & (times <= min(each[-1] for each in windows))]
    blocks = min(_MOST_BLOCKS, min(map(len, [times, *windows])) // _SHORTEST_BLOCK)
    if blocks < _FEWEST_BLOCKS:
        return ()
    firsts = np.arange(1, blocks) * len(times) // blocks
    return tuple((times[firsts - 1] + times[firsts]) / 2)


def _origin(truth: KeyedRows, at: Instants) -> Origin:
    names = sorted(truth.values, key=fold)
    columns = *at, *(truth.values[name] for name in names)
    return origin_of([*map(fold, names)], [np.asarray(each, float) for each in columns])
