"""Error and credibility together, in one pass over an ensemble."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackeval.metrics import credibility, error, notices
from trackeval.metrics.rows import Ensemble, Rows
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums
from trackeval.metrics.values import Data, student


class Plan(Data):
    """What the first ensemble settles for one filter."""

    window: tuple[int, int]  # step indices, the second excluded
    typical: dict[str, float]  # the median run's mean squared error, by part; empty with no estimates


def _errors(settings: Settings, rows: list[Rows], window: range) -> error.Tally:
    tally = error.Tally(settings.layout, Ensemble(rows, window), settings.steps)
    for chunk in tally.ensemble:
        tally.add(chunk)
    return tally


@np.errstate(all="ignore")
def plan(settings: Settings, rows: list[Rows]) -> Plan:
    window = settings.parsed_window()
    steps = window.steps
    if window.peak:
        steps = _errors(settings, rows, steps).peak(window.peak)
    return Plan(window=(steps.start, steps.stop), typical=_errors(settings, rows, steps).typical())


@np.errstate(all="ignore")
def total(settings: Settings, plan: Plan, rows: list[Rows], perfect: list[Rows]) -> Sums:
    window = range(*plan.window)
    ensemble = Ensemble(rows, window)
    errors = error.Tally(settings.layout, ensemble, settings.steps)
    ratios = credibility.Tally(ensemble, settings.steps)
    for chunk in ensemble:
        errors.add(chunk)
        ratios.add(chunk)
    sums = errors.total(plan.typical) + ratios.total(errors.rows)
    sums.add_runs("runs", np.ones(len(ensemble.runs)), ensemble.runs.start)
    return sums + credibility.floor(Ensemble(perfect, window, ensemble.runs), settings.steps) if perfect else sums


def shared_rows(rows: dict[str, list[Rows]]) -> dict[str, list[Rows]]:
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
def finish(settings: Settings, plan: Plan, sums: Sums, numbers: Sequence[int]) -> Scores:
    scores = error.finish(settings.layout, sums, settings.steps)
    credible = credibility.finish(len(settings.layout.state), sums, settings.steps)
    scores.measures |= credible.measures
    scores.curves |= credible.curves
    notices.flag_heavy_tails(scores, sums.tails, numbers)
    scores.consistency = credibility.consistency(scores, sums, range(*plan.window))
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
