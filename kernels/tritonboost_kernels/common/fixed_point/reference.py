"""NumPy reference for turning floats into integers, whose sums do not depend on order."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import power_of_two
from tritonboost_kernels.records import PLANE_BITS


def magnitude_bits(n_rows: int, high_precision: bool) -> int:
    """How many bits a rounded gradient has besides its sign.

    That is one *plane*, the 15 bits that a histogram sums in a pass. High precision has up to three
    planes, or fewer bits if the sum of `n_rows` values would not fit an int64.
    """
    return min(3 * PLANE_BITS, 62 - (n_rows - 1).bit_length()) if high_precision else PLANE_BITS


def scale_for(maxima: np.ndarray, bits: int) -> np.ndarray:
    """The power of two that takes each maximum just under 2**bits.

    `maxima` holds the bits of float32 magnitudes as int32, and the result is float64. After an
    overflow it is NaN, which spoils the tree's weights, where the trainer will notice.
    """
    exponents = maxima >> 23
    return np.where(exponents == 255, np.nan, power_of_two(bits + 126 - exponents))


def to_integers(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`values * scale` as int64, rounded towards zero.

    `scale` is a float64 scalar. If it is NaN, all results are 0.
    """
    if np.isnan(scale):
        return np.zeros(values.shape, np.int64)
    return (values * scale).astype(np.int64)
