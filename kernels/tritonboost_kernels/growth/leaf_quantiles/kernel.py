"""Triton code for refitting leaves to a quantile of their residuals."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.tuning import config, size_class, tuned

_MOST_DIGITS = tl.constexpr(256)


@tuned([config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=1024)], reset_to_zero=["counts_ptr"])
def _count_residuals_kernel(
    margins_ptr, targets_ptr, weights_ptr, leaves_ptr, search_ptr, counts_ptr, shift, digit_bits,
    n_rows, n_targets, capacity, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows of one output.

    Rows are read in order, and all leaves are counted at once with at most one atomic a row. After
    the first pass only rows that match the digits so far need one.
    """
    output = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    leaf = tl.load(leaves_ptr + output * n_rows + row, row < n_rows, -1)
    target = tl.load(
        targets_ptr + tl.minimum(output, n_targets - 1) * n_rows + row, row < n_rows, 0.0
    )
    residual = target - tl.load(margins_ptr + output * n_rows + row, row < n_rows, 0.0)
    weight = tl.full([BLOCK_ROWS], 1, tl.int64)
    if weights_ptr is not None:
        weight = tl.load(weights_ptr + row, row < n_rows, 0)
    bits = residual.to(tl.int32, bitcast=True).to(tl.int64)
    key = tl.where(bits < 0, ~bits, bits + 2**31) >> shift

    node = output * capacity + leaf
    has_digits = (leaf >= 0) & (shift + digit_bits < 32)
    first = tl.load(search_ptr + 5 * node, has_digits, 0)
    second = tl.load(search_ptr + 5 * node + 1, has_digits, 0)
    known = key >> digit_bits
    side = (known != first).to(tl.int64)
    cell = counts_ptr + ((2 * node + side - known) << digit_bits) + key
    tl.atomic_add(cell, weight, (leaf >= 0) & ((known == first) | (known == second)), sem="relaxed")


@tuned([config(1), config(4)], restore_value=["search_ptr"])
def _pick_digits_kernel(
    counts_ptr, levels_ptr, search_ptr, grown, shift, digit_bits, weighted, capacity, size_class
):
    """One program owns a node, and scans the counts of at most 256 digits for both keys.

    It reads no rows, so it is tiny and bound by its launch unless the tree is very large.
    """
    output = tl.program_id(1).to(tl.int64)
    if tl.program_id(0) < tl.load(grown.n_nodes + output):
        node = output * capacity + tl.program_id(0)
        search_ptr += 5 * node
        side, digit = tl.arange(0, 2), tl.arange(0, _MOST_DIGITS)[None, :]
        is_first_pass = shift + digit_bits == 32
        keys = tl.where(is_first_pass, 0, tl.load(search_ptr + side))
        counted = 2 * node + tl.where(tl.min(keys) == tl.max(keys), 0, side)
        counts = tl.load(
            counts_ptr + (counted[:, None] << digit_bits) + digit, digit >> digit_bits == 0, 0
        )
        total = tl.where(is_first_pass, tl.max(tl.sum(counts, 1)), tl.load(search_ptr + 4))

        level = tl.load(levels_ptr + output).to(tl.float64)
        reached = tl.ceil((total.to(tl.float64) * level).to(tl.float32).to(tl.float64))
        position = tl.where(weighted != 0, reached, (total + 1).to(tl.float64) * level)
        wanted = tl.floor(position).to(tl.int64) + side * (1 - weighted)
        ranks = tl.load(search_ptr + 2 + side)
        ranks = tl.where(is_first_pass, tl.minimum(tl.maximum(wanted, 1), total), ranks)

        is_below = tl.cumsum(counts, 1) < ranks[:, None]
        ranks -= tl.sum(tl.where(is_below, counts, 0), 1)
        keys = (keys << digit_bits) + tl.sum(is_below.to(tl.int64), 1)
        tl.debug_barrier()  # every thread has read the search
        tl.store(search_ptr + side, keys)
        tl.store(search_ptr + 2 + side, ranks)
        tl.store(search_ptr + 4, total)
        if (shift == 0) & (total > 0):
            low, high = _residual(tl.min(keys)), _residual(tl.max(keys))
            quantile = low + (position - tl.floor(position)) * (high - low)
            tl.store(grown.weight + node, quantile.to(tl.float32))


@triton.jit
def _residual(key):
    bits = tl.where(key >> 31 == 1, key - 2**31, ~key)
    return bits.to(tl.int32).to(tl.float32, bitcast=True).to(tl.float64)


def count_residuals(
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor | None,
    leaves: torch.Tensor,
    search: torch.Tensor,
    shift: int,
    counts: torch.Tensor,
) -> None:
    """Count each leaf's residuals by the next digit of their keys; see the reference."""
    n_outputs, capacity, _, n_digits = counts.shape
    n_rows = margins.shape[1]
    counts.zero_()
    _count_residuals_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        margins, targets, weights, leaves, search, counts, shift, n_digits.bit_length() - 1, n_rows,
        len(targets), capacity, size_class(margins.numel()),
    )  # fmt: skip


def pick_digits(
    counts: torch.Tensor,
    levels: torch.Tensor,
    shift: int,
    search: torch.Tensor,
    grown: GrownTrees,
    *,
    weighted: bool,
) -> None:
    """Find the next digit of each leaf's quantile, and at last its weight; see the reference."""
    n_outputs, capacity, _, n_digits = counts.shape
    _pick_digits_kernel[(capacity, n_outputs)](
        counts, levels, search, grown, shift, n_digits.bit_length() - 1, int(weighted), capacity,
        size_class(n_outputs * capacity),
    )  # fmt: skip
