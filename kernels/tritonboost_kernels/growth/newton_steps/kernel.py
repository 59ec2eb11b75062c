"""Triton code for refitting leaves by further Newton steps."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.common.gain.kernel import clip, newton_step
from tritonboost_kernels.records import GrownTrees, NodeLimits, Regularisation
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=1024)], reset_to_zero=["sums_ptr"])
def _sum_by_leaf_kernel(
    derivatives_ptr, maxima_ptr, leaves_ptr, sums_ptr, bits, n_rows, n_copies, capacity, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows of one output.

    Rows are read in order and added atomically. Neighbouring rows use different copies of the sums,
    so a large leaf does not queue them all at one address.
    """
    output, n_outputs = tl.program_id(1).to(tl.int64), tl.num_programs(1)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    leaf = tl.load(leaves_ptr + output * n_rows + row, row < n_rows, -1)
    sums_ptr += 2 * ((row % n_copies * n_outputs + output) * capacity + leaf)
    for part in tl.static_range(2):
        scale = scale_for(tl.load(maxima_ptr + 2 * output + part), bits)
        value = tl.load(derivatives_ptr + (2 * output + part) * n_rows + row, leaf >= 0, 0.0)
        tl.atomic_add(sums_ptr + part, to_integers(value, scale), leaf >= 0, sem="relaxed")


@tuned([config(1, BLOCK_NODES=32), config(4, BLOCK_NODES=128)], restore_value=["weights_ptr"])
def _take_newton_steps_kernel(
    sums_ptr, maxima_ptr, settings, bounds_ptr, n_nodes_ptr, weights_ptr, bits, n_copies, capacity,
    size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one tree's nodes, and adds up the copies of their sums.

    It is tiny, and bound by its launch.
    """
    output, n_outputs = tl.program_id(1).to(tl.int64), tl.num_programs(1)
    index = tl.program_id(0) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    inside = index < tl.load(n_nodes_ptr + output)
    node = output * capacity + index
    gradients, hessians = tl.zeros_like(node), tl.zeros_like(node)
    for copy in range(n_copies):
        cell = sums_ptr + 2 * (copy * n_outputs.to(tl.int64) * capacity + node)
        gradients += tl.load(cell, inside, 0)
        hessians += tl.load(cell + 1, inside, 0)
    gradient_scale = scale_for(tl.load(maxima_ptr + 2 * output), bits)
    hessian_scale = scale_for(tl.load(maxima_ptr + 2 * output + 1), bits)
    gradient = gradients.to(tl.float64) / gradient_scale
    hessian = hessians.to(tl.float64) / hessian_scale

    weight = tl.load(weights_ptr + node, inside, 0.0).to(tl.float64)
    reg_lambda = tl.load(settings.reg_lambda + output)
    moved = weight + newton_step(
        gradient, hessian, reg_lambda, tl.load(settings.reg_alpha + output)
    )
    low, high = tl.load(bounds_ptr + 2 * node, inside), tl.load(bounds_ptr + 2 * node + 1, inside)
    has_min_weight = (hessian > 0) & (hessian >= tl.load(settings.min_child_weight + output))
    weight = tl.where(has_min_weight, clip(moved, low, high), weight)
    weight += 0 * (gradient_scale + hessian_scale)
    tl.store(weights_ptr + node, weight.to(tl.float32), inside)


def sum_by_leaf(
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
    bits: int,
    leaves: torch.Tensor,
    sums: torch.Tensor,
) -> None:
    """Sum the rows' gradients and hessians by leaf, in fixed point; see `reference.sum_by_leaf`."""
    n_copies, n_outputs, capacity, _ = sums.shape
    n_rows = leaves.shape[1]
    sums.zero_()
    _sum_by_leaf_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        derivatives,
        maxima,
        leaves,
        sums,
        bits,
        n_rows,
        n_copies,
        capacity,
        size_class(leaves.numel()),
    )


def take_newton_steps(
    sums: torch.Tensor,
    maxima: torch.Tensor,
    bits: int,
    settings: Regularisation,
    limits: NodeLimits,
    grown: GrownTrees,
) -> None:
    """Add one Newton step to each leaf's weight, within its bounds; see the reference."""
    n_copies, n_outputs, capacity, _ = sums.shape
    _take_newton_steps_kernel[lambda tile: (triton.cdiv(capacity, tile["BLOCK_NODES"]), n_outputs)](
        sums, maxima, settings, limits.bounds, grown.n_nodes, grown.weight, bits, n_copies,
        capacity, size_class(n_outputs * capacity),
    )  # fmt: skip
