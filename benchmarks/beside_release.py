"""Times whole jobs beside another checkout, such as the last release. The two take turns.

    git worktree add ../released 96dac96
    python benchmarks/beside_release.py ../released [commands] [new_inputs] [compare] [first] [million]

Run it on an idle machine. Each time is the least of its rounds, after one that compiles.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path
from random import random

from timing import best, command, heading, row

COMMANDS = (
    "run example5",
    "run example5 --runs 100",
    "run air-traffic",
    "run example5 --runs 1 --steps 1000000 --no-rate",
)
SECOND_COMPARE = """
import sys, time, trackeval
for seed in (1, int(sys.argv[1])):
    started = time.perf_counter()
    trackeval.compare("example5", runs=100, seed=seed)
print(time.perf_counter() - started)
"""
NEW_SEEDS = count(int.from_bytes(os.urandom(4)))


def in_turns(title, seconds_in):
    times = [[seconds_in(str(checkout)) for checkout in CHECKOUTS] for _ in range(ROUNDS)]
    theirs, ours = map(min, zip(*times, strict=True))
    row(title, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}×")


def run(words, checkout, **environment):
    return command(*words.split(), "--out", tempfile.mkdtemp(dir=Path.cwd()), PYTHONPATH=checkout, **environment)[0]


def commands():
    for words in COMMANDS:
        in_turns(f"`{words}`", partial(run, words))


def new_inputs():
    """A cross-check that passed is remembered. A scenario that was never run has it made again."""

    def seconds(words, checkout):
        return run(words.format(seed=next(NEW_SEEDS), stay=f"{0.9 + 1e-3 * random():.10f}"), checkout)

    for title, words in {
        "`--runs 100` with a new seed": "run example5 --runs 100 --seed {seed}",
        "`--runs 100` on a new scenario": "run example5 --runs 100 --set stay={stay}",
        "A `sweep` of four new scenarios": "sweep example5 --parameter stay --values {stay},{stay}1,{stay}2,{stay}3",
    }.items():
        in_turns(title, partial(seconds, words + " --runs 1000" * words.startswith("sweep")))


def compare():
    def seconds(seed, checkout):
        words = [sys.executable, "-c", SECOND_COMPARE, str(seed or next(NEW_SEEDS))]
        return float(subprocess.check_output(words, env=os.environ | {"PYTHONPATH": checkout}))

    in_turns("A second `compare` of 100 runs", partial(seconds, 1))
    in_turns("The same with a new seed", partial(seconds, None))


def first():
    def seconds(checkout):
        cache = tempfile.mkdtemp(dir=Path.cwd())
        return run(COMMANDS[0], checkout, NUMBA_CACHE_DIR=cache, TRACKEVAL_CACHE_DIR=cache)

    in_turns(f"`{COMMANDS[0]}` with nothing compiled", seconds)


def million():
    from peers import on_filterpy

    import trackeval

    scenario, runs = trackeval.load_scenario("example5"), 1_000_000
    z = trackeval.simulate(scenario, 5).measurements

    def filterpy():
        return best(partial(on_filterpy.imm, scenario.model(), z))[0] / z[..., 0].size

    words, alone = f"run example5 --runs {runs} --no-rate --workers", []
    for _ in range(ROUNDS):
        before = filterpy()
        one, peak = command(*words.split(), 1, "--out", "one", PYTHONPATH=str(CHECKOUTS[1]))
        step = (before + filterpy()) / 2
        share = f"1/{step * runs * scenario.steps / one:.0f} of filterpy's IMM alone ({step * 1e6:.0f} µs a step)"
        row(f"`{words} 1`", "", f"{one:.1f}", f"{share}, in {peak >> 20} MiB")
        alone.append(one)
    two, _ = command(*words.split(), 2, "--out", "two", PYTHONPATH=str(CHECKOUTS[1]))
    assert Path("one/summary.csv").read_bytes() == Path("two/summary.csv").read_bytes()
    row(f"`{words} 2`", "", f"{two:.1f}", f"{min(alone) / two:.2f} times as fast as one worker")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, new_inputs, compare, first, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compiled", action="store_true", help="skip the round that compiles")
    given = parser.parse_args()
    CHECKOUTS, ROUNDS = (given.checkout.resolve(), Path(__file__).resolve().parents[1]), given.rounds
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for checkout in CHECKOUTS:
            compileall.compile_dir(checkout / "trackeval", quiet=1)  # as installing does
            for words in () if given.compiled else COMMANDS:
                run(words, str(checkout))
        heading("Seconds, on all cores", "Job", "Released", "Now", "Ratio")
        for name in given.parts:
            parts[name]()
