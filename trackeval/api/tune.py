"""Tuning a filter, with cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from trackeval import limits
from trackeval.data import BATCH
from trackeval.errors import InputError
from trackeval.io.atomic import write_whole
from trackeval.metrics import threads
from trackeval.metrics.values import Measure
from trackeval.models.loading import ScenarioLike, load_scenario
from trackeval.results.differences import subtract
from trackeval.study.definition import Options, Study
from trackeval.study.loss_distance import default_loss_distance
from trackeval.study.rounding import resolved_block
from trackeval.study.streaming import OnProgress, silently
from trackeval.study.tracking import measurements_for
from trackeval.study.tuning.data import LIKELIHOOD, Recorded, Runs, Simulated
from trackeval.study.tuning.knobs import Knob
from trackeval.study.tuning.search import Search
from trackeval.study.workers import workers as open_workers
from trackeval.trackers.resolve import Filter, FilterLike, resolve


@dataclass(frozen=True)
class Tuning:
    """`tuned` and `untuned` are measured on held-out runs only; `parameters` are then fitted on all of them."""

    filter: Filter  # ready for `compare`
    parameters: dict[str, float]
    by_fold: list[dict[str, float]]
    converged: bool
    metric: str
    runs: int
    tuned: Measure
    untuned: Measure
    notes: list[str]  # on reading the measurements

    @property
    def difference(self) -> Measure:
        """Tuned minus untuned, paired by run."""
        return subtract(self.tuned, self.untuned)

    def save(self, path: str | Path) -> None:
        """Writes a filter file for `trackeval run --filter`."""
        said = f"{self.filter.label}, tuned by {self.metric} on {self.runs:,} runs."
        document = {key: value for key, value in self.filter.spec.document().items() if key != "label"}
        write_whole(path, tomli_w.dumps(document | {"description": said}))


def tune(
    scenario: ScenarioLike,
    parameters: Sequence[str] | str,
    filter: FilterLike = None,
    *,
    by: str | None = None,
    folds: int | str = 5,
    runs: int | None = None,
    seed: int = 0,
    steps: int | None = None,
    window: str = "all",
    measurements: Any = None,
    workers: int | None = None,
    on_progress: OnProgress = silently,
) -> Tuning:
    """Fits the parameters, each a path or "PATH=LOW:HIGH", to make the measure `by` as good as it gets.

    The runs are simulated, or else read from `measurements`. `folds` may be "loo", for leave-one-out. The
    default seed is not that of `compare`, so that a tuned filter is compared on runs that it has never seen.
    By default the IMM is tuned by its likelihood, on 1,000 runs. In clutter, the measure is the RMSE. With many
    targets it is GOSPA, on 100 runs.
    """
    scenario = load_scenario(scenario, steps)
    runs = scenario.usual_runs // 10 if runs is None else runs
    by = by or ("gospa" if scenario.targets else "rmse" if scenario.has_scans else LIKELIHOOD)
    limits.check_runs(runs, seed)
    limits.refuse_above(BATCH, runs, "runs to tune on")
    chosen = resolve(scenario, filter)
    knobs = [
        Knob.parse(text, scenario, chosen) for text in ([parameters] if isinstance(parameters, str) else parameters)
    ]
    if not knobs or len({knob.path for knob in knobs}) < len(knobs):
        raise InputError("parameters: name one or more, and each once.")
    data: Runs
    notes: list[str] = []
    if measurements is None:
        options = Options(window=window, loss_distance=default_loss_distance(scenario))
        study = Study(scenario, [chosen], runs, seed, options)
        data = Simulated(study.settings, resolved_block(study.simulator, 0, runs))
    elif window != "all":
        raise InputError("window: it applies to simulated runs only.")
    else:
        data = Recorded(measurements_for(scenario, measurements, notes), "measurements")

    everything = np.arange(len(data))
    held_out = np.array_split(everything, _fold_count(folds, len(data)))
    search, fits = Search(scenario, chosen, knobs, by, data), []
    search.check()
    with open_workers(workers, None) as pool:
        training = [np.delete(everything, fold) for fold in held_out] + [everything]
        for fit in (
            threads.in_order(search.fit, training) if chosen.compiled else pool.processes(search.fit, zip(training))
        ):
            fits.append(fit)
            on_progress("Fits", len(fits), len(training))
    *by_fold, final = (fit.values for fit in fits)
    tuned = data.measure(
        by, [(search.with_values(values), fold) for values, fold in zip(by_fold, held_out, strict=True)]
    )
    untuned = data.measure(by, [(chosen, everything)])
    converged = all(fit.converged for fit in fits)
    return Tuning(search.with_values(final), final, by_fold, converged, by, len(data), tuned, untuned, notes)


def _fold_count(folds: int | str, runs: int) -> int:
    if runs < 2:
        raise InputError("runs: cross-validation needs two or more. Cut a long recording into several runs.")
    count = runs if str(folds).lower() == "loo" else int(folds) if str(folds).isdecimal() else 0
    if not 2 <= count <= runs:
        raise InputError(f"folds: give a number from 2 to {runs:,}, the number of runs, or 'loo'.")
    return count
