"""The work on one block of runs: simulate, track and observe."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from time import perf_counter, thread_time
from typing import Any, NamedTuple, Self

import numpy as np

from trackeval.data import Block, Estimates, Tracks, components
from trackeval.errors import InputError
from trackeval.metrics import scoring, threads
from trackeval.metrics.values import Data, Stored
from trackeval.study.definition import Span, Study
from trackeval.study.rounding import resolved_block
from trackeval.trackers.resolve import Filter


class Tracked(Data):
    """The fields of `Estimates`, or of `Tracks`, in a form that can be saved; and the time that they took."""

    many: bool
    arrays: dict[str, Stored]
    extras: dict[str, Stored]
    others: dict[str, int | str | tuple[str, ...] | dict[int, str] | None]
    seconds: float

    @classmethod
    def of(cls, found: Estimates | Tracks, seconds: float) -> Self:
        arrays = {name: value for name, value in vars(found).items() if isinstance(value, np.ndarray)}
        others = {name: value for name, value in vars(found).items() if name not in arrays}
        extras = others.pop("extras", {})
        return cls(many=isinstance(found, Tracks), arrays=arrays, extras=extras, others=others, seconds=seconds)

    def estimates(self) -> Any:
        fields: dict[str, Any] = self.arrays | self.others
        return Tracks(**fields) if self.many else Estimates(**fields, extras=self.extras)


class Seen(NamedTuple):
    observed: scoring.Observed
    seconds_per_step: float


@cache
def _processor_clock() -> Callable[[], float]:
    """The thread's own time, unless that goes in ticks too long to time a block by: on Windows, of 15.6 ms."""
    started = thread_time()
    while (now := thread_time()) == started:
        pass
    return thread_time if now - started < 1e-3 else perf_counter


def track(filter: Filter, block: Block, observations: int = 1) -> Tracked:
    clock = _processor_clock() if filter.compiled else perf_counter  # the others may work in another process
    started = clock()
    estimates = filter.track(block.given, block.first_run, observations)
    seconds = clock() - started
    have, want = estimates.state, block.state
    if lacking := [name for name in want if name not in have and name not in filter.zeros]:
        raise InputError(
            f"{filter.label}: it estimates {', '.join(have)}, and not {', '.join(lacking)}. Name what every filter"
            " estimates with --score, or with the scenario's key `score`."
        )
    covariance = None if estimates.covariance is None else components(estimates.covariance, have, want, axes=2)
    mean = components(estimates.mean, have, want)
    return Tracked.of(replace(estimates, mean=mean, covariance=covariance, state=want), seconds)


def warm_seconds_per_step(filter: Filter, block: Block) -> float:
    """In a study, fresh memory costs as much as a small filter does, and the order of the filters decides who pays."""
    seconds = []
    for _ in range(3):
        tracked = track(filter, block)  # held during the next call, so that its memory is then used again
        seconds.append(tracked.seconds)
    return min(seconds) / (len(block.truth) * len(block.times))


def track_slow(study: Study, labels: list[str], span: Span, observations: int) -> dict[str, Tracked]:
    """The part of a block that is worth a process of its own."""
    block = study.simulator.block(*span, observations)
    return {each.label: track(each, block, observations) for each in study.slow if each.label in labels}


def observe(study: Study, span: Span, ready: dict[str, Tracked]) -> dict[str, Seen]:
    """Runs the filters whose estimates are not `ready`."""
    block = resolved_block(study.simulator, *span)
    if study.optimum:
        block = study.optimum.added_to(block)

    def seen(filter: Filter) -> Seen:
        tracked = ready.get(filter.label) or track(filter, block)
        observed = scoring.observe(study.settings, block, tracked.estimates())
        return Seen(observed, tracked.seconds / (span.runs * study.scenario.steps))

    # The costliest filter tends to be listed last, and should start first.
    filters = study.filters[::-1]
    return dict(zip((each.label for each in filters), threads.each(seen, filters), strict=True))
