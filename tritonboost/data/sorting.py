"""From a table to the sorted columns of the exact method, once for a fit."""

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.table import Table, row_blocks
from tritonboost_kernels.records import MAX_TILES, TILE, Layout, SortedColumns, SortedTable

_LEAST_BLOCKS = 16  # a sort needs some 40 bytes a cell, more than the whole fit may


def count_tiles(table: Table) -> np.ndarray:
    """How many tiles each column's present values fill. Raises if there are too many in all."""
    n_tiles = np.maximum(-(-table.n_present // TILE), 1)
    if n_tiles.sum() > MAX_TILES:
        raise ValueError(
            f"tree_method='exact' takes at most {MAX_TILES * TILE:,} values, with each column's "
            f"rounded up to a multiple of {TILE:,}. X has {n_tiles.sum() * TILE:,}. Use 'hist'."
        )
    return n_tiles


def sort_table(table: Table, n_outputs: int, backend: Backend) -> SortedTable:
    """Put the table on the device by column, with each column's present rows in order of value."""
    (n_rows, n_features), lengths, n_tiles = table.values.shape, table.n_present, count_tiles(table)
    start = np.cumsum([0, *lengths])
    rows = backend.zeros(max(start[-1], 1), np.int32)
    values = backend.zeros((n_features, n_rows), np.float32)
    tries_right = backend.zeros(n_features, np.int32)
    for block in row_blocks(n_features, n_rows, start[-1] // n_rows // _LEAST_BLOCKS):
        values[block] = backend.upload(table.values[:, block]).T
        in_order = backend.sort_columns(values[block].T)
        for feature, own_values, own_rows in zip(range(n_features)[block], *in_order, strict=True):
            rows[start[feature] : start[feature + 1]] = own_rows[: lengths[feature]]
            if 1 < lengths[feature] < n_rows:
                tries_right[feature] = own_values[0] < own_values[lengths[feature] - 1]

    fields = start, np.cumsum([0, *n_tiles]), np.repeat(np.arange(n_features), n_tiles)
    starts, first_tile, features = (backend.upload(each.astype(np.int32)) for each in fields)
    return SortedTable(
        Layout(values, starts, first_tile, features, tries_right),
        SortedColumns(rows, backend.upload(lengths.astype(np.int32))),
        backend.zeros((n_outputs, n_rows), np.int32),
    )
