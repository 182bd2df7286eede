"""A whole study, from runs to a record."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trackeval.errors import InputError
from trackeval.metrics import blunders, threads
from trackeval.metrics.catalogue import describe
from trackeval.models.python_functions import untraced_notices
from trackeval.models.streams import SHORT
from trackeval.results.origin import stamp
from trackeval.results.precision import Precision
from trackeval.results.record import Record, SampleRun
from trackeval.study import blocks, room
from trackeval.study.checkpoints import Checkpoints
from trackeval.study.checks import cross_checks
from trackeval.study.compiling import compile_measures
from trackeval.study.definition import Study
from trackeval.study.extra_runs import judge_tails, run_on
from trackeval.study.look_ahead import looks_ahead
from trackeval.study.rate import rates, swept
from trackeval.study.references import references
from trackeval.study.sample import sample_run
from trackeval.study.streaming import Execution, OnProgress, accumulate
from trackeval.study.workers import Workers

# Enough to see a blunder in.
_INSPECTED_RUNS, _OPENING = 4, slice(SHORT)


def run(study: Study, workers: Workers, progress: Path | None, on_progress: OnProgress) -> Record:
    scenario = study.scenario
    record = Record(
        kind="run",
        name=scenario.name,
        description=scenario.description,
        runs=study.runs,
        steps=scenario.steps,
        layout=study.settings.layout,
        filters={},
        origin=stamp(**study.recipe()),
    )
    on_progress("Compiling", 0, 1)
    compiling = compile_measures(study, workers)
    optimum = room.planned(study)
    study = study if isinstance(optimum, str) else replace(study, optimum=optimum)
    saved = Checkpoints(progress, study)
    if done := saved.load("result", Record):  # an earlier case of a sweep
        return done
    execution = Execution(study, workers, saved, on_progress)
    record.sample, blunders_seen = _inspect(study)

    # A brief study's further work starts at once, since it needs no progress shown or saved.
    at_once = study.brief and workers.count > 1 and not workers.cluster
    further = Execution(study, workers) if at_once else execution
    jobs: list[Any] = [partial(run_on, further), partial(swept, further, {}), partial(references, study)]
    extra_runs, sweep, bounded = map(threads.beside, jobs) if at_once else jobs
    record.cross_checks = cross_checks(study)
    list(compiling)
    on_progress("Compiling", 1, 1)
    accumulated = accumulate(execution)
    finished = accumulated.finished()
    found = sweep() if at_once else swept(execution, finished.filters)
    on_progress("Further checks", 0, 1)
    bounds, shown = bounded(), extra_runs()
    for label, rate in rates(study, found, finished.filters).items():
        scores = finished.filters[label] + rate
        scores.notices += blunders_seen.get(label, [])
        scores.seconds_per_step = accumulated.seconds_per_step[label]
        record.filters[label] = scores
    record.extra_runs = judge_tails(study, shown, record.filters) if shown else None
    for each in study.filters:
        scores = record.filters[each.label]
        scores.looks_ahead = looks_ahead(study, each)
        scores.notices += each.spec.notices(
            each.model, {name: measure.value for name, measure in scores.measures.items()}
        )
    record.references = [room.concluded(optimum, finished.optimum, record.filters, study.runs), *bounds]
    on_progress("Further checks", 1, 1)
    record.grid, record.grid_sweep, record.notes = finished.grid, finished.grid_sweep, finished.notes + _notes(study)
    saved.save("result", record)
    return record


def runs_for(precision: Precision, study: Study, most: int, workers: Workers, on_progress: OnProgress) -> int:
    """The runs that reach a precision, starting from the study's. The result is then an ordinary study of that many."""
    if most < study.runs:
        raise InputError(f"max_runs: {most:,} is below the {study.runs:,} runs to start from.")
    cross_checks(study)  # before the long part; the study itself then finds them done
    while study.runs < most:
        if describe(precision.metric).section in ("rate", "optimum"):
            raise InputError(
                f"precision: {precision.metric} comes from the first 10,000 runs at most, so more cannot narrow it."
            )
        scores = accumulate(Execution(study, workers, on_progress=on_progress)).finished().filters
        needed = precision.runs_needed(scores, study.runs)
        if needed <= study.runs:
            break
        # A fifth more than seems needed, so that one more round is usually the last.
        study = replace(study, runs=min(most, -(-needed * 12 // 1000) * 100))
    return study.runs


def _inspect(study: Study) -> tuple[SampleRun | None, dict[str, list[str]]]:
    """The start of a run to draw, and the usual blunders that the user's own trackers show."""
    own = [each.label for each in study.filters if each.spec.user_code]
    block = study.simulator.opening.block(0, min(study.runs, _INSPECTED_RUNS if own else 1)).part(steps=_OPENING)
    filters = [replace(each, model=each.model.during(_OPENING)) for each in study.filters]
    estimates = {each.label: blocks.track(each, block).estimates() for each in filters}
    if block.targets:  # the set measures draw a run of their own
        return None, {}
    angles = study.settings.layout.angles
    found = {k: blunders.notices(block.truth, estimates[k].mean, block.state, block.times, angles) for k in own}
    return sample_run(study, block, estimates), found


def _notes(study: Study) -> list[str]:
    scenario, models = study.scenario, [study.simulator.model, *(each.model for each in study.filters)]
    notes = [f"Source of the scenario: {scenario.source}"] if scenario.source else []
    if scenario.choices:
        notes.append(f"Not from the source, but chosen for this scenario: {' '.join(scenario.choices)}")
    if unscored := [name for name in scenario.state if name not in scenario.scored]:
        notes.append(f"Only {', '.join(scenario.scored)} are scored, and not {', '.join(unscored)}.")
    notes += dict.fromkeys(note for model in models for note in untraced_notices(model))
    return notes + (scenario.truth.recording.notes if scenario.truth.recording else [])
