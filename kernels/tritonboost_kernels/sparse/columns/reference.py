"""NumPy reference for reading sparse columns."""

from collections.abc import Callable

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split, goes_left
from tritonboost_kernels.records import MISSING_BIN, Gradients
from tritonboost_kernels.sparse.records import LongCells, SparseColumns, SparseCuts

_SHORTEST_LONG_CELL = 128
_PIECE_ENTRIES = 512


def number_cells(cuts: SparseCuts) -> np.ndarray:
    """`SparseColumns.first_cell`, for a table under these cuts."""
    return cuts.start + 2 * np.arange(len(cuts.start), dtype=np.int32)


def find_long_cells(start: np.ndarray, max_open: int) -> tuple[LongCells, int]:
    """From `SparseColumns.start`, the long cells without their `sums`, and the number of slots.

    The more nodes are open, the longer a cell must be: `sums` takes at most 4 bytes an entry.
    """
    sizes = np.diff(start)
    cell = np.flatnonzero(sizes >= max(_SHORTEST_LONG_CELL, 4 * max_open))
    slot = np.full(len(sizes), -1, np.int32)
    slot[cell] = np.arange(len(cell))
    n_pieces = -(-sizes[cell] // _PIECE_ENTRIES)
    own = np.repeat(cell, n_pieces)
    rank = np.arange(len(own)) - np.repeat(np.cumsum(n_pieces) - n_pieces, n_pieces)
    first = start[own] + rank * _PIECE_ENTRIES
    stop = np.minimum(first + _PIECE_ENTRIES, start[own + 1])
    return LongCells(slot, slot[own], first, stop, None), len(cell)


def columns_of(columns: np.ndarray, tree: int) -> np.ndarray:
    """The column that a tree reads for each feature. `columns` is that of a table."""
    return columns[tree % len(columns)]


def find_strays(table: SparseColumns, tree: int, split: int) -> tuple[np.ndarray, bool]:
    """The rows of a split's strays, and whether it sends the absent values left."""
    column = columns_of(table.columns, tree)[decode_split(split)[0]]
    start = table.start[table.first_cell[column] : table.first_cell[column + 1] + 1]
    bins = np.repeat([*range(len(start) - 2), MISSING_BIN], np.diff(start))
    is_left = bool(goes_left(table.absent[column].astype(int), split))
    return table.row[start[0] : start[-1]][goes_left(bins, split) != is_left], is_left


def read_pairs(gradients: Gradients, tree: int, rows: np.ndarray) -> np.ndarray:
    """The fixed-point gradients and hessians of some rows, as int64 (rows, 2)."""
    if gradients.wide is not None:
        return gradients.wide[tree, rows]
    assert gradients.pairs is not None
    pairs = gradients.pairs[tree, rows]
    return np.stack([pairs >> 16, pairs << 16 >> 16], axis=1).astype(np.int64)


def look_up(
    start: np.ndarray, column: np.ndarray, value: np.ndarray, absent: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """For a table by row: a function from a column for each row to the rows' values there."""
    row_keys = np.arange(len(start) - 1, dtype=np.int64) << 32
    keys = np.append(np.repeat(row_keys, np.diff(start)) | column, 1 << 62)
    padded = np.append(value, absent[:1])

    def read(wanted: np.ndarray) -> np.ndarray:
        entry = np.searchsorted(keys, row_keys | wanted)
        return np.where(keys[entry] == row_keys | wanted, padded[entry], absent[wanted])

    return read
