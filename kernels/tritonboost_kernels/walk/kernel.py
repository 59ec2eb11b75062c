import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.hashing.kernel import is_sampled
from tritonboost_kernels.common.routing.kernel import goes_left, split_feature
from tritonboost_kernels.records import Bins, GrownTrees, Stream
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=512)]


@triton.jit
def _walk(by_column_ptr, grown, output, row, n_rows, capacity):
    """Rows that reach a leaf early wait there."""
    lefts_ptr, splits_ptr = grown.left + output * capacity, grown.split + output * capacity
    node = tl.zeros_like(row)
    for _ in range(tl.load(grown.height + output)):
        left, split = tl.load(lefts_ptr + node), tl.load(splits_ptr + node)
        cell = by_column_ptr + row + split_feature(split).to(tl.int64) * n_rows
        is_left = goes_left(tl.load(cell, (row < n_rows) & (left > 0), 0), split)
        node = tl.where(left > 0, tl.where(is_left, left, left + 1), node)
    return node


@tuned(_CONFIGS, restore_value=["margins_ptr"])
def _walk_kernel(
    by_column_ptr, grown, margins_ptr, rate, n_rows, capacity, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program per block of rows and output."""
    output = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    margins_ptr += output * n_rows + row
    margin = tl.load(margins_ptr, row < n_rows)
    leaf = _walk(by_column_ptr, grown, output, row, n_rows, capacity)
    value = tl.load(grown.weight + output * capacity + leaf) * rate
    tl.store(margins_ptr, margin + value, row < n_rows)


@tuned(_CONFIGS)
def _locate_rows_kernel(
    by_column_ptr, grown, key, round_ptr, share, leaves_ptr, n_rows, capacity, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and output."""
    output = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    leaf = _walk(by_column_ptr, grown, output, row, n_rows, capacity)
    leaf = tl.where(is_sampled(key, round_ptr, share, row), leaf, -1)
    tl.store(leaves_ptr + output * n_rows + row, leaf, row < n_rows)


def walk_trees(bins: Bins, grown: GrownTrees, rate: float, margins: torch.Tensor) -> None:
    n_outputs, n_rows = margins.shape
    _walk_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        bins.by_column, grown, margins, float(rate), n_rows, grown.left.shape[1],
        size_class(margins.numel()),
    )  # fmt: skip


def locate_rows(
    bins: Bins, grown: GrownTrees, sampling: Stream, share: int, leaves: torch.Tensor
) -> None:
    n_outputs, n_rows = leaves.shape
    _locate_rows_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        bins.by_column, grown, *sampling, share, leaves, n_rows, grown.left.shape[1],
        size_class(leaves.numel()),
    )  # fmt: skip
