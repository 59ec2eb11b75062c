"""From histograms to splits, and from splits to the rows of the children."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split, encode_split, split_of
from tritonboost_kernels.plain.arrays import Arrays, plain
from tritonboost_kernels.plain.layouts import blank_nodes, list_segments, open_nodes, read_rules
from tritonboost_kernels.records import (
    MISSING_BIN,
    N_BINS,
    Array,
    Bins,
    Constraints,
    padded_width,
)


class Splits(NamedTuple):
    """The result of `best_splits`. Where no split gains anything, every field is 0."""

    feature: Array  # int32 (nodes,)
    boundary: Array  # int32 (nodes,): the bins below it go left
    missing_left: Array  # bool (nodes,): whether bin 255 goes left too
    gain: Array  # float32 (nodes,)
    left_sums: Array  # int64 (nodes, 2): the left child's gradient and hessian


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
    rules = read_rules(on, reg_lambda, reg_alpha, min_child_weight)
    has_missing = _read_flags(on, "has_missing", has_missing, n_features)
    most_cuts = MISSING_BIN - has_missing
    if n_cuts is not None:
        n_cuts = on.integers("n_cuts", n_cuts, [n_features])
        on.expect("n_cuts", n_cuts, 0, MISSING_BIN)
        most_cuts = on.xp.minimum(most_cuts, on.cast(n_cuts, np.int32))
    on.settle()

    slots = on.empty((n_nodes, 1, N_BINS, 2, padded_width(n_features)), np.int64)
    slots[:, 0, :, :, :n_features] = on.xp.moveaxis(histograms, 1, 3)
    nodes, numbers = blank_nodes(on, n_nodes), on.arange(n_nodes)
    nodes.sums[0] = slots[:, 0, :, :, 0].sum(1)
    left_sums = on.zeros((1, n_nodes, n_features, 2), np.int64)
    if n_nodes:
        on.ops.scan_histograms(
            slots, Bins(None, None, most_cuts, has_missing), open_nodes(on, numbers), rules,
            Constraints(None, None), nodes, left_sums, None, max_open=n_nodes, n_kept=0,
        )  # fmt: skip
    feature, missing_left, boundary, gain = unpack_candidates(on, nodes.best[0])
    own_sums = left_sums[0, numbers, feature] * (gain > 0)[:, None]
    return Splits(feature, boundary, missing_left, gain, own_sums)


def unpack_candidates(on: Arrays, best: Array) -> tuple[Array, Array, Array, Array]:
    """The feature, default direction, boundary and gain in `Nodes.best`, or zeros."""
    feature, missing_left, boundary = decode_split(on.cast(split_of(best) * (best > 0), np.int32))
    return feature, missing_left > 0, boundary, on.view(on.cast(best >> 32, np.int32), np.float32)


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

    - `bins`: uint8 (rows, features). The op reads columns, so a column-major table saves a copy.
    - `feature`, `boundary`, `missing_left`: each node's split, (nodes,), as from `best_splits`.
    - `rows`: row numbers, at most as many as `bins` has rows. By default, all in order.
    - `offsets`: node s has `rows[offsets[s]:offsets[s + 1]]`. By default there is one node.
    """
    on = Arrays(bins)
    bins = on.bins(bins)
    n_rows, n_features = bins.shape
    entries = on.empty((1, 2 * n_rows), np.int64)
    if rows is None:
        rows = on.arange(n_rows)
    else:
        on.expect("rows", rows := on.integers("rows", rows, ["rows"]), 0, n_rows - 1)
    if (n_listed := len(rows)) > n_rows:
        raise ValueError(f"rows has {n_listed} numbers, but bins has only {n_rows} rows.")
    offsets = on.arange(2) * n_listed if offsets is None else on.offsets(offsets, n_listed)[0]
    n_nodes = len(offsets) - 1
    on.expect("feature", feature := on.integers("feature", feature, [n_nodes]), 0, n_features - 1)
    on.expect("boundary", boundary := on.integers("boundary", boundary, [n_nodes]), 0, MISSING_BIN)
    missing_left = _read_flags(on, "missing_left", missing_left, n_nodes)
    on.settle()

    columns, feature = bins.T, on.cast(feature, np.int32)
    is_by_column = columns.flags.c_contiguous if on.device is None else columns.is_contiguous()
    if n_nodes < n_features and not is_by_column:  # only the columns in use are copied
        columns, feature = columns[feature], on.arange(n_nodes)
    split = encode_split(feature, missing_left, on.cast(boundary, np.int32))
    entries[0, :n_listed], child_sizes = rows, on.zeros((1, n_nodes, 2), np.int32)
    if n_listed:
        on.ops.partition_rows(
            Bins(bins, on.cast(columns, np.uint8), on.empty(len(columns), np.int32), None),
            blank_nodes(on, n_nodes)._replace(split=split[None]), list_segments(on, offsets),
            entries, child_sizes, max_segments=n_nodes,
        )  # fmt: skip
    child_offsets = on.zeros(2 * n_nodes + 1, np.int64)
    child_offsets[1:] = child_sizes.reshape(-1).cumsum(0)
    return Partition(entries[0, n_rows : n_rows + n_listed], child_offsets)


def _read_flags(on: Arrays, name: str, given: Any, length: int) -> Array:
    """int32 (length,): 1 where `given` is not 0, and all 0 for None."""
    if given is None:
        return on.zeros(length, np.int32)
    return on.cast(on.integers(name, given, [length]) != 0, np.int32)
