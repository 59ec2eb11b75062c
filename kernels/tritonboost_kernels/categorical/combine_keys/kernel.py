import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical import records
from tritonboost_kernels.categorical.combine_keys.reference import MULTIPLIER
from tritonboost_kernels.categorical.records import Cells
from tritonboost_kernels.common.constants import MISSING_BIN
from tritonboost_kernels.tuning import config, size_class, tuned

_MULTIPLIER = tl.constexpr(MULTIPLIER)
_EQUALS = tl.constexpr(records.EQUALS)
_AT_LEAST = tl.constexpr(records.AT_LEAST)


@triton.jit
def hash_key(parts_ptr, n_parts, cells, row):
    codes_ptr, values_ptr, n_rows, row_stride, column_stride = cells
    hashes = tl.zeros(row.shape, tl.int64)
    for part in range(n_parts):
        kind, source = tl.load(parts_ptr + 4 * part), tl.load(parts_ptr + 4 * part + 1).to(tl.int64)
        code = tl.load(parts_ptr + 4 * part + 2)
        if kind == _AT_LEAST:
            cell = tl.load(values_ptr + row.to(tl.int64) * row_stride + source * column_stride)
            is_missing = cell == MISSING_BIN if cell.dtype == tl.uint8 else ~(cell == cell)
            threshold = tl.load(parts_ptr + 4 * part + 3).to(tl.float32, bitcast=True)
            value = tl.where((cell.to(tl.float32) < threshold) | (is_missing & (code == 1)), 0, 1)
        else:
            value = tl.load(codes_ptr + source * n_rows + row)
            value = tl.where(kind == _EQUALS, (value == code).to(tl.int32), value)
        hashes = (hashes + value.to(tl.int64) * _MULTIPLIER) * _MULTIPLIER
    return hashes


@tuned([config(4, BLOCK_ROWS=1024), config(4, BLOCK_ROWS=256)])
def _combine_keys_kernel(
    parts_ptr, n_parts, codes_ptr, values_ptr, row_stride, column_stride, rows_ptr, hashes_ptr,
    n_rows, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of times."""
    time = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    cells = codes_ptr, values_ptr, n_rows, row_stride, column_stride
    hashes = hash_key(parts_ptr, n_parts, cells, tl.load(rows_ptr + time, time < n_rows, 0))
    tl.store(hashes_ptr + time, hashes, time < n_rows)


def combine_keys(
    parts: torch.Tensor, cells: Cells, rows: torch.Tensor, hashes: torch.Tensor
) -> None:
    _combine_keys_kernel[lambda tile: (triton.cdiv(len(rows), tile["BLOCK_ROWS"]),)](
        parts,
        len(parts),
        *cells,
        *cells.values.stride(),
        rows,
        hashes,
        len(rows),
        size_class(len(rows)),
    )
