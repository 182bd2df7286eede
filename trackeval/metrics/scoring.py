"""The one scoring path, for simulated and for recorded data.

`observe` each block, `plan` from the first ensemble, `total` each ensemble, add the totals in order, `finish`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from trackeval.data import ENSEMBLE, Array, Block, Estimates
from trackeval.metrics import accuracy, curves, innovations, rows
from trackeval.metrics.classification import modes
from trackeval.metrics.information import measures as information
from trackeval.metrics.information import samples
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.summary import Grid, GridSweep
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums, added
from trackeval.metrics.values import Data, Measure

__all__ = ["Finished", "Observed", "Plan", "Settings", "Totals", "finish", "observe", "plan", "score_blocks", "total"]


@dataclass(frozen=True)
class Observed:
    """One filter on one block."""

    own: rows.Rows
    perfect: rows.Rows | None
    by_run: dict[str, Array]
    first_failure: tuple[int, str] | None
    called: modes.Observed | None
    sampled: tuple[Samples, Samples] | None  # of truth and of the estimates


class Plan(Data):
    settings: Settings
    filters: dict[str, accuracy.Plan]
    informed: information.Plan | None


class Totals(Data):
    own: dict[str, Sums]
    shared: dict[str, Sums]  # on the rows that all filters have, for those filters where that differs
    called: dict[str, modes.Totals]
    first_failures: dict[str, tuple[int, str]]
    informed: information.Totals | None

    def __add__(self, other: "Totals") -> "Totals":
        first, second = self.own | self.shared, other.own | other.shared
        return Totals(
            own=added(self.own, other.own),
            shared={label: first[label] + second[label] for label in self.shared | other.shared},
            called=added(self.called, other.called),
            first_failures=other.first_failures | self.first_failures,
            informed=self.informed + other.informed if self.informed and other.informed else None,
        )


class Finished(Data):
    filters: dict[str, Scores]
    grid: Grid | None = None
    grid_sweep: GridSweep | None = None
    notes: list[str] = []


def observe(settings: Settings, block: Block, estimates: Estimates) -> Observed:
    own, perfect, failed = rows.observe(settings, block, estimates)
    failed[[run - block.first_run for run in estimates.failures]] = True
    first_failure = None
    if failed.any():
        run = block.first_run + int(failed.argmax())
        first_failure = run, estimates.failures.get(run, "no estimate")
    inside = settings.parsed_window().inside(block)
    sampled = None
    if settings.information:
        steps = settings.sampled_steps()
        sampled = samples.of_truth(block, steps), samples.of_estimates(estimates, steps)
    by_run = innovations.observe(estimates, inside) | {"failed_runs": failed}
    called = modes.observe(settings.layout, block, estimates, inside.T)
    return Observed(own, perfect, by_run, first_failure, called, sampled)


def _samples(ensemble: dict[str, list[Observed]]) -> tuple[Samples, dict[str, Samples]]:
    pairs = {label: [part.sampled for part in parts if part.sampled] for label, parts in ensemble.items()}
    truth = samples.join([truth for truth, _ in next(iter(pairs.values()))])
    return truth, {label: samples.join([mine for _, mine in parts]) for label, parts in pairs.items()}


def plan(settings: Settings, first: dict[str, list[Observed]]) -> Plan:
    filters = {label: accuracy.plan(settings, [part.own for part in parts]) for label, parts in first.items()}
    informed = None
    if settings.information:
        informed = information.plan(settings.grid, settings.layout, settings.alpha, *_samples(first))
    return Plan(settings=settings, filters=filters, informed=informed)


def total(plan: Plan, ensemble: dict[str, list[Observed]]) -> Totals:
    totals = Totals(own={}, shared={}, called={}, first_failures={}, informed=None)
    blocks = {label: [part.own for part in parts] for label, parts in ensemble.items()}
    first_run = next(iter(blocks.values()))[0].first_run
    for label, parts in ensemble.items():
        perfect = [part.perfect for part in parts if part.perfect]
        by_run = innovations.total([part.by_run for part in parts], first_run)
        totals.own[label] = accuracy.total(plan.settings, plan.filters[label], blocks[label], perfect) + by_run
        if called := [part.called for part in parts if part.called]:
            totals.called[label] = modes.total(called)
        if failures := [part.first_failure for part in parts if part.first_failure]:
            totals.first_failures[label] = failures[0]
    # A filter with no estimates at all would leave the others nothing to share.
    answering = {label: parts for label, parts in blocks.items() if plan.filters[label].typical}
    for label, narrowed in accuracy.shared_rows(answering).items():
        totals.shared[label] = accuracy.total(plan.settings, plan.filters[label], narrowed, [])
    if plan.informed:
        totals.informed = information.total(plan.informed, first_run, *_samples(ensemble))
    return totals


def finish(plan: Plan, totals: Totals, run_numbers: Sequence[int] | None = None) -> Finished:
    """`run_numbers` are the names of runs 0, 1, ..., where a file gave them others."""
    finished = Finished(filters={}, notes=_notes(plan))
    informed = {}
    if plan.informed and totals.informed:
        informed = information.finish(plan.informed, totals.informed)
        finished.grid, finished.grid_sweep = plan.informed.grid, plan.informed.grid_sweep
    for label, sums in totals.own.items():
        numbers = range(sums.count("runs")) if run_numbers is None else run_numbers
        scores = informed.get(label, Scores()) | _accuracy(plan, totals, label, numbers)
        finished.filters[label] = scores | _modes(plan.settings, totals.called.get(label))
    return finished


def _accuracy(plan: Plan, totals: Totals, label: str, numbers: Sequence[int]) -> Scores:
    settings, own, sums = plan.settings, plan.filters[label], totals.own[label]
    scores = accuracy.finish(settings, own, sums, numbers)
    if label in totals.shared:
        for name, measure in accuracy.finish(settings, own, totals.shared[label], numbers).measures.items():
            if name != "nci_floor":
                scores.measures[name].shared = measure
    scores.measures["coverage"] = sums.ratio("rows", "wanted", "no row of the truth is in the window")
    scores.measures["failed_runs"] = sums.whole("failed_runs", "")
    scores.measures |= innovations.finish(sums, settings.parameters.get(label))
    for worst in scores.worst_runs:
        worst.run = int(numbers[worst.run])
    if label in totals.first_failures:
        run, reason = totals.first_failures[label]
        scores.first_failure = f"run {numbers[run]}: {reason}"
    return scores


def _modes(settings: Settings, totals: modes.Totals | None) -> Scores:
    if totals is not None:
        return modes.finish(settings.layout, totals)
    reason = "needs true modes, and estimates of the same modes"
    if len(settings.layout.modes) < 2:
        reason = "the truth has fewer than two modes"
    return Scores(measures={"mode_error": Measure(note=reason)})


def _notes(plan: Plan) -> list[str]:
    settings, window, notes = plan.settings, plan.settings.parsed_window(), []
    if settings.window != "all":
        notes.append(f"Measures are taken over the window '{settings.window}'.")
    if window.peak:
        peaks = ", ".join(f"step {part.window[1]} for {label}" for label, part in plan.filters.items())
        notes.append(f"The peak of {window.peak} is at {peaks}. Only error and credibility are taken there.")
    if window.modes and settings.information:
        notes.append("The information measures count all modes, whatever the window.")
    if (stride := curves.stride(settings.steps)) > 1:
        notes.append(f"Each point of a curve pools {stride:,} steps, and carries the number of the last.")
    return notes


def score_blocks(
    settings: Settings,
    blocks: Iterable[tuple[Block, dict[str, Estimates]]],
    run_numbers: Sequence[int] | None = None,
) -> Finished:
    """The whole path in one process. No block may straddle a multiple of ENSEMBLE runs."""
    planned: Plan | None = None
    totals: Totals | None = None
    for _, pairs in groupby(blocks, lambda pair: pair[0].first_run // ENSEMBLE):
        ensemble: dict[str, list[Observed]] = {}
        for block, by_label in pairs:
            for label, estimates in by_label.items():
                ensemble.setdefault(label, []).append(observe(settings, block, estimates))
        planned = planned or plan(settings, ensemble)
        latest = total(planned, ensemble)
        totals = totals + latest if totals else latest
    assert planned and totals, "there is at least one block"
    return finish(planned, totals, run_numbers)
