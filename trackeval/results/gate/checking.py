"""A new result against its baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from trackeval.errors import InputError
from trackeval.metrics.catalogue import describe
from trackeval.metrics.values import Measure, standard_error
from trackeval.results.gate import baseline as baselines
from trackeval.results.gate.baseline import Baseline, Kept
from trackeval.results.gate.margins import Margin, Scale, check_names, margins_for
from trackeval.results.gate.pairing import paired_filters, require_comparable
from trackeval.results.gate.rule import Conditions, Judgement, Verdict, judge
from trackeval.results.gate.stretches import Stretch, comparable, worst_stretch
from trackeval.results.record import Record

EXIT_STATUS = {Verdict.PASS: 0, Verdict.REGRESSION: 1, Verdict.INCONCLUSIVE: 3}
# A small study seldom holds the rare bad runs, and so promises too much.
FEWEST_ASKED = 1000
EXACT = 1e-12  # a component whose error stays below this part of the whole state's shows only rounding


@dataclass(frozen=True)
class Finding:
    """One measure of one filter."""

    filter: str
    metric: str
    old: float
    new: float  # NaN where it is no longer defined
    margin: Margin
    judgement: Judgement
    untrusted: bool
    by_stretch: np.ndarray  # how much worse in each stretch of steps; empty for a measure with no curve
    stretch: Stretch | None = None

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def failing(self) -> bool:
        return self.verdict in (Verdict.REGRESSION, Verdict.INCONCLUSIVE)


@dataclass(frozen=True)
class GateOutcome:
    """What `check` found. It is true only for a pass, so `assert check(...)` is safe."""

    findings: list[Finding]
    notes: list[str]
    record: Record
    baseline: Baseline

    @property
    def verdict(self) -> Verdict:
        found = {finding.verdict for finding in self.findings}
        return next((worst for worst in (Verdict.REGRESSION, Verdict.INCONCLUSIVE) if worst in found), Verdict.PASS)

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]

    @property
    def runs_needed(self) -> int | None:
        """Runs that would settle an inconclusive result. Measures that passed count too: they may have been lucky."""
        open_ = [each.judgement.runs_needed for each in self.findings if each.verdict is Verdict.INCONCLUSIVE]
        if not any(open_):
            return None
        passed = [each.judgement.runs_needed for each in self.findings if each.verdict is Verdict.PASS]
        return max(FEWEST_ASKED, 2 * self.record.runs, *filter(None, open_ + passed))

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        from trackeval.results.gate.formats import plain

        return plain(self)


def check(
    result: Any,
    baseline: str | Path,
    margins: Mapping[str, object] | None = None,
    filters: Sequence[str] = (),
    fixed_data: bool = False,
) -> GateOutcome:
    """Compare a result, or a result folder, with the baseline in the folder `baseline`.

    `margins` is as in {"rmse.position": "2%", "mi": 0.1, "nci": "off"}. `filters` names those to check.
    With `fixed_data`, the margins alone decide: these runs are all that matters, not a sample.
    """
    record, old = baselines.record_of(result), baselines.load(baseline)
    require_comparable(old, baselines.condensed(record), baseline)
    return compared(old, record, margins or {}, [filters] if isinstance(filters, str) else filters, fixed_data)


def compared(
    old: Baseline, record: Record, asked: Mapping[str, object], only: Sequence[str] = (), fixed_data: bool = False
) -> GateOutcome:
    new = baselines.condensed(record)
    pairs = paired_filters(old, new, only)
    if old.steps != new.steps:  # another clock, on which steps do not correspond
        for kept in (each for measures in new.filters.values() for each in measures.values()):
            kept.by_stretch, kept.by_pool = [], []
    check_names(asked, {metric for label in pairs.values() for metric in old.filters[label]})
    margins = {label: _margins(old, was, new.filters[label], asked) for label, was in pairs.items()}
    if idle := [label for label, found in margins.items() if not found]:
        raise InputError(f"There is nothing to check for '{idle[0]}': every measure is off or not defined.")
    by_step = sum(
        any(comparable(old.filters[was], new.filters[label], metric) for metric in margins[label])
        for label, was in pairs.items()
    )
    conditions = Conditions(old.runs, sum(map(len, margins.values())) + by_step, fixed_data)

    findings, notes = [], []
    for label, was in pairs.items():
        before, after = old.filters[was], new.filters[label]
        own = [_finding(label, metric, before, after, margin, conditions) for metric, margin in margins[label].items()]
        if at := worst_stretch(before, after, margins[label], record.steps, conditions):
            name = f"{at.metric.partition('.')[0]} by step"
            own.append(Finding(label, name, at.old, at.new, at.margin, at.judgement, False, np.empty(0), at))
        if _lacks_estimates(before, after):
            own = [_without_gain(finding) for finding in own]
            notes.append(
                f"'{label}' lacks estimates that the baseline has, perhaps the hard ones, so no gain is called."
            )
        findings += own
        if label != was:
            notes.append(f"'{label}' is checked against the baseline's '{was}'.")
        if fresh := sorted(margins_for(_values(after), asked, new.layout.groups).keys() - before.keys()):
            notes.append(f"Not checked, as the baseline lacks them: {', '.join(fresh)} of '{label}'.")
    if added := [label for label in new.filters if label not in pairs and label not in old.filters]:
        notes.append(f"Not checked, as the baseline lacks them: the filters {', '.join(map(repr, added))}.")
    if fixed_data:
        notes.append("Judged on these very runs, without allowing for chance.")
    return GateOutcome(findings, notes, record, old)


def _values(kept: dict[str, Kept]) -> dict[str, float]:
    return {metric: each.value for metric, each in kept.items()}


def _margins(old: Baseline, label: str, after: dict[str, Kept], asked: Mapping[str, object]) -> dict[str, Margin]:
    before, now = _values(old.filters[label]), _values(after)

    def only_rounding(metric: str) -> bool:
        whole = before.get(metric.partition(".")[0], 0)
        return describe(metric).state_unit and max(abs(before[metric]), abs(now.get(metric, 1))) < EXACT * whole

    return margins_for({k: value for k, value in before.items() if not only_rounding(k)}, asked, old.layout.groups)


def _lacks_estimates(before: dict[str, Kept], after: dict[str, Kept]) -> bool:
    """Whether coverage fell, overall or in any group of runs."""
    old, new = before.get("coverage"), after.get("coverage")
    if not old or not new or new.value == 1:
        return False
    rise, groups = new.value - old.value, len(old.left_out)
    without = np.subtract(new.left_out, old.left_out) if groups == len(new.left_out) else np.empty(0)
    # The jackknife's pseudo-values are the groups' own. Seven digits are kept of each term.
    return bool(rise < 0 or (groups * rise - (groups - 1) * without < -2e-7 * groups).any())


def _without_gain(finding: Finding) -> Finding:
    if finding.verdict is not Verdict.GAIN or describe(finding.metric).role == "completeness":
        return finding
    return replace(finding, judgement=replace(finding.judgement, verdict=Verdict.PASS))


def _finding(
    label: str, metric: str, before: dict[str, Kept], after: dict[str, Kept], margin: Margin, conditions: Conditions
) -> Finding:
    old, new = before[metric], after.get(metric)
    if new is None:
        judgement = judge(old.measure(), Measure(), margin, conditions)
        return Finding(label, metric, old.value, math.nan, margin, judgement, False, np.empty(0))
    untrusted = not (old.trusted and new.trusted)
    # One diverged run moves what this measure rests on, and so all runs at once, by far more than its interval shows.
    least_error = _error_in_decibels(describe(metric).rests_on, before, after) if untrusted else 0.0
    if least_error and margin.scale is Scale.RELATIVE:
        least_error /= old.value
    judgement = judge(old.measure(), new.measure(), margin, conditions, least_error)
    by_stretch = np.empty(0)
    if len(old.by_stretch) == len(new.by_stretch):
        by_stretch = margin.worsening(np.array(old.by_stretch), np.array(new.by_stretch))
    return Finding(label, metric, old.value, new.value, margin, judgement, untrusted, by_stretch)


def _error_in_decibels(name: str, before: dict[str, Kept], after: dict[str, Kept]) -> float:
    """The largest standard error of the change in this measure of length, for any group or component."""
    errors = [0.0]
    for metric in before.keys() & after.keys():
        old, new = np.array(before[metric].left_out), np.array(after[metric].left_out)
        if metric.partition(".")[0] == name and len(old) == len(new):
            with np.errstate(divide="ignore", invalid="ignore"):
                errors.append(float(standard_error(20 * np.log10(new / old))))
    return float(np.nanmax(errors))
