"""Triton code for split evaluation on sparse columns. A warp's lanes are the open nodes."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.gain.kernel import load_parent, split_gain
from tritonboost_kernels.common.routing.kernel import encode_candidate, encode_split
from tritonboost_kernels.records import Constraints, Gradients, Level, Nodes, Regularisation
from tritonboost_kernels.sparse.columns.kernel import choose_pairs, column_stride, load_pairs
from tritonboost_kernels.sparse.records import LevelSplits, LongCells, SparseColumns
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [
    config(1, maxnreg=64, BLOCK_ENTRIES=entries, BLOCK_NODES=nodes)
    for entries, nodes in [(8, 4), (8, 8), (4, 16), (4, 32)]
]
_KEY = ["size_class", "open_class"]


@triton.jit
def _locate_tree(rows_ptr, row_nodes_ptr, pairs_ptr, first_row):
    """The `source` of one tree, so that the loops over entries add only a row to its pointers."""
    words = 2 if pairs_ptr.dtype.element_ty == tl.int64 else 1
    return rows_ptr, row_nodes_ptr + first_row, pairs_ptr + words * first_row


@triton.jit
def _sum_entries(source, start, stop, node, BLOCK_ENTRIES: tl.constexpr):
    """Each node's sums over a range of entries. Every entry is compared with every node."""
    rows_ptr, row_nodes_ptr, pairs_ptr = source
    gradients = tl.zeros([BLOCK_ENTRIES, node.shape[0]], tl.int64)
    hessians = tl.zeros_like(gradients)
    count = (stop - start).to(tl.int32)
    for first in range(0, count, BLOCK_ENTRIES):
        index = first + tl.arange(0, BLOCK_ENTRIES)[:, None]
        row = tl.load(rows_ptr + start + tl.minimum(index, count - 1))
        is_own = (tl.load(row_nodes_ptr + row) == node[None, :]) & (index < count)
        gradient, hessian = load_pairs(pairs_ptr, row, None)
        gradients += tl.where(is_own, gradient, 0)
        hessians += tl.where(is_own, hessian, 0)
    return tl.sum(gradients, 0), tl.sum(hessians, 0)


@tuned(_CONFIGS, key=_KEY, reset_to_zero=["sums_ptr"])
def _sum_pieces_kernel(
    rows_ptr, row_nodes_ptr, pairs_ptr, level, long_cells, sums_ptr, n_rows, capacity, n_slots,
    list_length, size_class, open_class, BLOCK_ENTRIES: tl.constexpr, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a piece of a long cell in one tree, and adds its sums to the cell's."""
    piece, tree = tl.program_id(0), tl.program_id(1).to(tl.int64)
    start, stop = tl.load(long_cells.piece_start + piece), tl.load(long_cells.piece_stop + piece)
    sums_ptr += (tree * n_slots + tl.load(long_cells.piece_slot + piece)) * 2 * list_length
    n_open, first_node = tl.load(level.size + tree), tl.load(level.node + tree * capacity)
    source = _locate_tree(rows_ptr, row_nodes_ptr, pairs_ptr, tree * n_rows)
    for first in range(0, n_open, BLOCK_NODES):
        index = first + tl.arange(0, BLOCK_NODES)
        gradient, hessian = _sum_entries(source, start, stop, first_node + index, BLOCK_ENTRIES)
        tl.atomic_add(sums_ptr + index, gradient, index < n_open, sem="relaxed")
        tl.atomic_add(sums_ptr + list_length + index, hessian, index < n_open, sem="relaxed")


@triton.jit
def _sum_cell(cells, source, cell, node, index, is_open, BLOCK_ENTRIES: tl.constexpr):
    """Each node's sums in one cell: a long cell's are ready, and a short one's are made here."""
    start_ptr, slot_ptr, sums_ptr, list_length = cells
    start, stop = tl.load(start_ptr + cell), tl.load(start_ptr + cell + 1)
    slot = tl.load(slot_ptr + cell)
    sums_ptr += slot.to(tl.int64) * 2 * list_length + index
    gradient = tl.load(sums_ptr, is_open & (slot >= 0), 0)
    hessian = tl.load(sums_ptr + list_length, is_open & (slot >= 0), 0)
    if (slot < 0) & (start < stop):
        gradient, hessian = _sum_entries(source, start, stop, node, BLOCK_ENTRIES)
    return gradient, hessian


@triton.jit
def _add_gains(total_ptr, gain, first, n_open):
    """A split's total gain once this block of nodes has added its own, or 0 if more are to come.

    The nodes take turns, since a float sum depends on its order.
    """
    total = tl.load(total_ptr, first > 0, 0.0)
    lane = tl.arange(0, gain.shape[0])
    for turn in range(tl.minimum(n_open - first, gain.shape[0])):
        total += tl.sum(tl.where(lane == turn, gain, 0.0)).to(tl.float64)
    is_last = first + gain.shape[0] >= n_open
    tl.store(total_ptr, total, ~is_last)
    return tl.where(is_last, total.to(tl.float32), 0.0) + tl.zeros_like(gain)


@tuned(_CONFIGS, key=_KEY)
def _scan_columns_kernel(
    table, row_nodes_ptr, pairs_ptr, level, rules, monotone_ptr, allowed_ptr, nodes, long_cells,
    level_best_ptr, totals_ptr, stride, n_rows, n_cells, capacity, n_slots, list_length, size_class,
    open_class, BLOCK_ENTRIES: tl.constexpr, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a feature in one tree, and reads its column once for each block of nodes.

    It goes up from the lowest bin to the absent one, and then down to it from the highest. On the
    way down a left child is what the node has besides the cells passed, so the absent bin's own
    sums are never needed. If absent values are missing, both ways cover all bins: up with missing
    values on the right, and down with them on the left.
    """
    BOUNDED: tl.constexpr = monotone_ptr is not None
    feature, tree = tl.program_id(0), tl.program_id(1).to(tl.int64)
    column = tl.load(table.columns + tree * stride + feature)
    first_cell = tl.load(table.first_cell + column)
    missing_cell = tl.load(table.first_cell + column + 1) - 1
    n_cuts = missing_cell - first_cell - 1
    absent = tl.load(table.absent + column).to(tl.int32)
    absent_is_missing, stop = absent > n_cuts, tl.load(table.start + missing_cell + 1)
    stores_missing = (tl.load(table.start + missing_cell) < stop).to(tl.int32)
    n_open = tl.where(tl.load(table.start + first_cell) < stop, tl.load(level.size + tree), 0)
    first_node = tl.load(level.node + tree * capacity)
    direction = 0.0
    if BOUNDED:
        direction = tl.load(monotone_ptr + feature).to(tl.float32)
    source = _locate_tree(table.row, row_nodes_ptr, pairs_ptr, tree * n_rows)
    sums_ptr = long_cells.sums + tree * n_slots * 2 * list_length
    cells = table.start, long_cells.slot, sums_ptr, list_length

    for first in range(0, n_open, BLOCK_NODES):
        index = first + tl.arange(0, BLOCK_NODES)
        is_open, node = index < n_open, first_node + tl.minimum(index, n_open - 1)
        is_wanted = True
        if allowed_ptr is not None:
            listed = (tree * list_length + index) * tl.num_programs(0) + feature
            is_open = tl.load(allowed_ptr + listed, is_open, 0) > 0
            is_wanted = tl.max(is_open.to(tl.int32)) > 0  # a symmetric level's nodes all agree
        if is_wanted:
            parent = load_parent(rules, nodes, tree, tree * capacity + node, BOUNDED)
            best = tl.zeros([BLOCK_NODES], tl.int64)
            passed_gradient, passed_hessian = best, best
            missing_gradient, missing_hessian = best, best
            # Step 0 reads the missing values, and scores boundary 0, which only they are left of.
            n_up = tl.minimum(absent, n_cuts) + 1
            n_steps = tl.where(absent_is_missing, 2 * n_up, n_cuts + 1)
            for step in range(1 - stores_missing, n_steps):
                is_down = step >= n_up
                boundary = tl.where(is_down, n_cuts + n_up - step, step)
                cell = first_cell + tl.where(is_down, boundary, boundary - 1)
                gradient, hessian = _sum_cell(
                    cells, source, tl.where(step == 0, missing_cell, cell), node, index, is_open,
                    BLOCK_ENTRIES,
                )  # fmt: skip
                if step == 0:
                    missing_gradient, missing_hessian = gradient, hessian
                else:
                    if step == n_up:
                        passed_gradient = parent[0] - missing_gradient
                        passed_hessian = parent[1] - missing_hessian
                    passed_gradient += tl.where(is_down, -gradient, gradient)
                    passed_hessian += tl.where(is_down, -hessian, hessian)
                only_left = (absent_is_missing & is_down).to(tl.int32)
                for missing_left in range(only_left, 1 + (stores_missing | only_left)):
                    gain = split_gain(
                        passed_gradient + tl.where(missing_left > 0, missing_gradient, 0),
                        passed_hessian + tl.where(missing_left > 0, missing_hessian, 0),
                        is_open, parent, direction, BOUNDED,
                    )  # fmt: skip
                    if totals_ptr is not None:
                        place = (2 * tree + missing_left) * n_cells + first_cell + boundary
                        gain = _add_gains(totals_ptr + place, gain, first, n_open)
                    split = encode_split(feature, missing_left, boundary)
                    best = tl.maximum(best, tl.where(gain > 0, encode_candidate(gain, split), 0))
            if totals_ptr is None:
                tl.atomic_max(nodes.best + tree * capacity + node, best, best > 0, sem="relaxed")
            else:
                winner = tl.max(best)
                tl.atomic_max(level_best_ptr + tree, winner, winner > 0, sem="relaxed")
                tl.debug_barrier()  # the next block reads the totals that one thread has stored


def scan_columns(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: torch.Tensor,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    long_cells: LongCells,
    shared: LevelSplits | None,
    *,
    max_open: int,
) -> None:
    """Find each open node's best split; see `reference.scan_columns`."""
    (n_trees, n_rows), pairs = row_nodes.shape, choose_pairs(gradients)
    _, n_slots, _, list_length = long_cells.sums.shape
    sizes = nodes.left.shape[1], n_slots, list_length
    classes = size_class(n_trees * len(table.row)), min(max_open, 32).bit_length()
    if n_slots:
        long_cells.sums.zero_()
        _sum_pieces_kernel[len(long_cells.piece_slot), n_trees](
            table.row, row_nodes, pairs, level, long_cells, long_cells.sums, n_rows, *sizes,
            *classes,
        )  # fmt: skip
    if shared is not None:
        shared.best.zero_()
    _scan_columns_kernel[table.columns.shape[1], n_trees](
        table, row_nodes, pairs, level, rules, *constraints, nodes, long_cells,
        *(shared or (None, None)), column_stride(table.columns), n_rows, len(table.start) - 1,
        *sizes, *classes,
    )  # fmt: skip
