from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import trackeval
from trackeval import limits
from trackeval.errors import InputError
from trackeval.report.sets import conditions


def table(times, identity="target", names=(1, 2), error=0.0, seed=0):
    """Objects that move along x at one unit a second, 100 apart."""
    rng = np.random.default_rng(seed)
    rows = [(t, name, t + 0.0, 100.0 * place) for t in times for place, name in enumerate(names)]
    made = pd.DataFrame(rows, columns=["time", identity, "x", "y"])
    made[["x", "y"]] += error * rng.normal(size=(len(made), 2))
    return made


def tracks(times, **more):
    return table(times, "track", **more)


def measured(truth, estimates, cutoff=5, **options):
    record = trackeval.score(truth, estimates, cutoff=cutoff, **options).record
    [scores] = record.filters.values()
    return {name: measure.value for name, measure in scores.measures.items()} | {"frames": record.steps}


@pytest.mark.parametrize("header", ["id", "track_id", "MMSI"])
def test_identities_under_their_usual_names_and_rows_in_any_order(header):
    truth, given = table(range(20)), tracks(range(20), error=1, names=("a", "b"))
    renamed = [
        each.sample(frac=1, random_state=1).set_axis(["time", header, "x", "y"], axis=1) for each in (truth, given)
    ]
    assert measured(*renamed) == pytest.approx(measured(truth, given), nan_ok=True)


def test_the_cutoff_is_suggested_and_never_guessed():
    with pytest.raises(InputError, match=r"try --cutoff 6 "):
        trackeval.score(table(range(100)), tracks(range(100), error=1))


@pytest.mark.parametrize("options", [{"cutoff": 0}, {"cutoff": -1}, {"cutoff": np.nan}, {"order": 0.5}, {"match": 0}])
def test_bad_distances_are_refused(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}: must be"):
        measured(table(range(3)), tracks(range(3)), **options)


def test_an_identity_twice_in_a_frame_counts_once_or_is_refused():
    given = tracks(range(3))
    assert measured(table(range(3)), pd.concat([given, given[2:3]]))["gospa"] == 0
    with pytest.raises(InputError, match="rows 3 and 7: track '1' is there twice at the time 1"):
        measured(table(range(3)), pd.concat([given, given[2:3].assign(x=9)]))


def test_sets_with_no_identities_get_the_measures_that_need_none():
    truth, given = table(range(5)), tracks(range(5), error=1)
    plain, full = measured(truth, given.drop(columns="track")), measured(truth, given)
    assert "mota" not in plain and {"gospa", "ospa", "completeness", "matched_rmse"} <= plain.keys()
    assert plain == pytest.approx({name: full[name] for name in plain}, nan_ok=True)


def test_a_track_that_is_unlikely_to_exist_is_no_report():
    given = tracks(range(4), names=(1, 2, 3)).assign(existence=[0.9, 0.5, 0.2] * 4)
    assert measured(table(range(4)), given)["gospa"] == 0


def test_equal_trackers_share_the_lead_at_every_cutoff():
    given = {"a": tracks(range(9), error=1), "b": tracks(range(9), error=1), "c": tracks(range(9), error=2)}
    (said,) = conditions(trackeval.score(table(range(9)), given, cutoff=8).record)["Cut-off"]
    assert said.endswith("From 2 to 32, each of a and b has the lowest GOSPA.")


def test_a_gap_in_a_steady_clock_is_an_empty_frame():
    found = measured(table([0, 1, 2, 5, 6]), tracks([0, 1, 2, 5]))
    assert (found["frames"], found["gospa.missed"]) == (7, pytest.approx(25 / 7))
    assert measured(table([0, 1, 2.7, 5.2, 6]), tracks([0, 1, 2.7, 5.2]))["frames"] == 5


def test_uneven_scans_that_are_numbered_have_no_gaps():
    times = np.cumsum([1, 1, 3] * 5)
    truth, given = (each.assign(step=np.arange(30) // 2 + 1) for each in (table(times), tracks(times)))
    found = measured(truth, given.assign(y=given.y + 1))
    assert (found["frames"], found["gospa"]) == (15, pytest.approx(2**0.5))
    found = measured(table(np.arange(1, 25.1, 0.4)), given)
    assert (found["frames"], found["gospa.missed"]) == (15, 0)


@pytest.mark.parametrize("times", [np.arange(0.5, 60), np.arange(0, 61, 5), np.arange(0, 60.1, 0.25)])
def test_targets_are_interpolated_to_another_clock(times):
    found = measured(table(range(61)), tracks(times))
    assert (found["frames"], found["gospa"], found["mota"]) == (len(times), pytest.approx(0), 1)


def test_a_target_is_interpolated_only_within_its_life():
    truth = table(range(21)).query("target == 1 or 5 <= time <= 10 or 15 <= time")
    found = measured(truth, tracks(np.arange(0.5, 25)))
    assert (found["frames"], found["gospa.missed"], found["gospa.false"]) == (20, 0, 12.5 * 10 / 20)
    assert measured(truth, tracks(np.arange(0.5, 25)), max_gap=5)["gospa.false"] == 12.5 * 5 / 20


def test_a_tracker_on_another_clock_gains_nothing_by_silence():
    found = measured(table(range(41)), tracks([*np.arange(10.5, 20), *np.arange(25.5, 35)]))
    assert (found["frames"], found["completeness"]) == (40, 0.5)


def test_ships_that_report_at_times_of_their_own():
    rng = np.random.default_rng(3)
    ships = [table([0, *np.arange(7, 95, 7) + rng.random(13) * 3, 100], "mmsi", names=range(4)) for _ in range(4)]
    truth = pd.concat(ship[ship.mmsi == number] for number, ship in enumerate(ships))
    assert measured(truth, tracks(range(101), names=range(4)))["gospa"] == pytest.approx(0, abs=1e-9)
    with pytest.raises(InputError, match="each track has times of its own"):
        measured(table(range(101)), truth)


def test_the_rows_of_a_scan_may_be_stamped_a_moment_apart():
    late = [each.assign(time=each.time + np.tile([0, 0.004], 20)) for each in (table(range(20)), tracks(range(20)))]
    assert measured(*late)["gospa"] == measured(table(range(20)), late[1])["gospa"] == 0


def test_a_target_is_not_interpolated_across_frames_that_are_written_as_empty():
    truth = pd.concat([table(range(0, 60, 3)), pd.DataFrame({"time": range(58)})])
    assert measured(truth, tracks(range(58)))["spuriousness"] == pytest.approx(38 / 58)


@pytest.mark.parametrize("times", [range(5000, 5020), range(0, 20_000, 1000), np.arange(20) / 1000])
def test_clocks_with_another_origin_or_unit_are_refused(times):
    with pytest.raises(InputError, match="same clock, origin and unit"):
        measured(table(range(20)), tracks(times))


def test_runs_of_different_lengths_and_a_run_with_no_tracks():
    truth = pd.concat(table(range(steps)).assign(run=run) for run, steps in enumerate([10, 4, 6]))
    given = truth.query("run < 2").rename(columns={"target": "track"})
    assert measured(truth, given)["gospa.missed"] == pytest.approx(25 * 6 / 20)


def test_a_window():
    given = tracks(range(5, 20))
    assert measured(table(range(20)), given)["start_delay"] == 5
    assert measured(table(range(20)), given, window="after:5")["tgospa"] == 0


def test_longitude_and_latitude_are_scored_in_metres_however_far_apart_the_targets_are():
    truth = pd.DataFrame({"time": 0, "target": [1, 2], "lon": [0.0, 179.99999], "lat": [0.0, 60.0]})
    given = truth.assign(lon=[0.0001, -179.99981]).rename(columns={"target": "track"})
    found = measured(truth, given, cutoff=50)
    assert found["motp"] == pytest.approx((11.132 + 11.160) / 2, abs=1e-3)
    assert found["matched_rmse"] == pytest.approx(found["motp"], abs=1e-3)


def test_the_limits_are_stated(monkeypatch):
    with pytest.raises(InputError, match="frames in a run"):
        measured(table([0, 1, 2, 3, 1e9]), tracks(range(4)))
    monkeypatch.setattr(limits, "NEAR_PAIRS", 10)
    with pytest.raises(InputError, match="limit of 10 pairs"):
        measured(table(range(20)), tracks(range(20)))
    monkeypatch.setattr(limits, "OBJECTS", 1)
    with pytest.raises(InputError, match="objects in a frame: 2 is above the limit of 1"):
        measured(table(range(2)), tracks(range(2)))


def test_stone_soups_sets_score_as_their_tables_do():
    from stonesoup.types.groundtruth import GroundTruthPath, GroundTruthState
    from stonesoup.types.state import GaussianState
    from stonesoup.types.track import Track

    def states(rows, make):
        return [make([r.x, r.y], datetime(2024, 1, 1) + timedelta(seconds=r.time)) for r in rows.itertuples()]

    truth, given = table(range(8)), tracks(range(2, 8), error=1)
    paths = {GroundTruthPath(states(rows, GroundTruthState)) for _, rows in truth.groupby("target")}
    theirs = [Track(states(rows, lambda x, at: GaussianState(x, np.eye(2), at))) for _, rows in given.groupby("track")]
    right = measured(truth, given.assign(cov_x_x=1, cov_x_y=0, cov_y_y=1))
    assert right["matched_anees"] > 0
    for form in (set(theirs), theirs, {"mine": set(theirs)}):
        assert measured(paths, form, state="x,y") == pytest.approx(right, nan_ok=True)
    assert measured(paths, set(), state="x,y")["gospa"] == 5


@pytest.fixture
def recording(cli):
    table(range(200)).to_csv("truth.csv", index=False)
    tracks(range(200), error=1).to_csv("good.csv", index=False)
    poor = tracks(range(200), error=1.5, seed=1)
    poor.loc[poor.time >= 120, "track"] += 2
    poor.query("time != 119").to_csv("poor.csv", index=False)


def test_one_recording_is_reported_and_reproduced(cli, recording, tmp_path):
    done = cli("score", "truth.csv", "good.csv", "poor.csv", "--cutoff", 8, "--switch-cost", 4, "--out", "both")
    assert done.status == 0 and "good is the most accurate" in done.out and "20 blocks of time" in done.out
    verdicts = pd.read_csv("both/verdicts.csv").set_index("metric").verdict
    assert verdicts["gospa"] == "worse" and verdicts["matched_rmse"] == "not ranked"
    assert verdicts["idf1"] not in ("better", "worse")  # one break is one event, however many blocks it moves
    page = (tmp_path / "both/report.html").read_text()
    assert all(words in page for words in ("which track held each target", "tracked worst", "GOSPA at other cut-offs"))
    assert "GOSPA" in next((tmp_path / "both").glob("*.tex")).read_text()
    assert "identical" in cli("reproduce", "both", "--out", "again").out


def test_the_gate_guards_one_recording(tmp_path):
    def scored(error, seed, cutoff=8):
        return trackeval.score(table(range(2000)), tracks(range(2000), error=error, seed=seed), cutoff=cutoff)

    trackeval.accept(scored(1, 0), tmp_path)
    assert trackeval.check(scored(1, 1), tmp_path, {"gospa": "10%", "ospa": "10%", "tgospa": "10%"})
    worse = trackeval.check(scored(1.3, 1), tmp_path)
    assert not worse and "Regression: estimates: gospa" in str(worse)
    with pytest.raises(InputError, match=r"cutoff is 8\.0 in the baseline and 9\.0 here"):
        trackeval.check(scored(1, 0, cutoff=9), tmp_path)


@pytest.mark.parametrize("spelling", ["Ferry", "ferry.", "ｆｅｒｒｙ"])
def test_a_stray_spelling_of_an_identity_is_not_a_new_target(spelling):
    truth = table(range(20), names=("ferry", "tug"))
    truth.loc[4, "target"] = spelling
    with pytest.raises(InputError, match="looks like the target 'ferry'"):
        measured(truth, tracks(range(20)))


@pytest.mark.parametrize("number", ["1.200,25", "1\xa0200,25"])
def test_grouped_thousands_are_named_and_do_not_hide_the_header(tmp_path, number):
    (tmp_path / "truth.csv").write_text(f"time;target;x;y\n2024-03-13;tug;0,5;{number}\n", "utf-8")
    with pytest.raises(InputError, match="row 2, column 'y'"):
        measured(tmp_path / "truth.csv", tracks(range(20)))
