"""All that depends on the model or its sizes: each is a pass over a table, a vector of rows at a time."""

from collections.abc import Callable
from functools import cache
from math import inf, pi
from typing import Any, NamedTuple

from numba import types

from trackeval.data import Array
from trackeval.kernels.across import bits, first_of, largest_of
from trackeval.kernels.algebra import dot
from trackeval.kernels.arrays import Matrix, Vector, matrix, vector, view
from trackeval.kernels.elementary import wrap
from trackeval.kernels.gating import distance, factorise, innovation
from trackeval.kernels.lanes import Lanes, inlined, maximum, minimum, pasted, spread, sqrt, where
from trackeval.kernels.many.tables import Pairs, Plan, Points, Table, Work
from trackeval.kernels.mixture import Bank, normalise, put_gaussian
from trackeval.kernels.moments import log_of, mix, pda_update
from trackeval.kernels.projection import Correction, Gate, blank_gate, project, widen
from trackeval.kernels.rows import get_next_rows, prefetch, put_rows, read, rows_from, width, write
from trackeval.kernels.specialise import specialised, stage
from trackeval.kernels.step import predict
from trackeval.kernels.structs import Floats, Singles, park

Kinds = tuple[types.Type, types.Type]  # of `Equations` and of their sigma points


class Gaussian(NamedTuple):
    x: Vector
    P: Matrix


@inlined
def _get(table: Table, mode: int, first: int, g: Gaussian) -> None:
    """Past the last row the first repeats, so that a model is given only real states."""
    read(table.gaussians, mode * table.room + first, g)
    if first + width() > table.size:
        there = rows_from(first) < table.size
        for i in range(len(g.x)):
            g.x[i] = where(there, g.x[i], first_of(g.x[i]))
            for j in range(i + 1):
                g.P[i, j] = g.P[j, i] = where(there, g.P[i, j], first_of(g.P[i, j]))


@pasted
def _bank(work: Work, g: Gaussian) -> Bank:
    own = work.scratch
    return Bank(view(own.weight, 0.0), view(own.share, 0.0), view(own.mean, g.x), view(own.covariance, g.P))


@inlined
def _get_modes(work: Work, table: Table, first: int, g: Gaussian) -> None:
    """Into the `_bank`, ready to be mixed by their probabilities."""
    bank = _bank(work, g)
    for k in range(work.modes):
        _get(table, k, first, g)
        put_gaussian(bank, k, g.x, g.P)
        probability = table.probability[k * table.room + first :]
        bank.weight[k] = bank.mode[k] = where(rows_from(first) < table.size, probability, first_of(probability))


@inlined
def _combined(work: Work, table: Table, first: int, g: Gaussian) -> None:
    """The mean and covariance of each row over its modes, with angles within ±π."""
    if work.modes == 1:
        _get(table, 0, first, g)
    else:
        _get_modes(work, table, first, g)
        mix(_bank(work, g), work.modes, work.angles, g.x, g.P)
    for i in range(len(g.x)):
        g.x[i] = wrap(g.x[i]) if work.angles[i] else g.x[i]


@pasted
def _parents(plan: Plan, c: int) -> tuple[Lanes, int]:
    """Those of the new rows from c on; and the first of them if they are wanted as they lie, or else -1."""
    first = plan.parent[max(c, 0)] & -width()
    rows = plan.parent[c:] if c >= 0 else plan.parent[maximum(rows_from(c), 0.0)]
    rows = where(rows_from(c) < plan.size, rows, rows_from(first))
    return rows, first if bits(rows == rows_from(first)) + 1 == 1 << width() else -1


@inlined
def _fetch(column: Floats, plane: int, rows: Lanes, first: int, record: Any) -> None:
    if first >= 0:
        read(column, plane + first, record)
    else:
        read(column, plane + rows, record)


@inlined
def _side(gate: Gate, a: int, threshold: float, is_angle: bool, low: Singles, high: Singles) -> None:
    """Of the box around a gate. One that crosses ±π may hold any angle."""
    centre, reach = gate.centre[0], gate.variance[0]
    for b in range(1, len(gate.centre)):  # so that the gate can stay in the registers
        centre, reach = (gate.centre[b], gate.variance[b]) if a == b else (centre, reach)
    reach = sqrt(threshold * reach)
    bounded = abs(centre) + reach < (pi if is_angle else inf)
    low[0:], high[0:] = where(bounded, centre - reach, -inf), where(bounded, centre + reach, inf)


@inlined
def _box(gate: Gate, pairs: Pairs, points: Points, first: int) -> None:
    a, b = points.across, points.along
    _side(gate, a, pairs.threshold, points.angles[a], pairs.left + first, pairs.right + first)
    _side(gate, b, pairs.threshold, points.angles[b], pairs.bottom + first, pairs.top + first)


@inlined
def _put_points(points: Points, first: int, z: Vector) -> None:
    for a in range(len(z)):
        points.z[a * points.room + first :] = z[a]
        value = wrap(z[a]) if points.angles[a] else z[a]
        if a == points.across:
            points.u[first:] = value
        if a == points.along:
            points.v[first:] = value


@cache
def predicting(lanes: int, n: int, equations: Kinds) -> Any:
    def predict_table(model: Any, work: Work, table: Table) -> None:
        """The modes are mixed as in the IMM."""
        (motions, points), g, F, modes = model[0], Gaussian(vector(n), matrix(n, n)), matrix(n, n), work.modes
        bank = _bank(work, g)
        for first in range(0, table.size, width()):
            table.weight[first:] *= work.survival
            if modes > 1:
                _get_modes(work, table, first, g)
            for j in range(modes):
                if modes > 1:
                    for k in range(modes):
                        bank.mode[k] = bank.weight[k] * work.transition[k * modes + j]
                    table.probability[j * table.room + first :] = mix(bank, modes, work.angles, g.x, g.P)
                else:
                    _get(table, 0, first, g)
                predict(motions, points, work.step, j, g.x, g.P, F)
                write(table.gaussians, j * table.room + first, g)

    return stage(predict_table, lanes, n, model=types.Tuple(equations))


@cache
def loading(lanes: int, m: int) -> Any:
    def load_scan(work: Work) -> None:
        z, scan, size, work.scan.first[0] = vector(m), work.scan, 0, 0
        for run in range(work.runs):
            frame = ((work.first_run + run) * work.steps + work.step) * work.sensors + work.sensor
            low, high = work.bounds[frame], work.bounds[frame + 1]
            for first in range(low, high, width()):
                if first + width() <= work.detections:
                    get_next_rows(work.z, first, z)
                else:
                    for a in range(m):
                        z[a] = work.z[minimum(rows_from(first), high - 1) * m + a]
                _put_points(scan, size + first - low, z)
                prefetch(work.z + (high + 2 * (first - low)) * m, 2 * width() * m)  # of the next scan
            scan.first[run + 1] = size = size + high - low
        scan.size, scan.runs = size, work.runs

    return stage(load_scan, lanes, m)


@cache
def projecting(lanes: int, n: int, m: int, equations: Kinds) -> Any:
    def project_table(model: Any, work: Work, table: Table, pairs: Pairs) -> None:
        (sensors, points), g, modes = model[0], Gaussian(vector(n), matrix(n, n)), work.modes
        gate, box, correction = blank_gate(m), blank_gate(m), Correction(matrix(n, m), matrix(n, n))
        low, high = work.measured[work.sensor], work.measured[work.sensor + 1]
        for first in range(0, table.size, width()):
            for k in range(modes):
                _get(table, k, first, g)
                project(sensors, points, work.step, k, low, high, g.x, g.P, gate, correction)
                write(pairs.gates, k * pairs.plane + first, gate)
                write(pairs.corrections, k * pairs.plane + first, correction)
                probability = table.probability[k * table.room + first :] if modes > 1 else spread(1.0)
                widen(box, gate, pairs.threshold, sensors.angles, probability, k == 0)
            _box(box, pairs, work.scan, first)
            finite = bits(abs(box.peak[0]) < inf)
            if finite + 1 != 1 << width():
                for lane in range(min(width(), table.size - first)):  # they gate nothing, and would die without a word
                    work.out.failed[work.first_run + table.run[first + lane]] |= ~finite >> lane & 1

    return stage(project_table, lanes, n, m, model=types.Tuple(equations))


@cache
def outlining(lanes: int, n: int) -> Any:
    def outline_table(work: Work, table: Table, pairs: Pairs, means: Points) -> None:
        """The gate of a row is its own Gaussian, and the points are the means."""
        g, gate = Gaussian(vector(n), matrix(n, n)), blank_gate(n)
        for first in range(0, table.size, width()):
            _combined(work, table, first, g)
            factorise(g.P, gate.L)
            for i in range(n):
                gate.centre[i], gate.variance[i], gate.peak[0] = g.x[i], g.P[i, i], 0.0
            write(pairs.gates, first, gate)
            _box(gate, pairs, means, first)
            _put_points(means, first, g.x)

    return stage(outline_table, lanes, n)


@cache
def fitting(lanes: int, m: int) -> Any:
    def fit_pairs(work: Work, table: Table, pairs: Pairs, points: Points) -> None:
        z, nu, gate, modes = vector(m), vector(m), blank_gate(m), pairs.modes
        logs, share = view(work.scratch.weight, 0.0), view(work.scratch.share, 0.0)
        for p in range(0, pairs.size, width()):
            rows, columns, total, nearest = pairs.row[p:], pairs.column[p:], spread(0.0), spread(inf)
            for a in range(m):
                z[a] = (points.z + a * points.room)[columns]
            for k in range(modes):
                read(pairs.gates, k * pairs.plane + rows, gate)
                innovation(z, gate.centre, points.angles, nu)
                squared = distance(gate.L, nu)
                total = gate.peak[0] - 0.5 * squared
                for a in range(m):
                    pairs.innovations[(k * m + a) * pairs.stride + p :] = nu[a]
                if modes > 1:  # a point is in the gate if it is in that of any mode that can occur
                    probability = table.probability[k * table.room + rows]
                    logs[k], squared = total + log_of(probability), where(probability > 0, squared, inf)
                nearest = where(squared < nearest, squared, nearest)
            if modes > 1:
                total = normalise(logs, range(modes), share)
                for k in range(modes):
                    pairs.shares[k * pairs.stride + p :] = share[k]
            pairs.log_likelihood[p:] = where((nearest <= pairs.threshold) & (nearest < inf), total, -inf)

    return stage(fit_pairs, lanes, m)


@cache
def updating(lanes: int, n: int, m: int) -> Any:
    def update_rows(work: Work, source: Table, pairs: Pairs, target: Table) -> None:
        g, correction = Gaussian(vector(n), matrix(n, n)), Correction(matrix(n, m), matrix(n, n))
        plan, modes, hit, nu = work.plan, work.modes, view(work.scratch.hit, 0.0), view(work.scratch.nu, vector(m))
        for c in range(0, plan.size, width()):
            (rows, first), low, total = _parents(plan, c), plan.first[c:], spread(0.0)
            size = where(low < 0, 0.0, 1.0) if plan.certain else plan.last[c:] - low
            size = where(rows_from(c) < plan.size, size, 0.0)
            missed, most = (1 - size, 1) if plan.certain else (plan.miss[c:], int(largest_of(size)))
            for k in range(modes):
                for j in range(most):
                    pair = where(size > j, low + j, 0.0)
                    chance = size if plan.certain else where(size > j, pairs.beta[pair], 0.0)
                    if modes > 1:
                        chance = where(chance > 0, chance * (pairs.shares + k * pairs.stride)[pair], 0.0)
                    hit[j] = chance
                    for a in range(m):
                        nu[j, a] = where(chance > 0, (pairs.innovations + (k * m + a) * pairs.stride)[pair], 0.0)
                _fetch(source.gaussians, k * source.room, rows, first, g)
                _fetch(pairs.corrections, k * pairs.plane, rows, first, correction)
                miss = missed * source.probability[k * source.room + rows] if modes > 1 else missed
                if plan.certain:
                    weight = miss + hit[0]
                    for i in range(n):
                        g.x[i] += dot(correction.K[i], nu[0])
                        for j in range(i + 1):
                            g.P[i, j] = where(hit[0] > 0, correction.P[i, j], g.P[i, j])
                else:
                    weight = pda_update(g.x, g.P, correction.P, correction.K, miss, most, hit, nu)
                write(target.gaussians, k * target.room + c, g)
                target.probability[k * target.room + c :] = weight
                total += weight
            for k in range(modes if modes > 1 else 0):
                target.probability[k * target.room + c :] /= total

    return stage(update_rows, lanes, n, m)


@cache
def merging(lanes: int, n: int) -> Any:
    def merge_rows(work: Work, source: Table, target: Table) -> None:
        """In proportion to the members' weights, whose sum is the new row's. Each mode is merged apart."""
        g, plan = Gaussian(vector(n), matrix(n, n)), work.plan
        bank = _bank(work, g)
        for c in range(0, plan.size, width()):
            there = rows_from(c) < plan.size
            low = where(there, plan.starts[c:], 0.0)
            size = where(there, plan.starts[c + 1 :] - low, 1.0)
            most = int(largest_of(size))
            for k in range(work.modes):
                whole = spread(0.0)
                for h in range(most):
                    rows = plan.member[low + minimum(size - 1, h)]
                    own = where(size > h, source.weight[rows], 0.0)
                    whole += own
                    bank.mode[h] = own * source.probability[k * source.room + rows] if work.modes > 1 else own
                    read(source.gaussians, k * source.room + rows, g)
                    put_gaussian(bank, h, g.x, g.P)
                target.probability[k * target.room + c :] = mix(bank, most, work.angles, g.x, g.P) / whole
                target.weight[c:] = whole
                write(target.gaussians, k * target.room + c, g)

    return stage(merge_rows, lanes, n)


@cache
def taking(lanes: int, n: int) -> Any:
    def take_rows(work: Work, source: Table, target: Table) -> None:
        """They are put after the rows that the target has."""
        g, held, plan = Gaussian(vector(n), matrix(n, n)), Gaussian(vector(n), matrix(n, n)), work.plan
        for c in range(-(target.size % width()), plan.size, width()):
            (rows, first), new = _parents(plan, c), rows_from(c) >= 0
            for k in range(work.modes):
                place = k * target.room + target.size + c
                _fetch(source.gaussians, k * source.room, rows, first, g)
                if c < 0:
                    read(target.gaussians, place, held)
                    for i in range(n):
                        g.x[i] = where(new, g.x[i], held.x[i])
                        for j in range(i + 1):
                            g.P[i, j] = where(new, g.P[i, j], held.P[i, j])
                write(target.gaussians, place, g)
                if work.modes > 1:
                    probability = source.probability[k * source.room + rows]
                    target.probability[place:] = where(new, probability, target.probability[place:])

    return stage(take_rows, lanes, n)


@cache
def writing(lanes: int, n: int) -> Any:
    def write_log(work: Work) -> None:
        """By now `run` holds each row's place in the output."""
        g, out, log = Gaussian(vector(n), matrix(n, n)), work.out, work.out.log
        for first in range(0, log.size, width()):
            _combined(work, log, first, g)
            place = where(rows_from(first) < log.size, log.run[first:], log.run[first])
            for row in range(first + 2 * width(), min(first + 3 * width(), log.size)):
                prefetch(out.mean + log.run[row] * n, n)
                prefetch(out.covariance + log.run[row] * n * n, n * n)
            put_rows(out.mean, place, g.x)
            put_rows(out.covariance, place, g.P)

    return stage(write_log, lanes, n)


@cache
def parking(equations: Kinds) -> Callable[..., None]:
    def park_model(model: Any, room: Array) -> None:
        park(model, room)

    return specialised(park_model, str(equations), inputs=0)
