"""Our own filters, behind our own gate. After a deliberate change: pytest THIS_FILE --trackeval-accept"""

import pytest

import trackeval

FILTERS = {
    "example5": ["imm", "gpb1", "gpb2", "mht16"],
    "turn-radar": ["ekf", "ukf", "ckf"],
    "maneuver-3d": ["imm"],
}


@pytest.mark.parametrize("scenario", FILTERS)
def test_no_worse(trackeval_gate, scenario):
    options = {"steps": 40, "rate": False, "cross_check": False, "workers": 1}
    result = trackeval.compare(scenario, FILTERS[scenario], runs=400, **options)
    trackeval_gate(result, baseline=f"baselines/{scenario}")
