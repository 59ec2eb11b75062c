"""Triton code for reading target statistics from a model's tables."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.combine_keys.kernel import hash_key
from tritonboost_kernels.categorical.records import KeyColumns, Tables
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=128)])
def _look_up_kernel(
    tables, codes_ptr, values_ptr, row_stride, column_stride, features_ptr, feature_row_stride,
    feature_column_stride, n_rows, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows for one key.

    It hashes each row and does one binary search, which serves all of the key's columns.
    Neighbouring programs share a key, and so its cached table.
    """
    n_blocks = tl.cdiv(n_rows, BLOCK_ROWS)
    key = tl.program_id(0) // n_blocks
    row = tl.program_id(0) % n_blocks * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside, bounds_ptr = row < n_rows, tables.bounds + 3 * key
    cells = codes_ptr, values_ptr, n_rows, row_stride, column_stride
    zeros = tl.zeros([BLOCK_ROWS], tl.int64)
    wanted = hash_key(tables.keys, key, cells, tl.where(inside, row, 0), zeros)

    known_ptr = tables.hashes + tl.load(bounds_ptr)
    n_known = (tl.load(bounds_ptr + 3) - tl.load(bounds_ptr)).to(tl.int32)
    place, n_left = tl.zeros_like(row), n_known
    while n_left > 1:
        half = n_left // 2
        place += tl.where(tl.load(known_ptr + place + half) <= wanted, half, 0)
        n_left -= half
    place = tl.where(tl.load(known_ptr + place) == wanted, place, n_known)

    found_ptr = tables.entries + tl.load(bounds_ptr + 1) + place
    features_ptr += row.to(tl.int64) * feature_row_stride
    for index in range(tl.load(bounds_ptr + 2), tl.load(bounds_ptr + 5)):
        column = tl.load(tables.columns + index).to(tl.int64)
        value = tl.load(found_ptr).to(features_ptr.dtype.element_ty)
        tl.store(features_ptr + column * feature_column_stride, value, inside)
        found_ptr += n_known + 1


def look_up_statistics(tables: Tables, cells: KeyColumns, features: torch.Tensor) -> None:
    """Look up each row's label under every key, and write its statistics; see the reference."""
    n_rows, n_keys = len(features), len(tables.bounds) - 1
    _look_up_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]) * n_keys,)](
        tables, *cells, *cells.values.stride(), features, *features.stride(), n_rows,
        size_class(n_rows * n_keys),
    )  # fmt: skip
