"""The cost of naming the truth's cell, one column at a time (the chain rule of entropy).

The label comes first, then each component given those before it. `tree.code` prices each column.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information import counts
from trackeval.metrics.information.columns import FARTHEST, Column, centred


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
        rows = self.boxes if self.labels is None else np.vstack([self.boxes, self.labels])
        if self.found.all():
            return counts.label(rows)
        return (counts.label(np.where(self.found, rows, 0)) + 1) * self.found


def cost(truth: Cells, columns: list[Column], estimate: Cells | None, members: Array) -> tuple[Array, Array]:
    """Nats for each of `members`, which are in random order, to someone who knows the estimate's cell.

    Also the figures, summing to 0, that add the model's own chance to their scatter.
    """
    from trackeval.metrics.information.tree import code

    runs = truth.boxes.shape[1]
    given = [] if estimate is None else _regressors(estimate, columns, members)
    pulls = [] if estimate is None else [each.ring.pull(estimate.boxes) for each in columns if each.ring][:1]
    table = np.zeros((len(given) + 5 * len(columns) + 5, runs))
    ones, size, earlier, free = 0, 1, 2, iter(range(3, len(table)))
    table[ones] = 1

    def add(values: Array) -> int:
        table[row := next(free)] = values
        return row

    regressors = [add(row) for row in given]
    labels = [] if estimate is None or estimate.labels is None else [add(estimate.labels)]
    nats, z, chance = out = np.zeros((3, runs))

    def pay(values: Array, exact: bool, among: Array, halve: int = 0) -> None:
        rows = np.array([ones, *regressors, *labels, size, earlier, add(values)])
        slopes = 0 if exact else len(regressors)
        code(table, rows, slopes, len(labels), halve, exact, among.copy(), counts.corrected_logs(runs), out)
        (labels if exact else regressors).append(rows[-1])

    if truth.labels is not None:
        pay(truth.labels, True, members)
    for done, column in enumerate(columns, 1):
        rest = members
        if column.atoms is not None:
            pay(column.atoms, True, members)
            rest = members[column.atoms[members] == 0]
        if column.ring is not None:
            height = column.ring.height(truth.boxes)
            pay(np.signbit(height), True, members)
            regressors.append(add(height))
        regressors += [add(pull[column.component]) for pull in pulls if column.component in pull]
        z.fill(0)
        if len(rest):
            pay(column.values, False, rest, column.component + 1 if given and done > 1 else 0)
        if done < len(columns):  # errors are often large together, or of one sign
            table[size] += np.abs(z)
            table[earlier] = (table[earlier] * np.sqrt(done - 1) + z.clip(-3, 3)) / np.sqrt(done)
    return nats, chance


def _regressors(estimate: Cells, columns: list[Column], members: Array) -> list[Array]:
    rows = [centred(row, members) for row in estimate.boxes]
    for column in columns:
        if column.support is not None:  # the estimate's place among the truth's values, and their spacing there
            row, support = (
                each.clip(-FARTHEST, FARTHEST) for each in (estimate.boxes[column.component], column.support)
            )
            rows.append(np.interp(row, support, np.arange(len(support))))
            rows.append(np.log1p(np.diff(support))[np.searchsorted(support[1:-1], row)])
    return rows
