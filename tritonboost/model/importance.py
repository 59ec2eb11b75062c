"""How much the trees rely on each feature."""

import numpy as np

from tritonboost.model.ensemble import Ensemble, share_among_columns

# "weight" is XGBoost's name for the count.
IMPORTANCE_TYPES = ("gain", "cover", "count", "total_gain", "total_cover", "weight")


def feature_importances(ensemble: Ensemble, kind: str) -> np.ndarray:
    """Each input column's importance of one of the `IMPORTANCE_TYPES`: float64 (columns,).

    A split on a feature that is derived from several columns counts for them equally.
    """
    trees = ensemble.trees
    shares = share_among_columns(ensemble.columns_read(), ensemble.columns.count)
    is_split = trees.left > 0

    def total(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(trees.feature[is_split], amounts[is_split], shares.shape[0]) @ shares

    count = total(np.ones(len(is_split)))
    if kind in ("count", "weight"):
        return count
    amount = total(trees.gain if kind.endswith("gain") else trees.cover)
    return amount if kind.startswith("total") else amount / np.where(count > 0, count, 1)
