"""Numba code for encoding splits, and for the side that a bin takes; see the reference."""

import numpy as np
from numba import int64, uint8

from tritonboost_kernels.common.routing.reference import LAST_RANK
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.records import Bins

_NO_COLUMNS = np.zeros((0, 0), np.int32)


def columns_of(bins: Bins) -> np.ndarray:
    """`bins.columns`, empty in place of None, which would make each loop compile twice."""
    return _NO_COLUMNS if bins.columns is None else bins.columns


@inlined
def column_of(columns, tree, feature):
    """The column of the binned table that a tree reads for a feature."""
    return int64(columns[tree, feature] if len(columns) else feature)


@inlined
def goes_right(bin, split):
    """Where missing values go left, adding one to a byte makes their bin the lowest."""
    missing_left = split >> 8 & 1
    return uint8(bin + missing_left) >= (split & 255) + missing_left


@inlined
def encode_candidate(gain, split):
    """Pack a float32 gain, which is not negative, and a split into a candidate."""
    return int64(np.float32(gain).view(np.int32)) << 32 | LAST_RANK - _reverse_missing_left(split)


@inlined
def gain_of(candidate):
    """A candidate's float32 gain."""
    return np.int32(candidate >> 32).view(np.float32)


@inlined
def split_of(candidate):
    """A candidate's split."""
    return _reverse_missing_left(LAST_RANK - (candidate & LAST_RANK))


@inlined
def _reverse_missing_left(split):
    return split ^ (split >> 8 & 1) * 255
