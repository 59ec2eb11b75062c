"""A split is `feature << 9 | missing_left << 8 | boundary`; bins below the boundary go left.

A candidate is an int64 that is larger for a better split: its gain's float32 bits, then its rank
in a tie. The lowest feature wins a tie, then missing-right over missing-left, then the lowest
boundary for missing-right and the highest for missing-left, as in XGBoost's `hist`.
"""

import numpy as np

from tritonboost_kernels.records import MISSING_BIN, Array, Bins

LAST_RANK = (1 << 31) - 1


def encode_split(feature: Array, missing_left: Array, boundary: Array) -> Array:
    return feature << 9 | missing_left << 8 | boundary


def decode_split(split: Array) -> tuple[Array, Array, Array]:
    """The feature, 1 if missing values go left, and the boundary."""
    return split >> 9, split >> 8 & 1, split & 255


def split_column(bins: Bins, tree: int, split: Array) -> Array:
    """The column of `bins` that a tree's split reads."""
    feature = decode_split(split)[0]
    return feature if bins.columns is None else bins.columns[tree, feature]


def goes_left(bins: np.ndarray, split: Array) -> np.ndarray:
    _, missing_left, boundary = decode_split(split)
    return (bins < boundary) | ((bins == MISSING_BIN) & (missing_left == 1))


def is_lighter(sizes: np.ndarray) -> np.ndarray:
    """For (parents, 2) sizes of siblings, which one is less. In a tie it is the left one."""
    return sizes.argmin(axis=1)[:, None] == np.arange(2)


def encode_candidate(gain: np.ndarray, split: Array) -> np.ndarray:
    """`gain` is positive float32, whose bits sort as its values do."""
    return gain.view(np.int32).astype(np.int64) << 32 | LAST_RANK - _reverse_missing_left(split)


def decode_candidate(candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the split."""
    gain = (candidate >> 32).astype(np.int32).view(np.float32)
    return gain, _reverse_missing_left(LAST_RANK - candidate.astype(np.int32))


def _reverse_missing_left(split: Array) -> Array:
    return split ^ (split >> 8 & 1) * 255
