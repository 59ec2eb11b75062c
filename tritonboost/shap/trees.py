"""A model of numeric columns as the dictionary of trees that shap's own TreeSHAP reads."""

from typing import Any

import numpy as np

from tritonboost.data.table import Source
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees

# shap divides by a node's weight, so a leaf that no training row reached needs a little.
_LEAST_SHARE = 1e-12
_LOSSES = {"squared_error": "squared_error", "logloss": "binary_crossentropy"}


def describe_trees(ensemble: Ensemble) -> dict[str, Any]:
    """The default rounds, for `shap.TreeExplainer`. Its X must come from `read_numbers`."""
    n_outputs, per_round = len(ensemble.bias), ensemble.trees_per_round
    trees = [
        _describe_tree(ensemble.trees.between(index, index + 1), index % n_outputs, n_outputs)
        for index in range(len(ensemble.default_rounds) * per_round)
    ]
    return {
        "trees": trees,
        "base_offset": ensemble.bias.copy(),
        "objective": _LOSSES.get(ensemble.objective) if n_outputs == 1 else None,
        "tree_output": "log_odds" if ensemble.link == "sigmoid" else "raw_value",
    }


def read_numbers(X: Any, ensemble: Ensemble) -> np.ndarray:
    """X as the trees see it: float64 (rows, features), with ranks for times and wide numbers."""
    source = Source(X, ensemble.columns, None, ensemble.features.dialect)
    values = source.read(slice(0, source.shape[0])).values
    # No "at most" can stand for "below -inf", which sends only missing values left.
    return np.maximum(values, np.finfo(np.float32).min).astype(np.float64)


def _describe_tree(tree: Trees, output: int, n_outputs: int) -> dict[str, np.ndarray]:
    is_split = tree.left > 0
    values = np.zeros((len(is_split), n_outputs))
    values[~is_split, slice(None) if tree.has_vector_leaves else output] = tree.value[~is_split]
    with np.errstate(over="ignore"):  # shap's test is "at most", and ours "below"
        thresholds = np.nextafter(tree.threshold, np.float32("-inf"))
    return {
        "children_left": np.where(is_split, tree.left, -1),
        "children_right": np.where(is_split, tree.left + 1, -1),
        "children_default": np.where(is_split, tree.left + (tree.default_left == 0), -1),
        "features": np.where(is_split, tree.feature, -1),
        "thresholds": thresholds.astype(np.float64),
        "values": values,
        "node_sample_weight": _weigh_nodes(tree),
    }


def _weigh_nodes(tree: Trees) -> np.ndarray:
    """Each node's share of the root's cover. Two children without any halve their parent's."""
    weights, cover = np.ones(len(tree.left)), np.maximum(tree.cover, 0)
    for depth in range(tree.depths.max()):
        parents = np.flatnonzero((tree.depths == depth) & (tree.left > 0))
        children = tree.left[parents] + np.array([[0], [1]])
        both = cover[children].sum(axis=0)
        shares = np.divide(cover[children], both, np.full(children.shape, 0.5), where=both > 0)
        weights[children] = weights[parents] * np.maximum(shares, _LEAST_SHARE)
    return weights
