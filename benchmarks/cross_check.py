"""Does the cross-check ever trip on rounding, does it catch a small fault, and what does it cost?

python benchmarks/cross_check.py [RANDOM_SYSTEMS]
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle
from unittest.mock import patch

import numpy as np

import trackeval
from trackeval.kernels.reductions import Reduction
from trackeval.presets import SCENARIOS, presets_in
from trackeval.trackers import compiled, crosscheck
from trackeval.trackers.protocol import LIBRARIES, Design
from trackeval.trackers.resolve import resolve_all


def awkward_system(rng):
    """A turning target seen by radar, or one axis; noises over many decades, far origins, misses, heavy tails."""

    def decades(low, high):
        return float(10 ** rng.uniform(low, high))

    origin, spread = rng.choice([0, 6.4e6]), decades(-1, 7)
    sensor = {"detection": rng.choice([1, 0.7])} | ({"tails": 2.5} if rng.random() < 0.3 else {})
    modes = [{"name": name, "model": "constant-velocity", "q": decades(-4, 3)} for name in "ab"]
    if rng.random() < 0.5:
        state, prior = ["x", "vx"], {"mean": [origin, 1], "variances": [spread, spread]}
        sensor |= {"model": "position", "sigma": decades(-2, 2)}
    else:
        state, distance = ["x", "vx", "y", "vy", "omega"], decades(1, 5)
        prior = {"mean": [origin - distance, 10, origin, 10, 0], "variances": [spread, 100, spread, 100, 1e-3]}
        sensor |= {"model": "range-bearing", "sigma": [decades(-1, 2), decades(-4, -1)], "at": [origin, origin]}
        modes[1] |= {"model": "turn", "q_rate": decades(-6, -1)}
    document = {"steps": 100, "state": state, "modes": modes, "prior": prior, "sensor": sensor}
    return trackeval.load_scenario(document | {"transition": [[0.9, 0.1], [0.1, 0.9]]})


def with_noise_one_percent_off(design, model, *rest, sound=compiled.run):
    return sound(design, model.averaged(1.01), *rest)


def calibrate(count):
    rng, margins, unchecked, shortened, caught = np.random.default_rng(1), [], 0, 0, 0
    missed = Counter()
    rules = [("ekf",), ("ukf",), ("ckf", 1, 0, 0), ("ukf", 1e-3, 2, 0), ("ukf", 1, 0, -1.5)]
    for seed, library in zip(range(count), cycle(LIBRARIES)):
        scenario = awkward_system(rng)
        design = Design(Reduction(rng.choice(4)), 4, *rules[rng.integers(len(rules))])
        arguments = design, scenario.model(), trackeval.simulate(scenario, 1, seed).measurements, library
        found = crosscheck.cross_check(*arguments)
        if np.isnan(found.disagreement):
            unchecked += 1
            continue
        margins.append(found.disagreement / found.tolerance)
        shortened += "amplifies" in found.note
        with patch.object(compiled, "run", with_noise_one_percent_off):
            faulty = crosscheck.cross_check(*arguments)
        caught += faulty.disagreement > faulty.tolerance
        if margins[-1] > 1:
            print(f"false alarm on system {seed}, {design}, {library}: {found}")
        if not faulty.disagreement > faulty.tolerance:
            missed[f"tolerance {found.tolerance:.0e}" + ", steps left out" * bool(found.note)] += 1
    print(f"{count} awkward systems: {unchecked} could not be checked; {shortened} had steps left out")
    print(f"false alarms: {sum(each > 1 for each in margins)} of {len(margins)}; nearest: {max(margins):.2f}")
    print(f"R off by 1% caught: {caught} of {len(margins)}; missed: {dict(missed)}")


def presets():
    for name in presets_in(SCENARIOS):
        scenario = trackeval.load_scenario(name)
        z, found, seconds = trackeval.simulate(scenario, 3, 1).measurements, [], 0.0
        for each in resolve_all(scenario, None):
            for library in LIBRARIES:
                design = each.spec.design()
                crosscheck.cross_check(replace(design, hypotheses=2), each.model, z[:1, :3], library)  # loads
                started = time.process_time()
                found.append(crosscheck.cross_check(design, each.model, z, library))
                seconds += time.process_time() - started
        worst = max(found, key=lambda each: each.disagreement / each.tolerance)
        print(f"{name}: {len(found) // 2} filters, {seconds:.1f} CPU s; nearest its tolerance: {worst}")


if __name__ == "__main__":
    calibrate(int(sys.argv[1]) if sys.argv[1:] else 300)
    presets()
