"""A tracker's modes, or a classifier's labels, against the true ones."""

import numpy as np

from trackeval.data import Array
from trackeval.errors import require_among
from trackeval.metrics.classification.summary import Classification
from trackeval.report import measures, style, text
from trackeval.report.charts import Axis, Chart, Line
from trackeval.report.figures import cells, lines
from trackeval.results.record import Record


def counts(classification: Classification) -> tuple[Array, list[str]]:
    """The confusion matrix and its columns' names. The reject column is left off where it is empty."""
    if classification.confusion[:, -1].any():
        return classification.confusion, [*classification.classes, "no answer"]
    return classification.confusion[:, :-1], list(classification.classes)


def confusion(record: Record, filter: str | None = None) -> Chart:
    """What one filter, by default the most accurate that names more than one class, made of each true class."""
    known = record.details(Classification)
    if not known:
        raise lines.nothing("classification")
    label = filter or measures.best_classifier(record)
    require_among(label, known, f"No confusion matrix for '{label}'.")
    table, columns = counts(known[label])
    with np.errstate(invalid="ignore"):
        shares = table / table.sum(axis=1, keepdims=True)

    def written(row: int, column: int) -> str:
        share = shares[row, column]
        return f"{share:.1%}" if len(columns) <= 5 else f"{100 * share:.0f}" * bool(share)

    scale = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}
    chart = cells.heat_map(shares, written, known[label].classes, columns, scale)
    chart.x.title, chart.y.title = text.drawn(f"Named by {label}", 38), "Truth"
    return chart


def positives(record: Record) -> list[str]:
    """The classes that have an ROC curve."""
    return list(dict.fromkeys(name for each in record.details(Classification).values() for name in each.roc))


def roc(record: Record, positive: str | None = None) -> Chart:
    """Hits against false alarms for one class, by default the last."""
    if not (known := positives(record)):
        raise lines.nothing("ROC curve")
    positive = known[-1] if positive is None else positive
    require_among(positive, known, f"No ROC curve for '{positive}'.")
    chart = Chart(Axis("False-alarm rate", margin=0.02), Axis(text.drawn(f"Hit rate for {positive}", 32)))
    found = record.details(Classification)
    for label in lines.by_merit(record, found):
        if curve := found[label].roc.get(positive):
            chart.add(lines.filter_line(record, label, curve.x, curve.y))
    chart.add(Line([0, 1], [0, 1], style.GREY, label="chance", width=0.5, layer=1))
    return chart


def rejection(record: Record) -> Chart:
    """The error that is left as the least confident answers are set aside."""
    curves = {label: each.rejection for label, each in record.details(Classification).items() if each.rejection}
    if not curves:
        raise lines.nothing("error-against-rejection curve")
    chart, drawn = Chart(Axis("Share rejected", -0.02, 1.02), Axis("Error among the rest", low=0)), []
    for label in lines.by_merit(record, curves):
        curve = curves[label]
        steady = curve.x <= max(0.95, curve.x[0])  # beyond, too few answers are left to give a rate
        drawn.append(lines.filter_line(record, label, curve.x[steady], curve.y[steady]))
    lines.add_ranked(chart, drawn)
    return chart
