"""The verdict and the first table, in the terminal. Nothing here is read as markup."""

from dataclasses import replace
from itertools import takewhile

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from trackeval.report import cautions, proposed, tables, text, verdict
from trackeval.report.page import Answer, Cell, Column, Table
from trackeval.results.differences import remembering
from trackeval.results.record import Record
from trackeval.words import listed

_NAME_WIDTH = 26
_MOST_NOTICES = 5


@remembering()
def show(record: Record, bars: str = "interval", console: Console | None = None) -> None:
    console = console or Console()
    said = verdict.verdict(record)
    console.print(_text(f"{record.name} · {verdict.subtitle(record)}", "dim"))
    first = tables.headline(record, bars)
    if len(first.columns) > 1:
        table(replace(first, rows=first.rows[: len(record.filters)]), console)  # the verdict gives the references
    for gains in proposed.tables(record):
        titled(gains, console)
    notices = cautions.notices(record)
    if len(notices) > _MOST_NOTICES + 1:
        notices[_MOST_NOTICES:] = [f"The report has {len(notices) - _MOST_NOTICES} more."]
    points = [*said.points, *(("Notice", notice) for notice in notices)]
    if checked := [check for check in record.cross_checks if check.disagreement <= check.tolerance]:
        libraries = listed(list(dict.fromkeys(check.library for check in checked)))
        largest = max(check.disagreement for check in checked)
        which = listed(list(dict.fromkeys(check.filter for check in checked)))
        points.append(("Checked", f"{which}: the same on {libraries}, to {largest:.0e}."))
    answer(Answer(said.headline, points), console)


def answer(said: Answer, console: Console | None = None) -> None:
    console = console or Console()
    console.print(Text("\n") + _text(said.headline, "bold"))
    points = Grid.grid(padding=(0, 2))
    points.add_column(no_wrap=True, style="dim")
    points.add_column(overflow="fold")
    for topic, point in said.points:
        points.add_row(_text(topic), _text(point))
    console.print(points)


def titled(shown: Table, console: Console | None = None) -> None:
    console = console or Console()
    console.print(Text("\n") + _text(shown.title), end="")
    table(shown, console)


def table(table: Table, console: Console | None = None) -> None:
    """A table too wide for the terminal is turned on its side, or else printed in parts."""
    console = console or Console()
    if not console.is_terminal:
        table = _starred(table)
    parts = _parts(table, console.width)
    if not table.heads[1].words:  # or else the first column alone does not name a row
        parts = min(parts, _parts(_turned(table), console.width), key=len)
    for heads, rows in parts:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, head in enumerate(heads):
            title = _text(head.title) + (Text("\n") + _text(head.hint, "dim") if head.hint else Text())
            words = head.words or not index
            width = _width(head, [row[index] for row in rows], words)
            grid.add_column(title, justify="left" if words else "right", overflow="fold", width=width)
        for row in rows:
            grid.add_row(*map(_cell, row))
        console.print()
        console.print(grid)
    if table.notes:
        console.print(_text(" ".join(table.notes), "dim"))


def _starred(table: Table) -> Table:
    """A file or a pipe shows no bold type."""
    rows = [[replace(cell, mark=f"*{cell.mark}") if cell.best else cell for cell in row] for row in table.cells]
    return replace(table, rows=rows, notes=[note.replace("Bold ", "* ") for note in table.notes])


def _text(words: str, style: str = "") -> Text:
    return Text(text.plain(words), style)


def _cell(cell: Cell) -> Text:
    shown = Text.assemble(_text(cell.text, "bold" if cell.best else ""))
    return shown + _text(f"±{cell.spread}" if cell.spread else "", "dim") + _text(f" {cell.mark}" if cell.mark else "")


def _width(head: Column, cells: list[Cell], words: bool) -> int:
    widest = max((_cell(cell).cell_len for cell in cells), default=0)
    longest_word = max(map(cell_len, [*head.title.split(), head.hint]))
    return max(min(widest, _NAME_WIDTH + 6) if words else widest, min(longest_word, _NAME_WIDTH), 1)


def _turned(table: Table) -> Table:
    heads, rows = table.heads, table.cells
    turned = [
        [
            Cell(f"{head.title}, {head.hint}".replace(", ↑", " ↑").replace(", ↓", " ↓").rstrip(", ")),
            *(row[index] for row in rows),
        ]
        for index, head in enumerate(heads)
    ]
    return replace(table, columns=["", *(row[0].text for row in rows)], rows=turned[1:])


def _parts(table: Table, room: int) -> list[tuple[list[Column], list[list[Cell]]]]:
    """The columns that name the rows, with as many of the others at a time as fit."""
    heads, rows = table.heads, table.cells
    widths = [_width(head, [row[i] for row in rows], head.words or not i) + 2 for i, head in enumerate(heads)]
    keys = [0, *takewhile(lambda i: heads[i].words, range(1, len(heads) - 1))]
    groups = [keys.copy()]
    for index in range(len(keys), len(heads)):
        if len(groups[-1]) > len(keys) and sum(widths[i] for i in [*groups[-1], index]) > room + 2:
            groups.append(keys.copy())
        groups[-1].append(index)
    return [([heads[i] for i in group], [[row[i] for i in group] for row in rows]) for group in groups]
