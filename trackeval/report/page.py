"""A self-contained HTML page, built from sections of paragraphs, tables and figures. All text is escaped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from trackeval.report import style, text
from trackeval.report.charts import Chart, formats, layout

if TYPE_CHECKING:
    from jinja2 import Environment


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""  # follows a ± sign
    best: bool = False
    mark: str = ""  # of "†", "=" and "?", which are explained in the table's notes
    filter: int | None = None  # shows the line style of the filter at this index


@dataclass(frozen=True)
class Column:
    title: str
    hint: str = ""  # the unit, and which way is better
    words: bool = False  # set flush left and allowed to wrap, as the first column always is


@dataclass
class Table:
    columns: Sequence[Column | str]
    rows: Sequence[Sequence[Cell | str]]
    title: str = ""
    notes: Sequence[str] = ()
    terms: dict[str, str] = field(default_factory=dict)  # what each measure means
    folded: bool = False  # on the page, only the title shows until it is clicked

    @property
    def heads(self) -> list[Column]:
        return [Column(column) if isinstance(column, str) else column for column in self.columns]

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Answer:
    """The answer in one sentence, and what backs it, by topic."""

    headline: str  # may be empty
    points: Sequence[tuple[str, str]] = ()

    @classmethod
    def by_topic(cls, headline: str, topics: dict[str, list[str]]) -> "Answer":
        """A topic is named beside the first of its sentences that is not empty."""
        numbered = ((topic, *each) for topic, own in topics.items() for each in enumerate(filter(None, own)))
        return cls(headline, [("" if index else topic, sentence) for topic, index, sentence in numbered])


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Listing:
    text: str
    purpose: str = ""  # leads up to it


@dataclass(frozen=True)
class Aside:
    """Small print."""

    text: str


@dataclass(frozen=True)
class Player:
    """A run that the reader steps through. `data` goes to the page's script as JSON."""

    data: dict[str, object]
    note: str


@dataclass(frozen=True)
class Plot:
    """A finished figure, for the page and for a paper."""

    name: str
    caption: str
    svg: str
    pdf: bytes


def plot(name: str, caption: str, chart: Chart) -> Plot:
    sheet = layout.lay_out(chart)
    return Plot(name, caption, formats.svg(sheet), formats.pdf(sheet))


@dataclass
class Section:
    """A string is a paragraph. Consecutive figures sit side by side. An empty title gives no heading."""

    title: str
    parts: Sequence["Part"]
    folded: bool = False  # only the title and the gist show until they are clicked
    gist: str = ""


Part = str | Table | Plot | Answer | Notice | Listing | Aside | Player | Section


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("trackeval.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(style=style, kind=lambda part: type(part).__name__)
    return environment


def _every(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _every(part.parts) if isinstance(part, Section) else [part]


def plots(parts: Sequence[Part]) -> dict[str, Plot]:
    """Every figure, by the stem of its file."""
    found: dict[str, Plot] = {}
    for part in _every(parts):
        if isinstance(part, Plot):
            found[text.file_name(part.name, found)] = part
    return found


def _explained_once(parts: Sequence[Part], said: set[object]) -> Iterator[Part]:
    """A measure is explained under the first table that has it, and the signs under the first table of all."""
    for part in parts:
        if isinstance(part, Section):
            part = replace(part, parts=list(_explained_once(part.parts, said)))
        elif isinstance(part, Table):
            terms = {term: meaning for term, meaning in part.terms.items() if (term, meaning) not in said}
            part = replace(part, notes=[note for note in part.notes if note not in said], terms=terms)
            said.update([Table, *terms.items(), *(n for n in part.notes if Table not in said and "±" not in n)])
        if not isinstance(part, Section) or part.parts:
            yield part


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    shown = list(_explained_once(sections, set()))
    return templates().get_template("page.html").render(title=title, subtitle=subtitle, sections=shown)


def write(
    folder: str | Path, title: str, subtitle: str, sections: Sequence[Section], name: str = "report.html"
) -> Path:
    """Writes the page, and each figure as figures/NAME.pdf. Returns the page's path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for stem, figure in plots(sections).items():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / f"{stem}.pdf").write_bytes(figure.pdf)
    (folder / name).write_text(render(title, subtitle, sections), encoding="utf-8")
    return folder / name
