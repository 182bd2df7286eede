"""Error and credibility together, in one pass over a batch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackeval.data import Array, Block, Estimates
from trackeval.metrics import credibility, error, notices, threads
from trackeval.metrics.components import component_errors
from trackeval.metrics.interface import Scorer
from trackeval.metrics.rows import BatchRows, Rows, rows_of, spare_memory
from trackeval.metrics.scores import Finished, Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums
from trackeval.metrics.values import Additive, Data, Part, student


class BlockErrors(NamedTuple):
    own: Rows
    perfect: Rows | None
    failed: Array  # (run,)
    first_failure: tuple[int, str] | None


class ErrorPlan(Data):
    """What the first batch settles for one filter."""

    window: tuple[int, int]  # step indices, the second excluded
    typical: dict[str, float]  # the median run's mean squared error, by part; empty with no estimates


class AccuracyPlan(Part):
    filters: dict[str, ErrorPlan]


class AccuracyTotals(Additive):
    own: dict[str, Sums] = {}
    shared: dict[str, Sums] = {}  # on the rows that all filters have, for those filters where that differs
    first_failures: dict[str, tuple[int, str]] = {}

    def __add__(self, later: "AccuracyTotals") -> "AccuracyTotals":
        added, first, second = super().__add__(later), self.own | self.shared, later.own | later.shared
        added.shared = {label: first[label] + second[label] for label in added.shared}
        return added


class AccuracyScorer(Scorer[BlockErrors, AccuracyPlan, AccuracyTotals]):
    metrics = error.METRICS | credibility.METRICS | {"anees_bounds": credibility.BOUNDS}

    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> BlockErrors:
        own, perfect, failed = rows_of(settings, block, estimates)
        failed[[run - block.first_run for run in estimates.failures]] = True
        run = block.first_run + int(failed.argmax())
        first_failure = (run, estimates.failures.get(run, "no estimate")) if failed.any() else None
        return BlockErrors(own, perfect, failed, first_failure)

    def plan(self, settings: Settings, first: dict[str, list[BlockErrors]]) -> AccuracyPlan:
        return AccuracyPlan(filters={label: _plan(settings, [b.own for b in each]) for label, each in first.items()})

    def total(self, settings: Settings, plan: AccuracyPlan, batch: dict[str, list[BlockErrors]]) -> AccuracyTotals:
        totals, rows = AccuracyTotals(), {label: [block.own for block in blocks] for label, blocks in batch.items()}
        perfect = {label: [block.perfect for block in blocks if block.perfect] for label, blocks in batch.items()}
        own = threads.each(lambda label: _total(settings, plan.filters[label], rows[label], perfect[label]), [*batch])
        for (label, blocks), sums in zip(batch.items(), own, strict=True):
            totals.own[label] = sums
            sums.add_runs("failed_runs", np.concatenate([block.failed for block in blocks]), rows[label][0].first_run)
            if failures := [block.first_failure for block in blocks if block.first_failure]:
                totals.first_failures[label] = failures[0]
        # A filter with no estimates at all would leave the others nothing to share.
        answering = {label: each for label, each in rows.items() if plan.filters[label].typical}
        for label, narrowed in _shared_rows(answering).items():
            totals.shared[label] = _total(settings, plan.filters[label], narrowed, perfect[label])
        return totals

    def finish(
        self, settings: Settings, plan: AccuracyPlan, totals: AccuracyTotals, run_numbers: Sequence[int | str]
    ) -> Finished:
        spare_memory.cache_clear()
        finished = Finished(notes=settings.notes(*_peak_notes(settings, plan)))
        for label, sums in totals.own.items():
            scores = finished.filters[label] = _finish(settings, plan.filters[label], sums, run_numbers)
            if shared := totals.shared.get(label):
                for name, measure in _finish(settings, plan.filters[label], shared, run_numbers).measures.items():
                    scores.measures[name].shared = measure
            scores.measures["coverage"] = sums.ratio("rows", "wanted", "no row of the truth is in the window")
            scores.measures["failed_runs"] = sums.whole("failed_runs", "")
            scores.details.append(component_errors(settings, sums, scores))
            for worst in scores.worst_runs:
                worst.run = run_numbers[int(worst.run)]
            if failure := totals.first_failures.get(label):
                scores.first_failure = f"run {run_numbers[failure[0]]}: {failure[1]}"
        return finished


def _peak_notes(settings: Settings, plan: AccuracyPlan) -> list[str]:
    peak = settings.parsed_window().peak
    peaks = ", ".join(f"step {own.window[1]} for {label}" for label, own in plan.filters.items())
    return [f"The peak of {peak} is at {peaks}. Only error and credibility are taken there."] if peak else []


@np.errstate(all="ignore")
def _plan(settings: Settings, rows: list[Rows]) -> ErrorPlan:
    window = settings.parsed_window()
    steps = window.steps
    if window.peak:
        tally = error.ErrorTally(settings.layout, BatchRows(settings, rows, steps))
        for chunk in tally.batch:
            tally.add(chunk)
        steps = tally.peak(window.peak)
    return ErrorPlan(window=(steps.start, steps.stop), typical=error.typical(settings.layout, rows, steps))


@np.errstate(all="ignore")
def _total(settings: Settings, plan: ErrorPlan, rows: list[Rows], perfect: list[Rows]) -> Sums:
    window = range(*plan.window)
    batch = BatchRows(settings, rows, window)
    errors, ratios = error.ErrorTally(settings.layout, batch), credibility.RatioTally(batch)
    for chunk in batch:
        errors.add(chunk)
        if batch.has_covariance:
            ratios.add(chunk)
    sums = errors.total(plan.typical)
    sums.add_runs("runs", np.ones(len(batch.runs)), batch.runs.start)
    if batch.has_covariance:
        sums += ratios.total("nci", "inclination", "ratios")
    return sums + credibility.floor(BatchRows(settings, perfect, window, batch.runs)) if perfect else sums


def _shared_rows(rows: dict[str, list[Rows]]) -> dict[str, list[Rows]]:
    """For each filter that has rows which another lacks: its rows without those."""
    by_block = zip(*rows.values(), strict=True)
    common = [np.logical_and.reduce([part.counted for part in parts]) for parts in by_block]
    narrowed = {}
    for label, parts in rows.items():
        pairs = list(zip(parts, common, strict=True))
        if not all(np.array_equal(part.counted, counted) for part, counted in pairs):
            narrowed[label] = [replace(part, counted=counted) for part, counted in pairs]
    return narrowed


@np.errstate(all="ignore")
def _finish(settings: Settings, plan: ErrorPlan, sums: Sums, numbers: Sequence[int | str]) -> Scores:
    size = len(settings.layout.state)
    scores = error.finish(settings.layout, sums, settings.steps) + credibility.finish(size, sums, settings.steps)
    notices.flag_heavy_tails(scores, sums.tails, numbers)
    credibility.add_excesses(scores, sums)
    if consistency := credibility.consistency(settings.layout.state, scores, sums, range(*plan.window)):
        scores.details.append(consistency)
    if (window := settings.parsed_window()).peak:
        notices.flag_flat_peak(scores, window)
    # Groups without estimates add degrees of freedom that are not there.
    if student(int(np.count_nonzero(sums.overall["rows"]))) > 1.1 * student(sums.groups()):
        notices.distrust_all(scores, f"only {sums.count('scored')} runs have estimates")
    if lacking := sums.count("wanted") - sums.count("rows"):
        for measure in scores.measures.values():
            if not math.isnan(measure.value):
                measure.remark(f"leaves out the {lacking:,} of {sums.count('wanted'):,} rows with no estimate")
    return scores
