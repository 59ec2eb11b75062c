import numpy as np

from tritonboost_kernels.common.elementary.reference import power_of_two
from tritonboost_kernels.common.hashing.reference import random_bits
from tritonboost_kernels.records import NOISE_BITS, PLANE_BITS, Gradients


def magnitude_bits(n_rows: int, high_precision: bool) -> int:
    """Bits of a rounded value besides its sign: one plane, or up to three while sums fit int64."""
    return min(3 * PLANE_BITS, 62 - (n_rows - 1).bit_length()) if high_precision else PLANE_BITS


def round_gradients(
    derivatives: np.ndarray,
    maxima: np.ndarray,
    key: int,
    round_number: np.ndarray,
    first_output: int,
    bits: int,
    gradients: Gradients,
) -> None:
    """Fill `gradients` from the results of `compute_gradients`, with the entries in row order.

    Values are scaled by the power of two that takes their maximum just under 2**bits, then rounded
    up or down at random in proportion to their fraction, so that sums are unbiased. After an
    overflow the scale is NaN, which spoils the tree's values where the trainer will notice.
    """
    exponents = maxima >> 23
    scales = power_of_two(bits + 126 - exponents)
    gradients.scales[:] = np.where(exponents == 255, np.nan, scales)
    rows = np.arange(derivatives.shape[2], dtype=np.uint32)
    for tree, (gradient, hessian) in enumerate(derivatives):
        noise = random_bits(random_bits(random_bits(key, round_number), first_output + tree), rows)
        gradient = _round(gradient, scales[tree, 0], noise >> NOISE_BITS, bits)
        hessian = np.maximum(_round(hessian, scales[tree, 1], noise.astype(np.uint16), bits), 0)
        gradients.totals[tree] = gradient.sum(), hessian.sum()
        if gradients.wide is None:
            gradients.entries[tree, : len(rows)] = gradient << 48 | hessian << 32 | rows
        else:
            gradients.entries[tree, : len(rows)] = rows
            gradients.wide[tree, :, 0], gradients.wide[tree, :, 1] = gradient, hessian


def _round(values: np.ndarray, scale: np.float64, noise: np.ndarray, bits: int) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        fixed = (values * (scale * (1 << NOISE_BITS))).astype(np.int64)
    fixed += noise
    fixed >>= NOISE_BITS
    return np.clip(fixed, -(1 << bits), (1 << bits) - 1, out=fixed)
