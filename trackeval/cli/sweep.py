from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import Repeated, option
from trackeval.errors import TrackerError


def command(
    context: typer.Context,
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO...", help="Presets' names, or TOML files.")],
    parameter: Annotated[
        Repeated, option("PATH", "What to vary: sensor.R.scale, modes.cv.q, stay, hypotheses. Repeat for a grid.")
    ] = None,
    values: Annotated[Repeated, option("A,B,...", "The values that it takes; once for each parameter.")] = None,
    of: Annotated[
        Repeated, option("SIDE", "Whose it is: truth, filters or both [default]. Once for all, or once for each.")
    ] = None,
    filter: options.Filters = None,
    proposed: options.Proposed = None,
    metrics: options.Metrics = None,
    changes: options.Changes = None,
    runs: options.UsualRuns = None,
    steps: options.Steps = None,
    seed: options.Seed = 1,
    out: options.Out = None,
    window: options.Window = "all",
    loss_distance: options.LossDistance = None,
    information: Annotated[bool, typer.Option(help="Estimate mutual information and beta.")] = True,
    rate: Annotated[bool, typer.Option(help="Sweep N for beta in each case.")] = True,
    optimum: options.Optimum = None,
    cross_check: options.CrossCheck = True,
    workers: options.Workers = None,
) -> None:
    """Compare filters on several scenarios, over a grid of parameters. If interrupted, the same command resumes."""
    from trackeval.api.sweep import sweep
    from trackeval.models.loading import load_scenario
    from trackeval.report.sweep import show

    loaded = [load_scenario(each, steps) for each in scenarios]
    folder = options.result_folder(out, f"{'-'.join(each.name for each in loaded[:3])}-sweep")
    lists = [each.replace(",", " ").split() for each in values or []]
    with options.resumable(folder) as progress:
        arguments = options.passed_on(context, "parameter", "values", "filter", "steps")
        found = sweep(loaded, parameter or [], lists, filter, **arguments, **progress)
        page = found.report(folder)
    show(found.swept)
    print(f"Report: {page}")
    for case in found.swept.cases:
        if failures := case.record.total_failures:
            raise TrackerError(f"In {found.swept.design.folder(case.scenario, case.at)}: {' '.join(failures)}")
