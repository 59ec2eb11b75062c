"""NumPy reference for starting each tree from its root."""

import numpy as np

from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation, Segments


def plant_roots(
    gradients: Gradients,
    maxima: np.ndarray,
    settings: Regularisation,
    rules: Regularisation,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
) -> None:
    """Reset each tree to an open root that holds the sampled rows.

    - `gradients`, `maxima`: from `round_gradients` and `compute_gradients`.
    - `settings`: the regularisation parameters in real units.
    - `rules`: filled with them in each tree's fixed-point units, where gains neither overflow nor
      vanish whatever the size of the targets.
    - `nodes`: node 0 is written, and the counts are reset.
    - `level`, `to_build`: each is left listing just the root, whose histogram goes to slot 0.
    """
    gradient_scale, hessian_scale = gradients.scales.T
    weight_scale = gradient_scale / hessian_scale
    gain_scale = gradient_scale * weight_scale
    largest = maxima[:, 0].view(np.float32).astype(np.float64)
    rules.reg_lambda[:] = settings.reg_lambda * hessian_scale
    rules.reg_alpha[:] = settings.reg_alpha * gradient_scale
    # At least one unit, so that neither child is empty.
    rules.min_child_weight[:] = np.maximum(settings.min_child_weight * hessian_scale, 1)
    rules.max_delta_step[:] = settings.max_delta_step * weight_scale
    rules.gamma[:] = settings.gamma * gain_scale
    rules.min_gain[:] = settings.min_gain * np.minimum(largest * largest, 1) * gain_scale

    nodes.n_splits[:] = nodes.n_settled[:] = nodes.height[:] = nodes.depth[:, 0] = 0
    nodes.bounds[:, 0] = rules.max_delta_step[:, None] * [-1, 1]
    nodes.left[:, 0] = nodes.best[:, 0] = nodes.start[:, 0] = nodes.slot[:, 0] = 0
    nodes.stop[:, 0] = gradients.n_sampled
    nodes.sums[:, 0] = gradients.totals
    level.size[:] = 1
    level.node[:, 0] = level.slot[:, 0] = 0
    level.sibling_slot[:, 0] = -1
    for tree in range(len(maxima)):
        list_segments(to_build, tree, nodes, level.node[tree, :1])
