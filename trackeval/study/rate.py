"""The sweep over N behind `beta`, on the first batch, with the same truth and noise draws at every N."""

from dataclasses import replace

import numpy as np

from trackeval.data import BATCH, Array, components
from trackeval.metrics.information import rate, samples
from trackeval.metrics.information.samples import FEW_RUNS, Samples
from trackeval.metrics.scores import Scores
from trackeval.study.blocks import Tracked
from trackeval.study.definition import Span, Study
from trackeval.study.streaming import Execution
from trackeval.trackers.resolve import Filter

OBSERVATIONS = (1, 2, 4, 8, 16, 32, 64)
_UNFITTED = 3  # the first so many are drawn, but lie below the range of the slope
_LENGTHS = 8


def swept(execution: Execution, measured: dict[str, Scores]) -> dict[str, Scores]:
    """`beta`, `decay` and `gain` for the filters that can have them, as far as `measured` tells so far."""
    study = execution.study
    labels = [each.label for each in study.filters if _why_not(study, each, measured.get(each.label)) is None]
    return execution.on_one_machine(_sweep, labels) if labels else {}


def rates(study: Study, found: dict[str, Scores], measured: dict[str, Scores]) -> dict[str, Scores]:
    """For each filter, what the sweep found, or else the reason why it has none."""
    if study.scenario.targets:
        return {label: Scores() for label in measured}
    reasons = {each.label: _why_not(study, each, measured[each.label]) for each in study.filters}
    return {label: found[label] if reason is None else rate.undefined(reason) for label, reason in reasons.items()}


def _why_not(study: Study, filter: Filter, scores: Scores | None) -> str | None:
    if not study.options.rate or not study.options.information or study.scenario.targets:
        return "the sweep over N was switched off"
    if scores and scores.measures["failed_runs"].value == study.runs:
        return "the tracker failed on every run"
    truth = study.scenario.truth
    fixed = truth.recording or (truth.start and truth.script and not truth.noise)
    if study.runs == 1 or (fixed and not any(dict(truth.placement).values())):
        return scores.measures["mi"].note if scores else ""
    if study.options.rate_axis == "length":
        return None if study.scenario.steps >= _LENGTHS else f"a rate by length needs {_LENGTHS} steps or more"
    return filter.tracker.why_untold(filter.model) or None


def _sweep(execution: Execution, labels: list[str]) -> dict[str, Scores]:
    study, settings = execution.study, execution.study.settings
    if study.options.rate_axis == "length":
        lengths = np.unique(np.ceil(study.scenario.steps / 2.0 ** np.arange(_LENGTHS)).astype(int))
        ((truth, estimates),) = _sampled(execution, labels, [1], lengths - 1).values()
        sweep = {
            int(length): (_at(truth, index), {label: _at(each, index) for label, each in estimates.items()})
            for index, length in enumerate(lengths)
        }
    else:
        sweep = {}
        # Slow filters save their estimates for one N at a time. The others share each draw of the truth.
        for some in [[n] for n in OBSERVATIONS] if study.slow else [list(OBSERVATIONS)]:
            sweep |= _sampled(execution, labels, some, settings.sampled_steps()[::-2][::-1])
    return rate.rates(settings.grid, settings.layout, study.options.rate_axis, sweep)


def _sampled(execution: Execution, labels: list[str], ns: list[int], steps: Array) -> rate.Sweep:
    study = execution.study
    drawn_only = OBSERVATIONS[:_UNFITTED] if study.options.rate_axis == "observations" else ()
    runs = {n: min(study.runs, FEW_RUNS if n in drawn_only else BATCH) for n in ns}
    filters = {n: [_told(each.only_at(steps), n) for each in study.filters if each.label in labels] for n in ns}

    def sample(span: Span, ready: dict[str, Tracked]) -> rate.Sweep:
        draw, sweep = study.simulator.draw(*span), {}
        for n in (n for n in ns if span.first < runs[n]):
            block, estimates = draw.block(n), {}
            for each in filters[n]:
                tracked = ready.get(each.label)
                found = tracked.estimates() if tracked else each.track(block.given, span.first)
                picked = samples.of_estimates(found, steps)
                estimates[each.label] = replace(picked, state=components(picked.state, found.state, block.state))
            sweep[n] = samples.of_truth(block, steps), estimates
        return sweep

    parts, spans = [], study.blocks(Span(0, max(runs.values())))
    for part in execution.each_block(sample, labels, spans, ns[0]):
        parts.append(part)
        done = OBSERVATIONS.index(ns[0]) * len(spans) + len(ns) * len(parts)
        execution.on_progress("Sweep for β", done, len(spans) * (len(OBSERVATIONS) if drawn_only else 1))
    return {n: _joined([part[n] for part in parts if n in part]) for n in ns}


def _told(filter: Filter, observations: int) -> Filter:
    return replace(filter, model=filter.model.averaged(filter.spec.told(observations)))


def _joined(parts: list[tuple[Samples, dict[str, Samples]]]) -> tuple[Samples, dict[str, Samples]]:
    truths, estimates = zip(*parts, strict=True)
    return samples.join([*truths]), {label: samples.join([each[label] for each in estimates]) for label in estimates[0]}


def _at(all_steps: Samples, index: int) -> Samples:
    one = slice(index, index + 1)
    modes = None if all_steps.modes is None else all_steps.modes[one]
    return Samples(all_steps.steps[one], all_steps.state[one], modes, all_steps.mode_names)
