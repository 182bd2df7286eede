"""GNN and JPDA, which come out of each scan with one Gaussian, or one IMM, for each track."""

from math import inf

from trackeval.kernels.assignment import Assignment, add_rows
from trackeval.kernels.elementary import log
from trackeval.kernels.lanes import WIDTH, maximum, minimum, routine, where
from trackeval.kernels.many.marginals import Joint, marginals
from trackeval.kernels.many.steps import choose, fill, mark_capped, start, update_tracks
from trackeval.kernels.many.tables import Work
from trackeval.kernels.structs import Floats, Integers, Struct

_add_rows = routine(add_rows.py_func)


class Nearest(Struct):
    """The fields of an `Assignment`, and its costs."""

    pair: Integers
    owner: Integers
    price: Floats
    distance: Floats
    via_row: Integers
    via_pair: Integers
    reached: Integers
    cost: Floats
    miss: Floats


@routine
def _assign(work: Work, own: Nearest, confirmed: bool) -> int:
    """Adds the tracks that are confirmed, or those that are not. Gives how many."""
    starts, column, cost, owner, pair = work.gated.starts, work.gated.column, own.cost, own.owner, own.pair
    found = Assignment(pair, owner, own.price, own.distance, own.via_row, own.via_pair, own.reached)
    existence, confirm, count = work.tracks.weight, work.confirm, 0
    for i in range(work.tracks.size):
        if (existence[i] > confirm) == confirmed:
            best, least, count = -1, 0.0, count + 1
            for p in range(starts[i], starts[i + 1]):
                best, least = (p, cost[p]) if cost[p] < least else (best, least)
            if best >= 0 and owner[column[best]] >= 0:
                _add_rows(found, i, i + 1, starts, column, cost, own.miss)
            elif best >= 0:  # as a rule its best detection is free, and there is nothing to search for
                pair[i], owner[column[best]] = best, i
    return count


@routine
def gnn(work: Work, own: Nearest) -> None:
    """The likeliest assignment, for the confirmed tracks first. A track's score is kept as its existence."""
    tracks, pairs, plan, missing = work.tracks, work.gated, work.plan, work.missing[work.sensor]
    for p in range(0, pairs.size, WIDTH):
        pairs.weight[p:] = ratio = work.detection[work.sensor] * pairs.likelihood[p:] / work.density[pairs.column[p:]]
        own.cost[p:] = where(ratio > missing, -log(ratio * (1 / missing)), inf)
    for i in range(0, tracks.size, WIDTH):
        own.pair[i:], own.miss[i:] = -1, 0.0
    for j in range(0, pairs.columns, WIDTH):
        own.owner[j:], own.price[j:], own.distance[j:] = -1, 0.0, inf
    if _assign(work, own, True) < tracks.size:
        for j in range(0, pairs.columns, WIDTH):
            own.price[j:] = where(own.owner[j:] < 0, 0.0, inf)
        _assign(work, own, False)

    for i in range(0, tracks.size, WIDTH):
        r, pair = tracks.weight[i:], own.pair[i:]
        evidence = r * where(pair < 0, missing, pairs.weight[maximum(pair, 0.0)])
        tracks.weight[i:] = evidence / (evidence + (1 - r))
    choose(plan, tracks.weight, tracks.size, work.delete)
    first, parent, pair_of = plan.first, plan.parent, own.pair
    for c in range(plan.size):
        first[c] = pair_of[parent[c]]
    plan.certain = True
    update_tracks(work)
    for j in range(0, pairs.columns if work.undetected.size else 0, WIDTH):
        work.free[j:] = where(own.owner[j:] < 0, 1.0, 0.0)
    start(work)


@routine
def jpda(work: Work, joint: Joint) -> None:
    """With the existence of each track among the joint events, as in JIPDA. Where that is 1, it is plain JPDA."""
    tracks, pairs, plan, missing = work.tracks, work.gated, work.plan, work.missing[work.sensor]
    for p in range(0, pairs.size, WIDTH):
        r = tracks.weight[pairs.row[p:]]
        odds = work.detection[work.sensor] * r / ((1 - r) + r * missing)
        pairs.weight[p:] = odds * pairs.likelihood[p:] / work.density[pairs.column[p:]]
    marginals(pairs, joint)
    for cluster in range(joint.approximated):
        mark_capped(work, tracks.run[joint.where[cluster]])

    row, beta, detected, missed = pairs.row, pairs.beta, joint.by_row, joint.by_column
    fill(detected, tracks.size, 0.0)
    for p in range(pairs.size):
        detected[row[p]] += beta[p]
    for i in range(0, tracks.size, WIDTH):
        r = tracks.weight[i:]
        # In this order an existence of 1 stays exactly that. Each miss would multiply any error.
        missed[i:] = maximum(0.0, 1 - detected[i:]) * (r * missing / ((1 - r) + r * missing))
        tracks.weight[i:] = minimum(1.0, detected[i:] + missed[i:])
    choose(plan, tracks.weight, tracks.size, work.delete)
    parent, first, last, miss, starts = plan.parent, plan.first, plan.last, plan.miss, pairs.starts
    for c in range(plan.size):
        i = parent[c]
        first[c], last[c], miss[c] = starts[i], starts[i + 1], missed[i]
    plan.certain = False
    update_tracks(work)
    if work.undetected.size:
        fill(work.free, pairs.columns, 1.0)
        for p in range(pairs.size):
            work.free[pairs.column[p]] -= beta[p]
        start(work)
