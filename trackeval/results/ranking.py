"""Filters in order of merit, with ties shown as ties."""

import math
from itertools import combinations
from typing import NamedTuple

from trackeval.metrics.catalogue import describe
from trackeval.metrics.words import listed
from trackeval.results.differences import metrics, pairs
from trackeval.results.record import Record

# The measures whose disagreement is worth a sentence, with their groups.
_HEADLINE = ("mi", "beta", "rmse", "trimmed_rmse", "median", "nci", "mode_error", "coverage", "accuracy", "f1", "auc")


class Place(NamedTuple):
    filter: str
    place: int  # one more than the number of filters shown to be better
    tied: bool


def _wins(record: Record, metric: str) -> set[tuple[str, str]]:
    """(better, worse) for each pair that is settled."""
    rows = [turned for row in pairs(record, metric) for turned in (row, row.reversed())]
    return {(row.filter, row.against) for row in rows if row.verdict == "better"}


def _badness(metric: str, value: float) -> float:
    described = describe(metric)
    if described.better == "nearer":
        return abs(value) if not described.target else abs(math.log(value)) if value > 0 else math.inf
    return -value if described.better == "higher" else value


def rank(record: Record, metric: str) -> list[Place]:
    """Best first. Filters that lack the measure are left out; a measure that is not ranked gives none."""
    if describe(metric).better is None:
        return []
    values = {label: s.measures[metric].value for label, s in record.filters.items() if metric in s.measures}
    losers = [worse for _, worse in _wins(record, metric)]
    places = {label: 1 + losers.count(label) for label, value in values.items() if not math.isnan(value)}
    order = sorted(places, key=lambda label: (places[label], _badness(metric, values[label])))
    return [Place(label, places[label], list(places.values()).count(places[label]) > 1) for label in order]


def winner(record: Record, metric: str) -> str | None:
    """The filter shown to be better than every other, if there is one."""
    places, wins = rank(record, metric), _wins(record, metric)
    if len(places) > 1 and all((places[0].filter, other.filter) in wins for other in places[1:]):
        return places[0].filter
    return None


def statement(record: Record, metric: str) -> str:
    """One sentence on who leads. Empty unless two filters are ranked."""
    places, title = rank(record, metric), describe(metric).title
    if len(places) < 2:
        return ""
    if best := winner(record, metric):
        return f"{best} is best on {title}."
    rivals = {place.filter for place in places}
    rows = [row for row in pairs(record, metric) if places[0].filter in (row.filter, row.against)]
    open_rows = [row for row in rows if row.verdict == "cannot tell" and {row.filter, row.against} <= rivals]
    others = [row.against if row.filter == places[0].filter else row.filter for row in open_rows]
    reasons = "; ".join(dict.fromkeys(row.note for row in open_rows if row.note))
    sentence = f"Cannot tell {places[0].filter} from {listed(others or ['the rest'])} on {title}"
    sentence += f": {reasons}." if reasons else "."
    needs = [row.runs_needed or 0 for row in open_rows]
    return f"{sentence} About {max(needs):,} runs would settle it." if needs and all(needs) else sentence


def disagreements(record: Record) -> list[str]:
    """A sentence for each pair of filters that two of the main measures put in opposite orders."""
    wins = {name: _wins(record, name) for name in metrics(record) if name.partition(".")[0] in _HEADLINE}
    sentences = []
    for first, second in combinations(record.filters, 2):
        ahead, behind = (
            [describe(name).title for name in wins if pair in wins[name]] for pair in ((first, second), (second, first))
        )
        if ahead and behind:
            sentences.append(
                f"The measures disagree: {first} is better than {second} on {listed(ahead)}, "
                f"but worse on {listed(behind)}."
            )
    return sentences
