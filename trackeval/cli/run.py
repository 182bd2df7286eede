from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import option


def command(
    context: typer.Context,
    scenario: options.Scenario,
    filter: options.Filters = None,
    runs: options.UsualRuns = None,
    steps: options.Steps = None,
    seed: options.Seed = 1,
    out: options.Out = None,
    changes: options.Changes = None,
    proposed: options.Proposed = None,
    metrics: options.Metrics = None,
    score: Annotated[str | None, option("A,B", "Score only these components.")] = None,
    d_max: options.DMax = None,
    scale: options.Scales = None,
    grid_components: Annotated[str | None, option("A,B", "Grid only these components; '' for modes alone.")] = None,
    alpha: Annotated[float, option("A", "The weight of an error in error_to_information.")] = 1.0,
    rate: Annotated[bool, typer.Option(help="Sweep N for beta.")] = True,
    rate_axis: Annotated[str, option("AXIS", "What N is: observations at each step, or length.")] = "observations",
    window: options.Window = "all",
    loss_distance: options.LossDistance = None,
    cutoff: options.Cutoff = None,
    order: options.Order = None,
    switch_cost: options.SwitchCost = None,
    match: options.Match = None,
    precision: Annotated[
        str | None, option("METRIC=SIZE", "Add runs until the interval is this narrow: rmse=1%.")
    ] = None,
    max_runs: Annotated[int, option("N", "Where --precision gives up.")] = 1_000_000,
    cross_check: options.CrossCheck = True,
    optimum: options.Optimum = None,
    workers: options.Workers = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
) -> None:
    """Compare filters on a scenario, and write a report. If interrupted, the same command resumes."""
    from trackeval.api.compare import compare
    from trackeval.models.loading import load_scenario

    loaded = load_scenario(scenario, steps)
    folder = options.result_folder(out, loaded.name)
    with options.resumable(folder) as progress:
        result = compare(loaded, filter, **options.passed_on(context, "filter", "steps"), **progress)
        result.record.origin.command = options.typed_again(context)
        progress["on_progress"]("Report", 0, 1)
        page = result.report(folder)
    options.conclude(result.record, page)
