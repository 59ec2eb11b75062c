"""NumPy reference for leaf weights and split gains, as XGBoost defines them.

With G and H a node's sums of gradients and hessians, its weight is -G / (H + reg_lambda) and its
*score* is G**2 / (H + reg_lambda), after `reg_alpha` has moved G towards zero. A split's gain is
its children's scores minus its parent's.

The formulas work in the float type of their sums: float32 to score, float64 for leaves.

`bounds` holds the least and the greatest weight along its first axis.
"""

import numpy as np

from tritonboost_kernels.records import Nodes, Regularisation


def regularisation_of(rules: Regularisation, tree: int, dtype: type[np.floating]) -> Regularisation:
    """One tree's regularisation parameters, as scalars of `dtype`."""
    with np.errstate(over="ignore"):
        return Regularisation(*(dtype(rule[tree]) for rule in rules))


def newton_step(gradient: np.ndarray, hessian: np.ndarray, rules: Regularisation) -> np.ndarray:
    """The regularised Newton step, -G / (H + reg_lambda).

    G is `gradient` after `reg_alpha` has moved it towards zero. `rules` holds scalars.
    """
    return -_shrink(gradient, rules) / (hessian + rules.reg_lambda)


def node_weight(sums: np.ndarray, rules: Regularisation, bounds: np.ndarray) -> np.ndarray:
    """Each node's Newton step in float64, clipped to its bounds.

    `sums` is int64 (nodes, 2), and `bounds` float64 (2, nodes). A node whose hessian is below
    `min_child_weight` has a step of 0.
    """
    gradient, hessian = sums.T.astype(np.float64)
    with np.errstate(all="ignore"):
        has_min_weight = hessian.astype(np.float32) >= np.float32(rules.min_child_weight)
        return clip(np.where(has_min_weight, newton_step(gradient, hessian, rules), 0), bounds)


def weight_and_score(
    gradient: np.ndarray, hessian: np.ndarray, rules: Regularisation, bounds: np.ndarray | None
) -> tuple[np.ndarray | int, np.ndarray]:
    """A node's weight, and its score: twice the fall in loss at that weight.

    Without `bounds` the score needs no weight, and 0 is returned in its place.
    """
    if bounds is None:
        shrunk = _shrink(gradient, rules)
        return 0, shrunk * shrunk / (hessian + rules.reg_lambda)
    weight = clip(newton_step(gradient, hessian, rules), bounds)
    linear = gradient * weight + rules.reg_alpha * np.abs(weight)
    return weight, -(2 * linear + (hessian + rules.reg_lambda) * weight * weight)


def split_gain(
    left: np.ndarray,
    tree: int,
    node: np.ndarray,
    rules: Regularisation,
    direction: np.ndarray | None,
    nodes: Nodes,
) -> np.ndarray:
    """The float32 gain of splits, given the sums of their left children.

    `left` is int64 (2, ...): gradients, then hessians. `node` numbers the nodes being split in
    `tree`, and broadcasts against them, as does `direction`: the feature's monotone constraint, or
    None if weights have no bounds. The gain is 0 where a child's hessian is below
    `min_child_weight`, where the children's weights go against `direction`, or where it is not
    finite.
    """
    rules = regularisation_of(rules, tree, np.float32)
    parent = nodes.sums[tree].T[:, node]
    parent, left, right = (sums.astype(np.float32) for sums in (parent, left, parent - left))
    with np.errstate(all="ignore"):  # an empty child may divide by zero
        bounds = None if direction is None else nodes.bounds[tree].T[:, node].astype(np.float32)
        (left_weight, left_score), (right_weight, right_score), (_, parent_score) = (
            weight_and_score(sums[0], sums[1], rules, bounds) for sums in (left, right, parent)
        )
        gain = left_score + right_score - parent_score
        valid = (np.minimum(left[1], right[1]) >= rules.min_child_weight) & np.isfinite(gain)
        if direction is not None:
            valid &= ~(direction * (right_weight - left_weight) < 0)
        return np.where(valid, gain, 0)


def child_bounds(
    bounds: np.ndarray, direction: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """The bounds on two children's weights: (side, least or greatest, nodes).

    Children inherit their parent's `bounds`, (2, nodes). After a split with a monotone `direction`,
    their ranges meet halfway between their weights, `left` and `right`.
    """
    middle = (left + right) * 0.5
    low, high = bounds
    rises, falls = direction > 0, direction < 0
    return np.array(
        [
            [np.where(falls, middle, low), np.where(rises, middle, high)],
            [np.where(rises, middle, low), np.where(falls, middle, high)],
        ]
    )


def clip(weight: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Clip `weight` to its bounds. The result is never -0."""
    # Adding zero turns -0 into 0, since devices differ on which of them is the smaller.
    return np.minimum(np.maximum(weight, bounds[0]), bounds[1]) + 0


def _shrink(gradient: np.ndarray, rules: Regularisation) -> np.ndarray:
    """Move towards zero by `reg_alpha`."""
    return gradient - np.minimum(np.maximum(gradient, -rules.reg_alpha), rules.reg_alpha)
