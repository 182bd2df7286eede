"""The answer in plain sentences: which filter is the most accurate, how sure that is, and what it costs."""

import math

from trackeval.metrics.catalogue import describe
from trackeval.metrics.classification.summary import Classification
from trackeval.report import cautions, measures, numbers, proposed, sets, tables, text
from trackeval.report.page import Answer
from trackeval.report.room_left import room
from trackeval.results import ranking
from trackeval.results.differences import Difference
from trackeval.results.record import Record
from trackeval.words import listed

_LONGEST_LIST = 70  # letters of names in a headline
_WORTH_RUNNING = 30  # times as many runs. A tie that needs more rests on too rough a gap to say how many
_NARROW, _NEGLIGIBLE = 1, 0.01  # leads, in percent
_AS_QUICK = 1.2
_INFORMATION_FORGIVES = {
    "item": "it forgives labels that are consistently swapped, and rewards finding rare classes",
    "run": "it covers the whole state, weighs large errors lightly, and forgives a lag, bias or wrong scale that could "
    "be corrected afterwards",
}
_COVARIANCE = {
    "consistent": "{it} matches the errors for {who}{so_far}",
    "wrong shape": "{it} is about right on average for {who}, but not at every step or in every component",
    "pessimistic": "{it} is too large for {who} (pessimistic: {anees})",
    "optimistic": "{it} is too small for {who} (optimistic: {anees})",
    "cannot tell": "{these} cannot show whether {it} matches the errors for {any} ({anees})",
}


def verdict(record: Record) -> Answer:
    league, *smoothers = ranking.leagues(record)
    order = ranking.order(league, measures.errors(league)[0])
    if not order:
        return Answer(headline(record), [("Caution", said) for said in cautions.in_brief(record)])
    leader = order[0]
    topics = {
        "How sure": [_margin(league, leader)],
        **sets.conditions(league),
        "Information": [_information(league, leader), *cautions.about_information(record)],
        "Covariance": [_credibility(record)],
        "Also": [_elsewhere(league, leader)],
        "Smoothers": [_smoothers(each) for each in smoothers or [league] if each.subject == "smoother"],
        "Lost tracks": [cautions.lost_tracks(record)],
        "Rare failures": [cautions.rare_failures(record)],
        "Cost": [_cost(league, leader)],
        "Room left": [room(league, leader)],
        "Baseline": [_baseline(league)],
        "Caution": cautions.about_accuracy(record),
    }
    if record.proposed and (about := proposed.points(record)):
        own = {"Cost": [_cost(record, record.proposed)], "Room left": [room(record, record.proposed)]}
        topics = about | topics | own | {"How sure": [], "Information": topics["Information"][1:], "Also": []}
    return Answer.by_topic(headline(record), topics)


def size(record: Record) -> str:
    counted = text.counted(record.runs, record.unit)
    return f"{counted} of {text.counted(record.steps, 'step')}" if record.unit == "run" else counted


def subtitle(record: Record) -> str:
    parts = [*(text.counted(len(each.filters), each.subject) for each in ranking.leagues(record)), size(record)]
    if record.origin.seed is not None:
        parts.append(f"seed {record.origin.seed}")
    if (window := record.origin.measuring.window) != "all":
        parts.append(f"window {window}")
    return " · ".join(parts)


def headline(record: Record) -> str:
    return proposed.headline(record) or _leading(record)


def _leading(record: Record) -> str:
    record = ranking.leagues(record)[0]
    metric = measures.errors(record)[0]
    if not (order := ranking.order(record, metric)):
        return "There is nothing to measure: no usable estimate is left. The notices say why."
    leader, rows = order[0], ranking.challenges(record, metric, order[0])
    if not rows:
        stated = [_stated(record, leader, each) for each in measures.deciding(record)]
        return f"{leader} has {listed(stated)}."
    if record.runs == 1 and all(math.isnan(row.p) for row in rows):
        return f"{leader} did best, with {_stated(record, leader, metric)}, but one {record.unit} cannot name a winner."

    if measures.most_accurate(record) == leader:
        lead = min((each for row in rows if not math.isnan(each := _percent(record, row, row.value))), default=math.inf)
        only = f", but only by {_shown(lead)}" if lead < _NARROW else ""
        if lead < _NEGLIGIBLE:
            only = f", but by {_shown(lead)}, which is too little to matter"
        if robust := next((row.metric for row in rows if row.metric != metric), ""):
            return f"{leader} is the most accurate, rare large errors aside: it has the lowest {_spelt(robust)}{only}."
        return f"{leader} is the most accurate: it has {ranking.superlative(metric)}{only}."
    start = f"No clear winner: {leader} has {ranking.superlative(metric)}"
    if losses := measures.losses(record, leader, measures.errors(record)):
        sure = all(row.verdict == "worse" and row.metric == metric for row in rows)
        rival, lost = losses[0].filter, losses[0].metric
        lost = describe(lost).title if lost in measures.errors(record) else _spelt(lost)
        return f"{start}{'' if sure else f' in {_these(record)}'}, but {rival} does better on {lost}."
    unbeaten = [row for row in rows if row.verdict != "worse"]
    rivals = _names(record, [row.filter for row in unbeaten])
    if all(row.verdict == "cannot tell" for row in unbeaten):
        return f"No clear winner: {_these(record)} cannot separate {leader} from {rivals} by {describe(metric).title}."
    return f"{start} in {_these(record)}, but is not shown to be better than {rivals}."


def _these(record: Record) -> str:
    return f"these {record.unit}s" if record.runs > 1 else f"this {record.unit}"


def _spelt(robust: str) -> str:
    """As in 'position RMSE without the largest 1% of errors'."""
    return f"{robust.partition('.')[2]} {describe(robust).explanation[:-1]}".strip()


def _names(record: Record, labels: list[str]) -> str:
    short = sum(map(len, labels)) <= _LONGEST_LIST or len(labels) == 1
    return listed(labels) if short else f"{len(labels)} other {record.subject}s"


def _amount(record: Record, metric: str, value: float, spread: float, change: bool = False) -> str:
    shown = numbers.plus_minus(value * tables.scale(metric), spread * tables.scale(metric))
    if describe(metric).percent:
        return f"{shown} percentage points" if change else f"{shown}%"
    return f"{shown} {tables.unit(record, metric)}".strip()


def _roughly(record: Record, metric: str, gap: float) -> str:
    size = numbers.number(float(f"{abs(gap) * tables.scale(metric):.2g}"), 2)
    return f"about {size} {'percentage points' if describe(metric).percent else tables.unit(record, metric)}".strip()


def _stated(record: Record, label: str, metric: str) -> str:
    value, low, high = measures.bounded(record, label, metric, "interval")
    doubted = label in measures.doubted(record, metric)
    return f"{describe(metric).title} {_amount(record, metric, value, max(value - low, high - value))}{' †' * doubted}"


def _margin(record: Record, leader: str) -> str:
    """The leader against the rival that it has least surely beaten; and why a robust measure stands in, if one does."""
    metric = measures.errors(record)[0]
    both = list(zip(ranking.behind_leader(record, metric), ranking.challenges(record, metric, leader), strict=True))
    if not both or all(math.isnan(row.p) for row, _ in both):
        return ""
    unbeaten = [rows for rows in both if rows[1].verdict != "worse"]
    plain, deciding = next(iter(unbeaten), min(both, key=lambda rows: (rows[0].verdict == "worse", abs(rows[1].value))))
    said = _compared(record, plain)
    if deciding.metric != metric:
        said += f" {_compared(record, deciding, f' ({describe(deciding.metric).explanation[:-1]})')}"
    return said


def _compared(record: Record, row: Difference, gloss: str = "") -> str:
    """`row` is a rival minus the leader."""
    row = row.reversed() if row.verdict == "better" else row
    start, both = f"By {describe(row.metric).title}{gloss}, ", f"{row.against} and {row.filter}"
    share, note = _shown(_percent(record, row, row.value)), f"; {row.note}" * bool(row.note)
    rough = _roughly(record, row.metric, row.value) + f" ({share})" * bool(share)
    if row.verdict == "no verdict":
        if not 0 < abs(row.value) < math.inf:
            return f"{start}there is no verdict between {both}: {row.note}."
        return f"{start}{both} differ by {rough}, but there is no verdict: {row.note}."
    gap = _amount(record, row.metric, abs(row.value), (row.high - row.low) / 2, change=True)
    if row.verdict == "worse":
        size = f"{gap} ({f'{share} lower, ' * bool(share)}{_p(row)})" if row.trusted else rough
        return f"{start}{row.against} leads {row.filter} by {size}{note}."
    if not row.value:
        return f"{start}{both} are the same."
    among = " among several pairs" * (row.low * row.high > 0 and not row.note)
    said = f"{start}the gap between {both} is {gap}, which could be chance{among}{note}."
    if row.runs_needed and row.runs_needed <= _WORTH_RUNNING * record.runs:
        return f"{said} If it is real, about {text.counted(row.runs_needed, record.unit)} would settle it."
    most = max(_percent(record, row, max(-row.low, row.high)), _NEGLIGIBLE)  # NaN stays
    return said + f" Any real gap is under about {_shown(most)}." * (not math.isnan(most))


def _p(row: Difference) -> str:
    shown = numbers.p_value(row.p)
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"


def _percent(record: Record, row: Difference, gap: float) -> float:
    """A gap in percent of the rival's error. NaN for other measures, and where the two are compared on fewer rows."""
    rival = measures.value(record, row.filter, row.metric)
    whole = not any(measures.value(record, label, "coverage") < 1 for label in (row.filter, row.against))
    return 100 * abs(gap) / rival if describe(row.metric).state_unit and 0 < rival < math.inf and whole else math.nan


def _shown(percent: float) -> str:
    if math.isnan(percent):
        return ""
    return f"less than {_NEGLIGIBLE}%" if percent < _NEGLIGIBLE else f"{numbers.number(percent, 2)}%"


def _information(record: Record, leader: str) -> str:
    """Why a rival carries more than the leader on accuracy, if one does; or else how sure the lead in it is."""
    for metric in measures.information(record)[:1]:
        title = describe(metric).title
        if losses := measures.losses(record, leader, [metric]):
            return (
                f"{losses[0].filter} has {_roughly(record, metric, losses[0].value)} more {title} than {leader}, but "
                f"information is not accuracy: {_INFORMATION_FORGIVES[record.unit]}."
            )
        if rows := [row for row in ranking.behind_leader(record, metric) if not math.isnan(row.p)]:
            row = min(rows, key=lambda row: row.verdict == "worse")
            if row.verdict == "no verdict" and not row.trusted:
                return f"The {record.unit}s are too few to tell whether {row.against} or {row.filter} has more {title}."
            return _compared(record, row)
    return ""


def _credibility(record: Record) -> str:
    tests = {label: test for label in measures.by_merit(record) if (test := record.filters[label].consistency)}
    said: list[str] = []
    for finding, sentence in _COVARIANCE.items():
        if labels := [label for label, test in tests.items() if test.verdict == finding]:
            values = sorted(measures.value(record, label, "anees") for label in labels)
            span = " to ".join(dict.fromkeys(map(numbers.number, (values[0], values[-1]))))
            words = {
                "it": "it" if said else "the reported covariance",
                "who": (who := measures.who(record, labels)),
                "any": f"any {record.subject}" if len(labels) == len(record.filters) > 1 else who,
                "these": _these(record),
                "so_far": f" in {_these(record)}" * bool(set(labels) & set(measures.doubted(record, "anees"))),
                "anees": f"ANEES {span}" + ", where 1 is right" * (not any("ANEES" in each for each in said)),
            }
            said.append(text.capital(sentence.format(**words)) + ".")
    return " ".join(said)


def _elsewhere(record: Record, leader: str) -> str:
    """The first table's other measures: who wins each, or else who beats the leader on it."""
    covered = {*measures.deciding(record), describe(measures.errors(record)[0]).robust}
    covered |= set(measures.in_section("information"))
    found: dict[tuple[str, str], list[str]] = {}
    for metric in (each for each in measures.ranked(record) if each not in covered):
        if ranking.winner(record, metric):
            covered.add(describe(metric).robust)
            row = ranking.behind_leader(record, metric)[0]
            whom = f"every other {record.subject}" if len(record.filters) > 2 else row.filter
        elif losses := [row for row in measures.losses(record, leader, [metric]) if row.metric == metric]:
            row, whom = losses[0].reversed(), leader
        else:
            continue
        share = _shown(_percent(record, row, row.value))
        found.setdefault((row.against, whom), []).append(describe(metric).title + f" (by {share})" * bool(share))
    return " ".join(f"{who} beats {whom} on {listed(titles)}." for (who, whom), titles in found.items())


def _smoothers(league: Record) -> str:
    one = len(league.filters) == 1
    return (
        f"{listed(list(league.filters))} {'uses' if one else 'use'} later measurements, so "
        f"{'it is' if one else 'they are'} not ranked against filters."
    ) + ("" if one else f" Among smoothers: {_leading(league)}")


def _cost(record: Record, leader: str) -> str:
    if leader not in (times := measures.times(record)):
        return ""
    quickest = min(times, key=times.__getitem__)
    ratio, against = times[leader] / times[quickest], ""
    if quickest != leader:
        against = f", {'about' if ratio < _AS_QUICK else numbers.number(ratio, 2) + ' times'} as long as {quickest}"
    return f"{leader} takes {numbers.duration(times[leader])} a step{against}{', the quickest' * (len(times) > 1)}."


def _baseline(record: Record) -> str:
    known = record.details(Classification)
    if not known or record.unit != "item":
        return ""
    majority = next(iter(known.values())).baselines.get("majority")
    return "" if majority is None else f"Always naming the commonest class gives an accuracy of {majority:.1%}."
