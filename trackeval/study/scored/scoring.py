"""Scoring results made elsewhere, by the path that simulated studies take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from trackeval.data import BATCH, GROUPS, Block, Estimates, components
from trackeval.io.names import as_given, fold, listed
from trackeval.metrics import blunders, scoring
from trackeval.metrics.information import grid, rate, samples
from trackeval.metrics.information.grid import GridRequest
from trackeval.metrics.information.summary import Grid
from trackeval.metrics.values import Layout, Measure, jackknife, measured
from trackeval.results.record import Origin, Record, SampleRun
from trackeval.study.scored.clocks import Aligned, TruthArrays, align, clock_of, lay_out
from trackeval.study.scored.failures import FailedRuns
from trackeval.study.scored.geometry import check_guessed_angles, in_metres
from trackeval.study.scored.inputs import Inputs
from trackeval.study.scored.runs import origin_of, parts_of, repeated_for

_BLOCK_ROWS = 80_000
_DRAWN_STEPS = 2000
_NO_RATE = "needs the tracker itself, to run it again with more observations"


@dataclass(frozen=True)
class Request:
    name: str
    layout: Layout
    grid: GridRequest
    window: str = "all"
    alpha: float = 1.0
    max_gap: float | None = None
    failures: dict[str, dict[int, str]] = field(default_factory=dict)  # by filter, as `Estimates` has them
    loss_distance: float | None = None


def score_inputs(inputs: Inputs, request: Request) -> Record:
    """The record's origin holds only what identifies the truth."""
    notes = inputs.notes
    rows = repeated_for(inputs.truth, [each.rows for each in inputs.estimates.values()], notes)
    truth = lay_out(rows)
    periods = inputs.components.angles | dict.fromkeys(inputs.components.place[:1], 360.0)
    aligned = {label: align(rows, truth, each, request.max_gap, periods) for label, each in inputs.estimates.items()}
    check_guessed_angles(inputs.components, aligned.values())
    truth, aligned = in_metres(inputs.components, truth, aligned)
    numbers = as_given(rows.runs)
    clocks = _by_clock(aligned)
    # The grid comes from the truth as given, whatever the filters' clocks.
    fixed = None if all(each.truth is truth for each in aligned.values()) else _grid(truth, request)
    parts = [_score(clock, request, fixed, rows.runs, numbers) for clock in clocks]
    scores = {label: each for part in parts for label, each in part.filters.items()}
    if len(clocks) > 1:
        notes.append(
            "The filters have different clocks. Each is scored at its own times, on one grid, and steps count "
            "its own estimates. Differences are paired by run, but not by instant."
        )
    return Record(
        kind="score",
        name=request.name,
        runs=len(rows.runs),
        steps=max(each.truth.places.shape[1] for each in aligned.values()),
        layout=request.layout,
        filters={label: scores[label] for label in aligned},
        origin=_origin(inputs, len(rows.runs)),
        grid=fixed if fixed and parts[0].grid else parts[0].grid,
        grid_sweep=parts[0].grid_sweep if len(parts) == 1 else None,
        sample=_sample(aligned, request.layout, numbers),
        notes=list(dict.fromkeys(notes + [note for part in parts for note in part.notes])),
    )


def _by_clock(aligned: dict[str, Aligned]) -> list[dict[str, Aligned]]:
    clocks: list[dict[str, Aligned]] = []
    for label, each in aligned.items():
        for clock in clocks:
            other = next(iter(clock.values())).truth
            if other is each.truth or np.array_equal(other.times, each.truth.times, equal_nan=True):
                clock[label] = each
                break
        else:
            clocks.append({label: each})
    return clocks


def _grid(truth: TruthArrays, request: Request) -> Grid:
    block = truth.block(request.layout.state, slice(0, BATCH))
    return grid.choose(request.grid, request.layout, samples.of_truth(block, samples.sampled_steps(len(block.times))))


def _score(
    aligned: dict[str, Aligned],
    request: Request,
    fixed: Grid | None,
    names: tuple[str, ...],
    numbers: Sequence[int | str],
) -> scoring.Finished:
    """Filters that share a clock."""
    truth, state = next(iter(aligned.values())).truth, request.layout.state
    runs, steps = truth.places.shape
    cells = request.grid
    if fixed:
        scales = dict(zip(fixed.components, fixed.scales, strict=True))
        cells = cells.model_copy(update={"d_max": fixed.d_max, "scales": scales})
    settings = scoring.Settings(
        layout=request.layout,
        runs=runs,
        steps=steps,
        grid=cells,
        window=request.window,
        alpha=request.alpha,
        loss_distance=request.loss_distance,
    )
    failures = {
        label: FailedRuns(each.has_rows, names, request.failures.get(label, {})) for label, each in aligned.items()
    }

    def blocks() -> Iterator[tuple[Block, dict[str, Estimates]]]:
        for part in parts_of(runs, max(64, _BLOCK_ROWS // steps)):
            block = truth.block(state, part)
            given = {label: each.estimates.estimates(part) for label, each in aligned.items()}
            yield block, {label: failures[label].checked(block, each) for label, each in given.items()}

    finished = scoring.score_blocks(settings, blocks(), numbers)
    for label, scores in finished.filters.items():
        each = aligned[label]
        scores.measures |= rate.undefined(_NO_RATE).measures
        if each.seconds and each.seconds[1].any():
            scores.measures["coverage"] = _share_of_time(each.seconds[0] * ~failures[label].failed, each.seconds[1])
        scores.notices[:0] = _blunders(each, request.layout) + each.estimates.source.notices + failures[label].notices()
    return finished


def _share_of_time(covered: np.ndarray, whole: np.ndarray) -> Measure:
    groups = np.arange(len(whole)) % GROUPS
    totals = (np.bincount(groups, seconds) for seconds in (covered, whole))
    value, left_out = jackknife(lambda part, all_: np.minimum(part / all_, 1).round(12), *totals)
    coverage = measured(float(value), left_out, "")
    coverage.remark("of the truth's whole time")
    return coverage


def _blunders(aligned: Aligned, layout: Layout) -> list[str]:
    first, state = int(aligned.has_rows.argmax()), layout.state
    part = slice(first, first + blunders.RUNS)
    truth, mean = aligned.truth.block(state, part).truth, aligned.estimates.mean(part)
    times = aligned.truth.places.times if aligned.estimates.source.rows.time is not None else None
    found = blunders.notices(truth, mean, state, times, layout.angles)
    with np.errstate(over="ignore"):
        error = mean - truth
    exact = (error == 0).sum(axis=(0, 1)) >= np.maximum(np.isfinite(error).sum(axis=(0, 1)), 5)
    if exact.any() and not exact.all():
        found.append(
            f"Exactly equal to the truth: {listed([name for name, same in zip(state, exact, strict=True) if same])}. "
            "If that is not part of the state, leave it out with --state."
        )
    return found


def _sample(aligned: dict[str, Aligned], layout: Layout, numbers: Sequence[int | str]) -> SampleRun:
    """The first run that most filters have. Filters on other clocks than the first are drawn at its times."""
    run = int(np.sum([each.has_rows for each in aligned.values()], axis=0).argmax())
    one = slice(run, run + 1)
    truth = max(aligned.values(), key=lambda each: each.has_rows[run]).truth
    block, times = truth.block(layout.state, one), truth.times_of(run)
    shown = np.flatnonzero(np.isfinite(times))
    shown = shown[:: -(-len(shown) // _DRAWN_STEPS) or 1]
    sample = SampleRun(run=numbers[run], times=times[shown], truth=block.truth[0, shown])
    sample.modes = None if block.modes is None else block.modes[0, shown]

    def drawn(values: np.ndarray, at: np.ndarray) -> np.ndarray:
        known = np.isfinite(at)
        columns = [np.interp(times[shown], at[known], column, np.nan, np.nan) for column in values[0, known].T]
        return np.column_stack(columns)

    for label, each in aligned.items():
        estimates, at = each.estimates.estimates(one), each.truth.times_of(run)
        for name, period in layout.angles.items():
            angle = estimates.mean[0, :, layout.state.index(name)]
            angle[np.isfinite(angle)] = np.unwrap(angle[np.isfinite(angle)], period=period)
        mean = drawn(estimates.mean, at)
        error = np.nan_to_num(mean - sample.truth)
        sample.means[label] = mean - (error - layout.wrap(error.copy()))  # angles in the same turn as the truth's
        for name, values in estimates.extras.items():
            sample.extras.setdefault(name, {})[label] = drawn(values[..., None], at)[:, 0]
        if estimates.mode_probabilities is not None and set(estimates.modes) <= set(layout.modes):
            chances = components(estimates.mode_probabilities, estimates.modes, layout.modes)
            sample.mode_probabilities[label] = drawn(chances, at)
    return sample


def _origin(inputs: Inputs, runs: int) -> Origin:
    truth = inputs.truth
    names = sorted(truth.values, key=fold)
    clock = clock_of(truth) if inputs.stamps is None else inputs.stamps
    heading = runs, [*map(fold, names)], [*map(fold, inputs.modes)]
    return origin_of(heading, [truth.lengths, clock, *(truth.values[name] for name in names)])
