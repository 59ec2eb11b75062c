"""A histogram as a product of float16 matrices, which is exact, with no atomics in its loop.

A bin is split into two halves of 4 bits. For a block of rows, the left matrix has a line for each
upper half and each byte of the gradient and the hessian, and holds that byte where a row has that
half. The right matrix is the one-hot code of the lower half. The product, 64 by 16, has the shape
that Hopper's tensor cores take. Bytes are exact in float16, and their sums in float32 up to 2**24.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned

CHUNK_ROWS = tl.constexpr(1 << 14)  # 255 times this leaves two bits of a float32 to spare


@tuned([config(4, BLOCK_ROWS=64), config(4, BLOCK_ROWS=128)], reset_to_zero=["sums_ptr"])
def _float16_dot_kernel(
    columns_ptr, gradient_ptr, hessian_ptr, nodes_ptr, stops_ptr, sums_ptr, n_rows, n_features,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a feature and a chunk of the rows, which are in the order of nodes."""
    feature = (tl.program_id(0) % n_features).to(tl.int64)
    start = tl.program_id(0) // n_features * CHUNK_ROWS
    end = tl.minimum(start + CHUNK_ROWS, n_rows)
    line, lower = tl.arange(0, 64)[:, None], tl.arange(0, 16)[None, :]
    upper, is_hessian, is_low = line >> 2, line >> 1 & 1, line & 1
    while start < end:
        node, stop = 0, end
        if nodes_ptr is not None:
            node = tl.load(nodes_ptr + start)
            stop = tl.minimum(tl.load(stops_ptr + node), end)
        sums = tl.zeros([64, 16], tl.float32)
        for first in range(start, stop, BLOCK_ROWS):
            row = first + tl.arange(0, BLOCK_ROWS)
            bins = tl.load(columns_ptr + feature * n_rows + row, row < stop, 0).to(tl.int32)
            gradient = tl.load(gradient_ptr + row, row < stop, 0).to(tl.int32)[None, :]
            hessian = tl.load(hessian_ptr + row, row < stop, 0).to(tl.int32)[None, :]
            value = tl.where(is_hessian > 0, hessian, gradient)
            byte = tl.where(is_low > 0, value & 255, value >> 8)
            left = tl.where((bins >> 4)[None, :] == upper, byte, 0).to(tl.float16)
            sums = tl.dot(left, ((bins & 15)[:, None] == lower).to(tl.float16), sums)
        own_ptr = sums_ptr + (feature + tl.cast(node, tl.int64) * n_features) * 512
        tl.atomic_add(
            own_ptr + 2 * (16 * upper + lower) + is_hessian,
            sums.to(tl.int64) * tl.where(is_low > 0, 1, 256),
            sums != 0,
            sem="relaxed",
        )
        start = stop


def histogram(bins, gradient, hessian, node=None, n_nodes=1):
    """`tritonboost_kernels.histogram`, for contiguous tensors and int16 values."""
    n_rows, n_features = bins.shape
    sums, stops = bins.new_zeros((n_nodes, n_features, 256, 2), dtype=torch.int64), None
    if node is not None:
        node, order = node.sort()
        bins, gradient, hessian = bins[order], gradient[order], hessian[order]
        numbers = torch.arange(n_nodes, dtype=node.dtype, device=node.device)
        stops = torch.searchsorted(node, numbers, right=True, out_int32=True)
    _float16_dot_kernel[(triton.cdiv(n_rows, CHUNK_ROWS.value) * n_features,)](
        bins.T.contiguous(), gradient, hessian, node, stops, sums, n_rows, n_features,
        size_class(n_rows),
    )  # fmt: skip
    return sums
