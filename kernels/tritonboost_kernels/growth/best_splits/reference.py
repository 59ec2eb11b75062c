"""NumPy reference for choosing splits from histograms in the layout of the plain functions."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.growth.scan.reference import scan_histograms
from tritonboost_kernels.records import (
    MISSING_BIN,
    Array,
    Bins,
    Constraints,
    Level,
    Nodes,
    Regularisation,
)


class Splits(NamedTuple):
    """The result of `best_splits`. Where no split gains anything, every field is 0."""

    feature: Array  # int32 (nodes,)
    boundary: Array  # int32 (nodes,): the bins below it go left
    missing_left: Array  # bool (nodes,): whether bin 255 goes left too
    gain: Array  # float32 (nodes,)
    left_sums: Array  # int64 (nodes, 2): the left child's gradient and hessian


def choose_splits(
    histograms: np.ndarray,
    reg_lambda: float,
    reg_alpha: float,
    min_child_weight: float,
    has_missing: np.ndarray | None,
    n_cuts: np.ndarray | None,
    splits: Splits,
    fault: np.ndarray | None,
) -> None:
    """Fill `splits` with each node's best split, as a fit's `scan_histograms` finds it.

    - `histograms`: int64 (nodes, features, 256, 2).
    - `reg_lambda`, `reg_alpha`, `min_child_weight`: in the histograms' units.
    - `has_missing`: bool (features,), or None if no feature has missing values.
    - `n_cuts`: integers (features,) from 0 to 255, or None to try every boundary.
    - `fault`: for `n_cuts`, and None without them; see `common.faults`.
    """
    n_nodes, n_features = histograms.shape[:2]
    missing = np.zeros(n_features, np.int32) if has_missing is None else has_missing.astype(int)
    limits = np.minimum(MISSING_BIN - missing, MISSING_BIN if n_cuts is None else n_cuts)
    node, best = np.arange(n_nodes)[None], np.zeros((1, n_nodes), np.int64)
    nodes = Nodes._make([None] * len(Nodes._fields))
    left_sums = np.zeros((1, n_nodes, n_features, 2), np.int64)
    scan_histograms(
        np.moveaxis(histograms, 1, 3)[:, None], Bins(None, None, limits, missing),
        Level([n_nodes], node, node, np.full_like(node, -1)),
        Regularisation([reg_lambda], [reg_alpha], [min_child_weight], [np.inf], [0], [0]),
        Constraints(None, None), nodes._replace(best=best, sums=histograms[None, :, 0].sum(axis=2)),
        left_sums, None, max_open=n_nodes, n_kept=0,
    )  # fmt: skip
    gain, split = decode_candidate(best[0])
    splits.feature[:], splits.missing_left[:], splits.boundary[:] = decode_split(split * (gain > 0))
    splits.gain[:] = gain
    splits.left_sums[:] = left_sums[0, node[0], splits.feature] * (gain > 0)[:, None]
