"""The sections that let a reader check the result: cross-check, grid, notes and how to reproduce it."""

import math
import shlex

from trackeval.grouping import grouped
from trackeval.metrics.information.summary import Grid, Rate
from trackeval.report import figures, measures, methods, numbers, page, tables, text
from trackeval.report.figures.lines import by_merit
from trackeval.report.page import Aside, Cell, Column, Listing, Notice, Part, Table
from trackeval.results.record import CrossCheck, Record
from trackeval.words import listed


def cross_check(record: Record, bars: str) -> list[Part]:
    if not record.cross_checks:
        return []
    library, outcome = Column("Library", words=True), Column("Outcome", words=True)
    rows = [
        [
            tables.name(record, label),
            *map(Cell, (check.library, f"{check.runs:,} × {check.steps:,}", _power(check.disagreement))),
            *map(Cell, (_power(check.tolerance), _outcome(check))),
        ]
        for label in measures.by_merit(record)
        for check in record.cross_checks
        if check.filter == label
    ]
    return [
        "A few runs of each built-in filter were repeated on independent libraries, which share no arithmetic with it.",
        Table(["Filter", library, "Runs × steps", "Largest disagreement", "Allowed", outcome], rows),
    ]


def _power(value: float) -> str:
    return f"{value:.0e}".replace("e-", "e−") if value and math.isfinite(value) else numbers.number(value)


def _outcome(check: CrossCheck) -> str:
    said = "agrees" if check.disagreement <= check.tolerance else "disagrees"
    return ": ".join(filter(None, ("not checked" if math.isnan(check.disagreement) else said, check.note)))


def grid(record: Record, bars: str) -> list[Part]:
    if record.grid is None or not measures.defined(record, "mi"):
        return []
    parts: list[Part] = [f"Information is measured on {_cells(record, record.grid)} Every filter gets the same grid."]
    if rate := next(iter(record.details(Rate).values()), None):
        parts.append(f"β is measured on {_cells(record, rate.grid)}")
    if sweep := record.grid_sweep:
        parts.append(Notice(sweep.statement) if sweep.ranking_depends else sweep.statement)
        paired = ", less the leader's" if len(sweep.mi) > 1 else ""
        caption = f"Mutual information on finer and coarser grids{paired}. Bars: 95% interval."
        parts.append(page.plot("grid", caption, figures.grid(record)))
        rows = [
            [tables.name(record, label)]
            + [
                Cell(*numbers.with_spread(m.value, m.interval()[1] - m.value), mark="" if m.trusted else "†")
                for m in sweep.mi[label]
            ]
            for label in by_merit(record, sweep.mi)
        ]
        heads = [Column("Filter"), *(Column(f"d_max {numbers.number(d_max)}", "bits ↑") for d_max in sweep.d_max)]
        parts.append(Table(heads, rows, "Mutual information by grid", tables.key(rows, "interval")))
    return parts


def _cells(record: Record, grid: Grid) -> str:
    return f"{methods.cells(record, grid)}" + (f" ({grid.origin})." if grid.origin else ".")


def notes(record: Record, left_out: dict[str, str]) -> list[Part]:
    """`left_out` gives the reason for each absent section that no measure's own note explains."""
    gaps = measures.by_note(record, record.metrics, defined=False) + list(left_out.items())
    gaps += [(text.capital(each.title), each.note) for each in record.references if not each.measures]
    by_reason = grouped((text.capital(text.sentence(why)), what) for what, why in gaps if why)
    parts: list[Part] = [*filter(None, (record.description, *record.notes))]
    parts += [each.note for each in measures.references(record) if ". " in each.note]  # the tables give its start
    if by_reason:
        rows = [["; ".join(whats), why] for why, whats in by_reason.items()]
        parts.append(Table(["What", Column("Why", words=True)], rows, "Left out"))
    return parts


def reproduce(record: Record, bars: str) -> list[Part]:
    origin = record.origin
    parts: list[Part] = []
    if origin.command:
        command = origin.command if origin.command[0] == "trackeval" else ["trackeval", *origin.command]
        parts.append(Listing(shlex.join(command)))
    if record.simulated:
        parts.append(
            "result.json holds the scenario, filters and seed, so this folder is enough to run the study again:"
        )
        parts.append(Listing("trackeval reproduce FOLDER"))
    elif origin.files and not origin.command:
        parts.append(f"The files were {listed(origin.files)}.")
    parts.append("For a paper, the folder has table.tex, methods.tex, figures.tex and each figure as a PDF file.")
    stamp = [f"Made {origin.created}" * bool(origin.created), f"data {origin.data_hash[:16]}" * bool(origin.data_hash)]
    stamp += [f"{name} {version}" for name, version in origin.versions.items()]
    return [*parts, Aside(" · ".join(filter(None, stamp)))]
