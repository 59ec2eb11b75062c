"""Triton code for hashing each row's categories into the label of a key."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical import records
from tritonboost_kernels.categorical.combine_keys.reference import MULTIPLIER
from tritonboost_kernels.categorical.records import KeyColumns, Keys
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.tuning import config, size_class, tuned

_MULTIPLIER = tl.constexpr(MULTIPLIER)
_EQUALS = tl.constexpr(records.EQUALS)
_AT_LEAST = tl.constexpr(records.AT_LEAST)


@triton.jit
def hash_key(keys, key, cells, row, hashes):
    """Return `hashes` extended by the components of `key`; see `reference.hash_key`."""
    codes_ptr, values_ptr, n_rows, row_stride, column_stride = cells
    for part in range(tl.load(keys.bounds + key), tl.load(keys.bounds + key + 1)):
        part_ptr = keys.parts + 4 * part
        kind, source = tl.load(part_ptr), tl.load(part_ptr + 1).to(tl.int64)
        code = tl.load(part_ptr + 2)
        if kind <= _EQUALS:
            label = tl.load(codes_ptr + source * n_rows + row)
            value = tl.where(kind == _EQUALS, (label == code).to(tl.int32), label).to(tl.int64)
        else:
            cell = tl.load(values_ptr + row.to(tl.int64) * row_stride + source * column_stride)
            is_missing = ~(cell == cell)
            if kind == _AT_LEAST:
                threshold = tl.load(part_ptr + 3).to(tl.float32, bitcast=True)
                value = tl.where((cell < threshold) | (is_missing & (code == 1)), 0, 1).to(tl.int64)
            else:
                bits = tl.where(cell == 0, 0, cell.to(tl.int32, bitcast=True))
                value = random_bits(0, tl.where(is_missing, -1, bits)).to(tl.int64)
        hashes = (hashes + value * _MULTIPLIER) * _MULTIPLIER
    return hashes


@tuned([config(4, BLOCK_ROWS=1024), config(4, BLOCK_ROWS=256)], restore_value=["hashes_ptr"])
def _combine_keys_kernel(
    keys, codes_ptr, values_ptr, n_rows, row_stride, column_stride, rows_ptr, hashes_ptr, n_times,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of times of one key.

    The hash stays in registers through all of the key's components, and every thread takes the same
    branch on their kind. A whole pack of keys takes one launch.
    """
    time, key = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS), tl.program_id(1)
    inside = time < n_times
    hashes_ptr += key.to(tl.int64) * n_times + time
    cells = codes_ptr, values_ptr, n_rows, row_stride, column_stride
    row, hashes = tl.load(rows_ptr + time, inside, 0), tl.load(hashes_ptr, inside, 0)
    tl.store(hashes_ptr, hash_key(keys, key, cells, row, hashes), inside)


def combine_keys(keys: Keys, cells: KeyColumns, rows: torch.Tensor, hashes: torch.Tensor) -> None:
    """Hash the components of each key into a 64-bit label for each row; see the reference."""
    n_keys, n_times = hashes.shape
    _combine_keys_kernel[lambda tile: (triton.cdiv(n_times, tile["BLOCK_ROWS"]), n_keys)](
        keys, *cells, cells.codes.shape[1], *cells.values.stride(), rows, hashes, n_times,
        size_class(hashes.numel()),
    )  # fmt: skip
