"""Numba code for choosing the one split that a level of a symmetric tree shares."""

import numpy as np
from numba import float32, int32, int64, uint64

from tritonboost_kernels.common.routing.compiled import encode_candidate, gain_of, split_of
from tritonboost_kernels.cpu.compiling import brief, compiled, internal
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import MISSING_BIN, N_BINS, Level, Nodes, Regularisation

_BLOCK_CELLS = 2048  # of the totals, which stay in the first cache while the nodes are added


@internal
def _sum_cells(task, n_tasks, gains, sizes, totals, resume, n_features, winners):
    """A task takes a range of the candidates, whose axes are flattened, in every tree."""
    start, stop = share_of(task, n_tasks, totals.shape[1])
    for tree in range(len(sizes)):
        winner = 0
        for first in range(start, stop, uint64(_BLOCK_CELLS)):
            total = totals[tree, first : min(first + uint64(_BLOCK_CELLS), stop)]
            if not resume:
                total[:] = 0
            for node in range(sizes[tree]):
                own = gains[tree, node, first:]
                for cell in range(len(total)):
                    total[cell] += own[cell]
            most = int32(0)  # the bits of positive floats sort as their values do
            for cell in range(len(total)):
                most = max(most, np.float32(total[cell]).view(np.int32))
            for cell in range(len(total) if most > 0 and most >= winner >> 32 else 0):
                if np.float32(total[cell]).view(np.int32) == most:
                    place, feature = divmod(int64(first) + cell, n_features)
                    missing_left, bin = divmod(place, N_BINS)
                    split = feature << 9 | missing_left << 8 | bin + 1 - missing_left
                    winner = max(winner, encode_candidate(float32(total[cell]), split))
        winners[task, tree] = winner


@compiled
def _sum_level_gains(team, gains, sizes, totals, best, resume, n_features):
    n_tasks = count_tasks(team, totals.size * (sizes[0] + 2), 30_000)
    winners = empty((n_tasks, len(best)), np.int64)
    run_tasks(team, _sum_cells, n_tasks, (gains, sizes, totals, resume, n_features, winners))
    for tree in range(len(best)):
        best[tree] = 0
        for task in range(n_tasks):
            best[tree] = max(best[tree], winners[task, tree])


def sum_level_gains(
    gains: np.ndarray, level: Level, totals: np.ndarray, best: np.ndarray, *, resume: bool
) -> None:
    """Sum each split's gain over the open nodes, and find the best total; see the reference."""
    _sum_level_gains(
        current_team(), gains.reshape(*gains.shape[:2], -1), level.size,
        totals.reshape(len(totals), -1), best, resume, gains.shape[4],
    )  # fmt: skip


@brief
def _adopt_level_split(histograms, gains, best, level, min_gain, gamma, left_sums, node_best):
    for tree in range(len(best)):
        total, split = gain_of(best[tree]), split_of(best[tree])
        if total > min_gain[tree] and total >= gamma[tree]:
            feature, missing_left, boundary = split >> 9, split >> 8 & 1, split & 255
            for index in range(level.size[tree]):
                node, slot = level.node[tree, index], level.slot[tree, index]
                gradient = hessian = 0
                for bin in range(-missing_left, boundary):
                    gradient += histograms[slot, tree, bin & MISSING_BIN, 0, feature]
                    hessian += histograms[slot, tree, bin & MISSING_BIN, 1, feature]
                left_sums[tree, node, 0], left_sums[tree, node, 1] = gradient, hessian
                gain = gains[tree, index, missing_left, boundary - 1 + missing_left, feature]
                node_best[tree, node] = encode_candidate(max(gain, float32(0)), split)


def adopt_level_split(
    histograms: np.ndarray,
    gains: np.ndarray,
    best: np.ndarray,
    level: Level,
    rules: Regularisation,
    nodes: Nodes,
    *,
    max_open: int,
) -> None:
    """Give the level's best split to every open node, if it gains enough; see the reference."""
    _adopt_level_split(
        histograms, gains, best, level, rules.min_gain, rules.gamma, nodes.left_sums, nodes.best
    )
