"""Triton code for encoding splits, and for the side that a bin takes."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN
from tritonboost_kernels.common.routing import reference

_LAST_RANK = tl.constexpr(reference.LAST_RANK)  # all ones, so `^` subtracts from it


@triton.jit
def encode_split(feature, missing_left, boundary):
    """Pack a feature, a default direction and a boundary into a split; see the reference."""
    return feature << 9 | missing_left << 8 | boundary


@triton.jit
def split_feature(split):
    """The feature that a split tests."""
    return split >> 9


@triton.jit
def split_column(columns_ptr, tree, n_features, split):
    """The column of the binned table that a tree's split reads; see `reference.split_column`."""
    column = split_feature(split)
    if columns_ptr is not None:
        column = tl.load(columns_ptr + tree * n_features + column)
    return column


@triton.jit
def sends_missing_left(split):
    """Whether a split's default direction, for missing values, is left."""
    return split & 256 != 0


@triton.jit
def goes_left(bins, split):
    """Whether `split` sends each of `bins` to the left child; see `reference.goes_left`."""
    bins = bins.to(tl.int32)
    return (bins < (split & 255)) | ((bins == MISSING_BIN) & sends_missing_left(split))


@triton.jit
def lighter_side(nodes, left, mask):
    """1 if the right child's hessian is less than the left child's, else 0.

    `left` is the left child's flat index: `tree * capacity` plus its number.
    """
    left_hessian = tl.load(nodes.sums + 2 * left + 1, mask, 0)
    return (tl.load(nodes.sums + 2 * left + 3, mask, 0) < left_hessian).to(tl.int32)


@triton.jit
def encode_candidate(gain, split):
    """Pack a gain and a split into a candidate; see `reference.encode_candidate`."""
    rank = _reverse_missing_left(split) ^ _LAST_RANK
    return gain.to(tl.int32, bitcast=True).to(tl.int64) << 32 | rank.to(tl.uint32).to(tl.int64)


@triton.jit
def decode_candidate(candidate):
    """Unpack a candidate: the float32 gain and the split; see `reference.decode_candidate`."""
    gain = (candidate >> 32).to(tl.int32).to(tl.float32, bitcast=True)
    return gain, _reverse_missing_left(candidate.to(tl.int32) ^ _LAST_RANK)


@triton.jit
def _reverse_missing_left(split):
    return split ^ (split >> 8 & 1) * 255
