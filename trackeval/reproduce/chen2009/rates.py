"""Section 3: the information rates 1, 0.75 and 0, in closed form and by simulation."""

import numpy as np

from trackeval.data import Array
from trackeval.information import Fusion, InformationRate, rate_of_curve, sweep
from trackeval.reproduce.chen2009.comparison import Example, Quantity, curves

NS = [8, 16, 32, 64, 128, 256, 512]  # the upper half is fitted
# The rate of 0.75 needs a small tracking index. The filters then take some hundred steps to settle.
Q, STEPS = 1e-8, 600
TARGET = Fusion(
    [[1, 1], [0, 1]], Q * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), [1, 0], 1, covariance=np.diag([100, 1e-4])
)
# The published beta, and the reference beta, decay and gain.
CASES = {
    "Gaussian parameter": ("1", 1.0, 1.0, 0.5),
    "Centralised": ("0.75", 0.756, 1.0, 0.38),
    "Track-to-track": ("0", 0.019, 2.0, np.nan),
}


def closed_form() -> dict[str, InformationRate]:
    def fused(centralised: bool) -> list[float]:
        return [-np.log2(TARGET.steady_error(n, centralised)[0, 0]) / 2 for n in NS]

    bits = (np.log2(1 + np.array(NS)) / 2, fused(True), fused(False))
    return {name: rate_of_curve(NS, each) for name, each in zip(CASES, bits, strict=True)}


def simulated(runs: int = 10_000) -> dict[str, InformationRate]:
    def parameter(n: int, runs: int, rng: np.random.Generator) -> tuple[Array, Array]:
        truth = rng.normal(size=runs)
        return truth, truth + rng.normal(size=runs) / np.sqrt(n)

    def position(n: int, runs: int, rng: np.random.Generator) -> tuple[Array, Array]:
        truth, measurements = TARGET.simulate(n, runs, rng, STEPS)
        return truth[:, 0], measurements

    fusers = {
        "Centralised": lambda z, n: TARGET.centralised(z, n)[:, 0],
        "Track-to-track": lambda z, n: TARGET.track_to_track(z, n)[:, 0],
    }
    posterior_mean = {"Gaussian parameter": lambda mean, n: mean * n / (n + 1)}
    return sweep(parameter, posterior_mean, NS, runs) | sweep(position, fusers, NS, runs)


def section3(runs: int = 10_000) -> Example:
    exact, found, rows = closed_form(), simulated(runs), []
    for name, (published, beta, decay, gain) in CASES.items():
        rows += [
            # The Gaussian case's reference is the limit, which N = 64 is within 1 / 64 of.
            Quantity(f"{name}: β, exact", exact[name].beta, beta, 0.016 if beta == 1 else 0.002, published),
            Quantity(f"{name}: β, simulated", found[name].beta, beta, 0.03),
            Quantity(f"{name}: decay", exact[name].decay, decay, 0.05, places=2),
            Quantity(f"{name}: gain, nats", exact[name].gain, gain, 0.03, "0.5" if beta == 1 else "", places=2),
        ]
    lines = {name: rate.bits - rate.bits[0] for name, rate in found.items()}
    caption = "Simulated information, above its value at N = 8. β is the slope from N = 64 on."
    return Example(
        "Section 3: three information rates",
        "A Gaussian parameter in Gaussian noise; then the position of a white-noise-acceleration target "
        f"(q = {Q:g}, r = T = 1) seen by N sensors, fused centrally or track to track without feedback. "
        f"Fitted over N = 64 to 512; simulations have {runs:,} runs.",
        rows,
        "Equation 24 as printed gives −1 for the Gaussian case. We read it as β = 2 dI / d ln N with I in nats, "
        "which gives all three published rates. Decay and gain fit the increments: ΔI = gain × N^−decay.",
        [curves("rates", caption, NS, lines, xscale="log", ylabel="Information gained (bits)")],
    )
