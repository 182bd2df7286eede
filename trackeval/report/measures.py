"""Which of a result's measures the report leads with, and small look-ups into a record."""

import math
from collections.abc import Iterable

import numpy as np

from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe, leading, registered
from trackeval.metrics.classification.summary import Classification
from trackeval.metrics.information.summary import Rate
from trackeval.metrics.values import Curve
from trackeval.report import text
from trackeval.results import differences, fairness, ranking, tables
from trackeval.results.record import Record
from trackeval.results.references import Reference
from trackeval.words import listed


def title(record: Record, metric: str) -> str:
    return text.capital(describe(metric, record.layout).title)


def value(record: Record, label: str, metric: str) -> float:
    """NaN where the filter, or its measure, is absent."""
    found = record.filters[label].measures.get(metric) if label in record.filters else None
    return found.value if found else math.nan


def bounded(record: Record, label: str, metric: str, bars: str) -> tuple[float, float, float]:
    """The value, and the ends of its error bar."""
    if math.isnan(found := value(record, label, metric)):
        return math.nan, math.nan, math.nan
    return found, *tables.bounds(record, label, metric, bars)


def defined(record: Record, *metrics: str) -> list[str]:
    """Those for which some filter has a value."""
    return [m for m in metrics if any(not math.isnan(value(record, label, m)) for label in record.filters)]


def doubted(record: Record, metric: str) -> list[str]:
    """The filters that have a value, but no interval to trust."""
    having = [label for label in record.filters if not math.isnan(value(record, label, metric))]
    return [label for label in having if not record.filters[label].measures[metric].trusted]


def doubt(metric: str, *records: Record) -> str:
    """For a caption, after it names its error bars."""
    labels = [label for record in records for label in doubted(record, metric)]
    return f" For {who(records[0], labels)}, the true value may lie well outside them." if labels else ""


def paired(record: Record) -> bool:
    """Classifiers' files may hold different truths, whose hashes are then joined."""
    return "+" not in record.origin.data_hash


def by_group(record: Record, name: str) -> list[str]:
    """The metric for each group of components, position first. With no groups, that of the whole state."""
    groups = sorted(record.layout.groups, key=lambda group: group.lower() != "position")
    return defined(record, *(f"{name}.{group}" for group in groups if describe(name).state_unit)) or defined(
        record, name
    )


def in_section(*sections: str) -> list[str]:
    return [name for name, described in registered().items() if described.section in sections]


def errors(record: Record) -> list[str]:
    """The measures of accuracy. The first one decides the verdict."""
    return [metric for name in leading("accuracy") for metric in by_group(record, name)] or leading("accuracy")[:1]


def information(record: Record) -> list[str]:
    """The measures of information; on the state alone, unless every filter gives the probabilities of the modes."""
    equal = not (record.grid and record.grid.modes) or all(map(fairness.gives_modes, record.filters.values()))
    names = defined(record, *leading("information"))
    return names if equal else [(defined(record, f"{name}.state") or [name])[0] for name in names]


def deciding(record: Record) -> list[str]:
    """The measures that the verdict discusses: accuracy, its robust form where that stands in, and information."""
    metric = errors(record)[0]
    robust = [
        row.metric for label in ranking.order(record, metric)[:1] for row in ranking.challenges(record, metric, label)
    ]
    return defined(record, *dict.fromkeys([metric, *robust, *information(record)[:1]]))


def headline(record: Record) -> list[str]:
    """The columns of the first table."""
    if chosen := defined(record, *record.focus.metrics):
        return chosen
    wanted, decides = [], deciding(record)
    for metric in (metric for name in leading() for metric in by_group(record, name)[:2]):
        robust, on_state = describe(metric).robust, f"{metric}.state"
        wanted += [metric, *[robust] * (robust in decides or bool(doubted(record, metric)))]
        wanted += [on_state] * (on_state in decides)
    if not defined(record, "nci"):
        wanted.append("anees")
    if any(value(record, label, "coverage") < 1 for label in record.filters):
        wanted.append("coverage")
    return defined(record, *dict.fromkeys(wanted))


def at_a_glance(record: Record) -> list[str]:
    """The columns that the page opens with. A robust form that decides nothing is left to its chapter."""
    shown = headline(record)
    aside = {describe(metric).robust for metric in shown} - {*deciding(record), *record.focus.metrics}
    return [metric for metric in shown if metric not in aside]


def ranked(record: Record) -> list[str]:
    """The columns of the first table that are ranked by their own values."""
    return [metric for metric in headline(record) if not describe(metric).ranked_by]


def by_merit(record: Record) -> list[str]:
    """Every label: the filters from the most accurate down, and then the smoothers."""
    metric = errors(record)[0]
    labels = (label for each in ranking.leagues(record) for label in (*ranking.order(each, metric), *each.filters))
    return list(dict.fromkeys(labels))


def losses(record: Record, label: str, metrics: Iterable[str]) -> list[differences.Difference]:
    """Where a rival is surely better than this filter: the rival minus the filter."""
    return [row for metric in metrics for row in ranking.challenges(record, metric, label) if row.verdict == "better"]


def most_accurate(record: Record) -> str | None:
    """The filter that beats every other on the deciding measure of accuracy, and loses to none on the others."""
    metrics = errors(record)
    leader, *rivals = ranking.order(record, metrics[0]) or [""]
    beats_all = all(row.verdict == "worse" for row in ranking.challenges(record, metrics[0], leader))
    return leader if rivals and beats_all and not losses(record, leader, metrics) else None


def curves(record: Record, metric: str) -> dict[str, Curve]:
    found = {label: scores.curves.get(metric) for label, scores in record.filters.items()}
    return {label: curve for label, curve in found.items() if curve and np.isfinite(curve.value).any()}


def times(record: Record) -> dict[str, float]:
    return {label: s.seconds_per_step for label, s in record.filters.items() if s.seconds_per_step}


def unsettled(record: Record) -> list[str]:
    return [label for label, rate in record.details(Rate).items() if not rate.settled]


def best_classifier(record: Record) -> str:
    """One that always gives the same answer comes last, as its confusion matrix shows nothing. Then smoothers."""
    counts = {label: each.confusion for label, each in record.details(Classification).items()}
    useful = {
        label: (own.any(axis=0).sum() > 1, not record.filters[label].looks_ahead) for label, own in counts.items()
    }
    return max(counts, key=lambda label: (useful[label], np.trace(counts[label])))


def references(record: Record) -> list[Reference]:
    """Those that have values. Of two that are one, as the bounds of a linear model are, the first."""
    distinct: dict[tuple[float, ...], Reference] = {}
    for each in record.references:
        if each.measures:
            distinct.setdefault(tuple(map(each.value, each.measures)), each)
    return list(distinct.values())


def bound(record: Record) -> Reference:
    """The lower bound to draw. It is empty where there is none."""
    return next((each for each in record.references if each.bound), record.reference("pcrlb"))


def who(record: Record, labels: Iterable[str]) -> str:
    """The names, or 'every filter' where that is shorter."""
    names = list(dict.fromkeys(labels))
    return f"every {record.subject}" if len(names) == len(record.filters) > 1 else listed(names)


def by_statement(record: Record, statements: Iterable[tuple[str, str]]) -> list[str]:
    """(filter, sentence) pairs, with each sentence given once, after the filters that it is about."""
    about = grouped((statement, label) for label, statement in statements if statement)
    return [f"{who(record, labels).replace('every ', 'Every ', 1)}: {text.sentence(s)}" for s, labels in about.items()]


def by_note(record: Record, metrics: Iterable[str], defined: bool) -> list[tuple[str, str]]:
    """(the measures and filters, their note), each note once: of those with a value, or of those without."""
    found = grouped(
        (measure.note, (describe(metric).title, label))
        for metric in metrics
        for label, scores in record.filters.items()
        if (measure := scores.measures.get(metric)) and measure.note and math.isnan(measure.value) != defined
    )
    rows = []
    for note, pairs in found.items():
        titles, labels = (list(dict.fromkeys(each)) for each in zip(*pairs, strict=True))
        whose = "" if len(labels) == len(record.filters) else f" of {listed(labels)}"
        rows.append((text.capital(listed(titles, 6)) + whose, note))
    return rows


def titles(metrics: list[str]) -> str:
    return listed([describe(metric).title for metric in metrics])
