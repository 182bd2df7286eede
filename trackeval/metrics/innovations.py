"""Measures that need no truth: NIS, whiteness, and the likelihood of the measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackeval.data import GROUPS, Array, Block, Estimates
from trackeval.metrics.interface import FilterScorer, Metric, in_section, signed
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import RunSums, Sums
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import HEAVY_TAIL, Measure, measured

_SUMS = ("nis", "innovations", "whiteness", "lagged", "log_likelihood", "measurements")
_FEW_RUNS = 20  # below this, `innovation_tests` takes stretches of time as its units


class InnovationScorer(FilterScorer[RunSums]):
    metrics = in_section(
        "fit",
        nis=Metric(
            "NIS",
            "Squared innovation over its variance; 1 is right.",
            "nearer",
            target=1.0,
            definition=r"The normalised innovation squared (NIS) \cite{barshalom2001} is "
            r"$\langle\nu^\top\mathbf{S}^{-1}\nu\rangle / m$, for an innovation $\nu$ of $m$ "
            r"components and covariance $\mathbf{S}$.",
        ),
        whiteness=Metric(
            "innovation autocorrelation",
            "At a lag of one step; 0 is white.",
            "nearer",
            lowest=-1.0,
            highest=1.0,
            definition=r"The innovation autocorrelation \cite{barshalom2001} is the correlation of the whitened "
            r"innovations $\mathbf{S}^{-1/2}\nu$ at consecutive steps. It is 0 for a correct filter.",
        ),
        log_likelihood=signed(
            "log-likelihood",
            "Of all the measurements, under the filter.",
            "higher",
            "nats",
            summed=True,
            definition=r"The log-likelihood is the sum of $\ln p(\mathbf{z}_k \mid \mathbf{z}_{1:k-1})$ over all "
            "runs and steps.",
        ),
        aic=signed(
            "AIC",
            "2k - 2 ln L, with k free parameters.",
            "lower",
            summed=True,
            definition=r"Akaike's information criterion (AIC) is $2K - 2\ln L$, for the likelihood $L$ and $K$ "
            "free parameters.",
        ),
        bic=signed(
            "BIC",
            "k ln n - 2 ln L, with k free parameters and n measurements.",
            "lower",
            summed=True,
            definition=r"The Bayesian information criterion (BIC) is $K\ln N - 2\ln L$, for the likelihood $L$, "
            "$K$ free parameters and $N$ steps with a measurement.",
        ),
    )

    def observe(self, settings: Settings, block: Block, estimates: Estimates) -> RunSums:
        by_run = _run_sums(estimates.innovation, estimates.log_likelihood, settings.parsed_window().inside(block))
        by_run["failed"] = failed = ~np.isfinite(estimates.mean[:, -1, 0])
        failed[failed] = ~np.isfinite(estimates.mean[failed, :, 0]).any(axis=1)
        failed[[run - block.first_run for run in estimates.failures]] = True
        return RunSums(block.first_run, by_run)

    def total_of(self, settings: Settings, blocks: list[RunSums]) -> Sums:
        runs = RunSums.joined(blocks)
        sums = runs.by_group()
        sums.tails["nis"] = Tail.of(runs.by_run["nis"], runs.by_run["innovations"], runs.first_run)
        return sums

    def scores(self, settings: Settings, label: str, sums: Sums, run_numbers: Sequence[int | str]) -> Scores:
        count, parameters = sums.count("measurements"), settings.parameters.get(label)
        log = Measure(note="the estimates have no measurement likelihood")
        if count and sums.count("failed"):
            log = Measure(note="some runs failed, and a sum over fewer runs would look better")
        elif count:
            log = sums.whole("log_likelihood", "a step's likelihood is not a number")
        found = _tests(sums) | {"log_likelihood": log}
        if sums.tails["nis"].heavy():
            # The log-likelihood holds the same squared innovations.
            found["nis"].distrust(HEAVY_TAIL)
            log.distrust(HEAVY_TAIL)
        for name, weight in (("aic", 2), ("bic", math.log(max(count, 1)))):
            if parameters is None and not math.isnan(log.value):
                found[name] = Measure(note="the filter's number of free parameters is not known")
            else:
                penalty = weight * (parameters or 0)
                found[name] = measured(penalty - 2 * log.value, penalty - 2 * log.left_out, log.note)
                found[name].trusted, found[name].note = log.trusted, log.note
        return Scores(measures=found)


def _run_sums(innovation: Array | None, likelihood: Array | None, inside: Array) -> dict[str, Array]:
    from trackeval.kernels.along import filled
    from trackeval.metrics.loops import add_innovations

    steps, runs = inside.shape
    sums, lacking = filled(0, len(_SUMS) + 2, runs), np.empty((runs, steps, 0))
    given = lacking if innovation is None else innovation, lacking if likelihood is None else likelihood[..., None]
    assert all(each.shape[:2] == (runs, steps) for each in given)  # the compiled loop does not check bounds
    add_innovations(*(each.transpose(1, 2, 0).astype(float, copy=False) for each in given), inside, sums)
    return dict(zip(_SUMS, sums[:, :runs], strict=False)) | {"runs": np.ones(runs)}


def _tests(sums: Sums) -> dict[str, Measure]:
    none = "the estimates have no innovations"
    unpaired = "no two consecutive steps have a measurement" if sums.count("innovations") else none
    return {"nis": sums.ratio("nis", "innovations", none), "whiteness": sums.ratio("whiteness", "lagged", unpaired)}


@dataclass(frozen=True)
class InnovationTests:
    nis: Measure  # per measured component: 1 for a correct filter
    whiteness: Measure  # the lag-one autocorrelation: 0 for a correct filter
    nis_p: float
    whiteness_p: float
    statement: str


def innovation_tests(estimates: Estimates) -> InnovationTests | None:
    """Test a filter without truth. None if it gives no innovations.

    A correct filter's innovations are uncorrelated in time, so with few runs, stretches of time serve as units.
    """
    innovation = estimates.innovation
    if innovation is None or np.isnan(innovation).all():
        return None
    runs, steps, size = innovation.shape
    if runs < _FEW_RUNS:
        length = max(math.ceil(runs * steps / GROUPS), min(steps, 4))
        padded = np.pad(innovation.astype(float), ((0, 0), (0, -steps % length), (0, 0)), constant_values=np.nan)
        innovation = padded.reshape(-1, length, size)
    innovation = innovation[~np.isnan(innovation).all(axis=(1, 2))]
    by_run = _run_sums(innovation, None, np.ones(innovation.shape[1::-1], bool))
    nis, whiteness = _tests(RunSums(0, by_run).by_group()).values()
    nis_p, whiteness_p = nis.p(1), whiteness.p(0)
    wrong_size = f"{'larger' if nis.value > 1 else 'smaller'} than the filter expects"
    sentences = (
        _sentence("NIS", nis, nis_p, "the size that the filter expects", wrong_size),
        _sentence("Lag-one autocorrelation", whiteness, whiteness_p, "white, as far as can be told", "not white"),
    )
    return InnovationTests(nis, whiteness, nis_p, whiteness_p, " ".join(sentences))


def _sentence(title: str, measure: Measure, p: float, passed: str, failed: str) -> str:
    if math.isnan(measure.value):
        return f"{title} is not defined: {measure.note}."
    if math.isnan(p):
        return f"{title} {measure.value:.3f}, from too few measurements for a test."
    low, high = measure.interval()
    verdict = failed if p < 0.05 else passed
    return f"{title} {measure.value:.3f} (95% interval {low:.3f} to {high:.3f}): the innovations are {verdict}."
