"""Triton code for shifting a tree so that its mean over the rows is zero."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.ranking.centre_tree.reference import MEAN_BITS
from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.tuning import config, size_class, tuned

_MEAN_BITS = tl.constexpr(MEAN_BITS)


@triton.jit
def _load_nodes(sums_ptr, weights_ptr, node, n_nodes, n_copies, capacity):
    leaf_size = tl.zeros(node.shape, tl.int64)
    for copy in range(n_copies):
        leaf_size += tl.load(
            sums_ptr + 2 * (copy * capacity.to(tl.int64) + node), node < n_nodes, 0
        )
    return leaf_size, tl.load(weights_ptr + node, node < n_nodes, 0.0)


@tuned([config(4, BLOCK_NODES=128), config(16, BLOCK_NODES=512)], restore_value=["weights_ptr"])
def _centre_tree_kernel(
    sums_ptr, n_nodes_ptr, weights_ptr, n_copies, capacity, size_class, BLOCK_NODES: tl.constexpr
):
    """One program owns the tree, in three passes: the totals, the mean and the subtraction.

    It reads no rows, so it is tiny and bound by its launch.
    """
    n_nodes, index = tl.load(n_nodes_ptr), tl.arange(0, BLOCK_NODES)
    total, largest = tl.zeros([], tl.int64), 0
    for first in range(0, n_nodes, BLOCK_NODES):
        leaf_size, weight = _load_nodes(
            sums_ptr, weights_ptr, first + index, n_nodes, n_copies, capacity
        )
        total += tl.sum(leaf_size)
        largest = tl.maximum(largest, tl.max(weight.to(tl.int32, bitcast=True) & 0x7FFFFFFF))
    scale, fixed = scale_for(largest, _MEAN_BITS), tl.zeros([], tl.int64)
    for first in range(0, n_nodes, BLOCK_NODES):
        leaf_size, weight = _load_nodes(
            sums_ptr, weights_ptr, first + index, n_nodes, n_copies, capacity
        )
        share = leaf_size.to(tl.float64) / tl.maximum(total, 1).to(tl.float64)
        fixed += tl.sum(to_integers(weight * share, scale))
    mean = (fixed.to(tl.float64) / scale).to(tl.float32)
    for first in range(0, n_nodes, BLOCK_NODES):
        node = first + index
        tl.store(
            weights_ptr + node, tl.load(weights_ptr + node, node < n_nodes) - mean, node < n_nodes
        )


def centre_tree(sums: torch.Tensor, grown: GrownTrees) -> None:
    """Subtract from every node the leaves' mean, weighted by their rows; see the reference."""
    n_copies, _, capacity, _ = sums.shape
    _centre_tree_kernel[(1,)](
        sums, grown.n_nodes, grown.weight, n_copies, capacity, size_class(capacity)
    )
