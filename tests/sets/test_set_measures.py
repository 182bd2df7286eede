from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
import set_oracles as oracles
from scipy.signal import lfilter
from set_oracles import as_tracks, scattered, tracked

from trackeval import information
from trackeval.data import Block
from trackeval.errors import InputError
from trackeval.metrics import scoring
from trackeval.metrics.sets import trajectory
from trackeval.metrics.sets.settings import SetSettings
from trackeval.metrics.values import Layout, Measure

LAYOUT = Layout(state=("x", "y"))


def scores_of(targets, tracks, sets, size=10_000, layout=LAYOUT):
    settings = scoring.Settings(layout=layout, runs=targets.runs, steps=targets.steps, sets=sets)
    times, parts = np.arange(1.0 * targets.steps), [slice(at, at + size) for at in range(0, targets.runs, size)]
    blocks = [(Block.of_targets(part.start, times, targets.part(part)), {"a": tracks.part(part)}) for part in parts]
    return scoring.score_blocks(settings, blocks).filters["a"]


def values(truth, tracks, *options):
    measures = scores_of(as_tracks(truth), as_tracks(tracks), SetSettings.of(*options)).measures
    return {name: measure.value for name, measure in measures.items()}


def still(*places, frames=12):
    return np.tile(np.array([[x, 0.0] for x in places]), (frames, 1, 1))


def test_gospa_ospa_and_ospa2_equal_a_brute_force():
    rng = np.random.default_rng(1)
    for _ in range(40):
        truth, tracks = (scattered(rng, 5, rng.integers(1, 6)) for _ in "ab")
        c, p = rng.uniform(1, 9), rng.choice([1, 2, 3.5])
        found = values(truth, tracks, c, p)
        by_frame = [oracles.gospa_and_ospa(a, b, c, p) for a, b in zip(truth, tracks, strict=True)]
        assert [found["gospa"], found["ospa"]] == pytest.approx(np.mean(by_frame, axis=0) ** (1 / p))
        assert found["ospa2"] == pytest.approx(oracles.ospa2(truth, tracks, c, p) ** (1 / p))


@pytest.mark.parametrize("p", [1, 2])
def test_gospa_and_its_parts_equal_stone_soups(p):
    from stonesoup.metricgenerator.ospametric import GOSPAMetric
    from stonesoup.types.state import State

    truth, tracks = (scattered(np.random.default_rng(seed), 20, 9, side=15, present=0.85) for seed in (2, 3))
    curves = scores_of(as_tracks(truth), as_tracks(tracks), SetSettings.of(4, p)).curves
    for k, frame in enumerate(zip(tracks, truth, strict=True)):
        states = [[State(x, datetime(2020, 1, 1)) for x in each if not np.isnan(x[0])] for each in frame]
        theirs = GOSPAMetric(c=4, p=p).compute_gospa_metric(*states)[0].value
        assert curves["gospa"].value[k] == pytest.approx(theirs["distance"])
        for part in ("localisation", "missed", "false"):
            assert curves[f"gospa.{part}"].value[k] == pytest.approx(theirs[part])


def test_trajectory_gospa_equals_its_whole_linear_programme(monkeypatch):
    rng, rounds, settle = np.random.default_rng(4), [], trajectory._settle
    monkeypatch.setattr(trajectory, "_settle", lambda *arguments: rounds.append(1) or settle(*arguments))
    for trial in range(30):
        truth, tracks = (scattered(rng, 8, 4), scattered(rng, 8, 5)) if trial % 2 else tracked(rng, 30, 4, side=8)
        c, p, gamma = rng.uniform(2, 8), rng.choice([1, 2]), rng.choice([0.3, 2, 5, 100])
        whole = oracles.whole_programme(truth, tracks, c, p, gamma)
        assert values(truth, tracks, c, p, gamma)["tgospa"] ** p * len(truth) == pytest.approx(whole, rel=1e-9)
    assert len(rounds) > 30  # some disputes grew, so the prices mattered


def test_a_dispute_that_is_too_large_leaves_only_trajectory_gospa_out(monkeypatch):
    monkeypatch.setattr(trajectory, "LARGEST_DISPUTE", 3)
    found = scores_of(as_tracks(still(0, 1)), as_tracks(still(0.4)), SetSettings.of(5)).measures
    assert np.isnan(found["tgospa"].value) and "cut-off" in found["tgospa"].note
    assert found["gospa"].value == pytest.approx((0.4**2 + 12.5) ** 0.5)


def test_clear_mot_and_idf1_equal_motmetrics():
    import motmetrics

    rng, names = np.random.default_rng(5), {"id_switches": "num_switches", "fragmentations": "num_fragmentations"}
    names |= {name: name for name in ("mota", "motp", "idf1")}
    for trial in range(16):
        truth, tracks = (scattered(rng, 15, 5), scattered(rng, 15, 6)) if trial % 2 else tracked(rng, 40, 6, side=12)
        events = motmetrics.MOTAccumulator(auto_id=True)
        for a, b, distance in zip(truth, tracks, oracles.distances(truth, tracks), strict=True):
            rows, columns = (np.flatnonzero(~np.isnan(each[:, 0])) for each in (a, b))
            events.update(rows, columns, np.where(distance <= 3, distance, np.nan)[np.ix_(rows, columns)])
        theirs, ours = motmetrics.metrics.create().compute(events, metrics=[*names.values()]), values(truth, tracks, 3)
        assert [ours[name] for name in names] == pytest.approx([theirs[name].item() for name in names.values()])


def test_the_distances_are_metrics():
    rng = np.random.default_rng(6)
    for _ in range(12):
        a, b, c = (scattered(rng, 5, rng.integers(1, 5), present=0.7) for _ in "abc")
        options = rng.uniform(2, 6), rng.choice([1, 2]), rng.uniform(1, 6)
        aa, ab, ba, bc, ac = (values(*pair, *options) for pair in ((a, a[:, ::-1]), (a, b), (b, a), (b, c), (a, c)))
        for name in ("gospa", "ospa", "ospa2", "tgospa"):
            assert aa[name] == 0 < ab[name] == pytest.approx(ba[name])
            assert ac[name] <= ab[name] + bc[name] + 1e-12
        assert ab["tgospa"] >= ab["gospa"] - 1e-12


def test_the_picture_the_delay_and_false_tracks():
    truth, tracks = still(0, 100, 200), still(0, 1, 100, 500)
    tracks[:3, 2] = np.nan
    found = values(truth, tracks, 5)
    assert found["completeness"] == pytest.approx(21 / 36)
    assert found["spuriousness"] == pytest.approx(12 / 45)
    assert found["ambiguity"] == pytest.approx(33 / 21)
    assert found["start_delay"] == pytest.approx((0 + 3 + 12) / 3)  # one that is never tracked waits all its life
    assert found["false_tracks"] == pytest.approx(2)


def spoiled(fault):
    tracks = still(0, 100, 200, np.nan)
    match fault:
        case "swap":
            tracks[6:, [0, 1]] = tracks[6:, [1, 0]]
        case "break":
            tracks[6:, [0, 3]] = tracks[6:, [3, 0]]
        case "misses":
            tracks[6:, 0] = np.nan
        case "a missed target":
            tracks[:, 0] = np.nan
        case "a false track":
            tracks[:, 3] = 500
    return tracks


@pytest.mark.parametrize("fault", ["swap", "break", "misses", "a missed target", "a false track"])
def test_the_identity_score_falls_with_each_fault(fault):
    truth, tracks = still(0, 100, 200), spoiled(fault)
    perfect, found = values(truth, spoiled("none"), 5), values(truth, tracks, 5)
    assert (perfect["identity_score"], perfect["identity_mi"]) == pytest.approx((1, np.log2(3)))
    assert 0 < found["identity_score"] < 0.9

    near = oracles.distances(truth, tracks) < 5
    false = np.nonzero(~near.any(axis=1) & ~np.isnan(tracks[..., 0]))[1]
    true = [f"target {i}" for _ in truth for i in range(3)] + ["false"] * len(false)
    called = [f"track {j}" for j in (*np.where(near.any(axis=2), near.argmax(axis=2), -1).ravel(), *false)]
    assert found["identity_mi"] == pytest.approx(information.of_labels(true, called).mi.value)


def test_measures_on_the_matches_know_a_covariance_that_is_four_times_too_small():
    rng = np.random.default_rng(7)
    truth = np.tile(still(0, 100, 200, frames=4), (500, 1, 1, 1))
    targets, tracks = as_tracks(*truth), as_tracks(*(truth + rng.normal(0, 2, truth.shape)))
    errors, rows = tracks.mean - targets.mean, len(targets.mean)
    wrong = rng.random(rows) < 0.25
    targets = replace(targets, modes=("cv", "turn"), mode_probabilities=np.tile([1.0, 0.0], (rows, 1)))
    chances = np.where(wrong[:, None], [0.7, 0.3], [0.3, 0.7])
    tracks = replace(
        tracks, modes=("turn", "cv"), mode_probabilities=chances, covariance=np.tile(np.eye(2), (rows, 1, 1))
    )
    found = scores_of(targets, tracks, SetSettings.of(30)).measures
    assert found["matched_rmse"].value == pytest.approx(np.sqrt(2 * np.mean(errors**2)))
    assert found["matched_anees"].value == pytest.approx(np.mean(errors**2))
    assert found["matched_nci"].value == pytest.approx(10 * np.log10(4), abs=0.15)
    assert found["matched_mode_error"].value == pytest.approx(wrong.mean())


def test_runs_are_scored_apart_however_they_are_cut_into_blocks():
    rng = np.random.default_rng(8)
    runs = [tracked(rng, 12, 4, side=10) for _ in range(7)]
    targets, tracks = (as_tracks(*side) for side in zip(*runs, strict=True))
    whole, cut = (scores_of(targets, tracks, SetSettings.of(4), size).measures for size in (7, 3))
    for name, measure in whole.items():
        assert np.array_equal(
            [measure.value, *measure.left_out], [cut[name].value, *cut[name].left_out], equal_nan=True
        )
    alone = [values(*run, 4) for run in runs]
    for name, power in (("gospa", 2), ("tgospa", 2), ("ospa2", 2), ("id_switches", 1), ("false_tracks", 1)):
        assert whole[name].value ** power == pytest.approx(np.mean([each[name] ** power for each in alone]))
    switches = [each["id_switches"] for each in alone]
    assert whole["id_switches"].error() == pytest.approx(np.std(switches, ddof=1) / np.sqrt(7))


def test_intervals_from_blocks_of_time_allow_for_their_correlation():
    noise = np.random.default_rng(9).normal(size=(400, 500))
    blocks = lfilter([1], [1, -np.exp(-1 / 20)], noise)[:, 100:].reshape(400, 20, 20).mean(axis=2)
    covered = {}
    for serial in (False, True):
        measures = [Measure(value=x.mean(), left_out=(x.sum() - x) / 19, serial=serial) for x in blocks]
        covered[serial] = np.mean([measure.p() > 0.05 for measure in measures])
    assert covered[False] < 0.82 and covered[True] > 0.9


def test_one_identity_twice_in_a_frame_is_refused():
    tracks = as_tracks(still(0, 1))
    with pytest.raises(InputError, match="twice at step 1"):
        scores_of(tracks, replace(tracks, id=0 * tracks.id), SetSettings.of(5))


@pytest.mark.parametrize("period", [2 * np.pi * 20, 360])
def test_no_measure_depends_on_where_an_angle_wraps(period):
    scene, sets = tracked(np.random.default_rng(5), 30, 6), SetSettings.of(5)
    turned = [each.copy() for each in scene]
    for each in turned:
        each[..., 0] = (each[..., 0] - np.nanmedian(scene[0][:, 0, 0])) % period
    found = scores_of(*map(as_tracks, turned), sets, layout=Layout(state=("x", "y"), angles={"x": period})).measures
    assert {name: each.value for name, each in found.items()} == pytest.approx(values(*scene, 5), nan_ok=True)
