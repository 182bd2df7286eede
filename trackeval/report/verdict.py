"""The answer in plain sentences: who won, by what, how sure that is, and what it cost."""

import math

from trackeval.metrics.catalogue import describe
from trackeval.metrics.scores import Scores
from trackeval.report import measures, numbers, tables, text
from trackeval.report.page import Verdict
from trackeval.results import ranking
from trackeval.results.differences import Difference
from trackeval.results.record import Record


def verdict(record: Record) -> Verdict:
    topics = {
        "How sure": [_margin(record, metric) for metric in measures.deciding(record)],
        "Also": [_elsewhere(record)],
        "Cost": [_cost(record)],
        "Room left": [_room(record)],
        "Baseline": [_baseline(record)],
        "Caution": _cautions(record),
    }
    points = [
        ("" if index else topic, sentence)
        for topic, sentences in topics.items()
        for index, sentence in enumerate(filter(None, sentences))
    ]
    return Verdict(headline(record), points)


def size(record: Record) -> str:
    if record.kind == "classify":
        return text.counted(record.runs, "item")
    return f"{text.counted(record.runs, 'run')} of {text.counted(record.steps, 'step')}"


def subtitle(record: Record) -> str:
    parts = [text.counted(len(record.filters), measures.subject(record)), size(record)]
    if record.origin.seed is not None:
        parts.append(f"seed {record.origin.seed}")
    if (window := record.origin.options.get("window", "all")) != "all":
        parts.append(f"window {window}")
    return " · ".join(parts)


def notices(record: Record) -> list[str]:
    """Lost runs with the first error, then what the measures noticed in the data."""
    said = []
    for label, scores in record.filters.items():
        lost = measures.value(record, label, "failed_runs")
        first = f" The first error: {scores.first_failure[:400]}" if scores.first_failure else ""
        if lost > 0 or first:
            said.append((label, f"lost {numbers.number(lost)} of {text.counted(record.runs, 'run')}.{first}"))
    said += [
        (label, n) for label, scores in record.filters.items() for n in scores.notices if n != possible_tail(scores)
    ]
    return measures.by_statement(record, said)


def possible_tail(scores: Scores) -> str:
    """The notice that rare runs could dominate a mean. Until some do, the † is warning enough at the top."""
    return "" if scores.tail_notice.startswith("A few runs dominate") else scores.tail_notice


def _titles(metrics: list[str]) -> str:
    return text.listed([describe(metric).title for metric in metrics])


def _amount(record: Record, metric: str, value: float, spread: float, change: bool = False) -> str:
    shown, unit = (
        numbers.plus_minus(value * tables.scale(metric), spread * tables.scale(metric)),
        tables.unit(record, metric),
    )
    if unit == "%":
        return f"{shown} percentage points" if change else f"{shown}%"
    return f"{shown} {unit}".strip()


def _stated(record: Record, label: str, metric: str) -> str:
    value, low, high = measures.bounded(record, label, metric, "interval")
    return f"{describe(metric).title} {_amount(record, metric, value, max(value - low, high - value))}"


def _winners(record: Record, metrics: list[str]) -> dict[str, list[str]]:
    won: dict[str, list[str]] = {}
    for metric in metrics:
        if (label := ranking.winner(record, metric)) is not None:
            won.setdefault(label, []).append(metric)
    return won


def headline(record: Record) -> str:
    deciding = measures.defined(record, *measures.deciding(record))
    if not measures.defined(record, "rmse", "accuracy") or not deciding:
        return "There is nothing to measure: no estimate matches the truth."
    orders = {metric: ranking.rank(record, metric) for metric in deciding}
    leader = orders[deciding[-1]][0].filter
    if all(len(order) == 1 for order in orders.values()):
        return f"{leader} has {text.listed([_stated(record, leader, m) for m in deciding])}."
    if record.runs == 1:
        one = measures.unit_of_test(record)
        return f"{leader} did best, with {_stated(record, leader, deciding[-1])}, but one {one} cannot name a winner."
    won = _winners(record, deciding)
    if len(won) == 1:
        ((label, metrics),) = won.items()
        return f"{label} is best, by {_titles(metrics)}."
    if won:
        return f"The measures disagree: {'; '.join(f'{n} is best by {_titles(ms)}' for n, ms in won.items())}."
    front = [place.filter for place in orders[deciding[-1]] if place.place == 1]
    if len(front) < 2:
        return f"No clear winner by {_titles(deciding)}."
    names = text.listed(front) if sum(map(len, front)) <= 70 else f"{len(front)} {measures.subject(record)}s"
    return f"No clear winner: {names} share first place by {_titles(deciding[-1:])}."


def _margin(record: Record, metric: str) -> str:
    """The leader against its nearest rival: the one that it has least surely beaten."""
    behind = measures.behind_leader(record, metric)
    if not behind or record.runs == 1:
        return ""
    pair = next((pair for pair in behind if pair.verdict != "worse"), behind[0])
    start = f"On {describe(metric).title}, "
    gap = _amount(record, metric, abs(pair.value), (pair.high - pair.low) / 2, change=True)
    if pair.verdict == "worse":
        return f"{start}{pair.against} leads {pair.filter} by {gap} ({_share(record, pair)}{_p(pair)})."
    if pair.note:
        return f"{start}there is no verdict between {pair.against} and {pair.filter}: {pair.note}."
    start += f"{pair.against} and {pair.filter} cannot be told apart"
    needed = text.counted(pair.runs_needed or 0, measures.unit_of_test(record))
    return f"{start} (a gap of {gap}, {_p(pair)})" + (f"; about {needed} would settle it." if pair.runs_needed else ".")


def _p(pair: Difference) -> str:
    shown = numbers.p_value(pair.p)
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"


def _share(record: Record, pair: Difference) -> str:
    rival = measures.value(record, pair.filter, pair.metric)
    comparable = "rmse" in pair.metric and rival > 0 and not pair.note
    return f"{numbers.number(100 * abs(pair.value) / rival, 2)}% lower, " if comparable else ""


def _leaders(record: Record) -> list[str]:
    """The winners; if there are none, the first by the last deciding measure."""
    deciding = measures.deciding(record)
    return list(_winners(record, deciding)) or [place.filter for place in ranking.rank(record, deciding[-1])[:1]]


def _elsewhere(record: Record) -> str:
    deciding = measures.deciding(record)
    won = _winners(record, [metric for metric in measures.headline(record) if metric not in deciding])
    if len(best := _winners(record, deciding)) == 1:  # then a rival's wins are among the cautions
        won = {label: metrics for label, metrics in won.items() if label in best}
    return " ".join(f"{label} is best by {_titles(metrics)}." for label, metrics in won.items())


def _cost(record: Record) -> str:
    times, said = measures.times(record), []
    for leader in filter(times.__contains__, _leaders(record)):
        quickest = min(times, key=times.__getitem__)
        ratio, against = times[leader] / times[quickest], ""
        if quickest != leader:
            against = f", {'about' if ratio < 1.1 else numbers.number(ratio, 2) + ' times'} as long as {quickest}"
        said.append(
            f"{leader} takes {numbers.duration(times[leader])} a step{against}{', the quickest' * (len(times) > 1)}."
        )
    return " ".join(said)


def _room(record: Record) -> str:
    metric, gaps = measures.errors(record)[0], []
    for leader in _leaders(record)[-1:]:  # the last is the one that leads on error
        for what, stick in measures.yardsticks(record).items():
            mark = measures.yardstick(stick, metric)
            if mark > 0 and math.isfinite(ratio := measures.value(record, leader, metric) / mark):
                gaps.append(f"{_relative(ratio)} the {what.lower()}")
    return f"The {describe(metric).title} of {leader} is {text.listed(gaps)}." if gaps else ""


def _relative(ratio: float) -> str:
    if ratio >= 3:
        return f"{numbers.number(ratio, 2)} times"
    return "less than 1% of" if ratio < 0.01 else f"{abs(ratio - 1):.1%} {'above' if ratio > 1 else 'below'}"


def _baseline(record: Record) -> str:
    known = measures.classifications(record)
    if record.kind != "classify" or not known:
        return ""
    majority = next(iter(known.values())).baselines.get("majority")
    return "" if majority is None else f"Always naming the commonest class gives an accuracy of {majority:.1%}."


def _cautions(record: Record) -> list[str]:
    said = []
    if doubted := [metric for metric in measures.headline(record) if measures.doubted(record, metric)]:
        said.append(f"Intervals marked † cannot be trusted, so they name no winner: {_titles(doubted)}.")
    if record.grid_sweep and record.grid_sweep.ranking_depends:
        said.append("The ranking by mutual information depends on the grid.")
    if unsettled := [label for label, scores in record.filters.items() if scores.rate and not scores.rate.settled]:
        said.append(f"The slope behind β has not settled for {measures.who(record, unsettled)}.")
    said.append(_dissent(record))
    metric = measures.errors(record)[0]
    raw = measures.yardstick(record.raw_measurement, metric)
    if worse := [n for n in record.filters if measures.bounded(record, n, metric, "interval")[1] > raw]:
        said.append(f"The raw measurement has a lower {describe(metric).title} than {measures.who(record, worse)}.")
    return said


def _dissent(record: Record) -> str:
    """Where a sole winner loses; failing that, whether the measures order any pair differently."""
    best = list(_winners(record, measures.deciding(record)))
    medians = [metric.replace("rmse", "median", 1) for metric in measures.errors(record)]
    lost: dict[str, list[str]] = {}
    for metric in measures.defined(record, *measures.headline(record), *medians) if len(best) == 1 else ():
        for pair in measures.behind_leader(record, metric):
            if pair.filter == best[0] and pair.verdict == "worse":
                lost.setdefault(pair.against, []).append(metric)
    if lost:
        return " ".join(f"{rival} beats {best[0]} on {_titles(metrics)}." for rival, metrics in lost.items())
    pairs = len(ranking.disagreements(record)) if len(best) < 2 else 0
    return f"The measures order {text.counted(pairs, 'pair')} of {measures.subject(record)}s differently." * bool(pairs)
