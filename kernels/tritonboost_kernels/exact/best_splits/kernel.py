"""Triton code for finding each open node's best split among all its values."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.gain.kernel import load_parent, split_gain
from tritonboost_kernels.exact.best_splits.bounds import bound_gains
from tritonboost_kernels.exact.entries.kernel import (
    decode_winner,
    encode_winner,
    first_open_node,
    load_carry,
    locate_tile,
    open_run,
    read_rows,
    scan_block,
)
from tritonboost_kernels.records import (
    Constraints,
    Gradients,
    Layout,
    Level,
    Nodes,
    Regularisation,
    SortedColumns,
    TileRuns,
)
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_STRETCHES = tl.constexpr(64)  # of the runs, from which neighbouring programs take theirs


@triton.jit
def _score(passed, valid, scan, rules, nodes, allowed_ptr, BOUNDED: tl.constexpr):
    """The gains of splitting off the sums `passed`. Their node is one for all, or one for each."""
    node, gradient, hessian = passed
    missing_left, direction, first_node, n_features = scan
    if allowed_ptr is not None:
        valid &= tl.load(allowed_ptr + (node - first_node).to(tl.int64) * n_features) > 0
    parent = load_parent(rules, nodes, 0, node, BOUNDED)
    gradient = tl.where(missing_left > 0, parent[0] - gradient, gradient)
    hessian = tl.where(missing_left > 0, parent[1] - hessian, hessian)
    return split_gain(gradient, hessian, valid, parent, direction, BOUNDED)


@triton.jit
def _ends_value(column, row, node, step, asked):
    """Whether a split may follow each entry that is `asked` about, and False for the others."""
    rows_ptr, values_ptr, entries_ptr, stride, n_following, has_missing = column
    has_next = asked & (step < n_following)
    next_row = tl.load(rows_ptr + stride * (step + 1), has_next, 0)
    value = tl.load(values_ptr + row, asked, 0.0)
    repeats = value == tl.load(values_ptr + next_row, has_next, float("nan"))
    if has_missing:  # otherwise a node's last entry leaves nothing for the other child
        repeats &= tl.load(entries_ptr + next_row, repeats, 0).to(tl.int32) == node
    return asked & ~repeats & ((value < INFINITY) | (stride < 0))


@triton.jit
def _offer_best(winners_ptr, node, gain, visit, step):
    winner = tl.max(tl.where(gain > 0, encode_winner(gain, visit, step), 0))
    tl.atomic_max(winners_ptr + node, winner, winner > 0, sem="relaxed")


@triton.jit
def _scan_run(
    layout, columns, runs, entries_ptr, wide_ptr, level, rules, monotone_ptr, allowed_ptr, nodes,
    winners_ptr, n_rows, n_features, n_runs, run, missing_left, BLOCK: tl.constexpr,
):  # fmt: skip
    """Offer the best splits of one run in one direction, from the sums that are carried into it.

    Prefix sums and gains never leave the registers. While the scan stays in one node, each thread
    keeps its own best, and one atomic maximum offers them all at the end. Every entry is scored,
    and values are fetched only for the few that could win, to see whether they lie on a boundary.
    """
    BOUNDED: tl.constexpr = monotone_ptr is not None
    feature, first_tile, n_tiles = locate_tile(layout, run // 2)
    size, first, stride = open_run(runs, run, missing_left)
    start, length = tl.load(layout.start + feature), tl.load(columns.lengths + feature)
    has_missing = tl.load(layout.start + feature + 1) - start < n_rows
    n_following = tl.where(missing_left > 0, first, length - 1 - first)
    rows_ptr = columns.row + start + first
    values_ptr = layout.by_column + feature.to(tl.int64) * n_rows
    column = rows_ptr, values_ptr, entries_ptr, stride, n_following, has_missing
    tile = (run - 2 * first_tile) % n_tiles
    visit = 2 * first_tile + tl.where(missing_left > 0, 2 * n_tiles - 1 - tile, tile)
    direction = 0.0
    if BOUNDED:
        direction = tl.load(monotone_ptr + feature).to(tl.float32)
    if allowed_ptr is not None:
        allowed_ptr += feature
    scan = missing_left, direction, first_open_node(level, nodes), n_features

    carry = load_carry(runs, run, missing_left, n_runs)
    best_gain, best_step = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.int32)
    # Rows are fetched a step ahead, since the gather's addresses depend on them.
    ahead = tl.load(rows_ptr + stride * tl.arange(0, BLOCK), tl.arange(0, BLOCK) < size, 0)
    for base in range(0, size, BLOCK):
        step = base + tl.arange(0, BLOCK)
        inside = step < size
        row, ahead = ahead, tl.load(rows_ptr + stride * (step + BLOCK), step + BLOCK < size, 0)
        node, gradient, hessian = read_rows(entries_ptr, wide_ptr, row, inside)
        to_beat = decode_winner(tl.load(winners_ptr + tl.maximum(carry[0], 0), volatile=True))[0]

        if tl.max((inside & (node != carry[0])).to(tl.int32)) == 0:
            # Most blocks continue one node. They need only a plain scan, and no atomics yet.
            sums = carry[0], carry[1] + tl.cumsum(gradient, 0), carry[2] + tl.cumsum(hessian, 0)
            carry = carry[0], carry[1] + tl.sum(gradient), carry[2] + tl.sum(hessian)
            gain = _score(sums, inside, scan, rules, nodes, allowed_ptr, BOUNDED)
            is_better = _ends_value(column, row, node, step, (gain > best_gain) & (gain >= to_beat))
            best_step = tl.where(is_better, step, best_step)
            best_gain = tl.where(is_better, gain, best_gain)
        else:
            _offer_best(winners_ptr, carry[0], best_gain, visit, best_step)
            passed, carry = scan_block(node, gradient, hessian, carry)
            gain = _score(passed, inside, scan, rules, nodes, allowed_ptr, BOUNDED)
            # Looking first also spares most of the atomics, which would queue at one address.
            winner = encode_winner(gain, visit, step)
            seen = tl.load(winners_ptr + node, gain > 0, 0, volatile=True)
            is_better = _ends_value(column, row, node, step, (gain > 0) & (winner > seen))
            best_gain, best_step = tl.where(is_better & (node == carry[0]), gain, 0.0), step
            tl.atomic_max(winners_ptr + node, winner, is_better & (node != carry[0]), sem="relaxed")
    _offer_best(winners_ptr, carry[0], best_gain, visit, best_step)


@tuned(
    [config(1, BLOCK=128), config(1, 96, BLOCK=64)], restore_value=["winners_ptr"], overlapped=True
)
def _best_splits_kernel(
    layout, columns, runs, entries_ptr, wide_ptr, level, rules, monotone_ptr, allowed_ptr, nodes,
    winners_ptr, bounds_ptr, n_rows, n_features, n_runs, size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a run, and scans it only if it could beat its node's best split so far.

    The first programs are spread over the whole table, so that best is soon a good one.
    """
    await_inputs()
    stretch, place = tl.program_id(0) % _STRETCHES, tl.program_id(0) // _STRETCHES
    run = stretch * tl.cdiv(n_runs, _STRETCHES) + place
    if run < n_runs:
        for missing_left in range(2):
            bound = tl.load(bounds_ptr + missing_left * n_runs + run)
            node = tl.maximum(tl.load(runs.carried_node + missing_left * n_runs + run), 0)
            if bound != -INFINITY:
                # Threads may see different winners, and must yet all take the same branch.
                seen = decode_winner(tl.load(winners_ptr + node, volatile=True))[0]
                if not bound < tl.min(tl.broadcast_to(seen, [BLOCK])):
                    _scan_run(
                        layout, columns, runs, entries_ptr, wide_ptr, level, rules, monotone_ptr,
                        allowed_ptr, nodes, winners_ptr, n_rows, n_features, n_runs, run,
                        missing_left, BLOCK,
                    )  # fmt: skip


def find_best_splits(
    layout: Layout,
    columns: SortedColumns,
    runs: TileRuns,
    gradients: Gradients,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    winners: torch.Tensor,
) -> None:
    """Score every boundary between values, and keep each node's best; see the reference."""
    n_runs, bounds = len(runs.size), bound_gains(layout, runs, rules, constraints.monotone, nodes)
    _best_splits_kernel[(triton.cdiv(n_runs, _STRETCHES.value) * _STRETCHES.value,)](
        layout, columns, runs, gradients.entries, gradients.wide, level, rules, *constraints, nodes,
        winners, bounds, gradients.entries.shape[1], len(columns.lengths), n_runs,
        size_class(n_runs),
    )  # fmt: skip
