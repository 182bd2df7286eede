"""The entropy of one whole-number column given others, by a tree of straight lines.

Fit a line. If what it leaves still depends on a feature, cut the runs there and treat each part alike. If it
leaves two clusters, pay for naming the cluster and treat each alike. Otherwise count the offsets from the
line. The result is the length of a code for the column, so a poor tree errs towards too much entropy.
"""

import math
from functools import lru_cache, partial
from threading import get_ident

import numpy as np

from trackeval.data import BATCH, Array
from trackeval.kernels.along import Numbers, dot, filled, integers, numbers, row, rows, subtract
from trackeval.kernels.arrays import vector
from trackeval.kernels.entropy.cuts import EVIDENCE, LONG_HEAD, best_cut, untested_cut, widest_gap
from trackeval.kernels.entropy.line import (
    FEATURES,
    HEAD,
    ONES,
    RESIDUAL,
    TILE,
    improve,
    in_head,
    lanes_for,
    leverage,
    robust_scale,
    sort_head,
)
from trackeval.kernels.entropy.offsets import count
from trackeval.kernels.lanes import WIDTH, inlined, routine, where
from trackeval.kernels.specialise import specialised

TESTED = 2048  # runs behind each decision to cut; a dependence too faint for them is worth under 0.01 bit
DEPTH = 64
_STACK_LANES = DEPTH // WIDTH + 1


def space(size: int, runs: int) -> tuple[Array, ...]:
    """The last arguments of `code`, for up to so many rows. Up to a batch's size, a thread uses its own again."""
    return (_space if runs <= BATCH else _space.__wrapped__)(-(-size // 8) * 8, -(-runs // HEAD) * HEAD, get_ident())


@lru_cache(maxsize=16)
def _space(size: int, width: int, thread: int) -> tuple[Array, ...]:
    width += WIDTH  # an odd number of lanes, or all rows would compete for a part of the cache
    normal = filled(0, size + size * (size + 1) // 2, size)
    return rows(size, width), rows(4, width), rows(DEPTH + 1, size), rows(size, LONG_HEAD + WIDTH), normal


@partial(specialised, inputs=0)
def code(
    table: Array, picked: Array, slopes: int, labels: int, halve: int, exact: bool, fine: bool, members: Array,
    logs: Array, out: Array, work: Array, spare: Array, lines: Array, heads: Array, normal: Array,
) -> None:  # fmt: skip
    """Adds each member's cost in nats to `out[0]`, and puts its standardised residual in `out[1]`.

    What it adds to `out[2]` sums to 0, and has the scatter that chance in the choice of cuts gives the cost.

    The `picked` rows of `table` (row, run) are the target, any for the ones, `slopes` regressors, `labels` labels,
    other features, and last the residuals of earlier columns. `exact` says that the target is a label. `halve` is the
    place of its own estimate, or 0. `fine` asks for narrow bins. `members` are run numbers in random order; they get
    reordered.
    """
    total, least = len(members), 8 + 3 * slopes
    residual, ones, weight, trust = row(work, RESIDUAL), row(work, ONES), row(spare, 0), row(spare, 3)

    # The parts still to do are a stack. Each starts from its parent's line, and the first from the median.
    ends, line, head = integers(vector(_STACK_LANES)), numbers(row(lines, 0)), row(heads, RESIDUAL)
    ends[0], depth, start = total, 0, 0
    for a in range(FEATURES + slopes):
        line[a] = 0.0
    _load(table, picked, FEATURES + slopes, members, in_head(total), slopes, line, work)
    line[ONES] = sort_head(residual, ones, in_head(total), head)[in_head(total) // 2]

    while depth >= 0:
        part, line = members[start : ends[depth]], numbers(row(lines, depth))
        size = len(part)
        tested = size if size < TESTED else TESTED
        _load(table, picked, len(picked), part, tested, slopes, line, work)
        for a in range(FEATURES, len(picked)):
            sort_head(row(work, a), ones, in_head(size), row(heads, a))
        leverage(work, slopes, tested, heads, trust)
        scale = robust_scale(residual, ones, tested, head)
        for _ in range(0 if exact else 40):
            improve(work, slopes, tested, scale, trust, weight, normal, line)
            before, scale = scale, robust_scale(residual, ones, tested, head)
            if scale > 0.98 * before:
                break

        feature, cut, gap, share = 0, 0.0, math.nan, tested / size
        if depth < DEPTH and not exact:
            plenty = (4 * least + total / 100) * share
            feature, cut = untested_cut(work, slopes, labels, halve if size == total else 0, tested, plenty, heads)
            if not feature:
                gap = widest_gap(residual, ones, tested, slopes + 4, head)
        if depth < DEPTH and size >= 2 * least and not feature:
            if not math.isnan(gap):  # which cluster a run is in may itself depend on a feature
                for i in range(lanes_for(tested)):
                    residual[i] = where(residual[i] > gap, scale * ones[i], 0.0)
            feature, cut = best_cut(
                work, len(picked), tested, scale, 0.01 if exact else 0.1, least * share, spare, heads
            )
            if feature:
                # Chance decides a marginal cut, which moves all its runs alike and so adds no scatter among
                # them. Crediting its worth to one run lets intervals see a cut that only one filter got.
                for i in range(size):
                    out[2, part[i]] += EVIDENCE / 2 * ((i == 0) - 1 / size)

        if feature:
            for i in range(size):
                numbers(residual)[i] = table[picked[feature], part[i]]
        elif size > tested or not math.isnan(gap):
            _load(table, picked, FEATURES + slopes * (size > tested), part, size, slopes, line, work)
        below = 0
        if feature or not math.isnan(gap):
            below = _partition(part, numbers(residual), cut if feature else gap, integers(weight))
        if feature or 0 < below < size:
            for i in range(0 if feature else size):
                out[0, part[i]] += logs[size] - logs[below if i < below else size - below]
            depth += 1
            ends[depth] = start + below
            for a in range(FEATURES + slopes):
                numbers(row(lines, depth))[a] = line[a]
            continue

        fitted = 0
        if not exact:
            if size > tested:
                leverage(work, slopes, size, heads, trust)
            fitted = improve(work, slopes, size, scale, trust, weight, normal, line) - 1
            scale = robust_scale(residual, ones, size, head)
        count(residual, ones, size, scale, exact, fine, logs, trust, weight)
        # A line lies closer to the runs it was fitted to than to others, unless it is exact.
        doubt = 1 - math.exp(-2 * dot(weight, ones, lanes_for(size)) / size)
        overfit = -doubt / 2 * math.log(1 - fitted / (size if size > fitted else fitted + 1))
        for i in range(size):
            out[0, part[i]] += numbers(weight)[i] + overfit
            out[1, part[i]] = numbers(residual)[i] / scale
        start, depth = ends[depth], depth - 1


@routine
def _load(
    table: Array, picked: Array, size: int, part: Array, runs: int, slopes: int, line: Numbers, work: Array
) -> None:
    """Copies the first `size` rows for some runs into `work`, and takes `line` from the first."""
    count = lanes_for(runs)
    for a in range(size):
        values = row(work, a)
        for i in range(count - TILE, count):
            values[i] = 0.0
        if a == ONES:
            for i in range(runs):
                numbers(values)[i] = 1.0
        else:
            source = table[picked[a]]
            for i in range(runs):
                numbers(values)[i] = source[part[np.uint64(i)]]
    for a in range(ONES, FEATURES + slopes):
        subtract(row(work, RESIDUAL), line[a], row(work, a), count)


@inlined
def _partition(part: Array, values: Numbers, cut: float, spare: Numbers) -> int:
    """Moves the runs whose values are not above `cut` to the front, keeping their order. Returns their number."""
    below = moved = 0
    for i in range(len(part)):
        run, above = part[i], values[i] > cut
        part[np.uint64(below)] = spare[moved] = run
        below += 1 - above
        moved += above
    for i in range(moved):
        part[np.uint64(below + i)] = spare[i]
    return below
