import sys
from pathlib import Path
from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.errors import InputError, TrackerError
from trackeval.words import printable


def command(
    scenario: options.Scenario,
    measurements: Annotated[
        Path, typer.Argument(metavar="MEASUREMENTS", help="A CSV, Excel, Parquet, NPZ or MATLAB file.")
    ],
    filter: Annotated[str, options.option("F", "A preset, NAME@library, a filter file or path.py:name.")],
    out: Annotated[Path, options.option("FILE", "The estimates: .csv, .tsv or .parquet.")],
    column: Annotated[
        list[str] | None, options.option("OURS=THEIRS", "A column's other name or unit: 'time=t (ms)'.")
    ] = None,
) -> None:
    """Run one filter over a file of measurements, and test its innovations."""
    import numpy as np

    from trackeval.data import Estimates
    from trackeval.io.writing import estimate_rows, writer
    from trackeval.metrics.innovations import innovation_tests
    from trackeval.models.loading import load_scenario
    from trackeval.study.tracking import measurements_for, track_file
    from trackeval.trackers.resolve import resolve

    loaded = load_scenario(scenario)
    chosen = resolve(loaded, filter)
    notes: list[str] = []
    measured = measurements_for(loaded, measurements, notes, options.pairs(column, "--column"))
    if out.exists() and out.samefile(measurements):
        raise InputError(f"--out {out}: that is the measurement file. Choose another name.")
    innovation = np.full(measured.values.shape, np.nan)
    failures: dict[int, str] = {}
    with writer(out) as write:
        for runs, times, estimates in track_file(chosen, measured, measurements):
            write(estimate_rows(measured.runs[runs], times, estimates))
            failures |= estimates.failures
            if isinstance(estimates, Estimates) and estimates.innovation is not None:
                innovation[runs, : len(times)] = estimates.innovation
        first = f"The first is run {measured.runs[min(failures)]}: {failures[min(failures)]}" if failures else ""
        if len(failures) == len(measured.runs):
            raise TrackerError(f"{chosen.label} failed on every run. {first}")
    runs_written = f"{len(measured.runs):,} run{'s' * (len(measured.runs) > 1)}"
    print(*map(printable, notes), f"Wrote the estimates of {runs_written} to {out}", sep="\n")
    if tests := innovation_tests(Estimates(innovation, innovation=innovation)):
        print(tests.statement)
    if failures:
        print(f"{len(failures):,} runs failed, and their rows are empty. {first}", file=sys.stderr)
