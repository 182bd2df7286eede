"""Containers, coverage jobs and things that go wrong inside."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import trackeval
from trackeval import cache
from trackeval.cli import list as list_command

# The tests may run as root, for whom nothing is read-only.
READ_ONLY = """
import os, sys
access, package = os.access, sys.argv[1]
os.access = lambda path, mode, **keys: not str(path).startswith(package) and access(path, mode, **keys)
import numba
from trackeval.kernels import paths
print(*{each.stats.cache_path for each in vars(paths).values() if hasattr(each, "stats")} - {None})  # None is inlined
"""


def test_a_read_only_install_without_a_home_compiles_to_a_temporary_folder(tmp_path):
    (home := tmp_path / "not a folder").touch()
    (temporary := tmp_path / "temporary").mkdir()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"HOME": str(home), "TMPDIR": str(temporary)}
    command = [sys.executable, "-c", READ_ONLY, str(Path(trackeval.__file__).parent)]
    used = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert used.stdout.startswith(str(temporary)) and not used.stderr and not list(temporary.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_code_is_never_loaded_from_a_folder_that_others_can_write_to(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path))
    monkeypatch.setenv("TRACKEVAL_CACHE_DIR", str(chosen := tmp_path / "cache"))
    assert cache.cache_folder.__wrapped__() == chosen and chosen.stat().st_mode & 0o777 == 0o700
    chosen.chmod(0o777)
    assert cache.cache_folder.__wrapped__() != chosen


UNCOMPILED = """
import numba, trackeval
from trackeval.kernels.lanes import routine

def plain(): pass
assert numba.njit(plain) is plain and routine(plain) is not plain
options = {"rate": False, "cross_check": False, "information": False, "workers": 1}
print(trackeval.compare("example5", "imm", 16, steps=3, **options).measure("imm", "rmse").value)
assert numba.njit(plain) is plain
"""


def test_numba_disable_jit_leaves_only_the_users_code_uncompiled():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    shown = subprocess.run([sys.executable, "-c", UNCOMPILED], env=environment, stdout=subprocess.PIPE, check=True)
    options = {"rate": False, "cross_check": False, "information": False, "workers": 1}
    compiled = trackeval.compare("example5", "imm", 16, steps=3, **options)
    assert float(shown.stdout) == compiled.measure("imm", "rmse").value


def test_the_ci_recipe_names_its_shell():
    """Without it, a Windows runner takes PowerShell, where $GITHUB_STEP_SUMMARY is empty."""
    page = (Path(__file__).parents[2] / "docs" / "gate.md").read_text(encoding="utf-8")
    assert '"$GITHUB_STEP_SUMMARY"\n  shell: bash' in page


@pytest.mark.parametrize("error, status", [(KeyError("x"), 5), (EOFError(), 5), (BrokenPipeError(32, "closed"), 2)])
def test_no_error_of_ours_exits_as_a_regression(cli, monkeypatch, error, status):
    def command():
        raise error

    monkeypatch.setattr(list_command, "command", command)
    outcome = cli("list")
    assert outcome.status == status and "error: " in outcome.err


@pytest.mark.parametrize("fault", ["raise ValueError('too far')", "os._exit(3)"])
def test_replay_shows_the_estimates_from_before_a_crash(cli, fault):
    Path("mine.py").write_text(
        "import os\nclass Mine:\n    def update(self, z, time):\n"
        f"        if time == 4: {fault}\n        return [time, 0]\n"
    )
    with pytest.warns(RuntimeWarning, match="failed on every run"):
        filters = ["imm", "mine.py:Mine"]
        trackeval.compare("example5", filters, 1, steps=5, rate=False, cross_check=False, workers=1).save("result")
    outcome = cli("replay", "result", "--run", 0, "--out", "run", "--run-code")
    assert outcome.status == 0 and "up to step 3 are shown" in outcome.out + outcome.err
    assert pd.read_csv("run/mine.csv").x.dropna().tolist() == [1, 2, 3]
