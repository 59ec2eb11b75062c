"""Numba code for split evaluation. A vector holds one bin of neighbouring features.

The bins that none of those features has are never touched, in `histograms` or in `gains`. They stay
0, as they were allocated.
"""

import numpy as np
from numba import float32, int32, int64

from tritonboost_kernels.common.gain.compiled import Parent, split_gain, weight_and_score
from tritonboost_kernels.common.routing.compiled import encode_candidate, split_of
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.cpu.vectors import (
    LANES,
    any_lane,
    full,
    lane,
    load,
    store,
    where,
)
from tritonboost_kernels.growth.histogram.compiled import count_bins
from tritonboost_kernels.records import (
    MISSING_BIN,
    Bins,
    Constraints,
    Level,
    Nodes,
    Regularisation,
)

_NO_MONOTONE, _NO_ALLOWED = np.zeros(0, np.int32), np.zeros((0, 0, 0), np.uint8)
_NO_GAINS = np.zeros((0, 0, 0, 0, 0), np.float32)


@internal
def subtract_sibling(histogram, sibling, first, n_bins, result, column):
    """Write the difference of the features from `first` on to `result`, from `column` on."""
    for index in range(n_bins + 1):
        bin = index if index < n_bins else MISSING_BIN
        for side in range(2):
            cell = bin, side, first
            store(result, (bin, side, column), load(histogram, cell) - load(sibling, cell))


@internal
def _scan(histogram, column, missing_left, counts, n_places, parent, directions, gains):
    """Write the gains at each place to `gains`, (places, lanes). A lane has `counts` candidates."""
    count, direction = load(counts, (0,)), load(directions, (0,))
    sums = full(float32(parent.gradient)), full(float32(parent.hessian))
    _, parent_score = weight_and_score(sums[0], sums[1], parent)
    gradient = hessian = full(int64(0))
    gain = full(float32(0))
    for place in range(n_places):
        bin = place - missing_left & MISSING_BIN
        more = load(histogram, (bin, 0, column)), load(histogram, (bin, 1, column))
        if any_lane(more[0] | more[1] != 0):  # small nodes have many empty bins
            gradient, hessian = gradient + more[0], hessian + more[1]
            gain = split_gain(gradient, hessian, parent, parent_score, direction)
        store(gains, (place, 0), where(count > place, gain, 0))


@internal
def choose_candidate(gains, n_places, missing_left, first):
    """The best candidate among the gains of the features from `first` on, or 0."""
    best, best_place = full(float32(0)), full(int32(0))
    for index in range(n_places):  # in the order that breaks ties
        place = n_places - 1 - index if missing_left else index
        gain = load(gains, (place, 0))
        best_place = where(gain > best, full(int32(place)), best_place)
        best = where(gain > best, gain, best)
    winner = 0
    for index in range(LANES):
        if lane(best, index) > 0:
            boundary = lane(best_place, index) + 1 - missing_left
            split = first + index << 9 | missing_left << 8 | boundary
            winner = max(winner, encode_candidate(lane(best, index), split))
    return winner


@internal
def copy_gains(found, n_places, gains, first):
    """From (places, lanes) to the features from `first` on of `gains`, (bins, features)."""
    n_lanes = gains.shape[1] - first
    if n_lanes >= LANES:
        for place in range(n_places):
            store(gains, (place, first), load(found, (place, 0)))
    else:
        for index in range(np.uint64(n_lanes)):
            for place in range(np.uint64(n_places)):
                gains[place, np.uint64(first) + index] = found[place, index]


@internal
def sum_left(histogram, column, split, sums):
    """Write the sums of the bins that `split` sends left."""
    gradient = hessian = 0
    for index in range(-(split >> 8 & 1), split & 255):
        gradient += histogram[index & MISSING_BIN, 0, column]
        hessian += histogram[index & MISSING_BIN, 1, column]
    sums[0], sums[1] = gradient, hessian


@internal
def _scan_vectors(
    task, n_tasks, total, histograms, n_cuts, has_missing, level, rules, monotone, allowed, sums,
    bounds, left_sums, gains, n_kept, winners,
):  # fmt: skip
    """A task takes a range of all (tree, open node, vector), by their numbers of bins."""
    counts, directions = zeros(LANES, np.int32), zeros(LANES, np.float32)
    difference = empty((MISSING_BIN + 1, 2, LANES), np.int64)
    found, done = empty((MISSING_BIN + 1, LANES), np.float32), 0
    for tree in range(len(level.size)):
        for index in range(level.size[tree]):
            node, slot = level.node[tree, index], level.slot[tree, index]
            sibling, winner = level.sibling_slot[tree, index], 0
            parent = Parent(
                sums[tree, node, 0], sums[tree, node, 1], float32(rules.reg_lambda[tree]),
                float32(rules.reg_alpha[tree]), float32(rules.min_child_weight[tree]),
                len(monotone) > 0, float32(bounds[tree, node, 0]), float32(bounds[tree, node, 1]),
            )  # fmt: skip
            for first in range(0, len(n_cuts), LANES):
                n_bins = count_bins(n_cuts, first)
                done += n_bins
                if (done - n_bins) * n_tasks // total != task:
                    continue
                histogram, column = histograms[slot, tree], first
                if sibling >= 0:
                    result, column = (histogram, first) if slot < n_kept else (difference, 0)
                    subtract_sibling(
                        histogram, histograms[sibling, tree], first, n_bins, result, column
                    )
                    histogram = result
                for missing_left in range(gains.shape[2] if len(gains) else 2):
                    n_places = n_tried = 0
                    counts[:] = 0
                    for feature in range(first, min(first + LANES, len(n_cuts))):
                        if has_missing[feature] >= missing_left:
                            count = n_cuts[feature] + missing_left
                            n_places = max(n_places, count)
                            if len(allowed) == 0 or allowed[tree, index, feature]:
                                counts[feature - first], n_tried = count, max(n_tried, count)
                        directions[feature - first] = monotone[feature] if len(monotone) else 0
                    n_places = n_places if len(gains) else n_tried
                    _scan(
                        histogram, column, missing_left, counts, n_places, parent, directions, found
                    )
                    if len(gains):
                        copy_gains(found, n_places, gains[tree, index, missing_left], first)
                        continue
                    candidate = choose_candidate(found, n_places, missing_left, first)
                    if candidate > winner:
                        winner, split = candidate, split_of(candidate)
                        own = left_sums[tree, index, split >> 9]
                        sum_left(histogram, column + (split >> 9) - first, split, own)
            winners[task, tree, index] = winner


@compiled
def _scan_histograms(
    team, histograms, n_cuts, has_missing, level, rules, monotone, allowed, sums, bounds, best,
    left_sums, gains, n_kept,
):  # fmt: skip
    n_bins = n_open = max_open = 0
    for first in range(0, len(n_cuts), LANES):
        n_bins += count_bins(n_cuts, first)
    for size in level.size:
        n_open, max_open = n_open + size, max(max_open, size)
    n_tasks = count_tasks(team, n_open * n_bins, 500)
    winners = empty((n_tasks, len(level.size), max_open), np.int64)
    run_tasks(team, _scan_vectors, n_tasks, (
        n_open * n_bins, histograms, n_cuts, has_missing, level, rules, monotone, allowed, sums,
        bounds, left_sums, gains, n_kept, winners,
    ))  # fmt: skip
    for task in range(n_tasks):
        for tree in range(len(level.size)):
            for index in range(level.size[tree]):
                node = level.node[tree, index]
                best[tree, node] = max(best[tree, node], winners[task, tree, index])


def scan_histograms(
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
) -> None:
    """Find each open node's best split from its histogram; see the reference."""
    monotone, allowed = constraints
    _scan_histograms(
        current_team(), histograms, read_only(bins.n_cuts), read_only(bins.has_missing), level,
        rules, _NO_MONOTONE if monotone is None else monotone,
        _NO_ALLOWED if allowed is None else allowed, nodes.sums, nodes.bounds, nodes.best,
        left_sums, _NO_GAINS if gains is None else gains, n_kept,
    )  # fmt: skip
