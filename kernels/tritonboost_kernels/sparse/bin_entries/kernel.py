"""Triton code for turning stored values into byte bins."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN
from tritonboost_kernels.sparse.records import SparseCuts
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ENTRIES=256), config(4, BLOCK_ENTRIES=512)])
def _bin_entries_kernel(
    values_ptr, column_ptr, cuts, bins_ptr, n_entries, size_class, BLOCK_ENTRIES: tl.constexpr
):
    """One program owns a block of entries, each of which searches its own column's cuts."""
    entry = tl.program_id(0).to(tl.int64) * BLOCK_ENTRIES + tl.arange(0, BLOCK_ENTRIES)
    inside = entry < n_entries
    value, column = tl.load(values_ptr + entry, inside, 0.0), tl.load(column_ptr + entry, inside, 0)
    first, stop = tl.load(cuts.start + column), tl.load(cuts.start + column + 1)
    found = tl.zeros_like(first)
    for bit in range(8):
        place = first + found + (128 >> bit) - 1
        is_above = (tl.load(cuts.value + place, place < stop, 0.0) <= value) & (place < stop)
        found += tl.where(is_above, 128 >> bit, 0)
    tl.store(bins_ptr + entry, tl.where(value == value, found, MISSING_BIN), inside)


def bin_entries(
    values: torch.Tensor, column: torch.Tensor, cuts: SparseCuts, bins: torch.Tensor
) -> None:
    """Bin each value by its column's cuts; see `reference.bin_entries`."""
    _bin_entries_kernel[lambda tile: (triton.cdiv(len(values), tile["BLOCK_ENTRIES"]),)](
        values, column, cuts, bins, len(values), size_class(len(values))
    )
