"""Triton code for sending sparse rows through a round's trees."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import goes_left
from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.sparse.columns.kernel import (
    column_stride,
    find_entries,
    load_column,
    open_rows,
)
from tritonboost_kernels.sparse.records import SparseRows
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(1, BLOCK_ROWS=32), config(4, BLOCK_ROWS=256)], restore_value=["margins_ptr"])
def _walk_sparse_rows_kernel(
    table, grown, margins_ptr, rate, stride, n_rows, capacity, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of rows in one output's tree. Their entries stay cached."""
    output = tl.program_id(1).to(tl.int64)
    root, row = output * capacity, tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    rows, node = open_rows(table.start, row, n_rows), tl.zeros_like(row)
    for _ in range(tl.load(grown.height + output)):  # rows that reach a leaf early wait there
        left, split = tl.load(grown.left + root + node), tl.load(grown.split + root + node)
        column, absent_is_left = load_column(table, output, stride, split)
        entry, is_stored = find_entries(table.column, rows, column)
        is_left = goes_left(tl.load(table.bin + entry, is_stored, 0), split)
        is_left = tl.where(is_stored, is_left, absent_is_left)
        node = tl.where(left > 0, tl.where(is_left, left, left + 1), node)
    margins_ptr += output * n_rows + row
    value = tl.load(grown.weight + root + node) * rate
    tl.store(margins_ptr, tl.load(margins_ptr, row < n_rows) + value, row < n_rows)


def walk_sparse_rows(
    table: SparseRows, grown: GrownTrees, rate: float, margins: torch.Tensor
) -> None:
    """Add the round's trees to the rows' margins; see `reference.walk_sparse_rows`."""
    n_outputs, n_rows = margins.shape
    _walk_sparse_rows_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        table, grown, margins, float(rate), column_stride(table.columns), n_rows,
        grown.left.shape[1], size_class(margins.numel()),
    )  # fmt: skip
