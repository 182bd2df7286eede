from pathlib import Path
from typing import Annotated

from trackeval.cli import options


def command(
    scenario: options.Scenario,
    out: Annotated[Path, options.option("DIR", "Where truth.csv and measurements.csv go.")],
    runs: options.Runs = 10_000,
    steps: options.Steps = None,
    seed: options.Seed = 1,
    changes: options.Changes = None,
) -> None:
    """Write the truth and the measurements that `run` would use."""
    import numpy as np

    from trackeval import limits
    from trackeval.io.writing import measurement_rows, truth_rows, writer
    from trackeval.models.loading import load_scenario
    from trackeval.models.parameters import with_parameters
    from trackeval.models.simulation import Simulator

    limits.check_runs(runs, seed)
    loaded = with_parameters(load_scenario(scenario, steps), options.numbers(changes, "--set"))
    simulator, together = Simulator(loaded, seed), max(1, min(400, 2**20 // loaded.steps))
    with writer(out / "truth.csv") as write_truth, writer(out / "measurements.csv") as write_measurements:
        for first in range(0, runs, together):
            block = simulator.draw(first, min(together, runs - first)).block()
            assert block.measurements is not None
            numbers = first + np.arange(len(block.truth))
            write_truth(truth_rows(block, loaded.mode_names))
            write_measurements(measurement_rows(numbers, block.times, simulator.model.measured, block.measurements))
    print(f"Wrote {runs:,} runs of {loaded.steps:,} steps to {out / 'truth.csv'} and {out / 'measurements.csv'}")
