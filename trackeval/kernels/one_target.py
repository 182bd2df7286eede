"""One target in clutter: nearest neighbour and PDA (Bar-Shalom and Li, 1995, sections 3.2, 3.4 and 4.4).

Either takes the place of Kalman's update in the Kalman filter, the IMM, GPB1 or GPB2. The lanes are runs, and the
weights of a bank are plain probabilities.
"""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.across import bits, largest_of, lowest_bit
from trackeval.kernels.arrays import Matrix, Vector, matrix, store, vector, view
from trackeval.kernels.elementary import exp, log, wrap
from trackeval.kernels.equations import Equations
from trackeval.kernels.gating import distance, innovation
from trackeval.kernels.lanes import Lanes, inlined, maximum, pasted, spread, where
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, bank_in, get, put
from trackeval.kernels.moments import log_of, mix, pda_update
from trackeval.kernels.output import store_gaussian
from trackeval.kernels.projection import Correction, Gate, blank_gate, project, widen
from trackeval.kernels.rows import get_next_rows, prefetch, read, width, write
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import predict
from trackeval.kernels.structs import Floats, Integers, Struct

STRIDE = 32  # the detections that are looked at together


class Rules(NamedTuple):
    """A step turns components h into components k. That is all that sets the IMM, GPB1 and GPB2 apart."""

    blend: Array  # (h, k): the factor with which h is merged into the start of k. A last column merges them all
    chance: Array  # (h, k): the probability that k follows h
    nearest: bool
    parametric: bool
    rows: Array  # (sensor + 1,) of the measurement
    threshold: Array  # (sensor,)
    log_miss: Array  # (sensor,) ln λ (1 - Pd Pg) / Pd; if not parametric, for one detection in a gate whose peak is 1


class Space(Struct):
    bounds: Integers  # of the detections, by run, step and sensor
    detections: int  # at least STRIDE
    z: Floats
    gates: Floats  # records, by component
    corrections: Floats
    centre: Floats  # with the squared reach, the box of each lane
    squared_reach: Floats
    starts: Integers  # each lane's first place in `found`
    found: Integers
    room: int  # for the detections that are found in one lane
    hit: Floats  # lanes, by component and detection
    nu: Floats


@inlined
def _blend(rules: Rules, bank: Bank, k: int, angles: Array, x: Vector, P: Matrix) -> None:
    if len(rules.blend) == 1:
        get(bank, 0, x, P)
    else:
        for h in range(len(rules.blend)):
            bank.mode[h] = bank.weight[h] * rules.blend[h, k]
        mix(bank, len(rules.blend), angles, x, P)


@inlined
def _find(frame: int, apart: int, runs: int, angles: Array, gate: Gate, threshold: float, space: Space) -> None:
    """Fills in what lies in the box around each lane's gate. The frames of the lanes are `apart`."""
    m, count, z, found, last_start = len(gate.centre), 0, space.z, space.found, space.detections - STRIDE
    point, centre, squared_reach, any_angle = vector(m), space.centre, space.squared_reach, False
    for a in range(m):
        any_angle |= angles[a]
        centre[a * width() :], squared_reach[a * width() :] = gate.centre[a], threshold * gate.variance[a]
    for lane in range(width()):
        space.starts[lane] = count
        first = last = 0
        if lane < runs:
            first, last = space.bounds[frame + lane * apart], space.bounds[frame + lane * apart + 1]
        prefetch(z + (last + STRIDE // 2) * m, STRIDE * m)  # or else half of the time goes in waiting for the next scan
        while first < last:
            start, outside = min(first, last_start), 0
            for part in range(0, STRIDE, width()):
                get_next_rows(z, start + part, point)
                excess = spread(0.0)
                for a in range(m):
                    gap = point[a] - centre[a * width() + lane]
                    gap = wrap(gap) if any_angle and angles[a] else gap
                    excess = maximum(gap * gap - squared_reach[a * width() + lane], excess)
                outside |= bits(excess > 0) << part
            inside = ~outside >> (first - start) & (1 << min(last - first, STRIDE)) - 1
            while True:
                for _ in range(2):  # with no branch to guess between none and two
                    found[count] = first + lowest_bit(inside)
                    count, inside = count + (inside != 0), inside & inside - 1
                if not inside:
                    break
            first += STRIDE
    space.starts[width()] = count


@pasted
def _hits(space: Space, k: int) -> Vector:
    return view(space.hit + k * space.room * width(), 0.0)


@pasted
def _keep_nearest(space: Space, count: int, most: int) -> None:
    """Only the likeliest detection keeps its weight; of equals, the first."""
    best, chosen = spread(0.0), spread(-1.0)
    for j in range(most):
        total = spread(0.0)
        for k in range(count):
            total += _hits(space, k)[j]
        best, chosen = maximum(total, best), where(total > best, j, chosen)
    for k in range(count):
        hit = _hits(space, k)
        for j in range(most):
            hit[j] = where(chosen == j, hit[j], 0.0)


@inlined
def _weigh(rules: Rules, sensor: int, angles: Array, bank: Bank, box: Gate, space: Space) -> tuple[Lanes, int]:
    """Fills in `hit` and `nu` for the detections that were found. Gives the weight of a miss, and their most.

    A detection in the gate weighs N(z), and a miss λ (1 - Pd Pg) / Pd. In logarithms, since λ may be 0 and N(z)
    underflow.
    """
    m, count = len(box.centre), len(rules.chance)
    z, nu, gate, low, high = vector(m), vector(m), blank_gate(m), space.starts[0:], space.starts[1:]
    most, seen, top = int(largest_of(high - low)), spread(0.0), spread(IMPOSSIBLE)
    for j in range(most):
        first = where(low + j < high, space.found[low + j], 0.0) * m
        for a in range(m):
            z[a] = (space.z + a)[first]
        inside = low + j < low  # the gate of any component that can occur
        for k in range(count):
            read(space.gates, k * width(), gate)
            innovation(z, gate.centre, angles, nu)
            squared, log_peak = distance(gate.L, nu), gate.peak[0]
            inside = inside | (low + j < high) & (squared <= rules.threshold[sensor]) & (bank.weight[k] > 0)
            _hits(space, k)[j] = (log_peak + log_of(bank.weight[k]) if count > 1 else log_peak) - 0.5 * squared
            for a in range(m):
                view(space.nu, z)[k * space.room + j, a] = where(low + j < high, nu[a], 0.0)
        seen += where(inside, 1.0, 0.0)
        for k in range(count):
            _hits(space, k)[j] = hit = where(inside, _hits(space, k)[j], -inf)
            top = maximum(hit, top)

    log_miss = spread(rules.log_miss[sensor])
    if not rules.parametric:
        log_miss += log(seen) + box.peak[0]
    top = maximum(log_miss, top)
    for k in range(count):
        hits = _hits(space, k)
        for j in range(most):
            hits[j] = exp(hits[j] - top)
    if rules.nearest:
        _keep_nearest(space, count, most)
    return where(seen > 0, exp(log_miss - top), 1.0), most


@inlined
def _update(
    bank: Bank, count: int, peak: Lanes, miss: Lanes, most: int, space: Space, x: Vector, P: Matrix, own: Correction
) -> None:
    total = spread(0.0)
    for k in range(count):
        get(bank, k, x, P)
        read(space.corrections, k * width(), own)
        x[0] += 0 * peak  # a run that has failed gates nothing, and would go on without a word
        nu = view(space.nu + k * space.room * width() * len(own.K[0]), own.K[0])
        weight = pda_update(x, P, own.P, own.K, miss * bank.weight[k], most, _hits(space, k), nu)
        put(bank, k, weight, spread(0.0), x, P)
        total += weight
    for k in range(count):
        bank.weight[k] /= total


@cache
def one_target(lanes: int, n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    def run_filter(
        rules: Rules, motions: Equations, sensors: Equations, points: SigmaPoints | None,
        space: Space, banks: Bank, mean: Array, covariance: Array, probabilities: Array,
    ) -> None:  # fmt: skip
        """`banks` are the prior, and two that take turns. The estimates have the run last."""
        steps, modes, runs = probabilities.shape
        count, sensor_count = len(rules.chance), len(rules.threshold)
        x, P, F, angles = vector(n), matrix(n, n), matrix(n, n), sensors.angles
        gate, box, correction = blank_gate(m), blank_gate(m), Correction(matrix(n, m), matrix(n, n))

        for run in range(0, runs, width()):
            for step in range(steps):
                earlier = bank_in(banks, 2 - step % 2 if step else 0, x, P)
                bank = bank_in(banks, 1 + step % 2, x, P)
                for k in range(count):
                    weight = spread(0.0)
                    for h in range(count):
                        weight += earlier.weight[h] * rules.chance[h, k]
                    _blend(rules, earlier, k, motions.angles, x, P)
                    predict(motions, points, step, k % modes, x, P, F)
                    put(bank, k, weight, spread(0.0), x, P)

                for sensor in range(sensor_count):
                    for k in range(count):
                        get(bank, k, x, P)
                        low, high = rules.rows[sensor], rules.rows[sensor + 1]
                        project(sensors, points, step, k % modes, low, high, x, P, gate, correction)
                        write(space.gates, k * width(), gate)
                        write(space.corrections, k * width(), correction)
                        widen(box, gate, rules.threshold[sensor], angles, bank.weight[k], k == 0)
                    frame, apart = (run * steps + step) * sensor_count + sensor, steps * sensor_count
                    _find(frame, apart, runs - run, angles, box, rules.threshold[sensor], space)
                    miss, most = _weigh(rules, sensor, angles, bank, box, space)
                    _update(bank, count, box.peak[0], miss, most, space, x, P, correction)

                _blend(rules, bank, count, motions.angles, x, P)
                for i in range(n):
                    x[i] = wrap(x[i]) if motions.angles[i] else x[i]
                store_gaussian(mean[step], covariance[step], run, x, P)
                for mode in range(modes):
                    probability = spread(0.0)
                    for k in range(mode, count, modes):
                        probability += bank.weight[k]
                    store(probabilities, (step, mode, run), probability)

    return specialised(run_filter, n, m, *compiled_in, inputs=0, width=lanes)
