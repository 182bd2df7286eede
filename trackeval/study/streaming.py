"""Streaming a study's runs into totals. Batches are added in order, so the workers cannot change a number."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from operator import add
from statistics import median
from time import monotonic
from typing import Any, TypeVar

from trackeval import limits
from trackeval.metrics import scoring, threads
from trackeval.metrics.values import Data
from trackeval.study import blocks, checkpoints
from trackeval.study.blocks import Seen, Tracked
from trackeval.study.checkpoints import Checkpoints
from trackeval.study.definition import Span, Study
from trackeval.study.workers import Workers
from trackeval.study.workers import workers as open_workers
from trackeval.trackers.own.inputs import Input

T = TypeVar("T")

_BRIEF_SECONDS = 0.1  # a compiled filter whose block takes less is timed again
_TASKS, _MOST_TOGETHER = 1_000, 16

# Told the stage, how much of it is done, and how much there is.
OnProgress = Callable[[str, int, int], object]


def silently(stage: str, done: int, total: int) -> None:
    pass


class Accumulated(Data):
    plan: scoring.Plan
    totals: scoring.Totals
    batches: int
    seconds_per_step: dict[str, float]

    def finished(self) -> scoring.Finished:
        return scoring.finish(self.plan, self.totals)


class _Ready(Data):
    by_label: dict[str, Tracked]


@dataclass(frozen=True)
class Execution:
    """How a study is run, as against what it is."""

    study: Study
    workers: Workers = field(default_factory=Workers)
    saved: Checkpoints = field(default_factory=Checkpoints)
    on_progress: OnProgress = silently

    @property
    def batch_workers(self) -> Workers:
        """Those that can each hold a batch at the same time."""
        return self.workers.within(limits.BATCH_BYTES // self.study.batch_bytes)

    def on_one_machine(self, task: Callable[..., T], *arguments: Any) -> T:
        """Runs `task(execution, *arguments)`: on a cluster, wholly there, unless slow filters need spreading out."""
        if self.workers.cluster and not self.study.slow:
            (result,) = self.workers.processes(task, [(Execution(self.study), *arguments)])
            return result
        return task(self, *arguments)

    def spread(self, workers: Workers, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """As `workers.processes`, for tasks that may call the user's trackers."""
        self.saved.note(_inputs(self.study))
        if any(each.pace.carries_state for each in self.study.own.values()):
            workers = Workers()
        return map(self._noted, workers.processes(_with_inputs, ((self.study, task, each) for each in arguments)))

    def _noted(self, answer: tuple[T, set[Input]]) -> T:
        self.saved.note(answer[1])
        return answer[0]

    def each_block(
        self, task: Callable[[Span, dict[str, Any]], T], labels: list[str], spans: list[Span], observations: int
    ) -> Iterator[T]:
        """`task(span, ready)`, given the slow filters' estimates. The cores are busy with those where there are any."""
        ready = self._slow_estimates(labels, spans, observations)
        if self.study.slow:
            return (task(*pair) for pair in zip(spans, ready, strict=True))
        return threads.in_order(task, spans, ready)

    def _slow_estimates(self, labels: list[str], spans: list[Span], observations: int) -> Iterator[dict[str, Any]]:
        """For each span, what the slow filters among `labels` make of it: saved earlier, or from the workers."""
        labels = [each.label for each in self.study.slow if each.label in labels]
        if not labels:
            yield from ({} for _ in spans)
            return
        names = {span: f"runs-{span.first}-{observations}" for span in spans}
        missing = dict.fromkeys(span for span in spans if not self.saved.has(names[span]))
        workers = self.workers if len(missing) > 1 else Workers()
        fresh = self.spread(workers, blocks.track_slow, [(self.study, labels, span, observations) for span in missing])
        for span in spans:
            if ready := self.saved.load(names[span], _Ready):
                yield ready.by_label
                continue
            again = (self.study, labels, span, observations)  # where what was saved is damaged
            by_label = next(fresh if span in missing else self.spread(Workers(), blocks.track_slow, [again]))
            self.saved.save(names[span], _Ready(by_label=by_label))
            yield by_label
        next(fresh, None)  # lets joblib finish


def _inputs(study: Study) -> set[Input]:
    return {each for tracker in study.own.values() for each in tracker.inputs()}


def _with_inputs(study: Study, task: Callable[..., T], arguments: tuple[Any, ...]) -> tuple[T, set[Input]]:
    return task(*arguments), _inputs(study)


def accumulate(execution: Execution) -> Accumulated:
    study, batches = execution.study, execution.study.batches()
    so_far = execution.saved.load("totals", Accumulated) or _begin(execution)
    # A very long study adds several up on the worker, or taking their totals in would hold a large cluster back.
    together = min(max(len(batches) // _TASKS, 1), _MOST_TOGETHER)
    rest = [batches[first : first + together] for first in range(so_far.batches, len(batches), together)]
    if len(rest) < execution.workers.count and (study.slow or not execution.workers.cluster):
        later: Iterator[scoring.Totals] = (_later_batches(execution, so_far.plan, each) for each in rest)
    else:
        workers = execution.batch_workers
        each_on = execution if workers == Workers() else Execution(study)
        later = execution.spread(workers, _later_batches, ((each_on, so_far.plan, each) for each in rest))

    if not study.brief:
        execution.saved.save("totals", so_far)
    last_saved = monotonic()
    for totals in later:
        so_far.totals, so_far.batches = so_far.totals + totals, min(so_far.batches + together, len(batches))
        if monotonic() - last_saved >= 5 * checkpoints.QUIET_SECONDS or so_far.batches == len(batches):
            execution.saved.save("totals", so_far)
            last_saved = monotonic()
        execution.on_progress("Runs", sum(batches[so_far.batches - 1]), study.runs)
    execution.on_progress("Runs", study.runs, study.runs)
    return so_far


def _begin(execution: Execution) -> Accumulated:
    """A long study starts in a worker, which goes on with its code loaded and its memory in hand."""
    study, workers = execution.study, execution.batch_workers
    if study.slow or workers.cluster or not 1 < workers.count < len(study.batches()):
        return execution.on_one_machine(_first_batch)
    execution.on_progress("Runs", 0, study.runs)
    (first,) = workers.processes(_first_batch_on_threads, [(study, execution.workers.count)])
    return first


def _first_batch_on_threads(study: Study, count: int) -> Accumulated:
    with open_workers(count, None) as workers:
        return _first_batch(Execution(study, workers))


def _first_batch(execution: Execution) -> Accumulated:
    """It fixes the grid, the window and the typical error for all the others."""
    seen = _observe(execution, execution.study.batches()[0])
    observed = _observations(seen)
    plan = scoring.plan(execution.study.settings, observed)
    totals = scoring.total(plan, observed)
    seconds = {} if execution.study.for_tails else _seconds_per_step(execution.study, seen)
    return Accumulated(plan=plan, totals=totals, batches=1, seconds_per_step=seconds)


def _seconds_per_step(study: Study, seen: dict[str, list[Seen]]) -> dict[str, float]:
    span, seconds = study.blocks(study.batches()[0])[0], {}
    block = cache(lambda: study.simulator.block(*span))
    for each in study.filters:
        times = [part.seconds_per_step for part in seen[each.label]]
        # The fastest block has not paid for compiling, nor shared its core.
        seconds[each.label] = min(times) if each.compiled else median(times)
        brief = min(times) * span.runs * study.scenario.steps < _BRIEF_SECONDS
        if each.compiled and brief and not study.scenario.targets:  # those spend their time on association
            seconds[each.label] = blocks.warm_seconds_per_step(each, block())
    return seconds


def _later_batches(execution: Execution, plan: scoring.Plan, batches: list[Span]) -> scoring.Totals:
    return reduce(add, (scoring.total(plan, _observations(_observe(execution, each))) for each in batches))


def _observe(execution: Execution, batch: Span) -> dict[str, list[Seen]]:
    study = execution.study
    spans, labels = study.blocks(batch), [each.label for each in study.filters]
    parts = execution.each_block(partial(blocks.observe, study), labels, spans, 1)
    seen: dict[str, list[Seen]] = {label: [] for label in labels}
    for span, part in zip(spans, parts, strict=True):
        for label in labels:
            seen[label].append(part[label])
        execution.on_progress("Runs", sum(span), study.runs)
    return seen


def _observations(seen: dict[str, list[Seen]]) -> dict[str, list[scoring.Observed]]:
    return {label: [part.observed for part in parts] for label, parts in seen.items()}
