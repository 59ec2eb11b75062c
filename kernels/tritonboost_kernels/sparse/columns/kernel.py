"""Triton code for reading sparse columns."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import goes_left, sends_missing_left, split_feature
from tritonboost_kernels.records import Array, Gradients

_PART_ROWS, _MOST_PARTS = 16384, 64


def choose_pairs(gradients: Gradients) -> Array:
    """The array that `load_pairs` reads."""
    return gradients.pairs if gradients.wide is None else gradients.wide


def column_stride(columns: torch.Tensor) -> int:
    """The distance between two trees in a table's `columns`: 0 if they share one row."""
    return columns.shape[1] if len(columns) > 1 else 0


def count_parts(n_rows: int) -> int:
    """How many programs share the strays of one split."""
    return min(triton.cdiv(n_rows, _PART_ROWS), _MOST_PARTS)


@triton.jit
def load_pairs(pairs_ptr, place, mask):
    """Gradients and hessians as int64, or 0. `place` is `tree * rows` plus the row."""
    other: tl.constexpr = None if mask is None else 0
    if pairs_ptr.dtype.element_ty == tl.int64:
        gradient = tl.load(pairs_ptr + 2 * place, mask, other)
        hessian = tl.load(pairs_ptr + 2 * place + 1, mask, other)
    else:
        pair = tl.load(pairs_ptr + place, mask, other)
        gradient, hessian = (pair >> 16).to(tl.int64), (pair << 16 >> 16).to(tl.int64)
    return gradient, hessian


@triton.jit
def load_column(table, tree, stride, split):
    """The column that a tree's split reads, and whether its absent values go left."""
    column = tl.load(table.columns + tree * stride + split_feature(split))
    return column, goes_left(tl.load(table.absent + column), split)


@triton.jit
def find_strays(table, column, split, absent_is_left):
    """The number of a split's strays, and what `load_strays` needs to find them."""
    first_cell, stop_cell = (
        tl.load(table.first_cell + column),
        tl.load(table.first_cell + column + 1),
    )
    start, stop = tl.load(table.start + first_cell), tl.load(table.start + stop_cell)
    first_right = tl.load(table.start + first_cell + (split & 255))
    first_left = tl.where(sends_missing_left(split), tl.load(table.start + stop_cell - 1), stop)
    n_right = first_left - first_right
    count = tl.where(absent_is_left, n_right, stop - start - n_right)
    return count, (tl.where(absent_is_left, first_right, first_left), start, stop)


@triton.jit
def load_strays(table, ring, index, mask):
    """The rows of the strays at `index`."""
    first, start, stop = ring
    entry = first + index
    return tl.load(table.row + tl.where(entry < stop, entry, entry - stop + start), mask, 0)


@triton.jit
def open_rows(start_ptr, row, n_rows):
    """Of a table by row: the first entries of some rows, their lengths, and the greatest."""
    start = tl.load(start_ptr + row, row < n_rows, 0)
    length = (tl.load(start_ptr + row + 1, row < n_rows, 0) - start).to(tl.int32)
    return start, length, tl.max(length)


@triton.jit
def find_entries(column_ptr, rows, column):
    """Search each of `open_rows` for a column. Returns the entries, and which of them are it."""
    start, length, longest = rows
    entry, count = start, length
    while longest > 0:
        half = count >> 1
        is_before = tl.load(column_ptr + entry + half, count > 0, 0) < column
        entry += tl.where(is_before, count - half, 0)
        count, longest = half, longest >> 1
    return entry, tl.load(column_ptr + entry, entry < start + length, -1) == column
