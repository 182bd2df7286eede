"""Result tables. They are written without pandas or Arrow, which take longer to load than a small study does to run."""

import csv
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

from trackeval.io.atomic import replacing
from trackeval.io.names import defuse

Columns = dict[str, list[Any]]


def columns_of(rows: Iterable[Sequence[Any]], names: Sequence[str]) -> Columns:
    rows = list(rows)
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def fields_of(objects: Iterable[object], *names: str) -> Columns:
    return columns_of(map(attrgetter(*names), objects), names)


def write_csv(columns: Columns, path: str | Path) -> None:
    """At full precision. NaN is an empty cell, and text stays text in a spreadsheet."""
    safe = cache(defuse)
    cells = (
        [safe(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in (name, *column)]
        for name, column in columns.items()
    )
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(zip(*cells, strict=True))
