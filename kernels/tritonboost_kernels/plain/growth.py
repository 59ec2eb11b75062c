"""From histograms to splits, and from splits to the rows of the children."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.growth.best_splits.reference import Splits
from tritonboost_kernels.plain.arrays import Arrays, plain
from tritonboost_kernels.plain.layouts import read_penalties
from tritonboost_kernels.records import MISSING_BIN, N_BINS, Array


class Partition(NamedTuple):
    """The result of `partition`. Node s has the children 2s and 2s + 1."""

    rows: Array  # int64: each child's rows together, in no particular order
    offsets: Array  # int64 (2 * nodes + 1,): child c has `rows[offsets[c]:offsets[c + 1]]`


@plain
def best_splits(
    histograms: Any,
    reg_lambda: float = 0.0,
    reg_alpha: float = 0.0,
    min_child_weight: float = 1.0,
    has_missing: Any = None,
    n_cuts: Any = None,
) -> Splits:
    """Find each node's split of the greatest gain, as XGBoost's `hist` does, ties included.

    - `histograms`: integers (nodes, features, 256, 2), as from `histogram`. All features of a node
      must have the same totals.
    - `reg_lambda`, `reg_alpha`, `min_child_weight`: XGBoost's, in the histograms' own units, as is
      the gain. A child always needs a hessian of 1.
    - `has_missing`: bool (features,), whether bin 255 holds missing values. They are then tried on
      both sides. By default no feature has any.
    - `n_cuts`: integers (features,), the highest boundary to try. By default all are tried.
    """
    on = Arrays(histograms)
    histograms = on.integers("histograms", histograms, ["nodes", "features", N_BINS, 2])
    n_nodes, n_features = histograms.shape[:2]
    penalties = read_penalties(reg_lambda, reg_alpha, min_child_weight)
    has_missing, fault = on.flags("has_missing", has_missing, n_features), None
    if n_cuts is None:
        on.settle()
    else:
        n_cuts = on.indices("n_cuts", n_cuts, [n_features])
        fault = on.watch(lambda: on.expect("n_cuts", n_cuts, 0, MISSING_BIN))
    splits = Splits(
        on.empty(n_nodes, np.int32), on.empty(n_nodes, np.int32), on.empty(n_nodes, np.bool_),
        on.empty(n_nodes, np.float32), on.empty((n_nodes, 2), np.int64),
    )  # fmt: skip
    histograms = on.cast(histograms, np.int64)
    on.ops.choose_splits(histograms, *penalties, has_missing, n_cuts, splits, fault)
    if fault is not None:
        on.confirm()
    return splits


@plain
def partition(
    bins: Any,
    feature: Any,
    boundary: Any,
    missing_left: Any = None,
    rows: Any = None,
    offsets: Any = None,
) -> Partition:
    """Divide each node's rows between its two children. The result can be divided in its turn.

    - `bins`: uint8 (rows, features). A column-major table is read faster.
    - `feature`, `boundary`, `missing_left`: each node's split, (nodes,), as from `best_splits`.
    - `rows`: row numbers, at most as many as `bins` has rows. By default, all in order.
    - `offsets`: node s has `rows[offsets[s]:offsets[s + 1]]`. By default there is one node.
    """
    on = Arrays(bins)
    bins = on.bins(bins)
    n_rows, n_features = bins.shape
    rows = None if rows is None else on.indices("rows", rows, ["rows"])
    if (n_listed := n_rows if rows is None else rows.shape[0]) > n_rows:
        raise ValueError(f"rows has {n_listed} numbers, but bins has only {n_rows} rows.")
    if offsets is None:
        offsets = on.arange(2, np.int64) * n_listed
    offsets = on.indices("offsets", offsets, ["segments + 1"])
    if (n_nodes := offsets.shape[0] - 1) < 1:
        on.expect_offsets(offsets, n_listed)
        on.settle()
    feature = on.indices("feature", feature, [n_nodes])
    boundary = on.indices("boundary", boundary, [n_nodes])
    missing_left = on.flags("missing_left", missing_left, n_nodes)

    def expect() -> None:
        if rows is not None:
            on.expect("rows", rows, 0, n_rows - 1)
        on.expect_offsets(offsets, n_listed)
        on.expect("feature", feature, 0, n_features - 1)
        on.expect("boundary", boundary, 0, MISSING_BIN)

    children = Partition(on.empty(n_listed, np.int64), on.zeros(2 * n_nodes + 1, np.int64))
    if n_nodes:
        fault = on.watch(expect)
        on.ops.divide_rows(bins, feature, boundary, missing_left, rows, offsets, *children, fault)
        on.confirm()
    return children
