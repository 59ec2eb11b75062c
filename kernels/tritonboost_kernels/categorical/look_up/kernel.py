import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.combine_keys.kernel import hash_key
from tritonboost_kernels.categorical.records import Cells, Tables
from tritonboost_kernels.categorical.statistics.kernel import statistic
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=128)])
def _look_up_kernel(
    tables, codes_ptr, values_ptr, row_stride, column_stride, features_ptr, feature_row_stride,
    feature_column_stride, n_rows, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and key. Neighbours share a key, and so its cached table."""
    n_blocks = tl.cdiv(n_rows, BLOCK_ROWS)
    bounds_ptr = tables.bounds + 4 * (tl.program_id(0) // n_blocks)
    row = tl.program_id(0) % n_blocks * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside, first_part = row < n_rows, tl.load(bounds_ptr)
    cells = codes_ptr, values_ptr, n_rows, row_stride, column_stride
    wanted = hash_key(
        tables.parts + 4 * first_part,
        tl.load(bounds_ptr + 4) - first_part,
        cells,
        tl.where(inside, row, 0),
    )

    known_ptr, n_known = (
        tables.hashes + tl.load(bounds_ptr + 1),
        tl.load(bounds_ptr + 5) - tl.load(bounds_ptr + 1),
    )
    place, n_left = tl.zeros_like(row), n_known.to(tl.int32)
    while n_left > 1:
        half = n_left // 2
        place += tl.where(tl.load(known_ptr + place + half) <= wanted, half, 0)
        n_left -= half
    is_known = tl.load(known_ptr + place) == wanted

    counts_ptr = tables.counts + tl.load(bounds_ptr + 2) + place
    count = tl.load(counts_ptr, is_known, 0)
    features_ptr += row.to(tl.int64) * feature_row_stride
    for index in range(tl.load(bounds_ptr + 3), tl.load(bounds_ptr + 7)):
        hits = tl.load(
            counts_ptr + (1 + tl.load(tables.recipes.channel + index)) * n_known, is_known, 0
        )
        column = tl.load(tables.recipes.column + index).to(tl.int64)
        value = statistic(tables.recipes, index, count, hits).to(features_ptr.dtype.element_ty)
        tl.store(features_ptr + column * feature_column_stride, value, inside)


def look_up_statistics(tables: Tables, cells: Cells, features: torch.Tensor) -> None:
    n_rows, n_keys = len(features), len(tables.bounds) - 1
    _look_up_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]) * n_keys,)](
        tables, *cells, *cells.values.stride(), features, *features.stride(), n_rows,
        size_class(n_rows * n_keys),
    )  # fmt: skip
