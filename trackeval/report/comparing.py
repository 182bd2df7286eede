"""The sections on paired differences, classification and cost."""

import math

from trackeval.metrics.catalogue import describe
from trackeval.metrics.classification.summary import Classification
from trackeval.report import figures, measures, numbers, page, steps, tables, text
from trackeval.report.figures import classes, lines
from trackeval.report.page import Cell, Column, Notice, Part, Table
from trackeval.results import ranking
from trackeval.results.record import Record
from trackeval.results.tables import BARS
from trackeval.words import listed

_MOST_SAID = 4  # pairs on which the measures disagree
_MOST_ROC = 3
_MOST_COUNTED = 12  # classes in a table of counts


def _tested(record: Record, metric: str) -> bool:
    return any(not math.isnan(row.p) for row in ranking.behind_leader(record, metric))


def differences(record: Record, bars: str) -> list[Part]:
    compared = [metric for metric in measures.deciding(record) if _tested(record, metric)]
    if not compared:
        return []
    each, unit = record.subject, record.unit if record.runs > 1 else "block"
    parts: list[Part] = [
        f"Differences are paired {unit} by {unit}, which cancels the luck that the {each}s share. So a difference can "
        f"be certain even where two intervals overlap. The p-values are corrected for the number of pairs."
        if measures.paired(record)
        else "The files hold different truths, so these differences are not paired item by item."
    ]
    for metric in compared:
        caption = (
            f"Differences in {describe(metric).title}, where {describe(metric).better} is better, with 95% "
            "intervals. A hollow marker is not shown to be worse than the leader."
        )
        if not all(pair.trusted for pair in ranking.behind_leader(record, metric)):
            caption += " † The true difference may lie well outside this interval."
        parts.append(page.plot(f"differences-{metric}", caption, figures.differences(record, metric)))
    parts.append(tables.against_leaders(record))
    disputes = ranking.disagreements(record, measures.ranked(record))
    if len(disputes) > _MOST_SAID:
        title = f"The measures disagree on {len(disputes)} pairs"
        return [*parts, Table(["Pair by pair"], [[said] for said in disputes], title, folded=True)]
    return [*parts, *(Notice(f"The measures disagree: {said}") for said in disputes)]


def classification(record: Record, bars: str) -> list[Part]:
    known = record.details(Classification)
    if not known:
        return []
    prefix = "" if record.unit == "item" else "mode_"
    best, kind = measures.best_classifier(record), "mode" if prefix else "class"
    caption = f"What {best} made of each true {kind}. Each row sums to 100%."
    parts: list[Part] = [page.plot("confusion", caption, figures.confusion(record))]
    positives = classes.positives(record)
    for positive in positives[:_MOST_ROC]:
        caption = f"ROC curve for the {kind} {positive}, as the threshold on its score falls."
        if len(positives) > _MOST_ROC:
            caption += f" AUC is the mean over all {len(positives)} such curves."
        name = "roc" if len(positives) == 1 else f"roc-{positive}"
        parts.append(page.plot(name, caption, figures.roc(record, positive)))
    if any(each.rejection for each in known.values()):
        caption = "The error that is left as the least confident answers are rejected."
        parts.append(page.plot("rejection", caption, figures.rejection(record)))
    parts += steps.compared(record, "mode_error", bars)

    rates = [f"{prefix}{name}" for name in ("false_alarm_rate", "miss_rate", "eer")]
    if prefix:
        calls = ["mode_error", *(prefix + name for name in ("accuracy", "precision", "recall", "f1", "auc"))]
        detecting = [*rates, "detection_delay", "missed_manoeuvres"]
        calls += [metric for metric in measures.in_section("modes") if metric not in calls + detecting]
        parts += tables.annotated(record, calls, bars)
        parts += tables.annotated(record, detecting, bars, "Detecting a manoeuvre")
    else:
        further = [metric for metric in measures.in_section("classes") if not describe(metric).headline]
        parts += tables.annotated(record, list(dict.fromkeys(["error_rate", "reject_rate", *rates, *further])), bars)
    if baselines := known[best].baselines:
        guesses = listed([f"{accuracy:.1%} ({name})" for name, accuracy in baselines.items()])
        parts.append(f"Guessing without looking at the data gives an accuracy of {guesses}.")
    return parts + _counts(record)


def _counts(record: Record) -> list[Part]:
    known = record.details(Classification)
    names = next(iter(known.values())).classes
    if len(names) > _MOST_COUNTED:
        return []
    rows = [
        [tables.name(record, label), Cell(name), *(Cell(numbers.fixed(count, 0)) for count in counts)]
        for label in lines.by_merit(record, known)
        for name, counts in zip(known[label].classes, known[label].confusion.tolist(), strict=True)
    ]
    heads = [Column(text.capital(record.subject)), Column("Truth", words=True)]
    return [
        Table([*heads, *(Column(name, "named") for name in names), "No answer"], rows, "Confusion counts", folded=True)
    ]


def cost(record: Record, bars: str) -> list[Part]:
    metric = measures.errors(record)[0]
    if not measures.times(record) or not measures.defined(record, metric):
        return []
    caption = (
        f"{measures.title(record, metric)} against the time for one step of one run; lower left is best. Times hold "
        f"for this machine and these implementations. Bars: {BARS[bars]}.{measures.doubt(metric, record)}"
    )
    return [page.plot("cost", caption, figures.cost(record, bars=bars))]
