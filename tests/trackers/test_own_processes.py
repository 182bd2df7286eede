"""A tracker in another process is the one that the user has in theirs; and those processes start and end well."""

import errno
import importlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from test_own_failures import MODEL, SCENARIO, from_files, numbered, program

import trackeval
from trackeval.errors import TrackevalError
from trackeval.study.workers import Workers
from trackeval.study.workers import workers as open_workers
from trackeval.trackers.own import host, own_tracker
from trackeval.trackers.own.spec import OwnSpec

QUICK = {"steps": 3, "rate": False, "information": False}
BIASED = """
import os
import numpy as np
import bias_helper

def tracker(z, rngs):
    bias = float(open("bias.txt").read()) + float(os.environ["BIAS"]) + bias_helper.BIAS
    return np.concat([z + bias, np.array([rng.normal(size=z.shape[1:]) for rng in rngs])], -1)
"""


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """Writes modules and imports the last, as a user's script would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = []

    def write(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        names.extend(sources)
        importlib.invalidate_caches()
        return importlib.import_module(names[-1])

    yield write
    for name in names:
        sys.modules.pop(name, None)


def test_workers_left_by_another_study_get_this_ones_folder_environment_and_path(tmp_path, monkeypatch, modules):
    assert os.getpid() not in list(Workers(2).processes(os.getpid, [()] * 4))
    tracker = modules(bias_helper="BIAS = 0", biased=BIASED).tracker
    sys.modules["bias_helper"].BIAS = 100
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIAS", "20")
    Path("bias.txt").write_text("3")
    two, one = (trackeval.compare("example5", {"t": tracker}, 170, workers=count, **QUICK) for count in (2, 1))
    assert two.measure("t", "rmse.position").value == pytest.approx(123, abs=0.2)
    assert two.measure("t", "rmse").value == one.measure("t", "rmse").value


SETTINGS = """
import threading
LOCK, GAIN, TABLE = threading.Lock(), 0.5, {"gain": 0.5}
class Tuning:
    gain = 0.5
def gain():
    return GAIN
def shape(value):
    return value
"""
USES_SETTINGS = """
import numpy as np
import the_settings
from the_settings import Tuning, gain

def tracker(z):
    import late_settings
    values = [the_settings.TABLE["gain"], Tuning.gain, gain(), late_settings.GAIN, the_settings.shape(1)]
    return np.broadcast_to([np.dot(values, [1, 10, 100, 1000, 10000]), 0], (*z.shape[:2], 2))
"""


def test_settings_changed_in_imported_modules_reach_the_tracker(modules):
    late = modules(late_settings="GAIN = 0.5")
    tracker = modules(the_settings=SETTINGS, uses_settings=USES_SETTINGS).tracker
    settings = sys.modules["the_settings"]
    settings.TABLE["gain"], settings.Tuning.gain, settings.GAIN, late.GAIN = 1, 2, 3, 4
    settings.shape = lambda value: 5 * value
    for given in (tracker, "uses_settings:tracker"):
        assert trackeval.track(SCENARIO, numbered(1), given).mean[0, 0, 0] == 54321


@pytest.mark.skipif(sys.platform != "linux", reason="the trial needs a fork")
def test_a_setting_that_cannot_be_sent_is_refused_and_the_trial_leaves_no_trace(monkeypatch):
    calls = []

    def tracker(z):
        calls.append(z)
        return np.repeat(z, 2, -1) + getattr(np, "bias", 0)

    monkeypatch.setattr(np, "bias", 1, raising=False)
    with pytest.raises(trackeval.InputError, match="other estimates in a process of its own than in yours"):
        trackeval.track(SCENARIO, numbered(1), tracker)
    assert not calls


def test_a_tracker_that_carries_state_between_runs_stays_on_one_worker(tmp_path, caplog):
    code = "import numpy as np\nRNG = np.random.default_rng(0)\nf = lambda z: RNG.normal(size=(*z.shape[:2], 2))"
    (tmp_path / "shared.py").write_text(code)
    filters = {"t": f"{tmp_path}/shared.py:f"}
    two, one = (trackeval.compare("example5", filters, 170, workers=count, **QUICK) for count in (2, 1))
    assert two.measure("t", "rmse").value == one.measure("t", "rmse").value and "by one worker" in caplog.text


def test_the_generator_follows_the_seed_and_the_run_alone(monkeypatch):
    class Guesses:
        def update(self, z, rng):
            return rng.normal(size=2)

    def batch(z, rngs):
        return [rng.normal(size=(3, 2)) for rng in rngs]

    def guess(target, runs=4, first=0, seed=1):
        return replace(own_tracker(OwnSpec(), target), seed=seed).track(MODEL, numbered(runs), first).mean

    monkeypatch.setenv("TRACKEVAL_IN_PROCESS", "1")
    whole = guess(Guesses)
    assert np.array_equal(whole, guess(batch)) and np.array_equal(whole[2:], guess(batch, 2, 2))
    assert len(np.unique([whole, guess(Guesses, seed=2)])) == 2 * whole.size
    sample = trackeval.compare("example5", [Guesses], 2, seed=2, workers=1, **QUICK).record.sample
    assert np.array_equal(sample.means["Guesses"], guess(Guesses, seed=2)[0])


ECHO = "import numpy as np\ndef echo(z):\n    return np.repeat(z, 2, -1)\n"


def test_text_and_hangs_while_python_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    files = {"sitecustomize.py": "print('Welcome to the cluster', end='', flush=True)", "f.py": ECHO}
    assert from_files(tmp_path, files, python="f.py:echo").track(MODEL, numbered(2), 0).mean[1, 0, 0] == 1
    monkeypatch.setattr(host, "LOADING_SECONDS", 0.3)
    with pytest.raises(trackeval.InputError, match="Python had not started"):
        from_files(tmp_path, {"sitecustomize.py": "import time; time.sleep(1000)"}, python="f.py:echo")


def test_a_killed_worker_is_named_and_is_no_regression():
    with pytest.raises(TrackevalError, match="a worker process was killed") as death:
        list(Workers(2).processes(os._exit, [(9,)]))
    assert death.value.exit_status == 5


HANGS = "import os, time; print(os.getpid(), file=open('pids', 'a'), flush=True); time.sleep(1000)"


def pids(folder):
    return [int(each) for each in (folder / "pids").read_text().split()] if (folder / "pids").exists() else []


def have_ended(pids):
    def runs(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(runs, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(pids) and not any(map(runs, pids))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name, workers", [("SIGTERM", 2), ("SIGHUP", 1)])
def test_a_signal_leaves_no_program_and_no_temporary_folder(tmp_path, name, workers):
    # It hangs in the second block, which is a worker's.
    (tmp_path / "p.py").write_text(
        f"import sys\nrows = [row.split(',') for row in sys.stdin][1:]\nif int(rows[0][0]) >= 80:\n    {HANGS}\n"
        "print('run,step,x,vx')\nfor row in rows: print(*row[:2], 0, 0, sep=',')"
    )
    (tmp_path / "f.toml").write_text('command = ["{python}", "-S", "p.py"]\ntime_limit = 1000')
    (temporary := tmp_path / "temporary").mkdir()
    arguments = f"-m trackeval run example5 --filter f.toml --runs 160 --steps 2 --no-rate --workers {workers}"
    default = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}  # under nohup too
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, *arguments.split()], cwd=tmp_path, env=environment, **default) as study:
        while not pids(tmp_path) and study.poll() is None:
            time.sleep(0.02)
        study.send_signal(number := getattr(signal, name))
    assert study.returncode == 128 + number
    assert have_ended(pids(tmp_path)) and not list(temporary.iterdir())


@pytest.mark.filterwarnings("ignore:.*adjusting the input task iterator")
def test_ctrl_c_between_two_results_stops_the_workers():
    with pytest.raises(KeyboardInterrupt), open_workers(2, None) as pool:
        results = pool.processes(lambda seconds: time.sleep(seconds) or os.getpid(), [(0,), (60,)])
        pid = next(results)
        raise KeyboardInterrupt
    assert have_ended([pid])


def test_without_killpg_a_programs_children_end_too(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "killpg", raising=False)
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', {HANGS!r}])"
    assert "still running" in program(tmp_path, code, time_limit=1.5).track(MODEL, numbered(1), 0).failures[0]
    assert have_ended(pids(tmp_path))


def test_a_closed_pipe_that_raises_einval_fails_one_run(tmp_path):
    class Closed:
        def write(self, *_):
            raise OSError(errno.EINVAL, "Invalid argument")

        close = write

    tracker = from_files(tmp_path, {"f.py": ECHO}, python="f.py:echo")
    assert not tracker.track(MODEL, numbered(1), 0).failures
    process = host._idle[tracker.key][0][0].process
    process.stdin.close()
    process.stdin = Closed()
    got = tracker.track(MODEL, numbered(1), 0)
    assert "its process exited" in got.failures[0] and not tracker.track(MODEL, numbered(1), 1).failures


def test_a_program_is_found_without_its_exe(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHEXT", ".COM;.EXE")
    (tmp_path / "tracker.exe").write_text("#!/bin/sh\necho $1 >&2; exit 3")
    (tmp_path / "tracker.exe").chmod(0o755)
    tracker = replace(from_files(tmp_path, {}, command=["./tracker", "{seed}"]), seed=7)
    assert tracker.track(MODEL, numbered(1), 0).failures[0] == "the program exited with status 3: 7"
