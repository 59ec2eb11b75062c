"""How much the trees rely on each feature."""

import numpy as np

from tritonboost.model.trees import Trees

# "weight" is XGBoost's name for the count.
IMPORTANCE_TYPES = ("gain", "cover", "count", "total_gain", "total_cover", "weight")


def feature_importances(trees: Trees, n_features: int, kind: str) -> np.ndarray:
    is_split = trees.left > 0
    feature = trees.feature[is_split]
    count = np.bincount(feature, minlength=n_features).astype(np.float64)
    if kind in ("count", "weight"):
        return count
    amounts = trees.gain if kind.endswith("gain") else trees.cover
    total = np.bincount(feature, amounts[is_split], n_features).astype(np.float64)
    return total if kind.startswith("total") else total / np.maximum(count, 1)
