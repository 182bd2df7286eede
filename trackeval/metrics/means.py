"""The simplest kind of measure: the mean of a number that each step of each run has."""

from collections.abc import Sequence

import numpy as np

from trackeval.data import Array, Block, Estimates
from trackeval.metrics import notices
from trackeval.metrics.interface import FilterScorer
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums, by_group
from trackeval.metrics.tails import Tail


class MeanScorer(FilterScorer[Sums]):
    """A subclass gives `metrics` and `values`. It gets windows, intervals, curves and the check of its tails."""

    checks_tails = True

    def values(self, settings: Settings, block: Block, estimates: Estimates) -> dict[str, Array]:
        """By metric, an array (run, step). NaN leaves a row out."""
        raise NotImplementedError

    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> Sums:
        sums, first, inside = Sums(), block.first_run, settings.parsed_window().inside(block)
        sums.add_runs("runs", np.ones(len(block.truth)), first)
        for name, values in self.values(settings, block, estimates).items():
            counted = ~np.isnan(values.T)
            known = np.where(counted, values.T, 0)
            totals, counts = (np.where(inside, rows, 0).sum(axis=0) for rows in (known, counted))
            for key, rows, by_run in ((name, known, totals), (f"rows of {name}", counted * 1.0, counts)):
                sums.add_runs(key, by_run, first)
                sums.add_steps(key, by_group(rows, first), np.arange(settings.steps), settings.steps)
            sums.tails[name] = Tail.of(totals, counts, first)
        return sums

    def scores(self, settings: Settings, label: str, sums: Sums, run_numbers: Sequence[int | str]) -> Scores:
        scores = Scores()
        for name in sums.tails:
            scores.measures[name] = sums.ratio(name, f"rows of {name}", "no step has a value")
            scores.curves[name] = sums.curve(name, f"rows of {name}", settings.steps)
        if self.checks_tails:
            notices.flag_heavy_tails(scores, sums.tails, run_numbers)
        return scores
