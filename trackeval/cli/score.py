from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import Repeated, option


def command(
    context: typer.Context,
    truth: Annotated[str, typer.Argument(metavar="TRUTH", help="A CSV, Excel, Parquet, NPZ, MATLAB or GPX file.")],
    estimates: Annotated[list[str], typer.Argument(metavar="ESTIMATES...", help="Such files, or LABEL=FILE.")],
    out: options.Out = None,
    proposed: options.Proposed = None,
    metrics: options.Metrics = None,
    column: Annotated[Repeated, option("OURS=THEIRS", "Where a column has another name: x=east.")] = None,
    truth_column: Annotated[Repeated, option("OURS=THEIRS", "The same, for the truth alone.")] = None,
    state: Annotated[str, option("A,B", "The columns to score [default: those that all files have].")] = "",
    angle: Annotated[Repeated, option("NAME=UNIT", "A component whose errors wrap: psi=deg or psi=rad.")] = None,
    group: Annotated[Repeated, option("NAME=A,B", "Also give rmse.NAME: position=x,y.")] = None,
    modes: Annotated[str, option("A,B", "The modes, starting with the one that is no manoeuvre.")] = "",
    d_max: options.DMax = None,
    scale: options.Scales = None,
    grid_components: Annotated[str | None, option("A,B", "Grid only these components.")] = None,
    window: options.Window = "all",
    loss_distance: options.LossDistance = None,
    alpha: Annotated[float, typer.Option(help="The weight of an error in error_to_information.")] = 1.0,
    max_gap: Annotated[float | None, option("SECONDS", "The longest gap that truth is interpolated across.")] = None,
    cutoff: options.Cutoff = None,
    order: options.Order = None,
    switch_cost: options.SwitchCost = None,
    match: options.Match = None,
    covariance: Annotated[bool, typer.Option(help="Whether to use the cov_ columns.")] = True,
    scenario: Annotated[str | None, option("SCENARIO", "Take the state, modes, groups and grid from it.")] = None,
) -> None:
    """Score estimates made elsewhere against their truth. Each file's stem is its label."""
    from trackeval.api.score import score
    from trackeval.results.folders import check_writable

    if out:
        check_writable(out)
    result = score(truth, estimates, **options.passed_on(context))
    page = result.report(options.result_folder(out, result.record.name))
    options.conclude(result.record, page, result.record.notes)
