"""True states of exact growth, for cases: a small grower that runs the references in order."""

from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, reach
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.growth.samples import Pool, Steps, last_depth
from tritonboost_kernels.records import TILE, Layout, SortedColumns, TileRuns

# A column of two tiles, and some short ones with everything that a column can hold.
CHECKED = (
    Case(rows=TILE + 1, features=1, nodes=2),
    Case(rows=90, features=2, nodes=4, skew=0.3, missing=True, high=True, constrained=True),
)


def exact_call(name: str, size: Size, **options: Any) -> Call:
    """The call of an op at the level with `size.nodes` nodes. The options are those of `grow`."""
    is_once = name in ("prune_tree", "settle_rows")
    return reach(name, grow(size, **options), skip=0 if is_once else last_depth(size))


def grow(
    size: Size, *, high: bool = False, missing: bool = False, constrained: bool = False
) -> Steps:
    """The calls that grow and prune one tree. The options are those of growth by histograms."""
    table, pool = make_features(size, missing).T, Pool(size, 1, "by row", high, constrained)
    layout, columns = _sort_columns(table)
    nodes, level, gradients, capacity = pool.nodes, pool.level, pool.gradients, pool.nodes.left.size
    n_runs = 2 * len(layout.feature)
    node, sums = np.zeros((2, 2, n_runs), np.int32), np.zeros((2, 2, n_runs, 2), np.int64)
    runs = TileRuns(
        np.zeros(len(columns.row), np.uint8), np.zeros(n_runs, np.int32),
        np.zeros(n_runs, np.int32), node[0], sums[0], node[1], sums[1],
        np.zeros((n_runs, 2, 2), np.int64),
    )  # fmt: skip
    winners, thresholds = np.zeros(capacity, np.int64), np.zeros(capacity, np.float32)

    yield from pool.plant(table)
    for depth in range(pool.depth + 1):
        regrouped = SortedColumns(*map(np.zeros_like, columns))
        yield "scan_gradients", Call(
            layout, columns, gradients, level, nodes, runs, regrouped.lengths
        )  # fmt: skip
        yield "regroup_columns", Call(layout, columns, runs, regrouped)
        columns = regrouped
        scanned = layout, columns, runs, gradients, level
        yield "find_best_splits", Call(*scanned, pool.rules, pool.constraints, nodes, winners)
        yield "read_splits", Call(*scanned, winners, nodes, thresholds, max_open=1 << depth)
        yield from pool.split(None, "depthwise", depth)
        yield "reassign_rows", Call(
            layout.by_column, nodes, thresholds, pool.to_partition.size, gradients.entries, level
        )  # fmt: skip

    # Just above the gain of the last split, whose children are leaves.
    last = nodes.best[0, nodes.parent[0, 2 * nodes.n_splits[0]]]
    pool.rules.gamma[:] = 1.01 * np.int32(last >> 32).view(np.float32)
    yield "prune_tree", Call(pool.rules, nodes)
    yield "settle_rows", Call(nodes, gradients.entries, np.full(size.rows, -1, np.int32))


def _sort_columns(table: np.ndarray) -> tuple[Layout, SortedColumns]:
    """`table` is float32 (features, rows)."""
    lengths = (~np.isnan(table)).sum(axis=1)
    rows = [np.argsort(column)[:length] for column, length in zip(table, lengths, strict=True)]
    values = [column[own] for column, own in zip(table, rows, strict=True)]
    n_tiles = np.maximum(-(-lengths // TILE), 1)
    tries_right = [1 < len(own) < table.shape[1] and own[0] < own[-1] for own in values]
    features = np.repeat(np.arange(len(table)), n_tiles)
    fields = np.cumsum([0, *lengths]), np.cumsum([0, *n_tiles]), features, tries_right
    layout = Layout(table.copy(), *(np.array(field, np.int32) for field in fields))
    return layout, SortedColumns(np.concatenate(rows, dtype=np.int32), lengths.astype(np.int32))
