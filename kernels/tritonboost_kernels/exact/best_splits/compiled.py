"""Numba code for finding each open node's best split among all its values.

A scan lists a node's boundaries with the sums before them, and scores them a block at a time.
"""

import numpy as np
from numba import float32, int64, uint64

from tritonboost_kernels.common.gain.compiled import Parent, split_gain, weight_and_score
from tritonboost_kernels.cpu.compiling import internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.cpu.vectors import LANES, any_lane, full, lane, load
from tritonboost_kernels.exact.entries.compiled import (
    LEAST_ENTRIES,
    derivatives_of,
    node_of,
    unpack,
)
from tritonboost_kernels.exact.entries.reference import LAST_RANK, first_open_node
from tritonboost_kernels.records import (
    TILE,
    Constraints,
    Gradients,
    Layout,
    Level,
    Nodes,
    Regularisation,
    SortedColumns,
    TileRuns,
)

_BLOCK = 64 * LANES
_GRADIENT, _HESSIAN, _RANK = range(3)  # the rows of a block of boundaries
_NO_MONOTONE, _ALL_ALLOWED = np.zeros(0, np.int32), np.zeros((0, 0), np.uint8)


@internal
def _score(block, count, node, feature, missing_left, context, winners):
    """Raise a node's winner to the best of `count` boundaries."""
    first_open, rules, monotone, allowed, sums, bounds = context
    if count == 0 or (len(allowed) > 0 and not allowed[node - first_open, feature]):
        return
    parent = Parent(
        sums[node, 0], sums[node, 1], float32(rules.reg_lambda[0]), float32(rules.reg_alpha[0]),
        float32(rules.min_child_weight[0]), len(monotone) > 0, float32(bounds[node, 0]),
        float32(bounds[node, 1]),
    )  # fmt: skip
    totals = full(float32(parent.gradient)), full(float32(parent.hessian))
    _, parent_score = weight_and_score(totals[0], totals[1], parent)
    direction = full(float32(monotone[feature] if len(monotone) else 0))
    winner = winners[node - first_open]
    for first in range(0, count, LANES):
        gradient, hessian = load(block, (_GRADIENT, first)), load(block, (_HESSIAN, first))
        if missing_left:
            gradient, hessian = full(parent.gradient) - gradient, full(parent.hessian) - hessian
        gain = split_gain(gradient, hessian, parent, parent_score, direction)
        if any_lane((gain > 0) & (gain >= np.int32(winner >> 32).view(np.float32))):
            for index in range(min(LANES, count - first)):
                bits = int64(np.float32(lane(gain, index)).view(np.int32))
                if bits > 0:
                    winner = max(winner, bits << 32 | LAST_RANK - block[_RANK, first + index])
    winners[node - first_open] = winner


@threaded
def _find_best_splits(task, n_tasks, layout, columns, runs, entries, wide, context, of_tasks):
    block, winners = np.zeros((3, _BLOCK), np.int64), of_tasks[task]
    values = np.zeros(TILE, np.float32)
    for unsigned in range(*share_of(task, n_tasks, len(columns.lengths))):
        feature = int64(unsigned)
        first_run = 2 * layout.first_tile[feature]
        n_tiles = layout.first_tile[feature + 1] - layout.first_tile[feature]
        for missing_left in range(1 - layout.tries_right[feature], 2):
            place = layout.start[feature] + missing_left * (columns.lengths[feature] - 1)
            # Each entry is written at `count`, which moves on once the next entry differs.
            node, value, count, gradient, hessian = -1, float32(np.inf), 0, 0, 0
            for index in range(2 * n_tiles):
                run = first_run + (2 * n_tiles - 1 - index if missing_left else index)
                first_rank = (first_run + missing_left * n_tiles + index % n_tiles) * TILE
                # In a loop of their own, many of these scattered reads are under way at once.
                for step in range(runs.size[run]):
                    row = columns.row[uint64(place + step * (1 - 2 * missing_left))]
                    values[uint64(step)] = layout.by_column[unsigned, np.uint32(row)]
                for step in range(runs.size[run]):
                    row, next_value = columns.row[uint64(place)], values[uint64(step)]
                    if node_of(entries, row) != node:
                        count += _may_end(node, value, missing_left)
                        _score(block, count, node, feature, missing_left, context, winners)
                        node, count, gradient, hessian = node_of(entries, row), 0, 0, 0
                    else:
                        count += next_value != value
                        if count == _BLOCK:
                            _score(block, count, node, feature, missing_left, context, winners)
                            count = 0
                    more = derivatives_of(entries, wide, row)
                    gradient, hessian, value = gradient + more[0], hessian + more[1], next_value
                    slot, place = uint64(count), place + 1 - 2 * missing_left
                    block[_GRADIENT, slot], block[_HESSIAN, slot] = gradient, hessian
                    block[_RANK, slot] = first_rank + step
            count += _may_end(node, value, missing_left)
            _score(block, count, node, feature, missing_left, context, winners)


@internal
def _may_end(node, value, missing_left):
    """Whether a split may follow a node's last value. No threshold lies above infinity."""
    return node >= 0 and (missing_left == 1 or value < np.inf)


def find_best_splits(
    layout: Layout,
    columns: SortedColumns,
    runs: TileRuns,
    gradients: Gradients,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    winners: np.ndarray,
) -> None:
    """Score every boundary between values, and keep each node's best; see the reference."""
    first_open, (monotone, allowed) = first_open_node(level, nodes), constraints
    context = (
        first_open, rules, _NO_MONOTONE if monotone is None else monotone,
        _ALL_ALLOWED if allowed is None else allowed[0], nodes.sums[0], nodes.bounds[0],
    )  # fmt: skip
    of_open = winners[first_open : first_open + level.size[0]]
    of_tasks = np.tile(of_open, (plan_tasks(len(columns.row), LEAST_ENTRIES), 1))
    _find_best_splits(len(of_tasks), layout, columns, runs, *unpack(gradients), context, of_tasks)
    of_tasks.max(axis=0, out=of_open)
