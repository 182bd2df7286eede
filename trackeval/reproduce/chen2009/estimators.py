"""Examples 3 and 4: estimating a parameter, alone and jointly with a message."""

import numpy as np
from scipy.stats import binom

from trackeval.data import Array
from trackeval.information import Value, of_confusion, of_joint
from trackeval.reproduce.chen2009.comparison import Example, Quantity, curves, holds

# Heads and tosses that each estimator adds to those it saw, and the reference bits by N.
COINS = {
    "M / N": (0, 0, {1: 0.2599, 4: 0.7045, 5: 0.7655, 10: 1.0563, 20: 1.3718, 50: 1.8492}),
    "(M + 1) / (N + 2)": (1, 2, {1: 0.2599, 4: 0.7045, 5: 0.7650, 10: 1.0561, 20: 1.3708, 50: 1.8627}),
}
FADING = {0.1: (3.58, 3.59), 1.0: (2.57, 2.81), 4.0: (1.51, 1.83)}  # noise variance: reference bits of A and B
SYMBOLS, MESSAGES, STAY = 200, 20_000, 0.9


def _coin(n: int, extra_heads: int, extra_tosses: int) -> Value:
    heads = np.arange(n + 1)
    # Whole numbers, since estimates land on the cells' edges.
    cell = np.minimum(5 * (heads + extra_heads) // (n + extra_tosses), 4)
    return of_confusion([np.bincount(cell, binom.pmf(heads, n, p) / 5, 5) for p in (0.1, 0.3, 0.5, 0.7, 0.9)]).mi


def example3() -> Example:
    ns = range(1, 61)
    found = {name: {n: _coin(n, heads, tosses) for n in ns} for name, (heads, tosses, _) in COINS.items()}
    rows = [
        Quantity(f"{name}, N = {n}", found[name][n], bits, 1e-4, places=4)
        for name, (*_, reference) in COINS.items()
        for n, bits in reference.items()
    ]
    lines = {name: [each.value for each in by_n.values()] for name, by_n in found.items()}
    lead = np.subtract(lines["M / N"], lines["(M + 1) / (N + 2)"])
    early, late = lead[4:23], lead[30:]
    return Example(
        "Example 3 and Figure 2: the bias of a coin",
        "Five equally likely biases, and cells [0, 0.2), ..., [0.8, 1]. Values are bits, and exact.",
        rows,
        f"The paper gives a figure: M / N is slightly ahead for small N. From N = 5 to 23 it leads at "
        f"{np.sum(early > 1e-12)} of {len(early)} values. From N = 31 to 60 the other leads at "
        f"{np.sum(late < -1e-12)} of {len(late)}.",
        [
            curves("figure-2", "The paper's Figure 2: information of the two estimators.", ns, lines),
            curves(
                "figure-2-difference",
                "The first estimator's lead. It jumps as estimates cross the cells' edges.",
                ns,
                {"M / N minus (M + 1) / (N + 2)": lead},
                ylabel="Lead (bits)",
            ),
        ],
    )


def viterbi(z: Array, fading: Array, variance: float) -> Array:
    """Eq. 34 on (symbol, message), with the 1 / (2 variance) that the paper omits. True is +1."""
    evidence, switch = 2 * fading * z / variance, np.log(STAY / (1 - STAY))
    # With two states, only the best path to +1's lead over the best to -1 matters.
    lead = evidence.copy()
    for i in range(1, len(z)):
        lead[i] += lead[i - 1].clip(-switch, switch)
    plus = lead > 0
    for i in reversed(range(len(z) - 1)):
        plus[i] = np.where(np.abs(lead[i]) > switch, plus[i], plus[i + 1])
    return plus


def example4() -> Example:
    rng = np.random.default_rng(1)
    fading = rng.uniform(0.5, 2.5, MESSAGES)
    flips = rng.random((SYMBOLS, MESSAGES)) < np.r_[0.5, [1 - STAY] * (SYMBOLS - 1)][:, None]
    plus, noise = np.logical_xor.accumulate(flips), rng.normal(size=flips.shape)
    sampled = np.arange(5, SYMBOLS, 10)

    def at_symbols(values: Array) -> Array:
        return np.repeat(values[:, None, None], len(sampled), axis=1)

    rows = []
    for variance, references in FADING.items():
        z = np.where(plus, fading, -fading) + np.sqrt(variance) * noise
        direct = np.sqrt(np.maximum(np.mean(z**2, axis=0) - variance, 0))  # eq. 33
        algorithms = {"A": (np.abs(z).mean(axis=0), z > 0), "B": (direct, viterbi(z, direct, variance))}
        for (name, (guess, decoded)), reference in zip(algorithms.items(), references, strict=True):
            found = of_joint(at_symbols(fading), plus[sampled].T, at_symbols(guess), decoded[sampled].T, scales=0.25)
            rows.append(Quantity(f"{name}, noise variance {variance:g}", found.mi, reference, 0.04, places=2))
    return Example(
        "Example 4: a message and its fading",
        f"A decides first and B estimates first. The paper leaves the set-up open; ours is {MESSAGES:,} messages of "
        f"{SYMBOLS} symbols, fading uniform on [0.5, 2.5], and cells of 0.25 times the symbol. Values are bits.",
        rows,
        "The paper prints no values, and finds B better when the noise is large. "
        + holds(all(b.ours.low > a.ours.high for a, b in (rows[2:4], rows[4:6]))),
    )
