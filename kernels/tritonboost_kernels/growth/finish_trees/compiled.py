"""Numba code for giving grown trees their weights, gains and covers in real units."""

from tritonboost_kernels.common.gain.compiled import node_weight
from tritonboost_kernels.common.routing.compiled import gain_of
from tritonboost_kernels.cpu.compiling import brief


@brief
def finish_trees(nodes, rules, scales, first_output, grown, limits):
    """Compute the nodes' weights, and convert the trees to real units; see the reference."""
    for tree in range(len(scales)):
        output, gradient_scale, hessian_scale = (
            first_output + tree,
            scales[tree, 0],
            scales[tree, 1],
        )
        weight_unit, n_nodes = hessian_scale / gradient_scale, 2 * nodes.n_splits[tree] + 1
        grown.n_nodes[output], grown.height[output] = n_nodes, nodes.height[tree]
        for node in range(n_nodes):
            gradient, hessian = nodes.sums[tree, node, 0], nodes.sums[tree, node, 1]
            least, greatest = nodes.bounds[tree, node, 0], nodes.bounds[tree, node, 1]
            weight = node_weight(gradient, hessian, rules, tree, least, greatest)
            grown.left[output, node] = left = nodes.left[tree, node]
            grown.split[output, node] = nodes.split[tree, node] if left else 0
            grown.weight[output, node] = weight * weight_unit
            gain = gain_of(nodes.best[tree, node]) if left else 0.0
            grown.gain[output, node] = gain * (weight_unit / gradient_scale)
            grown.cover[output, node] = hessian / hessian_scale
            limits.depth[output, node] = nodes.depth[tree, node]
            limits.bounds[output, node, 0] = least * weight_unit
            limits.bounds[output, node, 1] = greatest * weight_unit
