from pathlib import Path
from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import option
from trackeval.errors import InputError


def command(
    context: typer.Context,
    scenario: options.Scenario,
    parameter: Annotated[
        list[str], option("PATH[=LOW:HIGH]", "What to fit: modes.*.Q.scale, stay, ... Repeat for more.")
    ],
    filter: Annotated[str | None, option("F", "The filter to start from [default: imm, imm-pda or imm-jpda].")] = None,
    by: Annotated[
        str | None, option("METRIC", "What to make best [default: log_likelihood; in clutter rmse, or gospa].")
    ] = None,
    folds: Annotated[str, option("N|loo", "Folds of the cross-validation, or leave-one-out.")] = "5",
    measurements: Annotated[Path | None, option("FILE", "Fit to these, and not to simulated runs.")] = None,
    runs: Annotated[int | None, option("N", "Monte Carlo runs [default: 1000; with many targets, 100].")] = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    window: options.Window = "all",
    workers: options.Workers = None,
    out: Annotated[Path, option("FILE", "The filter file to write.")] = Path("tuned.toml"),
) -> None:
    """Fit a filter's parameters, report held-out results, and write a filter file."""
    from trackeval.api.tune import tune
    from trackeval.report.numbers import plus_minus

    if out.suffix.lower() != ".toml":
        raise InputError(f"--out {out}: a filter file's name ends in .toml.")
    if out.exists() and Path(scenario).exists() and out.samefile(scenario):
        raise InputError(f"--out {out}: that is the scenario. Choose another name.")
    with options.progress_bar() as on_progress:
        tuning = tune(scenario, parameter, **options.passed_on(context, "parameter"), on_progress=on_progress)
    tuning.save(out)
    for note in tuning.notes:
        print(note)
    print(f"Fitted on all {tuning.runs:,} runs:")
    for path, value in tuning.parameters.items():
        found = [fold[path] for fold in tuning.by_fold]
        print(f"  {path} = {value:.4g}  (folds: {min(found):.4g} to {max(found):.4g})")
    print(f"Held-out {tuning.metric}, over {len(tuning.by_fold):,} folds, with 95% intervals:")
    for name, measure in (("untuned", tuning.untuned), ("tuned", tuning.tuned), ("difference", tuning.difference)):
        shown = plus_minus(measure.value, measure.interval()[1] - measure.value)
        remark = measure.note or ("" if measure.trusted else "interval not trusted")
        print(f"  {name:11}{shown}  {remark}".rstrip())
    if not tuning.converged:
        print("The search did not settle: better values may exist. Try fewer parameters, or give ranges.")
    print(f"Wrote {out}")
