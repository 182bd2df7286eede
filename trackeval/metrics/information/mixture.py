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
CORE = 1 / 4  # and on this share of those that cost least, such as the few that were just detected


class Mixture(NamedTuple):
    odds: Array  # (line, run): the log of each line's share times its likelihood, over the tree's likelihood
    gains: Array  # (run,): the same of the whole mixture
    gain: float  # their mean on the runs that judge the fit

    @property
    def half(self) -> int:
        """The runs that may be fitted. The others judge the fit."""
        return len(self.gains) // 2

    @property
    def shares(self) -> Array:
        return np.exp(self.odds[:, : self.half] - self.gains[: self.half])


def log_chances(
    table: list[Array], targets: int, nats: Array, members: Array, worth: float
) -> tuple[Array | None, float]:
    """(line, member): the chance that it is on that line, or None unless the lines may save `worth` nats a run. And
    what they save, where that was measured well.

    The last `targets` rows of `table` are predicted from the others. `nats` is what the tree's code takes for them.
    """
    size, gathered = len(table) + 2, dict[int, Array]()
    room = space(size, 0)[-2:]

    def fit(starts: Array, runs: int, rounds: int) -> Mixture:
        """The best of the fits from several `Mixture.shares`."""
        runs, (_, lines, fitted) = min(runs, len(members)), starts.shape
        width = -(-runs // HEAD) * HEAD
        if runs not in gathered:
            work, some = filled(0, size, width), members[:runs]
            work[0, :runs], work[1, :runs], gathered[runs] = nats[some], 1, work
            for place, row in enumerate(table, 2):
                work[place, :runs] = row[some]
        memory = filled(0, len(starts), 2 * lines + 3, width)
        memory[:, :lines, :fitted] = starts
        for each in memory:
            expect_and_maximise(gathered[runs], targets, fitted, rounds, each[:lines], each[lines:], *room)
        gains = memory[:, 2 * lines, runs // 2 : runs].sum(axis=1) / (runs - runs // 2)
        out = memory[best := gains.argmax(), lines:, :runs]
        return Mixture(out[:lines], out[lines], gains.item(best))

    def with_new_line(shares: Array, costs: Array, runs: int, rounds: int) -> Mixture:
        ranked = np.sort(costs)
        costly = [costs > ranked[int(len(costs) * (1 - each))] for each in STARTS]
        own = np.array([*costly, costs <= ranked[int(len(costs) * CORE)]])[:, None]
        return fit(np.concat([shares * ~own, own], axis=1), runs, rounds)

    few = min(max(512, 96 * targets), len(members) // 2)
    best = with_new_line(np.ones((1, few)), nats[members[:few]], 2 * few, ROUNDS)
    if not best.gain > worth / 4:  # as for most data, which this quick look spares the rest
        return None, 0.0
    best = fit(fit(best.shares[None], 8 * few, 1).shares[None], 8 * few, 2 * ROUNDS)
    if not best.gain > worth / 2:
        return None, best.gain
    while len(best.odds) < MOST_LINES:
        costs = nats[members[: best.half]] - best.odds[:, : best.half].max(axis=0)
        more = with_new_line(best.shares, costs, 8 * few, 3 * ROUNDS)
        if not more.gain > best.gain + worth / 2:
            break
        best = more
    odds = fit(best.shares[None], len(members), 1).odds
    return odds - np.logaddexp.reduce(odds), best.gain
