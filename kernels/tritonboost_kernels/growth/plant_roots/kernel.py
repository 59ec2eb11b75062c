"""Triton code for starting each tree from its root."""

import torch
import triton.language as tl

from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation, Segments
from tritonboost_kernels.tuning import await_inputs, config, tuned


@tuned([config(1)], key=[], overlapped=True)  # a few scalars: there is nothing to choose
def _plant_roots_kernel(
    scales_ptr, totals_ptr, n_sampled_ptr, maxima_ptr, settings, rules, nodes, level, to_build,
    capacity,
):  # fmt: skip
    """One program writes a few scalars for one tree. It is tiny, and bound by its launch.

    It is a kernel so that the scales and totals never have to visit the host.
    """
    await_inputs()
    tree = tl.program_id(0)
    gradient_scale = tl.load(scales_ptr + 2 * tree)
    hessian_scale = tl.load(scales_ptr + 2 * tree + 1)
    largest = tl.load(maxima_ptr + 2 * tree).to(tl.float32, bitcast=True).to(tl.float64)
    gradient = tl.load(totals_ptr + 2 * tree)
    hessian = tl.load(totals_ptr + 2 * tree + 1)
    n_rows = tl.load(n_sampled_ptr + tree)
    weight_scale = gradient_scale / hessian_scale
    gain_scale = gradient_scale * weight_scale
    reg_lambda = tl.load(settings.reg_lambda + tree) * hessian_scale
    reg_alpha = tl.load(settings.reg_alpha + tree) * gradient_scale
    min_child_weight = tl.maximum(tl.load(settings.min_child_weight + tree) * hessian_scale, 1.0)
    max_delta_step = tl.load(settings.max_delta_step + tree) * weight_scale
    gamma = tl.load(settings.gamma + tree) * gain_scale
    min_gain = tl.load(settings.min_gain + tree) * tl.minimum(largest * largest, 1.0)
    tl.store(rules.reg_lambda + tree, reg_lambda)
    tl.store(rules.reg_alpha + tree, reg_alpha)
    tl.store(rules.min_child_weight + tree, min_child_weight)
    tl.store(rules.max_delta_step + tree, max_delta_step)
    tl.store(rules.gamma + tree, gamma)
    tl.store(rules.min_gain + tree, min_gain * gain_scale)

    root = tree.to(tl.int64) * capacity
    tl.store(nodes.n_splits + tree, 0)
    tl.store(nodes.n_settled + tree, 0)
    tl.store(nodes.height + tree, 0)
    tl.store(nodes.depth + root, 0)
    tl.store(nodes.bounds + 2 * root, -max_delta_step)
    tl.store(nodes.bounds + 2 * root + 1, max_delta_step)
    tl.store(nodes.left + root, 0)
    tl.store(nodes.best + root, 0)
    tl.store(nodes.start + root, 0)
    tl.store(nodes.stop + root, n_rows)
    tl.store(nodes.slot + root, 0)
    tl.store(nodes.sums + 2 * root, gradient)
    tl.store(nodes.sums + 2 * root + 1, hessian)

    tl.store(level.size + tree, 1)
    tl.store(level.node + root, 0)
    tl.store(level.slot + root, 0)
    tl.store(level.sibling_slot + root, -1)

    tl.store(to_build.size + tree, 1)
    tl.store(to_build.n_rows + tree, n_rows)
    tl.store(to_build.node + root, 0)
    tl.store(to_build.start + root, 0)
    tl.store(to_build.stop + root, n_rows)
    tl.store(to_build.before + root, 0)


def plant_roots(
    gradients: Gradients,
    maxima: torch.Tensor,
    settings: Regularisation,
    rules: Regularisation,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
) -> None:
    """Reset each tree to an open root that holds the sampled rows; see `reference.plant_roots`."""
    n_trees, capacity = nodes.left.shape
    _plant_roots_kernel[(n_trees,)](
        gradients.scales, gradients.totals, gradients.n_sampled, maxima, settings, rules, nodes,
        level, to_build, capacity,
    )  # fmt: skip
