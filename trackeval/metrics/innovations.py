"""Measures that need no truth: NIS, whiteness, and the likelihood of the measurements."""

import math
from dataclasses import dataclass

import numpy as np

from trackeval.data import GROUPS, Array, Estimates
from trackeval.metrics.rows import floats
from trackeval.metrics.sums import Sums, measured
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import Measure

_INNOVATION_SUMS = ("nis", "innovations", "whiteness", "lagged")
_FEW_RUNS = 20  # below this, `innovation_tests` takes stretches of time as its units


def observe(estimates: Estimates, inside: Array) -> dict[str, Array]:
    """Each run's sums over the rows `inside`, which is (step, run)."""
    by_run: dict[str, Array] = {}
    if estimates.innovation is not None:
        by_run |= _innovation_sums(estimates.innovation, inside)
    if estimates.log_likelihood is not None:
        logs = floats(estimates.log_likelihood)
        logs = logs if inside.all() else np.where(inside, logs, 0)
        # NumPy sums a lone column in another order, which would make rounding depend on the blocks.
        by_run["log_likelihood"] = logs.sum(axis=0) if logs.shape[1] > 1 else logs.cumsum()[-1:]
        by_run["measurements"] = (logs != 0).sum(axis=0, dtype=np.int32)
    return by_run


def _innovation_sums(innovation: Array, inside: Array) -> dict[str, Array]:
    from trackeval.metrics.loops import add_innovations

    sums = np.zeros((len(_INNOVATION_SUMS), len(innovation)))
    add_innovations(floats(innovation), inside, sums)
    return dict(zip(_INNOVATION_SUMS, sums, strict=True))


def total(blocks: list[dict[str, Array]], first_run: int) -> Sums:
    """A block whose runs were all lost may lack sums that the others have."""
    sums, by_run = Sums(), {}
    for name in sorted({name for block in blocks for name in block}):
        lacking = (np.zeros_like(next(iter(block.values()))) for block in blocks)
        by_run[name] = np.concatenate([block.get(name, none) for block, none in zip(blocks, lacking, strict=True)])
    for name, values in by_run.items():
        sums.add_runs(name, values, first_run)
    if "nis" in by_run:
        sums.tails["nis"] = Tail.of(by_run["nis"], by_run["innovations"], first_run)
    return sums


def _tests(sums: Sums) -> dict[str, Measure]:
    none = "the estimates have no innovations"
    unpaired = "no two consecutive steps have a measurement" if sums.count("innovations") else none
    return {"nis": sums.ratio("nis", "innovations", none), "whiteness": sums.ratio("whiteness", "lagged", unpaired)}


def finish(sums: Sums, parameters: int | None) -> dict[str, Measure]:
    count = sums.count("measurements")
    log = Measure(note="the estimates have no measurement likelihood")
    if count and sums.count("failed_runs"):
        log = Measure(note="runs were lost, and a sum over fewer runs would look better")
    elif count:
        log = sums.whole("log_likelihood", "a step's likelihood is not a number")
    found = _tests(sums) | {"log_likelihood": log}
    if "nis" in sums.tails and sums.tails["nis"].heavy():
        # The log-likelihood holds the same squared innovations.
        found["nis"].distrust("heavy tail")
        log.distrust("the innovations have a heavy tail")
    for name, weight in (("aic", 2), ("bic", math.log(max(count, 1)))):
        if parameters is None and not math.isnan(log.value):
            found[name] = Measure(note="the filter's number of free parameters is not known")
        else:
            penalty = weight * (parameters or 0)
            found[name] = measured(penalty - 2 * log.value, penalty - 2 * log.left_out, log.note)
            found[name].trusted, found[name].note = log.trusted, log.note
    return found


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
    by_run = _innovation_sums(innovation, np.ones(innovation.shape[1::-1], bool))
    nis, whiteness = _tests(total([by_run | {"runs": np.ones(len(innovation))}], 0)).values()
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
