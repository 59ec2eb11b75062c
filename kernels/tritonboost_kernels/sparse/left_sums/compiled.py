"""Numba code for the sums of the left children. Threads take whole open nodes in turn."""

import numpy as np
from numba import float32, uint32, uint64

from tritonboost_kernels.common.routing.compiled import encode_candidate, gain_of, split_of
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation
from tritonboost_kernels.sparse.columns.compiled import (
    NO_MONOTONE,
    find_strays,
    read_pair,
    read_parent,
    split_gain,
    weight_and_score,
    wide_of,
)
from tritonboost_kernels.sparse.records import SparseColumns

_NO_BEST = np.zeros(0, np.int64)


@threaded
def _sum_left_children(
    task, n_tasks, table, pairs, wide, row_nodes, level, rules, monotone, nodes, level_best
):
    for tree in range(len(level.size)):
        for index in range((task + tree) % n_tasks, level.size[tree], n_tasks):
            node = level.node[tree, index]
            candidate = level_best[tree] if len(level_best) else nodes.best[tree, node]
            total, split = gain_of(candidate), split_of(candidate)
            is_enough = total > rules.min_gain[tree] and total >= rules.gamma[tree]
            if not (is_enough if len(level_best) else candidate != 0):
                continue
            ranges, absent_is_left = find_strays(table, tree, split)
            gradient = hessian = 0
            for start, stop in ranges:
                for entry in range(uint64(start), uint64(stop)):
                    row = uint32(table.row[entry])
                    pair, is_own = read_pair(pairs, wide, tree, row), row_nodes[tree, row] == node
                    gradient, hessian = gradient + is_own * pair[0], hessian + is_own * pair[1]
            parent = read_parent(nodes.sums, nodes.bounds, rules, len(monotone) > 0, tree, node)
            if absent_is_left:
                gradient, hessian = parent.gradient - gradient, parent.hessian - hessian
            nodes.left_sums[tree, node, 0], nodes.left_sums[tree, node, 1] = gradient, hessian
            if len(level_best):
                direction = float32(monotone[split >> 9] if len(monotone) else 0)
                score = weight_and_score(parent.gradient, parent.hessian, parent)[1]
                gain = split_gain(gradient, hessian, parent, score, direction)
                nodes.best[tree, node] = encode_candidate(gain if gain > 0 else float32(0), split)


def sum_left_children(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: np.ndarray,
    level: Level,
    rules: Regularisation,
    monotone: np.ndarray | None,
    nodes: Nodes,
    level_best: np.ndarray | None,
    stray_sums: np.ndarray,
    *,
    max_open: int,
) -> None:
    """Fill `nodes.left_sums` for the open nodes' best splits; see the reference."""
    _sum_left_children(
        plan_tasks(row_nodes.size * max_open, 40_000), table, gradients.pairs, wide_of(gradients),
        row_nodes, level, rules, NO_MONOTONE if monotone is None else monotone, nodes,
        _NO_BEST if level_best is None else level_best,
    )  # fmt: skip
