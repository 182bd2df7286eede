"""Choosing the proposed filter, the measures and the filters that a report is about."""

import logging
import math
from collections.abc import Collection, Sequence
from typing import Any

from trackeval.errors import InputError, require_among, suggest
from trackeval.metrics.catalogue import registered
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Layout
from trackeval.results.record import ExtraRuns, Focus, Record
from trackeval.words import comma_list, listed

Names = str | Sequence[str] | None  # a list, or one text with commas
Labels = str | Sequence[str] | None  # a list, or one label


def planned(proposed: str | None, metrics: Names, *studies: tuple[Collection[str], Layout]) -> Focus:
    """From the labels and the layout of each study that is yet to be made, so that a typing error costs no work."""
    known = list(registered())
    grouped = [name for name, each in registered().items() if each.state_unit or each.section == "optimum"]
    for _, layout in studies:
        known += [f"{name}.{group}" for name in grouped for group in layout.groups]
        known += [f"bias.{name}" for name in layout.state]
    return _checked(proposed, metrics, [labels for labels, _ in studies], known)


def settle(focus: Focus, *records: Record) -> None:
    """Gives finished studies their focus. A measure that they turn out to lack must not cost the whole result."""
    having = _measured(records)
    for metric in focus.metrics:
        if metric not in having:
            logging.getLogger("trackeval").warning("%s", _lacking(records, metric))
    for record in records:
        record.focus = Focus(proposed=focus.proposed, metrics=[metric for metric in focus.metrics if metric in having])


def focused(record: Record, proposed: str | None = None, metrics: Names = None, filters: Labels = None) -> Record:
    """A copy to report on. What is not given stays as the study had it."""
    return together([record], proposed, metrics, filters)[0]


def together(records: Sequence[Record], proposed: str | None, metrics: Names, filters: Labels) -> list[Record]:
    """The same for the results of a sweep, whose scenarios need not all have each filter and measure."""
    if labels := [filters] if isinstance(filters, str) else filters:
        every = [label for record in records for label in record.filters]
        for label in labels:
            require_among(label, every, f"filters: the result has no '{label}'.")
        records = [_only(record, labels) for record in records]
    having = _measured(records)
    for metric in comma_list(metrics):
        if metric not in having and any(metric in each.measures for each in _scores(records)):
            raise InputError(f"metrics: {_lacking(records, metric)}")
    given = _checked(proposed, metrics, [record.filters for record in records], having)
    changes = {
        key: getattr(given, key) for key, was in (("proposed", proposed), ("metrics", metrics)) if was is not None
    }
    return [record.model_copy(update={"focus": record.focus.model_copy(update=changes)}) for record in records]


def _checked(proposed: str | None, metrics: Names, studies: Sequence[Collection[str]], known: list[str]) -> Focus:
    for labels in studies:
        if proposed and proposed not in labels:
            raise InputError(f"proposed: '{proposed}' is not among the filters. {suggest(proposed, labels)}")
        if proposed and len(labels) < 2:
            raise InputError(f"proposed: '{proposed}' needs a baseline to be compared with. Add a filter.")
    for metric in comma_list(metrics):
        require_among(metric, known, f"metrics: unknown metric '{metric}'.")
    return Focus(proposed=proposed, metrics=list(dict.fromkeys(comma_list(metrics))))


def _scores(records: Sequence[Record]) -> list[Scores]:
    return [scores for record in records for scores in record.filters.values()]


def _measured(records: Sequence[Record]) -> list[str]:
    every = (item for scores in _scores(records) for item in scores.measures.items())
    return list(dict.fromkeys(metric for metric, measure in every if not math.isnan(measure.value)))


def _lacking(records: Sequence[Record], metric: str) -> str:
    notes = (scores.measures[metric].note for scores in _scores(records) if metric in scores.measures)
    return f"{metric} cannot be shown, as it has no value here ({next(filter(None, notes), 'it was not measured')})."


def _only(record: Record, labels: Sequence[str]) -> Record:
    """As if the study had had these filters alone: their numbers would be the same, on the same grid."""
    if not any(label in record.filters for label in labels):
        raise InputError(f"filters: {record.name} has none of these. {suggest('', record.filters)}")

    def kept(by_label: dict[str, Any]) -> dict[str, Any]:
        return {label: by_label[label] for label in labels if label in by_label}

    shown = record.model_copy(update={"filters": kept(record.filters)})
    if sample := record.sample:
        by_filter = {"means": kept(sample.means), "mode_probabilities": kept(sample.mode_probabilities)}
        extras = {name: kept(each) for name, each in sample.extras.items() if kept(each)}
        shown.sample = sample.model_copy(update=by_filter | {"extras": extras})
    if sweep := record.grid_sweep:
        shown.grid_sweep = sweep.model_copy(update={"mi": kept(sweep.mi)})
    if extra := record.extra_runs:
        run_on, heavy = ([label for label in each if label in labels] for each in (extra.filters, extra.heavy_tailed))
        shown.extra_runs = ExtraRuns(runs=extra.runs, filters=run_on, heavy_tailed=heavy) if run_on else None
    shown.cross_checks = [check for check in record.cross_checks if check.filter in labels]
    if hidden := [label for label in record.filters if label not in labels]:
        shown.notes = [*record.notes, f"This report leaves out {listed(hidden)}, which the result also holds."]
    return shown
