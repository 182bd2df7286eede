"""What a kind of measure provides: a `Metric` that describes each of its numbers, and a `Scorer` that computes them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from trackeval.data import Array, Block, Estimates
from trackeval.metrics.scores import Finished, Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.values import Additive, AnyPart, Part

Seen = TypeVar("Seen")
Planned = TypeVar("Planned", bound=Part | None)
Summed = TypeVar("Summed", bound=Part)
Better = Literal["lower", "higher", "nearer"]


@dataclass(frozen=True)
class Metric:
    """All that the report, the ranking, tuning and the gate know about a measure."""

    title: str
    explanation: str
    better: Better | None = None  # "nearer" to `target`; None is shown, but not ranked or gated
    unit: str = ""
    target: float = 0.0
    lowest: float = 0.0  # with `highest`, the values that it can take
    highest: float = math.inf
    margin: str = "off"  # the gate's default, as `--margin` takes it
    section: str = "other"  # of the report
    headline: int = 0  # its place in the first table; 0 leaves it out
    role: Literal["accuracy", "information", "credibility", "completeness"] | None = None  # in the verdict
    robust: str = ""  # the metric that stands in where this one has a heavy tail
    excess: str = ""  # the metric that says how far the square of this one lies above the optimum's
    ranked_by: str = ""  # the metric that is ranked and gated in its place, as a perfect filter does not show 0
    rests_on: str = ""  # the metric with which this one, in dB, compares every run, and whose tail it thus shares
    percent: bool = False  # shown as a percentage
    state_unit: bool = False  # it has the unit of the components that its suffix names
    squared: bool = False  # or rather the square of that unit
    on_position: bool = False  # where there is no suffix, it has the unit of the position, and not of the whole state
    summed: bool = False  # a sum over runs, which grows with their number
    definition: str = ""  # for a paper, in LaTeX and the symbols of `report/methods/measured.py`; else the explanation
    on_grid: bool = False  # it counts cells, so rounding can move it

    @property
    def counts_failures(self) -> bool:
        return self.summed and self.role == "completeness"

    @np.errstate(divide="ignore", invalid="ignore")
    def offset(self, value: Array | float) -> Array:
        """The signed distance from the target. Around a target of 1, half is as far off as double."""
        return np.log(np.divide(value, self.target)) if self.target else np.asarray(value)

    def badness(self, value: float) -> float:
        """Less is better."""
        if self.better == "nearer":
            return abs(float(self.offset(value)))
        return -value if self.better == "higher" else value


def share(title: str, explanation: str, better: Better | None, percent: bool = True, **more: Any) -> Metric:
    return Metric(title, explanation, better, highest=1.0, percent=percent, **more)


def signed(title: str, explanation: str, better: Better | None, unit: str = "", **more: Any) -> Metric:
    return Metric(title, explanation, better, unit, lowest=-math.inf, **more)


def in_section(section: str, **metrics: Metric) -> dict[str, Metric]:
    return {name: replace(metric, section=section) for name, metric in metrics.items()}


class Scorer(Generic[Seen, Planned, Summed]):
    """Measures that are computed together, while runs stream through.

    A batch is up to 10,000 runs: for each filter's label, what `observe` made of each of its blocks, in order.
    """

    # By name. `rmse` also describes `rmse.position`, unless that has an entry of its own.
    metrics: dict[str, Metric]

    def applies(self, settings: Settings, block: Block, estimates: Any) -> bool:
        """By default, to one target."""
        return isinstance(estimates, Estimates)

    def observe(self, settings: Settings, block: Block, estimates: Any) -> Seen:
        """What to keep of one filter on one block."""
        raise NotImplementedError

    def plan(self, settings: Settings, first: dict[str, list[Seen]]) -> Planned | None:
        """What the first batch settles for all the others, such as a grid."""
        return None

    def total(self, settings: Settings, plan: Planned, batch: dict[str, list[Seen]]) -> Summed:
        """Totals by group of runs. Those of consecutive batches are added with `+`."""
        raise NotImplementedError

    def finish(self, settings: Settings, plan: Planned, totals: Summed, run_numbers: Sequence[int | str]) -> Finished:
        """`run_numbers` are the names of runs 0, 1, ..."""
        raise NotImplementedError


class ByFilter(Additive):
    filters: dict[str, AnyPart | None]


class FilterScorer(Scorer[Seen, None, ByFilter]):
    """Measures that need no plan, and see each filter on its own."""

    def total_of(self, settings: Settings, blocks: list[Seen]) -> Part | None:
        """One filter's totals. By default, each of its blocks has been made into totals already."""
        return reduce(add, blocks)  # type: ignore[return-value]

    def scores(self, settings: Settings, label: str, totals: Any, run_numbers: Sequence[int | str]) -> Scores:
        raise NotImplementedError

    def total(self, settings: Settings, plan: None, batch: dict[str, list[Seen]]) -> ByFilter:
        return ByFilter(filters={label: self.total_of(settings, blocks) for label, blocks in batch.items()})

    def finish(self, settings: Settings, plan: None, totals: ByFilter, run_numbers: Sequence[int | str]) -> Finished:
        return Finished(filters={k: self.scores(settings, k, own, run_numbers) for k, own in totals.filters.items()})
