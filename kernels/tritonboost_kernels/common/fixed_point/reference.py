import numpy as np

from tritonboost_kernels.common.elementary.reference import power_of_two
from tritonboost_kernels.records import PLANE_BITS


def magnitude_bits(n_rows: int, high_precision: bool) -> int:
    """Bits of a rounded value besides its sign: one plane, or up to three while sums fit int64."""
    return min(3 * PLANE_BITS, 62 - (n_rows - 1).bit_length()) if high_precision else PLANE_BITS


def scale_for(maxima: np.ndarray, bits: int) -> np.ndarray:
    """The power of two that takes each maximum, given as float32 bits, just under 2**bits.

    After an overflow it is NaN, which spoils the tree's weights, where the trainer will notice.
    """
    exponents = maxima >> 23
    return np.where(exponents == 255, np.nan, power_of_two(bits + 126 - exponents))


def to_integers(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Rounded towards zero, and all zero if the scale is NaN."""
    if np.isnan(scale):
        return np.zeros(values.shape, np.int64)
    return (values * scale).astype(np.int64)
