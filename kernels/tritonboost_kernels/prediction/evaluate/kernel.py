"""Triton code for predicting from a model's trees.

Bins are laid out as `[512 rows][4 columns][row][column]`, so that a row keeps to one cache bank.
The lanes of a warp ask for different columns as their paths part, and still never collide. A walk
is bound by integer arithmetic, and with 512 rows a node's own bits are most of its bin's address.
"""

from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.prediction.evaluate import forest as form
from tritonboost_kernels.prediction.evaluate import shared_walk
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.tuning import config, runs_ptx, size_class, tuned

_COLUMN_SHIFT = tl.constexpr(form.COLUMN_SHIFT)
_MOST_CUTS = tl.constexpr(form.MOST_CUTS)
_SHORT_SHIFT = tl.constexpr(form.SHORT_SHIFT)
_LONG_SHIFT = tl.constexpr(form.LONG_SHIFT)
_ZERO = tl.constexpr(form.ZERO)
_PAGE_ROWS = tl.constexpr(1 << form.COLUMN_SHIFT)
_CONFIGS = [config(4, maxnreg=128, BLOCK_ROWS=512), config(4, BLOCK_ROWS=128)]


@triton.jit
def _first_word(row, n_columns):
    return row // _PAGE_ROWS * tl.cdiv(n_columns, 4) * _PAGE_ROWS + row % _PAGE_ROWS


@tuned([config(4, BLOCK_ROWS=256), config(4, BLOCK_ROWS=64)])
def _bin_inputs_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program bins a block of rows in four columns, and stores one 32-bit word a row.

    Each value is searched for once, in eight steps with no branch. All trees then compare bytes.
    """
    n_words = tl.cdiv(n_columns, 4)
    row = (tl.program_id(0) // n_words).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    word, four_bins = tl.program_id(0) % n_words, tl.zeros([BLOCK_ROWS], tl.int32)
    for byte in tl.static_range(4):
        column = tl.minimum(4 * word + byte, n_columns - 1)
        cell = features_ptr + row * n_features + tl.load(forest.feature + column)
        value, found = tl.load(cell, row < n_rows, 0.0), tl.zeros_like(four_bins)
        cuts_ptr = forest.cuts + column * N_BINS
        for bit in tl.static_range(7, -1, -1):
            found += tl.where(tl.load(cuts_ptr + found + ((1 << bit) - 1)) <= value, 1 << bit, 0)
        is_zero = (tl.abs(value) <= _ZERO) & (tl.load(forest.zero_is_missing + column) > 0)
        four_bins |= tl.where((value == value) & ~is_zero, found, MISSING_BIN) << 8 * byte
    tl.store(bins_ptr + _first_word(row, n_columns) + word * _PAGE_ROWS, four_bins, row < n_rows)


@triton.jit
def open_block(features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS: tl.constexpr):
    """This program's rows, their mask, and the pointers to their values and bins.

    Past the end the last row is repeated, which spares every load a mask.
    """
    first = tl.program_id(0).to(tl.int64) * BLOCK_ROWS
    place = tl.minimum(tl.arange(0, BLOCK_ROWS), (n_rows - 1 - first).to(tl.int32))
    bytes_ptr = (bins_ptr + _first_word(first, n_columns) + place).to(tl.pointer_type(tl.uint8))
    inside = first + tl.arange(0, BLOCK_ROWS) < n_rows
    return first + place, inside, (features_ptr + (first + place) * n_features, bytes_ptr)


@triton.jit
def goes_right(node, block, sets):
    """1 for each row of `block` that goes right at the packed `node`, else 0.

    `node` is one for all rows, or one for each. `block` is from `open_block`.
    """
    values_ptr, bytes_ptr = block
    test = node.to(tl.uint32)
    if node.dtype == tl.int32:
        test &= 2**_SHORT_SHIFT - 1
    column, missing_left = test >> _COLUMN_SHIFT, test >> 8 & 1
    offset = column // 4 * (4 * _PAGE_ROWS) | column % 4
    if sets is not None:
        is_set = (test & 255) - missing_left == _MOST_CUTS
        is_set = tl.broadcast_to(is_set, bytes_ptr.shape)
        index, offset = tl.where(is_set, column, 0), tl.where(is_set, 0, offset)
    found = tl.load(bytes_ptr + offset.to(tl.int64)).to(tl.uint32)
    # Shifting up drops the other bits, on a unit that masking would leave idle.
    is_right = (found << 24) + (missing_left << 24) > test << 24
    if sets is not None:
        value = tl.load(values_ptr + tl.load(sets.feature + index), is_set, 0.0)
        start = tl.load(sets.start + index)
        is_inside = (value >= 0) & (value < 32 * (tl.load(sets.start + index + 1) - start))
        code = tl.where(is_inside, value, 0.0).to(tl.int32)
        is_member = tl.load(sets.bits + start + (code >> 5), is_inside, 0) >> (code & 31) & 1 > 0
        is_right = tl.where(
            is_set, tl.where(value == value, is_member, missing_left == 0), is_right
        )
    return is_right.to(tl.int32)


@triton.jit
def _step(node, block, sets):
    left = node >> (_SHORT_SHIFT if node.dtype == tl.int32 else _LONG_SHIFT)
    return left.to(tl.int32) + goes_right(node, block, sets)


@triton.jit
def _walk(block, forest, tree):
    """The tree's root, and the leaf of each row counted from it."""
    root, depth = tl.load(forest.roots + tree), tl.load(forest.depth + tree)
    nodes_ptr, place = forest.nodes + root, tl.zeros(block[1].shape, tl.int32)
    if tl.load(forest.is_symmetric + tree) > 0:
        for level in range(depth):
            place += place + 1 + goes_right(tl.load(nodes_ptr + ((1 << level) - 1)), block, None)
    else:
        place = _step(tl.load(nodes_ptr), block, forest.sets)  # the root is decoded once for all
        for _ in range(1, depth):
            place = _step(tl.load(nodes_ptr + place), block, forest.sets)
    return root, place


@tuned([*_CONFIGS, config(8, BLOCK_ROWS=512)])
def _sum_leaves_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class, bias_ptr, raw_ptr,
    bias_stride, first_tree, stop_tree, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program walks a block of rows through all the trees of one output.

    A step loads one packed node and one byte, and the block's bins are reused by every tree. The
    sums stay in registers until the end. In a symmetric tree all rows share each level's node.
    """
    output, n_outputs = tl.program_id(1), tl.num_programs(1)
    row, inside, block = open_block(
        features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS
    )
    total = tl.zeros([BLOCK_ROWS], tl.float64)
    for tree in range(first_tree + output, stop_tree, n_outputs):
        root, leaf = _walk(block, forest, tree)
        total += tl.load(forest.value + root + leaf)
    total += tl.load(bias_ptr + row * bias_stride + output)
    tl.store(raw_ptr + row * n_outputs + output, total, inside)


@tuned(_CONFIGS, restore_value=["margins_ptr"])
def _add_to_margins_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class, margins_ptr, stride,
    n_trees, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program walks a block of rows through all the trees of one output.

    It walks as `_sum_leaves_kernel` does, and reads and writes each margin once.
    """
    output, n_outputs = tl.program_id(1), tl.num_programs(1)
    row, inside, block = open_block(
        features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS
    )
    margins_ptr += output.to(tl.int64) * stride + row
    margin = tl.load(margins_ptr, inside)
    for tree in range(output, n_trees, n_outputs):
        root, leaf = _walk(block, forest, tree)
        margin += tl.load(forest.value + root + leaf).to(tl.float32)
    tl.store(margins_ptr, margin, inside)


@tuned(_CONFIGS)
def _find_leaves_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class, leaves_ptr,
    first_tree, n_trees, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program walks a block of rows through every tree.

    It walks as `_sum_leaves_kernel` does, but must store a result for each row and tree.
    """
    row, inside, block = open_block(
        features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS
    )
    for index in range(n_trees):
        _, leaf = _walk(block, forest, first_tree + index)
        tl.store(leaves_ptr + row * n_trees + index, leaf, inside)


def bin_inputs(features: torch.Tensor, forest: Forest) -> tuple[Any, ...]:
    """Bin `features` into a new buffer, by the forest's own thresholds.

    Returns the arguments that every kernel over the bins starts with.
    """
    (n_rows, n_features), n_columns = features.shape, len(forest.feature)
    n_words = triton.cdiv(n_columns, 4)
    n_pages = triton.cdiv(n_rows, _PAGE_ROWS.value)
    bins = features.new_empty((n_pages, n_words, _PAGE_ROWS.value), dtype=torch.int32)
    arguments = features, forest, bins, n_columns, n_rows, n_features, size_class(n_rows)
    _bin_inputs_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]) * n_words,)](
        *arguments
    )
    return arguments


def sum_leaves(
    features: torch.Tensor,
    forest: Forest,
    trees: range,
    bias: torch.Tensor,
    raw: torch.Tensor,
    *,
    shared: bool | None = None,
) -> None:
    """Predict raw margins: the sum of each row's leaf values, plus a bias; see the reference.

    `shared` allows the walk in shared memory, if the forest fits. By default NVIDIA's cards do.
    """
    binned = bin_inputs(features, forest)
    fits = forest.sets is None and len(forest.feature) <= shared_walk.MOST_COLUMNS
    if fits and trees and (runs_ptx(raw) if shared is None else shared):
        shared_walk.sum_leaves(binned[2], forest, trees, bias, raw)
        return
    n_rows, n_outputs = raw.shape
    _sum_leaves_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        *binned, bias, raw, n_outputs if bias.ndim == 2 else 0, trees.start, trees.stop
    )


def add_to_margins(
    features: torch.Tensor, forest: Forest, first_row: int, margins: torch.Tensor
) -> None:
    """Add every tree to a block of margins, rounding as training does; see the reference."""
    n_rows = len(features)
    _add_to_margins_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), len(margins))](
        *bin_inputs(features, forest), margins[:, first_row : first_row + n_rows], margins.shape[1],
        len(forest.depth),
    )  # fmt: skip


def find_leaves(features: torch.Tensor, forest: Forest, trees: range, leaves: torch.Tensor) -> None:
    """Find the leaf that each row reaches in each tree; see `reference.find_leaves`."""
    _find_leaves_kernel[lambda tile: (triton.cdiv(len(features), tile["BLOCK_ROWS"]),)](
        *bin_inputs(features, forest), leaves, trees.start, len(trees)
    )
