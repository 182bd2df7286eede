"""A process of its own for each Python tracker.

Whatever the tracker does there (hang in compiled code, crash, print, change globals, import a module with
the name of another tracker's) stays there. The process is kept between blocks, so it loads and compiles once.
"""

import faulthandler
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

from numpy import ndarray

from trackeval import collector
from trackeval.data import Array, Estimates
from trackeval.errors import InputError, TrackevalError
from trackeval.models.model import Model
from trackeval.surroundings import environment
from trackeval.trackers.own import plugin
from trackeval.trackers.own.failure import Stopped, ending, overran, place
from trackeval.trackers.own.inputs import Input, Watcher
from trackeval.trackers.own.snapshot import Snapshot
from trackeval.trackers.own.spec import OwnSpec

LOADING_SECONDS = 120.0
IDLE_SECONDS = 15.0
ENDING_SECONDS = 5.0
_GRACE_SECONDS = 0.05  # on a time limit, so that quick runs need not each set a timer
_READING_SECONDS, _GATHERING_SECONDS = 2e-4, 0.02
_PIPE_BYTES = 2**16 if sys.platform == "linux" else 2**12
_HOSTED = "TRACKEVAL_HOSTED"
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from trackeval.trackers.own.host import serve; serve()"
)
# Before each reply. Other text is what Python printed as it started, or `faulthandler`'s report.
_REPLY = b"\0trackeval replies\n"


class Host:
    """Calls a `Plugin` in another process, which is started again after a hang or a crash."""

    def __init__(self, spec: OwnSpec, snapshot: Snapshot | None, since: float) -> None:
        if os.environ.get(_HOSTED):
            raise InputError('it starts a study when it is imported. Put that under `if __name__ == "__main__":`')
        self.spec, self.snapshot, self.since = spec, snapshot, since
        self.process: subprocess.Popen[bytes] | None = None
        self.model: Model | None = None
        self.inputs: set[Input] = set()
        self.awaited = 0  # replies

    def load(self) -> plugin.Loaded:
        self.close()
        # -B: a file edited within the second of its last use must not be read from a stale .pyc.
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment() | {_HOSTED: "1"},
            start_new_session=True,
        )
        threading.Thread(target=_reap, args=(self.process,), daemon=True).start()
        # Until it is ready, it cannot keep a time limit itself.
        starting = threading.Timer(LOADING_SECONDS, end_group, [self.process])
        started = time.monotonic()
        starting.start()
        try:
            self._receive(LOADING_SECONDS)
        except Stopped:
            if time.monotonic() - started >= LOADING_SECONDS:
                raise Stopped(f"Python had not started after {LOADING_SECONDS:g} s") from None
            raise
        finally:
            starting.cancel()
        return self._ask(max(LOADING_SECONDS, self.spec.time_limit or 0), "load", self.spec, self.snapshot, self.since)

    def prepare(self, model: Model) -> None:
        if self.process is None:
            self.load()
        if model is not self.model:
            self._ask(LOADING_SECONDS, "tell", model)
            self.model = model

    def track(self, measurements: Array, first_run: int, seed: int, limit: float) -> Estimates:
        return self._ask(limit, "track", measurements, first_run, seed)

    def track_first(self, measurements: Array, first_run: int, seed: int, limit: float) -> Estimates:
        """The first run alone. The process goes on to the others, whose estimates the next calls collect."""
        if not self.awaited:
            runs = enumerate((measurements[run : run + 1] for run in range(len(measurements))), first_run)
            self._send(limit, "track", [(one, run, seed) for run, one in runs])
        started = time.monotonic()
        reply = self._receive(limit)
        # Waking for each short run would add a tenth to its time, so as many as fit are left to gather in the pipe.
        if (waited := time.monotonic() - started) > _READING_SECONDS:
            size = 500 + sum(getattr(part, "nbytes", 0) for part in vars(reply).values())
            time.sleep(min(waited * min(self.awaited, _PIPE_BYTES // size), _GATHERING_SECONDS))
        return reply

    def _ask(self, limit: float, name: str, *arguments: Any) -> Any:
        self._send(limit, name, [arguments])
        return self._receive(limit)

    def _send(self, limit: float, name: str, calls: list[Any]) -> None:
        process: Any = self.process
        self.awaited = len(calls)
        with suppress(OSError):  # a closed pipe is EPIPE, or on Windows EINVAL
            process.stdin.write(pickle.dumps((limit, name, calls), pickle.HIGHEST_PROTOCOL))
            process.stdin.flush()

    def _receive(self, limit: float) -> Any:
        self.awaited -= 1
        try:
            reply, inputs = _reply(self.process, limit)
        except BaseException:
            self.close()
            raise
        self.inputs |= inputs
        if isinstance(reply, TrackevalError):
            raise reply
        if type(reply) is tuple:
            arrays: Any = {name: ndarray(shape, float, data) for name, (shape, data) in reply[0].items()}
            return Estimates(**arrays, state=reply[1], modes=reply[2], extras=reply[3])
        return reply

    def dismiss(self) -> None:
        """Lets it end as any program does, so that the files which the tracker left open are written."""
        process: Any = self.process
        if process is not None:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(ENDING_SECONDS)
        self.close()

    def close(self) -> None:
        process: Any = self.process
        self.process, self.model, self.awaited = None, None, 0
        if process is not None:
            if process.returncode is None:
                end_group(process)
            process.stdout.close()
            with suppress(OSError):
                process.stdin.close()


def _reply(process: Any, limit: float) -> Any:
    text = b""
    for line in process.stdout:
        if line.endswith(_REPLY):
            with suppress(EOFError, pickle.UnpicklingError):  # it was killed in the middle
                return pickle.load(process.stdout)
        text += line
    report = text.decode(errors="replace")
    where = place(re.findall(r'File "(.+)", line (\d+)', report))
    if re.search("^Timeout", report, re.MULTILINE):
        raise overran(limit, where)
    raise Stopped(f"its process {ending(process.wait())}{where}")


def _reap(process: subprocess.Popen[bytes]) -> None:
    process.wait()
    end_group(process)


def end_group(process: subprocess.Popen[bytes]) -> None:
    """Ends a process that was started in a new session, and whatever it started."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    process.kill()


def serve() -> None:
    """The other process. `faulthandler` keeps the time limit: it needs no help from a stuck interpreter."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)  # what the tracker prints goes to standard error
    faulthandler.enable(replies)
    watcher = Watcher()
    reply: Any

    def answer(reply: object) -> None:
        sys.stdout.flush()
        if type(reply) is Estimates:  # as plain bytes, they pickle in a third of the time
            arrays = {name: (part.shape, part.tobytes()) for name, part in vars(reply).items() if type(part) is ndarray}
            reply = arrays, reply.state, reply.modes, reply.extras
        replies.write(_REPLY + pickle.dumps((reply, watcher.news()), pickle.HIGHEST_PROTOCOL))
        replies.flush()

    with suppress(EOFError, OSError):  # the study is over
        answer(None)
        while True:
            limit, name, calls = pickle.load(requests)
            timed = -inf
            for arguments in calls:
                if time.monotonic() - timed > _GRACE_SECONDS:
                    faulthandler.dump_traceback_later(limit + _GRACE_SECONDS, exit=True, file=replies)
                    timed = time.monotonic()
                try:
                    if name == "load":
                        tracker, reply = plugin.load(*arguments[:2])
                        watcher.since = min(arguments[2], time.time())
                    else:
                        reply = getattr(tracker, name)(*arguments)
                except TrackevalError as error:
                    reply = error
                answer(reply)
            faulthandler.cancel_dump_traceback_later()


class InProcess:
    """For a debugger or a profiler: the same calls, with no other process and no time limit."""

    def __init__(self, spec: OwnSpec, snapshot: Snapshot | None, since: float) -> None:
        collector.collect_on_leaving()
        self.plugin, loaded = plugin.load(spec, snapshot)
        self.load, self.prepare = lambda: loaded, self.plugin.tell
        self.dismiss = self.close = lambda: None
        self.inputs = {Input("unknown", "TRACKEVAL_IN_PROCESS is set")}

    def track(self, measurements: Array, first_run: int, seed: int, limit: float) -> Estimates:
        return self.plugin.track(measurements, first_run, seed)

    def track_first(self, measurements: Array, first_run: int, seed: int, limit: float) -> Estimates:
        return self.plugin.track(measurements[:1], first_run, seed)


# Threads share these lists, and the garbage collector may empty one at any time; `pop` and `append` are atomic.
_idle: defaultdict[str, list[tuple[Host | InProcess, threading.Timer]]] = defaultdict(list)


@contextmanager
def borrowed(key: str, spec: OwnSpec, snapshot: Snapshot | None, since: float) -> Iterator[Host | InProcess]:
    """A host for that tracker, which no other thread is using. Left idle for a while, it ends."""
    host = _take(key) or (InProcess if os.environ.get("TRACKEVAL_IN_PROCESS") else Host)(spec, snapshot, since)
    try:
        yield host
    except BaseException:
        host.close()
        raise
    timer = threading.Timer(IDLE_SECONDS, release, [key])
    timer.daemon = True
    _idle[key].append((host, timer))
    timer.start()


def release(key: str) -> None:
    """Ends the tracker's idle hosts."""
    while host := _take(key):
        host.dismiss()


def _take(key: str) -> Host | InProcess | None:
    try:
        host, timer = _idle[key].pop()
    except IndexError:
        return None
    timer.cancel()
    return host
