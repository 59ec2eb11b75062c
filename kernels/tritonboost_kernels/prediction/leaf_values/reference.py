"""NumPy reference for adding up leaves that hold a value for each output."""

import numpy as np


def add_leaf_values(
    leaves: np.ndarray, roots: np.ndarray, value: np.ndarray, totals: np.ndarray
) -> None:
    """Add the values of each row's leaves to its totals, tree by tree.

    - `leaves`: int32 (rows, trees), from `find_leaves`.
    - `roots`: int64 (trees,), each of those trees' first node.
    - `value`: float64 (nodes, outputs).
    - `totals`: (rows, outputs). Values are rounded to its type: float64 for a prediction, and
      float32 for margins as training has them.
    """
    for root, reached in zip(roots, leaves.T, strict=True):
        totals += value[root + reached].astype(totals.dtype)
