"""Comparing filters on a scenario."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from trackeval import limits
from trackeval.api.result import Result
from trackeval.errors import TrackerError
from trackeval.models.loading import ScenarioLike, load_scenario
from trackeval.models.parameters import refuse_replaced, with_parameters
from trackeval.models.scenario import Scenario
from trackeval.results import focus
from trackeval.results.precision import Precision
from trackeval.study import running
from trackeval.study.definition import Options, Study
from trackeval.study.loss_distance import default_loss_distance
from trackeval.study.streaming import OnProgress, silently
from trackeval.study.workers import workers as open_workers
from trackeval.trackers.resolve import Filters, resolve_all
from trackeval.words import comma_list


def compare(
    scenario: ScenarioLike,
    filters: Filters = None,
    runs: int | None = None,
    seed: int = 1,
    *,
    steps: int | None = None,
    parameters: Mapping[str, float] | None = None,
    score: Sequence[str] | None = None,
    d_max: float | None = None,
    scales: Mapping[str, float] | None = None,
    grid_components: Sequence[str] | None = None,
    rate: bool = True,
    rate_axis: str = "observations",
    cross_check: bool = True,
    information: bool = True,
    optimum: bool | None = None,
    window: str = "all",
    alpha: float = 1.0,
    loss_distance: float | None = None,
    cutoff: float | None = None,
    order: float | None = None,
    switch_cost: float | None = None,
    match: float | None = None,
    precision: str | None = None,
    max_runs: int = 1_000_000,
    proposed: str | None = None,
    metrics: focus.Names = None,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
    on_progress: OnProgress = silently,
) -> Result:
    """Runs the filters on the same simulated runs, and measures them.

    `filters` is a list, or a dict by label, of names, filter files or your own trackers; by default, the
    scenario's. `parameters` changes numbers in the scenario by path. `precision`, such as "rmse=1%", raises
    `runs` until it is met. `scheduler` is the address of a Dask cluster. With a folder as `checkpoints`, an
    interrupted study resumes. `runs` is 10,000 by default, and 1,000 with many targets. The other arguments are the
    options of `trackeval run`.
    """
    changes = {**(parameters or {}), **_given(cutoff=cutoff, order=order, switch_cost=switch_cost, match=match)}
    scenario = load_scenario(scenario, steps)
    refuse_replaced(scenario, list(changes))
    scenario = with_parameters(scenario, changes)
    runs = scenario.usual_runs if runs is None else runs
    limits.check_runs(runs, seed)
    scenario = _scoring(scenario, names) if (names := comma_list(score)) else scenario
    components = None if grid_components is None else comma_list(grid_components)
    if grid := _given(d_max=d_max, scales=scales, components=components):
        scenario = scenario.changed(grid=scenario.grid.document() | grid)
    switches = {"rate": rate, "cross_check": cross_check, "information": information, "optimum": optimum}
    measuring = {"rate_axis": rate_axis, "window": window, "alpha": alpha}
    measuring["loss_distance"] = default_loss_distance(scenario) if loss_distance is None else loss_distance
    options = Options.checked(switches | measuring, "")
    study = Study(scenario, resolve_all(scenario, filters), int(runs), int(seed), options)
    wanted = Precision.parse(precision) if precision else None
    about = focus.planned(proposed, metrics, ([each.label for each in study.filters], study.settings.layout))

    with open_workers(workers, scheduler) as pool:
        if wanted:
            study = replace(study, runs=running.runs_for(wanted, study, max_runs, pool, on_progress))
        record = running.run(study, pool, Path(checkpoints) if checkpoints else None, on_progress)
    focus.settle(about, record)
    if wanted:
        met = "was reached" if wanted.runs_needed(record.filters, record.runs) <= record.runs else "was NOT reached"
        record.notes.append(f"The precision {precision} {met} with {record.runs:,} runs.")
        if not all(scores.measures[wanted.metric].trusted for scores in record.filters.values()):
            record.notes[-1] += " But that interval cannot be trusted, so neither can the precision."

    failures = record.total_failures
    if len(failures) == len(record.filters):
        raise TrackerError(failures[0])
    for failure in failures:
        warnings.warn(failure, RuntimeWarning, stacklevel=2)
    return Result(record)


def _scoring(scenario: Scenario, names: list[str]) -> Scenario:
    """Without the groups and the parts of the grid that need other components."""
    grid = scenario.grid.document()
    grid["scales"] = {name: scale for name, scale in scenario.grid.scales.items() if name in names}
    if scenario.grid.components:
        grid["components"] = [name for name in scenario.grid.components if name in names]
    groups = {group: members for group, members in scenario.groups.items() if set(members) <= set(names)}
    return scenario.changed(score=names, groups=groups, grid=grid)


def _given(**arguments: Any) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if value is not None}
