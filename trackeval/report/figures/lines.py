"""What the figures share: a filter's line, its band, and axes that suit the data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.metrics.catalogue import describe
from trackeval.report import measures, style, text
from trackeval.results.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 250  # about one to each point of a column's width
MOST_BANDS = 6  # more would hide the lines


def nothing(what: str) -> InputError:
    return InputError(f"Nothing to draw: this result has no {what}.")


def look(record: Record, label: str, points: int = 0) -> dict[str, Any]:
    """A filter's place in the result fixes its style, in every figure."""
    return style.line(list(record.filters).index(label), points) | {"label": text.drawn(label)}


def drawable(values: Any) -> Array:
    """Infinities, and numbers so large that matplotlib's arithmetic overflows, leave a gap."""
    values = np.asarray(values, float)
    return np.where(np.abs(values) < 1e100, values, np.nan)


def filter_line(ax: "Axes", record: Record, label: str, x: Array, y: Array, **changes: Any) -> None:
    y = drawable(y)
    if len(y) > 60:
        changes.setdefault("linewidth", 0.85)
    known = np.r_[False, np.isfinite(y), False]
    lone = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:])
    if len(lone):  # a point between two gaps has no line to show it
        changes["markevery"] = list(lone)
    ax.plot(drawable(x), y, **look(record, label, len(y)) | changes)


def pooled(values: Array) -> Array:
    """At most POINTS means of neighbouring values, so that a long run draws as quickly as a short one."""
    values = drawable(values)
    if len(values) <= POINTS:
        return values
    starts, known = np.arange(0, len(values), -(-len(values) // POINTS)), np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(known, values, 0), starts) / np.add.reduceat(known, starts, dtype=int)


def band(ax: "Axes", x: Array, low: Array, high: Array, colour: str) -> None:
    """The axes make room for most of the band, but not for a few wild intervals."""
    limits = ax.dataLim.frozen()
    ax.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
    ax.dataLim.set(limits)
    if (known := np.isfinite(low + high)).any():
        ax.update_datalim([(0, np.quantile(low[known], 0.1)), (0, np.quantile(high[known], 0.9))], updatex=False)


def widen_if_skewed(ax: "Axes", ceiling: float = np.inf) -> None:
    """A logarithmic axis where a spike, or one poor filter, would flatten everything else."""
    curves = [y[y > 0] for y in (np.asarray(line.get_ydata(), float) for line in ax.lines)]
    if curves := [y for y in curves if len(y)]:
        top, typical = max(y.max() for y in curves), min(np.median(y) for y in curves)
        if top > 12 * typical and ceiling > typical:
            ax.set_yscale("log")
            low, high = max(min(y.min() for y in curves), typical / 100), min(top, ceiling)
            margin = (high / low) ** 0.05
            ax.set_ylim(low / margin, high * margin)
            style.log_scale(ax, "y")


def axis_name(record: Record, metric: str, width: int = 32) -> str:
    unit = describe(metric, record.layout).unit
    return text.drawn(measures.title(record, metric) + (f" ({unit})" if unit else ""), width)
