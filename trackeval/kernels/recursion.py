"""IMM, GPB1, GPB2, pruned MHT and RBPF as one recursion (Bar-Shalom, Li and Kirubarajan, 2001, section 11.6).

A bank holds log-weighted Gaussians. At each step they branch over the modes, are predicted and updated, and
are reduced again. The filters differ only in their `Reduction`.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from trackeval.data import Array
from trackeval.kernels.arrays import Matrix, Vector, load, matrix, store, vector, view
from trackeval.kernels.elementary import exp, log
from trackeval.kernels.equations import Equations
from trackeval.kernels.lanes import Lanes, inlined, maximum, routine, spread, where
from trackeval.kernels.mixture import (
    IMPOSSIBLE,
    Bank,
    align,
    bank_in,
    get,
    largest,
    likeliest,
    merge,
    normalise,
    put,
    put_gaussian,
    resample,
)
from trackeval.kernels.output import Output, load_gaussian, store_diagnostics, store_gaussian
from trackeval.kernels.reductions import Reduction
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.specialise import specialised
from trackeval.kernels.step import correct, predict

MIX, MERGE_ALL, MERGE_BY_MODE, PRUNE, RESAMPLE = map(int, Reduction)


class Rules(NamedTuple):
    reduction: int
    hypotheses: int
    network: Array  # see `selection_network`
    transition: Array
    log_transition: Array
    log_prior_modes: Array


class Space(NamedTuple):
    parents: Bank  # one bank for each vector of runs, among those that are stepped together
    shares: Array  # the parents' weights as plain probabilities
    children: Bank
    innovations: Bank  # the children's, with their plain probabilities before the update
    scratch: Array  # three vectors, each longer than a bank


@inlined
def _mix(rules: Rules, parents: Bank, j: int, space: Space, x: Vector, P: Matrix) -> Lanes:
    """The IMM's mixed start for mode j, and the log of that mode's predicted probability, c_j = Σ_i p_ij μ_i.

    The mixing weights are μ_i|j = p_ij μ_i / c_j.
    """
    modes = range(len(rules.log_transition))
    mixing_weights, log_joint = view(space.scratch[0], 0.0), view(space.scratch[1], 0.0)
    for i in modes:
        log_joint[i] = rules.log_transition[i, j] + parents.weight[i]
    log_c = normalise(log_joint, modes, mixing_weights)
    merge(parents, modes, mixing_weights, x, P)
    return log_c


@inlined
def _from_mode(table: Array, previous: Lanes, mode: int) -> Lanes:
    """`table[previous, mode]`, where each run has its own previous mode."""
    entry = spread(table[0, mode])
    for i in range(1, len(table)):
        entry = where(previous == i, table[i, mode], entry)
    return entry


@inlined
def _reduce(
    rules: Rules, children: Bank, count: int, chance: Lanes, parents: Bank, space: Space, x: Vector, P: Matrix
) -> int:
    """Turns the children into the next step's parents, and gives their number."""
    modes, share, survivor = len(rules.log_transition), view(space.scratch[0], 0.0), view(space.scratch[2], 0.0)
    if (rules.reduction == PRUNE or rules.reduction == RESAMPLE) and count > rules.hypotheses:
        if rules.reduction == PRUNE:
            likeliest(children.weight, count, rules.hypotheses, rules.network, share, survivor)
        else:
            resample(children.weight, count, modes, rules.hypotheses, chance, share, survivor)
        for h in range(rules.hypotheses):
            get(children, survivor[h], x, P)
            put(parents, h, children.weight[survivor[h]], children.mode[survivor[h]], x, P)
        for h in range(count):
            parents.weight[0] += 0 * children.weight[h]  # a NaN has no rank: it must lose the run, not vanish
        return rules.hypotheses
    if rules.reduction == MERGE_BY_MODE:
        for mode in range(modes):
            in_mode = range(mode, count, modes)
            weight = normalise(children.weight, in_mode, share)
            merge(children, in_mode, share, x, P)
            put(parents, mode, weight, spread(mode), x, P)
        return modes
    for h in range(count):
        get(children, h, x, P)
        put(parents, h, children.weight[h], children.mode[h], x, P)
    return count


@inlined
def _emit(
    rules: Rules, bank: Bank, count: int, share: Vector, out: Output, step: int, run: int, x: Vector, P: Matrix
) -> Lanes:
    """Writes the estimate, and renormalises the bank. Gives the log of what its weights summed to."""
    total = normalise(bank.weight, range(count), share)
    merge(bank, range(count), share, x, P)
    _rescale(bank, count, total)
    if rules.reduction == MERGE_ALL:
        for h in range(count):
            put_gaussian(bank, h, x, P)
    store_gaussian(out.mean[step], out.covariance[step], run, x, P)
    for mode in range(len(rules.log_transition)):
        probability = spread(0.0)
        for h in range(count):
            probability += where(bank.mode[h] == mode, share[h], 0.0)
        store(out.mode_probabilities, (step, mode, run), probability)
    return total


@inlined
def _log_likelihood(rules: Rules, kept: Lanes, count: int, space: Space) -> Lanes:
    """ln p(z | earlier z), to which the children's weights sum, from the sum of those kept. Only pruning loses any."""
    if rules.reduction != PRUNE:
        return kept
    ranked, total = view(space.scratch[0], 0.0), spread(1.0)
    for h in range(rules.hypotheses, count):
        total += exp(ranked[h] - kept)
    return kept + log(total)


@inlined
def _rescale(bank: Bank, count: int, log_divisor: Lanes) -> None:
    for h in range(count):
        bank.weight[h] = maximum(IMPOSSIBLE, bank.weight[h] - log_divisor)


@routine
def _emit_modes(bank: Bank, means: Array, covariances: Array, run: int, x: Vector, P: Matrix) -> None:
    for mode in range(len(means)):
        get(bank, mode, x, P)
        store_gaussian(means[mode], covariances[mode], run, x, P)


@cache
def recursion(width: int, n: int, m: int, *compiled_in: str) -> Callable[..., None]:
    """The filters for n states and m measured components. The modes and the reduction are not compiled in."""

    def run_filter(
        measurements: Array, mean: Array, covariance: Array, chances: Array,
        rules: Rules, motions: Equations, sensors: Equations, points: SigmaPoints | None, space: Space, out: Output,
    ) -> None:  # fmt: skip
        """The run is the last index of every array. `mean` and `covariance` hold at step 0. `chances` resample."""
        steps, _, run_count = measurements.shape
        modes, together = len(rules.log_transition), len(space.parents.weight) * width
        x, P, F, z, nu, S = vector(n), matrix(n, n), matrix(n, n), vector(m), vector(m), matrix(m, m)
        children, innovations = bank_in(space.children, 0, x, P), bank_in(space.innovations, 0, nu, S)
        diagnostics = out.log_likelihood.size > 0

        for first in range(0, run_count, together):
            kept = size = modes
            for step in range(steps):
                # Histories begin at step 1, so every filter mixes the prior's modes.
                mixing = rules.reduction == MIX or rules.reduction == MERGE_ALL or step == 0
                count = modes if mixing else size * modes
                for run in range(first, min(first + together, run_count), width):
                    parents = bank_in(space.parents, (run - first) // width, x, P)
                    share = view(space.shares[(run - first) // width], 0.0)
                    if step == 0:
                        _start(rules, mean, covariance, run, parents, x, P)
                    for a in range(m):
                        z[a] = load(measurements, (step, a, run))

                    for parent in range(1 if mixing else size):
                        for mode in range(modes):
                            child, previous = parent * modes + mode, parents.mode[parent]
                            if mixing:
                                weight = _mix(rules, parents, mode, space, x, P)
                            else:
                                weight = parents.weight[parent] + _from_mode(rules.log_transition, previous, mode)
                                get(parents, parent, x, P)
                            predict(motions, points, step, mode, x, P, F)
                            fit = correct(sensors, points, step, mode, z, x, P, nu, S)
                            put(children, child, weight + fit, spread(mode), x, P)
                            if diagnostics:
                                follows = _from_mode(rules.transition, previous, mode)
                                innovations.weight[child] = exp(weight) if mixing else share[parent] * follows
                                put_gaussian(innovations, child, nu, S)

                    for i in range(n):
                        if motions.angles[i]:
                            align(children, count, i)
                    chance = load(chances, (step, run)) if rules.reduction == RESAMPLE else spread(0.0)
                    kept = _reduce(rules, children, count, chance, parents, space, x, P)
                    if not out.wanted[step] and rules.reduction != MERGE_ALL:
                        _rescale(parents, kept, largest(parents.weight, range(kept)))  # with no estimate, that will do
                        continue
                    total = _emit(rules, parents, kept, share, out, step, run, x, P)
                    if diagnostics:  # the innovation is that of the predicted mixture
                        merge(innovations, range(count), innovations.weight, nu, S)
                        store_diagnostics(out, step, run, _log_likelihood(rules, total, count, space), z, nu, S)
                    if len(out.mode_means):
                        _emit_modes(parents, out.mode_means[step], out.mode_covariances[step], run, x, P)
                size = kept

    return specialised(run_filter, n, m, *compiled_in, inputs=4, width=width)


@inlined
def _start(rules: Rules, mean: Array, covariance: Array, run: int, bank: Bank, x: Vector, P: Matrix) -> None:
    load_gaussian(mean, covariance, run, x, P)
    for mode in range(len(rules.log_prior_modes)):
        put(bank, mode, spread(rules.log_prior_modes[mode]), spread(mode), x, P)
