"""The report's files: the page, the figures as PDF, and LaTeX for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trackeval.io.result_tables import write_csv
from trackeval.report import html, latex, measures, methods, page, proposed, tables, text, verdict
from trackeval.report.page import Plot
from trackeval.results.differences import remembering
from trackeval.results.record import Record
from trackeval.results.tables import check_bars, gains


@remembering()
def write(record: Record, folder: str | Path, bars: str = "interval", workers: int | None = 1) -> Path:
    """Writes report.html, figures/, the files for a paper and any gains.csv. Returns the page's path."""
    check_bars(bars)
    sections = html.sections(record, bars, workers)
    name = record.name + f", with {record.case}" * bool(record.case)
    written = page.write(folder, name, verdict.subtitle(record), sections)
    label, where = text.file_name(record.name), f"on {name}: {verdict.size(record)}"
    # Without times, so that the same study gives the same table on any machine.
    captioned = [(tables.headline(record, bars, timed=False), f"Results {where}", label)]
    captioned += [(each, f"{each.title} {where}", f"{label}-gains") for each in proposed.tables(record)]
    plots = page.plots(sections)
    if record.focus.metrics:
        shown = tuple(text.file_name(metric) for metric in measures.headline(record))
        plots = {stem: plot for stem, plot in plots.items() if stem.removesuffix("-difference") in shown}
    if record.simulated:  # a paper may hold the figures of several
        plots = {stem: replace(plot, caption=f"{plot.caption} Scenario: {name}.") for stem, plot in plots.items()}
    said = methods.paragraphs([record], measures.headline(record), bars)
    for_a_paper(Path(folder), latex.tables(captioned), plots, said)
    if record.proposed:
        write_csv(gains(record), Path(folder) / "gains.csv")
    return written


def for_a_paper(folder: Path, table: str, plots: Mapping[str, Plot], paragraphs: Sequence[str]) -> None:
    sources = {"table.tex": table, "figures.tex": latex.figures(plots), "methods.tex": latex.prose(paragraphs)}
    sources["sources.bib"] = methods.bibliography(sources["methods.tex"])
    for name, source in sources.items():
        (folder / name).write_text(source, encoding="utf-8")
