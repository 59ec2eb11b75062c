"""Triton code for moving rows down a level while they stay in place."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS, SIFTED_NODES
from tritonboost_kernels.common.routing.kernel import (
    lighter_side,
    sends_missing_left,
    split_column,
)
from tritonboost_kernels.growth.sift.ranks import rank_by_scans, rank_in_shared_memory
from tritonboost_kernels.records import Bins, Gradients, Nodes, Segments
from tritonboost_kernels.tuning import await_inputs, config, runs_ptx, size_class, tuned


@triton.jit
def _load_routes(nodes, columns_ptr, tree, n_features, capacity):
    """For every node a word: its column, then a byte for each of four fields.

    They are the heavier child, the lighter one, how many bins go to the lighter, and the first of
    those. The bins of either side are a range, if the missing bin is taken to precede bin 0. A leaf
    is its own heavier child.
    """
    root, node = tree * capacity, tl.arange(0, SIFTED_NODES)
    left = tl.load(nodes.left + root + node, node < capacity, 0)
    split = tl.load(nodes.split + root + node, node < capacity, 0)
    side = lighter_side(nodes, root + left, left > 0)
    boundary, missing_left = split & 255, sends_missing_left(split).to(tl.int32)
    first = tl.where(side == 0, missing_left * MISSING_BIN, boundary)
    count = tl.where(side == 0, boundary + missing_left, N_BINS - boundary - missing_left)
    fields = (left + 1 - side) << 24 | (left + side) << 16 | count << 8 | first
    column = split_column(columns_ptr, tree, n_features, split)
    route = column.to(tl.int64) << 32 | fields.to(tl.uint32)
    return tl.where(left > 0, route, node.to(tl.uint32) << 24)


@tuned(
    [
        config(4, BLOCK_ROWS=512),
        config(8, BLOCK_ROWS=2048),
        config(16, BLOCK_ROWS=4096),
    ],
    key=["size_class", "depth_class", "SHARED"],
    overlapped=True,
    reset_to_zero=["child_sizes_ptr"],
    restore_value=["row_nodes_ptr"],
)
def _sift_kernel(
    by_column_ptr, columns_ptr, nodes, to_partition, pairs_ptr, entries_ptr, row_nodes_ptr,
    child_sizes_ptr, depth, n_rows, n_features, capacity, size_class, depth_class,
    SHARED: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of consecutive rows of one tree.

    Rows are read in order, and only the lighter children's are copied, each child's to its own
    list. Near the root a row moves only a few bytes, so the count of instructions sets the pace:
    hence the splits are first packed into one word for each node, which makes routing a gather and
    one comparison.
    """
    await_inputs()
    tree = tl.program_id(1).to(tl.int64)
    root, first_row = tree * capacity, tl.program_id(0) * BLOCK_ROWS
    index = tl.arange(0, BLOCK_ROWS)
    inside, cell = index < n_rows - first_row, tree * n_rows + first_row
    node = tl.load(row_nodes_ptr + cell + index, inside & (depth > 0), 0).to(tl.int32)
    pair = tl.load(pairs_ptr + cell + index, inside, 0)
    n_nodes = 2 * tl.load(nodes.n_splits + tree) + 1
    first_child = n_nodes - 2 * tl.load(to_partition.size + tree)

    route = tl.gather(_load_routes(nodes, columns_ptr, tree, n_features, capacity), node, 0)
    column = (route >> 32).to(tl.uint32).to(tl.int64) * n_rows.to(tl.uint32).to(tl.int64)
    bins = tl.load(by_column_ptr + first_row + index + column, inside).to(tl.int32)
    fields = route.to(tl.int32)
    is_smaller_sibling, lighter = (bins - fields) & 255 < fields >> 8 & 255, fields >> 16 & 255
    tl.store(
        row_nodes_ptr + cell + index, tl.where(is_smaller_sibling, lighter, fields >> 24), inside
    )
    pair = tl.where(is_smaller_sibling, pair, 0)

    if SHARED:
        ranks, counts = rank_in_shared_memory(lighter, pair)
    else:
        ranks, counts = rank_by_scans(lighter, pair, first_child, n_nodes)
    # One atomic for each list claims the places of the whole block.
    segment = root + ((tl.arange(0, SIFTED_NODES) - first_child) >> 1)
    starts = tl.load(to_partition.start + segment, counts > 0, 0)
    starts += tl.atomic_add(child_sizes_ptr + 2 * segment, counts, counts > 0, sem="relaxed")
    place = tl.gather(starts, lighter, 0) + ranks
    entry = pair.to(tl.int64) << 32 | (first_row + index).to(tl.uint32)
    tl.store(entries_ptr + tree * n_rows + place, entry, pair != 0)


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
    _sift_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        bins.by_column, bins.columns, nodes, to_partition, gradients.pairs, gradients.entries,
        row_nodes, child_sizes, depth, n_rows, len(bins.n_cuts), nodes.left.shape[1],
        size_class(n_trees * n_rows), depth // 2,
        runs_ptx(row_nodes) if shared is None else shared,
    )  # fmt: skip
