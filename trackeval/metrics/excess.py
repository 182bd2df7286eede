"""How far a filter is from the optimum, on the first runs of a study, whose blocks carry it.

For the posterior mean x*, any filter has MSE - MMSE = E|estimate - x*|². With two independent approximations a and b
of x*, E[(estimate - a)·(estimate - b)] is the same without their own noise.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trackeval.data import BATCH, Array, Block, Estimates, runs_last
from trackeval.metrics.error import NO_ROWS, parts
from trackeval.metrics.information import grid, samples
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.steps import RESOLUTION, Batch, by_step
from trackeval.metrics.interface import Scorer, in_section, signed
from trackeval.metrics.rows import normalised
from trackeval.metrics.scores import Finished, Optimal, Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums, by_group
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import HEAVY_TAIL, Layout, Measure, Part, measured

_BEYOND_CHANCE = 1e-4  # the p at which a filter has beaten the optimum


class Compared(NamedTuple):
    """One filter on one block. Blocks past the optimum's runs have only the truth, which sets the grid."""

    truth: Samples
    by_run: dict[str, Array] = {}
    by_step: Sums | None = None
    sampled: tuple[Samples, Samples] | None = None  # the filter and the optimum


class Excesses(Part):
    sums: dict[str, Sums] = {}
    mi_gap: dict[str, Measure] = {}

    def __add__(self, other: "Excesses") -> "Excesses":
        return self  # only the first batch has an optimum


def disagreement(layout: Layout, coarse: Estimates, fine: Estimates) -> tuple[Array, Array]:
    """By (component, run), summed over steps: two approximations' squared gap, and the posterior variance."""
    assert fine.covariance is not None
    gap = layout.wrap(coarse.mean - fine.mean)
    rounding = 1e-20 * np.einsum("rki,rki->ir", fine.mean, fine.mean) + 1e-300  # of a component that is known exactly
    return np.einsum("rki,rki->ir", gap, gap), np.einsum("rkii->ir", fine.covariance) + rounding


class ExcessScorer(Scorer[Compared, None, Excesses]):
    metrics = in_section(
        "optimum",
        excess_mse=signed(
            "excess MSE", "Mean squared error minus that of the optimal filter, on the same runs.", "lower",
            state_unit=True, squared=True,
            definition=r"The excess MSE is $\langle\|\mathbf{e}\|^2\rangle$ less that of the optimal filter.",
        ),
        nll_gap=signed(
            "log score gap", "The filter's log score minus the optimal filter's.", "lower", "nats",
            definition=r"The log score gap is the log score \cite{gneiting2007}, "
            r"$-\langle\ln\mathcal{N}(\mathbf{e}; \mathbf{0}, \mathbf{P})\rangle$, less that of the optimal filter.",
        ),
        mi_gap=signed(
            "information gap", "The optimal filter's mutual information minus the filter's.", "lower", "bits",
            on_grid=True,
        ),
    )  # fmt: skip

    def applies(self, settings: Settings, block: Block, estimates: Any) -> bool:
        return bool(settings.optimum) and block.first_run < BATCH

    @np.errstate(all="ignore")
    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> Compared:
        layout, steps = settings.layout, settings.sampled_steps()
        truth = samples.of_truth(block, steps)
        if not block.optimum:
            return Compared(truth)
        coarse, fine = block.optimum
        runs, window = len(fine.mean), settings.parsed_window().steps

        def minus(first: Array, second: Array) -> Array:
            """(step, component, run)"""
            return runs_last(layout.wrap(first[:runs] - second[:runs]))

        def nll(each: Estimates, errors: Array) -> Array:
            if each.covariance is None:
                return np.full(errors.shape[::2], np.nan)
            values = normalised(errors, each.covariance[:runs])
            return values[:, -2] / 2 + values[:, -1]

        own, a, b = (minus(each.mean, block.truth) for each in (estimates, coarse, fine))
        counted, best, least = np.isfinite(own.sum(axis=1)), a * b, nll(fine, b)
        beyond = excess = own * own - best
        if settings.optimum == "truth":
            excess = minus(estimates.mean, coarse.mean) * minus(estimates.mean, fine.mean)

        drawn = {"rows": counted * 1.0, "all rows": np.ones(counted.shape)}
        drawn["nll_gap"] = np.where(counted, nll(estimates, own) - least, 0)
        summed = {"nll moves": nll(coarse, a) - least}
        for part, members in parts(layout).items():
            drawn["rmse" + part] = best[:, members].sum(axis=1)
            drawn["excess_mse" + part] = np.where(counted, excess[:, members].sum(axis=1), 0)
            summed["beyond" + part] = np.where(counted, beyond[:, members].sum(axis=1), 0)
        curves = Sums()
        for name, rows in drawn.items():
            curves.add_steps(name, by_group(rows, block.first_run), np.arange(settings.steps), settings.steps)
        by_run = {name: rows[window.start : window.stop].sum(axis=0) for name, rows in (drawn | summed).items()}
        by_run["gap"], by_run["variance"] = disagreement(layout, coarse, fine)
        sampled = samples.of_estimates(estimates, steps).take(slice(runs)), samples.of_estimates(fine, steps)
        return Compared(truth, by_run, curves, sampled)

    def total(self, settings: Settings, plan: None, batch: dict[str, list[Compared]]) -> Excesses:
        sums = {label: _total([each for each in blocks if each.by_run]) for label, blocks in batch.items()}
        return Excesses(sums=sums, mi_gap=_mi_gaps(settings, batch) if batch and settings.information else {})

    def finish(self, settings: Settings, plan: None, totals: Excesses, run_numbers: Sequence[int | str]) -> Finished:
        filters, beaten_by, names = {}, [], parts(settings.layout)
        for label, sums in totals.sums.items():
            scores = filters[label] = Scores()
            for name, tail in sums.tails.items():
                undefined = "a covariance is missing or singular" if sums.count("rows") else NO_ROWS
                measure = scores.measures[name] = sums.ratio(name, "rows", undefined)
                if tail.heavy():
                    measure.distrust(HEAVY_TAIL)
                if name != "nll_gap":
                    scores.curves[name] = sums.curve(name, "rows", settings.steps)
            scores.measures["nll_gap"].allowance = np.nan_to_num(abs(sums.ratio("nll moves", "all rows", "").value))
            if label in totals.mi_gap:
                scores.measures["mi_gap"] = totals.mi_gap[label]
            rounding = 1e-12 * sums.ratio("rmse", "all rows", "").value
            for part in names:
                lead, mse = sums.ratio("beyond" + part, "rows", ""), sums.ratio("rmse" + part, "all rows", "")
                beaten_by += [label] * bool(lead.value < -1e-6 * max(mse.value, rounding) and lead.p() < _BEYOND_CHANCE)
        optimum = Optimal(
            measures={"rmse" + part: sums.ratio("rmse" + part, "all rows", "", np.sqrt) for part in names},
            curves={"rmse" + part: sums.curve("rmse" + part, "all rows", settings.steps, np.sqrt) for part in names},
            disagreement=np.max(sums.overall["gap"] / sums.overall["variance"]),
            beaten_by=list(dict.fromkeys(beaten_by)),
        )
        return Finished(filters=filters, optimum=optimum)


def _total(blocks: list[Compared]) -> Sums:
    sums = sum((each.by_step for each in blocks if each.by_step), Sums())
    by_run = {name: np.concatenate([each.by_run[name] for each in blocks], axis=-1) for name in blocks[0].by_run}
    sums.overall = {name: by_run.pop(name).sum(axis=1) for name in ("gap", "variance")}
    sums.add_runs("runs", np.ones(len(by_run["rows"])), 0)
    for name, values in by_run.items():
        sums.add_runs(name, values, 0)
        if name.partition(".")[0] in ExcessScorer.metrics:
            sums.tails[name] = Tail.of(values, by_run["rows"], 0)
    return sums


def _mi_gaps(settings: Settings, batch: dict[str, list[Compared]]) -> dict[str, Measure]:
    """On the study's grid. The estimator's bias is nearly the same for both, and cancels."""
    blocks = next(iter(batch.values()))
    truth = samples.join([each.truth for each in blocks])
    optimum = samples.join([each.sampled[1] for each in blocks if each.sampled])
    cells = grid.choose(settings.grid, settings.layout, truth)
    on = Batch(cells, settings.layout, truth.take(slice(optimum.runs)))
    if reason := on.why_undefined() or "too few runs for this grid" * on.few:
        return {label: Measure(note=reason) for label in batch}
    best, gaps = on.table(on.information(optimum)), {}
    for label, blocks in batch.items():
        own = on.table(on.information(samples.join([each.sampled[0] for each in blocks if each.sampled])))
        value, left_out = by_step(best - own, on.runs)
        gaps[label] = measured(value.mean(), left_out.mean(axis=1)).model_copy(update={"resolution": RESOLUTION})
    return gaps
