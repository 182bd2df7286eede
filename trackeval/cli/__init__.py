"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from trackeval.errors import TrackevalError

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
    app.callback()(lambda: None)
    for name in COMMANDS:
        if find_spec(f"trackeval.cli.{name}"):
            app.command(name)(import_module(f"trackeval.cli.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        application()(arguments, prog_name="trackeval")
    except TrackevalError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
