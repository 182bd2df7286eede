"""IMM, GPB1, GPB2 and pruned MHT as one recursion (Bar-Shalom, Li and Kirubarajan, 2001, section 11.6).

A bank holds log-weighted Gaussians. At each step they branch over the modes, are predicted and updated, and
are reduced again. The filters differ only in how they reduce:

    IMM    before the update, merge by new mode
    GPB1   after it, merge all, and keep the mode probabilities
    GPB2   after it, merge by current mode
    MHT    after it, keep the likeliest histories
"""

from collections.abc import Callable
from functools import cache
from math import nan
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.algebra import cholesky, solve_lower
from trackeval.kernels.arrays import Matrix, Vector, load, matrix, store, vector, view
from trackeval.kernels.codes import GPB1, GPB2, IMM, MHT
from trackeval.kernels.lanes import WIDTH, Lanes, inlined, maximum, spread, where
from trackeval.kernels.mixture import IMPOSSIBLE, Bank, bank_in, get, likeliest, merge, normalise, put
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import extended_step, linear_step, sigma_step
from trackeval.kernels.system import Motions, Sensors


class Filter(NamedTuple):
    family: int
    hypotheses: int
    network: Array  # see `selection_network`
    log_transition: Array
    log_prior_modes: Array
    points: SigmaPoints


class Output(NamedTuple):
    mean: Array  # (step, n, run)
    covariance: Array  # (step, n, n, run)
    mode_probabilities: Array  # (step, mode, run)
    log_likelihood: Array  # (step, run), or empty if it and the innovation are not wanted
    innovation: Array  # (step, m, run)


class Space(NamedTuple):
    parents: Bank  # one bank for each WIDTH runs that are stepped together
    children: Bank
    innovations: Bank  # the children's, with their weights before the update
    scratch: Array  # three vectors, each longer than a bank


@inlined
def _branch_weight(filter: Filter, parents: Bank, parent: int, mode: int) -> Lanes:
    transition = spread(filter.log_transition[0, mode])
    for previous in range(1, len(filter.log_transition)):
        transition = where(parents.mode[parent] == previous, filter.log_transition[previous, mode], transition)
    return parents.weight[parent] + transition


@inlined
def _reduce(filter: Filter, children: Bank, count: int, parents: Bank, space: Space, x: Vector, P: Matrix) -> int:
    """Turns the children into the next step's parents, and gives their number."""
    modes, share, survivor = len(filter.log_transition), view(space.scratch[0], 0.0), view(space.scratch[2], 0.0)
    if filter.family == MHT and count > filter.hypotheses:
        likeliest(children.weight, count, filter.hypotheses, filter.network, share, survivor)
        for h in range(filter.hypotheses):
            get(children, survivor[h], x, P)
            put(parents, h, children.weight[survivor[h]], children.mode[survivor[h]], x, P)
        for h in range(count):
            parents.weight[0] += 0 * children.weight[h]  # a NaN has no rank: it must lose the run, not vanish
        return filter.hypotheses
    if filter.family == GPB2:
        for mode in range(modes):
            weight = normalise(children.weight, mode, count, modes, share)
            merge(children.mean, children.covariance, share, mode, count, modes, x, P)
            put(parents, mode, weight, spread(mode), x, P)
        return modes
    for h in range(count):
        get(children, h, x, P)
        put(parents, h, children.weight[h], children.mode[h], x, P)
    return count


@inlined
def _emit(
    filter: Filter, bank: Bank, count: int, share: Vector, out: Output, step: int, run: int, x: Vector, P: Matrix
) -> None:
    """Writes the estimate, and renormalises the bank."""
    total = normalise(bank.weight, 0, count, 1, share)
    merge(bank.mean, bank.covariance, share, 0, count, 1, x, P)
    for h in range(count):
        bank.weight[h] = maximum(IMPOSSIBLE, bank.weight[h] - total)
        if filter.family == GPB1:
            put(bank, h, bank.weight[h], bank.mode[h], x, P)
    for i in range(len(x)):
        store(out.mean, (step, i, run), x[i])
        for j in range(len(x)):
            store(out.covariance, (step, i, j, run), P[i, j])
    for mode in range(len(filter.log_transition)):
        probability = spread(0.0)
        for h in range(count):
            probability += where(bank.mode[h] == mode, share[h], 0.0)
        store(out.mode_probabilities, (step, mode, run), probability)


@inlined
def _diagnose(
    children: Bank, innovations: Bank, count: int, share: Vector, z: Vector, out: Output, step: int, run: int
) -> None:
    """Writes ln p(z | earlier z), and the innovation whitened by the predicted mixture's covariance."""
    m = len(z)
    nu, S, L, reciprocal = vector(m), matrix(m, m), matrix(m, m), vector(m)
    after = normalise(children.weight, 0, count, 1, share)
    before = normalise(innovations.weight, 0, count, 1, share)
    store(out.log_likelihood, (step, run), after - before)
    merge(innovations.mean, innovations.covariance, share, 0, count, 1, nu, S)
    cholesky(S, L, reciprocal)
    solve_lower(L, reciprocal, nu)
    for a in range(m):
        store(out.innovation, (step, a, run), where(z[a] == z[a], nu[a], nan))


@cache
def recursion(n: int, m: int, jacobians: bool, sigma: bool) -> Callable[..., None]:
    """The filters for n states and m measured components. Modes and family are not compiled in."""

    def run_filter(
        measurements: Array, mean: Array, covariance: Array,
        filter: Filter, motions: Motions, sensors: Sensors, space: Space, out: Output,
    ) -> None:  # fmt: skip
        """The run is the last index of every array. `mean` and `covariance` hold at step 0."""
        steps, _, run_count = measurements.shape
        modes, together = len(filter.log_transition), len(space.parents.weight) * WIDTH
        x, P, z, nu, S = vector(n), matrix(n, n), vector(m), vector(m), matrix(m, m)
        children, innovations = bank_in(space.children, 0, x, P), bank_in(space.innovations, 0, nu, S)
        share, branch = view(space.scratch[0], 0.0), view(space.scratch[1], 0.0)
        diagnostics = out.log_likelihood.size > 0

        for first in range(0, run_count, together):
            kept = size = modes
            for step in range(steps):
                # Histories begin at step 1, so every family merges the prior's modes.
                mixing = filter.family == IMM or filter.family == GPB1 or step == 0
                count, interval = modes if mixing else size * modes, motions.interval[step]
                for run in range(first, min(first + together, run_count), WIDTH):
                    parents = bank_in(space.parents, (run - first) // WIDTH, x, P)
                    if step == 0:
                        _start(filter, mean, covariance, run, parents, x, P)
                    for a in range(m):
                        z[a] = load(measurements, (step, a, run))

                    for parent in range(1 if mixing else size):
                        for mode in range(modes):
                            if mixing:
                                for h in range(modes):
                                    branch[h] = parents.weight[h] + filter.log_transition[h, mode]
                                weight = normalise(branch, 0, modes, 1, share)
                                merge(parents.mean, parents.covariance, share, 0, modes, 1, x, P)
                            else:
                                weight = _branch_weight(filter, parents, parent, mode)
                                get(parents, parent, x, P)
                            if jacobians:
                                fit = extended_step(motions, sensors, filter.points, interval, mode, z, x, P, nu, S)
                            elif sigma:
                                fit = sigma_step(motions, sensors, filter.points, interval, mode, z, x, P, nu, S)
                            else:
                                fit = linear_step(motions, sensors, filter.points, interval, mode, z, x, P, nu, S)
                            put(children, parent * modes + mode, weight + fit, spread(mode), x, P)
                            if diagnostics:
                                put(innovations, parent * modes + mode, weight, spread(mode), nu, S)

                    if diagnostics:
                        _diagnose(children, innovations, count, share, z, out, step, run)
                    kept = _reduce(filter, children, count, parents, space, x, P)
                    _emit(filter, parents, kept, share, out, step, run, x, P)
                size = kept

    return specialised(run_filter, n, m, jacobians, sigma, inputs=3)


@inlined
def _start(filter: Filter, mean: Array, covariance: Array, run: int, bank: Bank, x: Vector, P: Matrix) -> None:
    for i in range(len(x)):
        x[i] = load(mean, (i, run))
        for j in range(i + 1):
            P[i, j] = load(covariance, (i, j, run))
    for mode in range(len(filter.log_prior_modes)):
        put(bank, mode, spread(filter.log_prior_modes[mode]), spread(mode), x, P)
