"""What the report says, in order; and the table that a notebook shows."""

from collections.abc import Callable
from operator import call

from trackeval.report import cautions, comparing, measures, page, provenance, tables, tracking, verdict
from trackeval.report.page import Notice, Part, Section
from trackeval.results.record import Record
from trackeval.study.workers import Workers

_MOST_NOTICES = 4  # on the first screen; the rest fold away

Builder = Callable[[Record, str], list[Part]]
# Each with the reason for its absence, unless the notes of its own measures give that.
_TRACKING: dict[str, tuple[Builder, str]] = {
    "One run": (tracking.one_run, "the result holds no sample run"),
    "Error": (tracking.error, ""),
    "Information": (tracking.information, ""),
    "Credibility": (tracking.credibility, ""),
    "Differences": (comparing.differences, "they need at least two filters and two runs"),
    "Modes": (comparing.classification, ""),
    "Cost": (comparing.cost, "the filters were not timed"),
    "Cross-check": (provenance.cross_check, "no built-in filter was repeated on the libraries"),
    "Grid": (provenance.grid, ""),
}
_CLASSIFYING: dict[str, tuple[Builder, str]] = {
    "Classes": (comparing.classification, ""),
    "Information": (tracking.information, ""),
    "Differences": (comparing.differences, "they need at least two classifiers and two items"),
}


def sections(record: Record, bars: str = "interval", workers: int | None = 1) -> list[Section]:
    wanted = _CLASSIFYING if record.kind == "classify" else _TRACKING
    built = Workers.local(workers).processes(call, [(build, record, bars) for build, _ in wanted.values()])
    made, left_out = [Section("", _opening(record, bars))], {}
    for (title, (_, reason)), parts in zip(wanted.items(), built, strict=True):
        if parts:
            made.append(Section(title, parts))
        else:
            left_out[title] = reason
    made.append(Section("Notes", provenance.notes(record, left_out)))
    return [*made, Section("How to reproduce it", provenance.reproduce(record, bars))]


def _opening(record: Record, bars: str) -> list[Part]:
    parts: list[Part] = [verdict.verdict(record)]
    if measures.headline(record):
        parts.append(tables.headline(record, bars))
    notices = cautions.notices(record)
    parts += map(Notice, notices[:_MOST_NOTICES])
    if rest := notices[_MOST_NOTICES:]:
        parts.append(page.Table(["Notice"], [[each] for each in rest], f"More notices ({len(rest)})", folded=True))
    return parts


def table(record: Record, bars: str = "interval") -> str:
    """The verdict's first sentence and the first table, as a fragment that carries its own styles."""
    template = page.templates().get_template("notebook.html")
    return template.render(headline=verdict.headline(record), shown=tables.headline(record, bars))
