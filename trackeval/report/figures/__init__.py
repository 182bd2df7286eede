"""Each figure is a call that takes a result's record and, optionally, matplotlib axes, and returns the axes."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from trackeval.errors import suggest
from trackeval.report.figures.classes import confusion, rejection, roc
from trackeval.report.figures.comparison import cost, differences
from trackeval.report.figures.curves import by_step, credibility, error, grid, information, nci, rate, sweep
from trackeval.report.figures.sample import modes, sample_error, trajectory
from trackeval.results.record import Record

__all__ = [
    "by_step", "confusion", "cost", "credibility", "differences", "error", "grid", "information",
    "modes", "nci", "rate", "rejection", "roc", "sample_error", "sweep", "trajectory",
]  # fmt: skip


class Plots:
    """The same calls with the record filled in: `result.plot.error(ax)`."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in dir(self):
            raise AttributeError(f"There is no figure '{name}'. {suggest(name, dir(self))}")
        return update_wrapper(partial(globals()[name], self._record), globals()[name])

    def __dir__(self) -> list[str]:
        return [name for name in __all__ if name != "sweep"]

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(dir(self))}>"
