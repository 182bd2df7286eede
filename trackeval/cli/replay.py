from pathlib import Path
from typing import Annotated

from trackeval.cli import options
from trackeval.cli.options import CodeFolder, ResultFolder, RunCode, option


def command(
    result: ResultFolder,
    run: Annotated[str, option("RUN", "The run's number or name, as `check` and the report give it.", "--run")],
    out: Annotated[Path | None, option("DIR", "The folder to write [default: results/NAME-run-N].")] = None,
    filter: Annotated[list[str] | None, option("LABEL", "Replay only this filter. Repeat for more.")] = None,
    run_code: RunCode = False,
    code_folder: CodeFolder = None,
) -> None:
    """Plot one run's truth, measurements, estimates and modes, and write its files."""
    from trackeval.reproduce.replay import replay
    from trackeval.reproduce.stored import Leave
    from trackeval.results import store

    record = store.load(result)
    folder = options.result_folder(out, f"{record.name[:60]}-run-{run}")
    page = replay(record, run, folder, Leave(run_code, code_folder), filter or ())
    print(f"Figures: {page}\nThe run's files are beside it.")
