"""Whether trees send a missing value the way of zero.

An absent entry of a sparse matrix is zero to us and missing to XGBoost, so an export scores such a
matrix as we do only if every split sends the two the same way.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritonboost.data.columns import Columns
from tritonboost.model.trees import Trees


def with_missing_as_zero(trees: Trees, columns: Columns, chosen: Sequence[int]) -> Trees:
    """The same trees, except that splits on the `chosen` columns send NaN where they send 0."""
    is_chosen = (trees.left > 0) & np.isin(trees.feature, chosen)
    sides = np.where(is_chosen, _zero_goes_left(trees, columns), trees.default_left)
    return replace(trees, default_left=sides.astype(np.uint8))


def columns_parting_zero_and_missing(trees: Trees, columns: Columns) -> list[int]:
    """The user's columns in which some split sends NaN one way and 0 the other."""
    parts = (trees.left > 0) & (trees.default_left != _zero_goes_left(trees, columns))
    return np.unique(trees.feature[parts & (trees.feature < columns.count)]).tolist()


def zero_as_seen(columns: Columns, column: int) -> float:
    """What trees see for a 0 in this column: its rank, if the column has breaks."""
    breaks = (columns.breaks or {}).get(column)
    return 0.0 if breaks is None else breaks.rank(np.zeros(1, breaks.values.dtype)).item()


def _zero_goes_left(trees: Trees, columns: Columns) -> np.ndarray:
    """bool (nodes,)."""
    features, places = np.unique(trees.feature, return_inverse=True)
    zeros = np.array([zero_as_seen(columns, each) for each in features.tolist()])
    return zeros[places] < trees.threshold
