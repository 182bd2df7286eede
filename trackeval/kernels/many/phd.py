"""The Gaussian-mixture PHD filter (Vo and Ma, 2006, tables I to III), on one run. A component hands its label down."""

import math

import numpy as np

from trackeval.kernels.along import integers, sort
from trackeval.kernels.arrays import view
from trackeval.kernels.lanes import WIDTH, maximum, rint, routine, where
from trackeval.kernels.many.search import find_pairs, sort_into_cells
from trackeval.kernels.many.steps import (
    choose,
    expect,
    fill,
    keep_tracks,
    mark_capped,
    merge_tracks,
    new_label,
    report,
    update_tracks,
)
from trackeval.kernels.many.tables import NoRoom, Pairs, Plan, Points, Work
from trackeval.kernels.rows import rows_from
from trackeval.kernels.structs import Floats, Integers, Struct, call

_LARGEST = 0x7FEF_FFFF_FFFF_FFFF  # the bits of the largest float
_PAST_ALL = 2.0**32  # rows


class Mixture(Struct):
    most: int
    by_count: int
    means: Points
    near: Pairs  # of a component and a heavier one
    kept: Plan  # what is to be put in `order`
    weight: Floats
    order: Integers
    copies: Floats  # by component, how often it is reported


@routine
def _heaviest_first(weight: Floats, size: int, order: Integers) -> None:
    """A stable sort of weights from 0. A key has a weight's leading bits and its place, and sorts as a float."""
    bits, places = integers(view(weight, 0.0)), (1 << math.frexp(size)[1]) - 1
    for i in range(size):
        order[i] = (_LARGEST - bits[i]) & ~places | i
    for i in range(size, size + WIDTH):
        order[i] = _LARGEST
    sort(view(order, 0.0), -(-size // WIDTH))
    for i in range(size):  # an insertion sort, which moves only those whose leading bits were the same
        own, place = order[i] & places, i
        while place and weight[order[place - 1]] < weight[own]:
            order[place], place = order[place - 1], place - 1
        order[place] = own


@routine
def gmphd(work: Work, own: Mixture) -> None:
    _update(work, own)
    if own.near.threshold:
        _merge(work, own)
    if work.tracks.size > own.most:
        mark_capped(work, 0)
        _heaviest_first(work.tracks.weight, work.tracks.size, own.order)
        for c in range(own.most):
            work.plan.parent[c], work.plan.weight[c] = own.order[c], work.tracks.weight[own.order[c]]
        work.plan.size = own.most
        keep_tracks(work)


@routine
def _update(work: Work, own: Mixture) -> None:
    """Each component missed, and with each detection in its gate, unless it would be pruned. Heaviest first."""
    tracks, pairs, plan, weight = work.tracks, work.gated, work.plan, own.weight
    expect(work, tracks, pairs)
    for i in range(0, tracks.size, WIDTH):
        weight[i:] = tracks.weight[i:] * work.missing[work.sensor]
    for p in range(0, pairs.size, WIDTH):
        weight[tracks.size + p :] = pairs.weight[p:] / (work.clutter[work.sensor] + work.expected[pairs.column[p:]])
    choose(own.kept, weight, tracks.size + pairs.size, work.delete)
    _heaviest_first(own.kept.weight, own.kept.size, own.order)
    plan.size, plan.certain = own.kept.size, True
    for c in range(0, plan.size, WIDTH):  # `weight` has the misses, and then the pairs
        each = own.kept.parent[where(rows_from(c) < plan.size, own.order[c:], 0.0)]
        plan.first[c:], plan.weight[c:] = each - tracks.size, weight[each]
        plan.parent[c:] = where(each < tracks.size, each, pairs.row[maximum(each - tracks.size, 0.0)])
    update_tracks(work)


@routine
def _merge(work: Work, own: Mixture) -> None:
    """The heaviest takes in all that are near it by their own covariance, then the next heaviest, and so on."""
    tracks, near, means, leader = work.tracks, own.near, own.means, own.weight
    means.size, means.first[0], means.first[1] = tracks.size, 0, tracks.size
    call(work.stages.outline, work, tracks, near, means)
    sort_into_cells(means)
    find_pairs(tracks, near, means)
    call(work.stages.fit_states, work, tracks, near, means)
    for i in range(0, tracks.size, WIDTH):
        leader[i:] = rows_from(i)
    choose(own.kept, near.log_likelihood, near.size, -math.inf)
    row, column, pair = near.row, near.column, own.kept.parent
    for c in range(own.kept.size):
        i, j = row[pair[c]], column[pair[c]]
        first = j + (j - leader[j]) * _PAST_ALL  # j, if it leads. The compiler would branch on whole numbers
        leader[i] = first if first < leader[i] else leader[i]
    for i in range(0, tracks.size, WIDTH):
        work.plan.first[i:] = leader[i:]
    merge_tracks(work, tracks.size)


@routine
def report_components(work: Work, own: Mixture) -> None:
    tracks, plan, log, copies, count = work.tracks, work.plan, work.out.log, own.copies, 0
    if own.by_count:
        _by_count(work, own)
    else:  # Vo and Ma's: a component that is heavy enough is reported as often as its weight says
        for i in range(0, tracks.size, WIDTH):
            copies[i:] = where(tracks.weight[i:] > work.confirm, maximum(rint(tracks.weight[i:]), 1.0), 0.0)
    choose(own.kept, copies, tracks.size, 0.0)

    # Of the components with one label, the heaviest keeps it.
    rows, size, keeper = own.kept.parent, own.kept.size, -1
    for c in range(size):
        own.weight[c] = tracks.label[rows[c]]
    _heaviest_first(own.weight, size, own.order)
    for c in range(size):
        i = rows[own.order[c]]
        if keeper >= 0 and tracks.label[i] == tracks.label[keeper]:
            i, other = (i, keeper) if tracks.weight[i] > tracks.weight[keeper] else (keeper, i)
            tracks.label[other] = new_label(work)
        keeper = i

    for c in range(size):
        if count + copies[rows[c]] > tracks.room:
            raise NoRoom("rows")
        for _ in range(int(copies[rows[c]])):
            plan.parent[count], plan.weight[count], count = rows[c], tracks.weight[rows[c]], count + 1
    plan.size = count
    report(work)
    for c in range(1, count):
        if plan.parent[c] == plan.parent[c - 1]:
            log.label[log.size - count + c] = new_label(work)


@routine
def _by_count(work: Work, own: Mixture) -> None:
    """As many reports as the total weight says. Each goes to the heaviest component, and takes 1 from it."""
    tracks, total, count = work.tracks, 0.0, 0
    for i in range(tracks.size):
        total += tracks.weight[i]
        if count + tracks.weight[i] > tracks.room:
            raise NoRoom("rows")
        for taken in range(math.ceil(tracks.weight[i])):
            own.kept.parent[count], own.weight[count], count = i, tracks.weight[i] - taken, count + 1
    _heaviest_first(own.weight, count, own.order)
    fill(own.copies, tracks.size, 0.0)
    for c in range(int(np.rint(total))):
        own.copies[own.kept.parent[own.order[c]]] += 1
