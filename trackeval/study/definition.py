"""What a study is: a scenario, filters, a seed and what to measure."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, tau
from typing import Any, Literal, NamedTuple

from trackeval import limits
from trackeval.data import BATCH, Scans
from trackeval.errors import InputError
from trackeval.metrics.information import grid
from trackeval.metrics.scoring import Settings
from trackeval.metrics.sets.settings import SetSettings
from trackeval.metrics.values import Layout
from trackeval.models.document import Positive, TomlTable, storable
from trackeval.models.scenario import Scenario
from trackeval.models.simulation import Simulator
from trackeval.results.fingerprint import Fingerprint
from trackeval.study.optimum import Optimum
from trackeval.trackers.own import OwnTracker
from trackeval.trackers.resolve import Filter

# Runs to a block. Each divides a batch; the first four fill whole vector lanes.
_BLOCKS = (2000, 400, 80, 16, 4, 1)
_BLOCKS_OF_MANY = (125, 25, 5, 1)  # with many targets, the lanes hold tracks
_SLOW_BLOCK = 80
_FIRST_BATCH_BLOCK = 400  # threads share the blocks of that batch; later ones spend less time in Python if larger
_BLOCK_BYTES = 2**27
_BRIEF_BYTES = 2 * 10**8


class Options(TomlTable):
    """The arguments of `compare` that change what it finds, besides scenario, filters, runs and seed."""

    rate: bool = True
    rate_axis: Literal["observations", "length"] = "observations"
    cross_check: bool = True
    information: bool = True
    optimum: bool | None = None  # by default, where it is cheap
    window: str = "all"
    alpha: Positive = 1.0
    loss_distance: Positive | None = None


class Span(NamedTuple):
    first: int
    runs: int

    def cut(self, size: int) -> list["Span"]:
        end = self.first + self.runs
        return [Span(first, min(size, end - first)) for first in range(self.first, end, size)]


def layout_of(scenario: Scenario) -> Layout:
    return Layout(
        state=scenario.scored,
        modes=() if scenario.truth.recording else scenario.mode_names,
        groups=scenario.groups,
        units={name: unit for name, unit in scenario.units.items() if name in scenario.scored},
        angles={name: tau for name in scenario.angles if name in scenario.scored},
    )


def grid_request_of(scenario: Scenario) -> grid.GridRequest:
    return grid.GridRequest(**scenario.grid.model_dump())


def set_settings_of(scenario: Scenario) -> SetSettings | None:
    if not scenario.targets:
        return None
    if scenario.cutoff is None:
        raise InputError(
            f"{scenario.name}: scoring many targets needs a cut-off: the distance at which a track no longer counts "
            "as a target's. Give the scenario the key `cutoff`, or use --cutoff. Try ten times the sensor's error."
        )
    return SetSettings.of(scenario.cutoff, scenario.order, scenario.switch_cost, scenario.match)


@dataclass(frozen=True)
class Study:
    scenario: Scenario
    filters: list[Filter]
    runs: int
    seed: int
    options: Options
    optimum: Optimum | None = None
    for_tails: bool = False  # only the tails of its errors are wanted, and not its times

    def __post_init__(self) -> None:
        if self.batch_bytes > limits.BATCH_BYTES:
            most = limits.BATCH_BYTES * min(self.runs, BATCH) // self.batch_bytes
            raise InputError(
                f"runs: NCI needs the errors of {min(self.runs, BATCH):,} runs of {self.scenario.steps:,} steps at"
                f" once, which is above the limit of {limits.BATCH_BYTES >> 30} GiB. Use up to {most:,} runs,"
                " or fewer steps or filters."
            )
        object.__setattr__(self, "filters", [each.seeded(self.seed) for each in self.filters])

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the user's object only inside its tracker, and never imports the user's code."""
        return vars(self) | {"filters": [replace(each, target=None) for each in self.filters]}

    @property
    def own(self) -> dict[str, OwnTracker]:
        return {each.label: each.tracker for each in self.filters if isinstance(each.tracker, OwnTracker)}

    @property
    def batch_bytes(self) -> int:
        """Of each filter's error and NEES in each row, which is most of what a batch keeps."""
        rows = min(self.runs, BATCH) * self.scenario.steps * ceil(self.scenario.target_count)
        return rows * len(self.filters) * (len(self.scenario.scored) + 1) * 8

    @property
    def brief(self) -> bool:
        """Whether it takes only seconds."""
        small = self.runs <= BATCH and self.batch_bytes <= _BRIEF_BYTES
        return small and not self.options.optimum and all(each.spec.cheap for each in self.filters)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.scenario, self.seed)

    @cached_property
    def settings(self) -> Settings:
        layout, request = layout_of(self.scenario), grid_request_of(self.scenario)
        grid.check(request, layout)
        return Settings(
            layout=layout,
            runs=self.runs,
            steps=self.scenario.steps,
            grid=request,
            window=self.options.window,
            alpha=self.options.alpha,
            loss_distance=self.options.loss_distance,
            sets=set_settings_of(self.scenario),
            information=self.options.information,
            for_tails=self.for_tails,
            optimum=self.optimum and ("truth" if self.optimum.for_truth else "model"),
            parameters={each.label: each.free_parameters for each in self.filters},
        )

    @property
    def slow(self) -> list[Filter]:
        """The filters that run in Python or in another program."""
        return [each for each in self.filters if not each.compiled]

    def batches(self) -> list[Span]:
        return Span(0, self.runs).cut(BATCH)

    def blocks(self, batch: Span) -> list[Span]:
        """The cut depends on the study alone, never on the workers."""
        n = max(len(self.scenario.state), *(len(each.model.state) for each in self.filters))
        scenario = self.scenario
        numbers = ceil(scenario.target_count * (n * n + 3 * n + len(scenario.modes)) + 4 * scenario.clutter_rate)
        fitting = max(1, _BLOCK_BYTES // (8 * scenario.steps * numbers))
        if not scenario.has_scans:
            fitting = max(fitting, min(16, 8 * fitting))  # fewer than a vector's runs take as long as a whole one
        most = min(fitting, _SLOW_BLOCK if self.slow else fitting if batch.first else _FIRST_BATCH_BLOCK)
        return batch.cut(next(size for size in (_BLOCKS_OF_MANY if scenario.targets else _BLOCKS) if size <= most))

    def recipe(self) -> dict[str, Any]:
        """The fields of a result's origin that say how to run it again."""
        return {
            "scenario": storable(self.scenario.document()),
            "filters": {each.label: storable(each.spec.document()) for each in self.filters},
            "seed": self.seed,
            "options": self.options.model_dump(),
            "data_hash": self.simulator.data_hash(),
            "fingerprint": self._fingerprint() if self.scenario.truth.recording else None,
        }

    def _fingerprint(self) -> dict[str, Any]:
        block = self.simulator.block(0, 1)
        truth = block.targets.mean if block.targets else block.truth[0]
        z = block.given.z if isinstance(block.given, Scans) else block.given[0]
        return Fingerprint.of([block.times, *truth.T, *z.T]).model_dump()
