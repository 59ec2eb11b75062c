"""A histogram by global atomics, into a *slab* that no other program adds to.

A cell of the slab is (gradient << 32) + hessian, so one atomic adds both. No two programs contend,
and the slabs stay in the card's cache, but every row and feature still takes a trip there.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned

MOST_ROWS = 1 << 16  # whose sums fit the halves of a cell
SLAB_CELLS = tl.constexpr(256 * 16)


@tuned([config(8, BLOCK_ROWS=64), config(4, BLOCK_ROWS=32)], reset_to_zero=["sums_ptr"])
def _private_slabs_kernel(
    bins_ptr, gradient_ptr, hessian_ptr, nodes_ptr, order_ptr, stops_ptr, slabs_ptr, sums_ptr,
    n_rows, n_features, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns 16 features and a chunk of the rows, which are in the order of nodes."""
    chunk_rows, first_feature = tl.cdiv(n_rows, tl.num_programs(0)), tl.program_id(1) * 16
    start = tl.program_id(0) * chunk_rows
    end = tl.minimum(start + chunk_rows, n_rows)
    slab = tl.program_id(0).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    slab_ptr, own = slabs_ptr + slab * SLAB_CELLS, tl.arange(0, 16)[None, :]
    while start < end:
        node, stop = 0, end
        if nodes_ptr is not None:
            node = tl.load(nodes_ptr + start)
            stop = tl.minimum(tl.load(stops_ptr + node), end)
        for first in range(start, stop, BLOCK_ROWS):
            place = first + tl.arange(0, BLOCK_ROWS)[:, None]
            row, inside = place.to(tl.int64), (place < stop) & (first_feature + own < n_features)
            if order_ptr is not None:
                row = tl.load(order_ptr + place, place < stop, 0)
            bins = tl.load(bins_ptr + row * n_features + first_feature + own, inside, 0)
            both = tl.load(gradient_ptr + row, place < stop, 0).to(tl.int64) << 32
            both += tl.load(hessian_ptr + row, place < stop, 0)
            tl.atomic_add(slab_ptr + bins.to(tl.int32) * 16 + own, both, inside, sem="relaxed")
        tl.debug_barrier()
        own_ptr = sums_ptr + (tl.cast(node, tl.int64) * n_features + first_feature) * 512
        for base in range(0, SLAB_CELLS, 1024):
            cell = base + tl.arange(0, 1024)
            # Read by an atomic, since a plain load might be served by a cache that atomics bypass.
            pair = tl.atomic_and(slab_ptr + cell, tl.zeros([1024], tl.int64), sem="relaxed")
            hessian = pair.to(tl.int32).to(tl.int64)
            cell_ptr = own_ptr + cell % 16 * 512 + cell // 16 * 2
            tl.atomic_add(cell_ptr, (pair - hessian) >> 32, pair != 0, sem="relaxed")
            tl.atomic_add(cell_ptr + 1, hessian, pair != 0, sem="relaxed")
        tl.debug_barrier()
        start = stop


def histogram(bins, gradient, hessian, node=None, n_nodes=1):
    """`tritonboost_kernels.histogram`, for contiguous tensors and int16 values."""
    n_rows, n_features = bins.shape
    sums = bins.new_zeros((n_nodes, n_features, 256, 2), dtype=torch.int64)
    order = stops = None
    if node is not None:
        node, order = node.sort()
        numbers = torch.arange(n_nodes, dtype=node.dtype, device=node.device)
        stops = torch.searchsorted(node, numbers, right=True, out_int32=True)
    n_chunks = max(triton.cdiv(n_rows, MOST_ROWS), min(triton.cdiv(n_rows, 1024), 128))
    grid = n_chunks, triton.cdiv(n_features, 16)
    slabs = sums.new_zeros((*grid, SLAB_CELLS.value))
    _private_slabs_kernel[grid](
        bins, gradient, hessian, node, order, stops, slabs, sums, n_rows, n_features,
        size_class(n_rows),
    )  # fmt: skip
    return sums
