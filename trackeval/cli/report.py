"""`trackeval report`: make the report again from a saved result."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    bars: Annotated[
        str, typer.Option(help="Error bars: interval (95%), se (standard error) or sd (standard deviation).")
    ] = "interval",
    out: Annotated[Path | None, typer.Option(help="Write the result and its report here, and leave DIR alone.")] = None,
) -> None:
    """Make the HTML report, the LaTeX table and the PDF figures again from a saved result."""
    from trackeval.report import files, terminal
    from trackeval.results import store

    record = store.load(folder)
    out = out or (folder if folder.is_dir() else folder.parent)
    store.save(record, out, lambda staging: files.write(record, staging, bars))
    terminal.show(record, bars)
    print(f"\nReport: {out / 'report.html'}")
