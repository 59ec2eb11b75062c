"""Triton code for moving rows down a level while they stay in place."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import SIFTED_NODES
from tritonboost_kernels.common.routing.kernel import lighter_side, split_column
from tritonboost_kernels.growth.sift.ranks import (
    allocate_counters,
    rank_by_scans,
    rank_in_shared_memory,
)
from tritonboost_kernels.growth.sift.routes import encode_route, follow_routes, striding_grid
from tritonboost_kernels.records import Bins, Gradients, Nodes, Segments
from tritonboost_kernels.tuning import await_inputs, config, runs_ptx, size_class, tuned


@triton.jit
def _load_routes(nodes, columns_ptr, tree, n_features, capacity, depth):
    """For every node, the route to its lighter child, with a byte for that and for the heavier.

    A leaf is its own heavier child. At depth 0 all have the root's route, whatever a row's node.
    """
    root, node = tree * capacity, tl.where(depth > 0, tl.arange(0, SIFTED_NODES), 0)
    left = tl.load(nodes.left + root + node, node < capacity, 0)
    split = tl.load(nodes.split + root + node, node < capacity, 0)
    side = lighter_side(nodes, root + left, left > 0)
    column = split_column(columns_ptr, tree, n_features, split)
    route = encode_route(column, split, side, (left + side) << 8 | left + 1 - side)
    return tl.where(left > 0, route, node)


@triton.jit
def _sift_block(table, lists, first_row, inside, SHARED: tl.constexpr, BLOCK_ROWS: tl.constexpr):
    """Move the rows from `first_row` on, and append those of lighter children to their lists."""
    by_column_ptr, n_rows, routes, row_nodes_ptr, pairs_ptr = table
    entries_ptr, starts, sizes_ptr, first_child, n_nodes, counters = lists
    index = tl.arange(0, BLOCK_ROWS)
    node = tl.load(row_nodes_ptr + first_row + index, inside, 0)
    pair = tl.load(pairs_ptr + first_row + index, inside, 0)
    is_lighter, fields = follow_routes(
        routes, node, by_column_ptr + first_row + index, n_rows, inside
    )
    lighter = fields >> 8 & 255
    tl.store(row_nodes_ptr + first_row + index, tl.where(is_lighter, lighter, fields), inside)
    pair = tl.where(is_lighter, pair, 0)

    if SHARED:
        ranks, counts = rank_in_shared_memory(counters, lighter, pair)
    else:
        ranks, counts = rank_by_scans(lighter, pair, first_child, n_nodes)
    # One atomic for each list claims the places of the whole block.
    starts += tl.atomic_add(sizes_ptr, counts, counts > 0, sem="relaxed")
    place = (tl.gather(starts, lighter, 0) + ranks).to(tl.uint32)
    entry = pair.to(tl.int64) << 32 | (first_row + index).to(tl.uint32)
    tl.store(entries_ptr + place, entry, pair != 0)


@tuned(
    # All programs queue for the lists' counters, so a level with many lists needs long blocks.
    [config(8, BLOCK_ROWS=1024, per_processor=6), config(16, BLOCK_ROWS=4096, per_processor=2)],
    key=["size_class", "depth", "SHARED"],
    overlapped=True,
    reset_to_zero=["child_sizes_ptr"],
    restore_value=["row_nodes_ptr"],
)
def _sift_kernel(
    by_column_ptr, columns_ptr, nodes, to_partition, pairs_ptr, entries_ptr, row_nodes_ptr,
    child_sizes_ptr, depth, n_rows, n_features, capacity, size_class,
    SHARED: tl.constexpr, per_processor, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """The programs of a tree take blocks of consecutive rows in turn.

    Rows are read in order, and only the lighter children's are copied, each child's to its own
    list. Near the root a row moves only a few bytes, so the count of instructions sets the pace:
    hence the `routes`, and no masks but in the last block.
    """
    await_inputs()
    tree = tl.program_id(1).to(tl.int64)
    root, tree_rows = tree * capacity, tree * n_rows
    n_nodes, n_lists = 2 * tl.load(nodes.n_splits + tree) + 1, tl.load(to_partition.size + tree)
    first_child = n_nodes - 2 * n_lists
    segment = (tl.arange(0, SIFTED_NODES) - first_child) >> 1  # of each child
    starts = tl.load(to_partition.start + root + segment, (segment >= 0) & (segment < n_lists), 0)
    sizes_ptr, counters = child_sizes_ptr + 2 * (root + segment), 0
    if SHARED:
        counters = allocate_counters()
    lists = entries_ptr + tree_rows, starts, sizes_ptr, first_child, n_nodes, counters
    routes = _load_routes(nodes, columns_ptr, tree, n_features, capacity, depth)
    table = by_column_ptr, n_rows, routes, row_nodes_ptr + tree_rows, pairs_ptr + tree_rows

    first_row = tl.program_id(0) * BLOCK_ROWS
    while first_row <= n_rows - BLOCK_ROWS:
        _sift_block(table, lists, first_row, True, SHARED, BLOCK_ROWS)
        first_row += tl.num_programs(0) * BLOCK_ROWS
    if first_row < n_rows:
        inside = tl.arange(0, BLOCK_ROWS) < n_rows - first_row
        _sift_block(table, lists, first_row, inside, SHARED, BLOCK_ROWS)


def sift_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    gradients: Gradients,
    row_nodes: torch.Tensor,
    child_sizes: torch.Tensor,
    *,
    depth: int,
    shared: bool | None = None,
) -> None:
    """Move rows to their child nodes, and list those of the lighter children; see the reference.

    `shared` picks the way to rank rows in their lists. By default it is shared memory wherever that
    can run.
    """
    n_trees, n_rows = row_nodes.shape
    _sift_kernel[striding_grid(row_nodes)](
        bins.by_column, bins.columns, nodes, to_partition, gradients.pairs, gradients.entries,
        row_nodes, child_sizes, depth, n_rows, len(bins.n_cuts), nodes.left.shape[1],
        size_class(n_trees * n_rows),
        runs_ptx(row_nodes) if shared is None else shared,
    )  # fmt: skip
