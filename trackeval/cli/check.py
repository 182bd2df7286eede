import shlex
from pathlib import Path
from typing import Annotated

import typer

from trackeval.cli.options import Repeated, ResultFolder, option, pairs
from trackeval.errors import InputError
from trackeval.io.atomic import write_whole


def command(
    result: ResultFolder,
    baseline: Annotated[Path, option("DIR", "A folder that accept wrote.")],
    margin: Annotated[
        Repeated, option("NAME=AMOUNT", "How much worse a measure may get: rmse.position=2%, mi=0.1, nci=off.")
    ] = None,
    filter: Annotated[Repeated, option("LABEL", "Check only this filter.")] = None,
    fixed_data: Annotated[
        bool, typer.Option("--fixed-data", help="Let the margins alone decide, as for one recorded run.")
    ] = False,
    junit: Annotated[Path | None, option("FILE", "Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, option("FILE", "Write a Markdown summary.")] = None,
) -> None:
    """Compare a result with its baseline. Exit status: 0 pass, 1 regression, 2 not comparable, 3 inconclusive."""
    from trackeval.results.gate import formats
    from trackeval.results.gate.checking import check

    def write(as_junit: str, as_markdown: str) -> None:
        for path, text in ((junit, as_junit), (markdown, as_markdown)):
            if path:
                write_whole(path, text)

    try:
        outcome = check(result, baseline, pairs(margin, "--margin"), filter or (), fixed_data)
    except InputError as error:
        # A report left by an earlier check must not stand as this one's.
        write(formats.junit_refusal(str(error)), formats.markdown_refusal(str(error)))
        raise
    print(formats.plain(outcome))
    worst = [outcome.record.filters[each.filter].worst_runs for each in outcome.findings if each.failing]
    if worst and worst[0]:
        print(f"To see a run: trackeval replay {shlex.quote(str(result))} --run {shlex.quote(str(worst[0][0].run))}")
    write(formats.junit(outcome), formats.markdown(outcome))
    raise typer.Exit(outcome.exit_status)
