"""One of our values beside the paper's and a reference, and the part of the report that holds it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trackeval.information import Value
from trackeval.metrics.values import Measure
from trackeval.report import page, style
from trackeval.report.charts import Axis, Chart, Line
from trackeval.report.figures.lines import log_axis


@dataclass(frozen=True)
class Quantity:
    """`reference` was computed apart from this package: exactly, or by a longer simulation."""

    quantity: str
    ours: Value
    reference: float = math.nan
    tolerance: float = 0.0  # the reference's rounding, plus about four standard errors where either is simulated
    published: str = ""
    places: int = 3
    trusted: bool = True  # our interval

    @classmethod
    def of(cls, quantity: str, ours: Measure, **others: Any) -> "Quantity":
        return cls(quantity, Value.of(ours), trusted=ours.trusted, **others)

    @property
    def has_reference(self) -> bool:
        return not math.isnan(self.reference)

    @property
    def agrees(self) -> bool | None:
        """With the reference. Where there is none, whether the published value is in our interval."""
        if not self.has_reference:
            return bool(self.ours.low <= float(self.published) <= self.ours.high) if self.published else None
        return self.ours.value == self.reference or abs(self.ours.value - self.reference) <= self.tolerance

    def fields(self) -> tuple[object, ...]:
        """Its row of comparison.csv."""
        ours, tolerance = self.ours, self.tolerance if self.has_reference else None
        values = self.published, ours.value, ours.low, ours.high, self.reference, tolerance
        return self.quantity, *values, self.agrees, self.trusted

    def cells(self) -> list[page.Cell | str]:
        half = self.ours.high - self.ours.value
        spread = "" if math.isnan(half) else self._text(half)
        ours = page.Cell(self._text(self.ours.value), spread, mark="" if self.trusted else "†")
        agrees = {None: "", True: "yes", False: "NO"}[self.agrees]
        reference = f"{self.reference:g}".replace("inf", "infinite") if self.has_reference else ""
        tolerance = f"{self.tolerance:.2g}" if math.isfinite(self.reference) else ""
        return [self.quantity, self.published, ours, page.Cell(reference, tolerance), agrees]

    def _text(self, value: float) -> str:
        return "infinite" if math.isinf(value) else "–" if math.isnan(value) else f"{value:.{self.places}f}"


@dataclass(frozen=True)
class Example:
    title: str
    setting: str
    rows: list[Quantity]
    finding: str  # what the rows say of the paper's claim
    extras: Sequence[page.Table | page.Notice | page.Plot] = ()

    def table(self) -> page.Table:
        columns = ["Quantity", "Published", "Ours", "Reference", "Agrees"]
        rows = [row.cells() for row in self.rows]
        if not any(row.published for row in self.rows):
            del columns[1]
            rows = [[row[0], *row[2:]] for row in rows]
        doubted = not all(row.trusted for row in self.rows)
        return page.Table(columns, rows, notes=["† The true value may lie well outside this interval."] * doubted)

    def section(self) -> page.Section:
        return page.Section(self.title, [self.setting, self.table(), self.finding, *self.extras])


def holds(claim: bool) -> str:
    return "Ours agree." if claim else "Ours do not agree."


def curves(
    name: str,
    caption: str,
    n: Sequence[int],
    lines: dict[str, Any],
    xlabel: str = "Observations N",
    ylabel: str = "Information (bits)",
    xscale: str = "linear",
) -> page.Plot:
    """Bits against N."""
    chart = Chart(log_axis(xlabel, n) if xscale == "log" else Axis(xlabel, margin=0.02), Axis(ylabel))
    for index, (label, bits) in enumerate(lines.items()):
        chart.add(Line(n, bits, label=label, **style.line(index, len(n))))
    return page.plot(name, caption, chart)
