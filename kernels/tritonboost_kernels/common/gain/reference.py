"""The formulas work in the float type of their sums: float32 to score, float64 for leaves.

`bounds` holds the least and the greatest weight along its first axis.
"""

import numpy as np

from tritonboost_kernels.records import Nodes, Regularisation


def rules_of(rules: Regularisation, tree: int, dtype: type[np.floating]) -> Regularisation:
    """One tree's rules as scalars."""
    with np.errstate(over="ignore"):
        return Regularisation(*(dtype(rule[tree]) for rule in rules))


def newton_step(gradient: np.ndarray, hessian: np.ndarray, rules: Regularisation) -> np.ndarray:
    return -_shrink(gradient, rules) / (hessian + rules.reg_lambda)


def node_weight(sums: np.ndarray, rules: Regularisation, bounds: np.ndarray) -> np.ndarray:
    """The float64 weight of nodes with integer `sums`, (nodes, 2). A light node takes no step."""
    gradient, hessian = sums.T.astype(np.float64)
    with np.errstate(all="ignore"):
        is_heavy = hessian.astype(np.float32) >= np.float32(rules.min_child_weight)
        return clip(np.where(is_heavy, newton_step(gradient, hessian, rules), 0), bounds)


def weight_and_score(
    gradient: np.ndarray, hessian: np.ndarray, rules: Regularisation, bounds: np.ndarray | None
) -> tuple[np.ndarray | int, np.ndarray]:
    """The score is twice the fall in loss. Without bounds it needs no weight, and 0 is returned."""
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
    """The gain of splitting each `node` so that its left child has the sums `left`, (2, ...).

    It is 0 where a child is too light, or the weights go against a monotone `direction`.
    """
    rules = rules_of(rules, tree, np.float32)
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
    """(side, least or greatest, nodes): after a monotone split the children meet in the middle."""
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
    # Adding zero turns -0 into 0, since devices differ on which of them is the smaller.
    return np.minimum(np.maximum(weight, bounds[0]), bounds[1]) + 0


def _shrink(gradient: np.ndarray, rules: Regularisation) -> np.ndarray:
    """Move towards zero by `reg_alpha`."""
    return gradient - np.minimum(np.maximum(gradient, -rules.reg_alpha), rules.reg_alpha)
