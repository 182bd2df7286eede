"""What scoring from files costs, beyond reading them and scoring arrays that are already in memory.

    python benchmarks/score_files.py [--rows 10000000] [--cpu]

The exit status is 1 if scoring the files takes over twice that sum, or ten times the rows over 13 times as long.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.csv

import trackeval
from trackeval.data import ENSEMBLE, Block, Estimates
from trackeval.io.writing import estimate_rows, truth_rows, writer
from trackeval.metrics import scoring
from trackeval.metrics.values import Layout
from trackeval.models.simulation import simulate

BLOCK = ENSEMBLE // 25


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    """The better of two tries."""
    tries = []
    for _ in range(2):
        start = clock()
        work()
        tries.append(clock() - start)
    return min(tries)


def measure(rows: int, folder: Path, clock: Callable[[], float]) -> tuple[float, float, float]:
    scenario = trackeval.load_scenario("example5")
    runs = rows // scenario.steps
    truth, estimates = folder / "truth.csv", folder / "imm.csv"
    blocks: list[tuple[Block, dict[str, Estimates]]] = []
    with writer(truth) as write_truth, writer(estimates) as write_estimates:
        for first in range(0, runs, BLOCK):
            block = simulate(scenario, 1, first, min(BLOCK, runs - first))
            tracked = trackeval.track(scenario, block.measurements, "imm")
            write_truth(truth_rows(block, scenario.mode_names))
            write_estimates(estimate_rows(first + np.arange(len(block.truth)), block.times, tracked))
            blocks.append(
                (Block(first, block.times, block.state, block.truth.copy("K"), block.modes), {"imm": tracked})
            )
    layout = Layout(state=scenario.state, modes=scenario.mode_names)
    settings = scoring.Settings(layout=layout, runs=runs, steps=scenario.steps)
    return (
        seconds(lambda: [pyarrow.csv.read_csv(path) for path in (truth, estimates)], clock),
        seconds(lambda: scoring.score_blocks(settings, blocks), clock),
        seconds(lambda: trackeval.score(truth, estimates), clock),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="in each of the two files")
    parser.add_argument("--cpu", action="store_true", help="count processor time, on a machine that is busy")
    arguments = parser.parse_args()
    wholes, ratios = [], []
    print(f"{'rows':>12} {'pyarrow':>9} {'in memory':>10} {'score':>9} {'ratio':>6}")
    for rows in (arguments.rows // 10, arguments.rows):
        with tempfile.TemporaryDirectory() as folder:
            read, in_memory, whole = measure(
                rows, Path(folder), time.process_time if arguments.cpu else time.perf_counter
            )
        wholes.append(whole)
        ratios.append(whole / (read + in_memory))
        print(f"{rows:>12,} {read:>8.2f}s {in_memory:>9.2f}s {whole:>8.2f}s {ratios[-1]:>6.2f}", flush=True)
    growth = wholes[1] / wholes[0]
    print(f"Ten times the rows take {growth:.1f} times as long.")
    return int(ratios[1] > 2 or growth > 13)


if __name__ == "__main__":
    sys.exit(main())
