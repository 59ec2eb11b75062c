"""From a table to the sorted columns of the exact method, once for a fit."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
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
    """Sort each column's present values with their rows, on the device."""
    (n_rows, n_features), lengths, n_tiles = table.values.shape, table.n_present, count_tiles(table)
    start = np.cumsum([0, *lengths])
    rows, values = (backend.zeros(max(start[-1], 1), kind) for kind in (np.int32, np.float32))
    for block in row_blocks(n_features, n_rows, start[-1] // n_rows // _LEAST_BLOCKS):
        in_order = backend.sort_columns(backend.upload(table.values[:, block]))
        for feature, own_values, own_rows in zip(range(n_features)[block], *in_order, strict=True):
            own = slice(start[feature], start[feature + 1])
            values[own], rows[own] = own_values[: lengths[feature]], own_rows[: lengths[feature]]

    ends = np.clip([start[:-1], start[1:] - 1], 0, len(values) - 1)
    least, greatest = to_host(backend.upload(values, ends.ravel())).reshape(2, -1)
    tries_right = (lengths > 1) & (lengths < n_rows) & (least < greatest)
    fields = start, np.cumsum([0, *n_tiles]), np.repeat(np.arange(n_features), n_tiles), tries_right
    return SortedTable(
        Layout(*(backend.upload(field.astype(np.int32)) for field in fields)),
        SortedColumns(rows, values, backend.upload(lengths.astype(np.int32))),
        backend.zeros((n_outputs, n_rows), np.int32),
    )
