"""Example 5: MHT, GPB2 and IMM on a Markov-jump system."""

import math

import numpy as np

import trackeval
from trackeval.data import Array
from trackeval.information import Value, of_joint
from trackeval.metrics.information.summary import Rate
from trackeval.metrics.scores import Scores
from trackeval.report import page
from trackeval.report.room_left import above_optimum
from trackeval.reproduce.chen2009.comparison import Example, Quantity, curves
from trackeval.results import ranking
from trackeval.results.record import Record

RUNS = 10_000
FILTERS = {"MHT-16": "mht16", "GPB2": "gpb2", "IMM": "imm"}
CONTROLS, CONTROL_RUNS = {"MHT-256": "mht256", "RBPF-16": "rbpf16"}, 2_080  # the runs that have an optimum
GAPS = {"excess_mse.velocity": "Excess velocity MSE", "mi_gap": "Bits below it", "nll_gap": "Log score above it, nats"}
PUBLISHED = {"MHT-16": 0.112, "GPB2": 0.088, "IMM": 0.084}
# Title, tolerance, and references from 40,000 runs. Where a filter's errors have heavy tails, it has none.
MEASURES = {
    "rmse.position": ("position RMSE", 0.003, {"MHT-16": 0.820, "GPB2": 0.818, "IMM": 0.820}),
    "mode_error": ("mode error", 0.002, {"MHT-16": 0.0944, "GPB2": 0.0909, "IMM": 0.0917}),
    "rmse.velocity": ("velocity RMSE", 0.03, {"GPB2": 2.06}),
    "anees": ("ANEES", 0.015, {"GPB2": 1.00}),
    "nci": ("NCI, dB", 0.05, {"GPB2": 2.05}),
    "inclination": ("inclination, dB", 0.05, {"GPB2": 0.76}),
}
IMM_BITS = {10: (4.33, 0.15), 200: (13.0, 0.25)}  # by step: the reference and the tolerance
# The paper states neither its grid nor its number of runs, so these are tried.
WIDTHS, RUN_COUNTS, LENGTHS = (0.25, 1, 4, 16), (100, 1_000, RUNS), np.array([25, 50, 100, 200])


def _rows(scores: dict[str, Scores]) -> list[Quantity]:
    rows = [
        Quantity.of(f"{name}: β", scores[name].measures["beta"], published=f"{value}")
        for name, value in PUBLISHED.items()
    ]
    rows += [Quantity.of(f"{name}: information, bits", each.measures["mi"]) for name, each in scores.items()]
    curve = scores["IMM"].curves["mi"]
    for step, (bits, tolerance) in IMM_BITS.items():
        at = list(curve.x).index(step)
        ours = Value(curve.value[at], curve.low[at], curve.high[at])
        rows.append(Quantity(f"IMM: bits at step {step}", ours, bits, tolerance, places=2))
    for metric, (title, tolerance, references) in MEASURES.items():
        shared = {"tolerance": tolerance, "places": 4 if tolerance < 0.01 else 3}
        rows += [
            Quantity.of(f"{name}: {title}", scores[name].measures[metric], reference=reference, **shared)
            for name, reference in references.items()
        ]
    return rows


def length_slopes() -> dict[tuple[int, float], Array]:
    """By runs and cell width: the slope of log I on log(sequence length), as (count or estimate, filter)."""
    scenario = trackeval.load_scenario("example5")
    block, at = trackeval.simulate(scenario, runs=RUNS, seed=1), LENGTHS - 1
    truth, modes, tracked = block.truth[:, at], block.modes[:, at], []
    for preset in FILTERS.values():
        estimates = trackeval.track(scenario, block.measurements, preset)
        tracked.append((estimates.mean[:, at], estimates.mode_probabilities[:, at].argmax(axis=-1)))

    def slopes(runs: int, width: float, mean: Array, guesses: Array) -> Array:
        picks = [np.s_[:runs, k] for k in range(len(at))]
        found = [of_joint(truth[pick], modes[pick], mean[pick], guesses[pick], scales=width) for pick in picks]
        bits = np.log([(each.mi_plugin.value, each.mi.value) for each in found])
        x = np.log(LENGTHS) - np.log(LENGTHS).mean()
        return x @ bits / (x @ x)

    return {
        (runs, width): np.column_stack([slopes(runs, width, *each) for each in tracked])
        for runs in RUN_COUNTS
        for width in WIDTHS
    }


def _sweep_table(slopes: dict[tuple[int, float], Array]) -> page.Table:
    columns = [page.Column(name, hint) for hint in ("plain count", "our estimate") for name in FILTERS]
    rows = [
        [f"{runs:,} runs, cells of {width:g}", *("–" if math.isnan(s) else f"{s:z.3f}" for s in each.ravel())]
        for (runs, width), each in slopes.items()
    ]
    notes = [f"Lengths {', '.join(map(str, LENGTHS))}. A dash: the runs are too few for an estimate."]
    title = "The paper's likely reading: the slope of log I against log(sequence length)"
    return page.Table(["Choice", *columns], rows, title=title, notes=notes)


def _pruning(record: Record) -> tuple[page.Table, str]:
    """Why MHT loses: each filter against the optimum, beside more histories and a fair choice of as many."""
    others = trackeval.compare("example5", CONTROLS, CONTROL_RUNS, seed=1, rate=False, cross_check=False).record
    measures = {name: scores.measures for name, scores in (record.filters | others.filters).items()}
    rows = [[name, *(Quantity.of("", own[metric]).cells()[2] for metric in GAPS)] for name, own in measures.items()]
    notes = [record.reference("optimum").note, "† Rare runs have a large gap, so the true value may be higher."]
    excess = {name: f"{own['excess_mse.velocity'].value:.2g}" for name, own in measures.items()}
    return page.Table(["Filter", *GAPS.values()], rows, "Distance from the optimal filter", notes), (
        f"{above_optimum(record, 'GPB2')} Its excess velocity MSE is {excess['GPB2']}, and that of MHT-16 is "
        f"{excess['MHT-16']}. The cause is pruning. GPB2 merges the unlikely histories, which keeps their weight. MHT "
        "discards them for good, though together they weigh much, and later measurements may favour them. "
        f"Sixteen times as many histories still leave {excess['MHT-256']}, whereas 16 that are resampled without "
        f"bias (RBPF-16) leave {excess['RBPF-16']}."
    )


def example5() -> Example:
    record = trackeval.compare("example5", FILTERS, runs=RUNS, seed=1, cross_check=False).record
    slopes, (gaps, cause) = length_slopes(), _pruning(record)
    counted, published = np.array([each[0] for each in slopes.values()]), np.array(list(PUBLISHED.values()))
    matched = np.all(np.abs(counted - published) < 0.005, axis=1).any()
    notice = (
        f"The published 0.112, 0.088 and 0.084 {'appear in the sweep below' if matched else 'did not reproduce'}. "
        f"The paper gives no grid, number of runs or prior. Over {len(slopes)} choices of grid and runs, the plain "
        f"count's slope ran from {counted.min():z.3f} to {counted.max():.3f}, and the filters never differed by more "
        f"than {np.ptp(counted, axis=1).max():.3f}, against the paper's {np.ptp(published):.3f}. "
        "Nothing was tuned to match them."
    )
    by_step = {name: each.curves["mi"] for name, each in record.filters.items()}
    steps, plain = by_step["IMM"].x, record.filters["IMM"].curves["mi_plugin"].value
    lines = {name: curve.value for name, curve in by_step.items()} | {"IMM, plain count": plain}
    by_n = {name: each.detail(Rate).curve for name, each in record.filters.items()}
    return Example(
        "Example 5: MHT, GPB2 and IMM",
        f"{RUNS:,} runs of 200 steps from the prior N(0, I), with unit cells. Our β is against the number of "
        "observations at each step, as in section 3, on cells fine enough for the largest.",
        _rows(record.filters),
        f"The paper ranks MHT first. {ranking.statement(record, 'mi')} {ranking.statement(record, 'rmse.position')} "
        + cause,
        [
            gaps,
            page.Notice(notice),
            _sweep_table(slopes),
            curves(
                "example-5",
                "Information by step. The plain count levels off near log2(runs).",
                steps,
                lines,
                xlabel="Step",
            ),
            curves(
                "example-5-rate",
                "Information against the observations at each step.",
                [int(n) for n in by_n["IMM"].x],
                {name: curve.value for name, curve in by_n.items()},
                xscale="log",
            ),
        ],
    )
