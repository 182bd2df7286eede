from pathlib import Path
from typing import Annotated, Any

import typer

from trackeval.errors import InputError, TrackerError


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Repeated = list[str] | None


def command(
    truth: Annotated[str, typer.Argument(metavar="TRUTH", help="A CSV, Parquet, NPZ or MATLAB file.")],
    estimates: Annotated[list[str], typer.Argument(metavar="ESTIMATES...", help="Such files, or LABEL=FILE.")],
    out: Annotated[Path | None, _option("DIR", "The result folder [default: results/NAME].")] = None,
    column: Annotated[Repeated, _option("OURS=THEIRS", "Where a column has another name: x=east.")] = None,
    truth_column: Annotated[Repeated, _option("OURS=THEIRS", "The same, for the truth alone.")] = None,
    state: Annotated[str, _option("A,B", "The columns to score [default: those that all files have].")] = "",
    group: Annotated[Repeated, _option("NAME=A,B", "Also give rmse.NAME: position=x,y.")] = None,
    modes: Annotated[str, _option("A,B", "The modes, starting with the one that is no manoeuvre.")] = "",
    d_max: Annotated[float | None, _option("D", "The largest squared distance inside a grid cell.")] = None,
    scale: Annotated[Repeated, _option("NAME=SIZE", "A component's scale on the grid.")] = None,
    grid_components: Annotated[str | None, _option("A,B", "Grid only these components.")] = None,
    window: Annotated[str, _option("W", "after:K, steps:A-B, manoeuvre, mode:NAME or peak [default: all].")] = "all",
    alpha: Annotated[float, typer.Option(help="The weight of an error in error_to_information.")] = 1.0,
    max_gap: Annotated[float | None, _option("SECONDS", "The longest gap that truth is interpolated across.")] = None,
    covariance: Annotated[bool, typer.Option(help="Whether to use the cov_ columns.")] = True,
    scenario: Annotated[str | None, _option("SCENARIO", "Take the state, modes, groups and grid from it.")] = None,
) -> None:
    """Score estimates made elsewhere against their truth. Each file's stem is its label."""
    from trackeval.api.score import score
    from trackeval.io.sources import pairs
    from trackeval.report import terminal
    from trackeval.results import store

    try:
        scales = {name: float(size) for name, size in pairs(scale, "--scale").items()}
    except ValueError:
        raise InputError(f"--scale {' '.join(scale or ())}: write it once, as NAME=NUMBER.") from None
    if out:
        store.check_writable(out)
    result = score(
        truth,
        estimates,
        d_max=d_max,
        columns=pairs(column, "--column"),
        truth_columns=pairs(truth_column, "--truth-column"),
        state=state,
        modes=modes,
        groups=pairs(group, "--group"),
        scales=scales,
        grid_components=grid_components,
        window=window,
        alpha=alpha,
        max_gap=max_gap,
        covariance=covariance,
        scenario=scenario,
    )
    record = result.record
    page = result.report(out or Path("results", Path(truth).stem.strip(". ") or "score"))
    terminal.show(record)
    print(f"Report: {page}")
    if all(scores.measures["failed_runs"].value == record.runs for scores in record.filters.values()):
        label, scores = next(iter(record.filters.items()))
        raise TrackerError(f"{label} has no usable run. The first is {scores.first_failure}.")
