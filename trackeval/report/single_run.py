"""The page of one replayed run of one target: its errors, its path and each component."""

from collections.abc import Mapping

import numpy as np

from trackeval.data import Array
from trackeval.report import figures, measures, numbers, page, tables, text, tracking
from trackeval.report.figures import sample
from trackeval.report.page import Cell, Column, Part, Section, Table
from trackeval.results.record import Record
from trackeval.words import listed


def sections(record: Record, readings: Mapping[str, tuple[Array, Array]] | None = None) -> list[Section]:
    """The run is the record's sample. `readings` has the times and values of each quantity that the sensor gives."""
    opening: list[Part] = [_errors(record), *tracking.one_run(record, "interval")]
    if _leaves_the_frame(record):
        caption = "The same path in a frame that holds every estimate and measurement."
        opening.insert(2, page.plot("trajectory-all", caption, figures.trajectory(record, whole=True)))
    errors, values, measured = [], [], []
    for index, name in enumerate(record.layout.state, 1):
        caption = f"The error in {name}: above zero, the estimate is too high."
        errors.append(page.plot(f"error-{index}", caption, figures.component_error(record, name)))
        if (name,) != sample.position(record):
            values.append(page.plot(f"component-{index}", f"{name} against time.", figures.trajectory(record, [name])))
    for index, (name, reading) in enumerate((readings or {}).items(), 1):
        measured.append(
            page.plot(f"measured-{index}", f"The sensor's {name}.", sample.readings(record, name, *reading))
        )
    return [
        Section("", opening),
        Section("The error in each component", errors),
        Section("What the sensor gave", measured),
        Section("Each component", values, folded=True, gist="the truth and the estimates against time"),
    ]


def _leaves_the_frame(record: Record) -> bool:
    chart = figures.trajectory(record)
    return len(chart.framed(chart.x.limits(), chart.y.limits())) > len(chart.marks)


@np.errstate(over="ignore")
def _errors(record: Record) -> Table:
    """In the order of the study's ranking, beside the study's own figure."""
    assert record.sample
    names, rows = sample.position(record), []
    groups = {"": record.layout.state} | {f".{group}": own for group, own in record.layout.groups.items()}
    metric = next((f"rmse{suffix}" for suffix, own in reversed(groups.items()) if tuple(own) == names), "")
    for label, distance in sample.distances(record).items():
        known = ~np.isnan(distance)
        own = [np.hypot.reduce(distance[known]) / np.sqrt(known.sum()), distance[known].max()] if known.any() else []
        rmse, largest = own or (np.nan, np.nan)
        when = f"{record.sample.times[np.nanargmax(distance)]:.13g}" if own else numbers.MISSING
        values = map(numbers.number, (rmse, measures.value(record, label, metric), largest))
        cells = [*values, when, numbers.number(distance[-1]), f"{100 * known.mean():.3g}"]
        rows.append([tables.name(record, label), *map(Cell, cells)])
    unit = record.layout.units.get(names[0], "")
    heads = [Column(title, unit) for title in ("RMSE in this run", "RMSE in all runs", "Largest error")]
    heads += [Column("At time"), Column("Last error", unit), Column("Steps with an estimate", "%")]
    notes = [f"Errors are distances in {listed(names)}."]
    if len(record.sample.times) < record.steps:
        notes.append(f"This run's figures are of the {len(record.sample.times):,} steps that are drawn.")
    if (window := record.origin.measuring.window) != "all":
        notes.append(f"The RMSE in all runs is over the window '{window}', and this run's figures are over every step.")
    return Table([text.capital(record.subject), *heads], rows, notes=notes)
