"""A filter's covariance against its errors: the log score, ANEES, NCI and inclination (Li and Zhao 2006)."""

import math

import numpy as np
from scipy.special import chdtri

from trackeval.data import GROUPS, Array
from trackeval.metrics import curves
from trackeval.metrics.error import NO_ROWS
from trackeval.metrics.interface import Metric, in_section, signed
from trackeval.metrics.rows import BatchRows, Chunk, GroupSums
from trackeval.metrics.scores import Consistency, Scores, Verdict
from trackeval.metrics.sums import Sums
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import Curve, Measure, measured

BAND = 0.5  # dB. A variance that is off by less, 12%, is credible for practical purposes
_LOW, _HIGH = 10 ** (-BAND / 10), 10 ** (BAND / 10)
# dB. The floor is drawn from Gaussians, which the best filter's errors need not be, so it settles no smaller gap.
FLOOR_RESOLUTION = 0.25

METRICS = in_section(
    "credibility",
    nll=signed(
        "log score", "Charges for the error and for a wrong covariance: the mean of −ln N(truth; mean, covariance).",
        "lower", "nats", margin="0.1", headline=30,
        definition=r"The log score \cite{gneiting2007} is $-\langle\ln\mathcal{N}(\mathbf{e}; \mathbf{0}, "
        r"\mathbf{P})\rangle$, in nats.",
    ),
    anees=Metric("ANEES", "Squared error over reported variance; 1 is right.", "nearer", target=1.0, margin="0.25",
        definition=r"The average normalised estimation error squared (ANEES) \cite{barshalom2001} is "
        r"$\langle\mathbf{e}^\top\mathbf{P}^{-1}\mathbf{e}\rangle / n$, for $n$ components. It is 1 "
        "for a consistent filter."),
    nci=Metric(
        "NCI", "Noncredibility index: how far off the covariance is.", "lower", "dB",
        margin="0.25", headline=40, ranked_by="nci_excess", rests_on="rmse",
        definition=r"The noncredibility index (NCI) \cite{li2006credibility} is \[10 \left\langle\left|\log_{10} "
        r"\frac{\mathbf{e}^\top\mathbf{P}^{-1}\mathbf{e}}{\mathbf{e}^\top\mathbf{S}^{-1}\mathbf{e}} "
        r"\right|\right\rangle \mbox{ dB},\] where $\mathbf{S}$ is the mean of "
        r"$\mathbf{e}\mathbf{e}^\top$ across the runs at that step.",
    ),
    nci_floor=Metric("NCI floor", "NCI of a perfect filter with the same covariances.", unit="dB",
        definition=r"The floor of the noncredibility index (NCI) \cite{li2006credibility} is the NCI of errors "
        r"drawn from the filter's own $\mathcal{N}(\mathbf{0}, \mathbf{P})$."),
    nci_excess=Metric(
        "NCI above floor", "How far off the covariance is: the noncredibility index, less a perfect filter's.",
        "lower", "dB", margin="0.25", headline=41, role="credibility", rests_on="rmse",
        definition="The NCI above floor is the excess, if any, of the noncredibility index "
        r"\cite{li2006credibility} over that of errors drawn from the filter's own "
        r"$\mathcal{N}(\mathbf{0}, \mathbf{P})$.",
    ),
    inclination=signed(
        "inclination", "NCI with its sign. A perfect filter's is above 0 where its covariance varies between runs.",
        "nearer", "dB", margin="0.25", ranked_by="inclination_excess", rests_on="rmse",
        definition=r"The inclination \cite{li2006credibility} is \[10 \left\langle\log_{10} "
        r"\frac{\mathbf{e}^\top\mathbf{P}^{-1}\mathbf{e}}{\mathbf{e}^\top\mathbf{S}^{-1}\mathbf{e}} "
        r"\right\rangle \mbox{ dB},\] where $\mathbf{S}$ is the mean of $\mathbf{e}\mathbf{e}^\top$ "
        "across the runs at that step.",
    ),
    inclination_excess=signed(
        "inclination above floor",
        "Inclination minus a perfect filter's. It is below 0 for too large a covariance, or errors with long tails.",
        "nearer", "dB", margin="0.25", rests_on="rmse",
        definition=r"The inclination above floor is the inclination \cite{li2006credibility} less that of errors "
        r"drawn from the filter's own $\mathcal{N}(\mathbf{0}, \mathbf{P})$.",
    ),
)  # fmt: skip
BOUNDS = Metric("ANEES bounds", "Where a consistent filter's ANEES lies at 95% of steps.", section="credibility")
MOST_STEPS_OFF = 0.1  # the share of steps at which ANEES may lie surely above the band


class RatioTally:
    """Sums one batch's ratios behind NCI, chunk by chunk. It overwrites each chunk's errors."""

    def __init__(self, batch: BatchRows) -> None:
        from trackeval.kernels.along import rows

        self.sums, self.space = GroupSums(batch, 3), rows(3, batch.columns)

    def add(self, chunk: Chunk) -> None:
        from trackeval.metrics.loops import credibility_ratios

        self.sums.add(chunk, credibility_ratios, self.space)

    def total(self, *names: str) -> Sums:
        overall, by_step = (dict(zip(names, each, strict=True)) for each in (self.sums.overall, self.sums.by_step))
        return Sums(overall=overall, by_step=by_step)


def floor(perfect: BatchRows) -> Sums:
    """NCI of errors drawn from the filter's own covariances, and each component's NEES at the same steps."""
    tally = RatioTally(perfect)
    for chunk in perfect:
        tally.add(chunk)
    sums = tally.total("nci_floor", "inclination_floor", "floor_ratios")
    # Joined first, so that rounding does not depend on the blocks.
    counted = np.concatenate([rows.counted for rows in perfect.blocks], axis=-1)
    ratios = np.concatenate([rows.ratios for rows in perfect.blocks if rows.ratios is not None], axis=-1)
    runs = np.concatenate([rows.first_run + np.arange(rows.counted.shape[1]) for rows in perfect.blocks])
    by_run = {f"nees of {i}": each for i, each in enumerate(np.where(counted[:, None], ratios, 0).sum(axis=0))}
    for name, values in (by_run | {"sampled rows": counted.sum(axis=0)}).items():
        sums.overall[name] = np.bincount(runs % GROUPS, values, GROUPS)
    return sums


def _decibels(log: Array) -> Array:
    return 10 / math.log(10) * log


def finish(size: int, sums: Sums, steps: int) -> Scores:
    if "anees" not in sums.overall or not sums.count("rows"):
        reason = "the estimates have no covariance" if sums.count("rows") else NO_ROWS
        return Scores(measures={name: Measure(note=reason) for name in METRICS})

    scores, constant = Scores(), size / 2 * math.log(2 * math.pi)
    for name, then in (("nll", lambda mean: mean + constant), ("anees", lambda nees: nees / size)):
        scores.measures[name] = sums.ratio(name, "rows", NO_ROWS, then)
        scores.curves[name] = sums.curve(name, "rows", steps, then)
    scores.curves["anees_bounds"] = _bounds(size, sums.by_step["rows"].sum(axis=1), steps)
    too_few = sums.count("scored") <= size
    reason = f"needs more runs than state components ({size})" if too_few else "the errors' matrix S is singular"
    for name, per in (("nci", "ratios"), ("nci_floor", "floor_ratios"), ("inclination", "ratios")):
        scores.measures[name] = sums.ratio(name, per, reason, _decibels)
        if sums.count(per):
            scores.curves[name] = _defined(sums.curve(name, per, steps, _decibels))
    if skipped := sums.count("ratios") and sums.count("rows") - sums.count("ratios"):
        for name in ("nci", "inclination"):
            scores.measures[name].note = f"leaves out {skipped:,} rows with no error or too few other runs"
    if not sums.count("ratios"):
        scores.measures["nci_floor"] = Measure(note=reason)
    if singular := sums.count("singular"):
        reason = f"the covariance is singular or missing in {singular:,} of {sums.count('rows'):,} rows"
        scores.measures = {name: Measure(note=reason) for name in METRICS}
    return scores


def add_excesses(scores: Scores, sums: Sums) -> None:
    """NCI and inclination, less what a perfect filter shows. They take over the doubts about those two."""
    for name in ("nci", "inclination"):
        own, floor = scores.measures[name], sums.ratio(f"{name}_floor", "floor_ratios", "", _decibels)
        left_out = own.left_out - floor.left_out if len(own.left_out) == len(floor.left_out) else np.empty(0)
        value = own.value - floor.value
        # The best filter's NCI lies below the floor if its errors have long tails. That is no fault, and no merit.
        lift = max(-value, 0) if name == "nci" else 0
        excess = measured(value + lift, left_out + lift, own.note or "the first 10,000 runs give no floor")
        excess.trusted, excess.note, excess.resolution = own.trusted, own.note or excess.note, FLOOR_RESOLUTION
        scores.measures[f"{name}_excess"] = excess


def _defined(curve: Curve) -> Curve:
    known = ~np.isnan(curve.value)
    return Curve(x=curve.x[known], value=curve.value[known], low=curve.low[known], high=curve.high[known])


def _bounds(size: int, rows: Array, steps: int) -> Curve:
    """Where a consistent filter's ANEES lies 95% of the time, at each step taken alone."""
    x = curves.last_steps(steps)
    runs = rows / np.diff(x, prepend=0)  # pooled steps are correlated, so they add no degrees of freedom
    freedom = np.where(runs > 0, size * np.maximum(runs, 1), np.nan)
    low, high = (chdtri(freedom, level) / freedom for level in (0.975, 0.025))
    return Curve(x=x, value=freedom / freedom, low=low, high=high)


def consistency(state: tuple[str, ...], scores: Scores, sums: Sums, window: range) -> Consistency | None:
    anees = scores.measures["anees"]
    if math.isnan(anees.value):
        return None
    by_step, bounds = scores.curves["anees"], scores.curves["anees_bounds"]
    seen = ~np.isnan(by_step.value) & (by_step.x > window.start) & (by_step.x <= max(window.stop, by_step.x[0]))
    outside = ((by_step.value < bounds.low) | (by_step.value > bounds.high))[seen].sum() / max(seen.sum(), 1)
    components = {name: sums.ratio(f"nees of {i}", "sampled rows", "") for i, name in enumerate(state)}
    steps_off = (by_step.low > _HIGH)[seen].sum() / max(seen.sum(), 1)
    return _answer(anees, outside, *_judged(anees, sums.tails["anees"], components, steps_off))


def by_anees_alone(anees: Measure, steps_outside: float) -> Consistency:
    """For a result that kept nothing more."""
    return _answer(anees, steps_outside, *_judged(anees, None, {}, 0))


def _answer(anees: Measure, outside: float, verdict: Verdict, why: str) -> Consistency:
    statement = f"ANEES is {anees.value:{'.3f' if anees.value < 10 else '.3g'}}{why}."
    return Consistency(verdict=verdict, p=anees.p(1), low=_LOW, high=_HIGH, steps_outside=outside, statement=statement)


def _side(ratio: Measure, level: float = 0.95) -> int:
    """1 or -1 where a ratio that should be 1 lies beyond the band, and not by chance."""
    low, high = ratio.interval(level)
    return int(ratio.value > _HIGH and low > 1) - int(ratio.value < _LOW and high < 1)


def _judged(anees: Measure, tail: Tail | None, components: dict[str, Measure], steps_off: float) -> tuple[Verdict, str]:
    """From means of squared error over variance. A perfect filter shows 1 in each, whatever the law of its errors.

    Rare runs can only raise such a mean, so they leave standing a finding that the covariance is too small.
    """
    low, high = anees.interval()
    rarer = "" if anees.trusted else " in these runs, though rarer ones could raise it"
    if math.isnan(low):
        return "cannot tell", ", but a test needs more runs"
    if _side(anees) > 0 or (tail and anees.value > _HIGH and anees.value * tail.at_least_share() > 1):
        return "optimistic", ": the covariance is too small"
    if _side(anees) < 0:
        return "pessimistic", f": the covariance is too large{rarer}"
    for name, ratio in sorted(components.items(), key=lambda pair: -pair[1].value):
        side = _side(ratio, 1 - 0.05 / len(components))
        if side > 0 or (side and anees.trusted):
            return "wrong shape", f", but the squared error in {name} is {ratio.value:.2g} times its reported variance"
    if steps_off > MOST_STEPS_OFF:
        return "wrong shape", f", but the covariance is too small at {steps_off:.0%} of the steps"
    if low >= _LOW and high <= _HIGH:
        return "consistent", f", within {_LOW:.2f} to {_HIGH:.2f}: the covariance agrees with the errors{rarer}"
    if tail and tail.dominated():
        return "cannot tell", ", but it hangs on a few runs that are far worse than the rest"
    return "cannot tell", f", but it takes more runs to tell whether it lies within {_LOW:.2f} to {_HIGH:.2f}"
