"""NumPy reference for encoding splits, and for the side that a bin takes.

A *split* is the int32 `feature << 9 | missing_left << 8 | boundary`. Bins below the boundary go
left, and `missing_left` is XGBoost's default direction.

A *candidate* is an int64 that is larger for a better split, so one atomic maximum picks the best:
its gain's float32 bits, then its rank in a tie. The lowest feature wins a tie, then missing-right
over missing-left, then the lowest boundary for missing-right and the highest for missing-left, as
in XGBoost's `hist`.
"""

import numpy as np

from tritonboost_kernels.records import MISSING_BIN, Array, Bins

LAST_RANK = (1 << 31) - 1


def encode_split(feature: Array, missing_left: Array, boundary: Array) -> Array:
    """Pack a feature, a default direction and a boundary into a split."""
    return feature << 9 | missing_left << 8 | boundary


def decode_split(split: Array) -> tuple[Array, Array, Array]:
    """Unpack a split: the feature, 1 if missing values go left, and the boundary."""
    return split >> 9, split >> 8 & 1, split & 255


def split_column(bins: Bins, tree: int, split: Array) -> Array:
    """The column of the binned table that a tree's split reads."""
    feature = decode_split(split)[0]
    return feature if bins.columns is None else bins.columns[tree, feature]


def goes_left(bins: np.ndarray, split: Array) -> np.ndarray:
    """Whether `split` sends each of `bins` to the left child."""
    _, missing_left, boundary = decode_split(split)
    return (bins < boundary) | ((bins == MISSING_BIN) & (missing_left == 1))


def is_smaller_sibling(sizes: np.ndarray) -> np.ndarray:
    """Mark the smaller of each two siblings, the left one in a tie.

    `sizes` is (parents, 2): their numbers of rows, or their hessians. The result is bool of that
    shape.
    """
    return sizes.argmin(axis=1)[:, None] == np.arange(2)


def encode_candidate(gain: np.ndarray, split: Array) -> np.ndarray:
    """Pack a gain and a split into a candidate.

    `gain` is float32 and not negative, so that its bits sort as its values do.
    """
    return gain.view(np.int32).astype(np.int64) << 32 | LAST_RANK - _reverse_missing_left(split)


def decode_candidate(candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpack a candidate: the float32 gain and the split."""
    gain = (candidate >> 32).astype(np.int32).view(np.float32)
    return gain, split_of(candidate).astype(np.int32)


def split_of(candidate: Array) -> Array:
    """The split in a candidate, as int64, for arrays and tensors alike."""
    return _reverse_missing_left(~candidate & LAST_RANK)


def _reverse_missing_left(split: Array) -> Array:
    return split ^ (split >> 8 & 1) * 255
