"""The gate's findings in sentences."""

import math
from collections import Counter

import numpy as np

from trackeval.data import GROUPS
from trackeval.metrics.catalogue import describe
from trackeval.metrics.components import stretch_length
from trackeval.results.gate.checking import Finding, GateOutcome
from trackeval.results.gate.rule import Verdict

COLUMNS = ("filter", "measure", "baseline", "now", "worse by", "interval", "margin", "verdict")


def headline(outcome: GateOutcome) -> str:
    counts, total = Counter(finding.verdict for finding in outcome.findings), len(outcome.findings)
    if outcome.verdict is Verdict.REGRESSION:
        return f"REGRESSION in {counts[Verdict.REGRESSION]} of {total} measures."
    if outcome.verdict is Verdict.INCONCLUSIVE:
        return f"INCONCLUSIVE in {counts[Verdict.INCONCLUSIVE]} of {total} measures: neither a pass nor a regression."
    gains = f", with a gain in {counts[Verdict.GAIN]}" if counts[Verdict.GAIN] else ""
    return f"PASS in all {total} measures{gains}."


def row(finding: Finding) -> tuple[str, ...]:
    judged, words = finding.judgement, finding.margin.words
    if finding.stretch and not finding.failing:  # the largest of many changes by chance would only alarm
        return finding.filter, finding.metric, "", "", "", "", words(judged.margin, sign=""), judged.verdict
    unseen = np.nanmax(np.abs([0, judged.change, judged.low, judged.high])) <= judged.margin / 1000
    interval = f"{words(judged.low).split()[0]} to {words(judged.high)}" if judged.low < judged.high else ""
    return (
        finding.filter,
        finding.metric,
        f"{finding.old:.5g}",
        "not defined" if math.isnan(finding.new) else f"{finding.new:.5g}",
        "" if math.isnan(judged.change) else "0" if unseen else words(judged.change),
        "" if unseen else interval,
        words(judged.margin, sign=""),
        judged.verdict,
    )


def sentence(outcome: GateOutcome, finding: Finding) -> str:
    """Which measure moved, by how much, and where."""
    label, metric, old, new, _, interval, margin, _ = row(finding)
    if math.isnan(finding.new):
        measure = outcome.record.filters[label].measures.get(metric)
        return f"{label}: {metric} was {old} and is no longer defined" + (
            f" ({measure.note})." if measure and measure.note else "."
        )
    if finding.margin.exact and finding.failing:
        runs = outcome.record.runs
        return f"{label}: {metric} was 0, and now it fails in {finding.new * runs:,.0f} of {runs:,} runs."
    if at := finding.stretch:
        if not finding.failing:
            return f"{label}: no component is surely worse, by more than {margin}, in any stretch of steps."
        metric = f"{at.metric} at step{f's {at.first}-{at.last}' if at.first < at.last else f' {at.last}'}"
    change = finding.judgement.change
    if not change and not finding.failing:
        return f"{label}: {metric} is still {old}."
    amount = f"{'better' if change < 0 else 'worse'} by {finding.margin.words(change, sign='').lstrip('-')}"
    text = f"{label}: {metric} went from {old} to {new}, {amount}"
    if not finding.failing:
        return f"{text}."
    text += f" ({f'interval {interval}; ' if interval else ''}margin {margin})."
    if finding.verdict is Verdict.REGRESSION:
        return text + _steps(finding, outcome.record.steps)
    if finding.untrusted and not describe(finding.metric).on_grid:  # those are distrusted for too few runs instead
        text += f" A few runs dominate it, so more may not settle it; the margin {metric}=off leaves it out."
    return text


def _steps(finding: Finding, steps: int) -> str:
    """The steps at which the measure is beyond its margin, as ranges."""
    worse, length = finding.by_stretch, stretch_length(steps)
    seen = np.flatnonzero(~np.isnan(worse))
    beyond = worse[seen] > finding.judgement.margin
    if not beyond.any():
        return ""

    def span(first: int, last: int) -> str:
        start, end = first * length + 1, min((last + 1) * length, steps)
        return f"{start}-{end}" if start < end else str(start)

    ranges = np.flatnonzero(np.diff(np.r_[0, beyond, 0])).reshape(-1, 2)
    longest = sorted(sorted(ranges.tolist(), key=lambda ends: ends[0] - ends[1])[:5])
    spans = ", ".join(span(seen[start], seen[end - 1]) for start, end in longest)
    more = f" and {len(ranges) - len(longest)} shorter stretches" if len(ranges) > len(longest) else ""
    peak = int(np.nanargmax(worse))
    return (
        f" Beyond the margin at steps {spans}{more}; most at {span(peak, peak)} ({finding.margin.words(worse[peak])})."
    )


def about_runs(outcome: GateOutcome, label: str) -> list[str]:
    scores, lines = outcome.record.filters[label], []
    if scores.first_failure:
        lines.append(f"{label}: first failure in {scores.first_failure}")
    if scores.worst_runs and outcome.record.runs > 1:
        worst = ", ".join(f"{each.run} (RMSE {each.rmse:.4g})" for each in scores.worst_runs[:5])
        lines.append(f"{label}: the worst runs are {worst}.")
    return lines


def remedy(outcome: GateOutcome) -> str:
    """What would settle an inconclusive result."""
    units = f"{outcome.record.unit}s"
    if runs := outcome.runs_needed:
        return (
            f"About {runs:,} {units} would settle it, in place of {outcome.record.runs:,}. Accept a baseline of that "
            "size from the old code, then check again."
        )
    if outcome.record.runs < GROUPS:
        return (
            f"There are too few {units} for an interval. Use at least {GROUPS}; or, if only these data matter, "
            "let the margins alone decide with --fixed-data (in Python, fixed_data=True)."
        )
    return f"No practical number of {units} would settle it. Choose another margin, or accept the change."


def explanation(outcome: GateOutcome) -> list[str]:
    """Regressions, then open questions, then gains; and what to do."""
    lines = []
    for label in dict.fromkeys(finding.filter for finding in outcome.findings):
        own = [finding for finding in outcome.findings if finding.filter == label]
        for verdict in (Verdict.REGRESSION, Verdict.INCONCLUSIVE, Verdict.GAIN):
            lines += [f"{verdict.capitalize()}: {sentence(outcome, each)}" for each in own if each.verdict is verdict]
        if any(each.failing or (describe(each.metric).counts_failures and each.new > each.old) for each in own):
            lines += about_runs(outcome, label)
    if outcome.verdict is Verdict.INCONCLUSIVE:
        lines.append(remedy(outcome))
    return lines + outcome.notes


def provenance(outcome: GateOutcome) -> str:
    origin, record = outcome.baseline.origin, outcome.record
    return (
        f"{record.name}, {record.runs:,} {record.unit}{'s' * (record.runs != 1)}, against the baseline made "
        f"{origin.created or 'at an unknown time'} by trackeval {origin.versions.get('trackeval', '?')}."
    )
