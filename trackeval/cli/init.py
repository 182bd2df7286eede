import shlex
from pathlib import Path
from typing import Annotated

import typer

from trackeval.errors import InputError
from trackeval.presets import FILTERS

_FILES = ("my_scenario.toml", "my_filter.py", "test_my_filter.py")


def command(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path()) -> None:
    """Write a starter scenario, filter and test."""
    if taken := [name for name in _FILES if (folder / name).exists() or (folder / name).is_symlink()]:
        raise InputError(f"{folder / taken[0]} exists, so nothing was written. Name another folder: trackeval init DIR")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        with (folder / name).open("xb") as file:
            file.write((FILTERS / "examples" / "starter" / name).read_bytes())
    scenario, tracker, test = (shlex.quote(str(folder / name)) for name in _FILES)
    print(f"Wrote {scenario}, {tracker} and {test}. Try:\n")
    print(f"  trackeval run {scenario} --filter imm --filter {tracker}:MyFilter --runs 1000")
    print(f"  pytest {test}")
