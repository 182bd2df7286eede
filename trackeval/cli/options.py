"""What the commands share: their exit status, arguments and options, and the progress bar."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from trackeval.errors import InputError, TrackerError, TrackevalError
from trackeval.signals import orderly_end
from trackeval.words import path_safe, printable

if TYPE_CHECKING:
    from trackeval.results.record import Record

# The NAME=VALUE options: the argument that each becomes, and the type of its values.
_BY_NAME: dict[str, tuple[str, type]] = {"changes": ("parameters", float), "scale": ("scales", float)}
_BY_NAME |= {name: (f"{name}s", str) for name in ("column", "truth_column", "angle", "group")}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses an option that is given two values where it takes one. By default the last would win in silence."""
        collecting = copy(self)
        collecting.params = [copy(parameter) for parameter in self.params]
        single = [each for each in collecting.params if each.param_type_name == "option" and not each.multiple]
        for parameter in single:
            parameter.multiple = True
        given = collecting.make_parser(ctx).parse_args(list(args))[0]
        for parameter in single:
            if isinstance(values := given.get(parameter.name or ""), list) and len(set(values)) > 1:
                ctx.fail(f"{parameter.opts[0]} is given more than once, with different values. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        """Python and typer would both end an error with status 1, which a CI job takes for a regression."""
        try:
            with orderly_end():
                super().invoke(ctx)
        except typer.Exit:
            raise
        except (TrackevalError, OSError, MemoryError) as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(error.exit_status if isinstance(error, TrackevalError) else InputError.exit_status)
        except Exception:
            traceback.print_exc()
            print("error: this is a fault in trackeval or its installation. Please report it.", file=sys.stderr)
            sys.exit(TrackevalError.exit_status)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


Repeated = list[str] | None
ResultFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that run, score or classify wrote.")]
Scenario = Annotated[str, typer.Argument(metavar="SCENARIO", help="A preset's name, or a TOML file.")]
Filters = Annotated[
    Repeated,
    option("F", "A preset, NAME@library, a filter file or path.py:name; LABEL= in front renames it. Repeat for more."),
]
Runs = Annotated[int, option("N", "Monte Carlo runs.")]
UsualRuns = Annotated[int | None, option("N", "Monte Carlo runs [default: 10000; with many targets, 1000].")]
Steps = Annotated[int | None, option("K", "Steps in a run [default: the scenario's].")]
Seed = Annotated[int, option("S", "The seed of all random draws.")]
Workers = Annotated[int | None, option("W", "Cores to use [default: all].")]
Out = Annotated[Path | None, option("DIR", "The result folder [default: results/NAME].")]
Window = Annotated[str, option("W", "The steps that count: after:K, steps:A-B, manoeuvre, mode:NAME or peak.")]
LossDistance = Annotated[
    float | None,
    option("D", "A track that ends farther than this from the truth is lost [default: from the scenario]."),
]
Proposed = Annotated[
    str | None,
    option("LABEL", "The filter to hold against the others; '' for none [default: your own tracker, if just one]."),
]
Metrics = Annotated[str | None, option("A,B,...", "The measures of the table and figures: rmse.position,nll.")]
Cutoff = Annotated[float | None, option("C", "Many targets: the distance at which a track is false.")]
Order = Annotated[float | None, option("P", "The power of distances in GOSPA and OSPA [default: 2].")]
SwitchCost = Annotated[float | None, option("G", "The cost of a change of track [default: C].")]
Match = Annotated[float | None, option("D", "The farthest match in MOTA and IDF1 [default: C].")]
Optimum = Annotated[
    bool | None,
    typer.Option(
        "--optimum/--no-optimum", help="Measure each filter against the optimal one [default: where that is cheap]."
    ),
]
DMax = Annotated[float | None, option("D", "The largest squared distance inside a grid cell.")]
Scales = Annotated[Repeated, option("NAME=SIZE", "A component's scale on the grid.")]
CrossCheck = Annotated[bool, typer.Option(help="Repeat a few runs on filterpy and Stone Soup.")]
RunCode = Annotated[bool, typer.Option("--run-code", help="Run the Python, YAML or commands that the result names.")]
CodeFolder = Annotated[Path | None, option("DIR", "Where that code is, if not where the result says.")]
Changes = Annotated[Repeated, option("PATH=NUMBER", "Change a number in the scenario: stay=0.8.", "--set")]


def pairs(given: Sequence[str] | None, flag: str, convert: Callable[[str], Any] = str) -> dict[str, Any]:
    """['a=b'] as {'a': 'b'}."""
    found: dict[str, Any] = {}
    for each in given or ():
        key, _, text = (part.strip() for part in each.partition("="))
        if not key or not text:
            raise InputError(f"{flag} {each}: write it as NAME=VALUE.")
        try:
            value = convert(text)
        except ValueError:
            raise InputError(f"{flag} {key}={text}: write it as NAME=NUMBER.") from None
        if found.setdefault(key, value) is not value and found[key] != value:
            raise InputError(f"{flag} gives '{key}' twice. Give it once.")
    return found


def passed_on(context: typer.Context, *kept: str) -> dict[str, Any]:
    """A command's options as the arguments of its Python call, which has the same names. `out` and `kept` stay here."""
    arguments = {}
    for parameter in context.command.params:
        name, flag = parameter.name or "", parameter.opts[0]
        if flag.startswith("-") and name not in ("out", *kept) and (value := context.params[name]) not in (None, ()):
            if name in _BY_NAME:
                name, convert = _BY_NAME[name]
                value = pairs(value, flag, convert)
            arguments[name] = value
    return arguments


def typed_again(context: typer.Context) -> list[str]:
    """The arguments that give the same numbers again, without those that only say where and how."""
    words = [context.info_name or ""]
    for parameter in context.command.params:
        value, flag = context.params[parameter.name or ""], parameter.opts[0]
        if parameter.name in ("out", "workers", "scheduler") or value is None or value == parameter.default:
            continue
        if isinstance(value, bool):
            words.append(flag if value else parameter.secondary_opts[0])
        else:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [flag, str(each)] if flag.startswith("-") else [str(each)]
    return words


def result_folder(out: Path | None, name: str) -> Path:
    return out or Path("results", path_safe(name)[:100] or "study")


def conclude(record: "Record", page: Path, notes: Sequence[str] = ()) -> None:
    """Shows a result. A tracker that failed on every run is then an error."""
    from trackeval.report import terminal

    terminal.show(record)
    print(*map(printable, notes), f"Report: {page}", sep="\n")
    if record.total_failures:
        raise TrackerError(" ".join(record.total_failures))


@contextmanager
def resumable(folder: Path) -> Iterator[dict[str, Any]]:
    """The arguments with which a study shows its progress, and keeps it in `folder` until the block ends well."""
    from trackeval.results.folders import check_writable
    from trackeval.study.checkpoints import discarded_when_done

    check_writable(folder)
    warnings.filterwarnings("ignore", ".* failed on every run")  # the command ends with that as its error
    saved = folder / ".progress"
    try:
        with discarded_when_done(), progress_bar() as on_progress:
            yield {"checkpoints": saved, "on_progress": on_progress}
    except KeyboardInterrupt:
        if saved.is_dir():
            print(f"Interrupted. The same command resumes from {saved}.", file=sys.stderr)
        raise


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console, stages = Console(stderr=True), {}
    console.quiet = not console.is_terminal  # older versions of rich end even a disabled bar with an empty line
    # Not redirected, since trackers that run in this process may replace the streams themselves.
    quiet = {"redirect_stdout": False, "redirect_stderr": False, "disable": not console.is_terminal}
    with Progress(console=console, transient=True, **quiet) as bars:  # type: ignore[arg-type]

        def show(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)

        yield show
