"""The d_M-bounded grid (eq. 14) that truth and estimates fall into."""

import math

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError, require_among
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.summary import Grid
from trackeval.metrics.values import Data, Layout

CELLS_PER_SPREAD = 64  # in the default grid
# 0.6 / 0.2 is just under 3 in floating point, and must still land on the edge.
EDGE_TOLERANCE = 1e-9


class GridRequest(Data):
    """What the user or the scenario asks for. The truth decides the rest."""

    d_max: float | None = None
    scales: dict[str, float] = {}
    components: tuple[str, ...] | None = None
    modes: bool = True


def check(request: GridRequest, layout: Layout) -> None:
    """Refuse a request that does not fit the layout. Cheap, so callers may do it before any work."""
    for name in (*(request.components or ()), *request.scales):
        require_among(name, layout.state, f"grid: unknown component '{name}'.")
    sizes = {"d_max": request.d_max} | {f"the scale of '{name}'": s for name, s in request.scales.items()}
    for what, size in sizes.items():
        if size is not None and not 0 < size < math.inf:
            raise InputError(f"grid: {what} is {size:g}. Give a positive, finite number.")
    if request.components == () and not request.modes:
        raise InputError("grid: it has neither components nor modes. Name a component or set modes to true.")


def choose(request: GridRequest, layout: Layout, truth: Samples) -> Grid:
    """The grid for a request. It never depends on the filters."""
    check(request, layout)
    names = layout.state if request.components is None else tuple(dict.fromkeys(request.components))
    modes = request.modes and truth.modes is not None and (len(layout.modes) > 1 or not names)
    if request.d_max is not None:
        return build(names, [request.scales.get(name, 1.0) for name in names], request.d_max, modes, "as given")
    scales = [request.scales.get(name) or _default_width(name, layout, truth) for name in names]
    origin = f"from the truth: about {CELLS_PER_SPREAD} cells to each component's spread across runs"
    if all(name in request.scales for name in names):
        origin = "one cell to each given scale" if names else "the modes alone"
    return build(names, scales, max(len(names), 1), modes, origin)


def build(names: tuple[str, ...], scales: list[float], d_max: float, modes: bool, origin: str) -> Grid:
    widths = tuple(scale * math.sqrt(d_max / len(names)) for scale in scales)
    return Grid(components=names, widths=widths, scales=tuple(scales), d_max=d_max, modes=modes, origin=origin)


def spread(values: Array, period: float | None = None, share: float = 0.68) -> float:
    """Half the range of the middle `share` of the runs of (step, run), at a typical step; 0 if there is none.

    By default, that is a robust standard deviation.
    """
    spreads = []
    for row in values:
        row = row[np.isfinite(row)]
        if len(row) and varies(row.min(), row.max()):
            row = wrapped(row - circular_mean(row, period), period) if period else row
            low, high = np.quantile(row, [0.5 - share / 2, 0.5 + share / 2])
            spreads.append((high - low) / 2 or np.abs(row - low).mean())
    return float(np.median(spreads)) if spreads else 0.0


def wrapped(angles: Array, period: float) -> Array:
    with np.errstate(invalid="ignore"):
        return angles - period * np.floor(angles / period + 0.5)


def circular_mean(angles: Array, period: float) -> float:
    """0 where there are none."""
    turn = 2 * np.pi / period
    return float(np.angle(np.exp(1j * turn * angles[np.isfinite(angles)]).sum())) / turn


def varies(low: Array, high: Array) -> Array:
    """Rounding in the last digits is not variation."""
    return high - low > 1e-14 * np.abs(high)


def power_of_two(width: float) -> float:
    """Rounded, so that other draws of the same scenario mostly get the same grid."""
    return 2.0 ** round(math.log2(width)) if 0 < width < math.inf else 1.0


def _default_width(name: str, layout: Layout, truth: Samples) -> float:
    return power_of_two(spread(truth.state[..., layout.state.index(name)], layout.angles.get(name)) / CELLS_PER_SPREAD)


def cells(values: Array, widths: Array) -> Array:
    """Whole cell numbers of (component, run), as floats so that no value overflows."""
    with np.errstate(over="ignore"):
        boxes = values / widths[:, None]
    boxes += EDGE_TOLERANCE
    return np.floor(boxes, out=boxes)


@np.errstate(invalid="ignore")
def cells_round(angles: Array, width: float, period: float, centre: float) -> Array:
    """Cells of a circle, numbered from the side opposite `centre`, so that angles near it get numbers in a row."""
    count = 2 * math.ceil(period / 2 / width - EDGE_TOLERANCE)
    (numbers,) = cells(wrapped(angles, period)[None], np.array([width]))
    return (numbers - round(centre / width) + count / 2) % count
