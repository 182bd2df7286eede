"""A measure step by step: its curves, each filter's paired difference from the leader, and where those are sure."""

import shlex
from collections.abc import Callable
from functools import partial

from trackeval.metrics.catalogue import describe
from trackeval.metrics.sets.details import SetDetails
from trackeval.report import figures, measures, page
from trackeval.report.charts import Chart
from trackeval.report.figures import comparison, lines
from trackeval.report.page import Listing, Part, Section
from trackeval.results import fairness, ranking
from trackeval.results.by_step import Gap
from trackeval.results.record import Record
from trackeval.results.tables import BARS
from trackeval.words import listed

_MOST_TOLD, _MOST_STRETCHES = 2, 4  # rivals that get a sentence, and stretches of steps that it lists


def shading(record: Record, metric: str, bars: str | None) -> str:
    """The end of a caption: what the bands are, and whether steps were pooled."""
    curves, said = measures.curves(record, metric), ""
    if bars and record.runs > 1:
        whose = ", for the best two" * (len(curves) > lines.MOST_BANDS)
        said = f" Bands: {BARS[bars]}{whose}.{measures.doubt(metric, record)}"
    return said + " Neighbouring steps are averaged." * (max(len(c.x) for c in curves.values()) > lines.POINTS)


def framed(name: str, caption: str, draw: Callable[..., Chart]) -> list[Part]:
    """A figure in the leaders' frame; and again with every line, if that cuts much off."""
    parts: list[Part] = [page.plot(name, caption, chart := draw())]
    if lines.off_scale(chart):
        parts.append(page.plot(f"{name}-all", f"{caption} The scale holds every line.", draw(whole=True)))
    return parts


def compared(record: Record, metric: str, bars: str) -> list[Part]:
    """The curves, the nearest rivals' differences, and where they are sure; then, folded, what those leave out."""
    if not measures.curves(record, metric):
        return []
    caption = f"{measures.title(record, metric)} at each step{', across runs' * (record.runs > 1)}."
    first, *more = framed(
        metric, caption + shading(record, metric, bars), partial(figures.by_step, record, metric, bars)
    )
    shown = [first]
    paired = any(curve.shifts is not None for curve in measures.curves(record, metric).values())
    ranked = describe(metric).better in ("lower", "higher")
    for league in ranking.leagues(record) if ranked and (paired or describe(metric).role == "accuracy") else ():
        base, found = comparison.gaps(record, metric, _base(league, metric))
        name = metric + "-smoothers" * (league.subject != record.subject)
        for place, group in enumerate(comparison.alike(found)):
            chart = figures.differences_by_step(record, metric, group, base)
            figure = page.plot(
                f"{name}-difference", _caption(record, metric, base, {n: found[n] for n in group}), chart
            )
            (more if place or name != metric else shown).append(figure)
        if any(gap.sure.any() for gap in found.values()):
            caption = (
                f"The steps at which each {league.subject} is worse or better than {base} in {describe(metric).title}. "
                "The tests allow for the number of steps: on average, at most 1 in 20 of those marked is chance."
                + _doubt(record, metric, base, list(found))
            )
            figure = page.plot(f"{name}-where", caption, figures.where(record, metric, base))
            (more if name != metric else shown).append(figure)
    title = f"{measures.title(record, metric)} of those further behind"
    return [*shown, *[Section(title, more, folded=True)] * bool(more)]


def _base(league: Record, metric: str) -> str:
    """The proposed filter, or else the leader."""
    return league.proposed or next(iter([*ranking.order(league, metric), *league.filters]))


def _caption(record: Record, metric: str, base: str, gaps: dict[str, Gap]) -> str:
    side = "Above" if describe(metric).better == "lower" else "Below"
    said = f"{measures.title(record, metric)} against that of {base}, on the same runs. {side} zero, {base} is better."
    if any(gap.tested for gap in gaps.values()):
        said += f" Bands: 95% interval.{_doubt(record, metric, base, list(gaps))}"
    if any(fairness.coverage(record.filters[label]) < 1 for label in (base, *gaps)):
        said += " Each is taken over the estimates that it has."
    return said + " Neighbouring steps are averaged." * any((gap.last > gap.first).any() for gap in gaps.values())


def _doubt(record: Record, metric: str, base: str, rivals: list[str]) -> str:
    """Rare runs that leave no verdict over all steps can mislead at single steps too."""
    rows = ranking.both_ways(record, metric)
    found = (rows[label, base] for label in rivals if (label, base) in rows)
    doubted = [row.filter for row in found if row.verdict == "no verdict" and not row.trusted]
    whose = "" if doubted == rivals else f" for {listed(doubted)}"
    return f" Rare bad runs could change this{whose}." * bool(doubted)


def deciding(record: Record, bars: str) -> list[Part]:
    """The section that stays in view."""
    metric, league = measures.errors(record)[0], ranking.leagues(record)[0]
    if not (parts := compared(record, metric, bars)):
        return []
    base, found = comparison.gaps(record, metric, _base(league, metric))
    return [*_told(record, metric, base, found), *parts, *_how_to_replay(record, base)]


def _told(record: Record, metric: str, base: str, found: dict[str, Gap]) -> list[str]:
    """A paragraph on the nearest rivals."""
    worse, said, level = -1 if describe(metric).better == "higher" else 1, [], []
    nearest = [label for label, gap in found.items() if gap.tested][:_MOST_TOLD]
    for label in nearest:
        gap = found[label]
        sides = {f"worse than {base}": _steps(gap, worse), f"better than {base}": _steps(gap, -worse)}
        if gap.sure.any():
            said.append(f"{label} is {', and '.join(f'{side} {at}' for side, at in sides.items() if at)}.")
        else:
            level.append(label)
    if level:
        said.insert(0, f"These runs show no step at which {' or '.join(level)} surely differs from {base}.")
    return [" ".join(said) + _doubt(record, metric, base, [n for n in nearest if n not in level])] * bool(said)


def _steps(gap: Gap, sign: int) -> str:
    first, last = (ends.astype(int) for ends in gap.stretches(sign))
    spans = [f"{a:,}–{b:,}" if b > a else f"{a:,}" for a, b in zip(first, last, strict=True)]
    if len(spans) > _MOST_STRETCHES:
        return f"at {(gap.sure == sign).mean():.0%} of the steps"
    return f"at step{'s' * bool(last[-1] > first[0])} {listed(spans, _MOST_STRETCHES)}" if spans else ""


def _how_to_replay(record: Record, label: str) -> list[Part]:
    scores = record.filters[label]
    targets = sets.worst_targets if (sets := scores.detail(SetDetails)) else []
    runs = [each.run for each in scores.worst_runs] or [each.run for each in targets]
    if not runs or record.runs < 2 or not (record.simulated or record.origin.files):
        return []
    what = "its worst run" if scores.worst_runs else "the run with the target that it tracked worst"
    return [Listing(f"trackeval replay FOLDER --run {shlex.quote(str(runs[0]))}", f"To see {label} on {what}:")]
