"""A few hundred runs cannot show a filter's rare failures. The built-in filters are cheap, so they run on."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from trackeval.errors import InputError
from trackeval.metrics.catalogue import describe
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import HEAVY_TAIL
from trackeval.results.record import ExtraRuns
from trackeval.study.definition import Study
from trackeval.study.streaming import Execution, accumulate
from trackeval.trackers.resolve import Filter, resolve

_RUNS = 4_000  # shows the heavy tails of Example 5 in 97% of studies
_ROWS = 800_000  # runs times steps: about a second's work
_FALSE_ALARMS_A_ROW = 20  # cost as much as one
_FEWEST_RUNS = 200
_STAND_IN = "the built-in IMM or EKF"


class Shown(NamedTuple):
    runs: int
    filters: dict[str, Scores]


def run_on(execution: Execution) -> Shown | None:
    """None if the study is large enough already, or has no filter that is cheap enough."""
    study = execution.study
    runs = min(_RUNS, int(_ROWS / study.scenario.steps / (1 + study.scenario.clutter_rate / _FALSE_ALARMS_A_ROW)))
    if study.runs < 2 or runs < max(2 * study.runs, _FEWEST_RUNS) or not (scouts := _scouts(study)):
        return None
    options = study.options.model_copy(update={"information": False})
    longer = replace(study, filters=scouts, runs=runs, options=options, optimum=None, for_tails=True)
    return Shown(runs, accumulate(Execution(longer, execution.workers)).finished().filters)


def judge_tails(study: Study, further: Shown, measured: dict[str, Scores]) -> ExtraRuns:
    """Flags the intervals that more runs show to have a heavy tail.

    What any of the cheap filters shows counts for each tracker that is too slow to run on.
    """
    runs, shown = further
    heavy = [label for label, scores in shown.items() if scores.tail_notice]

    for label, scores in measured.items():
        if label in shown:
            _judge_again(shown[label], scores)
        witnesses = [each for each in heavy if each == label or label not in shown]
        for witness in witnesses:
            reason = f"{HEAVY_TAIL}, as seen in {runs:,} runs" + f" of {witness}" * (witness != label)
            _pass_on(shown[witness], measured.get(witness, shown[witness]), scores, reason)
        if witnesses and not scores.tail_notice:
            who = "it" if label in shown else witnesses[0]
            scores.tail_notice = (
                f"In {runs:,} runs of this scenario, {who} has a few very bad ones, which {study.runs:,} runs can miss."
            )
    return ExtraRuns(runs=runs, filters=list(shown), heavy_tailed=heavy)


def _scouts(study: Study) -> list[Filter]:
    """The study's cheap filters. Other trackers may fail as the textbook filter does, so then that one too."""
    scouts = [each for each in study.filters if each.spec.cheap]
    if len(scouts) < len(study.filters):
        with suppress(InputError):  # a scenario that only the user's tracker can start on
            association = {"association": "pda"} if study.scenario.has_scans else {}
            textbook = resolve(study.scenario, {"family": "imm"} | association, _STAND_IN)
            if textbook.spec.cheap and textbook.tracker not in [each.tracker for each in scouts]:
                scouts.append(textbook)
    return scouts


def _judge_again(long: Scores, scores: Scores) -> None:
    """One filter's tails are as its extra runs show them. A wild run or a failure in the study keeps its flags."""
    marked = scores.notices or scores.first_failure
    if not marked:
        scores.tail_notice = ""
    for name in long.measures.keys() & scores.measures.keys():
        for measure in filter(None, (scores.measures[name], scores.measures[name].shared)):
            measure.reach = long.measures[name].reach
            if not marked and long.measures[name].trusted and HEAVY_TAIL in measure.note:
                measure.trust_again()


def _pass_on(long: Scores, short: Scores, scores: Scores, reason: str) -> None:
    """`long` and `short` are one filter on the extra runs and on the study's."""
    for name, seen in long.measures.items():
        if seen.trusted or name not in scores.measures:
            continue
        badness = describe(name).badness
        rise = abs(seen.value - short.measures[name].value)
        for measure in filter(None, (scores.measures[name], scores.measures[name].shared)):
            measure.distrust(reason)
            if badness(seen.value) > badness(short.measures[name].value) and not describe(name).summed:
                measure.unseen = max(measure.unseen, rise)
