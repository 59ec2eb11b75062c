"""Triton code for turning feature values into byte bins."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, MISSING_BIN, N_BINS
from tritonboost_kernels.records import Bins
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=32), config(8, BLOCK_ROWS=64)])
def _bin_features_kernel(
    features_ptr, cuts_ptr, bins, first_row, n_block_rows, n_rows, n_features, width, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program bins a block of rows in one group of 16 features.

    Each value is read once, and both copies of the table are written from it. The binary search is
    always eight steps, with no branch, in cuts that are few enough to stay cached.
    """
    n_groups = tl.cdiv(n_features, GROUP_FEATURES)
    row = (tl.program_id(0) // n_groups).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    feature = tl.program_id(0) % n_groups * GROUP_FEATURES + tl.arange(0, GROUP_FEATURES)
    row, feature = row[:, None], feature[None, :]
    inside = (row < n_block_rows) & (feature < n_features)
    value = tl.load(features_ptr + row * n_features + feature, inside, 0.0)

    # Bisection. The NaN that pads the cuts is never at or below a value.
    cuts_ptr += tl.minimum(feature, n_features - 1) * N_BINS
    found = tl.zeros([BLOCK_ROWS, GROUP_FEATURES], tl.int32)
    for bit in tl.static_range(7, -1, -1):
        found += tl.where(tl.load(cuts_ptr + found + ((1 << bit) - 1)) <= value, 1 << bit, 0)
    missing = ~(value == value)
    found = tl.where(missing, MISSING_BIN, found).to(tl.uint8)

    row += first_row
    tl.store(bins.by_row + row * width + feature, found, inside)
    tl.store(bins.by_column + feature.to(tl.int64) * n_rows + row, found, inside)
    tl.store(bins.has_missing + feature, 1, tl.max(missing.to(tl.int32), 0, keep_dims=True) > 0)


def bin_features(features: torch.Tensor, cuts: torch.Tensor, first_row: int, bins: Bins) -> None:
    """Bin a block of rows, and flag the features that have missing values; see the reference."""
    n_block_rows, n_features = features.shape
    n_rows, width = bins.by_row.shape
    n_groups = triton.cdiv(n_features, GROUP_FEATURES.value)
    _bin_features_kernel[lambda tile: (triton.cdiv(n_block_rows, tile["BLOCK_ROWS"]) * n_groups,)](
        features, cuts, bins, first_row, n_block_rows, n_rows, n_features, width,
        size_class(features.numel()),
    )  # fmt: skip
