"""Random systems with two states and one measured component, and what the tests of the back ends share."""

import numpy as np

import trackeval

BACKENDS = ("compiled", "filterpy", "stonesoup")
LIBRARIES = BACKENDS[1:]
FAMILIES = ("imm", "gpb1", "gpb2", "mht4")
PARTS = ("mean", "covariance", "mode_probabilities", "log_likelihood", "innovation")


def random_system(seed, modes, steps=8):
    """Each mode has its own input and sensor. Some transitions are impossible, and some noises singular."""
    rng = np.random.default_rng(seed)

    def covariance(rank):
        root = rng.normal(size=(2, rank))
        return (root @ root.T).tolist()

    def sensor():
        return {"H": rng.normal(size=(1, 2)).tolist(), "R": [[rng.uniform(0.1, 2)]]}

    def chances():
        weights = rng.random(modes) * (rng.random(modes) > 0.3)
        weights[rng.integers(modes)] += 0.2
        return (weights / weights.sum()).tolist()

    def mode(index):
        F, u = rng.normal(0, 0.7, (2, 2)).tolist(), rng.normal(size=2).tolist()
        return {"name": f"m{index}", "F": F, "Q": covariance(rng.integers(3)), "input": u, "sensor": sensor()}

    return trackeval.load_scenario(
        {
            "steps": steps,
            "state": ["x", "vx"],
            "modes": [mode(index) for index in range(modes)],
            "transition": [chances() for _ in range(modes)],
            "prior": {"mean": rng.normal(size=2).tolist(), "covariance": covariance(2), "modes": chances()},
            "sensor": sensor(),
        }
    )


def measured(scenario, runs=1, seed=1, missing=0.0):
    z = np.array(trackeval.simulate(scenario, runs, seed).measurements)
    z[np.random.default_rng(seed).random(z.shape) < missing] = np.nan
    return z


def track(scenario, z, name, backend):
    return trackeval.track(scenario, z, f"{name}@{backend}", diagnostics=True)


def assert_same(one, other, tolerance=1e-8, parts=PARTS):
    assert not one.failures and not other.failures
    for part in parts:
        np.testing.assert_allclose(getattr(one, part), getattr(other, part), tolerance, tolerance, err_msg=part)
