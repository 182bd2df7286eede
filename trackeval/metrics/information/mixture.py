"""Runs that follow several lines at once, as they do after a track swap. No cut on a feature can part them.

A mixture of regressions is fitted by EM, with the tree's code as one more member, which takes the runs that no line
explains. The mixture's gain over that code, on runs that were not fitted, says whether the lines are worth having.
"""

from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.kernels.along import filled
from trackeval.kernels.entropy.line import HEAD
from trackeval.kernels.entropy.several import expect_and_maximise
from trackeval.kernels.entropy.tree import space

MOST_LINES = 8
ROUNDS = 10
STARTS = (1 / 4, 1 / 32)  # a new line is tried on each of these shares of the runs, those that cost most


class Mixture(NamedTuple):
    odds: Array  # (line, run): the log of each line's share times its likelihood, over the tree's likelihood
    gains: Array  # (run,): the same of the whole mixture

    @property
    def half(self) -> int:
        """The runs that may be fitted. The others judge the fit."""
        return len(self.gains) // 2

    @property
    def gain(self) -> float:
        return float(self.gains[self.half :].sum()) / (len(self.gains) - self.half)

    @property
    def shares(self) -> Array:
        return np.exp(self.odds[:, : self.half] - self.gains[: self.half])


def log_chances(table: list[Array], targets: int, nats: Array, members: Array, worth: float) -> Array | None:
    """(line, member): the chance that it is on that line. None unless the lines may save `worth` nats a run.

    The last `targets` rows of `table` are predicted from the others. `nats` is what the tree's code takes for them.
    """
    size, gathered = len(table) + 2, dict[int, Array]()
    room = space(size, len(members))[-2:]

    def fit(shares: Array, runs: int, rounds: int) -> Mixture:
        some, (lines, fitted) = members[:runs], shares.shape
        width = -(-len(some) // HEAD) * HEAD
        if len(some) not in gathered:
            work = gathered[len(some)] = filled(0, size, width)
            work[:, : len(some)] = [nats[some], np.ones(len(some)), *(row[some] for row in table)]
        memory = filled(0, 2 * lines + 3, width)
        start, out = memory[:lines], memory[lines:]
        start[:, :fitted] = shares
        expect_and_maximise(gathered[len(some)], targets, fitted, rounds, start, out, *room)
        return Mixture(out[:lines, : len(some)], out[lines, : len(some)])

    def with_new_line(shares: Array, costs: Array, runs: int, rounds: int) -> Mixture:
        ordered = np.sort(costs)
        starts = (costs[None] > ordered[int(len(costs) * (1 - each))] for each in STARTS)
        return max((fit(np.concat([shares * ~own, own]), runs, rounds) for own in starts), key=lambda each: each.gain)

    few = min(max(512, 96 * targets), len(members) // 2)
    best = with_new_line(np.ones((1, few)), nats[members[:few]], 2 * few, ROUNDS)
    if not best.gain > worth / 4:  # as for most data, which this quick look spares the rest
        return None
    best = fit(fit(best.shares, 8 * few, 1).shares, 8 * few, 2 * ROUNDS)
    if not best.gain > worth / 2:
        return None
    while len(best.odds) < MOST_LINES:
        costs = nats[members[: best.half]] - best.odds[:, : best.half].max(axis=0)
        more = with_new_line(best.shares, costs, 8 * few, 3 * ROUNDS)
        if not more.gain > best.gain + worth / 2:
            break
        best = more
    odds = fit(best.shares, len(members), 1).odds
    return odds - np.logaddexp.reduce(odds)
