"""Times trackeval beside filterpy, Stone Soup and JAX in one run, and checks that the answers agree.

    pip install ".[benchmark]" && python benchmarks/speed.py [linear] [nonlinear] [formulas] [stages]

Linux only, since it pins itself to one core. Run it on an idle machine.
"""

import os
import sys

# Before any library starts its threads. Wide vectors make JAX faster where the processor has them.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")

import cProfile
import pstats
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from peers import on_filterpy
from timing import best, dense_model, heading, row

import trackeval

RUNS, JAX_RUNS, LIBRARY_RUNS = 10_240, 1_024, 3
FAMILIES = {"imm": "imm", "gpb2": "gpb2", "mht16": "mht"}


def per_step(work, measurements, repeats=3):
    seconds, result = best(partial(work, measurements), repeats)
    return seconds / measurements[..., 0].size, result


def ours(scenario, filter, measurements, repeats=5):
    """Through the public call, so the time includes checking the input and allocating the output."""
    seconds, found = per_step(lambda z: trackeval.track(scenario, z, filter), measurements, repeats)
    return seconds, [found.mean, found.covariance, found.mode_probabilities]


def ratio(theirs, mine):
    """How many times as long the peer takes, if its answers are ours."""
    for peer, own in zip(theirs[1], mine[1], strict=True):
        np.testing.assert_allclose(peer, own[: len(peer)], rtol=1e-6, atol=1e-6)
    times = theirs[0] / mine[0]
    return f"{times:,.0f}×" if times >= 20 else f"{times:.1f}×"


def measurements_of(scenario):
    return np.ascontiguousarray(trackeval.simulate(scenario, RUNS).measurements)


def linear():
    from peers import on_jax

    heading("Linear filters", "Model", "Filter", "trackeval, ns", "JAX, ns", "JAX", "filterpy", "Stone Soup")
    for source in ("example5", dense_model(4, 3, 2), dense_model(5, 3, 2), dense_model(6, 3, 3)):
        scenario = trackeval.load_scenario(source)
        z, model = measurements_of(scenario), scenario.model()
        for filter, family in FAMILIES.items():
            mine = ours(scenario, filter, z, repeats=3)
            variants = on_jax.variants(model, family).values()
            seconds, batches = min((per_step(each, z[:JAX_RUNS], 2) for each in variants), key=lambda pair: pair[0])
            if filter == "imm":
                filterpy = per_step(partial(on_filterpy.imm, model), z[:LIBRARY_RUNS])
            else:
                filterpy = ours(scenario, f"{filter}@filterpy", z[:1], 1)
            peers = (seconds, on_jax.by_run(batches)), filterpy, ours(scenario, f"{filter}@stonesoup", z[:1], 1)
            row(
                scenario.name,
                filter,
                f"{mine[0] * 1e9:,.0f}",
                f"{seconds * 1e9:,.0f}",
                *(ratio(each, mine) for each in peers),
            )


def nonlinear():
    heading("A two-mode turn seen by radar", "Filter", "trackeval, ns", "filterpy, µs", "filterpy")
    document = trackeval.load_scenario("turn-radar").document()
    document["modes"].append({"name": "hard", "model": "turn", "q": 10.0, "q_rate": 1e-3})
    document["prior"]["mean"][0] = 40_000.0  # the plain filterpy version does not wrap bearings
    scenario = trackeval.load_scenario(document | {"transition": [[0.95, 0.05], [0.1, 0.9]]})
    z = measurements_of(scenario)
    for rule in ("ekf", "ukf", "ckf"):
        mine = ours(scenario, f"imm-{rule}", z)
        theirs = per_step(partial(on_filterpy.imm, scenario.model(), rule=rule), z[:LIBRARY_RUNS])
        row(f"imm-{rule}", f"{mine[0] * 1e9:,.0f}", f"{theirs[0] * 1e6:,.0f}", ratio(theirs, mine))


def formulas():
    from peers import nonlinear_on_jax, on_jax

    sys.path.append(str(Path(__file__).parents[1] / "tests" / "models"))
    import by_hand

    columns = "Preset", "Filter", "trackeval, ns", "JAX, ns", "JAX", "JAX on a tenth of the runs", "filterpy"
    heading("Models written as formulas", *columns)
    for name, hand in by_hand.PRESETS.items():
        scenario = trackeval.load_scenario(name)
        z, model = measurements_of(scenario), scenario.model()
        for rule in ("ekf", "ukf", "ckf"):
            # The first runs only: in a few of thousands, a filter that has lost the target amplifies rounding.
            seconds, found = ours(scenario, rule, z)
            mine, peers = (seconds, [part[:LIBRARY_RUNS] for part in found[:2]]), []
            variants = nonlinear_on_jax.variants(name, model, rule)
            # On few runs, the output stays in the processor's cache and needs no fresh memory.
            variants.sort(key=lambda each: per_step(each, z[:JAX_RUNS], 2)[0])
            for runs in (RUNS, JAX_RUNS):
                seconds, batches = min((per_step(each, z[:runs], 2) for each in variants[:2]), key=lambda pair: pair[0])
                peers.append((seconds, [part[:LIBRARY_RUNS] for part in on_jax.by_run(batches[:1])]))
            prior = model.prior_mean, model.prior_covariance
            peers.append(per_step(partial(by_hand.on_filterpy, hand, rule, *prior), z[:LIBRARY_RUNS]))
            row(
                name, rule, f"{mine[0] * 1e9:,.1f}", f"{peers[0][0] * 1e9:,.1f}", *(ratio(each, mine) for each in peers)
            )


# By the file and the function that does the work.
STAGES = {
    "Simulation": [("models/simulation.py", "draw"), ("models/simulation.py", "block")],
    "The three filters": [("trackers/resolve.py", "track")],
    "Errors, credibility and modes": [("metrics/scoring.py", name) for name in ("observe", "plan", "total", "finish")],
    "Mutual information": [("information/measures.py", name) for name in ("plan", "total")],
    "Estimating β": [("information/rate.py", "rates")],
    "Cross-check and references": [("study/checks.py", "cross_checks"), ("study/references.py", "references")],
    "Saving and the report": [("api/result.py", "report")],
}


def stages():
    heading("Share of the time on one core", "Stage", "`run example5`", "`--runs 1000000 --no-rate`")
    columns = []
    for options in ({}, {"runs": 1_000_000, "rate": False}):
        with tempfile.TemporaryDirectory() as folder:
            trackeval.compare("example5", runs=100, workers=1).report(folder)
            with cProfile.Profile() as profile:
                trackeval.compare("example5", workers=1, **options).report(folder)
        stats = pstats.Stats(profile)
        spent = dict.fromkeys(STAGES, 0.0)
        for (path, _, name), (*_, cumulative, _) in stats.stats.items():
            for stage, places in STAGES.items():
                spent[stage] += cumulative * any(path.endswith(file) and name == called for file, called in places)
        spent["Errors, credibility and modes"] -= spent["Mutual information"]  # which is called from there
        columns.append({stage: f"{seconds / stats.total_tt:.0%}" for stage, seconds in spent.items()})
    for stage in STAGES:
        row(stage, *(column[stage] for column in columns))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, nonlinear, formulas, stages)}
    for name in sys.argv[1:] or parts:
        parts[name]()
