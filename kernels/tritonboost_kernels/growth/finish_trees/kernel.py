"""Triton code for giving grown trees their weights, gains and covers in real units."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.gain.kernel import node_weight
from tritonboost_kernels.common.routing.kernel import decode_candidate
from tritonboost_kernels.records import GrownTrees, NodeLimits, Nodes, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned([config(1, BLOCK_NODES=32), config(8, BLOCK_NODES=256)], overlapped=True)
def _finish_trees_kernel(
    nodes, rules, scales_ptr, grown, limits, first_output, capacity, size_class,
    BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one tree's nodes. It is tiny, and bound by its launch."""
    await_inputs()
    tree = tl.program_id(1).to(tl.int64)
    index = tl.program_id(0) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    n_nodes, height = 2 * tl.load(nodes.n_splits + tree) + 1, tl.load(nodes.height + tree)
    inside = index < n_nodes
    node = tree * capacity + index
    gradient = tl.load(nodes.sums + 2 * node, inside, 1)
    hessian = tl.load(nodes.sums + 2 * node + 1, inside, 1)
    low = tl.load(nodes.bounds + 2 * node, inside, 0.0)
    high = tl.load(nodes.bounds + 2 * node + 1, inside, 0.0)
    left, depth = tl.load(nodes.left + node, inside, 0), tl.load(nodes.depth + node, inside)
    split = tl.load(nodes.split + node, left > 0, 0)
    gain, _ = decode_candidate(tl.load(nodes.best + node, left > 0, 0))
    gradient_scale = tl.load(scales_ptr + 2 * tree)
    hessian_scale = tl.load(scales_ptr + 2 * tree + 1)
    weight = node_weight(gradient, hessian, rules, tree, low, high)
    weight_unit = hessian_scale / gradient_scale

    output = first_output + tree
    place = output * capacity + index
    tl.store(grown.n_nodes + output, n_nodes, tl.program_id(0) == 0)
    tl.store(grown.height + output, height, tl.program_id(0) == 0)
    tl.store(grown.left + place, left, inside)
    tl.store(grown.split + place, split, inside)
    tl.store(grown.weight + place, (weight * weight_unit).to(tl.float32), inside)
    tl.store(grown.gain + place, gain.to(tl.float64) * (weight_unit / gradient_scale), inside)
    tl.store(grown.cover + place, hessian.to(tl.float64) / hessian_scale, inside)
    tl.store(limits.depth + place, depth, inside)
    tl.store(limits.bounds + 2 * place, low * weight_unit, inside)
    tl.store(limits.bounds + 2 * place + 1, high * weight_unit, inside)


def finish_trees(
    nodes: Nodes,
    rules: Regularisation,
    scales: torch.Tensor,
    first_output: int,
    grown: GrownTrees,
    limits: NodeLimits,
) -> None:
    """Compute the nodes' weights, and convert the trees to real units; see the reference."""
    n_trees, capacity = nodes.left.shape
    _finish_trees_kernel[lambda tile: (triton.cdiv(capacity, tile["BLOCK_NODES"]), n_trees)](
        nodes, rules, scales, grown, limits, first_output, capacity, size_class(n_trees * capacity)
    )
