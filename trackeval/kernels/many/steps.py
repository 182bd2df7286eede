"""The steps that every tracker of many targets is made of. They are compiled once, and call the model's stages.

A Poisson intensity stands for the targets that no track has, and a detection that fits it may start one. This is the
model of Williams (2015): the first existence of a track is that of its detection not being clutter.
"""

from sys import float_info

from trackeval.kernels.elementary import exp
from trackeval.kernels.lanes import WIDTH, inlined, routine
from trackeval.kernels.many.search import find_pairs, sort_into_cells
from trackeval.kernels.many.tables import NoRoom, Pairs, Plan, Table, Work
from trackeval.kernels.ordering import counting_sort
from trackeval.kernels.specialise import general
from trackeval.kernels.structs import Floats, Integers, call

_TINY = float_info.min
_EFFORT = 2**17  # rows and detections, a few milliseconds' worth, after which Python may answer Ctrl-C
_counting_sort = routine(counting_sort.py_func)


@inlined
def fill(column: Floats | Integers, size: int, value: float) -> None:
    for i in range(0, size, WIDTH):
        column[i:] = value


@inlined
def new_label(work: Work) -> int:
    work.labels += 1
    return work.labels - 1


@inlined
def mark_capped(work: Work, run: int) -> None:
    work.out.capped[(work.first_run + run) * work.steps + work.step] = 1


@routine
def choose(plan: Plan, weight: Floats, size: int, least: float) -> None:
    """Plans the rows that weigh more than `least`."""
    count, parent, kept = 0, plan.parent, plan.weight
    for i in range(size):
        parent[count], kept[count], count = i, weight[i], count + (weight[i] > least)
    plan.size = count


@routine
def _inherit(plan: Plan, source: Table, target: Table, first: int) -> None:
    if first + plan.size > target.room:
        raise NoRoom("rows")
    parent, runs, labels, run, label = plan.parent, source.run, source.label, target.run + first, target.label + first
    for c in range(plan.size):
        run[c], label[c] = runs[parent[c]], labels[parent[c]]
    for c in range(0, plan.size, WIDTH):
        target.weight[first + c :] = plan.weight[c:]


@general
def take(work: Work, source: Table, target: Table) -> None:
    """Adds the planned rows, as they are."""
    _inherit(work.plan, source, target, target.size)
    call(work.stages.take, work, source, target)
    target.size += work.plan.size


@routine
def _update(work: Work, source: Table, pairs: Pairs) -> None:
    _inherit(work.plan, source, work.spare, 0)
    work.spare.size = work.plan.size
    call(work.stages.update, work, source, pairs, work.spare)


@general
def update_tracks(work: Work) -> None:
    """The planned rows take their place."""
    _update(work, work.tracks, work.gated)
    work.tracks, work.spare = work.spare, work.tracks


@general
def keep_tracks(work: Work) -> None:
    """Only the planned rows are left."""
    work.spare.size = 0
    take(work, work.tracks, work.spare)
    work.tracks, work.spare = work.spare, work.tracks


@routine
def _merge(work: Work, source: Table, groups: int, target: Table) -> None:
    plan, most = work.plan, 0
    parent, starts, member = plan.parent, plan.starts, plan.member
    plan.size = target.size = _counting_sort(plan.first, source.size, groups, plan.last, member, starts)
    for c in range(plan.size):
        parent[c], most = member[starts[c]], max(most, starts[c + 1] - starts[c])
    if most > work.scratch.room:
        raise NoRoom("members")
    _inherit(plan, source, target, 0)
    call(work.stages.merge, work, source, target)


@general
def merge_tracks(work: Work, groups: int) -> None:
    """`plan.first` is the group of each. A row is left for each group that has any, with the label of the first."""
    _merge(work, work.tracks, groups, work.spare)
    work.tracks, work.spare = work.spare, work.tracks


@routine
def _add_given(work: Work, kind: int, target: Table) -> None:
    plan, first, count = work.plan, work.kinds[kind], work.kinds[kind + 1] - work.kinds[kind]
    if count:
        plan.size = work.runs * count
        if plan.size > target.room:
            raise NoRoom("rows")
        for run in range(work.runs):
            for i in range(count):
                plan.parent[run * count + i], plan.weight[run * count + i] = first + i, work.given.weight[first + i]
        take(work, work.given, target)
        added = target.size - plan.size
        for c in range(plan.size):
            target.run[added + c], target.label[added + c] = c // count, new_label(work)


@general
def predict(work: Work, newborn: Table) -> None:
    """The births go into `newborn`, which is the tracks or the undetected."""
    if work.step == 0:
        _add_given(work, 0, work.tracks)
    for table in (work.tracks, work.undetected):
        call(work.stages.predict, work.stages.motions, work, table)
    _add_given(work, 2 if work.step else 1, newborn)


@routine
def _hold_against_scan(work: Work, table: Table, pairs: Pairs) -> None:
    pairs.threshold = work.threshold[work.sensor]
    call(work.stages.project, work.stages.sensors, work, table, pairs)
    find_pairs(table, pairs, work.scan)
    call(work.stages.fit, work, table, pairs, work.scan)
    for p in range(0, pairs.size, WIDTH):
        pairs.likelihood[p:] = exp(pairs.log_likelihood[p:])


@routine
def expect(work: Work, table: Table, pairs: Pairs) -> None:
    """For an intensity: a pair weighs the detections that its row is expected to give there. Adds those up."""
    weight, column, expected = pairs.weight, pairs.column, work.expected
    for p in range(0, pairs.size, WIDTH):
        weight[p:] = work.detection[work.sensor] * table.weight[pairs.row[p:]] * pairs.likelihood[p:]
    fill(expected, work.scan.size, 0.0)
    for p in range(pairs.size):
        expected[column[p]] += weight[p]


@routine
def _add_faint_clutter(work: Work, pairs: Pairs, density: Floats) -> None:
    """So that no ratio is infinite. It is the same at all the detections of a cluster, and so favours none."""
    peak, column, likelihood, rising = work.free, pairs.column, pairs.likelihood, True
    fill(peak, pairs.columns, 0.0)
    while rising:  # to the largest likelihood in each one's cluster
        rising = False
        for i in range(pairs.rows):
            own, top = range(pairs.starts[i], pairs.starts[i + 1]), 0.0
            for p in own:
                top = max(top, likelihood[p], peak[column[p]]) if likelihood[p] > 0 else top
            for p in own:
                if likelihood[p] > 0 and peak[column[p]] < top:
                    peak[column[p]], rising = top, True
    for j in range(pairs.columns):
        density[j] = max(density[j], work.least * peak[j])


@general
def gate(work: Work) -> None:
    """Holds the tracks and the undetected against the sensor's scan."""
    scan, pairs, density, clutter = work.scan, work.gated, work.density, work.clutter[work.sensor]
    scan.across = work.measured[work.sensor]
    scan.along = min(scan.across + 1, work.measured[work.sensor + 1] - 1)
    call(work.stages.load, work)
    sort_into_cells(scan)
    _hold_against_scan(work, work.tracks, pairs)
    _hold_against_scan(work, work.undetected, work.unseen)
    expect(work, work.undetected, work.unseen)
    for j in range(0, scan.size, WIDTH):
        density[j:] = (clutter or _TINY) + work.expected[j:]
    if not clutter:
        _add_faint_clutter(work, pairs, density)


@general
def start(work: Work) -> None:
    """Adds a track for each detection, as far as that is `free`. Those that are too faint to keep are left out."""
    plan, pairs, undetected, existence, count = work.plan, work.unseen, work.undetected, work.free, 0
    if not undetected.size:
        return
    for j in range(0, work.scan.size, WIDTH):
        existence[j:] *= work.expected[j:] / work.density[j:]
    for p in range(pairs.size):
        plan.parent[count], plan.first[count], plan.weight[count] = pairs.row[p], p, pairs.weight[p]
        count += (existence[pairs.column[p]] > work.delete) & (pairs.weight[p] > 0)
    plan.size, plan.certain = count, True
    _update(work, undetected, pairs)
    # The terms that one detection has updated become one track.
    for c in range(count):
        plan.first[c] = pairs.column[plan.first[c]]
    _merge(work, work.spare, work.scan.size, work.started)
    for c in range(plan.size):
        plan.weight[c], plan.parent[c] = existence[plan.first[plan.parent[c]]], c
        work.started.label[c] = new_label(work)
    take(work, work.started, work.tracks)

    for i in range(0, undetected.size, WIDTH):  # what is left of them is what the sensor missed
        undetected.weight[i:] *= work.missing[work.sensor]
    choose(plan, undetected.weight, undetected.size, work.delete)
    work.spare.size = 0
    take(work, undetected, work.spare)
    work.undetected, work.spare = work.spare, undetected


@general
def report(work: Work) -> None:
    """The planned rows are the step's estimates. This ends the step."""
    log, counts = work.out.log, work.out.counts + work.first_run * work.steps + work.step
    take(work, work.tracks, log)
    runs, steps = log.run, work.steps
    for row in range(log.size - work.plan.size, log.size):
        counts[runs[row] * steps] += 1
    work.step += 1
    work.effort += work.tracks.size + work.undetected.size + work.scan.size + WIDTH


@routine
def _write(work: Work) -> None:
    """Empties the log into the output, run after run. Ids count from 0 in each, in the order of their first rows."""
    out, log, modes = work.out, work.out.log, work.modes
    next_row, id_of, runs, labels, ids, size = out.next_row, out.id_of, log.run, log.label, out.id, out.size
    for run in range(work.runs):
        next_row[run], counts = size, out.counts + (work.first_run + run) * work.steps
        for step in range(out.steps, work.step):
            size += counts[step]
    weight, logged = out.weight, log.weight
    for row in range(log.size):
        run, label = runs[row], labels[row]
        if id_of[label] < 0:
            id_of[label] = out.next_id[run]
            out.next_id[run] += 1
        place = next_row[run]
        ids[place], weight[place], runs[row], next_row[run] = id_of[label], logged[row], place, place + 1
    for k in range(modes if modes > 1 else 0):
        for row in range(log.size):
            out.probability[runs[row] * modes + k] = log.probability[k * log.room + row]
    call(work.stages.write, work)
    out.size, log.size, out.steps = size, 0, work.step


@general
def next_step(work: Work) -> bool:
    """Goes on to the next runs once these have ended. False after the last, and whenever Python is needed."""
    out = work.out
    if work.effort > _EFFORT:
        work.effort = 0
        return False
    if work.step == work.steps or out.log.size + work.tracks.room > out.log.room:
        if work.step < work.steps and work.runs > 1:  # only the estimates of a single run need not wait
            raise NoRoom("log")
        if out.size + out.log.size > out.room or work.labels > out.labels:
            return False
        _write(work)
    if work.step == work.steps:
        for label in range(work.labels):
            out.id_of[label] = -1
        for run in range(work.runs):
            out.next_id[run] = 0
        work.step = out.steps = work.labels = work.tracks.size = work.undetected.size = 0
        work.first_run += work.runs
        work.runs = min(work.runs, work.all_runs - work.first_run)
    return work.runs > 0
