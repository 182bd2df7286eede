import csv

import numpy as np
import pandas as pd
import pytest

from trackeval import Estimates, InputError
from trackeval.data import Block
from trackeval.io.estimates import read_estimates
from trackeval.io.measurements import read_measurements
from trackeval.io.result_tables import write_csv
from trackeval.io.table import read_table
from trackeval.io.writing import estimate_rows, measurement_rows, truth_rows, writer

FORMULAS = ("=1+1", "+3", "-left", "@home", "'=quoted", 'a,"b";c')


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_estimates_come_back_bit_for_bit(tmp_path, suffix):
    random = np.random.default_rng(0)
    root = random.normal(size=(2, 4, 2, 2))
    mean = random.normal(size=(2, 4, 2)) * 10.0 ** random.integers(-200, 200, (2, 4, 2))
    mean[1, 2] = np.nan
    covariance = root + root.swapaxes(-1, -2)
    given = Estimates(mean, covariance, random.dirichlet(np.ones(6), (2, 4)), ("=x", "p_x"), FORMULAS)
    with writer(tmp_path / f"a{suffix}") as write:
        write(estimate_rows(np.array([0, 1]), np.arange(4) / 3, given))
        write(estimate_rows(np.array([2, 3]), np.arange(4) / 3, given))
    read = read_estimates(tmp_path / f"a{suffix}", given.state, np.arange(4), np.arange(4) / 3, FORMULAS)
    assert (read.state, read.modes) == (given.state, given.modes)
    for field in ("mean", "covariance", "mode_probabilities"):
        np.testing.assert_array_equal(getattr(read, field)[2:], getattr(given, field))


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    block = Block(0, np.arange(6.0), ("=x",), np.full((1, 6, 1), -1.5), np.arange(6, dtype=np.int8)[None])
    with writer(tmp_path / "truth.csv") as write:
        write(truth_rows(block, FORMULAS))
    write_csv({"mode": list(FORMULAS), "=x": [-1.5] * len(FORMULAS)}, tmp_path / "summary.csv")
    for name in ("truth.csv", "summary.csv"):
        cells = [cell for row in csv.reader((tmp_path / name).read_text().splitlines()) for cell in row]
        assert {cell for cell in cells if cell[0] in "=+-@"} == {"-1.5"}
        table = read_table(tmp_path / name)
        assert (tuple(table.text("mode")), set(table.numbers("=x"))) == (FORMULAS, {-1.5})


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), writer(tmp_path / "a.csv") as write:
        write(measurement_rows(np.arange(1), np.arange(2.0), ["z"], np.zeros((1, 2, 1))))
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_ragged_measurements_with_named_runs_come_back(tmp_path):
    text = "run,step,time,z\nb,1,0.5,4\na,1,0.5,1\na,2,1,\na,3,1.5,3\n"
    (tmp_path / "z.csv").write_text(text)
    runs, times, values, lengths = read_measurements(tmp_path / "z.csv", ["z"], 0.5)
    with writer(tmp_path / "again.csv") as write:
        write(
            measurement_rows(runs, times, ["z"], values).filter((np.arange(times.shape[1]) < lengths[:, None]).ravel())
        )
    assert sorted((tmp_path / "again.csv").read_text().split()) == sorted(text.split())


@pytest.mark.parametrize("keys", [{"step": [1, 2, 4]}, {"time": [2, 4, 8]}, {"step": [0, 1, 3], "time": [2, 4, 8]}])
def test_a_row_that_is_left_out_is_a_miss(keys):
    read = read_measurements(pd.DataFrame(keys | {"z": [5, 6, 7]}), ["z"], 2.0)
    assert read.times.tolist() == [[2, 4, 6, 8]]
    np.testing.assert_array_equal(read.values.ravel(), [5, 6, np.nan, 7])


@pytest.mark.parametrize(
    "keys", [{"step": [1, 2, 4, 5]}, {"time": [1, 2, 6, 7]}, {"step": [1, 2, 4, 5], "time": [1, 2, 6, 7]}]
)
def test_uneven_steps_keep_their_clock(keys):
    read = read_measurements(pd.DataFrame(keys | {"z": [5, 6, 7, 8]}), ["z"], [1.0, 1.0, 3.0])
    assert read.times.tolist() == [[1, 2, 5, 6, 7]]
    np.testing.assert_array_equal(read.values.ravel(), [5, 6, np.nan, 7, 8])


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"step": [0, 1], "z": 1}, "count from 1"),
        ({"step": [1, 1], "z": [1, 2]}, "rows 1 and 2"),
        ({"step": [1, 10**12], "z": 1}, "above the limit"),
        ({"step": [2, 1], "time": [1, 2], "z": 1}, "later time"),
        ({"z": [1, np.inf]}, "row 2: 'z' is infinite"),
        ({"run": ["0", "0", "Total"], "step": [1, 2, 3], "z": 1}, "row 3: 'Total'"),
    ],
)
def test_bad_measurements_are_refused(columns, words):
    with pytest.raises(InputError, match=words):
        read_measurements(pd.DataFrame(columns), ["z"], 1.0)


def test_a_program_may_write_part_of_the_state_and_of_the_rows():
    written = pd.DataFrame({"run": [8, 7], "time": [0.333333, 0.666667], "X": [1, 2], "mode": ["B", "a"]})
    read = read_estimates(written, ("x", "vx"), np.array([7, 8]), np.array([1, 2]) / 3, ("a", "b"))
    assert (read.state, read.modes) == (("x",), ("a", "b"))
    np.testing.assert_array_equal(read.mean[..., 0], [[np.nan, 2], [1, np.nan]])
    assert read.mode_probabilities[1, 0].tolist() == [0, 1]
    for wrong, words in ((written.assign(run=0), "not asked for"), (written.assign(step=[0, 1]), "count from 1")):
        with pytest.raises(InputError, match=words):
            read_estimates(wrong, ("x",), np.array([7, 8]), np.array([1, 2]) / 3)
