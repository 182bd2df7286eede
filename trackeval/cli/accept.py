from pathlib import Path
from typing import Annotated

from trackeval.cli.options import ResultFolder, option


def command(
    result: ResultFolder,
    baseline: Annotated[Path, option("DIR", "The folder to keep the baseline in.")],
) -> None:
    """Store a result as the baseline that `check` compares with."""
    from trackeval.results.gate.baseline import accept

    path = accept(result, baseline)
    print(f"Accepted as {path} ({path.stat().st_size / 1000:.0f} kB). Commit it.")
