"""The set measures on the one scoring path."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from trackeval.data import GROUPS, Array, Block, Tracks
from trackeval.metrics.interface import ByFilter, FilterScorer
from trackeval.metrics.scores import Finished, Scores
from trackeval.metrics.sets import finishing, matched, observing
from trackeval.metrics.sets.described import METRICS
from trackeval.metrics.sets.details import WORST, DrawnRun, SetDetails, WorstTarget
from trackeval.metrics.sets.observing import BY_STEP, SeenSets, add_up
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums
from trackeval.metrics.values import Additive, Measure


class TrackerSums(Additive):
    sums: Sums
    worst: list[WorstTarget]
    drawn: DrawnRun | None
    first_failure: tuple[int, str] | None

    def __add__(self, later: "TrackerSums") -> "TrackerSums":
        return super().__add__(later).model_copy(update={"worst": _worst(self.worst + later.worst)})


class SetScorer(FilterScorer[SeenSets]):
    metrics = METRICS

    def applies(self, settings: Settings, block: Block, estimates: Any) -> bool:
        return isinstance(estimates, Tracks)

    def observe(self, settings: Settings, block: Block, estimates: Tracks) -> SeenSets:
        return observing.observe(settings, block, estimates)

    def total_of(self, settings: Settings, blocks: list[SeenSets]) -> TrackerSums:
        first, steps, sums = blocks[0].first_run, settings.steps, Sums()
        # A block in which a tracker failed throughout may lack its covariances or modes.
        shapes = {name: values.shape[1:] for block in blocks for name, values in block.by_unit.items()}
        for name, shape in shapes.items():
            parts = [block.by_unit.get(name, np.zeros((len(block.by_unit["frames"]), *shape))) for block in blocks]
            values = np.concatenate(parts)
            sums.overall[name] = add_up(values, (first + np.arange(len(values))) % GROUPS, GROUPS)
        for name in BY_STEP:
            values = np.concatenate([block.by_step[name] for block in blocks])
            by_group = np.array([values[(group - first) % GROUPS :: GROUPS].sum(axis=0) for group in range(GROUPS)])
            sums.add_steps(name, by_group.T, np.arange(steps), steps)
        sums.overall |= _credibility(settings, blocks)

        failures = {run: reason for block in blocks for run, reason in block.failures.items()}
        runs = first + np.arange(sum(len(block.by_step["frames"]) for block in blocks))
        sums.add_runs("failed_runs", np.isin(runs, list(failures)), first)
        sums.add_runs("runs", np.ones(len(runs)), first)
        worst = _worst([each for block in blocks for each in block.worst])
        return TrackerSums(
            sums=sums, worst=worst, drawn=blocks[0].drawn, first_failure=min(failures.items(), default=None)
        )

    def scores(self, settings: Settings, label: str, own: TrackerSums, run_numbers: Sequence[int | str]) -> Scores:
        sets = settings.sets
        assert sets
        runs = own.sums.count("runs")
        groups = len(sets.block_edges) + 1 if sets.block_edges else min(runs, GROUPS)
        sums = {name: values[:groups] for name, values in own.sums.overall.items()}
        scores = Scores(measures=finishing.measures(sums, sets, settings.layout))
        failed = own.sums.ratio("failed_runs", "runs", "")
        scores.measures["failed_runs"] = Measure(value=own.sums.count("failed_runs"), left_out=failed.left_out * runs)
        for name in BY_STEP[1:]:
            root = partial(finishing.root, order=sets.order if name in ("gospa", "ospa") else 1)
            scores.curves[name] = own.sums.curve(name, "frames", settings.steps, root)
        if own.first_failure:
            scores.first_failure = f"run {run_numbers[own.first_failure[0]]}: {own.first_failure[1]}"
        if "matches" not in sums:
            scores.notices.append("Without identities in both truth and estimates, only frames are scored, one by one.")
        worst = [each.model_copy(update={"run": run_numbers[int(each.run)]}) for each in own.worst]
        drawn = own.drawn and own.drawn.model_copy(update={"run": run_numbers[0]})
        by_cutoff = finishing.by_cutoff(sums, sets)
        scores.details.append(SetDetails(settings=sets, by_cutoff=by_cutoff, worst_targets=worst, drawn=drawn))
        return scores

    def finish(self, settings: Settings, plan: None, totals: ByFilter, run_numbers: Sequence[int | str]) -> Finished:
        assert settings.sets
        notes = settings.sets.notes(settings.layout.position()) + settings.notes()
        return super().finish(settings, plan, totals, run_numbers) + Finished(notes=notes)


def _worst(targets: list[WorstTarget]) -> list[WorstTarget]:
    return sorted((each for each in targets if each.cost > 0), key=lambda each: -each.cost)[:WORST]


def _credibility(settings: Settings, blocks: list[SeenSets]) -> dict[str, Array]:
    """NCI's matrix S is that of all the pairs at a step. Where runs are few, consecutive steps share one."""
    seen = [(block, block.errors) for block in blocks if block.errors]
    if not seen:
        return {}
    step = np.concatenate([own.frame % settings.steps for _, own in seen])
    group = np.concatenate([(block.first_run + block.unit[own.frame]) % GROUPS for block, own in seen])
    errors, nees = np.hstack([own.errors for _, own in seen]), np.concatenate([own.nees for _, own in seen])
    pooled = -(-100 * len(errors) * settings.steps // max(len(nees), 1))
    logs, defined = matched.log_ratios(errors, nees, step * max(settings.steps // pooled, 1) // settings.steps)
    return {"log_ratios": add_up(logs, group, GROUPS), "ratios": add_up(defined, group, GROUPS)}
