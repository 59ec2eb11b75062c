"""Triton code for making refitted leaves obey the monotone constraints."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.gain.kernel import clip, store_child_bounds
from tritonboost_kernels.common.routing.kernel import split_feature
from tritonboost_kernels.records import GrownTrees, NodeLimits
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _inner_nodes(grown, limits, root, index, n_nodes, depth):
    """The left children of these nodes, and whether each node is an inner one at `depth`."""
    left = tl.load(grown.left + root + index, index < n_nodes, 0)
    return root + left, (left > 0) & (tl.load(limits.depth + root + index, left > 0, -1) == depth)


@tuned([config(4, BLOCK_NODES=128), config(16, BLOCK_NODES=512)], restore_value=["weights_ptr"])
def _order_leaves_kernel(
    monotone_ptr, limits, grown, weights_ptr, capacity, size_class, BLOCK_NODES: tl.constexpr
):
    """One program owns a tree: up it for the means, then down it for the bounds.

    It reads no rows, and a barrier between depths stands in for a launch at each.
    """
    output = tl.program_id(0).to(tl.int64)
    root = output * capacity
    n_nodes, height = tl.load(grown.n_nodes + output), tl.load(grown.height + output)
    for rise in range(height):
        for base in range(0, n_nodes, BLOCK_NODES):
            index = base + tl.arange(0, BLOCK_NODES)
            left, mask = _inner_nodes(grown, limits, root, index, n_nodes, height - 1 - rise)
            total = tl.load(weights_ptr + left, mask, 0.0) * tl.load(grown.cover + left, mask, 0.0)
            total += tl.load(weights_ptr + left + 1, mask, 0.0) * tl.load(
                grown.cover + left + 1, mask, 0.0
            )
            cover = tl.load(grown.cover + root + index, mask, 0.0)
            mean = total / tl.where(cover > 0, cover, 1.0)
            tl.store(weights_ptr + root + index, mean.to(tl.float32), mask)
        tl.debug_barrier()

    tl.store(limits.bounds + 2 * root, -INFINITY)
    tl.store(limits.bounds + 2 * root + 1, INFINITY)
    tl.debug_barrier()
    for depth in range(height):
        for base in range(0, n_nodes, BLOCK_NODES):
            index = base + tl.arange(0, BLOCK_NODES)
            left, mask = _inner_nodes(grown, limits, root, index, n_nodes, depth)
            low = tl.load(limits.bounds + 2 * (root + index), mask, 0.0)
            high = tl.load(limits.bounds + 2 * (root + index) + 1, mask, 0.0)
            feature = split_feature(tl.load(grown.split + root + index, mask, 0))
            store_child_bounds(
                limits.bounds + 2 * left, low, high, tl.load(monotone_ptr + feature),
                clip(tl.load(weights_ptr + left, mask, 0.0).to(tl.float64), low, high),
                clip(tl.load(weights_ptr + left + 1, mask, 0.0).to(tl.float64), low, high), mask,
            )  # fmt: skip
        tl.debug_barrier()

    for base in range(0, n_nodes, BLOCK_NODES):
        node = root + base + tl.arange(0, BLOCK_NODES)
        inside = node < root + n_nodes
        least = tl.load(limits.bounds + 2 * node, inside)
        greatest = tl.load(limits.bounds + 2 * node + 1, inside)
        weight = clip(tl.load(weights_ptr + node, inside).to(tl.float64), least, greatest)
        tl.store(weights_ptr + node, weight.to(tl.float32), inside)


def order_leaves(monotone: torch.Tensor, limits: NodeLimits, grown: GrownTrees) -> None:
    """Clip refitted weights so that the monotone constraints hold again; see the reference."""
    n_outputs, capacity = grown.left.shape
    _order_leaves_kernel[(n_outputs,)](
        monotone, limits, grown, grown.weight, capacity, size_class(capacity)
    )
