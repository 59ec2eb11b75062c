"""NumPy reference for giving grown trees their weights, gains and covers in real units."""

import numpy as np

from tritonboost_kernels.common.gain.reference import node_weight, regularisation_of
from tritonboost_kernels.common.routing.reference import decode_candidate
from tritonboost_kernels.records import GrownTrees, NodeLimits, Nodes, Regularisation


def finish_trees(
    nodes: Nodes,
    rules: Regularisation,
    scales: np.ndarray,
    first_output: int,
    grown: GrownTrees,
    limits: NodeLimits,
) -> None:
    """Compute the nodes' weights, and convert the trees to real units.

    - `nodes`, `rules`: the trees and their regularisation, in fixed-point units.
    - `scales`: float64 (trees, 2), those of `Gradients`.
    - `grown`, `limits`: tree t is written to output `first_output + t`. A leaf's split and gain are
      0, and `threshold` is left as it is.
    """
    for tree, (gradient_scale, hessian_scale) in enumerate(scales):
        output, n_nodes = first_output + tree, 2 * nodes.n_splits[tree] + 1
        used, place = np.s_[tree, :n_nodes], np.s_[output, :n_nodes]
        weight = node_weight(
            nodes.sums[used], regularisation_of(rules, tree, np.float64), nodes.bounds[used].T
        )
        gain, _ = decode_candidate(nodes.best[used])
        is_split = nodes.left[used] > 0
        weight_unit = hessian_scale / gradient_scale

        grown.n_nodes[output], grown.height[output] = n_nodes, nodes.height[tree]
        grown.left[place] = nodes.left[used]
        grown.split[place] = np.where(is_split, nodes.split[used], 0)
        with np.errstate(over="ignore"):
            grown.weight[place] = weight * weight_unit
        grown.gain[place] = np.where(is_split, gain, 0) * (weight_unit / gradient_scale)
        grown.cover[place] = nodes.sums[used][:, 1] / hessian_scale
        limits.depth[place] = nodes.depth[used]
        limits.bounds[place] = nodes.bounds[used] * weight_unit
