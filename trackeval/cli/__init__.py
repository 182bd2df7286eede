"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
import warnings
from importlib import import_module
from io import TextIOWrapper

import typer

from trackeval import collector
from trackeval.cli.options import Command

# Each is the function `command` in the module of the same name.
COMMANDS = (
    "run", "score", "classify", "sweep", "tune", "simulate", "track",
    "report", "replay", "reproduce", "accept", "check", "list", "init",
)  # fmt: skip


def application() -> typer.Typer:
    app = typer.Typer(
        help="Tells which target-tracking filter is better, and how sure that is.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        app.command(name, cls=Command)(import_module(f"trackeval.cli.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and β
    collector.relax()
    # An error or Ctrl-C leaves work undone, which joblib takes for waste.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
    application()(arguments, prog_name="trackeval")
