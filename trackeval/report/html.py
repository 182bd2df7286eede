"""What the report says, in order; and the table that a notebook shows."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import NamedTuple

from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe
from trackeval.report import (
    cautions,
    comparing,
    measures,
    page,
    proposed,
    provenance,
    sets,
    steps,
    tables,
    text,
    tracking,
    verdict,
)  # fmt: skip
from trackeval.report.page import Answer, Notice, Part, Section
from trackeval.results.differences import remembering
from trackeval.results.record import Record
from trackeval.study.workers import Workers

_MOST_NOTICES = 3  # on the first screen; the rest fold away
_FOLDED_TOPICS = ("Information", "Also", "Cost")  # of the verdict: they decide nothing, and the table shows them

Builder = Callable[[Record, str], list[Part]]


class Chapter(NamedTuple):
    title: str
    gist: str  # stands beside the title, while the chapter is folded
    build: Builder
    shows: tuple[str, ...] = ()  # the `section` of each registered measure that it shows
    absent: str = ""  # why it may be left out, unless the notes of its own measures say


_DIFFERENCES = Chapter(
    "Differences", "each one against the leader, with its test", comparing.differences,
    absent="they need at least two to compare, and intervals",
)  # fmt: skip
_COST = Chapter("Cost", "accuracy against computing time", comparing.cost, absent="nothing was timed")
_CROSS_CHECK = Chapter(
    "Cross-check", "the built-in filters against independent libraries", provenance.cross_check,
    absent="no built-in filter was repeated on the libraries",
)  # fmt: skip
# A registered measure whose section is not here gets a table and its curve, under the section's name.
_CHAPTERS = {
    "run": [
        Chapter("One run", "the truth, measurements and estimates", tracking.one_run, absent="the result holds none"),
        Chapter("Error", "percentiles, bias and worst runs", tracking.error, ("error", "averages", "bias", "losses")),
        Chapter("Optimum", "how far from the best that any filter can do", tracking.optimum, ("optimum",)),
        _DIFFERENCES,
        Chapter("Credibility", "does the covariance match the errors?", tracking.credibility, ("credibility", "fit")),
        Chapter("Modes", "how well manoeuvres are recognised", comparing.classification, ("modes", "classes")),
        Chapter("Information", "what the estimate tells of the truth", tracking.information, ("information", "rate")),
        Chapter("Grid", "the cells on which information is counted", provenance.grid),
        _COST,
        _CROSS_CHECK,
    ],
    "sets": [
        Chapter("What GOSPA is made of", "", sets.gospa, ("sets",)),
        Chapter("Tracks", "", sets.tracks),
        Chapter("Other measures", "trajectories, identities and CLEAR MOT", sets.identities, tuple(sets.TABLES)),
        Chapter("Cut-off", "whether the order depends on it", sets.cutoff),
        _DIFFERENCES,
        _COST,
        _CROSS_CHECK,
    ],
    "item": [
        Chapter("Classes", "", comparing.classification, ("classes",)),
        _DIFFERENCES,
        Chapter("Information", "what the answer tells of the truth", tracking.information, ("information",)),
    ],
}  # fmt: skip


@remembering()
def sections(record: Record, bars: str = "interval", workers: int | None = 1) -> list[Section]:
    """The verdict, the first table and the steps at which the filters differ. A chapter with a gist is folded."""
    chapters = _CHAPTERS["sets" if describe(measures.errors(record)[0]).section == "sets" else record.unit]
    shown = {section for chapter in chapters for section in chapter.shows}
    others = grouped((section, m) for m in record.metrics if (section := describe(m).section) not in shown)
    plain = [Chapter(text.capital(n), measures.titles(own), partial(_plain, own)) for n, own in others.items()]
    chapters = [Chapter("Step by step", "", steps.deciding), *chapters[:2], *plain, *chapters[2:]]
    built = Workers.local(workers).processes(call, [(chapter.build, record, bars) for chapter in chapters])
    made, left_out = [Section("", _opening(record, bars))], {}
    for chapter, parts in zip(chapters, built, strict=True):
        made.append(Section(chapter.title, parts, bool(chapter.gist), chapter.gist))
        if not parts:
            left_out[chapter.title] = chapter.absent
    drawn = {plot.name for plot in page.plots(made).values()}
    chosen = [part for m in record.focus.metrics if m not in drawn for part in steps.compared(record, m, bars)]
    made[1].parts = [*made[1].parts, *chosen]
    return [
        *made,
        Section("Notes", provenance.notes(record, left_out), True, "the scenario, and what is left out and why"),
        Section("How to reproduce it", provenance.reproduce(record, bars), True, "the command and the versions"),
    ]


def _plain(metrics: list[str], record: Record, bars: str) -> list[Part]:
    plots = [part for metric in metrics for part in steps.compared(record, metric, bars)]
    return [*plots, *tables.annotated(record, metrics, bars)]


def _opening(record: Record, bars: str) -> list[Part]:
    said, topic, notices = verdict.verdict(record), "", cautions.notices(record)
    points: dict[bool, list[tuple[str, str]]] = {False: [], True: []}
    for point in said.points:
        topic = point[0] or topic
        points[topic in _FOLDED_TOPICS].append(point)
    parts: list[Part] = [Answer(said.headline, points[False])]
    if measures.headline(record):
        parts.append(tables.headline(record, bars, metrics=measures.at_a_glance(record)))
    parts += [*proposed.tables(record), *map(Notice, notices[:_MOST_NOTICES])]
    if rest := notices[_MOST_NOTICES:]:
        parts.append(Section(f"More notices ({len(rest)})", [*map(Notice, rest)], folded=True))
    if points[True]:
        parts.append(Section("Other findings", [Answer("", points[True])], folded=True))
    return parts


def table(record: Record, bars: str = "interval") -> str:
    """The verdict's first sentence and the first table, as a fragment that carries its own styles."""
    template = page.templates().get_template("notebook.html")
    return template.render(headline=verdict.headline(record), shown=tables.headline(record, bars))
