"""A Kalman filter's β where detections are missed, against the value from the exact densities.

Given the pattern of misses, the estimate and its error are independent Gaussians. So the density of the truth and the
estimate is a mixture over patterns, and the information is the mean of a known ratio.
"""

from itertools import product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import qmc
from timing import heading, row

import trackeval

FITTED, STEP, PATTERNS, DRAWS = (8, 16, 32, 64), 16, 1024, 24
MOTIONS = {"random walk": ([[1]], [[1]]), "constant velocity": ([[1, 1], [0, 1]], [[1 / 3, 1 / 2], [1 / 2, 1]])}


def log_densities(points, covariances):
    """(point, covariance), but for a constant."""
    squares = np.einsum("pi,pj->pij", points, points).reshape(len(points), -1)
    return (
        -(squares @ np.linalg.inv(covariances).reshape(len(covariances), -1).T + np.linalg.slogdet(covariances)[1]) / 2
    )


def exact_nats(F, Q, detection, observations):
    random, V = np.random.default_rng(0), 100 * np.eye(len(F))
    P = np.tile(V, (PATTERNS, 1, 1))
    for detected in qmc.Sobol(STEP, seed=0).random(PATTERNS).T[::-1] < detection:
        V, P = F @ V @ F.T + Q, F @ P @ F.T + Q
        P -= detected[:, None, None] * P[..., :1] @ P[:, :1] / (P[:, :1, :1] + 1 / observations)
    # With fewer detections than components, the estimate lies on a line or a point, which gives its pattern away.
    known = np.linalg.eigvalsh(V - P)[:, 0] < 1e-6
    of_known, P = (np.linalg.slogdet(V)[1] - np.linalg.slogdet(P[known])[1]) / 2, P[~known]
    errors, estimates = (
        (np.linalg.cholesky(each) @ random.normal(size=(DRAWS, *P.shape[:2], 1))).reshape(-1, len(F))
        for each in (P, V - P)
    )
    of_estimates = log_densities(estimates, V - P)
    given = logsumexp(of_estimates + log_densities(errors, P), 1) - logsumexp(of_estimates, 1)
    of_others = np.mean(given - log_densities(errors + estimates, V[None])[:, 0])
    return (of_known.sum() + len(P) * of_others) / PATTERNS


def errors_of_beta(F, Q, detection):
    """At each number of runs, and whether the interval misses with no mark."""
    exact = 2 * np.polyfit(np.log(FITTED), [exact_nats(F, Q, detection, each) for each in FITTED], 1)[0]
    scenario = {
        "steps": 20,
        "state": ["x", "vx"][: len(F)],
        "prior": {"variances": [100] * len(F)},
        "modes": [{"name": "only", "F": F.tolist(), "Q": Q.tolist()}],
        "sensor": {"H": np.eye(len(F))[:1].tolist(), "R": [[1]], "detection": detection},
    }
    for runs in (400, 1500, 10_000):
        beta = trackeval.compare(scenario, ["kf"], runs, window="after:10", cross_check=False).measure("kf", "beta")
        low, high = beta.interval()
        yield beta.value - exact, beta.trusted and not low < exact < high


if __name__ == "__main__":
    heading("β against the exact value", "Motion", "Detection", "Worst error at 10,000 runs", "Misses")
    for (name, (F, Q)), detection in product(MOTIONS.items(), (1, 0.9, 0.7, 0.55, 0.4, 0.2)):
        found = np.array([[*errors_of_beta(np.array(F), q * np.array(Q), detection)] for q in (0.1, 1, 10)])
        worst = max(found[:, -1, 0], key=abs)
        row(name, detection, f"{worst:+.3f}", f"{found[..., 1].sum():.0f} of {found[..., 1].size}")
