import numpy as np

from tritonboost_kernels.common.gain.reference import leaf_weight, rules_of
from tritonboost_kernels.common.routing.reference import decode_candidate
from tritonboost_kernels.records import GrownTrees, Nodes, Rules


def finish_trees(
    nodes: Nodes,
    rules: Rules,
    scales: np.ndarray,
    learning_rate: float,
    round_number: np.ndarray,
    first_output: int,
    values: np.ndarray,
    grown: GrownTrees,
) -> None:
    """Write every node's value to `values`, float32 (trees, capacity), and the trees to `grown`.

    `grown` is a ring: a round takes the place of its number modulo the length.
    """
    for tree, (gradient_scale, hessian_scale) in enumerate(scales):
        n_nodes = 2 * nodes.n_splits[tree] + 1
        gradient, hessian = nodes.sums[tree, :n_nodes].T.astype(np.float64)
        own = rules_of(rules, tree, np.float64)
        weight_unit = hessian_scale / gradient_scale
        with np.errstate(all="ignore"):
            heavy = hessian.astype(np.float32) >= np.float32(own.min_child_weight)
            weight = np.where(heavy, leaf_weight(gradient, hessian, own), 0) * weight_unit
            # Adding zero turns -0 into 0, whose signs differ between devices' minimum and maximum.
            values[tree, :n_nodes] = weight.astype(np.float32) * np.float32(learning_rate) + 0

        is_split = nodes.left[tree, :n_nodes] > 0
        gain, _ = decode_candidate(nodes.best[tree, :n_nodes])
        place = round_number[0] % len(grown.n_nodes), first_output + tree
        grown.n_nodes[place] = n_nodes
        grown.left[place][:n_nodes] = nodes.left[tree, :n_nodes]
        grown.split[place][:n_nodes] = np.where(is_split, nodes.split[tree, :n_nodes], 0)
        grown.value[place][:n_nodes] = values[tree, :n_nodes]
        grown.gain[place][:n_nodes] = np.where(is_split, gain * (weight_unit / gradient_scale), 0)
        grown.cover[place][:n_nodes] = hessian / hessian_scale
