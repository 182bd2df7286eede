"""Measures against the step, the number of observations and the grid."""

from collections.abc import Sequence

import numpy as np

from trackeval.metrics.catalogue import describe
from trackeval.metrics.information.summary import Rate
from trackeval.report import measures, style, text
from trackeval.report.charts import Axis, Chart, Line, band, rule
from trackeval.report.figures import lines
from trackeval.results import ranking, tables
from trackeval.results.differences import subtract
from trackeval.results.record import Record


def by_step(record: Record, metric: str, bars: str | None = "interval", whole: bool = False) -> Chart:
    """Any measure that steps.csv holds, with its references. The frame suits the leaders, or the `whole`."""
    curves, described = measures.curves(record, metric), describe(metric)
    if not curves:
        raise lines.nothing(f"'{metric}' by step")
    chart, drawn = Chart(lines.step_axis(), Axis(lines.axis_name(record, metric))), {}
    for label in _ranked(record, metric, list(curves)):
        drawn[label] = lines.filter_line(record, label, *map(lines.pooled, (curves[label].x, curves[label].value)))
    for place, (label, line) in enumerate(drawn.items() if bars else ()):
        if place < (2 if len(drawn) > lines.MOST_BANDS else lines.MOST_BANDS):
            ends = tables.band(record, curves[label], str(bars))
            low, high = (lines.pooled(end).clip(described.lowest, described.highest) for end in ends)
            lines.shade(chart, line, low, high, hold=place < 2)
    lines.add_ranked(chart, [*drawn.values(), *_references(record, metric)], whole)
    return chart


def _ranked(record: Record, metric: str, labels: Sequence[str]) -> list[str]:
    return [label for label in dict.fromkeys([*ranking.order(record, metric), *record.filters]) if label in labels]


def _references(record: Record, metric: str) -> list[Line]:
    """Bounds are black and solid."""
    found, dashes = [], iter([(6, 3), (1.5, 1.5), (6, 2, 1.5, 2)] * len(record.references))
    for each in measures.references(record):
        if curve := each.curves.get(metric):
            first_bound = each is measures.bound(record)
            colour = style.GREY if each.name == "measurement" else style.INK
            x, y = lines.pooled(curve.x), lines.pooled(curve.value)
            line = Line(x, y, colour, label=text.drawn(each.title), layer=1, width=0.7, marker="o" * (len(x) == 1))
            line.dashes = () if first_bound else next(dashes)
            found.append(line)
    return found


def error(record: Record, metric: str | None = None, bars: str = "interval", whole: bool = False) -> Chart:
    """RMSE by step, between the lower bound and the raw measurement."""
    return by_step(record, metric or measures.errors(record)[0], bars, whole)


def information(record: Record, bars: str = "interval") -> Chart:
    """Mutual information at each sampled step."""
    return by_step(record, "mi", bars)


def credibility(record: Record, whole: bool = False) -> Chart:
    """ANEES by step, against the range in which a consistent filter stays 95% of the time."""
    chart = by_step(record, "anees", None, whole)
    # Each filter's range depends on how many runs it kept; the widest holds them all.
    if ranges := [s.curves["anees_bounds"] for s in record.filters.values() if "anees_bounds" in s.curves]:
        low = lines.pooled(np.fmin.reduce([each.low for each in ranges]))
        high = lines.pooled(np.fmax.reduce([each.high for each in ranges]))
        chart.add(band(lines.pooled(ranges[0].x), low, high, colour="#d5d9de", label="95% bounds"))
    return chart


def nci(record: Record, bars: str = "interval", whole: bool = False) -> Chart:
    """NCI by step, above the floor that a perfect filter with the same covariances would show."""
    chart = by_step(record, "nci", bars, whole)
    floors = {n: s.curves["nci_floor"] for n, s in record.filters.items() if "nci_floor" in s.curves}
    for label, floor in floors.items():
        colour = style.colour(list(record.filters).index(label))
        chart.add(Line(lines.pooled(floor.x), lines.pooled(floor.value), colour, width=0.4, layer=1), hold="")
    if floors:
        chart.add(Line([], [], style.GREY, width=0.4, label="floor of each"))
    chart.y.low, chart.y.log = 0, False
    return chart


def rate(record: Record, bars: str = "interval") -> Chart:
    """Information against N, with the line whose slope gives β."""
    if not (rates := record.details(Rate)):
        raise lines.nothing("sweep over N")
    first = next(iter(rates.values()))
    title = "Sequence length, N" if first.axis == "length" else "Observations at each step, N"
    chart = Chart(lines.log_axis(title, first.curve.x), Axis(lines.axis_name(record, "mi")))
    for label in lines.by_merit(record, rates):
        each, ends = rates[label], np.array(rates[label].fitted)
        chart.add(line := lines.filter_line(record, label, each.curve.x, each.curve.value, width=0.8))
        lines.error_bars(chart, line, *tables.band(record, each.curve, bars))
        chart.add(Line(ends, each.intercept + each.slope * np.log(ends), line.colour, 0.25, width=4, layer=1))
    chart.add(Line([], [], style.GREY, 0.35, "fitted slope", width=4))
    return chart


def grid(record: Record) -> Chart:
    """Information on coarser and finer grids. Several filters are shown less the leader, to part them."""
    if record.grid_sweep is None:
        raise lines.nothing("sweep over grids")
    d_max, drawn = np.array(record.grid_sweep.d_max), []
    swept = {n: row for n, row in record.grid_sweep.mi.items() if any(np.isfinite(m.value) for m in row)}
    labels = _ranked(record, "mi", list(swept))
    title = text.drawn(f"Information less that of {labels[0]} (bits)", 26) if len(labels) > 1 else ""
    chart = Chart(
        lines.log_axis("d_max (finer grids to the left)", d_max), Axis(title or lines.axis_name(record, "mi"))
    )
    for place, label in enumerate(labels):
        row = tuple(map(subtract, swept[label], swept[labels[0]])) if title else swept[label]
        drawn.append(lines.filter_line(record, label, d_max, [each.value for each in row]))
        low, high = np.transpose([each.interval() for each in row])
        lines.error_bars(chart, drawn[-1], low, high, hold=place < 2)
    lines.add_ranked(chart, drawn, growth=4)
    if record.grid:
        chart.add(rule(x=record.grid.d_max, label="grid used"))
    return chart
