"""Random numbers that belong to run numbers: a run is the same however a study is cut up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from trackeval.data import Array

# Each purpose has a stream of its own, so that adding misses, say, leaves the trajectories as they were.
PURPOSES = (
    "start", "first mode", "modes", "process", "process tails",
    "noise", "noise tails", "detection", "offset", "heading", "timing", "filter",
    "targets", "detections", "clutter",
)  # fmt: skip

# Starting a generator costs as much as thousands of draws, so short runs share one, and take turns in order.
_SHARING, SHORT = 80, 2_000


@dataclass(frozen=True)
class Streams:
    seed: int
    first_run: int
    runs: int
    steps: int

    def normal(self, purpose: str, *shape: int) -> Array:
        from trackeval.kernels.paths import draw_normal

        return self._draw(purpose, shape, lambda generator, out: draw_normal(generator, out.reshape(-1)))

    def uniform(self, purpose: str, *shape: int, key: tuple[int, ...] = ()) -> Array:
        return self._draw(purpose, shape, lambda generator, out: generator.random(out=out), *key)

    def tail_variance(self, purpose: str, freedom: float, *key: int) -> Array:
        """(run, step) factors of mean 1 on a Gaussian's covariance that turn it into Student's t."""
        gamma = self._draw(purpose, (self.steps,), lambda rng, out: rng.standard_gamma(freedom / 2, out=out), *key)
        return (freedom - 2) / (2 * gamma)

    def each(self, purpose: str) -> Iterator[Generator]:
        """One for each run, where the number of draws differs from run to run."""
        for run in range(self.first_run, self.first_run + self.runs):
            yield Generator(SFC64(SeedSequence(self.seed, spawn_key=(PURPOSES.index(purpose), run))))

    def _draw(
        self, purpose: str, shape: tuple[int, ...], fill: Callable[[Generator, Array], object], *key: int
    ) -> Array:
        sharing = _SHARING if self.steps <= SHORT else 1
        first, skipped = divmod(self.first_run, sharing)
        drawn = np.empty((skipped + self.runs, *shape))
        for index, start in enumerate(range(0, len(drawn), sharing), first):
            seeds = SeedSequence(self.seed, spawn_key=(PURPOSES.index(purpose), index, *key))
            fill(Generator(SFC64(seeds)), drawn[start : start + sharing])
        return drawn[skipped:]


def student(generator: Generator, freedom: float | None, rows: int, size: int) -> Array:
    """Rows of white noise with variance 1: Student's t, or with no degrees of freedom, Gaussian."""
    white = generator.standard_normal((rows, size))
    return white * np.sqrt((freedom - 2) / generator.chisquare(freedom, (rows, 1))) if freedom else white


def outside_domain(streams: Streams, run: int, what: str, cause: str) -> str:
    """Why a scenario is refused. Its truth is no filter's failure, and the runs that stay inside follow another law."""
    return (
        f"the truth of run {streams.first_run + run} cannot be {what}: {cause}. That run is of seed {streams.seed}, "
        "and may be one that a study adds for its checks. Leaving it out would bias the study, so keep the truth "
        "inside the domain: narrow the prior or the noise, or guard the formula, as in sqrt(max(x, 0))."
    )
