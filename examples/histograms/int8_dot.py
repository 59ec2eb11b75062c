"""A histogram as a product of int8 matrices, with no atomics in its loop but for rare values.

A bin is split into its upper 3 bits and its lower 5. For a block of rows, the left matrix has a
line for each upper part and each byte of the gradient and the hessian, and holds that byte where a
row has that upper part. The right matrix is the one-hot code of the lower part. Their product has
all 256 bins' sums of the four bytes, and takes 64 selections for each row and feature.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned

CHUNK_ROWS = tl.constexpr(1 << 15)


@triton.jit
def _split_bytes(value, cells_ptr, inside):
    """Signed bytes with `value = -(256 * high + low)`, once any rest is added to the cells.

    Such bytes miss 128 of the 16-bit values. With the minus sign those are the most negative ones,
    which no hessian takes, where otherwise a constant hessian could make every row a rest.
    """
    low = (-value).to(tl.int8)
    high = (-value - low.to(tl.int32)) >> 8
    rest = tl.full(cells_ptr.shape, -(1 << 16), tl.int64)
    tl.atomic_add(cells_ptr, rest, inside & (high == 128)[None, :], sem="relaxed")
    return high.to(tl.int8), low


@tuned(
    [config(4, BLOCK_FEATURES=4, BLOCK_ROWS=64), config(8, BLOCK_FEATURES=8, BLOCK_ROWS=32)],
    reset_to_zero=["sums_ptr"],
)
def _int8_dot_kernel(
    bins_ptr, gradient_ptr, hessian_ptr, nodes_ptr, order_ptr, stops_ptr, sums_ptr, n_rows,
    n_features, size_class, BLOCK_FEATURES: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a few features and a chunk of the rows, which are in the order of nodes."""
    n_blocks = tl.cdiv(n_features, BLOCK_FEATURES)
    feature = tl.program_id(0) % n_blocks * BLOCK_FEATURES + tl.arange(0, BLOCK_FEATURES)[:, None]
    start = tl.program_id(0) // n_blocks * CHUNK_ROWS
    end = tl.minimum(start + CHUNK_ROWS, n_rows)
    line, lower = tl.arange(0, 32)[None, :, None], tl.arange(0, 32)[None, None, :]
    upper, is_hessian, is_low = line >> 2, line >> 1 & 1, line & 1
    while start < end:
        node, stop = 0, end
        if nodes_ptr is not None:
            node = tl.load(nodes_ptr + start)
            stop = tl.minimum(tl.load(stops_ptr + node), end)
        own_ptr = sums_ptr + (feature.to(tl.int64) + tl.cast(node, tl.int64) * n_features) * 512
        sums = tl.zeros([BLOCK_FEATURES, 32, 32], tl.int32)
        for first in range(start, stop, BLOCK_ROWS):
            place = first + tl.arange(0, BLOCK_ROWS)
            row = place.to(tl.int64)
            if order_ptr is not None:
                row = tl.load(order_ptr + place, place < stop, 0)
            inside = (place < stop)[None, :] & (feature < n_features)
            bins = tl.load(bins_ptr + row[None, :] * n_features + feature, inside, 0).to(tl.int32)
            gradient = tl.load(gradient_ptr + row, place < stop, 0).to(tl.int32)
            hessian = tl.load(hessian_ptr + row, place < stop, 0).to(tl.int32)
            gradient_high, gradient_low = _split_bytes(gradient, own_ptr + 2 * bins, inside)
            hessian_high, hessian_low = _split_bytes(hessian, own_ptr + 2 * bins + 1, inside)
            high = tl.where(is_hessian > 0, hessian_high[None, None], gradient_high[None, None])
            low = tl.where(is_hessian > 0, hessian_low[None, None], gradient_low[None, None])
            byte = tl.where(is_low > 0, low, high)
            left = tl.where((bins >> 5)[:, None, :] == upper, byte, tl.zeros_like(byte))
            right = ((bins & 31)[:, :, None] == lower).to(tl.int8)
            sums = tl.dot(left, right, sums, out_dtype=tl.int32)
        tl.atomic_add(
            own_ptr[:, :, None] + 2 * (32 * upper + lower) + is_hessian,
            sums.to(tl.int64) * tl.where(is_low > 0, -1, -256),
            (feature < n_features)[:, :, None] & (sums != 0),
            sem="relaxed",
        )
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
    n_chunks = triton.cdiv(n_rows, CHUNK_ROWS.value)
    _int8_dot_kernel[lambda tile: (n_chunks * triton.cdiv(n_features, tile["BLOCK_FEATURES"]),)](
        bins, gradient, hessian, node, order, stops, sums, n_rows, n_features, size_class(n_rows)
    )
    return sums
