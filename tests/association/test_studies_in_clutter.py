"""The presets, the commands and users' trackers, in clutter and with many targets."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import tomli_w
from scenes import SQUARE, assert_same_tracks, many, scans_of, scene

import trackeval
from trackeval.metrics.catalogue import describe
from trackeval.presets import FILTERS

EXAMPLES = FILTERS / "examples"
QUICK = {"cross_check": False, "workers": 1}
BUILT_IN = ["gnn", "jpda", "gmphd", "pmbm", "tomht"]
RADAR = {"model": "range-bearing", "sigma": [1, 0.02], "at": [60, 0], "detection": 0.8}
RADAR |= {"clutter": {"rate": 2, "region": [[40, 80], [2.8, 3.5]]}}  # across the bearing of ±π


def values(result, metric):
    return {label: scores.measures[metric].value for label, scores in result.record.filters.items()}


@pytest.mark.parametrize(("detection", "published"), [(0.98, 0.285), (0.9, 0.409), (0.7, 0.742)])
def test_vo_and_ma_s_errors_in_the_count(detection, published):
    result = trackeval.compare("vo-ma", ["gmphd"], 250, parameters={"sensor.detection": detection}, **QUICK)
    assert values(result, "count_error")["gmphd"] == pytest.approx(published, rel=0.05)


def test_coalescence_gives_what_the_authors_code_gives():
    result = trackeval.compare("coalescence", ["gmphd", "pmbm"], 50, **QUICK)
    assert values(result, "gospa") == pytest.approx({"gmphd": 5.63, "pmbm": 2.97}, rel=0.05)


def test_one_target_keeps_its_measures():
    result = trackeval.compare("pda-clutter", runs=400, steps=20, parameters={"sensor.clutter.rate": 150}, workers=1)
    assert values(result, "rmse")["pda"] < values(result, "rmse")["nn"] and 0.9 < values(result, "anees")["pda"] < 1.2
    assert all(np.isfinite(values(result, name)["pda"]) for name in ("mi", "beta", "nci", "track_loss"))
    assert [(each.filter, each.disagreement < 1e-9) for each in result.record.cross_checks] == [("pda", True)]


@pytest.mark.parametrize("tracker", ["gnn", "jpda", "gmphd", {"family": "gmphd", "extract": "count", "components": 9}])
def test_stone_soup_gives_the_same_tracks(tracker):
    scenario, keys = many(rate=2, steps=6), tracker if isinstance(tracker, dict) else {"family": tracker}
    scans = trackeval.simulate(scenario, runs=2).scans
    ours, theirs = (trackeval.track(scenario, scans, keys | {"backend": each}) for each in ("compiled", "stonesoup"))
    assert len(ours.mean) > 10
    assert_same_tracks(ours, theirs)


@pytest.mark.parametrize("family", ["kf-pda", "gnn", "jpda", "gmphd"])
def test_the_cross_check_bears_likelihoods_that_underflow(family):
    sensor = {"model": "position", "sigma": 1, "clutter": {"rate": 2, "region": [[-500, 500]] * 2}}
    one = family == "kf-pda"
    keys = {"family": "kf", "association": "pda"} if one else {"family": family}
    scenario = (scene if one else many)(sensor=sensor, steps=4)
    (check,) = trackeval.compare(scenario, [keys | {"gate": 1}], 2, rate=False, workers=1).record.cross_checks
    assert check.disagreement < 1e-8


def test_the_cross_check_covers_two_sensors_and_bearings():
    camera = {"model": "position", "sigma": 1, "detection": 0.6, "clutter": {"rate": 1, "region": SQUARE}}
    checks = trackeval.compare(many(sensors=[RADAR, camera], steps=4), BUILT_IN, 2, workers=1).record.cross_checks
    assert [(each.filter, each.disagreement < 1e-8) for each in checks] == [(name, True) for name in BUILT_IN[:3]]


@pytest.mark.parametrize("tracker", BUILT_IN)
def test_a_run_is_tracked_the_same_in_any_block(tracker):
    scenario = many(rate=6)
    scans = trackeval.simulate(scenario, runs=20).scans
    together, alone = (
        trackeval.track(scenario, scans, tracker).part(slice(17, 18)),
        trackeval.track(scenario, scans[17:18], tracker),
    )
    for name in ("offsets", "id", "mean", "covariance", "capped"):
        np.testing.assert_array_equal(getattr(together, name), getattr(alone, name))


@pytest.mark.parametrize("tracker", BUILT_IN)
@pytest.mark.parametrize("rate", [0, 3])
def test_empty_scans_give_no_tracks(tracker, rate):
    found = trackeval.track(many(rate=rate), scans_of([[], [], [[1e6, 0]], []]), tracker)
    assert not len(found.mean) and not found.failures


@pytest.mark.parametrize("tracker", BUILT_IN)
def test_a_rare_birth_is_found(tracker):
    scans = scans_of([[[0, 0]]] * 12)
    found = trackeval.track(many(targets={"births": [{"rate": 1e-8}]}), scans, tracker)
    assert np.diff(found.offsets)[-1] == 1


@pytest.mark.parametrize("tracker", BUILT_IN)
def test_a_rare_birth_that_is_missed_at_first_is_found(tracker):
    """By the second scan it has left the place of birth."""
    birth = {"rate": 1e-5, "mean": [0, 20, 0, 0], "variances": [1, 0.1, 1, 0.1]}
    scans = scans_of([[], *([[20 * k, 0]] for k in range(1, 5))])
    found = trackeval.track(many(rate=0, targets={"births": [birth]}), scans, tracker)
    assert np.diff(found.offsets).tolist() == [0, 1, 1, 1, 1]


def test_the_workers_change_nothing():
    filters = [*BUILT_IN, EXAMPLES / "gnn_class.py:GNN"]
    for chosen, runs in ((filters[:-1], 260), (filters[-2:], 60)):
        one, two = (trackeval.compare(many(steps=5), chosen, runs, cross_check=False, workers=n) for n in (1, 2))
        pd.testing.assert_frame_equal(
            *(each.summary.query("metric != 'seconds_per_step'") for each in (one, two)), check_exact=True
        )


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"family": "jpda", "exact": 1}, "`exact`"), ({"family": "gmphd", "components": 3}, "`components`"),
     ({"family": "pmbm", "hypotheses": 2}, "`hypotheses`"), ({"family": "tomht", "hypotheses": 2}, "`hypotheses`")],
)  # fmt: skip
def test_a_limit_that_is_reached_is_reported(keys, said):
    (scores,) = trackeval.compare(many(), [keys], 5, **QUICK).record.filters.values()
    assert scores.measures["capped_scans"].value > 0.2 and any(said in each for each in scores.notices)


def test_a_limit_that_is_always_reached_is_told_in_plain_numbers():
    scenario = many(targets={"survival": 1, "known": [{}] * 4}, steps=2)
    result = trackeval.compare(scenario, [{"family": "jpda", "exact": 1}], 2, workers=1)
    (scores,), (check,) = result.record.filters.values(), result.record.cross_checks
    assert any(each.startswith("In 100% of") for each in scores.notices) and "approximated" in check.note


@pytest.mark.parametrize(
    ("variance", "tracker", "told"), [(2500, "gnn", True), (2500, "gnn-ukf", False), (9, "gnn", False)]
)
def test_a_birth_too_wide_for_the_ekf_is_told(variance, tracker, told):
    scenario = many(sensor=RADAR, prior={"variances": [variance, 1, variance, 1]}, steps=2)
    (scores,) = trackeval.compare(scenario, [tracker], 2, **QUICK).record.filters.values()
    assert any("far from linear" in each for each in scores.notices) == told


def test_sweep_and_tune_reach_a_tracker_s_parameters():
    swept = trackeval.sweep(many(), "confirm", [0.1, 0.5, 0.99], ["jpda"], runs=40, **QUICK)
    false, missed = ([values(each, f"gospa.{part}")["jpda"] for each in swept.results] for part in ("false", "missed"))
    assert false[0] > false[1] > false[2] and missed[0] < missed[1] < missed[2]
    tuning = trackeval.tune(many(steps=5), "confirm", {"family": "gnn", "confirm": 0.95}, folds=2, runs=30, workers=1)
    assert tuning.metric == "gospa" and 0 < tuning.parameters["confirm"] < 0.9 and tuning.difference.value < 0


def test_files_give_what_a_study_gives(cli, tmp_path):
    (tmp_path / "scene.toml").write_text(tomli_w.dumps(many(0.6, rate=0.5).document()))  # with empty scans
    assert cli("simulate", "scene.toml", "--runs", 12, "--out", "data").status == 0
    assert list(pd.read_csv("data/measurements.csv")) == ["run", "step", "time", "zx", "zy"]
    assert cli("track", "scene.toml", "data/measurements.csv", "--filter", "pmbm", "--out", "pmbm.csv").status == 0
    scored = trackeval.score("data/truth.csv", "pmbm.csv", scenario="scene.toml")
    direct = trackeval.compare("scene.toml", ["pmbm"], 12, **QUICK)
    for metric in ("gospa", "tgospa", "idf1", "matched_anees"):
        assert values(scored, metric) == pytest.approx(values(direct, metric), rel=1e-9)

    block = trackeval.simulate("scene.toml", runs=12)
    in_memory = trackeval.score(block, {"pmbm": trackeval.track("scene.toml", block.scans, "pmbm")}, cutoff=8)
    assert values(in_memory, "tgospa") == pytest.approx(values(direct, "tgospa"), rel=1e-9)

    direct.save("result")
    assert cli("replay", "result", "--run", 7, "--out", "replayed").status == 0
    whole = pd.read_csv("pmbm.csv").query("run == 7").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("replayed/pmbm.csv"), whole, check_dtype=False)
    assert 'id="player"' in (tmp_path / "replayed" / "replay.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("lacking", ["step", "time"])
def test_a_file_with_steps_or_times_alone_follows_uneven_steps(cli, tmp_path, lacking):
    (tmp_path / "scene.toml").write_text(tomli_w.dumps(many(dt=[1, 1, 3]).document()))
    assert cli("simulate", "scene.toml", "--runs", 2, "--out", "data").status == 0
    pd.read_csv("data/measurements.csv", dtype=str).drop(columns=lacking).to_csv("less.csv", index=False)
    for given, out in (("data/measurements.csv", "right.csv"), ("less.csv", "found.csv")):
        assert cli("track", "scene.toml", given, "--filter", "gnn", "--out", out).status == 0
    pd.testing.assert_frame_equal(pd.read_csv("found.csv"), pd.read_csv("right.csv"))


def test_the_examples_track_many_targets():
    starts = [{"start": [x, 0, y, 0]} for x, y in ((-8, -8), (8, 8))]
    scenario = many(0.99, 0.5, truth={"targets": starts}, steps=12)
    names = {"class": "gnn_class.py:GNN", "program": "gnn_program.toml", "soup": "gnn_stonesoup.py:tracker"}
    result = trackeval.compare(scenario, {k: EXAMPLES / v for k, v in names.items()}, 4, window="after:6", **QUICK)
    assert values(result, "tgospa")["class"] == pytest.approx(values(result, "tgospa")["program"])
    assert min(values(result, "idf1").values()) > 0.9 and not any(values(result, "failed_runs").values())
    assert not any(scores.looks_ahead for scores in result.record.filters.values())


class Nearest:
    def __init__(self, x0):
        self.x = x0

    def update(self, scan):
        if len(scan):
            self.x[::2] = scan[np.linalg.norm(scan - self.x[::2], axis=1).argmin()]


def test_a_class_for_one_target_is_given_each_scan():
    found = trackeval.track(scene(), scans_of([[[5, 5], [1, 0]], [], [[2, 0], [9, 9]]]), Nearest)
    assert found.mean[0, :, 0].tolist() == [1, 1, 2]


def clairvoyant(scans):
    frame = scans.frames()
    later = frame % scans.steps > 0
    return trackeval.Tracks.of_rows(
        len(scans), scans.steps, frame[later] - 1, mean=np.repeat(scans.z[later], 2, axis=1)
    )


class Faulty:
    def update(self, scan):
        return {1: ([0.0] * 4, -np.eye(4))}


def test_looking_ahead_and_impossible_tracks_are_caught():
    with pytest.warns(RuntimeWarning, match="step 1: the covariance"):
        scores = trackeval.compare(many(), [clairvoyant, Faulty], 3, **QUICK).record.filters
    assert scores["clairvoyant"].looks_ahead


@pytest.mark.parametrize(
    ("scenario", "tracker", "said"),
    [("vo-ma", "kf", "has many targets"), ("pda-clutter", "imm", "has clutter"), ("pda-clutter", "jpda", "imm-pda"),
     ("maneuvering-targets", "gnn", "imm-gnn"), ("vo-ma", "pmbm@stonesoup", "only pda, gnn, jpda and gmphd")],
)  # fmt: skip
def test_a_tracker_that_does_not_suit_is_refused(scenario, tracker, said):
    with pytest.raises(trackeval.InputError, match=said):
        trackeval.compare(scenario, [tracker], 2)


def test_scans_that_do_not_fit_are_refused():
    with pytest.raises(trackeval.InputError, match="from 0 to 5"):
        trackeval.Scans.of_rows(2, 3, [6], [[0, 0]])
    with pytest.raises(trackeval.InputError, match="all the components"):
        trackeval.Scans.of_rows(2, 3, [0], [[np.nan, 0]])
    with pytest.raises(trackeval.InputError, match=r"sensors=\[0, 0, 1, 1\]"):
        trackeval.track(
            many(sensors=[RADAR, {"model": "position", "sigma": 1}]), trackeval.Scans.of_rows(1, 1, [0], [[1] * 4])
        )


def test_an_interrupted_study_of_a_user_s_tracker_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("trackeval.study.checkpoints.QUIET_SECONDS", 0)
    study = partial(trackeval.compare, many(steps=4), [EXAMPLES / "gnn_class.py:GNN"], 60, **QUICK)

    def interrupt(stage, done, total):
        if stage == "Runs" and done >= 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study(checkpoints=tmp_path / "saved", on_progress=interrupt)
    assert any((tmp_path / "saved").rglob("runs-*"))
    assert values(study(checkpoints=tmp_path / "saved"), "tgospa") == values(study(), "tgospa")


def test_distances_are_on_the_position_however_its_group_is_spelt():
    units = {"x": "m", "y": "m", "vx": "m/s", "vy": "m/s"}
    usual, capital = (
        trackeval.compare(many(groups={name: ["x", "y"]}, units=units), "gnn", runs=3, cross_check=False, workers=1)
        for name in ("position", "Position")
    )
    assert capital.measure("gnn", "gospa").value == usual.measure("gnn", "gospa").value
    assert describe("gospa", capital.record.layout).unit == "m"


class Fragile:
    def __init__(self, rng):
        self.fails = rng.random() < 0.5

    def update(self, scan):
        assert not self.fails
        return {}


def test_the_report_says_that_a_failed_run_misses_its_targets(tmp_path):
    trackeval.compare(many(steps=3), [Fragile], 6, **QUICK).report(tmp_path)
    for name in ("methods.tex", "report.html"):
        assert "In a failed run every target counts as missed" in (tmp_path / name).read_text(encoding="utf-8")


def test_tracks_are_made_from_lists_and_refused_if_they_do_not_fit():
    found = trackeval.Tracks.of_rows(1, 2, [1, 0], mean=[[1, 1], [0, 0]], id=[4, 3])
    assert (found.mean.tolist(), found.id.tolist()) == ([[0, 0], [1, 1]], [3, 4])
    with pytest.raises(trackeval.InputError, match="from 0 to 1"):
        trackeval.Tracks.of_rows(1, 2, [1, 2], mean=np.zeros((2, 2)))
    with pytest.raises(trackeval.InputError, match="mean needs a row for each of the 2"):
        trackeval.Tracks.of_rows(1, 2, [0, 1], mean=np.zeros((3, 2)))


@pytest.mark.parametrize("tracker", ["nn", "pda", "gnn", "jpda", "pmbm", "tomht"])
def test_the_default_gate_holds_a_detection_that_is_surely_the_target_s(tracker):
    keys = {"steps": 1, "prior": {"variances": [1, 0, 1, 0]}}
    scenario = scene(1, 0.01, **keys) if tracker in ("nn", "pda") else many(1, 0.01, targets={"known": [{}]}, **keys)
    found = trackeval.track(scenario, scans_of([[[7, 0]]]), tracker)  # 4.9 deviations off
    assert found.mean.ravel()[0] == pytest.approx(3.5, abs=0.1)


def test_pda_s_default_gate_costs_it_nothing():
    scenario, scans = scene(steps=1, prior={"variances": [1, 0, 1, 0]}), scans_of([[[6.5, 0]]])
    gated, whole = (
        trackeval.track(scenario, scans, each).mean
        for each in ("pda", {"family": "kf", "association": "pda", "gate": 1})
    )
    assert whole.any() and gated == pytest.approx(whole, rel=1e-5)
