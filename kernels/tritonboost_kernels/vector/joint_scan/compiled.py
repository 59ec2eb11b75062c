"""Numba code for choosing splits by the gains of several trees; it follows `growth.scan`."""

import numpy as np
from numba import float32, int64

from tritonboost_kernels.common.gain.compiled import Parent, to_float32, weight_and_score
from tritonboost_kernels.common.routing.compiled import split_of
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.cpu.vectors import LANES, any_lane, full, load, store, where
from tritonboost_kernels.growth.histogram.compiled import count_bins
from tritonboost_kernels.growth.scan.compiled import (
    choose_candidate,
    copy_gains,
    subtract_sibling,
    sum_left,
)
from tritonboost_kernels.records import (
    MISSING_BIN,
    N_BINS,
    Bins,
    Constraints,
    Level,
    Nodes,
    Regularisation,
)

_NO_ALLOWED, _NO_GAINS = np.zeros((0, 0, 0), np.uint8), np.zeros((0, 0, 0, 0, 0), np.float32)


@inlined
def _score(gradient, hessian, parent):
    score = weight_and_score(to_float32(gradient), to_float32(hessian), parent)[1]
    return where(hessian > 0, score, 0)


@internal
def _add_gains(histogram, column, missing_left, n_places, parent, gains, hessians):
    """Add one tree's gains and left hessians to `gains` and `hessians`, (places, lanes)."""
    all_gradient, all_hessian = full(parent.gradient), full(parent.hessian)
    parent_score = _score(all_gradient, all_hessian, parent)
    gradient = hessian = full(int64(0))
    gain = parent_score - parent_score
    for place in range(n_places):
        bin = place - missing_left & MISSING_BIN
        more = load(histogram, (bin, 0, column)), load(histogram, (bin, 1, column))
        if any_lane(more[0] | more[1] != 0):  # small nodes have many empty bins
            gradient, hessian = gradient + more[0], hessian + more[1]
            right = _score(all_gradient - gradient, all_hessian - hessian, parent)
            gain = _score(gradient, hessian, parent) + right - parent_score
        store(gains, (place, 0), load(gains, (place, 0)) + gain)
        store(hessians, (place, 0), load(hessians, (place, 0)) + hessian)


@internal
def _keep_valid(gains, hessians, counts, n_places, all_hessians, least):
    """Zero the gains of the splits that may not be taken. A lane has `counts` candidates."""
    for place in range(n_places):
        gain, left = load(gains, (place, 0)), load(hessians, (place, 0))
        is_heavy = (to_float32(left) >= least) & (to_float32(full(all_hessians) - left) >= least)
        is_valid = is_heavy & (load(counts, (0,)) > place) & (gain > -np.inf) & (gain < np.inf)
        store(gains, (place, 0), where(is_valid, gain, 0))


@internal
def _count_candidates(n_cuts, has_missing, allowed, index, first, missing_left, counts):
    """Fill `counts` for the features from `first` on. Returns the most, allowed or not."""
    n_places = 0
    counts[:] = 0
    for feature in range(first, min(first + LANES, len(n_cuts))):
        if has_missing[feature] >= missing_left:
            n_places = max(n_places, n_cuts[feature] + missing_left)
            if len(allowed) == 0 or allowed[0, index, feature]:
                counts[feature - first] = n_cuts[feature] + missing_left
    return n_places


@inlined
def _locate(histograms, differences, level, tree, index, first, n_kept):
    """A node's histogram once it is subtracted, and the column in it of the feature `first`."""
    if level.sibling_slot[tree, index] < 0 or level.slot[tree, index] < n_kept:
        return histograms[level.slot[tree, index], tree], first
    return differences[tree], 0


@internal
def _scan_vectors(
    task, n_tasks, total, histograms, n_cuts, has_missing, level, rules, is_bounded, allowed, sums,
    bounds, left_sums, gains, n_kept, n_directions, winners,
):  # fmt: skip
    """A task takes a range of all (open node, vector), by their numbers of bins."""
    n_trees, counts, done = len(level.size), zeros(LANES, np.int32), 0
    differences = empty((n_trees, N_BINS, 2, LANES), np.int64)
    found, hessians = empty((N_BINS, LANES), np.float32), empty((N_BINS, LANES), np.int64)
    for index in range(level.size[0]):
        node, winner = level.node[0, index], 0
        for first in range(0, len(n_cuts), LANES):
            n_bins = count_bins(n_cuts, first)
            done += n_bins
            if (done - n_bins) * n_tasks // total != task:
                continue
            for tree in range(n_trees):
                slot, sibling = level.slot[tree, index], level.sibling_slot[tree, index]
                if sibling >= 0:
                    own, other = histograms[slot, tree], histograms[sibling, tree]
                    result, at = _locate(histograms, differences, level, tree, index, first, n_kept)
                    subtract_sibling(own, other, first, n_bins, result, at)

            for missing_left in range(n_directions):
                n_places = _count_candidates(
                    n_cuts, has_missing, allowed, index, first, missing_left, counts
                )
                found[:], hessians[:], all_hessians = 0, 0, 0
                for tree in range(n_trees):
                    parent = Parent(
                        sums[tree, node, 0], sums[tree, node, 1], float32(rules.reg_lambda[tree]),
                        float32(rules.reg_alpha[tree]), float32(0), is_bounded,
                        float32(bounds[tree, node, 0]), float32(bounds[tree, node, 1]),
                    )  # fmt: skip
                    own, at = _locate(histograms, differences, level, tree, index, first, n_kept)
                    _add_gains(own, at, missing_left, n_places, parent, found, hessians)
                    all_hessians += parent.hessian
                least = float32(rules.min_child_weight[0])
                _keep_valid(found, hessians, counts, n_places, all_hessians, least)

                for tree in range(len(gains)):
                    copy_gains(found, n_places, gains[tree, index, missing_left], first)
                best = 0 if len(gains) else choose_candidate(found, n_places, missing_left, first)
                if best > winner:
                    winner, split = best, split_of(best)
                    for tree in range(n_trees):
                        own, at = _locate(
                            histograms, differences, level, tree, index, first, n_kept
                        )
                        target = left_sums[tree, index, split >> 9]
                        sum_left(own, at + (split >> 9) - first, split, target)
        winners[task, index] = winner


@compiled
def _scan_joint_histograms(
    team, histograms, n_cuts, has_missing, level, rules, is_bounded, allowed, sums, bounds, best,
    left_sums, gains, n_kept, n_directions,
):  # fmt: skip
    total = 0
    for first in range(0, len(n_cuts), LANES):
        total += level.size[0] * count_bins(n_cuts, first)
    n_tasks = count_tasks(team, total * len(level.size), 500)
    winners = empty((n_tasks, level.size[0]), np.int64)
    run_tasks(team, _scan_vectors, n_tasks, (
        total, histograms, n_cuts, has_missing, level, rules, is_bounded, allowed, sums, bounds,
        left_sums, gains, n_kept, n_directions, winners,
    ))  # fmt: skip
    for task in range(n_tasks):
        for index in range(level.size[0]):
            node = level.node[0, index]
            for tree in range(len(level.size)):
                best[tree, node] = max(best[tree, node], winners[task, index])


def scan_joint_histograms(
    histograms: np.ndarray,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: np.ndarray,
    gains: np.ndarray | None,
    *,
    max_open: int,
    n_kept: int,
    n_directions: int,
) -> None:
    """Find each open node's best split by the sum of the trees' gains; see the reference."""
    monotone, allowed = constraints
    _scan_joint_histograms(
        current_team(), histograms, read_only(bins.n_cuts), read_only(bins.has_missing), level,
        rules, monotone is not None, _NO_ALLOWED if allowed is None else allowed, nodes.sums,
        nodes.bounds, nodes.best, left_sums, _NO_GAINS if gains is None else gains, n_kept,
        n_directions,
    )  # fmt: skip
