"""The one scoring path, for simulated and for recorded data. It asks each registered scorer in turn.

`observe` each block, `plan` from the first batch, `total` each batch, add the totals in order, `finish`.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from trackeval import limits
from trackeval.data import BATCH, Block
from trackeval.metrics.catalogue import SCORERS, scorer
from trackeval.metrics.scores import Finished
from trackeval.metrics.settings import Settings
from trackeval.metrics.values import Additive, AnyPart, Data

__all__ = ["Finished", "Observed", "Plan", "Settings", "Totals", "finish", "observe", "plan", "score_blocks", "total"]

Observed = dict[str, Any]  # one filter on one block, by scorer


class Plan(Data):
    settings: Settings
    by_scorer: dict[str, AnyPart | None]


class Totals(Additive):
    by_scorer: dict[str, AnyPart]


def observe(settings: Settings, block: Block, estimates: Any) -> Observed:
    applying = [name for name in SCORERS if scorer(name).applies(settings, block, estimates)]
    return {name: scorer(name).observe(settings, block, estimates) for name in applying}


def _seen_by(name: str, batch: dict[str, list[Observed]]) -> dict[str, list[Any]]:
    return {label: [block[name] for block in blocks] for label, blocks in batch.items() if name in blocks[0]}


def plan(settings: Settings, first: dict[str, list[Observed]]) -> Plan:
    plans = {name: scorer(name).plan(settings, seen) for name in SCORERS if (seen := _seen_by(name, first))}
    return Plan(settings=settings, by_scorer=plans)


def total(plan: Plan, batch: dict[str, list[Observed]]) -> Totals:
    settings, plans = plan.settings, plan.by_scorer.items()
    return Totals(by_scorer={name: scorer(name).total(settings, own, _seen_by(name, batch)) for name, own in plans})


def finish(plan: Plan, totals: Totals, run_numbers: Sequence[int | str] | None = None) -> Finished:
    """`run_numbers` are the names of runs 0, 1, ..., where a file gave them others."""
    finished, numbers = Finished(), run_numbers or range(limits.RUNS)
    for name, own in plan.by_scorer.items():
        finished += scorer(name).finish(plan.settings, own, totals.by_scorer[name], numbers)
    return finished


def score_blocks(
    settings: Settings,
    blocks: Iterable[tuple[Block, Mapping[str, Any]]],
    run_numbers: Sequence[int | str] | None = None,
) -> Finished:
    """The whole path in one process. No block may straddle a multiple of BATCH runs."""
    planned: Plan | None = None
    totals: Totals | None = None
    for _, pairs in groupby(blocks, lambda pair: pair[0].first_run // BATCH):
        batch: dict[str, list[Observed]] = {}
        for block, by_label in pairs:
            for label, estimates in by_label.items():
                batch.setdefault(label, []).append(observe(settings, block, estimates))
        planned = planned or plan(settings, batch)
        latest = total(planned, batch)
        totals = totals + latest if totals else latest
    assert planned and totals, "there is at least one block"
    return finish(planned, totals, run_numbers)
