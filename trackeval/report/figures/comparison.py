"""Filters against each other: paired differences, in all and by step, and accuracy against cost."""

from collections.abc import Sequence

import numpy as np

from trackeval.errors import require_among
from trackeval.metrics.catalogue import describe
from trackeval.report import measures, numbers, style, text
from trackeval.report.charts import Area, Axis, Chart, Line, boxes, drawable, rule
from trackeval.report.figures import cells, lines
from trackeval.results import by_step, ranking
from trackeval.results.by_step import Gap
from trackeval.results.record import Record

_NAME_WIDTH = 30
_MOST_TOGETHER, _ALIKE = 3, 4  # differences share a figure while the largest is within this many times the least
_FAR_BEHIND = 12  # times the nearest rival's difference


def _rows(names: Sequence[str]) -> tuple[Axis, float]:
    """An axis with a row for each name, from the top down, and the inches that it needs."""
    tallest = max(name.count("\n") + 1 for name in names)
    axis = Axis(low=len(names) - 0.5, high=-0.5, names=dict(enumerate(names)), grid=False)
    return axis, max(len(names) * (0.08 + 0.12 * tallest), 0.6)


def differences(record: Record, metric: str | None = None) -> Chart:
    """Each filter less the leader, paired by run, with 95% intervals. A hollow marker: not shown to be worse."""
    metric = metric or measures.errors(record)[0]
    if not (behind := ranking.behind_leader(record, metric)):
        raise lines.nothing(f"two filters to compare by '{metric}'")
    sizes = [np.fmax.reduce(np.abs(drawable([pair.value, pair.low, pair.high]))) for pair in behind]
    reach = _FAR_BEHIND * next((size for size in sizes if size > 0), np.inf)
    far = [bool(abs(pair.value) > reach) for pair in behind]
    names = [
        text.drawn(pair.filter, _NAME_WIDTH) + "†" * (not pair.trusted) + f" ({numbers.number(pair.value, 2)})" * beyond
        for pair, beyond in zip(behind, far, strict=True)
    ]
    title = f"{lines.axis_name(record, metric, 38)}\nless that of {text.drawn(behind[0].against, 28)}"
    chart = Chart(Axis(title), *_rows(names))
    for row, pair in enumerate(behind):
        line = lines.filter_line(record, pair.filter, pair.value, row, size=4.5, followed=True)
        line.label, line.hollow = "", pair.verdict not in ("better", "worse")
        chart.add(Line([pair.low, pair.high], row, line.colour, width=1.2), hold="")
        chart.add(line, hold="")
        chart.x.held += [np.clip([pair.low, pair.value, pair.high], -reach, reach)] * (not far[row])
    chart.add(rule(x=0))
    return chart


def gaps(record: Record, metric: str, against: str | None = None) -> tuple[str, dict[str, Gap]]:
    """The filter that the others are held against, by default the leader; and each rival's gap to it, best first."""
    if against is not None:
        require_among(against, record.filters, f"Unknown filter '{against}'.")
    league = next(each for each in ranking.leagues(record) if against is None or against in each.filters)
    order = [label for label in ranking.order(league, metric) if label in measures.curves(record, metric)]
    base = against or next(iter(order), "")
    found = {label: by_step.gap(record, metric, label, base) for label in order if label != base}
    return base, {label: gap for label, gap in found.items() if gap and np.isfinite(gap.value).any()}


def _compared(record: Record, metric: str, against: str | None) -> tuple[str, dict[str, Gap]]:
    base, found = gaps(record, metric, against)
    if not found:
        raise lines.nothing(f"two filters to compare by '{metric}' at each step")
    return base, found


def alike(found: dict[str, Gap]) -> list[list[str]]:
    """The rivals in order, in groups whose differences can be read on one scale."""
    groups: list[dict[str, float]] = []
    for label, gap in found.items():
        reach = np.abs(gap.value) + np.nan_to_num(gap.half)
        size = float(np.quantile(reach[np.isfinite(gap.value)], 0.9, method="higher"))
        sizes = [each for each in (*(groups[-1].values() if groups else ()), size) if each] or [0]
        if not groups or len(groups[-1]) == _MOST_TOGETHER or max(sizes) > _ALIKE * min(sizes):
            groups.append({})
        groups[-1][label] = size
    return [list(group) for group in groups]


def differences_by_step(
    record: Record, metric: str | None = None, filters: Sequence[str] | None = None, against: str | None = None
) -> Chart:
    """The nearest rivals, or these `filters`, less the leader at each step, with 95% bands. Errors are in percent."""
    metric = metric or measures.errors(record)[0]
    base, found = _compared(record, metric, against)
    relative = describe(metric).state_unit and not any((gap.base <= 0).any() for gap in found.values())
    what = text.drawn(measures.title(record, metric), 34, 1) if relative else lines.axis_name(record, metric, 34)
    against = text.drawn(f"{'% above' if relative else 'less'} that of {base}", 34, 1)
    chart = Chart(lines.step_axis(), Axis(f"{what}\n{against}"))
    for label in filters or alike(found)[0]:
        require_among(label, found, f"No difference by step between '{label}' and '{base}'.")
        gap = found[label]
        with np.errstate(all="ignore"):
            value, half = (drawable(each * (100 / gap.base if relative else 1)) for each in (gap.value, gap.half))
        chart.add(line := lines.filter_line(record, label, gap.x, value, followed=True), hold="x")
        lines.shade(chart, line, value - half, value + half)
        if len(known := value[~np.isnan(value)]):  # a spike leaves the frame
            chart.y.held.append(known[np.abs(known) <= (6 * np.quantile(np.abs(known), 0.9) or np.inf)])
    chart.add(rule(y=0, label=text.drawn(base)))
    return chart


def where(record: Record, metric: str | None = None, against: str | None = None) -> Chart:
    """The steps at which each rival is shown to be worse than the leader, or better."""
    metric = metric or measures.errors(record)[0]
    base, found = _compared(record, metric, against)
    chart = Chart(lines.step_axis(), *_rows([text.drawn(label, _NAME_WIDTH) for label in found]))
    chart.x.grid, worse = False, -1 if describe(metric).better == "higher" else 1
    kinds = {worse: (cells.LOW, text.drawn(f"worse than {base}")), -worse: (cells.HIGH, "better")}
    for sign, (colour, name) in (kinds | {0: (style.PALE, "no sure difference")}).items():
        for row, gap in enumerate(found.values()):
            first, last = gap.stretches(sign)
            chart.add(boxes(first - 0.5, last + 0.5, row - 0.36, row + 0.36, colour=colour))
        chart.add(Area([], [], colour, label=name))
    return chart


def cost(record: Record, metric: str | None = None, bars: str = "interval") -> Chart:
    """Error against the time that a filter takes for one step of one run."""
    metric = metric or measures.errors(record)[0]
    if not (times := measures.times(record)):
        raise lines.nothing("times")
    x = Axis("Time per step", min(times.values()) / 2.5, max(times.values()) * 2.5, log=True, shown=numbers.duration)
    chart, drawn = Chart(x, Axis(lines.axis_name(record, metric), margin=0.1)), []
    for place, label in enumerate(lines.by_merit(record, times)):
        value, low, high = measures.bounded(record, label, metric, bars)
        drawn.append(lines.filter_line(record, label, times[label], value, width=0, size=5))
        lines.error_bars(chart, drawn[-1], low, high, hold=place < 2)
    if metric in (bound := measures.bound(record)).measures:
        drawn.append(Line([x.low, x.high], bound.value(metric), label=bound.title, width=0.7, layer=1))
    lines.add_ranked(chart, drawn, growth=4)
    return chart
