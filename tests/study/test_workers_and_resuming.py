import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import trackeval
from trackeval.errors import CrossCheckError
from trackeval.metrics import threads
from trackeval.study import blocks, checkpoints, checks, definition, streaming

# Five batches; the last one fills no whole block.
STUDY = {"runs": 40_123, "steps": 6, "rate": False, "cross_check": False}

SLOW_FILTER = """
import numpy as np

def smooth(measurements):
    return np.concatenate([measurements, GAIN * np.diff(measurements, axis=1, prepend=0)], axis=-1)

GAIN = 0.5
"""

LOGGING = """
LOG = open("log.txt", "a")

def logged(measurements):
    print(*measurements[:, 0, 0], file=LOG)
    return smooth(measurements)
"""


def summary(tmp_path, *arguments, **options):
    trackeval.compare("example5", *arguments, **STUDY | options).save(tmp_path / "result")
    return (tmp_path / "result" / "summary.csv").read_bytes()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return summary(tmp_path_factory.mktemp("alone"), workers=1)


@pytest.mark.parametrize("workers", [2, 3, 5])
def test_workers_change_no_number(tmp_path, alone, workers):
    assert summary(tmp_path, workers=workers) == alone


def test_the_larger_blocks_of_later_batches_change_no_number(tmp_path, alone, monkeypatch):
    monkeypatch.setattr(definition, "_BLOCKS", definition._BLOCKS[1:])
    assert summary(tmp_path, workers=1) == alone


def test_workers_change_no_number_of_a_python_filter_or_the_sweep(tmp_path):
    (tmp_path / "mine.py").write_text(SLOW_FILTER)
    filters, options = ["imm", f"{tmp_path}/mine.py:smooth"], {"runs": 333, "rate": True}
    assert summary(tmp_path, filters, workers=2, **options) == summary(tmp_path, filters, workers=1, **options)


def test_other_filters_change_no_error():
    options = STUDY | {"runs": 500, "workers": 1, "information": False}
    one, three = (trackeval.compare("example5", filters, **options) for filters in ("gpb2", None))
    assert one.measure("gpb2", "rmse").value == three.measure("gpb2", "rmse").value


def test_fresh_memory_is_not_counted_as_a_filters_time(monkeypatch):
    real, calls = blocks.track, []

    def track(filter, block, *arguments):
        calls.append(filter.label)
        warm = calls[-3:] == [filter.label] * 3
        seconds = 2e-8 if warm else {"imm": 3e-8, "gpb2": 5e-8}[filter.label]
        return real(filter, block, *arguments).model_copy(update={"seconds": seconds * block.truth[..., 0].size})

    monkeypatch.setattr(blocks, "track", track)
    record = trackeval.compare("example5", ["imm", "gpb2"], **STUDY | {"runs": 900, "workers": 1}).record
    assert [scores.seconds_per_step for scores in record.filters.values()] == pytest.approx([2e-8, 2e-8])


def interrupt_after(runs):
    def on_progress(stage, done, total):
        if stage == "Runs" and done >= runs:
            raise KeyboardInterrupt

    return on_progress


def counting(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_a_study_resumes_and_ends_with_the_same_numbers(tmp_path, alone, monkeypatch):
    monkeypatch.setattr(checkpoints, "QUIET_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        summary(tmp_path, workers=1, checkpoints=tmp_path / "saved", on_progress=interrupt_after(25_000))
    batches = counting(monkeypatch, streaming, "_observe")
    assert summary(tmp_path, workers=1, checkpoints=tmp_path / "saved") == alone
    assert [span.first for _, span in batches] == [20_000, 30_000, 40_000]
    assert summary(tmp_path, workers=1, checkpoints=tmp_path / "saved", seed=2) != alone

    for saved in (tmp_path / "saved").glob("*/totals.npz"):
        saved.write_bytes(saved.read_bytes()[:1000])
    assert summary(tmp_path, workers=1, checkpoints=tmp_path / "saved") == alone


def test_a_slow_filter_resumes_by_block_unless_it_was_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "QUIET_SECONDS", 0)
    (tmp_path / "mine.py").write_text(SLOW_FILTER)
    mine, options = f"{tmp_path}/mine.py:smooth", {"runs": 400, "workers": 1, "checkpoints": tmp_path / "saved"}
    with pytest.raises(KeyboardInterrupt):
        summary(tmp_path, mine, on_progress=interrupt_after(240), **options)
    tracked = counting(monkeypatch, blocks, "track_slow")
    resumed = summary(tmp_path, mine, **options)
    assert [span.first for _, _, span, _ in tracked] == [240, 320]
    assert resumed == summary(tmp_path, mine, runs=400, workers=1)

    (tmp_path / "mine.py").write_text(SLOW_FILTER.replace("0.5", "0.25"))
    assert resumed != summary(tmp_path, mine, **options) == summary(tmp_path, mine, runs=400, workers=1)


def test_the_same_command_resumes_after_a_kill(cli, tmp_path):
    arguments = [
        "run",
        "example5",
        "--runs",
        "150123",
        "--steps",
        "6",
        "--no-rate",
        "--no-cross-check",
        "--workers",
        "1",
    ]
    eager = "from trackeval.study import checkpoints as c; c.QUIET_SECONDS = 0; from trackeval.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", eager, *arguments, "--out", "killed"]) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/.progress/*/totals.npz")):
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "killed" / "summary.csv").exists()
    assert cli(*arguments, "--out", "killed").status == cli(*arguments, "--out", "whole").status == 0
    assert (tmp_path / "killed" / "summary.csv").read_bytes() == (tmp_path / "whole" / "summary.csv").read_bytes()
    assert not (tmp_path / "killed" / ".progress").exists()


@pytest.mark.parametrize("in_process", ["", "1"])
def test_a_tracker_keeps_the_file_that_it_left_open(tmp_path, in_process):
    (tmp_path / "mine.py").write_text(SLOW_FILTER + LOGGING)
    command = [sys.executable, "-m", "trackeval", "run", "example5", "--filter", "mine.py:logged", "--workers", "1"]
    environment = os.environ | {"TRACKEVAL_IN_PROCESS": in_process}
    subprocess.run([*command, "--runs", "200", "--steps", "3", "--no-rate"], cwd=tmp_path, env=environment, check=True)
    assert len(set((tmp_path / "log.txt").read_text().split())) == 200


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(tmp_path, alone):
    from distributed import Client, LocalCluster

    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**local) as cluster, Client(cluster, set_as_default=False) as client:
        victim, killed = min(client.run(os.getpid).values()), []

        def kill_midway(stage, done, total):
            if stage == "Runs" and not killed:
                killed.append(done)
                os.kill(victim, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

        assert summary(tmp_path, scheduler=cluster.scheduler_address, on_progress=kill_midway) == alone
        assert killed[0] < STUDY["runs"]
        assert sum(client.run_on_scheduler(lambda dask_scheduler: [dask_scheduler.n_tasks])) >= 5


def test_runs_are_added_until_the_precision_is_reached():
    options = STUDY | {"runs": 100, "workers": 1, "information": False}
    result = trackeval.compare("example5", "gpb2", precision="rmse.position=1%", **options)
    low, high = result.measure("gpb2", "rmse.position").interval()
    assert 0.005 < (high - low) / (high + low) <= 0.01
    assert "was reached" in result.record.notes[-1]
    capped = trackeval.compare("example5", "gpb2", precision="rmse.position=0.01%", max_runs=300, **options)
    assert capped.record.runs == 300
    assert "NOT reached" in capped.record.notes[-1]


def test_a_fault_in_the_compiled_filter_stops_the_study_before_its_runs(monkeypatch):
    from trackeval.trackers import compiled

    monkeypatch.setattr(compiled, "logarithms", lambda chances: np.log(chances) * 1.0001)
    for options in ({"runs": 10**6}, {"runs": 100, "precision": "rmse=0.01%"}):
        with pytest.raises(CrossCheckError, match="imm and the same filter on filterpy disagree"):
            trackeval.compare("example5", "imm", steps=10, workers=1, on_progress=interrupt_after(0), **options)


def test_further_work_beside_a_brief_study_changes_no_number(tmp_path):
    options = {"runs": 150, "steps": 12, "rate": True, "optimum": False}
    assert summary(tmp_path, "gpb2", workers=3, **options) == summary(tmp_path, "gpb2", workers=1, **options)


def test_a_cross_check_is_repeated_only_if_something_has_changed(tmp_path, monkeypatch):
    from trackeval.trackers import compiled
    from trackeval.trackers.families import multiple_model

    monkeypatch.setattr(checks, "cache_folder", lambda: tmp_path)
    made = counting(monkeypatch, multiple_model, "cross_check")

    def checked(filter="imm", **changes):
        made.clear()
        options = {"runs": 1, "steps": 5, "information": False, "optimum": False, "workers": 1}
        return trackeval.compare("example5", filter, **options | changes).record.cross_checks, bool(made)

    first, repeated = checked()
    assert repeated and len(first) == 2
    assert checked() == (first, False)
    assert [each.filter for each in checked({"mine": "imm"})[0]] == ["mine", "mine"]
    assert checked(seed=2) == (first, False)
    assert checked(parameters={"stay": 0.7})[1] and checked("gpb1")[1]
    assert checked({"imm": {"family": "imm", "set": {"stay": 0.8}}})[1]
    for file in tmp_path.glob("cross-checks/*"):
        file.write_text("{")
    assert checked() == (first, True)
    with monkeypatch.context() as patch:
        patch.setattr(checks, "installation", lambda: "after an upgrade")
        assert checked()[1]

    monkeypatch.setattr(compiled, "logarithms", lambda chances: np.log(chances) * 1.0001)
    for _ in range(2):  # the pass is no excuse, and the failure is not remembered as one
        with pytest.raises(CrossCheckError):
            checked()


def test_work_beside_the_caller_stops_when_the_caller_does():
    begun = []
    with pytest.raises(KeyboardInterrupt), threads.using(2):
        threads.beside(partial(threads.each, slowly(begun), range(10_000)))
        while not begun:
            time.sleep(0.001)
        raise KeyboardInterrupt
    assert len(begun) < 10_000


@pytest.mark.parametrize("count", [1, 2, 5])
def test_tasks_of_tasks_come_back_in_order_and_so_does_the_first_error(count):
    def row(first):
        return threads.each(lambda second: time.sleep(1e-4) or first / second, range(1, 9))

    with threads.using(count):
        job = threads.beside(partial(threads.each, row, range(6)))
        assert threads.each(row, range(6)) == job() == [[a / b for b in range(1, 9)] for a in range(6)]
        with pytest.raises(ValueError, match="'b'"):
            threads.each(int, "1b2c")


def slowly(begun):
    return lambda number: begun.append(number) or time.sleep(0.005)


def test_batches_added_up_on_the_worker_give_the_same_measures(monkeypatch):
    options = STUDY | {"steps": 2, "information": False, "optimum": False, "workers": 1}
    singly = trackeval.compare("example5", "imm", **options).summary
    monkeypatch.setattr(streaming, "_TASKS", 1)
    monkeypatch.setattr(streaming, "_MOST_TOGETHER", 3)
    tasks = counting(monkeypatch, streaming, "_later_batches")
    together = trackeval.compare("example5", "imm", **options).summary
    assert [len(batches) for *_, batches in tasks] == [3, 1]
    np.testing.assert_allclose(*(each[["value", "low", "high"]] for each in (together, singly)), rtol=1e-9, atol=1e-12)


def test_the_processes_that_compile_reach_every_loop():
    from trackeval.kernels.entropy import tree
    from trackeval.metrics import loops
    from trackeval.metrics.classification import counting as modes
    from trackeval.metrics.information import mixture
    from trackeval.study import compiling

    with pytest.MonkeyPatch.context() as patch:
        names = ("normalise", "add_rows", "add_lengths", "credibility_ratios", "add_innovations")
        places = [
            *((loops, name) for name in names),
            (modes, "count"),
            (tree, "code"),
            (mixture, "expect_and_maximise"),
        ]
        calls = [counting(patch, *place) for place in places]
        compiling._measures(information=True)
    assert all(calls)
