"""Numba code for split evaluation on sparse columns. Threads share the trees' features by size.

A column is first reduced to its *runs*: the sums of one open node in one cell, where they are not
zero. Only the boundaries next to a run are scored. Any other has the sums of one of those, and
would lose the tie.
"""

import numpy as np
from numba import float32, int64, uint32, uint64

from tritonboost_kernels.common.routing.compiled import encode_candidate
from tritonboost_kernels.cpu.borrowing import borrowing
from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import (
    N_BINS,
    Constraints,
    Gradients,
    Level,
    Nodes,
    Regularisation,
)
from tritonboost_kernels.sparse.columns.compiled import (
    NO_MONOTONE,
    column_of,
    read_pair,
    read_parent,
    split_gain,
    weight_and_score,
    wide_of,
)
from tritonboost_kernels.sparse.records import LevelSplits, LongCells, SparseColumns

_NO_ALLOWED, _NO_BEST = np.zeros((0, 0, 0), np.uint8), np.zeros(0, np.int64)
# A run is a row of int64. Its place is that of its node in the level.
_CELL, _PLACE, _GRADIENT, _HESSIAN = range(4)
# While a column is scanned, each node has a row of int64: three pairs of sums, and a flag.
_BELOW, _MISSING, _ABSENT, _HAS_RUNS = 0, 2, 4, 6


@borrowing
def _list_runs(start, rows, row_nodes, pairs, wide, tree, first_node, n_open, sums, runs):
    """Fill `runs` from the cells that `start` bounds, in order, and return how many there are.

    `sums` is zeroed scratch. Its first row takes the entries of all nodes that are not open.
    """
    n_runs = uint64(0)
    for cell in range(len(start) - 1):
        first, stop = uint64(start[cell]), uint64(start[cell + 1])
        for entry in range(first, stop):
            row = uint32(rows[entry])
            gradient, hessian = read_pair(pairs, wide, tree, row)
            own = uint64(max(row_nodes[row] - first_node + 1, 0))
            sums[own, 0] += gradient
            sums[own, 1] += hessian
        is_short = int64(stop - first) < n_open
        for index in range(stop - first if is_short else uint64(n_open)):
            place = int64(index)
            if is_short:
                place = max(row_nodes[uint32(rows[first + index])] - first_node, -1)
            gradient, hessian = sums[uint64(place + 1), 0], sums[uint64(place + 1), 1]
            sums[uint64(place + 1), 0] = sums[uint64(place + 1), 1] = 0
            runs[n_runs, _CELL], runs[n_runs, _PLACE] = cell, place
            runs[n_runs, _GRADIENT], runs[n_runs, _HESSIAN] = gradient, hessian
            n_runs += uint64((place >= 0) & (gradient | hessian != 0))
    return int64(n_runs)


@borrowing
def _add_absent_runs(runs, n_runs, absent, missing, node_sums, state):
    """Append a run in the absent cell for each node that has others, and reset its `state`.

    Returns how many were appended, and how many runs lie in lower cells.
    """
    n_nodes = n_lower = 0
    for run in range(uint64(n_runs)):
        place = uint64(runs[run, _PLACE])
        if not state[place, _HAS_RUNS]:
            state[place, _HAS_RUNS] = 1
            runs[n_runs + n_nodes, _PLACE], n_nodes = place, n_nodes + 1
            for part in range(2):
                state[place, _BELOW + part] = state[place, _MISSING + part] = 0
                state[place, _ABSENT + part] = node_sums[place, part]
        for part in range(2):
            state[place, _ABSENT + part] -= runs[run, _GRADIENT + part]
            if runs[run, _CELL] == missing:
                state[place, _MISSING + part] = runs[run, _GRADIENT + part]
        n_lower += runs[run, _CELL] < absent
    for run in range(uint64(n_runs), uint64(n_runs + n_nodes)):
        place, runs[run, _CELL] = uint64(runs[run, _PLACE]), absent
        state[place, _HAS_RUNS] = 0
        for part in range(2):
            runs[run, _GRADIENT + part] = state[place, _ABSENT + part]
            if absent == missing:
                state[place, _MISSING + part] = state[place, _ABSENT + part]
    return n_nodes, n_lower


@borrowing
def _run_in_order(index, counts):
    """The run at `index` in the order of the cells. The absent cell's were appended last."""
    n_runs, n_absent, n_lower = counts
    if index < n_lower:
        return uint64(index)
    return uint64(n_runs + index - n_lower if index < n_lower + n_absent else index - n_absent)


@borrowing
def _gain(state, place, missing_left, scoring, direction):
    """The gain of splitting a node above the runs that its `state` has passed."""
    sums, bounds, rules, is_bounded, tree, first_node, scores = scoring
    gradient, hessian = state[place, _BELOW], state[place, _BELOW + 1]
    if missing_left:
        gradient, hessian = gradient + state[place, _MISSING], hessian + state[place, _MISSING + 1]
    parent = read_parent(sums, bounds, rules, is_bounded, tree, uint64(first_node) + place)
    return split_gain(gradient, hessian, parent, scores[place], direction)


@borrowing
def _pass_run(state, runs, run):
    place = uint64(runs[run, _PLACE])
    state[place, _BELOW] += runs[run, _GRADIENT]
    state[place, _BELOW + 1] += runs[run, _HESSIAN]


@borrowing
def _offer(winners, place, gain, split):
    if gain > 0:
        winners[place] = max(winners[place], encode_candidate(gain, split))


@borrowing
def _score_nodes(runs, counts, n_cuts, state, scoring, direction, feature, allowed, winners):
    """Keep each node's best candidate in `winners`. `allowed` is (nodes, features), or empty."""
    for index in range(counts[0] + counts[1]):
        run = _run_in_order(index, counts)
        cell, place = runs[run, _CELL], uint64(runs[run, _PLACE])
        if cell > n_cuts or (len(allowed) and not allowed[place, feature]):
            continue
        if state[place, _MISSING] | state[place, _MISSING + 1]:
            gain = _gain(state, place, True, scoring, direction)
            _offer(winners, place, gain, feature << 9 | 1 << 8 | cell)
        _pass_run(state, runs, run)
        if cell < n_cuts:
            gain = _gain(state, place, False, scoring, direction)
            _offer(winners, place, gain, feature << 9 | cell + 1)


@borrowing
def _score_level(runs, counts, n_cuts, state, scoring, direction, feature, gains, winners):
    """Keep the candidate with the highest sum of gains in `winners[0]`.

    `gains` is zeroed scratch, float32 (open nodes, missing left).
    """
    (n_runs, n_absent, _), has_missing, index = counts, False, 0
    for run in range(n_runs, n_runs + n_absent):
        place = uint64(runs[run, _PLACE])
        has_missing |= state[place, _MISSING] | state[place, _MISSING + 1] != 0
        gains[place, 1] = _gain(state, place, True, scoring, direction)
    for boundary in range(n_cuts + 1):
        while index < n_runs + n_absent and runs[_run_in_order(index, counts), _CELL] < boundary:
            run, index = _run_in_order(index, counts), index + 1
            place = uint64(runs[run, _PLACE])
            _pass_run(state, runs, run)
            for side in range(1 + has_missing):
                gains[place, side] = _gain(state, place, side > 0, scoring, direction)
        for side in range(1 + has_missing):
            total = 0.0
            for node in range(len(gains)):
                total += gains[node, side]
            _offer(winners, 0, float32(total), feature << 9 | side << 8 | boundary)
    for run in range(n_runs, n_runs + n_absent):
        gains[runs[run, _PLACE], 0] = gains[runs[run, _PLACE], 1] = 0


@borrowing
def _measure(table, tree, feature):
    """A feature's first cell, the one after its last, and its number of entries."""
    column = column_of(table.columns, tree, feature)
    first, stop = table.first_cell[column], table.first_cell[column + 1]
    return first, stop, table.start[stop] - table.start[first]


@internal
def _scan_features(
    task, n_tasks, total, longest, table, pairs, wide, row_nodes, level, rules, monotone, allowed,
    sums, bounds, is_symmetric, winners,
):  # fmt: skip
    """A task takes a range of all (tree, feature), by their numbers of entries."""
    max_open, n_features = winners.shape[2], table.columns.shape[1]
    low, high, done = total * task // n_tasks, total * (task + 1) // n_tasks, 0
    runs = empty((min(longest, N_BINS * max_open) + max_open + 1, 4), np.int64)
    cell_sums, state = zeros((max_open + 1, 2), np.int64), zeros((max_open, 8), np.int64)
    scores, gains = empty(max_open, np.float32), zeros((max_open, 2), np.float32)
    is_wanted, everything = empty(n_features, np.uint8), empty((0, 0), np.uint8)
    for tree in range(len(level.size)):
        n_open, first_node = int64(level.size[tree]), int64(level.node[tree, 0])
        own = allowed[tree] if len(allowed) else everything
        for place in range(n_open):
            parent = read_parent(sums, bounds, rules, len(monotone) > 0, tree, first_node + place)
            scores[place] = weight_and_score(parent.gradient, parent.hessian, parent)[1]
            for feature in range(uint64(own.shape[1])):
                is_wanted[feature] = own[place, feature] | (is_wanted[feature] if place else 0)
        own_nodes, node_sums, found = row_nodes[tree], sums[tree, first_node:], winners[task, tree]
        scoring = sums, bounds, rules, len(monotone) > 0, tree, first_node, scores
        for feature in range(n_features if n_open else 0):
            first, stop, size = _measure(table, tree, feature)
            is_own, done = size > 0 and low <= done < high, done + size
            if not is_own or (len(own) and not is_wanted[feature]):
                continue
            n_cuts, direction = stop - first - 2, float32(monotone[feature] if len(monotone) else 0)
            absent = min(table.absent[column_of(table.columns, tree, feature)], n_cuts + 1)
            n_runs = _list_runs(
                table.start[first : stop + 1], table.row, own_nodes, pairs, wide, tree, first_node,
                n_open, cell_sums, runs,
            )  # fmt: skip
            n_absent, n_lower = _add_absent_runs(runs, n_runs, absent, n_cuts + 1, node_sums, state)
            counts = n_runs, n_absent, n_lower
            if is_symmetric:
                _score_level(
                    runs, counts, n_cuts, state, scoring, direction, feature, gains[:n_open], found
                )
            else:
                _score_nodes(runs, counts, n_cuts, state, scoring, direction, feature, own, found)


@compiled
def _scan_columns(
    team, table, pairs, wide, row_nodes, level, rules, monotone, allowed, sums, bounds, best,
    level_best,
):  # fmt: skip
    total = longest = max_open = 0
    for tree in range(len(level.size)):
        max_open = max(max_open, level.size[tree])
        for feature in range(table.columns.shape[1] if level.size[tree] else 0):
            size = _measure(table, tree, feature)[2]
            total, longest = total + size, max(longest, size)
    n_tasks = count_tasks(team, total, 4000)
    winners = zeros((n_tasks, len(level.size), max_open), np.int64)
    run_tasks(team, _scan_features, n_tasks, (
        total, longest, table, pairs, wide, row_nodes, level, rules, monotone, allowed, sums,
        bounds, len(level_best) > 0, winners,
    ))  # fmt: skip
    for tree in range(len(level_best)):
        level_best[tree] = 0
    for task in range(n_tasks):
        for tree in range(len(level.size)):
            for place in range(level.size[tree]):
                node, winner = level.node[tree, place], winners[task, tree, place]
                if len(level_best):
                    level_best[tree] = max(level_best[tree], winner)
                else:
                    best[tree, node] = max(best[tree, node], winner)


def scan_columns(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: np.ndarray,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    long_cells: LongCells,
    shared: LevelSplits | None,
    *,
    max_open: int,
) -> None:
    """Find each open node's best split; see the reference."""
    monotone, allowed = constraints
    _scan_columns(
        current_team(), table, gradients.pairs, wide_of(gradients), row_nodes, level, rules,
        NO_MONOTONE if monotone is None else monotone, _NO_ALLOWED if allowed is None else allowed,
        nodes.sums, nodes.bounds, nodes.best, _NO_BEST if shared is None else shared.best,
    )  # fmt: skip
