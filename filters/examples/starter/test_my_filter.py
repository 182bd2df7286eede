"""Fails when MyFilter gets worse than the built-in Kalman filter.

To hold it to its own past results instead, shorten the test to `trackeval_gate(study(MY_FILTER))`,
run `pytest --trackeval-accept` once, and commit the folder `baselines`.
"""

from pathlib import Path

import trackeval

HERE = Path(__file__).parent
MY_FILTER = f"{HERE / 'my_filter.py'}:MyFilter"


def study(tracker):
    return trackeval.compare(HERE / "my_scenario.toml", {"mine": tracker}, runs=400, rate=False, cross_check=False)


def test_my_filter_has_not_got_worse(trackeval_gate, tmp_path):
    trackeval.accept(study("kf-manoeuvre"), tmp_path)
    trackeval_gate(study(MY_FILTER), baseline=tmp_path, margins={"mode_error": "off"})  # MyFilter has no modes
