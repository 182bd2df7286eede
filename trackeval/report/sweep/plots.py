"""A sweep's figures: curves against one parameter, and heat maps over two."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackeval.errors import InputError, suggest
from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe
from trackeval.report import measures, numbers, page, proposed, style, tables, text
from trackeval.report.charts import Axis, Chart, Line, rule
from trackeval.report.figures import lines
from trackeval.report.figures.cells import heat_map
from trackeval.report.page import Plot
from trackeval.report.sweep import words
from trackeval.report.sweep.standings import lead
from trackeval.results import gains, ranking
from trackeval.results.sweeps import Case, Swept
from trackeval.results.tables import BARS
from trackeval.words import listed

_MOST_PANELS = 12  # for one measure


def plots(swept: Swept, metric: str, bars: str) -> list[Plot]:
    """For each scenario, and each value of the parameters after the second."""
    design, made = swept.design, []
    for cases in _panels(swept, metric)[:_MOST_PANELS]:
        record, at = cases[0].record, cases[0].at
        fixed = [f"{words.parameter(design, place)} = {words.value(at[place])}" for place in range(2, len(at))]
        inside = f" in the scenario {cases[0].scenario}" * bool(at) + f", at {listed(fixed)}" * bool(fixed)
        name = "-".join(
            [
                "sweep",
                metric,
                *[cases[0].scenario] * (bool(at) and len(design.scenarios) > 1),
                *map(words.value, at[2:]),
            ]
        )
        if len(at) > 1:
            drawn, what = _map(swept, cases, metric)
            doubt = " † may be far from the true value." * any("†" in each.text for each in drawn.texts)
            made.append(page.plot(name, f"{what}{inside}.{doubt}", drawn))
            continue
        base, doubt = _base(cases, metric), measures.doubt(metric, *(case.record for case in cases))
        if at or not base:  # different scenarios' values have no common scale, as their gains do
            caption = f"{measures.title(record, metric)}{inside or ' in each scenario'}. Bars: {BARS[bars]}.{doubt}"
            made.append(page.plot(name, caption, _values(swept, cases, metric, bars)))
        if base:
            caption = (
                f"Gain of {base} in {describe(metric).title} over each other filter{inside}, paired by run. Above "
                f"zero, {base} is better. Bars: 95% interval. A hollow marker is no proven difference.{doubt}"
            )
            made.append(page.plot(f"{name}-difference", caption, _gains(swept, cases, metric, base)))
    return made


def chart(swept: Swept, metric: str, scenario: str | None) -> Chart:
    """The first figure of a scenario."""
    if scenario is not None and scenario not in swept.design.scenarios:
        raise InputError(f"Unknown scenario '{scenario}'. {suggest(scenario, swept.design.scenarios)}")
    for cases in _panels(swept, metric):
        if scenario is None or any(case.scenario == scenario for case in cases):
            return _map(swept, cases, metric)[0] if len(cases[0].at) > 1 else _values(swept, cases, metric, "interval")
    raise lines.nothing(f"value of '{metric}'")


def _panels(swept: Swept, metric: str) -> list[list[Case]]:
    cases = words.having(swept, metric)
    return list(grouped(((case.scenario, case.at[2:]) if case.at else None, case) for case in cases).values())


def _across(swept: Swept, cases: list[Case]) -> tuple[Axis, np.ndarray]:
    """The parameter, or else the scenarios."""
    if not cases[0].at:
        names = {float(at): text.drawn(case.scenario, max(50 // len(cases), 6), 3) for at, case in enumerate(cases)}
        return Axis(low=-0.5, high=len(cases) - 0.5, names=names, grid=False), np.arange(len(cases), dtype=float)
    x = np.array([case.at[0] for case in cases])
    return Axis(text.drawn(text.capital(words.parameter(swept.design, 0))), log=0 < 20 * x.min() <= x.max()), x


def _line(swept: Swept, cases: list[Case], label: str, x: np.ndarray, y: np.ndarray) -> Line:
    """Scenarios are not joined up, and each filter stands a little aside."""
    index, joined = swept.labels.index(label), bool(cases[0].at)
    aside = 0 if joined else 0.5 * ((index + 0.5) / len(swept.labels) - 0.5)
    return Line(x + aside, y, label=text.drawn(label), width=1.1 * joined, **style.line(index, 0))


def _values(swept: Swept, cases: list[Case], metric: str, bars: str) -> Chart:
    axis, x = _across(swept, cases)
    records, drawn = [case.record for case in cases], []
    one_unit = len({tables.unit(record, metric) for record in records}) == 1
    chart = Chart(axis, Axis(lines.axis_name(records[0], metric) if one_unit else measures.title(records[0], metric)))
    for label in (label for label in swept.labels if any(label in record.filters for record in records)):
        value, low, high = np.array([measures.bounded(record, label, metric, bars) for record in records]).T
        drawn.append(_line(swept, cases, label, x, value))
        lines.error_bars(chart, drawn[-1], low, high)
    bound = np.array([measures.bound(record).value(metric) for record in records])
    if cases[0].at and np.isfinite(bound).any():
        drawn.append(Line(x, bound, label=measures.bound(records[int(np.nanargmax(bound))]).title, width=0.7, layer=1))
    lines.add_ranked(chart, drawn, whole=True)
    return chart


def _base(cases: list[Case], metric: str) -> str | None:
    """The proposed filter, or else the one that leads most often. None if there are no gains to draw."""
    found = [row.filter for case in cases for row in lead(case.record, metric)[:1] if math.isfinite(row.value)]
    return max(found, key=found.count) if found and not describe(metric).ranked_by else None


def _gains(swept: Swept, cases: list[Case], metric: str, base: str) -> Chart:
    axis, x = _across(swept, cases)
    unit = gains.unit(cases[0].record, metric)
    chart = Chart(axis, Axis(text.drawn(f"Gain of {base}" + f" ({unit})" * bool(unit), 32)))
    found = [{row.against: row for row in gains.gains_of(case.record, metric, base)} for case in cases]
    for label in (label for label in swept.labels if any(label in rows for rows in found)):
        ends = [(row.value, row.low, row.high) if (row := rows.get(label)) else (np.nan,) * 3 for rows in found]
        value, low, high = np.array(ends).T
        chart.add(line := _line(swept, cases, label, x, value))
        line.label = f"over {line.label}"
        lines.error_bars(chart, line, low, high)
        proven = [label in rows and rows[label].verdict in ("better", "worse") for rows in found]
        chart.add(replace(line, label="", width=0, marked=np.flatnonzero(~np.array(proven)), hollow=True, layer=3))
    chart.add(rule(y=0))
    return chart


class _Cells(NamedTuple):
    """Of a heat map, by case."""

    what: str  # starts the caption
    shades: Sequence[float]
    texts: Sequence[str]
    scale: dict[float, str]


def _map(swept: Swept, cases: list[Case], metric: str) -> tuple[Chart, str]:
    """With the start of its caption. The first parameter runs down, as in the table."""
    down, across = (each.values for each in swept.design.varied[:2])
    cells = _gain_cells(swept, cases, metric) or _value_cells(swept, cases, metric)
    shades, texts = np.full((len(down), len(across)), np.nan), {}
    for case, shade, said in zip(cases, cells.shades, cells.texts, strict=True):
        place = down.index(case.at[0]), across.index(case.at[1])
        shades[place], texts[place] = shade, said
    rows, columns = ([words.value(each) for each in values] for values in (down, across))
    chart = heat_map(shades, lambda *place: texts[place], rows, columns, cells.scale)
    chart.y.title, chart.x.title = (text.drawn(text.capital(words.parameter(swept.design, i)), 32) for i in (0, 1))
    return chart, cells.what


def _gain_cells(swept: Swept, cases: list[Case], metric: str) -> _Cells | None:
    """Over the nearest rival. All maps of a measure share one scale of colour."""
    best = [next(iter(lead(case.record, metric)), None) for case in cases]
    if not (sized := [row for row in best if row and math.isfinite(row.value)]):
        return None
    every = (abs(row.value) for record in swept.records for row in lead(record, metric)[:1])
    largest, unit = max(filter(math.isfinite, every)) or 1, sized[0].unit
    shades, texts = [], []
    for row, cell in zip(best, proposed.cells(best), strict=True):
        sign = {"better": 1, "worse": -1}.get(row.verdict, 0) if row else 0
        # A proven difference gets some colour, however small it is.
        shades.append(sign * min(1, 0.15 + 0.85 * abs(row.value) / largest) if row else 0)
        value = cell.text + "%" * (unit == "%" and row in sized) + " †" * ("†" in cell.mark)
        leader = (
            text.drawn(row.filter, 60 // len(swept.design.varied[1].values), 1) if row and not swept.proposed else ""
        )
        standing = "tie" if "=" in cell.mark else "no verdict" * ("?" in cell.mark)
        texts.append("\n".join(filter(None, (leader, value, standing * bool(swept.proposed)))))
    title = describe(sized[0].metric).title + f" ({unit})" * (unit not in ("", "%"))
    if swept.proposed:
        scale = {0.7: "gain", 0.0: "not proven", -0.7: "loss"}
        return _Cells(f"Gain of {swept.proposed} in {title} over the best baseline", shades, texts, scale)
    scale = {0.7: "a proven lead", 0.0: "not proven"}
    return _Cells(f"The filter with the best {title}, and its gain over the next", shades, texts, scale)


def _value_cells(swept: Swept, cases: list[Case], metric: str) -> _Cells:
    """Where there is no gain to show: one filter's own values."""
    record = cases[0].record
    label = swept.proposed or next(iter([*ranking.order(record, metric), *record.filters]))
    found = tables.scale(metric) * np.array([measures.value(case.record, label, metric) for case in cases])
    low, *_, high = sorted([*found[np.isfinite(found)]] * 2) or (0, 0)
    shades = np.nan_to_num((found - low) / (high - low or 1)).tolist()
    doubted = [" †" * (label in measures.doubted(case.record, metric)) for case in cases]
    texts = [numbers.number(value) + mark for value, mark in zip(found, doubted, strict=True)]
    unit, scale = tables.unit(record, metric), {0.0: numbers.number(low), 1.0: numbers.number(high)}
    return _Cells(f"{measures.title(record, metric)}{f' ({unit})' * bool(unit)} of {label}", shades, texts, scale)
