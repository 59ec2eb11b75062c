"""NumPy reference for regrouping each sorted column by node."""

import numpy as np

from tritonboost_kernels.exact.entries.reference import each_column
from tritonboost_kernels.records import Layout, SortedColumns, TileRuns


def regroup_columns(
    layout: Layout, columns: SortedColumns, runs: TileRuns, regrouped: SortedColumns
) -> None:
    """Stably partition each sorted column by the side that its rows took.

    Entries that go left come before those that go right, and the finished are dropped. Nothing else
    changes order, so each child's entries are together and sorted, as its parent's were. This is
    one pass of a radix sort on the path from the root.

    - `layout`, `columns`: the sorted columns before the move.
    - `runs`: from `scan_gradients`.
    - `regrouped`: its `row` is written. Its `lengths` come from `scan_gradients`.
    """
    for _, column in each_column(layout, columns):
        side = runs.sides[column]
        moved = np.concatenate([np.flatnonzero(side == 0), np.flatnonzero(side == 1)])
        target = slice(column.start, column.start + len(moved))
        regrouped.row[target] = columns.row[column][moved]
