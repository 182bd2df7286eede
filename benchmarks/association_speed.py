"""The trackers in clutter on one core: beside other libraries, and as the scene grows. Then whole studies.

    python -m venv ../peers && ../peers/bin/pip install stonesoup nrl-tracker pyehm
    python benchmarks/association_speed.py --peers ../peers/bin/python

The workload has 10 targets that pass near each other, 100 scans, a detection probability of 0.9 and 20 false alarms
a scan in a square of 500 m. Trackers start from the known targets. Times are CPU time, on blocks of runs as a study
takes them. The peers keep only their latest estimates, and we write out those of every scan.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np
from threadpoolctl import threadpool_limits
from timing import command, heading, row

import trackeval
from trackeval.trackers.resolve import resolve

PRESETS = ("pda-clutter", "vo-ma", "twelve-targets", "coalescence", "maneuvering-targets")
GATE, SURVIVAL, BIRTHS, STEPS = 0.999, 0.99, 0.05, 100
TURNS = 3  # that we and the peers take, since a machine's speed drifts. Each side's best time counts
APART = 1_200.0  # between the middles of squares, so that a birth's gate of 558 m stays clear of the next
P0, BIRTH_P = np.diag([4.0, 1, 4, 1]), np.diag([150.0**2, 9, 150.0**2, 9])


def starts(size, apart=False):
    """In each square of 500 m, ten targets head for points near its middle. Squares that are apart are all alike."""
    random, side = (
        np.random.default_rng(0),
        max(each for each in (1, 5, 10) if size % each == 0 and each < max(size, 2)),
    )
    middle = (APART if apart else 500.0) * np.repeat(np.column_stack(np.divmod(np.arange(size), side)), 10, axis=0)
    shape = (10, 2) if apart else middle.shape
    position, goal = (middle + np.resize(random.uniform(-reach, reach, shape), middle.shape) for reach in (180, 40))
    return np.stack([position, (goal - position) / 50], axis=2).reshape(-1, 4), middle[::10]


def workload(method, size=1, apart=False):
    """`size` times the targets, the births and the area. Only GM-PHD, as in the peers, expects births and deaths."""
    known, middles = starts(size, apart)
    region = np.column_stack([middles.min(axis=0) - 250, middles.max(axis=0) + 250])
    clutter = {"rate": 20 * np.ptp(region, axis=1).prod() / 500**2, "region": region.tolist()}
    scenario = {
        "steps": STEPS,
        "state": ["x", "vx", "y", "vy"],
        "prior": {"mean": known[0].tolist(), "covariance": P0.tolist()},
        "modes": [{"name": "cv", "model": "constant-velocity", "q": 0.01}],
        "sensor": {"model": "position", "sigma": 2.0, "detection": 0.9, "clutter": clutter},
    }
    if method != "pda":
        scenario["targets"] = {"survival": 1.0, "known": [{"mean": each.tolist()} for each in known]}
    scenario, keys = trackeval.load_scenario(scenario), {"family": method, "gate": GATE}
    if method == "pda":
        keys |= {"family": "kf", "association": "pda"}
    elif method == "gmphd":
        births = [{"rate": BIRTHS, "mean": [x, 0, y, 0], "covariance": BIRTH_P.tolist()} for x, y in middles.tolist()]
        keys["targets"] = {"survival": SURVIVAL, "births": births}
    return scenario, resolve(scenario, keys)


def squares_apart(method, size, runs):
    """Scans in which each square is a run of the workload itself."""
    scans = trackeval.simulate(workload(method)[0], runs * size).scans
    (run, square, step) = np.unravel_index(scans.frames(), (runs, size, STEPS))
    z, shuffled = scans.z + starts(size, True)[1][square], np.random.default_rng(0).permutation(len(run))
    return trackeval.Scans.of_rows(runs, STEPS, (run * STEPS + step)[shuffled], z[shuffled])


def ours(method, size=1, runs=None, apart=False):
    """Seconds for one scan, and the means after the last scan of the first run."""
    (scenario, tracker), runs, times = workload(method, size, apart), runs or (400 if method == "pda" else 125), []
    scans = squares_apart(method, size, runs) if apart else trackeval.simulate(scenario, runs).scans
    tracker.track(scans[:1], 0)
    while len(times) < 3 or (len(times) < 100 and sum(times) < 1):
        started = process_time()
        found = tracker.track(scans, 0)
        times.append(process_time() - started)
    last = found.mean[0, -1:] if method == "pda" else found.mean[found.frames() == STEPS - 1]
    return min(times) / len(scans) / STEPS, last


def padded(method, runs):
    scans = trackeval.simulate(workload(method)[0], runs).scans
    frame = scans.frames()
    z = np.full((runs * STEPS, np.diff(scans.offsets).max(), 2), 1e9)
    z[frame, np.arange(len(frame)) - scans.offsets[frame]] = scans.z
    return z.reshape(runs, STEPS, -1, 2)


def beside_peers(python):
    model = workload("pda")[1].model
    (F, Q, _), (H, R, _) = (each[0].matrices(next(model.clock.each())) for each in (model.motions, model.sensors))
    problem = {"F": F, "Q": Q, "H": H, "R": R, "P0": P0, "starts": starts(1)[0], "birth_P": BIRTH_P}
    problem |= {"pd": 0.9, "pg": GATE, "density": 20 / 500**2, "survival": SURVIVAL, "births": BIRTHS}
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "problem.npz"), Path(folder, "found.npz")
        np.savez(paths[0], **problem, scans=padded("gnn", 125), one_target=padded("pda", 400))
        script = Path(__file__).resolve().parent / "peers" / "association_peers.py"
        mine, found = [], []
        for _ in range(TURNS):
            mine.append({method: ours(method) for method in ("pda", "gnn", "jpda", "gmphd")})
            subprocess.run([python, "-I", script, *paths], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
            found.append(dict(np.load(paths[1])))
    heading("µs a scan", "Tracker", "Peer", "Ours", "Theirs", "Ratio", "Median gap between the last estimates")
    for name, last in found[0].items():
        method, peer = name.split(": ")
        seconds, theirs = min(turn[method][0] for turn in mine), min(turn[name][0] for turn in found)
        gap = np.median(np.abs(mine[0][method][1][:, None] - last[1:].reshape(-1, 4)).max(axis=2).min(axis=1))
        row(method, peer, f"{1e6 * seconds:.3f}", f"{1e6 * theirs:,.2f}", f"{theirs / seconds:,.1f}", f"{gap:.0e}")


def floors():
    """What any tracker that writes out every scan must do, with no search and no association."""
    heading("µs a scan", "Targets", "Kalman filters on their own detections", "Reading the scans")
    document = workload("pda")[0].document()
    clear = trackeval.load_scenario(document | {"sensor": {"model": "position", "sigma": 2.0}})
    kalman = resolve(clear, "kf").with_diagnostics(False)
    for method, targets, runs in (("pda", 1, 400), ("gnn", 10, 125)):
        own = trackeval.simulate(clear, targets * runs).measurements
        jobs = partial(kalman.track, own, 0), trackeval.simulate(workload(method)[0], runs).scans.z.max
        times = (min(repeat(job, timer=process_time, number=1, repeat=100)) for job in jobs)
        row(targets, *(f"{1e6 * each / runs / STEPS:.3f}" for each in times))


def growth():
    heading("µs a scan as the scene grows", "Tracker", "10 targets", "100", "1,000", "100 over 10", "1,000 over 100")
    cases = [(method, False) for method in ("pda", "gnn", "jpda", "gmphd", "pmbm", "tomht")]
    for method, apart in [*cases, ("gmphd", True)]:
        # Side by side, a birth also gates the clutter of the squares around its own. Apart, only the size changes:
        # each square has the same work.
        blocks = (1, None), (10, 12 if apart else 25), (100, 1)
        times = [ours(method, size, runs, apart)[0] for size, runs in blocks]
        row(
            method + ", squares apart" * apart,
            *(f"{1e6 * each:,.2f}" for each in times),
            *(f"{each:.1f}" for each in np.divide(times[1:], times[:-1])),
        )


def studies():
    heading(
        "`trackeval run PRESET` on all cores, compiled before", "Preset", "Runs", "Seconds", "Peak of a process, MB"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in PRESETS:
            trackeval.compare(name, runs=2, steps=5, cross_check=False, workers=1)
            seconds, peak = command("run", name, "--out", Path(folder, name))
            row(name, f"{trackeval.load_scenario(name).usual_runs:,}", f"{seconds:.1f}", f"{peak / 1e6:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", help="the Python of an environment with the other libraries")
    parser.add_argument("--only", choices=["peers", "floors", "growth", "studies"])
    options = parser.parse_args()
    threadpool_limits(1)
    if options.peers and options.only in (None, "peers"):
        beside_peers(options.peers)
    if options.only in (None, "floors"):
        floors()
    if options.only in (None, "growth"):
        growth()
    if options.only in (None, "studies"):
        studies()


if __name__ == "__main__":
    main()
