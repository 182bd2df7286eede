"""How often intervals cover the truth, and tests raise a false alarm: python benchmarks/calibration.py [PART]...

PART is light, example5 or consistency. Each repeat is a whole study on its own seed, through the scoring path.
The true value is the mean over the repeats of 10,000 runs.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import trackeval
from trackeval.metrics.scoring import Settings, score_blocks
from trackeval.metrics.values import Layout
from trackeval.models.simulation import Simulator
from trackeval.results import differences
from trackeval.results.record import Record
from trackeval.statistics import innovation_tests
from trackeval.trackers.resolve import resolve


def constant_velocity(*noises, steps):
    """One mode for each level of process noise. The errors' tails are light."""
    modes = [{"name": f"q{q}", "F": [[1, 1], [0, 1]], "Q": [[q / 3, q / 2], [q / 2, q]]} for q in noises]
    switching = {"transition": [[0.9, 0.1], [0.1, 0.9]]} if len(modes) > 1 else {}
    return trackeval.load_scenario(
        switching
        | {
            "name": "light",
            "steps": steps,
            "state": ["x", "vx"],
            "groups": {"position": ["x"], "velocity": ["vx"]},
            "prior": {"mean": [0, 0], "covariance": [[1, 0], [0, 1]]},
            "modes": modes,
            "sensor": {"names": ["z"], "H": [[1, 0]], "R": [[1]]},
        }
    )


def study(scenario, trackers, runs, seed):
    simulator, size = Simulator(scenario, seed), 80_000 // scenario.steps
    layout = Layout(state=scenario.state, modes=tuple(mode.name for mode in scenario.modes), groups=scenario.groups)
    blocks = (simulator.draw(first, min(size, runs - first)).block() for first in range(0, runs, size))
    finished = score_blocks(
        Settings(layout=layout, runs=runs, steps=scenario.steps, information=False),
        ((b, {label: track(b.measurements, b.first_run) for label, track in trackers.items()}) for b in blocks),
    )
    return Record(kind="run", name="", runs=runs, steps=scenario.steps, layout=layout, filters=finished.filters)


def intervals(record, metrics):
    for metric in metrics:
        for label, scores in record.filters.items():
            measure = scores.measures[metric]
            yield metric, label, record.runs, measure.value, *measure.interval(), measure.trusted, False
        for row in differences.pairs(record, metric):
            called = row.verdict in ("better", "worse")
            yield metric, "difference", record.runs, row.value, row.low, row.high, row.trusted, called


def coverage(scenario, filters, metrics, repeats):
    trackers = {name: resolve(scenario, name).track for name in filters}
    rows = pd.DataFrame(
        (
            row
            for runs, count in repeats.items()
            for seed in range(runs, runs + count)
            for row in intervals(study(scenario, trackers, runs, seed), metrics)
        ),
        columns=["metric", "of", "runs", "value", "low", "high", "trusted", "called"],
    )
    true = rows.value.where(rows.runs == 10_000).groupby([rows.metric, rows.of]).transform("mean")
    covers = (rows.low <= true) & (true <= rows.high)
    rows = rows.assign(
        covers=100.0 * covers,
        flagged=100.0 * ~rows.trusted,
        silent_miss=100.0 * (rows.trusted & ~covers),
        wrong_winner=100.0 * (rows.called & (rows.value * true < 0)),
    )
    shares = ["covers", "flagged", "silent_miss", "wrong_winner"]
    print(f"{scenario.name}: percent of the repeats, which are by runs {repeats}")
    print(rows.pivot_table(shares, ["metric", "of"], "runs", sort=False).round(1).to_string(), flush=True)


def light():
    metrics = ["rmse", "rmse.position", "anees", "mode_error", "median", "trimmed_rmse", "q95", "nci", "inclination"]
    coverage(constant_velocity(0.3, 3, steps=10), ["imm", "mht2"], metrics, {100: 2_000, 10_000: 2_000})


def example5():
    metrics = ["rmse.position", "rmse.velocity", "median.velocity", "trimmed_rmse.velocity", "anees", "nci"]
    coverage(
        trackeval.load_scenario("example5"), ["imm", "gpb2"], [*metrics, "mode_error"], {100: 4_000, 10_000: 1_000}
    )


def consistency(repeats=2_000):
    scenario = constant_velocity(1, steps=50)
    kalman = resolve(scenario, "imm").track

    def halved(measurements, first_run):
        estimates = kalman(measurements, first_run)
        return replace(estimates, covariance=estimates.covariance / 2)

    print(f"Kalman filter, 50 steps: percent of {repeats:,} repeats called inconsistent")
    for runs in (10, 100, 1_000):
        records = (study(scenario, {"right": kalman, "halved": halved}, runs, seed) for seed in range(repeats))
        verdicts = np.array([[each.consistency.verdict for each in record.filters.values()] for record in records])
        right, half = 100 * np.isin(verdicts, ["optimistic", "pessimistic"]).mean(axis=0)
        print(f"{runs:6,} runs: correct {right:.1f}, half its covariance {half:.1f}", flush=True)

    print("Without truth, the correct filter: percent of false alarms")
    for runs, steps in ((1, 200), (1, 2_000), (100, 50)):
        scenario = constant_velocity(1, steps=steps)
        recordings = (trackeval.simulate(scenario, runs, seed).measurements for seed in range(repeats))
        tests = (innovation_tests(trackeval.track(scenario, z, diagnostics=True)) for z in recordings)
        nis, white = 100 * np.mean([(test.nis_p < 0.05, test.whiteness_p < 0.05) for test in tests], axis=0)
        print(f"{runs:6,} runs of {steps:,} steps: NIS {nis:.1f}, whiteness {white:.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (light, consistency, example5)}
    for name in sys.argv[1:] or parts:
        parts[name]()
