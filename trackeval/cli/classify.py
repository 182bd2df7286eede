from typing import Annotated

import typer

from trackeval.cli import options
from trackeval.cli.options import Repeated, option


def command(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Tables with the columns truth, predicted and optionally score."),
    ],
    out: options.Out = None,
    positive: Annotated[str | None, option("LABEL", "The class that precision, recall and the score refer to.")] = None,
    reject: Annotated[
        str | None, option("LABEL", "The prediction that means no answer [default: ? or reject].")
    ] = None,
    beta: Annotated[float, typer.Option(help="Also give F-beta, which weighs recall beta times as much.")] = 1.0,
    alpha: Annotated[float, typer.Option(help="The weight of an error in error_to_information.")] = 1.0,
    column: Annotated[Repeated, option("OURS=THEIRS", "Where a column has another name: truth=label.")] = None,
) -> None:
    """Evaluate and compare classifiers. Each file's stem is its label."""
    from trackeval.api.classify import classify

    result = classify(files, **options.passed_on(context))
    result.record.origin.command = options.typed_again(context)
    page = result.report(options.result_folder(out, result.record.name))
    options.conclude(result.record, page, result.record.notes)
