from pathlib import Path
from typing import Annotated

import typer

ResultFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that run, score or classify wrote.")]


def command(
    result: ResultFolder,
    baseline: Annotated[Path, typer.Option(metavar="DIR", help="The folder to keep the baseline in.")],
) -> None:
    """Store a result as the baseline that `check` compares with."""
    from trackeval.results.gate.baseline import accept

    path = accept(result, baseline)
    print(f"Accepted as {path} ({path.stat().st_size / 1000:.0f} kB). Commit it.")
