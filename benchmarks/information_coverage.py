"""How often the 95% interval for a paired difference in `mi` covers the exact difference.

python benchmarks/information_coverage.py [REPEATS]
"""

import sys

import numpy as np
from information_cases import gaussian, plain_count

import trackeval
from trackeval.metrics.information import arrays, measures
from trackeval.metrics.information.grid import GridRequest
from trackeval.results.differences import subtract

RUNS = 10_000


def gaussian_pair(spreads, worse, shared):
    """Errors of size 1 and `worse`, with correlation `shared`: filters on one data set err much alike."""

    def draw(rng, runs):
        x, common, own = rng.normal(size=(3, runs, len(spreads)))
        x *= spreads
        return (x, None), (x + common, None), (x + worse * (shared * common + np.sqrt(1 - shared**2) * own), None)

    return draw, lambda: sum(gaussian(s).reference() - gaussian(s, worse).reference() for s in spreads)


def with_modes(rng, runs):
    """The error's size depends on the mode, and the second filter is worse at both state and mode."""
    mode, luck = rng.integers(2, size=runs), rng.random(runs)
    x, common, own = rng.normal(size=(3, runs, 1))
    x, error = 20 * x, common * (1 + mode[:, None])
    return (x, mode), (x + error, mode ^ (luck < 0.09)), (x + error + 0.3 * own, mode ^ (luck < 0.1))


def counted_difference():
    rng, differences = np.random.default_rng(0), []
    for _ in range(4):
        truth, *both = with_modes(rng, 8_000_000)
        differences.append(np.subtract(*(plain_count(truth[0], each[0], truth[1], each[1]) for each in both)))
    return np.mean(differences)


PAIRS = {
    "1 component, errors 5% apart": gaussian_pair([100], 1.05, 0.95),
    "2 components, equal errors, correlation 0.99": gaussian_pair([100, 10], 1.0, 0.99),
    "2 components, errors 5% apart": gaussian_pair([100, 10], 1.05, 0.95),
    "2 components, independent errors, twice apart": gaussian_pair([100, 10], 2.0, 0.0),
    "4 components, errors 5% apart": gaussian_pair([100, 10, 100, 10], 1.05, 0.95),
    "1 component and a mode": (with_modes, counted_difference),
}


def difference(truth, first, second):
    layout, true, estimates = arrays.samples(truth, {"first": first, "second": second})
    plan = measures.plan(GridRequest(d_max=len(layout.state)), layout, 1.0, true, estimates, sweep=False)
    a, b = (each.measures["mi"] for each in measures.finish(plan, measures.total(plan, 0, true, estimates)).values())
    gap = subtract(a, b)
    return gap.value, gap.interval()[1] - gap.value


def example5(repeats):
    """The differences at step 10, and the plain count's on all the repeats' runs together."""
    scenario, found, kept = trackeval.load_scenario("example5", 10), [], []
    for seed in range(repeats):
        block = trackeval.simulate(scenario, RUNS, seed)
        pairs = [(block.truth[:, -1], block.modes[:, -1])]
        for name in ("gpb2", "imm"):
            estimates = trackeval.track(scenario, block.measurements, name)
            pairs.append((estimates.mean[:, -1], estimates.mode_probabilities[:, -1].argmax(axis=1)))
        found.append(difference(*pairs))
        kept.append([np.column_stack([np.floor(state), mode]).astype(np.int16) for state, mode in pairs])
    truth, first, second = np.concatenate(kept, axis=1)
    return found, plain_count(truth, first) - plain_count(truth, second)


def row(name, found, exact):
    value, half = np.transpose(found)
    covered = np.mean(np.abs(value - exact) <= half)
    print(f"| {name} | {exact:.4f} | {value.mean() - exact:+.4f} | {half.mean():.4f} | {covered:.1%} |", flush=True)


def main(repeats=1000):
    print("| Pair | Reference, bits | Mean error | Half-width | Covered |\n|---|--:|--:|--:|--:|")
    for index, (name, (draw, reference)) in enumerate(PAIRS.items()):
        rng = np.random.default_rng(index)
        row(name, [difference(*draw(rng, RUNS)) for _ in range(repeats)], reference())
    row("Example 5 at step 10, GPB2 minus IMM", *example5(repeats))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
