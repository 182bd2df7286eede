"""The error of `mi` in bits, beside the plain count's and a nearest-neighbour estimator's.

python benchmarks/information_accuracy.py
"""

import numpy as np
from information_cases import CASES, gaussian, side_by_side
from scipy.spatial import KDTree
from scipy.special import digamma

from trackeval.information import of_joint

NEIGHBOURS = 3


def nearest_neighbours(truth, estimate, rng):
    """Kraskov, Stögbauer and Grassberger's first estimator. A uniform dither keeps the cells' information."""
    x, y = (np.floor(each) + rng.random(each.shape) for each in (truth, estimate))
    x, y = x / x.std(axis=0), y / y.std(axis=0)
    both = np.hstack([x, y])
    radius = KDTree(both).query(both, [NEIGHBOURS + 1], p=np.inf)[0][:, 0] * (1 - 1e-12)
    within = [KDTree(each).query_ball_point(each, radius, p=np.inf, return_length=True) for each in (x, y)]
    return (digamma(NEIGHBOURS) + digamma(len(x)) - np.mean(digamma(within[0]) + digamma(within[1]))) / np.log(2)


def ours(truth, estimate, true_modes=None, guesses=None):
    return of_joint(truth, true_modes, estimate, guesses, scales=1)


def by_runs_and_dimension():
    print("| Components | Exact | Runs | `mi` | Plain count | Nearest neighbours |\n|--:|--:|--:|--:|--:|--:|")
    for components, spread in ((1, 100), (2, 300), (4, 70), (6, 10)):
        case = side_by_side(*[gaussian(spread)] * components)
        for runs, repeats in ((400, 50), (1000, 20), (10_000, 10), (100_000, 2)):
            rng, errors = np.random.default_rng([components, runs]), []
            for _ in range(repeats):
                found = ours(*(data := case.draw(rng, runs)))
                errors.append([found.mi.value, found.mi_plugin.value, nearest_neighbours(*data, rng)])
            mean, scatter = np.mean(errors, axis=0) - case.reference(), np.std(errors, axis=0, ddof=1)
            print(
                f"| {components} | {case.reference():.2f} | {runs:,} | {mean[0]:+.2f} ± {scatter[0]:.2f} "
                f"| {mean[1]:+.2f} | {mean[2]:+.2f} |"
            )


def hard_cases(repeats=20):
    """Misses are intervals that left out the reference, with no note to warn of it."""
    print("\n| Case | Reference | Error at 10,000 runs | Worst | Misses | Error at 1,000 | Flagged | Misses |")
    print("|---" + "|--:" * 7 + "|")
    for index, (name, case) in enumerate(CASES.items()):
        exact, row = case.reference(), []
        for runs in (10_000, 1000):
            rng = np.random.default_rng([2009, index, runs])
            found = [ours(*case.draw(rng, runs)).mi for _ in range(repeats)]
            errors = np.array([each.value - exact for each in found if not np.isnan(each.value)])
            misses = sum(not (each.note or each.low <= exact <= each.high) for each in found)
            middle = f"{np.abs(errors).max():.2f}" if runs > 1000 else sum(bool(each.note) for each in found)
            row += [f"{errors.mean():+.2f}" if len(errors) else "", middle, misses]
        print(f"| {name} | {exact:.2f} |", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    by_runs_and_dimension()
    hard_cases()
