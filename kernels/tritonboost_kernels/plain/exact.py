"""The exact method: running sums by segment, and the best split among all of a node's values."""

import math
from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split, split_of
from tritonboost_kernels.plain.arrays import Arrays, plain
from tritonboost_kernels.plain.histograms import sum_by_bin
from tritonboost_kernels.plain.layouts import Rows, blank_nodes, open_nodes, read_rows, read_rules
from tritonboost_kernels.records import (
    MAX_TILES,
    TILE,
    Array,
    Constraints,
    Layout,
    SortedColumns,
    TileRuns,
)


class ExactSplits(NamedTuple):
    """The result of `split_to_node`. Where no split gains anything, every field is 0."""

    feature: Array  # int32 (nodes,)
    threshold: Array  # float32 (nodes,): the values below it go left
    missing_left: Array  # bool (nodes,): whether NaN goes left
    gain: Array  # float32 (nodes,)
    left_sums: Array  # int64 (nodes, 2): the left child's gradient and hessian


@plain
def segmented_scan(values: Any, offsets: Any) -> Array:
    """Inclusive running sums that start again in each segment: int64 (rows,).

    - `values`: integers (rows,). Sums of floats would depend on their order, so `quantize` those.
    - `offsets`: integers that rise from 0 to the number of rows. Segment s is
      `values[offsets[s]:offsets[s + 1]]`, and may be empty.
    """
    on = Arrays(values)
    values = on.indices("values", values, ["rows"])
    offsets, n_rows = on.indices("offsets", offsets, ["segments + 1"]), values.shape[0]
    running = on.empty(n_rows, np.int64)
    if n_rows and offsets.shape[0] > 1:
        on.ops.scan_segments(
            values, offsets, running, on.watch(lambda: on.expect_offsets(offsets, n_rows))
        )
        on.confirm()
    else:
        on.expect_offsets(offsets, n_rows)
        on.settle()
    return running


@plain
def split_to_node(
    features: Any,
    gradient: Any,
    hessian: Any,
    node: Any = None,
    n_nodes: int = 1,
    reg_lambda: float = 0.0,
    reg_alpha: float = 0.0,
    min_child_weight: float = 1.0,
) -> ExactSplits:
    """Give each node its best split among all its values, as XGBoost's `exact` does.

    It sorts the columns, scans the gradients along them, takes each node's argmax, and reads the
    split from that winning entry.

    - `features`: numbers (rows, features), read as float32. NaN is missing.
    - `gradient`, `hessian`, `node`, `n_nodes`: as for `histogram`.
    - `reg_lambda`, `reg_alpha`, `min_child_weight`: as for `best_splits`.
    """
    on = Arrays(features)
    features = on.floats("features", features, ["rows", "features"])
    n_rows, n_features = features.shape
    if n_features * -(-n_rows // TILE) > MAX_TILES:
        raise ValueError(f"features has {n_rows * n_features} values, too many for exact splits.")
    rules = read_rules(on, reg_lambda, reg_alpha, min_child_weight)
    rows = read_rows(on, n_rows, gradient, hessian, node, n_nodes)
    # Regrouping leaves even nodes where they are, so with those numbers it can be skipped.
    nodes, level = blank_nodes(on, 2 * rows.n_nodes), open_nodes(on, 2 * on.arange(rows.n_nodes))
    thresholds = on.zeros(2 * rows.n_nodes, np.float32)
    if n_rows:
        nodes.sums[0, ::2] = sum_by_bin(on, on.zeros((n_rows, 1), np.uint8), rows)[:, 0, 0]
        own = on.zeros(n_rows, np.int64) if rows.node is None else 2 * on.cast(rows.node, np.int64)
        gradients, (layout, columns) = rows.with_entries(on, own), _sort_columns(on, features, rows)
        runs, winners = _blank_runs(on, layout, columns), on.zeros(2 * rows.n_nodes, np.int64)
        # To the scans, a tree of only a root says that every node from 0 on is open.
        root, lengths = open_nodes(on, on.arange(1)), on.empty(n_features, np.int32)
        on.ops.scan_gradients(layout, columns, gradients, root, nodes, runs, lengths)
        scanned = layout, columns, runs, gradients
        on.ops.find_best_splits(*scanned, root, rules, Constraints(None, None), nodes, winners)
        on.ops.read_splits(*scanned, level, winners, nodes, thresholds, max_open=rows.n_nodes)
    best = nodes.best[0, ::2]
    feature, missing_left, _ = decode_split(on.cast(split_of(best) * (best > 0), np.int32))
    gain = on.view(on.cast(best >> 32, np.int32), np.float32)
    return ExactSplits(
        feature, on.cast(thresholds[::2], np.float32), missing_left > 0, gain,
        on.cast(nodes.left_sums[0, ::2], np.int64),
    )  # fmt: skip


def _sort_columns(on: Arrays, features: Array, rows: Rows) -> tuple[Layout, SortedColumns]:
    """Each column by node and then by value. Its missing values lie unused past its length."""
    (n_rows, n_features), n_tiles = features.shape, -(-len(features) // TILE)
    # A radix sort would put NaN with its sign bit set first, so all NaN become the same one.
    values = on.xp.nan_to_num(features.T, nan=math.nan, posinf=math.inf, neginf=-math.inf)
    value, row = on.sort(values := on.cast(values, np.float32))
    is_present = value == value
    lengths = is_present.sum(1)
    largest = on.take(value, (lengths - 1).clip(0)[:, None])[:, 0]
    tries_right = on.cast((lengths < n_rows) & (value[:, 0] < largest), np.int32)
    if rows.node is not None:
        _, order = on.sort(on.xp.where(is_present, on.cast(rows.node, np.int32)[row], rows.n_nodes))
        row = on.take(row, order)
    each, feature = on.arange(n_features + 1), on.arange(n_features * n_tiles) // n_tiles
    layout = Layout(values, each * n_rows, each * n_tiles, feature, tries_right)
    return layout, SortedColumns(on.cast(row, np.int32).reshape(-1), on.cast(lengths, np.int32))


def _blank_runs(on: Arrays, layout: Layout, columns: SortedColumns) -> TileRuns:
    n_runs = 2 * len(layout.feature)
    node, sums = on.zeros((2, 2, n_runs), np.int32), on.zeros((2, 2, n_runs, 2), np.int64)
    sides, (size, start) = on.empty(len(columns.row), np.uint8), on.zeros((2, n_runs), np.int32)
    ranges = on.zeros((n_runs, 2, 2), np.int64)
    return TileRuns(sides, size, start, node[0], sums[0], node[1], sums[1], ranges)
