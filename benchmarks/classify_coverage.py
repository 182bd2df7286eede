"""How often `classify`'s 95% intervals cover the true value: python benchmarks/classify_coverage.py [REPEATS]

Three items in ten are positive. A score is normal with variance 1, about 0 for a negative and SHIFT for a
positive, and the threshold lies halfway, so every true value has a closed form.
"""

import sys

import numpy as np
from scipy.special import ndtr

import trackeval
from trackeval.metrics.information.counts import table_information

SHARE, SHIFT = 0.3, 2.0
HIT = ndtr(SHIFT / 2)
TABLE = np.array([[1 - SHARE], [SHARE]]) * np.array([[HIT, 1 - HIT], [1 - HIT, HIT]])
TRUE = {
    "accuracy": HIT,
    "f1": 2 * TABLE[1, 1] / (TABLE[1].sum() + TABLE[:, 1].sum()),
    "auc": ndtr(SHIFT / np.sqrt(2)),
    "eer": 1 - HIT,
    "mi": table_information(TABLE),
}


def covered(random, items):
    truth = (random.random(items) < SHARE).astype(int)
    score = SHIFT * truth + random.normal(size=items)
    result = trackeval.classify(truth, (score > SHIFT / 2).astype(int), score)
    intervals = {metric: result.measure("classifier", metric).interval() for metric in TRUE}
    return [low <= TRUE[metric] <= high for metric, (low, high) in intervals.items()]


if __name__ == "__main__":
    random, repeats = np.random.default_rng(1), int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for items in (100, 2000):
        shares = np.mean([covered(random, items) for _ in range(repeats)], axis=0)
        print(f"{items} items:", ", ".join(f"{name} {share:.1%}" for name, share in zip(TRUE, shares, strict=True)))
