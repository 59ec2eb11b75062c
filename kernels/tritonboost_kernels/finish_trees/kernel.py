import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.gain.kernel import leaf_weight
from tritonboost_kernels.common.routing.kernel import decode_candidate
from tritonboost_kernels.records import GrownTrees, Nodes, Rules
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(1, BLOCK_NODES=32), config(8, BLOCK_NODES=256)])
def _finish_trees_kernel(
    nodes, rules, scales_ptr, round_ptr, values_ptr, grown, learning_rate, first_output, n_outputs,
    ring_length, capacity, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program per block of one tree's nodes."""
    tree = tl.program_id(1).to(tl.int64)
    index = tl.program_id(0) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    n_nodes = 2 * tl.load(nodes.n_splits + tree) + 1
    inside = index < n_nodes
    node = tree * capacity + index
    gradient = tl.load(nodes.sums + 2 * node, inside, 1).to(tl.float64)
    hessian = tl.load(nodes.sums + 2 * node + 1, inside, 1).to(tl.float64)
    left = tl.load(nodes.left + node, inside, 0)
    split = tl.load(nodes.split + node, left > 0, 0)
    gain, _ = decode_candidate(tl.load(nodes.best + node, left > 0, 0))
    gradient_scale = tl.load(scales_ptr + 2 * tree)
    hessian_scale = tl.load(scales_ptr + 2 * tree + 1)
    place = (tl.load(round_ptr) % ring_length).to(tl.int64) * n_outputs + first_output + tree

    weight = leaf_weight(
        gradient, hessian, tl.load(rules.reg_lambda + tree), tl.load(rules.reg_alpha + tree),
        tl.load(rules.max_delta_step + tree),
    )  # fmt: skip
    heavy = hessian.to(tl.float32) >= tl.load(rules.min_child_weight + tree).to(tl.float32)
    weight_unit = hessian_scale / gradient_scale
    value = (tl.where(heavy, weight, 0.0) * weight_unit).to(tl.float32) * learning_rate + 0.0
    tl.store(values_ptr + node, value, inside)

    tl.store(grown.n_nodes + place, n_nodes, tl.program_id(0) == 0)
    kept = place * capacity + index
    tl.store(grown.left + kept, left, inside)
    tl.store(grown.split + kept, split, inside)
    tl.store(grown.value + kept, value, inside)
    tl.store(grown.gain + kept, gain.to(tl.float64) * (weight_unit / gradient_scale), inside)
    tl.store(grown.cover + kept, hessian / hessian_scale, inside)


def finish_trees(
    nodes: Nodes,
    rules: Rules,
    scales: torch.Tensor,
    learning_rate: float,
    round_number: torch.Tensor,
    first_output: int,
    values: torch.Tensor,
    grown: GrownTrees,
) -> None:
    n_trees, capacity = nodes.left.shape
    ring_length, n_outputs = grown.n_nodes.shape
    _finish_trees_kernel[lambda tile: (triton.cdiv(capacity, tile["BLOCK_NODES"]), n_trees)](
        nodes, rules, scales, round_number, values, grown, float(learning_rate), first_output,
        n_outputs, ring_length, capacity, size_class(n_trees * capacity),
    )  # fmt: skip
