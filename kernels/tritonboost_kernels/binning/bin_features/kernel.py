"""Triton code for turning feature values into byte bins."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.records import Bins
from tritonboost_kernels.tuning import config, size_class, tuned

_BLOCK_FEATURES = tl.constexpr(4)  # few, since a program loads all their cuts


@triton.jit
def _count_cuts(cuts_ptr, first_feature, n_features, value):
    """Bisect. `value` is flat, with the block's features taking turns.

    Each step loads only the cuts that it can ask for, and `tl.gather` reads them from shared
    memory. The NaN that pads the cuts is never at or below a value.
    """
    column = tl.arange(0, value.shape[0]) % _BLOCK_FEATURES
    found = tl.zeros_like(column)
    for step in tl.static_range(8):
        cell = tl.arange(0, _BLOCK_FEATURES << step)
        feature = tl.minimum(first_feature + cell % _BLOCK_FEATURES, n_features - 1)
        middle = ((cell // _BLOCK_FEATURES * 2 + 1) << (7 - step)) - 1
        middles = tl.load(cuts_ptr + feature * N_BINS + middle)
        cut = tl.gather(middles, found * _BLOCK_FEATURES + column, 0)
        found = 2 * found + (cut <= value).to(tl.int32)
    return found


@tuned([config(8, BLOCK_ROWS=512), config(4, BLOCK_ROWS=256)])
def _bin_features_kernel(
    features_ptr, cuts_ptr, bins, first_row, n_block_rows, n_rows, n_features, width, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program bins a block of rows in a few features.

    Each value is read once, and both copies of the table are written from it.
    """
    n_groups = tl.cdiv(n_features, _BLOCK_FEATURES)
    first_feature = tl.program_id(0) % n_groups * _BLOCK_FEATURES
    first = tl.program_id(0) // n_groups * BLOCK_ROWS
    row = tl.arange(0, BLOCK_ROWS)[:, None]
    feature = first_feature + tl.arange(0, _BLOCK_FEATURES)[None, :]
    inside = (row < n_block_rows - first) & (feature < n_features)
    features_ptr += first.to(tl.int64) * n_features
    value = tl.load(features_ptr + (row * n_features + feature), inside, 0.0)

    found = _count_cuts(cuts_ptr, first_feature, n_features, tl.reshape(value, [value.numel]))
    missing = ~(value == value)
    found = tl.where(missing, MISSING_BIN, tl.reshape(found, value.shape)).to(tl.uint8)

    first_row = first_row.to(tl.int64) + first
    tl.store(bins.by_row + first_row * width + (row * width + feature), found, inside)
    tl.store(bins.by_column + first_row + feature.to(tl.int64) * n_rows + row, found, inside)
    tl.store(bins.has_missing + feature, 1, tl.max(missing.to(tl.int32), 0, keep_dims=True) > 0)


def bin_features(features: torch.Tensor, cuts: torch.Tensor, first_row: int, bins: Bins) -> None:
    """Bin a block of rows, and flag the features that have missing values; see the reference."""
    n_block_rows, n_features = features.shape
    n_rows, width = bins.by_row.shape
    n_groups = triton.cdiv(n_features, _BLOCK_FEATURES.value)
    _bin_features_kernel[lambda tile: (triton.cdiv(n_block_rows, tile["BLOCK_ROWS"]) * n_groups,)](
        features, cuts, bins, first_row, n_block_rows, n_rows, n_features, width,
        size_class(features.numel()),
    )  # fmt: skip
