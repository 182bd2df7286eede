"""The runs that a filter is tuned on: simulated ones with their truth, or a file of measurements without."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trackeval.data import GROUPS, Array, Block, Estimates, Tracks
from trackeval.errors import InputError, suggest
from trackeval.io.measurements import Measurements
from trackeval.metrics import scoring
from trackeval.metrics.catalogue import describe
from trackeval.metrics.scoring import Settings
from trackeval.metrics.values import Measure, jackknife
from trackeval.study import blocks
from trackeval.study.tracking import track_file
from trackeval.trackers.resolve import Filter

LIKELIHOOD = "log_likelihood"

# Which runs each filter is to track. Together they are the runs that are measured.
Assignment = list[tuple[Filter, Array]]


@dataclass(frozen=True)
class Simulated:
    settings: Settings
    block: Block

    def __len__(self) -> int:
        return len(self.block.truth)

    def measure(self, metric: str, assignment: Assignment) -> Measure:
        """NaN if any run fails: dropping hard runs must not pay."""

        def tracked() -> Iterator[tuple[Block, Estimates]]:
            first = 0
            for filter, runs in assignment:
                block = replace(self.block.part(runs), first_run=first)
                yield block, blocks.track(filter, block).estimates()
                first += len(runs)

        if metric == LIKELIHOOD and self.settings.window == "all":
            return _likelihood([estimates for _, estimates in tracked()])
        informed = describe(metric).on_grid
        settings = self.settings.model_copy(
            update={"information": informed, "parameters": {"": assignment[0][0].free_parameters}}
        )
        scores = scoring.score_blocks(settings, ((block, {"": each}) for block, each in tracked())).filters[""]
        if metric not in scores.measures:
            raise InputError(f"by: cannot tune by '{metric}'. {suggest(metric, [*scores.measures, 'mi'])}")
        return Measure(note=f"it fails on {scores.first_failure}") if scores.first_failure else scores.measures[metric]


@dataclass(frozen=True)
class Recorded:
    measured: Measurements
    source: object

    def __len__(self) -> int:
        return len(self.measured.runs)

    def measure(self, metric: str, assignment: Assignment) -> Measure:
        if metric != LIKELIHOOD:
            raise InputError(f"by: a file of measurements has no truth, so it can be tuned by {LIKELIHOOD} only.")
        parts = ((filter, Measurements(*(array[runs] for array in self.measured))) for filter, runs in assignment)
        return _likelihood([each for filter, part in parts for _, _, each in track_file(filter, part, self.source)])


Runs = Simulated | Recorded


def _likelihood(parts: list[Estimates | Tracks]) -> Measure:
    """Summed over runs, as in a result."""
    by_run = []
    for estimates in parts:
        if estimates.failures:
            return Measure(note=f"it fails on a run: {next(iter(estimates.failures.values()))}")
        if isinstance(estimates, Tracks) or estimates.log_likelihood is None:
            return Measure(note="it gives no likelihood")
        by_run.append(estimates.log_likelihood.sum(axis=1))
    logs = np.concat(by_run)
    group = np.arange(len(logs)) % GROUPS
    value, left_out = jackknife(
        lambda total, runs: total / runs * len(logs), np.bincount(group, logs), np.bincount(group)
    )
    return Measure(value=float(value), left_out=left_out)
