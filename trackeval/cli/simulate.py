from pathlib import Path
from typing import Annotated

from trackeval.cli import options


def command(
    scenario: options.Scenario,
    out: Annotated[Path, options.option("DIR", "Where truth.csv and measurements.csv go.")],
    runs: options.UsualRuns = None,
    steps: options.Steps = None,
    seed: options.Seed = 1,
    changes: options.Changes = None,
) -> None:
    """Write the truth and the measurements that `run` would use."""
    import numpy as np

    from trackeval import limits
    from trackeval.io.writing import measurement_rows, truth_rows, writer
    from trackeval.models.loading import load_scenario
    from trackeval.models.parameters import refuse_replaced, with_parameters
    from trackeval.models.simulation import Simulator

    loaded, values = load_scenario(scenario, steps), options.pairs(changes, "--set", float)
    refuse_replaced(loaded, list(values))
    loaded = with_parameters(loaded, values)
    runs = loaded.usual_runs if runs is None else runs
    limits.check_runs(runs, seed)
    rows = int(loaded.steps * max(loaded.target_count + loaded.clutter_rate, 1))
    simulator, together = Simulator(loaded, seed), max(1, min(400, 2**20 // rows))
    with writer(out / "truth.csv") as write_truth, writer(out / "measurements.csv") as write_measurements:
        for first in range(0, runs, together):
            block = simulator.block(first, min(together, runs - first))
            numbers = first + np.arange(len(block.truth))
            write_truth(truth_rows(block, loaded.mode_names))
            write_measurements(measurement_rows(numbers, block.times, simulator.model.measured, block.given))
    print(f"Wrote {runs:,} runs of {loaded.steps:,} steps to {out / 'truth.csv'} and {out / 'measurements.csv'}")
