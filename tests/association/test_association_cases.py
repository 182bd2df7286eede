"""Single steps with known answers, on the compiled trackers and on Stone Soup."""

import json
from pathlib import Path

import numpy as np
import pytest
from scenes import CV, many, scans_of, scene

import trackeval
from trackeval.trackers.resolve import resolve

STILL = {"name": "still", "F": np.eye(4).tolist(), "Q": np.zeros((4, 4)).tolist()}
BACK_ENDS = pytest.mark.parametrize("backend", ["compiled", "stonesoup"])


def case(name):
    found = json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text())
    given = found["inputs"]
    clutter = {"rate": 100 * given.get("clutter_density", 0.02), "region": [[0, 10], [0, 10]]}
    return given, found["values"], {"H": given["H"], "R": given["R"], "detection": given["pd"], "clutter": clutter}


def gaussians(given):
    pairs = zip(given["predicted_means"], given["predicted_covariances"], strict=True)
    return [{"mean": mean, "covariance": covariance} for mean, covariance in pairs]


@pytest.mark.parametrize(
    ("variant", "backend"),
    [("parametric", "compiled"), ("non_parametric", "compiled"), ("no_gate", "compiled"), ("parametric", "stonesoup")],
)
def test_pda(variant, backend):
    given, values, sensor = case("pda-step")
    right, prior = values[variant], {"mean": given["predicted_mean"], "covariance": given["predicted_covariance"]}
    keys = {"family": "kf", "association": "pda", "gate": right["pg"], "parametric": variant != "non_parametric"}
    scenario = scene(modes=[STILL], sensor=sensor, prior=prior)
    found = trackeval.track(scenario, scans_of([given["detections"]]), keys | {"backend": backend})
    np.testing.assert_allclose(found.mean[0, 0], right["mean"], atol=1e-12)
    np.testing.assert_allclose(found.covariance[0, 0], right["covariance"], atol=1e-12)


@pytest.mark.parametrize("variant", ["no_gate", "common_gate"])
def test_imm_pda(variant):
    given, values, sensor = case("imm-pda-5-scans")
    modes = [{"name": f"m{j}", "F": given["F"][j], "Q": given["Q"][j]} for j in range(2)]
    prior = {"mean": given["mean"], "covariance": given["covariance"], "modes": given["mode_probabilities"]}
    scenario = scene(modes=modes, sensor=sensor, prior=prior, transition=given["transition"])
    keys = {"family": "imm", "association": "pda", "gate": values[variant]["pg"]}
    found = trackeval.track(scenario, scans_of(given["scans"]), keys)
    for name in ("mean", "covariance", "mode_probabilities"):
        right = [each[name] for each in values[variant]["scans"]]
        np.testing.assert_allclose(getattr(found, name)[0], right, atol=1e-11)


@BACK_ENDS
def test_jpda(backend):
    given, right, sensor = case("jpda-step")
    scenario = many(modes=[STILL], sensor=sensor, targets={"survival": 1, "known": gaussians(given)})
    keys = {"family": "jpda", "gate": given["pg"], "backend": backend}
    found = trackeval.track(scenario, scans_of([given["detections"]]), keys)
    np.testing.assert_allclose(found.mean, right["means"], atol=1e-12)
    np.testing.assert_allclose(found.covariance, right["covariances"], atol=1e-12)


@BACK_ENDS
def test_gmphd_keeps_the_missed_births(backend, monkeypatch):
    given, right, sensor = case("gm-phd-step")
    births = [each | {"rate": weight} for each, weight in zip(gaussians(given), given["weights"], strict=True)]
    scenario = many(modes=[STILL], sensor=sensor, targets={"births": births})
    keys = {"family": "gmphd", "gate": 1, "merge": 0, "delete": 0, "confirm": 0, "backend": backend}
    monkeypatch.setattr("trackeval.trackers.association.rules.Association.existence", lambda self, weight: weight)
    found = trackeval.track(scenario, scans_of([given["detections"]]), keys)
    order = np.argsort(right["weights"])[::-1]
    for name, key in (("existence", "weights"), ("mean", "means"), ("covariance", "covariances")):
        np.testing.assert_allclose(getattr(found, name), np.array(right[key])[order], atol=1e-12)


@pytest.mark.parametrize("association", ["nn", "pda"])
@pytest.mark.parametrize("family", ["kf-cv", "imm", "gpb1", "gpb2"])
@pytest.mark.parametrize("detection", [1.0, 0.7])
def test_without_clutter_each_is_its_plain_filter(family, association, detection):
    modes = [CV, {"name": "turn", "model": "turn", "rate": 0.3, "q": 1.0}]
    scenario = scene(detection, rate=0, modes=modes, transition=[[0.9, 0.1], [0.3, 0.7]], steps=25)
    z = trackeval.simulate(scenario, runs=20).measurements
    z[3, 7] += 1e3  # an outlier, whose likelihood underflows
    found, right = (trackeval.track(scenario, z, name) for name in (f"{family}-{association}", family))
    for name in ("mean", "covariance", "mode_probabilities"):
        np.testing.assert_allclose(getattr(found, name), getattr(right, name), 1e-8, 1e-8)


@pytest.mark.parametrize("tracker", ["imm-gnn", "imm-jpda", "pmbm", "tomht"])
def test_one_known_target_without_clutter_is_the_imm(tracker):
    keys = {"modes": [CV, CV | {"name": "fast", "q": 4.0}], "transition": [[0.9, 0.1], [0.3, 0.7]]}
    alone = scene(1.0, rate=0, **keys)
    z = trackeval.simulate(alone, runs=5).measurements
    found = trackeval.track(
        many(1.0, 0, targets={"survival": 1, "known": [{}]}, **keys), z, {"family": tracker, "gate": 1}
    )
    np.testing.assert_allclose(found.mean.reshape(5, -1, 4), trackeval.track(alone, z, "imm").mean, atol=1e-6)


@pytest.mark.parametrize("family", ["imm-pda", "gpb2-pda", "gpb1-nn", "imm-jpda"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_mode_that_cannot_occur_does_not_widen_the_gate(family, place):
    make = many if family == "imm-jpda" else scene
    alone, modes, chances = make(rate=10), [CV, CV], np.eye(2)[1 - place].tolist()
    modes[place] = CV | {"name": "never", "q": 50.0}
    prior = {"variances": [30, 1, 30, 1], "modes": chances}
    both = make(rate=10, modes=modes, transition=[chances] * 2, prior=prior)
    scans = trackeval.simulate(alone, runs=20).scans
    right = trackeval.track(alone, scans, family.partition("-")[2])
    np.testing.assert_allclose(trackeval.track(both, scans, family).mean, right.mean, atol=1e-9)


@pytest.mark.parametrize("tracker", ["nn", "pda", "pda@stonesoup"])
def test_a_sensor_without_clutter_brings_a_lost_target_back(tracker):
    clean = {"model": "position", "sigma": 1.0, "detection": 0.5}
    sensors = [clean | {"clutter": {"rate": 3, "region": [[-20, 20]] * 2}}, clean]
    scenario = scene(modes=[STILL], sensors=sensors, prior={"variances": [3, 1, 3, 1]})
    scans = trackeval.Scans.of_rows(1, 1, [0], [[-20, 0, 20, 0]], [0, 0, 1, 1])
    np.testing.assert_allclose(trackeval.track(scenario, scans, tracker).mean[0, 0], [15, 0, 0, 0])


def test_jpda_takes_vanishing_clutter_for_none():
    """The product of ten likelihood ratios would overflow."""
    keys = {"targets": {"known": [{"mean": [i / 2, 0, 0, 0], "variances": [1, 0, 1, 0]} for i in range(10)]}}
    scans = scans_of([[[i / 2, 0] for i in range(10)]])
    found, right = (trackeval.track(many(rate=rate, **keys), scans, "jpda") for rate in (1e-40, 0))
    assert len(right.mean) == 10
    np.testing.assert_allclose(found.mean, right.mean, atol=1e-6)


def test_nearest_neighbour_takes_the_nearest_in_the_gate():
    scenario = scene(modes=[STILL], prior={"variances": [3, 1, 3, 1]})
    found = trackeval.track(scenario, scans_of([[[4, 0], [0, -2], [3, 3]], [[30, 0]], []]), "nn")
    np.testing.assert_allclose(found.mean[0], [[0, 0, -1.5, 0]] * 3)


@pytest.mark.parametrize("tracker", ["pda", "nn", "gnn", "gmphd"])
def test_a_track_that_is_not_finite_fails_its_run(tracker):
    """With no noise anywhere, S is singular. Such a track gates nothing, and must not just coast or die."""
    keys = {"modes": [CV | {"q": 0}], "prior": {"variances": [0, 0, 0, 0]}}
    scenario = scene(**keys) if tracker in ("pda", "nn") else many(targets={"known": [{}]}, **keys)
    filter = resolve(scenario, tracker)
    filter.model.tabulated[1].tables.noise[:] = 0  # which a scenario file may not ask for
    found = filter.track(trackeval.simulate(scenario, runs=3).scans, 5)
    assert list(found.failures) == [5, 6, 7] and not np.isfinite(found.mean).any()


@pytest.mark.parametrize("family", ["imm-pda", "gpb2-pda", "imm-nn", "imm-gnn", "imm-jpda", "gmphd", "pmbm"])
@pytest.mark.parametrize("taken", range(3))
def test_a_detection_in_the_gate_of_any_mode_counts(family, taken):
    """The modes' gates lie far apart, so that no one of them holds the others."""
    modes = [{"name": f"m{j}", "F": STILL["F"], "Q": (j * np.eye(4)).tolist()} for j in range(3)]
    modes = [mode | {"input": [x, 0, 0, 0]} for mode, x in zip(modes, (0, 50, -50), strict=True)]
    keys = {"modes": modes, "transition": [[1 / 3] * 3] * 3, "prior": {"variances": [1, 0, 1, 0]}, "rate": 1e-3}
    one = family.endswith(("-pda", "-nn"))
    scenario = scene(1.0, **keys) if one else many(1.0, targets={"survival": 1, "known": [{}]}, **keys)
    x = modes[taken]["input"][0]
    found = trackeval.track(scenario, scans_of([[[x + 1, 0]]]), family)
    assert found.mean.ravel() == pytest.approx([x + (1 + taken) / (2 + taken), 0, 0, 0], abs=1e-3)
