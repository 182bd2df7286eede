"""Many targets: what GOSPA is made of, the count, a map, who held whom, and the effect of the cut-off."""

from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.metrics.sets.details import DrawnRun, Paths, SetDetails
from trackeval.report import measures, style, text
from trackeval.report.charts import Axis, Chart, Line, Text, band, drawable, rule, segments
from trackeval.report.figures import lines
from trackeval.results.record import Record

_PARTS = {"localisation": "#9db4c8", "missed": "#d55e00", "false": "#f0c04a"}
_TRUTH, _MISSED = "#c3c9d1", "#e4e7eb"
_MOST_NAMED = 15  # targets on a map


def _run(record: Record, label: str | None) -> tuple[str, DrawnRun]:
    """By default, of the best tracker."""
    label, found = label or measures.by_merit(record)[0], record.details(SetDetails)
    if label not in found or not (drawn := found[label].drawn):
        raise lines.nothing(f"tracks of '{label}'")
    return label, drawn


def _origin(record: Record) -> float:
    """Dates are drawn as the time since the first."""
    first = min(_run(record, label)[1].times[0] for label in record.details(SetDetails))
    return float(first) if abs(first) > 1e6 else 0.0


def _time_axis(record: Record) -> Axis:
    return Axis("Time since the start" if _origin(record) else "Time", margin=0.02)


def _stairs(record: Record, label: str) -> Array:
    """Both ends of each point of a curve, which reaches halfway to its neighbours."""
    x = lines.pooled(_run(record, label)[1].times) - _origin(record)
    lone = 0.5 * (len(x) == 1)
    return np.repeat(np.r_[x[0] - lone, (x[1:] + x[:-1]) / 2, x[-1] + lone], 2)[1:-1]


def _levels(record: Record, label: str, metric: str) -> Array:
    return np.repeat(lines.pooled(record.filters[label].curves[metric].value), 2)


def gospa_parts(record: Record, filter: str | None = None) -> Chart:
    """One tracker's GOSPA^p at each step, as the sum of its parts. Trackers that are alike get the same scale."""
    label, _ = _run(record, filter)
    stacks = {
        n: np.cumsum([_levels(record, n, f"gospa.{part}") for part in _PARTS], axis=0)
        for n in record.details(SetDetails)
    }
    tops = {name: float(np.nan_to_num(stack).max()) for name, stack in stacks.items()}
    top, order = (
        max(each for each in tops.values() if each <= 3 * tops[label]),
        record.details(SetDetails)[label].settings.order,
    )
    title = {1.0: "GOSPA", 2.0: "GOSPA²"}.get(order, f"GOSPA to the power {order:g}")
    chart = Chart(_time_axis(record), Axis(title, 0, 1.05 * top))
    for (part, colour), low, high in zip(_PARTS.items(), [0, *stacks[label]], stacks[label], strict=False):
        chart.add(band(_stairs(record, label), low, high, colour=colour, label=part))
    return chart


def count(record: Record) -> Chart:
    """The number of tracks at each step, against the number of targets."""
    if not (labels := lines.by_merit(record, record.details(SetDetails))):
        raise lines.nothing("measures of many targets")
    chart = Chart(_time_axis(record), Axis("Number of tracks", whole=True))
    true = Line(_stairs(record, labels[0]), _levels(record, labels[0], "targets"), _TRUTH, width=3, label="targets")
    drawn = [lines.filter_line(record, n, _stairs(record, n), _levels(record, n, "tracks")) for n in labels]
    lines.add_ranked(chart, [true, *drawn])
    chart.y.log = False
    return chart


def _points(record: Record, paths: Paths) -> Array:
    """(point, 2). A position on one axis is drawn against time."""
    against_time = [paths.time - _origin(record)] * (paths.position.shape[1] == 1)
    return drawable(np.column_stack([*against_time, paths.position]))


def _draw_paths(chart: Chart, points: Array, starts: Array, colours: list[str], width: float) -> None:
    """One line for each colour, with gaps between its objects. What has no length is a dot."""
    owner = np.repeat(np.arange(len(starts) - 1), np.diff(starts)) if len(starts) else np.arange(len(points))
    alone = np.bincount(owner)[owner] == 1
    for place, colour in enumerate(colours):
        own = owner % len(colours) == place if len(starts) else np.full(len(owner), not place)
        joined = np.insert(points[own & ~alone], np.flatnonzero(np.diff(owner[own & ~alone])) + 1, np.nan, axis=0)
        chart.add(Line(joined[:, 0], joined[:, 1], colour, width=width))
        chart.add(Line(points[own & alone, 0], points[own & alone, 1], colour, width=0, marker="o", size=width))


def track_map(record: Record, filter: str | None = None) -> Chart:
    """The targets of the first run, under one tracker's tracks. A track has the same colour in `timeline`."""
    _, drawn = _run(record, filter)
    unit = record.layout.units.get(drawn.axes[0], "m" if drawn.axes == ("east", "north") else "")
    axes = [_time_axis(record), *(Axis(text.drawn(name + f" ({unit})" * bool(unit))) for name in drawn.axes[:2])]
    chart = Chart(axes[-2], axes[-1], height=2.6, to_scale=len(drawn.axes) > 1)
    true, given = _points(record, drawn.targets), _points(record, drawn.tracks)
    few = len(drawn.targets.names) <= _MOST_NAMED
    _draw_paths(chart, true, drawn.targets.starts, [_TRUTH], 3.2 if few else 1.6)
    _draw_paths(chart, given, drawn.tracks.starts, [style.colour(index) for index in range(12)], 0.7 if few else 0.4)
    for name, first in zip(drawn.targets.names if few else [], drawn.targets.starts, strict=False):
        chart.add(Line(true[first, 0], true[first, 1], width=0, marker="o", size=2))
        chart.texts.append(Text(true[first, 0], true[first, 1], text.drawn(name, 12, 1), size=7, centred=False))
    chart.add(Line([], [], _TRUTH, width=3.2, label="targets"))
    chart.add(Line([], [], style.colour(0), width=0.7, label="tracks, each in a colour"))
    return chart


def timeline(record: Record, filter: str | None = None) -> Chart:
    """Which track held which target in the first run, with switches and breaks marked."""
    label, drawn = _run(record, filter)
    if not (held := drawn.timeline) or not held.targets:
        raise lines.nothing(f"identities for '{label}'")
    names: dict[float, str] = {row: text.drawn(name, 20, 1) for row, name in enumerate(held.targets)}
    rows = Axis("Target", len(names) - 0.3, -0.7, names=names, grid=False)
    chart = Chart(_time_axis(record), rows, max(0.16 * len(names) + 0.1, 0.8))
    chart.x.grid, begin, end = False, held.begin - _origin(record), held.end - _origin(record)
    colours = np.array([_MISSED if track < 0 else style.colour(track) for track in held.track])
    for colour in dict.fromkeys(colours.tolist()):
        own = colours == colour
        chart.add(segments(begin[own], end[own], held.target[own], held.target[own], colour=colour, width=6.5))
    span = end.max() - begin.min()
    for index in np.flatnonzero(held.track >= 0):
        name = text.drawn(drawn.tracks.names[held.track[index]])
        if end[index] - begin[index] > span * 0.02 * (len(name) + 1.5):
            chart.texts.append(Text((begin[index] + end[index]) / 2, held.target[index], name, "#ffffff", 6))
    look: dict[str, Any] = {"width": 0, "size": 3.2 if len(begin) < 400 else 1.8}
    broken = np.roll(held.resumed, -1)
    chart.add(Line([], [], _MISSED, width=6.5, label="no track"))
    chart.add(Line(begin[held.switched], held.target[held.switched] - 0.3, marker="v", label="switch", **look))
    chart.add(Line(begin[broken], held.target[broken] + 0.3, marker="^", hollow=True, label="break", **look))
    return chart


def by_cutoff(record: Record) -> Chart:
    """GOSPA against the cut-off. Several trackers are shown against the leader, to part them."""
    if not (found := record.details(SetDetails)):
        raise lines.nothing("measures of many targets")
    labels, title = lines.by_merit(record, found), lines.axis_name(record, "gospa")
    cutoffs = np.array([cutoff for cutoff, _ in found[labels[0]].by_cutoff])
    values = np.array([[measure.value for _, measure in found[label].by_cutoff] for label in labels])
    if len(labels) > 1 and (values[0] > 0).all():
        values, title = 100 * (values / values[0] - 1), text.drawn(f"GOSPA, % above that of {labels[0]}", 28)
    chart = Chart(lines.log_axis("Cut-off", cutoffs), Axis(title))
    lines.add_ranked(chart, [lines.filter_line(record, n, cutoffs, row) for n, row in zip(labels, values, strict=True)])
    chart.add(rule(x=found[labels[0]].settings.cutoff, label="cut-off used"))
    return chart
