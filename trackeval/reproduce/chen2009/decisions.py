"""Examples 1 and 2: classifiers and detectors."""

import math

import numpy as np
from scipy.stats import binom

from trackeval.information import Information, Value, of_confusion
from trackeval.reproduce.chen2009.comparison import Example, Quantity, curves, holds

# The confusion matrix, with '?' in the middle where there is one; the reference bits; the reference ratio.
CLASSIFIERS = {
    "A": ([[90, 0], [10, 0]], 0.0, math.inf),
    "B": ([[80, 10], [0, 10]], 0.268996, 0.3718),
    "C": ([[78, 12], [0, 10]], 0.250309, 0.4794),
    "D": ([[74, 10, 6], [0, 1, 9]], 0.275008, 0.2182),
    "E": ([[78, 6, 6], [0, 5, 5]], 0.250309, 0.2397),
}
LIKELIHOOD_RATIO = {1: 0.115, 2: 0.150, 3: 0.247, 5: 0.364, 10: 0.587, 20: 0.828, 40: 0.971}
SIGN = {1: 0.1148, 2: 0.1148, 3: 0.2396, 5: 0.3482, 10: 0.5220, 20: 0.7810, 40: 0.9548}
TRIALS = 1_000_000


def example1() -> Example:
    rows, ratios = [], {}
    for name, (table, bits, ratio) in CLASSIFIERS.items():
        found = of_confusion(table, reject=1 if len(table[0]) == 3 else None)
        ratios[name] = found.error_to_information.value
        rows += [
            Quantity(f"{name}: information, bits", Value(found.mi.value), bits, 1e-6),
            Quantity(f"{name}: error / information", Value(ratios[name]), ratio, 1e-4, places=4),
        ]
    return Example(
        "Example 1: five classifiers",
        "The paper's confusion matrices of 100 items. A '?' is a column of its own, and not an error.",
        rows,
        "The paper prints no values. By error over information, it ranks B before C before A, and D before E. "
        + holds(ratios["B"] < ratios["C"] < ratios["A"] and ratios["D"] < ratios["E"]),
    )


def _detector(right: float, trials: int | None = None) -> Information:
    """Both hypotheses are equally likely, and by symmetry equally often recognised."""
    table = np.array([[right, 1 - right], [1 - right, right]]) / 2
    return of_confusion(table if trials is None else np.round(table * trials))


def example2() -> Example:
    rng, statistic, ns = np.random.default_rng(1), np.zeros(TRIALS), range(1, 41)
    ratio, sign = {}, {}
    for n in ns:
        statistic += np.clip(2 * (1 + rng.laplace(size=TRIALS)) - 1, -1, 1)  # eqs. 26 and 27, under H1
        ratio[n] = _detector(np.mean(statistic > 0) + np.mean(statistic == 0) / 2, TRIALS).mi
        positive = binom(n, 1 - math.exp(-0.5) / 2)  # eq. 28
        sign[n] = _detector(positive.sf(n / 2) + positive.pmf(n / 2) / 2).mi
    rows = [Quantity(f"Likelihood ratio, N = {n}", ratio[n], bits, 0.005) for n, bits in LIKELIHOOD_RATIO.items()]
    rows += [Quantity(f"Sign, N = {n}", sign[n], bits, 1e-4, places=4) for n, bits in SIGN.items()]
    lines = {"Likelihood ratio": [ratio[n].value for n in ns], "Sign": [sign[n].value for n in ns]}
    return Example(
        "Example 2 and Figure 1: two detectors",
        f"A level of 0 or 1 in Laplace noise; ties go to a fair coin. Values are bits: the sign detector's are exact, "
        f"and the likelihood ratio's come from {TRIALS:,} trials.",
        rows,
        "The paper gives a figure: the likelihood ratio is a little ahead, and both approach 1 bit. "
        + holds(all(ratio[n].low > sign[n].value for n in ns[1:]) and sign[ns[-1]].value > 0.95),
        [curves("figure-1", "The paper's Figure 1: information of the two detectors.", ns, lines)],
    )
