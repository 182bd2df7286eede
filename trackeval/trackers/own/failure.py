"""Why a run failed, in one line."""

import os
import signal
import sysconfig
import traceback
from collections.abc import Sequence
from pathlib import Path

from trackeval.errors import TrackevalError
from trackeval.words import printable

_NOT_THE_USERS = tuple(str(Path(each)) + os.sep for each in (Path(__file__).parents[2], sysconfig.get_path("stdlib")))


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_users(file: str) -> bool:
    """Neither Python's, nor a library's, nor ours."""
    return bool(file) and not file.startswith(("<", *_NOT_THE_USERS)) and not is_installed(file)


class Failed(TrackevalError):
    """A call of the tracker gave no estimates."""


class Stopped(Failed):
    """The tracker's process ran out of time, or died."""


class Overran(Stopped):
    pass


def describe(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it came through."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    what = str(error) if isinstance(error, TrackevalError) else f"{type(error).__name__}: {error}".rstrip(": ")
    if isinstance(error, SystemExit):
        what = f"called sys.exit({error.code!r})"
    return one_line(what) + place(frames[::-1])


def place(frames: Sequence[tuple[str, object]]) -> str:
    """Frames are (file, line), innermost first."""
    own = [(file, line) for file, line in frames if is_users(file)]
    return f" ({Path(own[0][0]).name}, line {own[0][1]})" if own else ""


def one_line(text: str) -> str:
    line = " ".join(printable(text[:2000]).split())
    return line if len(line) <= 400 else line[:400] + "…"


def overran(limit: float, where: str = "") -> Stopped:
    return Overran(f"still running after {limit:.3g} s{where}; if it needs longer, raise time_limit")


def ending(status: int) -> str:
    return f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
