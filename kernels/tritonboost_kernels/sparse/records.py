"""The arrays of a sparse table.

An *entry* is a stored value. All the values that a column leaves out are alike, so they share one
bin, its *absent* bin: that of zero, or `MISSING_BIN`.

A column with n cuts has n + 2 *cells*: one for each of its bins from 0 to n, and a last one for its
missing values. So the cell of a bin is `min(bin, n + 1)`, counted from the column's first.
"""

from typing import NamedTuple

from tritonboost_kernels.records import Array


class SparseCuts(NamedTuple):
    """The cuts of all columns, end to end."""

    start: Array  # int32 (columns + 1,)
    value: Array  # float32 (cuts,), rising within a column, which has at most 255


class SparseRows(NamedTuple):
    """A binned table by row, as in the CSR format. Evaluation sets are kept so."""

    start: Array  # int64 (rows + 1,): each row's entries
    column: Array  # int32 (entries,), rising within a row
    bin: Array  # uint8 (entries,)
    absent: Array  # uint8 (columns,)
    # int32 (trees, features): the column that each tree reads for a feature. If there is only one
    # row, all trees share it.
    columns: Array


class SparseColumns(NamedTuple):
    """A binned table as the rows in each cell, column after column. Trees grow on this.

    The cell of a column's absent bin lists no rows: it has all those that the others lack.
    """

    first_cell: Array  # int32 (columns + 1,)
    start: Array  # int64 (cells + 1,): each cell's entries
    row: Array  # int32 (entries,), in any order within a cell
    absent: Array  # uint8 (columns,)
    columns: Array  # as in `SparseRows`

    def of_trees(self, trees: slice) -> "SparseColumns":
        """The same table with `columns` cut to `trees`, for an op that is given just those."""
        return self if len(self.columns) == 1 else self._replace(columns=self.columns[trees])


class LongCells(NamedTuple):
    """The cells that have too many entries for one GPU program, and scratch for their sums.

    They are cut into *pieces*, which are summed side by side before the columns are scanned.
    """

    slot: Array  # int32 (cells,): the cell's place in `sums`, or -1 if it is short
    piece_slot: Array  # int32 (pieces,)
    piece_start: Array  # int64 (pieces,): its entries
    piece_stop: Array
    sums: Array  # int64 (trees, slots, 2, open nodes)


class LevelSplits(NamedTuple):
    """Where a scan chooses the one split that a level of a symmetric tree shares."""

    best: Array  # int64 (trees,): the candidate with the highest total gain, or 0
    totals: Array  # float64 (trees, missing left, cells): scratch


class SparseFloats(NamedTuple):
    """Rows to predict for, in the CSR format."""

    start: Array  # int64 (rows + 1,)
    column: Array  # int32 (entries,), rising within a row
    value: Array  # float32 (entries,)
    absent: Array  # float32 (columns,): the value of each column where a row stores none


class FloatTrees(NamedTuple):
    """A model's trees end to end, with thresholds that sparse rows are compared with unbinned.

    A row goes right if its value is at least the threshold, or is missing and those go right. A
    leaf is its own left child, and sends nothing right.
    """

    roots: Array  # int64 (trees + 1,): each tree's first node, then the number of nodes
    depth: Array  # int32 (trees,)
    # int32 (nodes, 4): the left child counted from the root, the column, the bits of the float32
    # threshold, and 1 if missing values go right.
    nodes: Array
    value: Array  # float64 (nodes,): what a leaf adds to the margin
