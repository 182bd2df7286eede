"""A finished comparison, as Python users see it."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from trackeval.errors import InputError, require_among
from trackeval.io.result_tables import Columns
from trackeval.metrics.values import Measure
from trackeval.results import focus, ranking, store, tables
from trackeval.results.record import Record

if TYPE_CHECKING:
    import pandas as pd


class Tables:
    """The tables that a result and a sweep both have."""

    def _frame(self, table: Callable[[Record], Columns]) -> "pd.DataFrame":
        import pandas as pd

        columns = self._columns(table)
        return pd.DataFrame(columns, dtype=None if any(columns.values()) else object)

    def _columns(self, table: Callable[[Record], Columns]) -> Columns:
        raise NotImplementedError

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """Each measure of each filter, with its 95% interval."""
        return self._frame(tables.summary)

    @cached_property
    def differences(self) -> "pd.DataFrame":
        """`filter` minus `against`, paired by run, with Holm's p-values."""
        return self._frame(tables.differences)

    @cached_property
    def verdicts(self) -> "pd.DataFrame":
        """For each difference: better, worse, cannot tell (a tie) or no verdict (no fair test), and why."""
        return self._frame(tables.verdicts).astype({"runs_needed": "Int64"})

    @cached_property
    def gains(self) -> "pd.DataFrame":
        """The proposed filter's gain over each baseline, with its 95% interval and the verdict."""
        return self._frame(tables.gains)


class Result(Tables):
    """What `compare`, `score` and `classify` return. The tables are those of the result folder."""

    def __init__(self, record: Record) -> None:
        self.record = record

    def _columns(self, table: Callable[[Record], Columns]) -> Columns:
        return table(self.record)

    @cached_property
    def steps(self) -> "pd.DataFrame":
        """The measures step by step."""
        return self._frame(tables.steps)

    @cached_property
    def references(self) -> "pd.DataFrame":
        """The bounds on the error, and the raw measurement's error."""
        return self._frame(tables.references)

    def error_bars(self, bars: str) -> "pd.DataFrame":
        """The summary with other bars: "sd", "se" or "interval". A column says which."""
        return self._frame(partial(tables.summary, bars=bars)).assign(bars=tables.BARS[bars])

    def measure(self, filter: str, metric: str) -> Measure:
        """One measure, as the tests in `trackeval.statistics` take it."""
        require_among(filter, self.record.filters, f"Unknown filter '{filter}'.")
        measures = self.record.filters[filter].measures
        require_among(metric, measures, f"Unknown metric '{metric}'.")
        return measures[metric]

    def rank(self, metric: str, smoothers: bool = False) -> list[ranking.Place]:
        """The filters, or else the smoothers, from best to worst. Those that tie in paired tests share a place."""
        return ranking.rank(self._league(metric, smoothers), metric)

    def winner(self, metric: str, smoothers: bool = False) -> str | None:
        """The filter, or else the smoother, that is shown to be better than every other, if there is one."""
        return ranking.winner(self._league(metric, smoothers), metric)

    def _league(self, metric: str, smoothers: bool) -> Record:
        league = ranking.leagues(self.record)[-1 if smoothers else 0]
        if smoothers and league.subject != "smoother":
            raise InputError("smoothers: this result has none.")
        require_among(metric, self.record.metrics, f"Unknown metric '{metric}'.")
        return league

    def save(self, folder: str | Path) -> None:
        """Write the result and its tables, without the report."""
        store.save(self.record, folder)

    def report(
        self,
        folder: str | Path,
        *,
        proposed: str | None = None,
        metrics: focus.Names = None,
        filters: focus.Labels = None,
        bars: str = "interval",
        workers: int | None = 1,
    ) -> Path:
        """Write the result with its report, figures and LaTeX. Returns the path of report.html.

        `proposed`, `metrics` and `filters` choose what this report shows. The result is saved whole, as it is.
        `workers` processes draw the figures; None means one for each core.
        """
        from trackeval.report.files import write

        shown = focus.focused(self.record, proposed, metrics, filters)
        store.save(self.record, folder, lambda staging: write(shown, staging, bars, workers))
        return Path(folder) / "report.html"

    @property
    def plot(self) -> SimpleNamespace:
        """Each of the report's figures as a call, such as `result.plot.error(ax)`. It returns the axes."""
        from trackeval.report import figures
        from trackeval.report.charts.painting import paint

        def draw(name: str, ax: Any = None, *options: Any, **named: Any) -> Any:
            return paint(getattr(figures, name)(self.record, *options, **named), ax)

        def by_step(metric: str, ax: Any = None, *options: Any, **named: Any) -> Any:
            return draw("by_step", ax, metric, *options, **named)

        return SimpleNamespace(**{name: partial(draw, name) for name in figures.__all__} | {"by_step": by_step})

    def _repr_html_(self) -> str:
        from trackeval.report.html import table

        return table(self.record)

    def __repr__(self) -> str:
        return f"<Result of {self.record.name}: {', '.join(self.record.filters)}; {self.record.runs:,} runs>"


def load_result(folder: str | Path) -> Result:
    """Open a result folder."""
    return Result(store.load(folder))
