"""Numba code for starting each tree from its root."""

import numpy as np

from tritonboost_kernels.common.segments.compiled import append_segment
from tritonboost_kernels.cpu.compiling import brief
from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation, Segments


@brief
def _plant_roots(scales, totals, n_sampled, maxima, settings, rules, nodes, level, to_build):
    for tree in range(len(maxima)):
        gradient_scale, hessian_scale = scales[tree, 0], scales[tree, 1]
        weight_scale = gradient_scale / hessian_scale
        gain_scale = gradient_scale * weight_scale
        largest = np.float64(np.int32(maxima[tree, 0]).view(np.float32))
        least_hessian = settings.min_child_weight[tree] * hessian_scale
        rules.reg_lambda[tree] = settings.reg_lambda[tree] * hessian_scale
        rules.reg_alpha[tree] = settings.reg_alpha[tree] * gradient_scale
        rules.min_child_weight[tree] = 1.0 if least_hessian < 1 else least_hessian
        rules.max_delta_step[tree] = step = settings.max_delta_step[tree] * weight_scale
        rules.gamma[tree] = settings.gamma[tree] * gain_scale
        square = 1.0 if largest > 1 else largest * largest
        rules.min_gain[tree] = settings.min_gain[tree] * square * gain_scale

        nodes.n_splits[tree] = nodes.n_settled[tree] = nodes.height[tree] = nodes.depth[tree, 0] = 0
        nodes.bounds[tree, 0, 0], nodes.bounds[tree, 0, 1] = -step, step
        nodes.left[tree, 0] = nodes.best[tree, 0] = nodes.start[tree, 0] = nodes.slot[tree, 0] = 0
        nodes.stop[tree, 0] = n_sampled[tree]
        nodes.sums[tree, 0, 0], nodes.sums[tree, 0, 1] = totals[tree, 0], totals[tree, 1]
        level.size[tree], level.sibling_slot[tree, 0] = 1, -1
        level.node[tree, 0] = level.slot[tree, 0] = to_build.size[tree] = to_build.n_rows[tree] = 0
        append_segment(to_build, tree, np.int64(0), nodes.start[tree, 0], nodes.stop[tree, 0])


def plant_roots(
    gradients: Gradients,
    maxima: np.ndarray,
    settings: Regularisation,
    rules: Regularisation,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
) -> None:
    """Reset each tree to an open root that holds the sampled rows; see the reference."""
    _plant_roots(
        gradients.scales, gradients.totals, gradients.n_sampled, maxima, settings, rules, nodes,
        level, to_build,
    )  # fmt: skip
