"""A tracker as a classifier of the mode. Its call is its likeliest mode.

With two modes the second is the positive class; with more, rates are averaged over the modes.
A manoeuvre is a stay in any mode but the first.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from trackeval.data import GROUPS, Array, Block, Estimates
from trackeval.metrics.classification import confusion, curves
from trackeval.metrics.classification.summary import Classification
from trackeval.metrics.curves import last_steps, stride
from trackeval.metrics.interface import FilterScorer, Metric, in_section, share
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.values import Additive, Curve, Layout, Measure, Stored, jackknife, measured


class ModeCounts(Additive):
    by_step: Stored  # (step, wrong or answered), over all steps whatever the window
    confidence: Stored  # (right or wrong, level of the likeliest mode's probability)
    runs: Stored  # (group,)
    confusion: Stored  # (group, true mode, likeliest mode or none)
    scores: Stored  # (group, ROC, negative or positive, level of that mode's probability)
    manoeuvres: Stored  # (group; begun, steps undetected or detected)


class BlockCounts(NamedTuple):
    first_group: int
    counts: ModeCounts  # only for the groups that the block's runs fall in, from that one on


class ModeScorer(FilterScorer[BlockCounts | None]):
    metrics = confusion.METRICS | in_section(
        "modes",
        mode_error=share(
            "mode error",
            "Share of steps where the likeliest mode is wrong.",
            "lower",
            margin="0.5%",
            headline=50,
            definition="The mode error is the share of steps at which the likeliest mode is not the true one.",
        ),
        missed_manoeuvres=share("missed manoeuvres", "Share of manoeuvres that end undetected.", "lower"),
        detection_delay=Metric(
            "detection delay",
            "Time taken to call a manoeuvre.",
            "lower",
            "steps",
            definition="The detection delay is the mean number of steps from the start of a manoeuvre until its mode"
            " is first the likeliest. One that is never detected counts at its full length.",
        ),
        **{
            f"mode_{name}": replace(plain, title=f"mode {plain.title}", margin="off", headline=0, role=None)
            for name, plain in confusion.METRICS.items()
        },
    )

    def applies(self, settings: Settings, block: Block, estimates: Any) -> bool:
        return not settings.for_tails and super().applies(settings, block, estimates)

    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> BlockCounts | None:
        return observe(settings.layout, block, estimates, settings.parsed_window().inside(block).T)

    def total_of(self, settings: Settings, blocks: list[BlockCounts | None]) -> ModeCounts | None:
        return total(called) if (called := [block for block in blocks if block]) else None

    def scores(
        self, settings: Settings, label: str, counts: ModeCounts | None, run_numbers: Sequence[int | str]
    ) -> Scores:
        if counts:
            return finish(settings.layout, counts)
        reason = "needs true modes, and estimates of the same modes"
        if len(settings.layout.modes) < 2:
            reason = "the truth has fewer than two modes"
        return Scores(measures={"mode_error": Measure(note=reason)})


def _ranked(layout: Layout) -> Array:
    """The modes that get a ROC. With two, one curve mirrors the other."""
    return np.arange(len(layout.modes) == 2, len(layout.modes), dtype=np.int32)


def observe(layout: Layout, block: Block, estimates: Estimates, in_window: Array | None) -> BlockCounts | None:
    """None unless the truth has several modes, and the tracker's are among them."""
    from trackeval.kernels.along import filled, rows
    from trackeval.metrics.classification.counting import LEVELS, count

    if block.modes is None or estimates.mode_probabilities is None or len(layout.modes) < 2:
        return None
    if not estimates.modes or not set(estimates.modes) <= set(layout.modes):
        return None
    runs, steps = block.modes.shape
    groups, modes, ranked = min(runs, GROUPS), len(layout.modes), _ranked(layout)
    by_step, by_run, given = np.empty((steps, 2), np.int64), filled(0, 4, runs), filled(-1, 4, runs)
    given[0, :runs] = group = np.arange(runs) % GROUPS
    shapes = (2, LEVELS), (groups, modes, modes + 1), (groups, len(ranked), 2, LEVELS)
    ends = list(accumulate(map(prod, shapes), initial=1))
    flat = np.full(ends[-1], 0, np.int32)
    count(
        estimates.mode_probabilities.transpose(1, 2, 0).astype(float, copy=False),
        estimates.mean[..., 0].T.astype(float, copy=False),
        np.array(block.modes.T, np.int8, order="C"),
        np.array(np.broadcast_to(True if in_window is None else in_window, (runs, steps)).T, order="C"),
        np.array([layout.modes.index(name) for name in estimates.modes], np.int32),
        ranked, modes, by_step, by_run, given, rows(2 + len(ranked), runs), flat,
    )  # fmt: skip
    confidence, tables, scores = (
        flat[start:][: prod(shape)].reshape(shape) for start, shape in zip(ends, shapes, strict=False)
    )
    counts = ModeCounts(
        by_step=by_step,
        runs=np.bincount(group),
        manoeuvres=np.stack([np.bincount(group, row) for row in by_run[:3, :runs]], axis=1).astype(np.int64),
        confidence=confidence,
        confusion=tables,
        scores=scores,
    )
    return BlockCounts(block.first_run % GROUPS, counts)


def total(observed: list[BlockCounts]) -> ModeCounts:
    fields: dict[str, Any] = {
        name: sum((getattr(counts, name) for _, counts in observed), np.int64(0)) for name in ("by_step", "confidence")
    }
    for name in ("runs", "confusion", "scores", "manoeuvres"):
        summed = np.zeros((2 * GROUPS, *getattr(observed[0].counts, name).shape[1:]), np.int64)
        for first, counts in observed:
            rows = getattr(counts, name)
            summed[first : first + len(rows)] += rows
        fields[name] = summed[:GROUPS] + summed[GROUPS:]
    return ModeCounts(**fields)


def finish(layout: Layout, totals: ModeCounts) -> Scores:
    filled, runs = totals.runs > 0, int(totals.runs.sum())
    tables = totals.confusion[filled]
    table = tables.sum(axis=0)
    if not table[:, :-1].any():
        return Scores(measures={"mode_error": Measure(note="no step has both a true and an estimated mode")})

    scores = totals.scores[filled].swapaxes(0, 1)
    rates = confusion.class_measures(tables, 1 if len(layout.modes) == 2 else None, runs)
    rates |= curves.roc_measures(_areas(counts) for counts in scores)
    measures = {"mode_error": confusion.rate_of(confusion.error_among_accepted, tables, runs)}
    measures |= {f"mode_{name}": measure for name, measure in rates.items()}
    begun, undetected, detected = totals.manoeuvres[filled].T
    for name, counted in (("detection_delay", undetected), ("missed_manoeuvres", begun - detected)):
        measures[name] = measured(*jackknife(np.divide, counted, begun), "no manoeuvre begins")

    classification = Classification(
        classes=layout.modes,
        confusion=table,
        roc={
            layout.modes[mode]: curves.thinned(*curves.roc(counts))
            for mode, counts in zip(_ranked(layout), scores.sum(axis=1), strict=True)
            if counts.any(axis=1).all()
        },
        rejection=curves.rejection_curve(totals.confidence, table[:, -1].sum()),
        baselines=confusion.baselines(table),
    )
    if classification.constant():
        measures["mode_error"].remark("not ranked: the filter names the same mode whatever it measures")
    by_step = {"mode_error": _error_by_step(*totals.by_step.T)}
    return Scores(measures=measures, curves=by_step, details=[classification])


def _areas(by_group: Array) -> Array:
    whole = by_group.sum(axis=0)
    return np.array([curves.area_and_equal_error(*curves.roc(whole - left)) for left in (0, *by_group)])


def _error_by_step(wrong: Array, answered: Array) -> Curve:
    """Runs are independent at any one step, so the band is binomial (Jeffreys').

    Where a point pools steps it still counts each run once, which errs on the wide side.
    """
    steps = len(wrong)
    starts = np.arange(0, steps, stride(steps))
    with np.errstate(invalid="ignore"):
        value = np.add.reduceat(wrong, starts) / np.add.reduceat(answered, starts)
    runs = np.maximum.reduceat(answered, starts)
    runs = np.where(runs > 1, runs, np.nan)
    low, high = betaincinv(value * runs + 0.5, (1 - value) * runs + 0.5, np.array([[0.025], [0.975]]))
    return Curve(x=last_steps(steps), value=value, low=low * (value > 0), high=np.maximum(high, value == 1))
