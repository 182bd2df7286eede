"""A record's numbers as tables, which the page, the terminal and LaTeX each set in their own way."""

import math
from collections.abc import Sequence
from typing import Any

from trackeval.metrics.catalogue import describe, registered
from trackeval.report import measures, numbers, text
from trackeval.report.page import Cell, Column, Table
from trackeval.results import ranking
from trackeval.results.record import Record
from trackeval.results.tables import BARS


def unit(record: Record, metric: str) -> str:
    return "%" if describe(metric).percent else describe(metric, record.layout).unit


def scale(metric: str) -> float:
    return 100.0 if describe(metric).percent else 1.0


def column(record: Record, metric: str) -> Column:
    described = describe(metric)
    way = {"lower": "↓", "higher": "↑", "nearer": f"→ {described.target:g}", None: ""}[described.better]
    return Column(measures.title(record, metric), f"{unit(record, metric)} {way}".strip())


def name(record: Record, label: str) -> Cell:
    return Cell(
        text.plain(label) + " (smoother)" * record.filters[label].looks_ahead, filter=list(record.filters).index(label)
    )


def cells(record: Record, metric: str, bars: str) -> list[Cell]:
    """One for each filter. Marks and bold type come from the paired tests, whichever bars are shown."""
    bounded = [measures.bounded(record, label, metric, bars) for label in record.filters]
    shown = numbers.column([(v * scale(metric), max(v - low, high - v) * scale(metric)) for v, low, high in bounded])
    marks: dict[str, str] = {}
    doubted, winners = measures.doubted(record, metric), []
    for league in ranking.leagues(record) if not describe(metric).ranked_by else ():
        marks |= _marks(league, metric)
        winners.append(ranking.winner(league, metric))
    return [
        Cell(value, spread, label in winners, "†" * (label in doubted) + marks.get(label, ""))
        for label, (value, spread) in zip(record.filters, shown, strict=True)
    ]


def _marks(league: Record, metric: str) -> dict[str, str]:
    """How each filter that is not shown to be worse stands to the one with the best value."""
    rows = [row for row in ranking.behind_leader(league, metric) if not math.isnan(row.p)]
    if describe(metric).role == "completeness" and not any(row.value for row in rows):
        return {}
    tied = {place.filter: "=" for place in ranking.rank(league, metric) if place.place == 1 and place.tied}
    return {row.filter: "?" for row in rows if row.verdict != "worse"} | tied


def bar_name(bars: str) -> str:
    return f"the {BARS[bars]}" if bars == "interval" else BARS[bars]


def key(rows: Sequence[Sequence[Cell]], bars: str) -> list[str]:
    """What the signs in these rows mean."""
    every = [cell for row in rows for cell in row[1:]]
    signs = {
        f"± is {bar_name(bars)}.": any(cell.spread for cell in every),
        "Bold beats every rival in paired tests.": any(cell.best for cell in every),
        "= ties for first place.": any("=" in cell.mark for cell in every),
        "? No verdict against the best value: neither a tie nor a proven loss.": any("?" in c.mark for c in every),
        "† The true value may lie well outside this interval.": any("†" in cell.mark for cell in every),
        f"{numbers.MISSING} is not defined.": any(cell.text == numbers.MISSING for cell in every),
    }
    return [sentence for sentence, used in signs.items() if used]


def by_filter(
    record: Record, columns: Sequence[tuple[Column, Sequence[Cell]]]
) -> tuple[list[Column], list[list[Cell]]]:
    """The heads, and a row for each filter in order of merit. A column has its cells in the record's order."""
    places = {label: list(record.filters).index(label) for label in measures.by_merit(record)}
    rows = [[name(record, label), *(cells[place] for _, cells in columns)] for label, place in places.items()]
    return [Column(text.capital(record.subject)), *(head for head, _ in columns)], rows


def of_measures(
    record: Record,
    metrics: Sequence[str],
    bars: str,
    title: str = "",
    *,
    folded: bool = False,
    extra: Sequence[tuple[Column, Sequence[Cell]]] = (),
) -> Table:
    """Filters down in order of merit, measures across, then the `extra` columns. References follow where they apply."""
    metrics = measures.defined(record, *metrics)
    heads, rows = by_filter(record, [*((column(record, m), cells(record, m, bars)) for m in metrics), *extra])
    kinds = (metric if metric in registered() else metric.partition(".")[0] for metric in metrics)
    terms = {measures.title(record, kind): describe(kind).explanation for kind in kinds}
    for reference in measures.references(record):
        what, values = text.capital(reference.title), [reference.value(metric) for metric in metrics]
        if not all(map(math.isnan, values)):
            shown = [Cell("" if math.isnan(value) else numbers.number(value)) for value in values]
            rows.append([Cell(what), *shown, *[Cell("")] * len(extra)])
            meaning = reference.note.removeprefix(f"The {reference.title} is ").partition(". ")[0]
            terms[what] = text.capital(text.sentence(meaning))
    terms = {term: meaning for term, meaning in terms.items() if meaning}
    return Table(heads, rows, title, key(rows, bars), terms, folded)


def headline(record: Record, bars: str = "interval", timed: bool = True, metrics: Sequence[str] = ()) -> Table:
    """The one table that sums a result up."""
    extra = []
    if timed and (times := measures.times(record)):
        shown = [Cell(numbers.duration(times[n]) if n in times else numbers.MISSING) for n in record.filters]
        extra.append((Column("Time per step", "↓"), shown))
    metrics = metrics or measures.headline(record)
    table = of_measures(record, metrics, bars, extra=extra)
    table.notes = ["↑ Higher is better, ↓ lower.", *table.notes]
    if "coverage" in metrics:
        table.notes.append("A filter that lacks estimates is compared with the others on the steps that all have.")
    floors = [f for n in record.filters if math.isfinite(f := measures.value(record, n, "nci_floor"))]
    if floors and "nci" in metrics:
        ends = dict.fromkeys(numbers.number(end, 2) for end in (min(floors), max(floors)))
        table.notes.append(f"A perfect filter's NCI: {' to '.join(ends)} dB.")
    return table


def against_leaders(record: Record) -> Table:
    """For each headline measure, every filter less the one that leads on it."""
    rows = []
    for metric in measures.ranked(record):
        for pair in (row for league in ranking.leagues(record) for row in ranking.behind_leader(league, metric)):
            shown = numbers.with_spread(pair.value * scale(metric), (pair.high - pair.low) / 2 * scale(metric))
            verdict = pair.verdict + (f": {pair.note}" if pair.note else "")
            if pair.runs_needed:
                verdict += f"; about {text.counted(pair.runs_needed, record.unit)} would settle it"
            units = f" ({unit(record, metric)})" if unit(record, metric) else ""
            rows.append([
                Cell(measures.title(record, metric) + units), Cell(pair.filter), Cell(pair.against),
                Cell(*shown, mark="" if pair.trusted else "†"), Cell(numbers.p_value(pair.p)), Cell(verdict),
            ])  # fmt: skip
    who = text.capital(record.subject)
    heads = [Column("Measure"), Column(who, words=True), Column("Less that of", words=True), Column("Difference")]
    notes = [*key(rows, "interval"), "differences.csv has every pair on every measure."]
    heads += [Column("p", "Holm"), Column("Verdict", words=True)]
    return Table(heads, rows, "Against the leader on each measure", notes, folded=len(rows) > 16)


def annotated(record: Record, metrics: Sequence[str], bars: str, title: str = "", **more: Any) -> list[Table]:
    """`of_measures` with each remark on its numbers below it; no table if none of the measures is defined."""
    if not (metrics := measures.defined(record, *metrics)):
        return []
    table = of_measures(record, metrics, bars, title, **more)
    remarks = measures.by_note(record, metrics, defined=True)
    table.notes = [*table.notes, *(f"{what}: {text.sentence(note)}" for what, note in remarks)]
    return [table]
