import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import trackeval
from trackeval.results.gate import baseline, formats

pytest_plugins = ["pytester"]

RUNS, STEPS = 400, 12
QUICK = {"rate": False, "cross_check": False, "workers": 1, "information": False, "steps": STEPS}
BLOCK = trackeval.simulate("example5", RUNS, steps=STEPS)


@cache
def estimates():
    return trackeval.track("example5", BLOCK.measurements)


def on_every_array(change):
    names = ("mean", "covariance", "mode_probabilities")
    return replace(estimates(), **{name: change(getattr(estimates(), name)) for name in names})


def with_mean(where, value):
    mean = estimates().mean.copy()
    mean[where] += value
    return replace(estimates(), mean=mean)


CHANGES = {
    "same": estimates,
    "float32": lambda: on_every_array(lambda array: array.astype(np.float32).astype(float)),
    "halved covariance": lambda: replace(estimates(), covariance=estimates().covariance / 2),
    "late": lambda: on_every_array(lambda array: np.concatenate([array[:, :1], array[:, :-1]], axis=1)),
    "first tenth failed": lambda: with_mean(np.s_[:40], np.nan),
    "every tenth failed": lambda: with_mean(np.s_[::10], np.nan),
    "no covariance": lambda: replace(estimates(), covariance=None),
    "biased": lambda: with_mean(np.s_[:, 4:8, 0], 2.0),
    "one wild run": lambda: with_mean(np.s_[123, :, 1], 3000.0),
    "one bad run": lambda: with_mean(np.s_[123], 30.0),
}


@cache
def scored(change):
    return trackeval.score(BLOCK, {"ours": CHANGES[change]()}, scenario="example5")


@cache
def compared(filters=("imm",), runs=60, **options):
    return trackeval.compare("example5", filters, runs, **QUICK | options)


@pytest.fixture
def accepted(tmp_path):
    return trackeval.accept(scored("same"), tmp_path / "base").parent


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ("float32", 0, "PASS in all"),
        ("halved covariance", 1, "Regression: ours: inclination"),
        ("late", 1, "Regression: ours: rmse.position"),
        ("first tenth failed", 1, "Regression: ours: failed_runs"),
        ("every tenth failed", 1, "Regression: ours: coverage"),
        ("no covariance", 1, "and is no longer defined"),
        ("biased", 1, "Beyond the margin at steps 5-8; most at"),
        ("one wild run", 3, "Inconclusive: ours: nci"),
        ("one bad run", 3, "the worst runs are 123 "),
    ],
)
def test_default_margins_at_400_runs(cli, change, status, words):
    scored("same").save("old")
    scored(change).save("new")
    assert cli("accept", "old", "--baseline", "base").status == 0
    outcome = cli("check", "new", "--baseline", "base", "--junit", "gate.xml", "--markdown", "gate.md")
    assert outcome.status == status
    assert words in outcome.out
    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert int(suite.get("failures")) == outcome.out.count("Regression: ") + outcome.out.count("Inconclusive: ")
    assert ("PASS" in Path("gate.md").read_text()) == (status == 0)
    assert ("would settle it" in outcome.out) == (status == 3)


def test_a_gain_is_reported_and_passes(tmp_path):
    outcome = trackeval.check(scored("same"), trackeval.accept(scored("late"), tmp_path))
    assert outcome.exit_status == 0
    assert "Gain: ours: rmse.position" in repr(outcome)


def test_margins_can_be_widened_or_switched_off(accepted):
    halved = scored("halved covariance")
    assert not trackeval.check(halved, accepted)
    assert trackeval.check(halved, accepted, {"anees": "off", "nci": 4, "inclination": "3.1dB"})
    with pytest.raises(trackeval.InputError, match=r"Did you mean 'rmse\.position'"):
        trackeval.check(halved, accepted, {"rmse.positon": "2%"})


def test_a_missing_baseline_is_status_2_in_every_format(cli):
    scored("same").save("new")
    outcome = cli("check", "new", "--baseline", "nowhere", "--junit", "gate.xml", "--markdown", "gate.md")
    assert outcome.status == 2 and "no baseline" in outcome.err
    assert ElementTree.parse("gate.xml").find("testsuite").get("errors") == "1"
    assert "NOT CHECKED" in Path("gate.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"runs": 70}, "number of runs is 60 in the baseline and 70 here"),
        ({"seed": 2}, "the seed is 1"),
        ({"steps": 11}, "number of steps"),
        ({"window": "after:3"}, "window is 'all'"),
        ({"rate_axis": "length"}, "rate_axis is 'observations'"),
        ({"alpha": 2}, "alpha is 1.0"),
        ({"filters": ("gpb1", "gpb2")}, "The baseline has 'imm', but the result has only"),
    ],
)
def test_a_result_made_another_way_is_refused(tmp_path, options, cause):
    with pytest.raises(trackeval.InputError, match=cause):
        trackeval.check(compared(**options), trackeval.accept(compared(), tmp_path))


def test_another_scenario_grid_or_random_stream_is_refused(tmp_path, accepted):
    other = trackeval.compare("example5", "imm", 60, parameters={"stay": 0.8}, **QUICK)
    stream = compared().record.model_copy(deep=True)
    stream.origin.data_hash = "other"
    for result, base, cause in (
        (other, trackeval.accept(compared(), tmp_path), "differs in transition"),
        (stream, tmp_path, "the same seed gave other"),
        (trackeval.score(BLOCK, estimates(), scenario="example5", d_max=8), accepted, "the grid is"),
        (trackeval.score(replace(BLOCK, truth=BLOCK.truth + 1), estimates()), accepted, "the truth differs"),
    ):
        with pytest.raises(trackeval.InputError, match=cause):
            trackeval.check(result, base)


def test_added_renamed_and_chosen_filters(tmp_path):
    both = compared(("imm", "gpb2"))
    one, two = trackeval.accept(compared(), tmp_path / "one"), trackeval.accept(both, tmp_path / "two")
    added = trackeval.check(both, one)
    assert added and "the filters 'gpb2'" in repr(added)
    assert trackeval.check(compared(("new=imm",)), one)
    assert trackeval.check(compared(), two, filters=["imm"])


def test_a_tracker_with_no_estimates_is_no_baseline_and_a_regression(tmp_path):
    failed = trackeval.score(BLOCK, {"ours": with_mean(np.s_[:], np.nan), "other": estimates()}, scenario="example5")
    with pytest.raises(trackeval.InputError, match="'ours' has no finite error"):
        trackeval.accept(failed, tmp_path)
    assert trackeval.check(failed, trackeval.accept(scored("same"), tmp_path)).exit_status == 1


def test_labels_stay_text(tmp_path):
    result = compared(("<b>|*\x1b[2J=imm",))
    outcome = trackeval.check(result, trackeval.accept(result, tmp_path))
    assert "\x1b" not in repr(outcome)
    assert r"| \<b\>\|\* \[2J |" in formats.markdown(outcome)
    assert ElementTree.fromstring(formats.junit(outcome)).find(".//testcase").get("classname") == "trackeval.<b>|* [2J"


def test_the_stored_sample_of_format_1_still_opens():
    sample = baseline.load(Path(__file__).parent / "format-1")
    assert (sample.format, sample.runs) == (1, 4)
    assert sample.filters["tiny"]["accuracy"].value == 0.75
    again = trackeval.classify({"tiny": {"truth": [0, 0, 1, 1], "predicted": [0, 1, 1, 1]}})
    assert trackeval.check(again, Path(__file__).parent / "format-1")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: json.dumps({"format": 3, "unheard": 1}), "has format 3.*newer trackeval"),
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"value": 1.0,', '"value": NaN,'), "damaged.*coverage.value"),
    ],
)
def test_a_newer_or_damaged_baseline_is_explained(accepted, spoil, complaint):
    path = accepted / baseline.FILE
    path.write_text(spoil(path.read_text()))
    with pytest.raises(trackeval.InputError, match=complaint):
        trackeval.check(scored("same"), accepted)


def test_a_full_disk_leaves_the_old_baseline(accepted, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before, late = (accepted / baseline.FILE).read_bytes(), scored("late")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        trackeval.accept(late, accepted)
    assert [path.read_bytes() for path in accepted.iterdir()] == [before]


def test_the_plug_in_accepts_passes_and_fails(pytester):
    from trackeval.results.gate import checking  # noqa: F401  (pytester unloads what its inner runs import)

    def run(change, *options):
        scored(change).save(pytester.path / "result")
        return pytester.runpytest_inprocess("-p", "no:hypothesispytest", *options)

    pytester.makepyfile(test_ours="def test_it(trackeval_gate):\n    trackeval_gate('result')")
    run("same").stdout.fnmatch_lines(["NOT CHECKED*--trackeval-accept*", "*1 failed*"])
    run("same", "--trackeval-accept").stdout.fnmatch_lines(["trackeval: accepted*baseline.json", "*1 passed*"])
    assert (pytester.path / "baselines/test_ours/test_it/baseline.json").is_file()
    run("float32").assert_outcomes(passed=1)
    run("late").stdout.fnmatch_lines(["REGRESSION*", "*1 failed*"])
    run("one bad run").stdout.fnmatch_lines(["INCONCLUSIVE*", "*1 failed*"])


def test_the_plug_in_imports_nothing_heavy():
    code = "import sys, pytest; old = set(sys.modules); import trackeval.pytest_plugin; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    ours = {name for name in loaded if name.partition(".")[0].lstrip("_") not in sys.stdlib_module_names}
    assert ours == {"trackeval", "trackeval.pytest_plugin"}
