"""What lies in the memory, or how much of it a tracker is first given, changes no bit of its estimates."""

import os

import numpy as np
import pytest
from guarded import cramp, guard
from scenes import CV, many, scene

import trackeval
from trackeval import limits
from trackeval.errors import InputError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
TWO_MODES = {"modes": [CV, CV | {"name": "fast", "q": 4.0}], "transition": [[0.9, 0.1], [0.3, 0.7]]}
CROWD = {"targets": {"survival": 0.95, "births": [{"rate": 0.5, "initial": 3}] * 2, "known": [{}] * 20}}


@pytest.mark.parametrize("tracker", ["imm-pda", "imm-gnn", "imm-jpda", "gmphd", "pmbm", "tomht"])
@pytest.mark.parametrize(
    ("runs", "steps", "rate", "poison", "at_end"),
    [(7, 8, 2, "NaN", True), (1, 12, 0, "-1", False), (2, 2, 220, "huge", True)],
)
def test_between_guards_and_short_of_room(tracker, runs, steps, rate, poison, at_end, monkeypatch):
    one = tracker == "imm-pda"
    scenario = scene(rate=rate, steps=steps, **TWO_MODES) if one else many(0.3, rate, steps=steps, **TWO_MODES, **CROWD)
    scans = trackeval.simulate(scenario, runs).given
    right = trackeval.track(scenario, scans, tracker)
    guard(monkeypatch, poison, at_end)
    asked = cramp(monkeypatch)
    found = trackeval.track(scenario, scans, tracker)
    assert len(right.mean) and (one or "pairs" in asked) and (one or rate > 100 or "rows" in asked)
    np.testing.assert_equal(vars(found), vars(right))


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "NEAR_PAIRS", 10)
    scenario = many(rate=100, targets={"known": [{}] * 100})
    with pytest.raises(InputError, match="pairs of a track and a detection"):
        trackeval.track(scenario, trackeval.simulate(scenario, 1).scans, "gnn")
