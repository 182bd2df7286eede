"""The report's files: the page, the figures as PDF, and LaTeX for a paper."""

from pathlib import Path

from trackeval.errors import InputError, suggest
from trackeval.report import html, latex, methods, page, tables, text, verdict
from trackeval.results.record import Record
from trackeval.results.tables import BARS


def write(record: Record, folder: str | Path, bars: str = "interval", workers: int | None = 1) -> Path:
    """Writes report.html, table.tex, figures.tex, methods.tex and figures/. Returns the page's path."""
    if bars not in BARS:
        raise InputError(f"Unknown kind of error bar '{bars}'. {suggest(bars, BARS)}")
    sections = html.sections(record, bars, workers)
    written = page.write(folder, record.name, verdict.subtitle(record), sections)
    caption = f"Results on {record.name}: {verdict.size(record)}"
    sources = {
        # Without times, so that the same study gives the same table on any machine.
        "table.tex": latex.table(tables.headline(record, bars, timed=False), caption, text.file_name(record.name)),
        "figures.tex": latex.figures(page.plots(sections)),
        "methods.tex": latex.paragraph(methods.paragraph(record, bars)),
    }
    for name, source in sources.items():
        (Path(folder) / name).write_text(source, encoding="utf-8")
    return written
