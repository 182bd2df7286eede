"""PDA, GNN, JPDA and GM-PHD on other libraries and in NumPy, for benchmarks/association_speed.py.

It runs in an environment of its own: association_peers.py PROBLEM.npz OUT.npz. Each tracker starts from the known
targets. For each it saves the CPU seconds for one scan, and the means after the last scan of the first run.
"""

import sys
import warnings
from datetime import datetime, timedelta
from time import process_time

import numpy as np
from pyehm.core import EHM2
from pytcl.assignment_algorithms import gated_gnn_association, jpda_update
from pytcl.dynamic_estimation import kf_predict, kf_update
from scipy.optimize import linear_sum_assignment
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.probability import JPDAwithEHM2
from stonesoup.functions import gm_reduce_single
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.gaussianmixture import GaussianMixtureHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.measures import Mahalanobis
from stonesoup.mixturereducer.gaussianmixture import GaussianMixtureReducer
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import LinearGaussianTimeInvariantTransitionModel
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState, TaggedWeightedGaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater
from stonesoup.updater.pointprocess import PHDUpdater

given = dict(np.load(sys.argv[1]))
F, Q, H, R, P0, STARTS = (given[name] for name in ("F", "Q", "H", "R", "P0", "starts"))
PD, PG, DENSITY, SURVIVAL, BIRTHS = (float(given[name]) for name in ("pd", "pg", "density", "survival", "births"))
GATE, PRUNE, MERGE = -2 * np.log(1 - PG), 1e-5, 4.0
FF, HH, IH = np.kron(F, F), np.kron(H, H), np.kron(np.eye(4), H)  # for flattened covariances
# (run, step, detection, 2), filled up with points that no gate holds
SCANS, ONE_TARGET = given["scans"], given["one_target"]


def first_run(scans):
    return [z[z[:, 0] < 1e8] for z in scans[0]]


def all_runs(scans, axes):
    """For each step (run, detection, 2), with those axes in that order, filled up no more than it must be."""
    return [z[:, : (z[..., 0] < 1e8).sum(axis=1).max()].transpose(axes).copy() for z in scans.swapaxes(0, 1)]


# NumPy, with all the tracks and detections of a scan in each operation.


def predicted(x, P):
    return x @ F.T, F @ P @ F.T + Q


def fitted(PH, S, u, v):
    """The likelihood in the gate of the innovations (u, v), and K."""
    a, b, d = S[:, 0, :1], S[:, 0, 1:], S[:, 1, 1:]
    det = a * d - b * b
    distance = (d / det * u - 2 * b / det * v) * u + a / det * v * v
    likelihood = np.exp(-0.5 * distance, out=np.zeros_like(u), where=distance <= GATE) / (2 * np.pi * np.sqrt(det))
    return likelihood, PH @ (np.hstack([d, -b, -b, a]) / det).reshape(-1, 2, 2)


def innovations(x, P, z):
    """Gives nu, the likelihood in the gate, K and the updated P."""
    PH, expected = P @ H.T, x @ H.T
    u, v = z[:, 0] - expected[:, :1], z[:, 1] - expected[:, 1:]
    likelihood, K = fitted(PH, H @ PH + R, u, v)
    return np.stack([u, v], axis=1), likelihood, K, P - K @ PH.mT


def averaged(x, P, nu, K, updated, beta):
    weighted, miss = nu * beta[:, None], 1 - beta.sum(axis=1)[:, None, None]
    mean = weighted.sum(axis=2, keepdims=True)
    return x + (K @ mean)[..., 0], miss * P + (1 - miss) * updated + K @ (weighted @ nu.mT - mean @ mean.mT) @ K.mT


def numpy_pda(scans):
    x, P = STARTS[:1], P0[None]
    for z in scans:
        x, P = predicted(x, P)
        nu, likelihood, K, updated = innovations(x, P, z)
        beta = likelihood / (DENSITY * (1 - PD * PG) / PD + likelihood.sum(axis=1, keepdims=True))
        x, P = averaged(x, P, nu, K, updated, beta)
    return x


def numpy_joint(scans, weigh):
    x, P = STARTS, np.tile(P0, (len(STARTS), 1, 1))
    for z in scans:
        x, P = predicted(x, P)
        nu, likelihood, K, updated = innovations(x, P, z)
        x, P = averaged(x, P, nu, K, updated, weigh(PD * likelihood / DENSITY / (1 - PD * PG)))
    return x


def best_assignment(ratio):
    rows, columns = linear_sum_assignment(np.log(np.maximum(ratio, 1)), maximize=True)
    beta = np.zeros_like(ratio)
    beta[rows, columns] = ratio[rows, columns] > 1
    return beta


def exact_marginals(ratio):
    ratio = np.column_stack([np.ones(len(ratio)), ratio])
    return EHM2().run((ratio > 0).astype(np.int32), ratio)[:, 1:]


def numpy_gmphd(scans):
    w, x, P = np.ones(len(STARTS)), STARTS, np.tile(P0, (len(STARTS), 1, 1))
    for z in scans:
        x, P = predicted(x, P)
        w, x, P = np.append(SURVIVAL * w, BIRTHS), np.vstack([x, np.zeros(4)]), np.vstack([P, given["birth_P"][None]])
        nu, likelihood, K, updated = innovations(x, P, z)
        hit = PD * w[:, None] * likelihood
        hit /= DENSITY + hit.sum(axis=0)
        i, j = np.nonzero(hit > PRUNE)
        missed = (1 - PD * PG) * w > PRUNE
        w, P = np.append((1 - PD * PG) * w[missed], hit[i, j]), np.vstack([P[missed], updated[i]])
        x = np.vstack([x[missed], x[i] + (K[i] @ nu[i, :, j, None])[..., 0]])

        gap = x[:, None] - x
        near, left, groups = (gap @ np.linalg.inv(P) * gap).sum(axis=2).T <= MERGE, np.ones(len(w), bool), []
        for leader in np.argsort(-w).tolist():
            if left[leader]:
                groups.append(near[leader] & left)
                left ^= groups[-1]
        share, moments = np.array(groups) * w, (P + x[:, None] * x[..., None]).reshape(len(w), -1)
        w = share.sum(axis=1)
        x = share @ x / w[:, None]
        P = (share @ moments / w[:, None]).reshape(-1, 4, 4) - x[:, None] * x[..., None]
    return x[w > 0.5]


# The same operations with all the runs in each too. The solvers see only the runs in which tracks compete.


def dense(scans, weigh, starts=STARTS):
    """Small matrices are multiplied in one large product where they can be."""
    runs, tracks = len(scans[0]), len(starts)
    x, P = np.tile(starts, (runs, 1)), np.tile(P0, (runs * tracks, 1, 1))
    for z in scans:
        x, P = x @ F.T, (P.reshape(-1, 16) @ FF.T).reshape(P.shape) + Q
        PH, S = (P.reshape(-1, 4) @ H.T).reshape(-1, 4, 2), P.reshape(-1, 16) @ HH.T + R.ravel()
        nu = (z[:, None] - (x @ H.T).reshape(runs, tracks, 2, 1)).reshape(len(x), 2, -1)
        likelihood, K = fitted(PH, S.reshape(-1, 2, 2), nu[:, 0], nu[:, 1])
        beta = weigh(PD / DENSITY / (1 - PD * PG) * likelihood.reshape(runs, tracks, -1))
        x, P = averaged(x, P, nu, K, P - K @ PH.mT, beta.reshape(likelihood.shape))
    return x[:tracks]


def dense_unshared(ratio):
    return ratio / (1 + ratio.sum(axis=2, keepdims=True))


def dense_assignments(ratio):
    beta = (ratio == np.maximum(ratio.max(axis=2, keepdims=True), 1)) * 1.0
    for run in np.flatnonzero((beta.sum(axis=1) > 1).any(axis=1)):
        beta[run] = best_assignment(ratio[run])
    return beta


def dense_marginals(ratio):
    beta = dense_unshared(ratio)
    for run in np.flatnonzero(((ratio > 0).sum(axis=1) > 1).any(axis=1)):
        beta[run] = exact_marginals(ratio[run])
    return beta


# NumPy at its quickest: the tracks of all the runs lie along the last axis, matrices are written out, and only the
# pairs of a track i and a detection j that pass the gate are kept.
# x is (4, track), P (16, track) and z (2, run, detection).


def sparse_gate(x, P, run, z):
    """Gives i, j, their innovations and likelihoods, the entries of S, and the columns of K."""
    a, b, _, d = HH @ P + R.reshape(4, 1)
    expected, det, width = H @ x, a * d - b * b, z.shape[2]
    gap = z[0].take(run, axis=0)
    gap -= expected[0, :, None]
    near = np.flatnonzero(np.abs(gap, out=gap) <= np.sqrt(GATE * a)[:, None])
    i = near // width
    j = near + (run[i] - i) * width
    u, v = z.reshape(2, -1).take(j, axis=1) - expected.take(i, axis=1)
    A, B, D = d / det, -b / det, a / det
    distance = (A[i] * u + 2 * B[i] * v) * u + D[i] * v * v
    kept = np.flatnonzero(distance <= GATE)
    i, PH = i[kept], (IH @ P).reshape(4, 2, -1)
    likelihood = np.exp(-0.5 * distance[kept]) / (2 * np.pi * np.sqrt(det))[i]
    return (
        i,
        j[kept],
        u[kept],
        v[kept],
        likelihood,
        (a, b, d),
        (PH[:, 0] * A + PH[:, 1] * B, PH[:, 0] * B + PH[:, 1] * D),
    )


def sandwich(K, a, b, d):
    """K [[a, b], [b, d]] K'."""
    return ((K[0] * a + K[1] * b)[:, None] * K[0] + (K[0] * b + K[1] * d)[:, None] * K[1]).reshape(16, -1)


def sparse_start(starts, runs):
    run = np.arange(runs).repeat(len(starts))
    return run, np.tile(starts.T, runs), np.tile(P0.reshape(16, 1), len(run))


def sparse(scans, weigh, starts=STARTS):
    run, x, P = sparse_start(starts, scans[0].shape[1])
    for z in scans:
        x, P = F @ x, FF @ P + Q.reshape(16, 1)
        i, j, u, v, likelihood, (a, b, d), K = sparse_gate(x, P, run, z)
        beta = weigh(i, j, PD / DENSITY / (1 - PD * PG) * likelihood)
        bu, bv = beta * u, beta * v
        hit, u, v, uu, uv, vv = (np.bincount(i, each, len(run)) for each in (beta, bu, bv, bu * u, bu * v, bv * v))
        x += K[0] * u + K[1] * v
        P += sandwich(K, uu - u * u - hit * a, uv - u * v - hit * b, vv - v * v - hit * d)
    return x.T[: len(starts)]


def unshared(i, j, ratio):
    return ratio / (1 + np.bincount(i, ratio))[i]


def solved(beta, pairs, i, j, ratio, solve):
    """Those pairs, of all the runs, in one call of a solver."""
    if len(pairs):
        (rows, i), (columns, j) = (np.unique(each[pairs], return_inverse=True) for each in (i, j))
        matrix = np.zeros((len(rows), len(columns)))
        matrix[i, j] = ratio[pairs]
        beta[pairs] = solve(matrix)[i, j]
    return beta


def sparse_assignments(i, j, ratio):
    best, run = np.ones(i[-1] + 1), i // len(STARTS)
    np.maximum.at(best, i, ratio)
    beta = (ratio == best[i]) * 1.0
    clash = np.bincount(run, np.bincount(j, beta)[j] > 1)
    shares = np.bincount(i, np.bincount(j)[j] > 1)
    return solved(beta, np.flatnonzero(clash[run] * shares[i]), i, j, ratio, best_assignment)


def sparse_marginals(i, j, ratio):
    shares = np.bincount(i, np.bincount(j)[j] > 1)
    return solved(unshared(i, j, ratio), np.flatnonzero(shares[i]), i, j, ratio, exact_marginals)


def sparse_gmphd(scans):
    runs = scans[0].shape[1]
    run, x, P = sparse_start(STARTS, runs)
    w, born_x, born_P = np.ones(len(run)), np.zeros((4, runs)), np.tile(given["birth_P"].reshape(16, 1), runs)
    for z in scans:
        run, w = np.append(run, np.arange(runs)), np.append(SURVIVAL * w, np.full(runs, BIRTHS))
        x, P = np.hstack([F @ x, born_x]), np.hstack([FF @ P + Q.reshape(16, 1), born_P])
        i, j, u, v, likelihood, S, K = sparse_gate(x, P, run, z)
        hit = PD * w[i] * likelihood
        hit /= DENSITY + np.bincount(j, hit)[j]
        missed, kept = np.flatnonzero((1 - PD * PG) * w > PRUNE), np.flatnonzero(hit > PRUNE)
        i, rows = i[kept], np.append(missed, i[kept])
        run, w, x, P = run[rows], np.append((1 - PD * PG) * w[missed], hit[kept]), x.take(rows, 1), P.take(rows, 1)
        K = [each.take(i, 1) for each in K]
        x[:, len(missed) :] += K[0] * u[kept] + K[1] * v[kept]
        P[:, len(missed) :] -= sandwich(K, *(each[i] for each in S))
        run, w, x, P = sparse_merged(run, w, x, P)
    return x.T[(w > 0.5) & (run == 0)]


def sparse_merged(run, w, x, P):
    """Neighbours are sought along the first axis, on which the runs are laid end to end."""
    along, reach = 1e5 * run + x[0], np.sqrt(MERGE * P[0])
    order = np.argsort(along)
    along, reach = along[order], reach[order]
    low = along.searchsorted(along - reach)
    count = along.searchsorted(along + reach, "right") - low
    i, j = order.repeat(count), order[np.arange(count.sum()) + (low + count - count.cumsum()).repeat(count)]
    kept = np.flatnonzero((w[j] > w[i]) & ((x[2][j] - x[2][i]) ** 2 <= MERGE * P[10][i]))
    i, j = i[kept], j[kept]
    gap, C, distance = x.take(j, 1) - x.take(i, 1), P.take(i, 1).reshape(4, 4, -1), 0
    for _ in range(4):  # Gaussian elimination
        distance, factor = distance + gap[0] ** 2 / C[0, 0], C[1:, 0] / C[0, 0]
        gap, C = gap[1:] - factor * gap[0], C[1:, 1:] - factor[:, None] * C[0, 1:]
    i, j = i[distance <= MERGE], j[distance <= MERGE]

    leads = np.ones(len(w), bool)  # in the end, those that are near no heavier leader
    while ((latest := np.bincount(i, leads[j], len(w)) == 0) != leads).any():
        leads = latest
    i, j, heaviest, leader = i[leads[j]], j[leads[j]], np.zeros(len(w)), np.arange(len(w))
    np.maximum.at(heaviest, i, w[j])
    leader[i[w[j] == heaviest[i]]] = j[w[j] == heaviest[i]]

    group = (leads.cumsum() - 1)[leader]
    total = np.bincount(group, w)
    share = w / total[group]
    mean = np.array([np.bincount(group, share * each) for each in x])
    gap, merged = x - mean.take(group, 1), np.empty((4, 4, len(total)))
    for a, b in zip(*np.tril_indices(4), strict=True):
        merged[a, b] = merged[b, a] = np.bincount(group, share * (P[4 * a + b] + gap[a] * gap[b]))
    return run[leads], total, mean, merged.reshape(16, -1)


# nrl-tracker


def nrl(scans, starts, joint):
    tracks = [(x, P0) for x in starts]
    for z in scans:
        x, P = zip(*(kf_predict(*each, F, Q)[:2] for each in tracks), strict=True)
        if joint:
            tracks = list(zip(*jpda_update(x, P, z, H, R, PD, DENSITY, PG)[:2], strict=True))
        else:
            chosen = gated_gnn_association(x, P, z, H, PG, GATE, R).track_to_measurement
            tracks = [kf_update(x[i], P[i], z[j], H, R)[:2] if j >= 0 else (x[i], P[i]) for i, j in enumerate(chosen)]
    return np.array([x for x, _ in tracks])


# Stone Soup, put together as in its tutorials

START, SENSOR = datetime(2000, 1, 1), LinearGaussian(4, (0, 2), R)
PREDICTOR = KalmanPredictor(LinearGaussianTimeInvariantTransitionModel(transition_matrix=F, covariance_matrix=Q))
UPDATER = KalmanUpdater(SENSOR)
BY_DISTANCE = DistanceHypothesiser(PREDICTOR, UPDATER, Mahalanobis(), missed_distance=GATE**0.5)
BY_PROBABILITY = PDAHypothesiser(PREDICTOR, UPDATER, DENSITY, prob_detect=PD, prob_gate=PG)


def as_detections(scans):
    times = [START + timedelta(seconds=step + 1) for step in range(len(scans))]
    return [
        (t, {Detection(z, timestamp=t, measurement_model=SENSOR) for z in scan})
        for t, scan in zip(times, scans, strict=True)
    ]


def stone_soup(scans, starts, associate):
    tracks = [Track([GaussianState(x, P0, timestamp=START)]) for x in starts]
    for time, detections in scans:
        for track, found in associate(set(tracks), detections, time).items():
            if hasattr(found, "single_hypotheses"):
                states = [UPDATER.update(each) if each else each.prediction for each in found]
                means = StateVectors([each.state_vector for each in states])
                weights = np.array([float(each.probability) for each in found])
                moments = gm_reduce_single(means, np.dstack([each.covar for each in states]), weights)
                track.append(GaussianState(*moments, timestamp=time))
            else:
                track.append(UPDATER.update(found) if found else found.prediction)
    return np.array([np.ravel(each.state_vector) for each in tracks], float)


def each_alone(tracks, detections, time):
    return {track: BY_PROBABILITY.hypothesise(track, detections, time) for track in tracks}


def stone_soup_gmphd(scans):
    hypothesiser = GaussianMixtureHypothesiser(BY_DISTANCE, order_by_detection=True)
    updater = PHDUpdater(UPDATER, clutter_spatial_density=DENSITY, prob_detection=PD, prob_survival=SURVIVAL)
    reducer = GaussianMixtureReducer(prune_threshold=PRUNE, merge_threshold=MERGE)
    mixture = [TaggedWeightedGaussianState(x, P0, weight=1, timestamp=START) for x in STARTS]
    for time, detections in scans:
        birth = TaggedWeightedGaussianState(np.zeros(4), given["birth_P"], weight=BIRTHS, tag="birth", timestamp=time)
        mixture = list(reducer.reduce(updater.update(hypothesiser.hypothesise([*mixture, birth], detections, time))))
    return np.array([np.ravel(each.state_vector) for each in mixture if each.weight > 0.5], float)


def timed(work, scans, runs=1):
    times = []
    while len(times) < 100 and sum(times) < 1:
        started = process_time()
        means = work(scans)
        times.append(process_time() - started)
    return np.append(min(times) / len(scans) / runs, means)


def main():
    warnings.simplefilter("ignore")
    many, one = first_run(SCANS), first_run(ONE_TARGET)
    many_first, one_first = all_runs(SCANS, (0, 2, 1)), all_runs(ONE_TARGET, (0, 2, 1))
    many_last, one_last = all_runs(SCANS, (2, 0, 1)), all_runs(ONE_TARGET, (2, 0, 1))
    gnn, jpda = GNNWith2DAssignment(BY_DISTANCE).associate, JPDAwithEHM2(BY_PROBABILITY).associate
    found = {
        "pda: Stone Soup": timed(lambda z: stone_soup(z, STARTS[:1], each_alone), as_detections(one)),
        "pda: nrl-tracker": timed(lambda z: nrl(z, STARTS[:1], True), one),
        "pda: NumPy": timed(numpy_pda, one),
        "pda: NumPy over runs": timed(lambda z: dense(z, dense_unshared, STARTS[:1]), one_first, len(ONE_TARGET)),
        "pda: sparse NumPy": timed(lambda z: sparse(z, unshared, STARTS[:1]), one_last, len(ONE_TARGET)),
        "gnn: Stone Soup": timed(lambda z: stone_soup(z, STARTS, gnn), as_detections(many)),
        "gnn: nrl-tracker": timed(lambda z: nrl(z, STARTS, False), many),
        "gnn: NumPy and SciPy": timed(lambda z: numpy_joint(z, best_assignment), many),
        "gnn: NumPy over runs": timed(lambda z: dense(z, dense_assignments), many_first, len(SCANS)),
        "gnn: sparse NumPy": timed(lambda z: sparse(z, sparse_assignments), many_last, len(SCANS)),
        "jpda: Stone Soup": timed(lambda z: stone_soup(z, STARTS, jpda), as_detections(many)),
        "jpda: nrl-tracker, approximate": timed(lambda z: nrl(z, STARTS, True), many),
        "jpda: NumPy and pyehm": timed(lambda z: numpy_joint(z, exact_marginals), many),
        "jpda: NumPy over runs": timed(lambda z: dense(z, dense_marginals), many_first, len(SCANS)),
        "jpda: sparse NumPy": timed(lambda z: sparse(z, sparse_marginals), many_last, len(SCANS)),
        "gmphd: Stone Soup": timed(stone_soup_gmphd, as_detections(many)),
        "gmphd: NumPy": timed(numpy_gmphd, many),
        "gmphd: sparse NumPy": timed(sparse_gmphd, many_last, len(SCANS)),
    }
    np.savez(sys.argv[2], **found)


if __name__ == "__main__":
    main()
