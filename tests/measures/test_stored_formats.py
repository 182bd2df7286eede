"""Every format that was released must still open. `python THIS_FILE` stores a sample of the current one."""

from pathlib import Path

import pandas as pd
import pytest

import trackeval
from trackeval.results import store
from trackeval.results.record import FORMAT

SAMPLES = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_result_opens_with_its_values(version):
    result = trackeval.load_result(SAMPLES / str(version))
    stored = pd.read_csv(SAMPLES / f"{version}.csv")
    pd.testing.assert_frame_equal(result.summary[stored.columns], stored, rtol=1e-9)
    assert len(result.differences) and len(result.steps)
    assert result.record.origin.format == version


def test_format_1_gets_todays_answer_on_the_covariance():
    """It called an ANEES of 1.28 ± 1.1 consistent."""
    assert trackeval.load_result(SAMPLES / "1").record.filters["imm"].consistency.verdict == "cannot tell"


if __name__ == "__main__":
    sample = trackeval.compare("example5", ["imm", "gpb2"], runs=8, steps=3, rate=False, cross_check=False, workers=1)
    store.save(sample.record, SAMPLES / str(FORMAT), csv=False)
    sample.summary.drop(columns="note").to_csv(SAMPLES / f"{FORMAT}.csv", index=False)
