"""A table of true and predicted labels, checked and put on a common list of classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError, suggest
from trackeval.io.columns import PREDICTED_CLASS, TRUE_CLASS
from trackeval.io.names import NUMBER, fold, in_order, listed, loosely, spell
from trackeval.io.table import DataTable

CLASSES = 256
_REJECTS = ("?", "reject", "rejected")
_POSITIVES = ("true", "yes", "positive", "pos")


@dataclass(frozen=True)
class Labels:
    """Each column holds indices into `classes`; -1 is a rejection."""

    table: DataTable
    classes: tuple[str, ...]  # the truth's, then those only predicted
    true_classes: int
    truth: Array
    predicted: Array

    def on(self, classes: tuple[str, ...]) -> tuple[Array, Array]:
        """Truth and predictions as indices into other classes; one past the last is a rejection."""
        place = np.array([*map(classes.index, self.classes), len(classes)])
        return place[self.truth], place[self.predicted]

    def score(self, *names: str) -> Array | None:
        """The first of these columns that there is. Only a rejected item may lack a score."""
        name = self.table.find(*names)
        if name is None or np.isnan(values := self.table.numbers(name)).all():
            return None
        self.table.refuse(
            np.isnan(values) & (self.predicted >= 0),
            f"'{name}' is empty, but there is a prediction. Fill it in, or remove the column.",
        )
        return values

    @cached_property
    def confidence(self) -> Array | None:
        """How sure each prediction is, if the file gives that and not a score for one class."""
        score = self.score("score")
        if score is None:
            return self.score("confidence")
        return score if self.true_classes > 2 or self._is_confidence(score) else None

    def _is_confidence(self, score: Array) -> bool:
        """A score for one class keeps the two predictions apart, and under one of them it is lower when right."""
        sides = [self.predicted == index for index in range(len(self.classes))]
        if len(sides) != 2 or not all(side.any() for side in sides):
            return False
        first, second = (score[side] for side in sides)
        if first.max() <= second.min() or second.max() <= first.min():
            return False
        if any(whole / 2 <= np.nanmin(score) and np.nanmax(score) <= whole for whole in (1, 100)):
            return True
        from scipy.stats import mannwhitneyu

        right = self.predicted == self.truth
        pairs = [(score[side & right], score[side & ~right]) for side in sides]
        return all(len(a) and len(b) and mannwhitneyu(a, b, alternative="greater").pvalue < 0.01 for a, b in pairs)


def read_labels(table: DataTable, reject: str | None) -> Labels:
    truth_column = table.find(*TRUE_CLASS) or "truth"
    truth, true_names = table.labels(truth_column)
    predicted, names = table.labels(table.find(*PREDICTED_CLASS) or "predicted")
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows.")
    table.refuse(truth < 0, f"'{truth_column}' is empty. Give every item its true label, or remove the row.")
    if not names:
        raise InputError(f"{table.name}: the column 'predicted' is empty. Fill it in, with ? for a rejection.")
    if fold(true_names[truth[-1]]) in ("total", "totals", "sum") and np.count_nonzero(truth == truth[-1]) == 1:
        raise InputError(f"{table.where([len(table) - 1])}: this looks like a row of totals, not an item. Remove it.")
    if len(true_names) > max(len(table) / 2, 2) and _fractions(true_names):
        raise _scores_as_labels(table, "truth", _fractions(true_names))
    limits.refuse_above(CLASSES, len(true_names), f"{table.name}, different labels in 'truth'")
    if reject is not None and spell(reject) in true_names:
        raise InputError(f"{table.name}: '{reject}' is a true label, so it cannot stand for a rejection.")

    # 'Cat' is the truth's 'cat', unless both columns tell such spellings apart.
    spellings: dict[str, str] = {}
    for name in true_names:
        other = spellings.setdefault(loosely(name), name)
        if other != name and not {other, name} <= set(names):
            rarer = min((truth == true_names.index(each) for each in (other, name)), key=np.count_nonzero)
            table.refuse(
                rarer, f"the truth has '{other}' and '{name}'. Spell them alike, or if they differ, rename one."
            )
    rejects = _REJECTS if reject is None else (fold(spell(reject)),)
    meant = [
        name if name in true_names else spellings.get(loosely(name), "" if fold(name) in rejects else name)
        for name in names
    ]
    strays = in_order(set(meant) - {*true_names, ""})
    _check_strays(table, true_names, strays, shared=bool(set(meant) & set(true_names)))
    classes = (*true_names, *strays)
    place = np.array([*(classes.index(name) if name else -1 for name in meant), -1])
    return Labels(table, classes, len(true_names), truth, place[predicted])


def _check_strays(table: DataTable, known: Sequence[str], strays: Sequence[str], shared: bool) -> None:
    """Strays are predicted labels that the truth never has."""
    numbers = [name for name in strays if NUMBER.fullmatch(name)]
    fractions = _fractions(strays)
    if len(fractions) > len(_fractions(known)) or len(numbers) > 2 * len(known) + 3:
        raise _scores_as_labels(table, "predicted", fractions or numbers)
    limits.refuse_above(CLASSES, len(known) + len(strays), f"{table.name}, different labels")
    if strays and not shared and len(known) + len(strays) > 2:
        raise InputError(
            f"{table.name}: no predicted label ({listed(strays, 5)}) is a true one ({listed(known, 5)}). "
            "Spell the classes alike in both columns."
        )


def _fractions(names: Sequence[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e-\d+)", name, re.I)]


def _scores_as_labels(table: DataTable, column: str, examples: Sequence[str]) -> InputError:
    return InputError(
        f"{table.name}: the column '{column}' holds scores ({listed(examples, 3)}), not class labels. "
        f"Put scores in a column called 'score', and each item's class in '{column}'."
    )


def positive_class(files: Sequence[Labels], classes: tuple[str, ...], asked: str | None) -> int | None:
    """The class that precision, recall and the score refer to. None where the truth has more than two."""
    if asked is not None:
        if spell(asked) not in classes:
            raise InputError(f"positive: '{asked}' is not a class. {suggest(str(asked), classes)}")
        return classes.index(spell(asked))
    true = in_order({name for file in files for name in file.classes[: file.true_classes]})
    if len(true) > 2:
        return None
    pair = true if len(true) == 2 else classes
    if "1" in pair and {"0", "-1"} & set(pair):
        return classes.index("1")
    if len(usual := [name for name in pair if fold(name) in _POSITIVES]) == 1:
        return classes.index(usual[0])
    for file in files:
        score = file.score("score")
        if score is not None and file.confidence is None and len(pair) == 2:
            first, second = (score[file.on(classes)[1] == classes.index(name)] for name in pair)
            if len(first) and len(second) and np.median(first) != np.median(second):
                return classes.index(pair[int(np.median(first) < np.median(second))])
    return classes.index("1" if "1" in pair else pair[-1])
