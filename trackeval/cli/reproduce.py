from pathlib import Path
from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import CodeFolder, RunCode, option
from trackeval.errors import InputError, suggest

PUBLISHED = "chen2009"


def command(
    source: Annotated[str, typer.Argument(metavar="NAME|DIR", help=f"{PUBLISHED}, or a result folder.")],
    out: Annotated[Path | None, option("DIR", "The new result [default: results/NAME or results/DIR-again].")] = None,
    run_code: RunCode = False,
    code_folder: CodeFolder = None,
    workers: options.Workers = None,
) -> None:
    """Make a result, or a paper's examples, again. Exit status: 0 reproduced, 1 not."""
    if source.lower() == PUBLISHED:
        from trackeval.reproduce.chen2009 import reproduce

        raise typer.Exit(0 if reproduce(options.result_folder(out, PUBLISHED)) else 1)
    if not Path(source).exists():
        raise InputError(f"'{source}' is neither a result folder nor a paper. {suggest(source, [PUBLISHED])}")

    from trackeval.reproduce import stored
    from trackeval.results import folders, store

    old = store.load(source)
    original = Path(source) if Path(source).is_dir() else Path(source).parent
    folder = options.result_folder(out, f"{original.resolve().name[:90]}-again")
    if folder.resolve() == original.resolve() or (folder.exists() and folder.samefile(original)):
        raise InputError(f"--out {folder} is the result itself, which is never overwritten. Give another folder.")
    folders.check_writable(folder)
    with options.progress_bar() as on_progress:
        result = stored.made_again(old, stored.Leave(run_code, code_folder), workers=workers, on_progress=on_progress)
        page = result.report(folder)
    same, lines = stored.agreement(old, original, result.record, folder)
    print(*lines, f"Report: {page}", sep="\n")
    raise typer.Exit(0 if same else 1)
