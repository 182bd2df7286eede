"""How far estimates lie from the truth: RMSE and its kin, bias, coverage and divergence."""

from collections.abc import Callable
from functools import partial

import numpy as np

from trackeval.data import GROUPS, Array
from trackeval.metrics import quantiles
from trackeval.metrics.interface import Metric, in_section, share, signed
from trackeval.metrics.rows import COUNTED, LOG_VOLUME, NEES, WANTED, BatchRows, Chunk, GroupSums, Rows
from trackeval.metrics.scores import Scores, WorstRun
from trackeval.metrics.sums import Sums, same
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import Layout, Measure, measured

DIVERGED = 10  # a run has diverged when its RMSE is this many times the median run's
NO_ROWS = "no row has both truth and an estimate"
# Each is a function of the mean of a power of |e|, in the order that `add_lengths` sums them.
_MEANS: dict[str, Callable[[Array], Array]] = {"rmse": np.sqrt, "aee": same, "hae": np.reciprocal, "gae": np.exp}

_length = partial(Metric, better="lower", state_unit=True)
METRICS = (
    in_section(
        "error",
        rmse=_length(
            "RMSE",
            "Root of the mean squared error, pooled over runs and steps.",
            margin="2%",
            headline=20,
            role="accuracy",
            excess="excess_mse",
            robust="trimmed_rmse",
            definition=r"The root mean square error (RMSE) is $\langle\|\mathbf{e}\|^2\rangle^{1/2}$.",
        ),
        trimmed_rmse=_length(
            "trimmed RMSE",
            "RMSE without the largest 1% of errors.",
            margin="2%",
            definition=r"The trimmed RMSE is $\langle\|\mathbf{e}\|^2\rangle^{1/2}$ without the largest 1\% of "
            "errors.",
        ),
        median=_length(
            "median error",
            "Half of the errors are smaller.",
            definition=r"The median error is the median of $\|\mathbf{e}\|$ over all runs and steps.",
        ),
        q95=_length(
            "95th percentile of error",
            "95% of the errors are smaller.",
            definition=r"The 95th percentile is that of $\|\mathbf{e}\|$ over all runs and steps.",
        ),
        q99=_length(
            "99th percentile of error",
            "99% of the errors are smaller.",
            definition=r"The 99th percentile is that of $\|\mathbf{e}\|$ over all runs and steps.",
        ),
    )
    | in_section(
        "averages",
        aee=_length(
            "AEE",
            "Average Euclidean error: the mean length of the error.",
            definition=r"The average Euclidean error (AEE) \cite{li2006evaluation} is $\langle\|\mathbf{e}\|\rangle$.",
        ),
        gae=_length(
            "GAE",
            "Geometric average error: large and small errors weigh alike.",
            definition=r"The geometric average error (GAE) \cite{li2006evaluation} is "
            r"$\exp\langle\ln\|\mathbf{e}\|\rangle$.",
        ),
        hae=_length(
            "HAE",
            "Harmonic average error: the smallest errors weigh most.",
            definition=r"The harmonic average error (HAE) \cite{li2006evaluation} is "
            r"$\langle\|\mathbf{e}\|^{-1}\rangle^{-1}$.",
        ),
    )
    | in_section(
        "bias",
        bias=signed(
            "bias",
            "Mean of estimate minus truth.",
            "nearer",
            state_unit=True,
            definition=r"The bias is $\langle\mathbf{e}\rangle$.",
        ),
    )
    | in_section(
        "losses",
        coverage=share(
            "coverage", "Share of the truth that has an estimate.", "higher", margin="0.5%", role="completeness"
        ),
        failed_runs=Metric(
            "failed runs",
            "Runs where the tracker failed or gave no estimate.",
            "lower",
            margin="0.5%",
            role="completeness",
            summed=True,
        ),
        diverged=share(
            "diverged runs",
            "Share of runs with ten times the median run's RMSE.",
            "lower",
            definition="A run has diverged if its RMSE, overall or in any group of components, is over ten times "
            "that of the filter's median run. The measure is the share of such runs.",
        ),
    )
)


def parts(layout: Layout) -> dict[str, list[int]]:
    """The whole state and each group: a metric's suffix, and the components behind it."""
    groups = {f".{name}": members for name, members in layout.groups.items()}
    return {key: [layout.state.index(name) for name in names] for key, names in ({"": layout.state} | groups).items()}


def typical(layout: Layout, blocks: list[Rows], window: range) -> dict[str, float]:
    """The median run's mean squared error, by part."""
    means, inside = [], slice(window.start, window.stop)
    for rows in blocks:
        errors, counted = rows.values[inside, : len(layout.state)], rows.counted[inside]
        errors = errors if counted.all() else np.where(counted[:, None], errors, 0)
        means.append((np.einsum("kir,kir->ir", errors, errors) / counted.sum(axis=0))[:, counted.any(axis=0)])
    by_run = np.concatenate(means, axis=1)
    return {part: float(np.median(by_run[each].sum(axis=0))) for part, each in parts(layout).items() if by_run.size}


class ErrorTally:
    """Sums one batch's errors and their NEES, chunk by chunk."""

    def __init__(self, layout: Layout, batch: BatchRows) -> None:
        from trackeval.kernels.along import filled

        self.layout, self.batch, self.parts = layout, batch, parts(layout)
        self.sums, self.singular = GroupSums(batch, batch.size + 4), np.zeros(batch.columns)
        self.by_run, self.outside = filled(0, 2, batch.size + 4, batch.columns)
        self.lengths = {part: filled(0, 9, batch.columns) for part in self.parts}
        for lengths in self.lengths.values():
            lengths[4], lengths[5], lengths[7] = 1, np.inf, np.arange(lengths.shape[1]) % GROUPS
        # Only the pages that the errors reach take up memory.
        self.bins = {part: np.zeros((quantiles.BINS, GROUPS), np.uint32) for part in self.parts}
        self.few = len(batch.runs) * len(batch.window) <= quantiles.EXACT_ROWS
        self.squares: list[Array] = []

    def add(self, chunk: Chunk) -> None:
        from trackeval.metrics.loops import add_lengths, add_rows

        by_group = self.sums.add(chunk, add_rows, self.by_run if chunk.inside else self.outside)
        if not chunk.inside:
            return
        if np.isnan(by_group[NEES]).any():
            self.singular += np.isnan(chunk.values[:, NEES, : self.batch.columns]).sum(axis=0)
        for part, members in self.parts.items():
            add_lengths(
                chunk.values, np.array(members), self.lengths[part], self.batch.columns, self.bins[part].ravel()
            )
        if self.few:
            self.squares.append(np.square(chunk.values.swapaxes(0, 1)[:NEES, chunk.values[:, COUNTED] > 0]))

    def peak(self, metric: str) -> range:
        """The step in the window (or the pooled steps) where `metric` is largest."""
        window, stride = self.batch.window, self.batch.stride
        first, last = window.start // stride, window[-1] // stride
        by_step = self.sums.by_step[:, first : last + 1].sum(axis=2)
        squares, rows = by_step[self.parts[metric.removeprefix("rmse")]].sum(axis=0), by_step[COUNTED]
        start = (first + int(np.argmax(np.where(rows > 0, squares / rows, -1)))) * stride
        return range(max(start, window.start), min(start + stride, window.stop))

    def total(self, typical: dict[str, float]) -> Sums:
        batch, by_step, summed = self.batch, self.sums.by_step, self.by_run[:, : self.batch.columns]
        sums, rows = Sums(by_step={"rows": by_step[COUNTED], "wanted": by_step[WANTED]}), summed[COUNTED]
        by_run = {"rows": rows, "wanted": summed[WANTED], "scored": rows > 0, "singular": self.singular}
        for i, name in enumerate(self.layout.state):
            by_run[f"bias.{name}"] = summed[i]
            sums.by_step[f"squares of {name}"], sums.overall[f"squares of {name}"] = by_step[i], self.sums.overall[i]
        by_run["diverged"] = np.zeros(len(rows), bool)
        for part, members in self.parts.items():
            *powers, octaves, product, least, largest, _, _ = self.lengths[part]
            powers.append((np.log(product) + np.log(2) * octaves) / 2)
            by_run |= {name + part: each[: len(rows)] for name, each in zip(_MEANS, powers, strict=True)}
            by_run["diverged"] |= by_run["rmse" + part] > DIVERGED**2 * typical.get(part, np.inf) * rows
            sums.by_step["rmse" + part] = by_step[members].sum(axis=0)
            for name in ("rmse", "aee", "hae"):
                sums.tails[name + part] = Tail.of(by_run[name + part], rows, batch.origin)
            exact = quantiles.exact(np.hstack(self.squares)[members].sum(axis=0)) if self.few and rows.any() else {}
            extremes = least.min(), largest.max()
            sums.histograms[part] = quantiles.Histogram.of(
                self.bins[part], self.sums.overall[COUNTED], *extremes, exact
            )
        if batch.has_covariance:
            for by_name, each in ((by_run, summed), (sums.by_step, by_step)):
                by_name |= {"anees": each[NEES], "nll": each[NEES] / 2 + each[LOG_VOLUME]}
            sums.tails |= {name: Tail.of(by_run[name], rows, batch.origin) for name in ("anees", "nll")}
        for name, values in by_run.items():
            sums.add_runs(name, values, batch.origin)
        return sums


def finish(layout: Layout, sums: Sums, steps: int) -> Scores:
    found: dict[str, Measure] = {}
    for part, members in parts(layout).items():
        histogram = sums.histograms[part]
        for name, then in _MEANS.items():
            found[name + part] = sums.ratio(name + part, "rows", NO_ROWS, then)
        if len(members) == 1:
            found["hae" + part].distrust("in one dimension the few smallest errors decide HAE")
        if histogram.zeros.any():
            for name in ("gae", "hae"):
                found[name + part] = Measure(value=0.0, note="no interval: an error is exactly zero")
        for name, measure in quantiles.measures(histogram, sums.groups()).items():
            found[name + part] = measured(measure.value, measure.left_out, NO_ROWS)
        for name, level in quantiles.LEVELS.items():
            if sums.count("rows") * (1 - level) < 10:
                found[name + part].distrust("fewer than ten errors lie above it")
    found |= {f"bias.{name}": sums.ratio(f"bias.{name}", "rows", NO_ROWS) for name in layout.state}
    found["diverged"] = _diverged(sums)

    by_step = {"rmse" + part: sums.curve("rmse" + part, "rows", steps, np.sqrt) for part in parts(layout)}
    by_step["coverage"] = sums.curve("rows", "wanted", steps)
    tail, whole = sums.tails["rmse"], sums.overall["rmse"].sum()
    worst = [
        WorstRun(run=run, rmse=np.sqrt(squares / rows), share=squares / whole if 0 < whole < np.inf else np.nan)
        for run, squares, rows in zip(tail.runs[:10], tail.sums, tail.rows, strict=False)
    ]
    return Scores(measures=found, curves=by_step, worst_runs=sorted(worst, key=lambda run: -run.rmse))


def _diverged(sums: Sums) -> Measure:
    if sums.count("scored") < 3:
        return Measure(note="needs at least three runs with estimates")
    return sums.share_of_runs("diverged", "scored", NO_ROWS)
