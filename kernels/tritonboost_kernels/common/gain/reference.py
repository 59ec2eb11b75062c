"""Both formulas work in the float type of their sums: float32 to score, float64 for leaves."""

import numpy as np

from tritonboost_kernels.records import Rules


def rules_of(rules: Rules, tree: int, dtype: type[np.floating]) -> Rules:
    """One tree's rules as scalars."""
    return Rules(*(dtype(rule[tree]) for rule in rules))


def leaf_weight(gradient: np.ndarray, hessian: np.ndarray, rules: Rules) -> np.ndarray:
    """The regularised Newton step of a node with these sums."""
    weight = -_shrink(gradient, rules) / (hessian + rules.reg_lambda)
    return np.minimum(np.maximum(weight, -rules.max_delta_step), rules.max_delta_step)


def leaf_score(gradient: np.ndarray, hessian: np.ndarray, rules: Rules, clip: bool) -> np.ndarray:
    """Twice the fall in loss that `leaf_weight` brings. Without `clip` it has a closed form."""
    if not clip:
        shrunk = _shrink(gradient, rules)
        return shrunk * shrunk / (hessian + rules.reg_lambda)
    weight = leaf_weight(gradient, hessian, rules)
    linear = gradient * weight + rules.reg_alpha * np.abs(weight)
    return -(2 * linear + (hessian + rules.reg_lambda) * weight * weight)


def _shrink(gradient: np.ndarray, rules: Rules) -> np.ndarray:
    """Move towards zero by `reg_alpha`."""
    return gradient - np.minimum(np.maximum(gradient, -rules.reg_alpha), rules.reg_alpha)
