"""Further numbers that a tracker gives at each step, such as an effective sample size: their means across runs."""

import numpy as np

from trackeval.data import Array, Block, Estimates
from trackeval.metrics.interface import signed
from trackeval.metrics.means import MeanScorer
from trackeval.metrics.settings import Settings


class ExtraScorer(MeanScorer):
    metrics = {"extra": signed("", "The mean of a number that the tracker itself gives.", None, section="extras")}
    checks_tails = False  # they are not errors, so a large one is no bad run

    def values(self, settings: Settings, block: Block, estimates: Estimates) -> dict[str, Array]:
        return {f"extra.{name}": np.where(np.isinf(each), np.nan, each) for name, each in estimates.extras.items()}
