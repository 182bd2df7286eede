"""Whether a study gets an optimum, on how many runs, and what may be said of it afterwards."""

import math
from dataclasses import replace

import numpy as np

from trackeval import limits
from trackeval.data import BATCH
from trackeval.errors import InputError
from trackeval.metrics.catalogue import describe
from trackeval.metrics.scores import Optimal, Scores
from trackeval.metrics.values import Measure, measured
from trackeval.models.scenario import Scenario
from trackeval.models.simulation import Simulator
from trackeval.results.references import OPTIMUM, Reference
from trackeval.study.definition import Study
from trackeval.study.optimum import FEWEST, TOLERANCE, Kind, Optimum
from trackeval.words import listed

# In particles x steps x modes x (size of the matrices): under half a second of one core, and half a minute.
_WORK, _WORK_IF_ASKED = 1.5e9, 1.2e11
_PILOT_RUNS, _PILOT_STEPS = 16, 500
_CLOSE = 0.05  # of the optimum's MSE
_ASK = "Ask for it with --optimum"


def planned(study: Study) -> Optimum | str:
    """The optimum that a few runs show to converge within the work allowed, or why there is none."""
    scenario, model, asked = study.scenario, study.simulator.model, study.options.optimum
    window, follows = study.settings.parsed_window(), _follows_model(scenario)
    gaussian = model.linear and not model.process_tails and not any(model.sensor_tails)
    if asked is False:
        return "it was switched off"
    if scenario.has_scans:
        return "it is computed for one target without clutter"
    if window.modes or window.peak:
        return "the window picks steps by the truth, and on those a filter can beat it"
    if not (asked or (follows and gaussian)):
        if follows:
            return f"here it takes a large particle filter. {_ASK}"
        return "the truth does not follow the scenario's model. For the best filter on that model, add --optimum"

    kinds: list[Kind] = ["kf" if len(model.modes) == 1 else "rbpf"] if gaussian else ["pf", "rpf"]
    # The particles that the work pays for, over all runs. Half as many again go to the coarser approximation.
    step = 1.5 * len(model.modes) * (len(model.state) + len(model.measured) + 2) ** 2
    paid = int((_WORK_IF_ASKED if asked else _WORK) / step / scenario.steps)
    limit = limits.HYPOTHESES if gaussian else limits.PARTICLES
    most, more = min(paid // _PILOT_RUNS, limit), "" if asked else f". {_ASK}, which allows more"
    if most < max(FEWEST[kinds[0]], FEWEST["rbpf"]):
        return f"runs of {scenario.steps:,} steps take more work than it is allowed{more}"

    short = scenario.model_copy(update={"steps": _PILOT_STEPS})
    pilot = Simulator(short, study.seed) if scenario.steps > _PILOT_STEPS else study.simulator
    block, model = pilot.block(0, _PILOT_RUNS), replace(model, initialise="prior")
    for kind in kinds:
        # Regularising blurs the posterior a little, so the plain filter is tried first, but not for long.
        trial = Optimum(
            model.during(slice(_PILOT_STEPS)), study.settings.layout, study.seed, kind, FEWEST[kind],
            most={"kf": 1, "pf": most // 8}.get(kind, most), for_truth=follows,
        )  # fmt: skip
        try:
            _, size, apart = trial.doubled(block)
        except InputError as error:
            return str(error).removeprefix("the optimum: ").rstrip(".")
        if apart <= TOLERANCE:
            runs = min(study.runs, BATCH, paid // max(size, FEWEST["rbpf"]) // _PILOT_RUNS * _PILOT_RUNS)
            most = 1 if kind == "kf" else min(max(2 * size, paid // max(runs, _PILOT_RUNS)), limit)
            return replace(trial, model=model, size=size, most=most, runs=runs)
    return _unconverged(replace(trial, size=size), apart) + more


def _follows_model(scenario: Scenario) -> bool:
    truth = scenario.truth
    placed = truth.placement.offset or truth.placement.heading
    return truth.noise and truth.start is None and not (truth.script or truth.recording or placed)


def _unconverged(optimum: Optimum, apart: float) -> str:
    if not math.isfinite(apart):
        return f"{optimum.method} failed on a run"
    moved = f"{apart:.1%} of" if apart < 1 else "more than"
    return (
        f"{optimum.method} has not converged. Halving their number moves its estimate by {moved} the "
        f"posterior variance, and {TOLERANCE:.0%} is allowed"
    )


def concluded(optimum: Optimum | str, found: Optimal | None, filters: dict[str, Scores], runs: int) -> Reference:
    """The reference. Where it is not shown to be the optimum, the filters lose their distances from it."""
    causal = {label: scores for label, scores in filters.items() if not scores.looks_ahead}
    if isinstance(optimum, Optimum) and found:
        if not found.disagreement <= TOLERANCE:
            optimum = _unconverged(optimum, found.disagreement)
        elif better := [label for label in found.beaten_by if label in causal]:
            cause = "" if optimum.for_truth else ", as the truth does not follow that model"
            optimum = f"{listed(better)} did better than {optimum.method} on the scenario's model{cause}"
    for label, scores in filters.items():
        if isinstance(optimum, str) or label not in causal:
            scores.measures = {name: each for name, each in scores.measures.items() if not _is_gap(name)}
            scores.curves = {name: each for name, each in scores.curves.items() if not _is_gap(name)}
        elif "mi_gap" in scores.measures and math.isnan(scores.measures["mi"].value):
            scores.measures["mi_gap"] = Measure(note=scores.measures["mi"].note)
    if isinstance(optimum, str):
        return OPTIMUM.model_copy(update={"note": f"There is no optimum: {optimum}."})

    assert found
    reference = OPTIMUM.model_copy(update={"measures": found.measures, "curves": found.curves})
    runs_used = f"{optimum.runs:,} runs" if optimum.runs > 1 else "run"
    what = "the least error that any filter can have"
    if not optimum.for_truth:
        reference.title = "model's optimum"
        what = "the exact filter's error on a model that the truth does not follow, so a filter may do better"
    reference.note = f"The {reference.title} is {what}. It comes from {optimum.method}, on the first {runs_used}."
    if optimum.kind != "kf":
        reference.note += (
            f" Halving their number moves its estimate by {100 * found.disagreement:.2g}% of the posterior variance."
        )
    for metric in found.measures if optimum.runs < runs else ():
        _carry_over(reference, metric, list(causal.values()))
    return reference


def _is_gap(metric: str) -> bool:
    return describe(metric).section == "optimum"


@np.errstate(invalid="ignore")
def _carry_over(reference: Reference, metric: str, filters: list[Scores]) -> None:
    """To all the study's runs, as the best filter's MSE minus its excess, so that chance cannot put it above that."""
    name, direct = describe(metric).excess, reference.measures[metric]
    whole = [each for each in filters if each.measures["coverage"].value == 1]
    if not whole:
        return
    best = min(whole, key=lambda each: each.measures[metric].value)
    own, excess = best.measures[metric], best.measures[name]
    if not excess.value < _CLOSE * direct.value**2 or len(own.left_out) != len(excess.left_out):
        return
    carried = measured(np.sqrt(own.value**2 - excess.value), np.sqrt(own.left_out**2 - excess.left_out))
    if direct.p(carried.value) > 0.001:  # else that filter diverged in a later run
        curve = best.curves[metric]
        shift = np.sqrt(curve.value**2 - best.curves[name].value) - curve.value
        moved = {part: getattr(curve, part) + shift for part in ("value", "low", "high")}
        reference.measures[metric], reference.curves[metric] = carried, curve.model_copy(update=moved)
