"""The one pass over a block's mode probabilities. Arrays are (step, ..., run)."""

from functools import partial
from math import inf, nan

from trackeval.data import GROUPS, Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.along import INDEX, add_one, numbers, row, single_fourth_root, streamed
from trackeval.kernels.arrays import load
from trackeval.kernels.elementary import floor
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, maximum, minimum, spread, where
from trackeval.kernels.specialise import specialised

# Probabilities are counted at this many levels: 0.016 apart near one half, and 2e-9 apart at 0 and 1.
LEVELS = 256


@inlined
def _level(probability: Lanes) -> Lanes:
    root = single_fourth_root(maximum(2 * minimum(probability, 1 - probability), 0.0))
    from_end = minimum(floor(root * (LEVELS // 2)), LEVELS // 2 - 1)
    return where(probability > 0.5, LEVELS - 1 - from_end, from_end)


@partial(specialised, inputs=2)
def count(
    probabilities: Array,  # (step, the tracker's mode, run)
    mean: Array,  # (step, run): any one component, to tell whether there is an estimate
    truth: Array,  # (step, run): the layout's mode, -1 where unknown
    in_window: Array,  # (step, run)
    named: Array,  # the layout's mode for each of the tracker's
    ranked: Array,  # the layout's mode for each ROC
    none: int,  # the number of the layout's modes, which stands for no estimate
    by_step: Array,  # out (step, wrong or answered)
    by_run: Array,  # out (manoeuvres begun, steps undetected, detected, one is undetected now; run)
    given: Array,  # (group, then room for three; run), filled with -1
    cells: Array,  # room for each run's cell in each table
    # Flat: a cell for what is not counted, (right or wrong, level of the likeliest mode), (group, true mode, likeliest
    # mode or none), and (group, ROC, negative or positive, level).
    counts: Array,
) -> None:
    steps, runs = mean.shape
    confusion = 1 + 2 * LEVELS
    scores = confusion + (runs if runs < GROUPS else GROUPS) * none * (none + 1)
    groups, latest, earlier, window = row(given, 0), row(given, 1), row(given, 2), row(given, 3)
    for k in range(steps):
        for run in range(runs):
            numbers(latest)[run], numbers(window)[run] = truth[k, run], in_window[k, run]
        wrong = answered = spread(0.0)
        for i in range(given.shape[1] // WIDTH):
            true, inside, group = latest[i], window[i], groups[i]
            best, called = where(abs(streamed(mean, (k, i * WIDTH))) < inf, -1.0, nan), spread(0.0)
            for m in range(len(named)):
                p = streamed(probabilities, (k, m, i * WIDTH))
                called, best = where(p > best, named[m], called), where(p == p, maximum(p, best), nan)
            called = where(best > 0, called, none)
            missed, judged = where(called == true, 0.0, 1.0), (true >= 0) & (best > 0)
            answered += where(judged, 1.0, 0.0)
            wrong += where(judged, missed, 0.0)

            before, earlier[i] = earlier[i], true
            waits = where(true == before, row(by_run, 3)[i], where((true > 0) & (before >= 0), inside, 0.0))
            row(by_run, 0)[i] += where(true == before, 0.0, waits)
            row(by_run, 1)[i] += waits * missed
            row(by_run, 2)[i] += waits - waits * missed
            row(by_run, 3)[i] = waits * missed

            row(cells, 0)[i] = INDEX + where(judged, inside * (1 + missed * LEVELS + _level(best)), 0.0)
            cell = confusion + (group * none + true) * (none + 1) + called
            row(cells, 1)[i] = INDEX + where(true >= 0, inside * cell, 0.0)
            for c in range(len(ranked)):
                cell = scores + ((group * len(ranked) + c) * 2 + where(true == ranked[c], 1.0, 0.0)) * LEVELS
                for m in range(len(named)):
                    if named[m] == ranked[c]:  # a mode that the tracker lacks stays at probability 0
                        cell += _level(load(probabilities, (k, m, i * WIDTH)))
                row(cells, 2 + c)[i] = INDEX + where(judged, inside * cell, 0.0)
        by_step[k, 0], by_step[k, 1] = sum_of(wrong), sum_of(answered)
        for table in range(len(cells)):
            add_one(counts, row(cells, table), runs)
