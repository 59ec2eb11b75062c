"""Random sparse tables, and true states of growth on them, for cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Size, reach
from tritonboost_kernels.growth.samples import Pool, Steps, last_depth
from tritonboost_kernels.records import MISSING_BIN
from tritonboost_kernels.sparse.columns.reference import find_long_cells, number_cells
from tritonboost_kernels.sparse.group_entries.reference import group_entries
from tritonboost_kernels.sparse.records import LevelSplits, SparseColumns, SparseCuts, SparseRows


def make_cuts(n_columns: int, counts: Sequence[int]) -> SparseCuts:
    """Cuts from -2 to 2. The columns take their numbers of cuts from `counts` in turn."""
    sizes = np.resize(counts, n_columns)
    value = np.concatenate([np.linspace(-2, 2, size, dtype=np.float32) for size in sizes])
    return SparseCuts(np.cumsum([0, *sizes], dtype=np.int32), value)


def make_rows(size: Size, share: float, trees: int = 1) -> tuple[SparseRows, np.ndarray]:
    """A table that stores a `share` of its cells, and its `first_cell`.

    The columns' absent bins are in turn a middle one, the missing one and the lowest. Each of
    several `trees` reads the columns in an order of its own.
    """
    rng, cuts = size.rng(), make_cuts(size.features, (3, 2, 2))
    row, column = np.nonzero(rng.random((size.rows, size.features), np.float32) < share)
    n_cuts = np.diff(cuts.start)[column]
    bins = np.where(rng.random(len(row)) < size.skew, 2, rng.integers(0, n_cuts + 2))
    bins = np.where(bins > n_cuts, MISSING_BIN, bins).astype(np.uint8)
    absent = np.resize(np.array([1, MISSING_BIN, 0], np.uint8), size.features)
    columns = (np.arange(size.features) + np.arange(trees)[:, None]) % size.features
    start = np.searchsorted(row, np.arange(size.rows + 1))
    table = SparseRows(start, column.astype(np.int32), bins, absent, columns.astype(np.int32))
    return table, number_cells(cuts)


def group_rows(table: SparseRows, first_cell: np.ndarray) -> SparseColumns:
    """The same table by column."""
    start = np.zeros(first_cell[-1] + 1, np.int64)
    group_entries(table, first_cell, start[1:], np.zeros(0, np.int32))
    start = np.cumsum(start)
    group_entries(table, first_cell, start[:-1].copy(), rows := np.zeros(start[-1], np.int32))
    return SparseColumns(first_cell, start, rows, table.absent, table.columns)


def growth_call(name: str, size: Size, **options: Any) -> Call:
    """The call of an op at the level with `size.nodes` nodes. The options are those of `grow`."""
    return reach(name, grow(size, **options), skip=last_depth(size))


def grow(
    size: Size, *, share: float = 0.1, trees: int = 1, high: bool = False, symmetric: bool = False
) -> Steps:
    """The calls that grow `trees` side by side on sparse columns. Each must run before the next.

    `high` is the precision. Symmetric trees get monotone constraints and every penalty, and others
    may use only two thirds of the features in each node.
    """
    by_row, first_cell = make_rows(size, share, trees)
    table, pool = group_rows(by_row, first_cell), Pool(size, trees, "sifted", high, symmetric)
    nodes, level, constraints, max_open = pool.nodes, pool.level, pool.constraints, 1 << pool.depth
    long_cells, n_slots = find_long_cells(table.start, max_open)
    long_cells = long_cells._replace(sums=np.zeros((trees, n_slots, 2, max_open), np.int64))
    row_nodes, shared = np.zeros((trees, size.rows), np.int32), None
    if symmetric:
        shared = LevelSplits(np.zeros(trees, np.int64), np.zeros((trees, 2, first_cell[-1])))
    else:
        places = np.indices((trees, max_open, size.features)).sum(axis=0)
        constraints = constraints._replace(allowed=(places % 3 < 2).astype(np.uint8))
    scanned = table, pool.gradients, row_nodes, level, pool.rules
    stray_sums = np.zeros((trees, max_open, 2), np.int64)

    leading = np.repeat(by_row.absent[:8, None], size.rows, axis=1)
    row, is_leading = np.repeat(np.arange(size.rows), np.diff(by_row.start)), by_row.column < 8
    leading[by_row.column[is_leading], row[is_leading]] = by_row.bin[is_leading]
    yield from pool.plant(leading)
    for depth in range(pool.depth + 1):
        n_open = 1 << depth
        yield "scan_columns", Call(
            *scanned, constraints, nodes, long_cells, shared, max_open=n_open
        )  # fmt: skip
        yield "sum_left_children", Call(
            *scanned, constraints.monotone, nodes, shared and shared.best, stray_sums,
            max_open=n_open,
        )  # fmt: skip
        yield from pool.split(None, "symmetric" if symmetric else "depthwise", depth)
        yield "move_rows", Call(table, nodes, pool.to_partition, row_nodes, max_parents=n_open)
        yield "open_children", Call(
            pool.to_partition, pool.child_sizes, None, size.rows, nodes, level, pool.to_build,
            parents=range(n_open), first_slot=0, subtract=True,
        )  # fmt: skip
