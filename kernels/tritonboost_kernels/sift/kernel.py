import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import SIFTED_NODES
from tritonboost_kernels.common.routing.kernel import goes_left, lighter_side, split_feature
from tritonboost_kernels.records import Bins, Gradients, Nodes, Segments
from tritonboost_kernels.sift.ranks import N_LISTS, rank_by_scans, rank_in_shared_memory
from tritonboost_kernels.tuning import await_inputs, config, runs_ptx, size_class, tuned


@triton.jit
def _load_routes(nodes, root, capacity):
    """split << 9 | lighter side << 8 | left child, of every node: one look-up serves a row."""
    node = tl.arange(0, SIFTED_NODES)
    left = tl.load(nodes.left + root + node, node < capacity, 0)
    split = tl.load(nodes.split + root + node, node < capacity, 0)
    return split << 9 | lighter_side(nodes, root + left, left > 0) << 8 | left


@tuned(
    [config(4, BLOCK_ROWS=512), config(16, BLOCK_ROWS=4096)],
    key=["size_class", "SHARED"],
    overlapped=True,
    reset_to_zero=["child_sizes_ptr"],
    restore_value=["row_nodes_ptr"],
)
def _sift_kernel(
    by_column_ptr, nodes, to_partition, pairs_ptr, entries_ptr, row_nodes_ptr, child_sizes_ptr,
    from_root, n_rows, capacity, size_class, SHARED: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and tree. Each node that was just split has a list."""
    await_inputs()
    tree = tl.program_id(1).to(tl.int64)
    root, first_row = tree * capacity, tl.program_id(0) * BLOCK_ROWS
    index = tl.arange(0, BLOCK_ROWS)
    inside, cell = index < n_rows - first_row, tree * n_rows + first_row
    node = tl.load(row_nodes_ptr + cell + index, inside & (from_root == 0), 0).to(tl.int32)
    pair = tl.load(pairs_ptr + cell + index, inside, 0)
    n_lists, each = tl.load(to_partition.size + tree), tl.arange(0, N_LISTS)
    first_child = 2 * (tl.load(nodes.n_splits + tree) - n_lists) + 1
    starts = tl.load(to_partition.start + root + each, each < capacity, 0)

    route = tl.gather(_load_routes(nodes, root, capacity), node, 0)
    left, split = route & 255, route >> 9
    column_ptr = by_column_ptr + first_row + split_feature(split).to(tl.int64) * n_rows
    side = (~goes_left(tl.load(column_ptr + index, inside & (left > 0), 0), split)).to(tl.int32)
    tl.store(row_nodes_ptr + cell + index, tl.where(left > 0, left + side, node), inside)

    is_listed = (left > 0) & (side == route >> 8 & 1) & (pair != 0)
    lists = tl.where(is_listed, (left - first_child) >> 1, -1)
    ranks, counts = rank_in_shared_memory(lists) if SHARED else rank_by_scans(lists, n_lists)
    # One atomic for each list claims the places of the whole block.
    starts += tl.atomic_add(child_sizes_ptr + 2 * (root + each), counts, counts > 0, sem="relaxed")
    place = tl.gather(starts, tl.maximum(lists, 0), 0) + ranks
    entry = pair.to(tl.int64) << 32 | first_row + index
    tl.store(entries_ptr + tree * n_rows + place, entry, is_listed)


def sift_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    gradients: Gradients,
    row_nodes: torch.Tensor,
    child_sizes: torch.Tensor,
    *,
    from_root: bool,
    shared: bool | None = None,
) -> None:
    """`shared` picks the way to rank rows; by default shared memory wherever that can run."""
    n_trees, n_rows = row_nodes.shape
    _sift_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        bins.by_column, nodes, to_partition, gradients.pairs, gradients.entries, row_nodes,
        child_sizes, int(from_root), n_rows, nodes.left.shape[1], size_class(n_trees * n_rows),
        runs_ptx(row_nodes) if shared is None else shared,
    )  # fmt: skip
