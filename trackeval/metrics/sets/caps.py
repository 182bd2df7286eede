"""How often a tracker reached a limit on its work, and so approximated."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trackeval.data import Block, Tracks
from trackeval.metrics.interface import FilterScorer, share
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums
from trackeval.metrics.values import Additive


class Caps(Additive):
    sums: Sums
    words: str


class CapScorer(FilterScorer[Caps]):
    metrics = {
        "capped_scans": share(
            "capped scans", "Share of steps in which the tracker reached a limit on its work.", None, section="losses"
        )
    }

    def applies(self, settings: Settings, block: Block, estimates: Any) -> bool:
        return isinstance(estimates, Tracks) and estimates.capped is not None

    def observe(self, settings: Settings, block: Block, estimates: Tracks) -> Caps:
        assert estimates.capped is not None
        capped, sums = estimates.capped.reshape(estimates.runs, -1), Sums()
        sums.add_runs("capped", capped.mean(axis=1), block.first_run)
        sums.add_runs("runs", np.ones(estimates.runs), block.first_run)
        return Caps(sums=sums, words=estimates.cap)

    def scores(self, settings: Settings, label: str, caps: Caps, run_numbers: Sequence[int | str]) -> Scores:
        measure = caps.sums.ratio("capped", "runs", "")
        said = f"In {float(f'{100 * measure.value:.2g}'):g}% of the steps, {caps.words} to see whether that matters."
        return Scores(measures={"capped_scans": measure}, notices=[said] * (measure.value > 0))
