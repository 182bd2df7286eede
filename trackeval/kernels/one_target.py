"""One target in clutter: nearest neighbour and PDA (Bar-Shalom and Li, 1995, sections 3.2, 3.4 and 4.4).

Either takes the place of Kalman's update in the Kalman filter, the IMM, GPB1 or GPB2. The lanes are runs, and the
weights of a bank are plain probabilities.
"""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.across import largest_of
from trackeval.kernels.arrays import Matrix, Vector, matrix, store, vector, view
from trackeval.kernels.elementary import exp, log, wrap
from trackeval.kernels.equations import Equations
from trackeval.kernels.gating import STRIDE, distance, factorise, in_box, innovation
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, maximum, spread, where
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, bank_in, get, put
from trackeval.kernels.moments import log_of, mix, pda_update
from trackeval.kernels.output import store_gaussian
from trackeval.kernels.projection import Projected, project, projected_in, widest
from trackeval.kernels.rows import gather, get_rows, prefetch_rows
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import predict


class Rules(NamedTuple):
    """A step turns components h into components k. That is all that sets the IMM, GPB1 and GPB2 apart."""

    blend: Array  # (h, k): the factor with which h is merged into the start of k. A last column merges them all
    chance: Array  # (h, k): the probability that k follows h
    nearest: bool
    parametric: bool
    rows: Array  # (sensor + 1,) of the measurement
    threshold: Array  # (sensor,)
    log_miss: Array  # (sensor,) ln λ (1 - Pd Pg) / Pd; if not parametric, for one detection in a gate whose peak is 1


class Space(NamedTuple):
    banks: Bank  # the prior, and two that take turns
    projected: Array
    boxes: Array  # (2, m + 1): the centre and the squared reach; then each lane's first and last place in `found`
    found: Array
    inside: Array  # for each detection that is found
    hit: Array  # the same, by component
    nu: Array


@inlined
def _blend(rules: Rules, bank: Bank, k: int, angles: Array, x: Vector, P: Matrix) -> None:
    if len(rules.blend) == 1:
        get(bank, 0, x, P)
    else:
        mix(bank, len(rules.blend), rules.blend, k, angles, x, P)


@inlined
def _find(
    bounds: Array, frame: int, apart: int, runs: int, z: Array, angles: Array,
    centre: Vector, S: Matrix, threshold: float, space: Space,
) -> None:  # fmt: skip
    """Fills in what lies in the box around each lane's gate. The frames of the lanes are `apart`."""
    m, count, boxes = len(centre), 0, space.boxes
    middle, squared_reach = vector(m), vector(m)
    for a in range(m):
        view(boxes[0], 0.0)[a], view(boxes[1], 0.0)[a] = centre[a], threshold * S[a, a]
    for lane in range(WIDTH):
        boxes[0, m, lane] = count
        if lane < runs:
            for a in range(m):
                middle[a], squared_reach[a] = boxes[0, a, lane], boxes[1, a, lane]
            own = frame + lane * apart
            count = in_box(z, bounds[own], bounds[own + 1], middle, squared_reach, angles, 0, space.found, count)
            for half in range(0, STRIDE, WIDTH):  # or else half of the time goes in waiting for the next scan
                prefetch_rows(z, bounds[own + 1] + half, centre)
        boxes[1, m, lane] = count


@inlined
def _keep_nearest(space: Space, count: int, most: int) -> None:
    """Only the likeliest detection keeps its weight; of equals, the first."""
    best, chosen = spread(0.0), spread(-1.0)
    for j in range(most):
        total = spread(0.0)
        for k in range(count):
            total += view(space.hit[k], 0.0)[j]
        best, chosen = maximum(total, best), where(total > best, j, chosen)
    for k in range(count):
        hit = view(space.hit[k], 0.0)
        for j in range(most):
            hit[j] = where(chosen == j, hit[j], 0.0)


@inlined
def _weigh(
    rules: Rules, sensor: int, detections: Array, angles: Array, bank: Bank, projected: Projected,
    centre: Vector, S: Matrix, peak: Lanes, space: Space,
) -> tuple[Lanes, int]:  # fmt: skip
    """Fills in `hit` and `nu` for the detections that were found. Gives the weight of a miss, and their most.

    A detection in the gate weighs N(z), and a miss λ (1 - Pd Pg) / Pd. In logarithms, since λ may be 0 and N(z)
    underflow.
    """
    m, count = len(centre), len(rules.chance)
    z, L, gap, inside = vector(m), matrix(m, m), vector(m), view(space.inside, 0.0)
    low, high = view(space.boxes[0], 0.0)[m], view(space.boxes[1], 0.0)[m]
    most, seen, top = int(largest_of(high - low)), spread(0.0), spread(IMPOSSIBLE)
    factorise(S, L)
    for j in range(most):
        get_rows(detections, where(low + j < high, gather(space.found, low + j), 0.0), z)
        innovation(z, centre, angles, gap)
        inside[j] = where((low + j < high) & (distance(L, gap) <= rules.threshold[sensor]), 1.0, 0.0)
        seen += inside[j]
        for k in range(count):
            nu = view(space.nu[k], z)[j]
            innovation(z, projected.expected[k], angles, nu)
            for a in range(m):
                nu[a] = where(inside[j] > 0, nu[a], 0.0)
    for k in range(count):
        hit, nus, log_peak = view(space.hit[k], 0.0), view(space.nu[k], z), projected.peak[k]
        if count > 1:
            log_peak += log_of(bank.weight[k])
            factorise(projected.S[k], L)
        for j in range(most):
            hit[j] = where(inside[j] > 0, log_peak - 0.5 * distance(L, nus[j]), -inf)
            top = maximum(hit[j], top)

    log_miss = spread(rules.log_miss[sensor])
    if not rules.parametric:
        log_miss += log(seen) + peak
    top = maximum(log_miss, top)
    for k in range(count):
        hit = view(space.hit[k], 0.0)
        for j in range(most):
            hit[j] = exp(hit[j] - top)
    if rules.nearest:
        _keep_nearest(space, count, most)
    return where(seen > 0, exp(log_miss - top), 1.0), most


@inlined
def _update(
    bank: Bank, count: int, projected: Projected, miss: Lanes, most: int, space: Space, x: Vector, P: Matrix
) -> None:
    total = spread(0.0)
    for k in range(count):
        get(bank, k, x, P)
        x[0] += 0 * projected.peak[k]  # a run that has failed gates nothing, and would go on without a word
        hit, nu = view(space.hit[k], 0.0), view(space.nu[k], projected.expected[k])
        weight = pda_update(x, P, projected.corrected[k], projected.gain[k], miss * bank.weight[k], most, hit, nu)
        put(bank, k, weight, spread(0.0), x, P)
        total += weight
    for k in range(count):
        bank.weight[k] /= total


@cache
def one_target(n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    def run_filter(
        bounds: Array, z: Array, rules: Rules, motions: Equations, sensors: Equations,
        points: SigmaPoints | None, space: Space, mean: Array, covariance: Array, probabilities: Array,
    ) -> None:  # fmt: skip
        """`bounds` are by run, step and sensor. The estimates have the run last."""
        steps, modes, runs = probabilities.shape
        count, sensor_count = len(rules.chance), len(rules.threshold)
        x, P, F, centre, S = vector(n), matrix(n, n), matrix(n, n), vector(m), matrix(m, m)
        projected, angles = projected_in(space.projected, x, centre), sensors.angles

        for run in range(0, runs, WIDTH):
            for step in range(steps):
                earlier = bank_in(space.banks, 2 - step % 2 if step else 0, x, P)
                bank = bank_in(space.banks, 1 + step % 2, x, P)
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
                        project(sensors, points, step, rules.rows[sensor], rules.rows[sensor + 1], x, P, projected, k)
                    peak = widest(projected, bank.weight, count, centre, S)
                    frame, apart = (run * steps + step) * sensor_count + sensor, steps * sensor_count
                    _find(bounds, frame, apart, runs - run, z, angles, centre, S, rules.threshold[sensor], space)
                    miss, most = _weigh(rules, sensor, z, angles, bank, projected, centre, S, peak, space)
                    _update(bank, count, projected, miss, most, space, x, P)

                _blend(rules, bank, count, motions.angles, x, P)
                for i in range(n):
                    x[i] = wrap(x[i]) if motions.angles[i] else x[i]
                store_gaussian(mean[step], covariance[step], run, x, P)
                for mode in range(modes):
                    probability = spread(0.0)
                    for k in range(mode, count, modes):
                        probability += bank.weight[k]
                    store(probabilities, (step, mode, run), probability)

    return specialised(run_filter, n, m, *compiled_in, inputs=0)
