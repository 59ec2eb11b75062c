"""A histogram by global atomics, with half as many of them: two features share each.

A pair of features has a joint histogram of 65,536 cells, which is 1 MB and should stay in the
card's cache. Summing it along either axis gives a feature's own. That pays only where a node has
more rows than cells. A cell's gradient and hessian are neighbours, so they go in one transaction.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=1024)], reset_to_zero=["joint_ptr"])
def _feature_pairs_kernel(
    bins_ptr, gradient_ptr, hessian_ptr, node_ptr, joint_ptr, n_rows, n_features, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows. An odd feature at the end is paired with bin 0."""
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside, n_pairs = row < n_rows, tl.cdiv(n_features, 2)
    values = tl.join(tl.load(gradient_ptr + row, inside), tl.load(hessian_ptr + row, inside))
    first_cell = tl.zeros_like(row)
    if node_ptr is not None:
        first_cell = tl.load(node_ptr + row, inside, 0).to(tl.int64) * n_pairs << 16
    for pair in range(n_pairs):
        pair_ptr = bins_ptr + row * n_features + 2 * pair
        first = tl.load(pair_ptr, inside, 0).to(tl.int32)
        second = tl.load(pair_ptr + 1, inside & (2 * pair + 1 < n_features), 0).to(tl.int32)
        cell_ptr = joint_ptr + 2 * (first_cell + (first << 8 | second))[:, None]
        tl.atomic_add(cell_ptr + tl.arange(0, 2), values.to(tl.int64), inside[:, None], "relaxed")
        first_cell += 1 << 16


def histogram(bins, gradient, hessian, node=None, n_nodes=1):
    """`tritonboost_kernels.histogram`, for contiguous tensors."""
    n_rows, n_features = bins.shape
    joint = bins.new_zeros((n_nodes, triton.cdiv(n_features, 2), 256, 256, 2), dtype=torch.int64)
    _feature_pairs_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        bins, gradient, hessian, node, joint, n_rows, n_features, size_class(n_rows)
    )
    both = torch.stack([joint.sum(3), joint.sum(2)], 2)
    return both.reshape(n_nodes, -1, 256, 2)[:, :n_features]
