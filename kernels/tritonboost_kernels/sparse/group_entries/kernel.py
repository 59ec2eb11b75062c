"""Triton code for grouping a sparse table's entries by column and bin."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.sparse.columns.kernel import open_rows
from tritonboost_kernels.sparse.records import SparseRows
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned(
    [config(4, BLOCK_ROWS=32, BLOCK_ENTRIES=8), config(4, BLOCK_ROWS=8, BLOCK_ENTRIES=32)],
    restore_value=["ends_ptr"],
)
def _group_entries_kernel(
    table, first_cell_ptr, ends_ptr, rows_ptr, n_rows, n_placed, size_class,
    BLOCK_ROWS: tl.constexpr, BLOCK_ENTRIES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows. Each entry claims its place with an atomic.

    Programs start in the order of their rows, so a cell's rows come out nearly in order, and later
    gathers by them stay close together.
    """
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    start, length, longest = open_rows(table.start, row, n_rows)
    for first in range(0, longest, BLOCK_ENTRIES):
        index = first + tl.arange(0, BLOCK_ENTRIES)[None, :]
        entry, inside = start[:, None] + index, index < length[:, None]
        column, bin = (
            tl.load(table.column + entry, inside, 0),
            tl.load(table.bin + entry, inside, 0),
        )
        is_listed = inside & (bin != tl.load(table.absent + column))
        last_cell = tl.load(first_cell_ptr + column + 1) - 1
        cell = tl.minimum(tl.load(first_cell_ptr + column) + bin.to(tl.int32), last_cell)
        place = tl.atomic_add(ends_ptr + cell, 1, is_listed, sem="relaxed")
        tl.store(rows_ptr + place, row[:, None], is_listed & (n_placed > 0))


def group_entries(
    table: SparseRows, first_cell: torch.Tensor, ends: torch.Tensor, rows: torch.Tensor
) -> None:
    """Append each entry's row to its cell, or only count; see `reference.group_entries`."""
    n_rows = len(table.start) - 1
    _group_entries_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        table, first_cell, ends, rows, n_rows, min(len(rows), 1), size_class(len(table.bin))
    )
