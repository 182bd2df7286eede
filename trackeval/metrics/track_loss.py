"""The share of runs that end far from the truth."""

from collections.abc import Sequence

import numpy as np

from trackeval.data import Block, Estimates
from trackeval.metrics.interface import FilterScorer, share
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import RunSums, Sums
from trackeval.metrics.values import Measure


class TrackLossScorer(FilterScorer[RunSums]):
    metrics = {
        "track_loss": share(
            "track loss", "Share of runs that end too far from the true position, or without an estimate.", "lower",
            margin="0.5%", section="losses",
        )
    }  # fmt: skip

    @np.errstate(all="ignore")
    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> RunSums:
        """A run ends at the last step of the window that has truth."""
        layout, steps, runs = settings.layout, settings.parsed_window().steps, len(block.truth)
        truth, mean = block.truth[:, steps[-1]], estimates.mean[:, steps[-1]]
        if not np.isfinite(truth).all():
            last = steps[-1] - np.isfinite(block.truth[:, steps.start : steps.stop].sum(axis=-1))[:, ::-1].argmax(
                axis=1
            )
            truth, mean = block.truth[np.arange(runs), last], estimates.mean[np.arange(runs), last]
        errors = layout.wrap(mean - truth).T
        distance = np.sqrt(sum(errors[layout.state.index(name)] ** 2 for name in layout.position()))
        ended = np.asarray(np.isfinite(truth).all(axis=1))
        lost = ended & ~(distance <= (settings.loss_distance or np.inf))
        return RunSums(block.first_run, {"runs": np.ones(runs), "ended": ended, "lost": lost})

    def total_of(self, settings: Settings, blocks: list[RunSums]) -> Sums:
        return RunSums.joined(blocks).by_group()

    def scores(self, settings: Settings, label: str, sums: Sums, run_numbers: Sequence[int | str]) -> Scores:
        measure = Measure(note="needs --loss-distance, as no scenario gives a default")
        if settings.loss_distance is not None:
            measure = sums.share_of_runs("lost", "ended", "no row of the truth is in the window")
            unit = f" {settings.layout.unit(settings.layout.position())}".rstrip()
            measure.remark(f"a track is lost if it ends more than {settings.loss_distance:g}{unit} from the truth")
        return Scores(measures={"track_loss": measure})
