"""What the speed benchmarks share: clocks, whole processes, and models that nothing was tuned to."""

import os
import subprocess
import sys
from time import perf_counter

import numpy as np

# A child starts with its parent's peak memory, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best(work, repeats=3):
    """The least wall time of several calls, after one that compiles; and what the call gave.

    A quick call is repeated for a tenth of a second, since its first few find the caches cold.
    """
    result, times = work(), []
    while len(times) < repeats or sum(times) < 0.1:
        del result
        started = perf_counter()
        result = work()
        times.append(perf_counter() - started)
    return min(times), result


def command(*arguments, cores=None, **environment):
    """Seconds and peak bytes of a `trackeval` command in a process of its own, on these cores."""
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    finished = subprocess.run(
        [*pinned, sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "trackeval", *map(str, arguments)],
        stdout=subprocess.PIPE,
        check=True,
        env=os.environ | environment,
    )
    seconds, peak = finished.stdout.split()
    return float(seconds), int(peak) * 1024


def dense_model(states, modes, measured, steps=100):
    """A scenario with no zero in any matrix."""
    random = np.random.default_rng([states, modes, measured])

    def covariance(size):
        root = random.normal(size=(size, size))
        return root @ root.T / size + 0.1 * np.eye(size)

    def mode(index):
        F = random.normal(size=(states, states))
        F *= 0.95 / np.abs(np.linalg.eigvals(F)).max()
        return {"name": f"m{index}", "F": F.tolist(), "Q": ((index + 1) * covariance(states)).tolist()}

    return {
        "name": f"dense, {states} states, {modes} modes",
        "steps": steps,
        "state": [f"x{index}" for index in range(states)],
        "transition": (0.8 * np.eye(modes) + 0.2 * random.dirichlet(np.ones(modes), modes)).tolist(),
        "prior": {"covariance": covariance(states).tolist()},
        "modes": [mode(index) for index in range(modes)],
        "sensor": {"H": random.normal(size=(measured, states)).tolist(), "R": covariance(measured).tolist()},
    }


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))
