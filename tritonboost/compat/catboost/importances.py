"""CatBoost's `PredictionValuesChange`: how far the splits on each column move the predictions."""

from dataclasses import replace

import numpy as np

from tritonboost.model.ensemble import Ensemble, share_among_columns
from tritonboost.model.trees import Trees


def prediction_values_change(ensemble: Ensemble, leaf_weights: np.ndarray) -> np.ndarray:
    """float64 (columns,), which sum to 100. `leaf_weights` has an entry for every node.

    A split counts the weighted squared distances of its two sides' values from their mean.
    """
    if ensemble.trees.has_vector_leaves:
        by_tree = np.split(leaf_weights, ensemble.trees.roots[1:-1])
        leaf_weights = np.concatenate([np.tile(each, len(ensemble.bias)) for each in by_tree])
        ensemble = replace(ensemble, trees=ensemble.trees.with_scalar_leaves())
    trees, read = ensemble.trees, ensemble.columns_read()
    changes = _of_subtrees(trees, leaf_weights)
    for tree in np.flatnonzero(ensemble.forest.is_symmetric):
        # Every level divides all the leaves into pairs that differ only in its answer.
        root, depth = trees.roots[tree], int(ensemble.forest.depth[tree])
        leaves = slice(root + 2**depth - 1, root + 2 ** (depth + 1) - 1)
        changes[root : leaves.stop] = 0
        for level in range(depth):
            values, weights = (
                each[leaves].reshape(2**level, 2, -1).swapaxes(0, 1)
                for each in (trees.value, leaf_weights)
            )
            changes[root + 2**level - 1] = _spread(values, weights).sum()
    by_feature = np.bincount(trees.feature, changes, len(read))
    by_column = by_feature @ share_among_columns(read, ensemble.columns.count)
    return 100 * by_column / (by_column.sum() or 1)


def _of_subtrees(trees: Trees, leaf_weights: np.ndarray) -> np.ndarray:
    """Each node's change, where the value of a side is the weighted mean of its leaves."""
    values, weights, changes = trees.value.copy(), leaf_weights.copy(), np.zeros(len(trees.left))
    left = np.repeat(trees.roots[:-1], trees.sizes) + trees.left
    for depth in reversed(range(trees.depths.max(initial=0))):
        nodes = np.flatnonzero((trees.depths == depth) & (trees.left > 0))
        sides = np.stack([left[nodes], left[nodes] + 1])
        changes[nodes] = _spread(values[sides], weights[sides])
        weights[nodes] = weights[sides].sum(axis=0)
        totals = (values[sides] * weights[sides]).sum(axis=0)
        values[nodes] = totals / np.where(weights[nodes] > 0, weights[nodes], 1)
    return changes


def _spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of pairs along the first axis: the weighted sum of squares around each pair's mean."""
    total = weights.sum(axis=0)
    return weights.prod(axis=0) / np.where(total > 0, total, 1) * (values[0] - values[1]) ** 2
