"""The entropy of whole-cell offsets from a line, by counting them in bins.

Nothing is assumed about their shape. Bins are a fraction of the scatter wide, never under one cell, and
widen geometrically in the tails. A run costs -ln(share of its bin) + ln(cells in its bin).
"""

import math

import numpy as np

from trackeval.data import Array
from trackeval.kernels.across import largest_of
from trackeval.kernels.along import numbers
from trackeval.kernels.arrays import Vector, vector
from trackeval.kernels.elementary import floor
from trackeval.kernels.entropy.line import lanes_for
from trackeval.kernels.lanes import WIDTH, maximum, routine, spread, where

SIDE = 320  # bins on each side of the line, at most
PHASES = 5
FARTHEST = 1e30
_ROW = PHASES + 1  # of the table of counts, whose last row and column hold totals
_EDGE_LANES, _TABLE_LANES = SIDE // WIDTH + 1, (2 * SIDE + 1) * _ROW // WIDTH + 1


@routine
def count(
    residual: Vector, ones: Vector, runs: int, scale: float, exact: bool, fine: bool, logs: Array, spare: Vector,
    cost: Vector,
) -> None:  # fmt: skip
    """Fills each run's `cost` in nats.

    `exact` gives every offset a bin of its own, as labels need. `fine` follows sharp peaks and edges, at the
    price of more noise.
    """
    step = 3.3 / math.sqrt(math.sqrt(runs))  # balances the bias of wide bins against the noise of narrow ones
    if fine:
        step = min(step, max(step / 8, 40 / runs))
    width = 1.0 if exact or scale * step < 1 else np.floor(scale * step)
    # Where the scatter is about a cell, it matters where in its cell the line passes.
    phases = 1 if exact or scale > 2.5 or runs < 90 else 3 if scale > 1 or runs < 500 else PHASES
    most_below, most_above = spread(-math.inf), spread(-math.inf)
    for i in range(lanes_for(runs)):
        offset = cost[i] = where(abs(residual[i]) < FARTHEST, -floor(0.5 - residual[i]), FARTHEST)
        most_below = maximum(where(ones[i] > 0, -offset, -math.inf), most_below)
        most_above = maximum(where(ones[i] > 0, offset, -math.inf), most_above)
        within = (offset - residual[i] + 0.5) * phases
        spare[i] = where((within >= 0) & (within < phases), floor(within), 0.0)
    lowest, highest = -largest_of(most_below), largest_of(most_above)
    reach = highest if highest > -lowest else -lowest

    edges, table, by_run, places = numbers(vector(_EDGE_LANES)), vector(_TABLE_LANES), numbers(cost), numbers(spare)
    edges[0], side, even = 0.0, 0, 0
    while edges[side] <= reach:
        wider = np.floor((edges[side] - 1.5 * scale - 2) * (step if step > 0.15 else 0.15))
        if wider <= width or (exact and side < 64):
            wider, even = width, side + 1
        edges[side + 1] = edges[side] + wider if side + 1 < SIDE else 2 * reach + 1
        side += 1

    for i in range((2 * side + 1) * _ROW // WIDTH + 1):
        table[i] = 0.0
    counts, totals = numbers(table), 2 * side * _ROW
    for i in range(runs):
        below = by_run[i] < 0
        distance = abs(by_run[i]) - below
        b = np.int64(distance / width) if distance < edges[even] else even
        b -= b == side  # rounding, at offsets beyond whole-number precision
        while distance >= edges[b + 1]:
            b += 1
        places[i] += (side - 1 - b if below else side + b) * _ROW
        counts[np.int64(places[i])] += 1
    for b in range(2 * side):
        for phase in range(PHASES):
            counts[b * _ROW + PHASES] += counts[b * _ROW + phase]
            counts[totals + phase] += counts[b * _ROW + phase]

    # A density slopes within a bin; this is what that is worth for a Gaussian (Sheppard's correction).
    slope = (width * width - 1) / (24 * scale * scale)
    for b in range(2 * side):
        held = counts[b * _ROW + PHASES]
        if held > 0:
            low = edges[b - side] if b >= side else -edges[side - b]
            high = edges[b - side + 1] if b >= side else -edges[side - b - 1]
            cells = (high if high <= highest else highest + 1) - (low if low > lowest else lowest)
            # An outermost bin ends at its farthest run, which understates it by one nat in all.
            inside = math.log(cells) - slope + (cells < high - low) * (1 - 1 / cells) / held
            for phase in range(phases):
                place = b * _ROW + phase
                counts[place] = inside + logs[np.uint64(counts[totals + phase])] - logs[np.uint64(counts[place])]
    for i in range(runs):
        by_run[i] = counts[np.int64(places[i])]
