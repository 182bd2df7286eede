"""The cost of naming the truth's cell, one column at a time (the chain rule of entropy).

The label comes first, then each component given those before it. `tree.code` prices each column. Where the
runs follow several lines at once, the line comes before all.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information import counts
from trackeval.metrics.information.columns import FARTHEST, Column, centred

# Nats, for one column, two, and so on. A second code that saves less is within the usual bias bound of the first, and
# switching between the two would only add noise to the differences between filters.
LEAST_GAINS = (0.03, 0.06, 0.15, 0.25)


@dataclass(frozen=True)
class Cells:
    """Where each run lies: a box, a label or both."""

    boxes: Array  # (component, run), whole numbers
    labels: Array | None = None  # (run,), whole numbers

    def take(self, runs: Array | slice) -> "Cells":
        return Cells(self.boxes[:, runs], None if self.labels is None else self.labels[runs])

    @cached_property
    def found(self) -> Array:
        return np.asarray(np.isfinite(self.boxes).all(axis=0))

    @cached_property
    def names(self) -> Array:
        """One number for each cell. All runs with no estimate share one."""
        rows = self.boxes if self.labels is None else np.concat([self.boxes, self.labels[None]])
        if self.found.all():
            return counts.label(rows)
        return (counts.label(np.where(self.found, rows, 0)) + 1) * self.found


class Code(NamedTuple):
    """By run; 0 for those that were not coded."""

    nats: Array
    chance: Array  # sums to 0, and adds the model's own chance to the scatter of `nats`
    forgone: float = 0.0  # nats a run that several lines would save, though too few to switch to them


def steady_error(columns: float, runs: int) -> float:
    """Nats of bias that fewer runs do not show, as measured by benchmarks/information_accuracy.py."""
    return columns * (0.015 + 0.6 / math.sqrt(runs)) / counts.BITS


def cost(truth: Cells, columns: list[Column], estimate: Cells | None, members: Array, fine: bool = False) -> Code:
    """For each of `members`, which are in random order, to someone who knows the estimate's cell."""
    from trackeval.metrics.information.mixture import log_chances

    given = [] if estimate is None else _regressors(estimate, columns, members)
    plain, for_label = _chain(truth, columns, estimate, given, members, fine)
    if len(given) + len(columns) < 2 or not columns:
        return plain
    worth = max(steady_error(len(columns), len(members)), LEAST_GAINS[: len(columns)][-1])
    rows = [*given, *(column.values for column in columns)]
    chances, saving = log_chances(rows, len(columns), plain.nats - for_label, members, worth)
    if chances is None:
        return plain._replace(forgone=saving)
    # Each run draws its line, which is coded too. What the truth leaves open about the line is given back:
    # H(truth) = H(line, truth) - H(line | truth).
    lines, draws = np.zeros(len(plain.nats)), np.random.default_rng(0).random(len(plain.nats))[members]
    lines[members] = drawn = (np.exp(chances).cumsum(axis=0)[:-1] < draws).sum(axis=0)
    mixed, _ = _chain(truth, columns, estimate, given, members, fine, lines)
    mixed.nats[members] += chances[drawn, np.arange(len(members))]
    gains = (plain.nats - mixed.nats)[members]
    sure = gains.mean() - 3 * gains.std() / math.sqrt(len(gains))
    weight = np.clip(2 * (sure / worth - 1), 0, 1)  # gradually, so that like inputs give like figures
    nats, chance = (old + weight * (new - old) for old, new in zip(plain[:2], mixed[:2], strict=True))
    return Code(nats, chance, (1 - weight) * gains.mean())


def _chain(
    truth: Cells,
    columns: list[Column],
    estimate: Cells | None,
    given: list[Array],
    members: Array,
    fine: bool,
    lines: Array | None = None,
) -> tuple[Code, Array]:
    """Also the part of the nats that went on labels."""
    from trackeval.kernels.entropy.tree import code, space

    runs = truth.boxes.shape[1]
    pulls = [] if estimate is None else [each.ring.pull(estimate.boxes) for each in columns if each.ring][:1]
    shapes = sum(bool(pulls) + (each.atoms is not None) + 2 * bool(each.ring) for each in columns)
    table = np.empty((len(given) + len(columns) + shapes + 5, runs))
    size, earlier, free = 0, 1, iter(range(2, len(table)))
    table[:2], logs, room = 0, counts.corrected_logs(runs), space(len(table) + 1, len(members))

    def add(values: Array) -> int:
        table[row := next(free)] = values
        return row

    regressors = [add(row) for row in given]
    labels = [] if estimate is None or estimate.labels is None else [add(estimate.labels)]
    nats, z, chance = out = np.full((3, runs), 0.0)

    def pay(values: Array, exact: bool, among: Array, halve: int = 0) -> None:
        rows = np.array([target := add(values), 0, *regressors, *labels, size, earlier], np.uint32)
        slopes = 0 if exact else len(regressors)
        order = among.astype(np.uint32)  # unsigned indices need no check for wrapping round
        code(table, rows, slopes, len(labels), halve, exact, fine, order, logs, out, *room)
        (labels if exact else regressors).append(target)

    for label in (lines, truth.labels):
        if label is not None:
            pay(label, True, members)
    for_labels = nats.copy()
    for done, column in enumerate(columns, 1):
        rest = members
        if column.atoms is not None:
            pay(column.atoms, True, members)
            rest = members[column.atoms[members] == 0]
        if column.height is not None:
            pay(np.signbit(column.height), True, members)
            regressors.append(add(column.height))
        regressors += [add(pull[column.component]) for pull in pulls if column.component in pull]
        if rest is not members:
            z.fill(0)
        if len(rest):
            pay(column.values, False, rest, column.component + 2 if given and done > 1 else 0)
        if done < len(columns):  # errors are often large together, or of one sign
            table[size] += np.abs(z)
            table[earlier] = (table[earlier] * math.sqrt(done - 1) + z.clip(-3, 3)) / math.sqrt(done)
    return Code(nats, chance), for_labels


def _regressors(estimate: Cells, columns: list[Column], members: Array) -> list[Array]:
    rows = list(centred(estimate.boxes, members))
    for column in columns:
        if column.support is not None:  # the estimate's place among the truth's values, and their spacing there
            row, support = (
                each.clip(-FARTHEST, FARTHEST) for each in (estimate.boxes[column.component], column.support)
            )
            rows.append(np.interp(row, support, np.arange(len(support))))
            rows.append(np.log1p(np.diff(support))[np.searchsorted(support[1:-1], row)])
    return rows
