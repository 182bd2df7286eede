"""Every family and rule on a turning target seen by radar: the libraries against the compiled kernels."""

import pytest
from systems import FAMILIES, LIBRARIES, assert_same, measured, track

import trackeval


def two_modes():
    """turn-radar with a straight mode beside it, which lacks the turn rate and has a noisier sensor."""
    document = trackeval.load_scenario("turn-radar", steps=8).document()
    noisier = {"model": "range-bearing", "sigma": [20, 0.01]}
    straight = {"name": "cv", "model": "constant-velocity", "q": 5, "acceleration": [0.1, 0], "sensor": noisier}
    changes = {"modes": [*document["modes"], straight], "transition": [[0.9, 0.1], [0.3, 0.7]], "dt": [1, 0.5]}
    return trackeval.load_scenario(document | changes | {"score": document["state"]})


@pytest.mark.parametrize("rule", ["ekf", "ukf", "ckf"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("preset", ["two modes", "air-traffic"])
def test_back_ends_agree_on_nonlinear_models(preset, family, rule):
    scenario = two_modes() if preset == "two modes" else trackeval.load_scenario(preset, steps=8)
    z = measured(scenario)
    z[0, 3, 0] = z[0, 4] = z[0, 6, 1] = float("nan")
    compiled = track(scenario, z, f"{family}-{rule}", "compiled")
    for library in LIBRARIES:
        assert_same(compiled, track(scenario, z, f"{family}-{rule}", library))


@pytest.mark.parametrize("alpha, beta, kappa", [(0.1, 2, 0), (0.7, 1, 3), (1, 2, -2)])
def test_back_ends_agree_on_the_scaled_unscented_transform(alpha, beta, kappa):
    scenario = trackeval.load_scenario("turn-radar", steps=10)
    z, keys = measured(scenario), {"family": "kf", "rule": "ukf", "alpha": alpha, "beta": beta, "kappa": kappa}
    compiled = trackeval.track(scenario, z, keys, diagnostics=True)
    assert abs(compiled.mean - track(scenario, z, "ukf", "compiled").mean).max() > 1e-6
    for library in LIBRARIES:
        assert_same(compiled, trackeval.track(scenario, z, keys | {"backend": library}, diagnostics=True), 1e-7)
