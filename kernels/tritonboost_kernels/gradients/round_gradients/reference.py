"""NumPy reference for sampling rows and rounding their gradients to fixed point."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.common.hashing.reference import is_sampled, random_bits, round_key
from tritonboost_kernels.records import NOISE_BITS, Gradients, RandomStream, TreeDraws


def round_gradients(
    derivatives: np.ndarray,
    maxima: np.ndarray,
    rounding: RandomStream,
    sampling: RandomStream,
    share: int | None,
    first_output: int,
    bits: int,
    gradients: Gradients,
    *,
    by_row: bool = False,
) -> None:
    """Sample the rows, and round their gradients and hessians to integers.

    Each tree's scale is the power of two that takes its maximum just under 2**bits. Scaled values
    are rounded up or down at random in proportion to their fraction, so that sums are unbiased.

    - `derivatives`, `maxima`: from `compute_gradients`, float32 (trees, 2, rows) and int32
      (trees, 2).
    - `rounding`, `sampling`: the random streams of the two draws.
    - `share`: `subsample` in parts of `EVERY_ROW`, or None for all rows. Only the sampled rows get
      an entry, in no particular order.
    - `first_output`: the output of the first tree, which keys its rounding.
    - `bits`: from `magnitude_bits`.
    - `gradients`: filled. If it has `pairs`, they are written instead of `entries`: one for each
      row, 0 if it is not sampled.
    - `by_row`: for the exact method. Every row has its own entry, in node 0, and those not sampled
      hold zeros.
    """
    gradients.scales[:] = scale_for(maxima, bits)
    rows = np.arange(derivatives.shape[2], dtype=np.uint32)
    sampled = np.array(True)
    if share is not None and (by_row or gradients.pairs is not None):
        sampled = is_sampled(sampling, share, rows)
        derivatives = np.where(sampled, derivatives, np.float32(0))
    elif share is not None:
        rows = rows[is_sampled(sampling, share, rows)]
        derivatives = derivatives[:, :, rows]
    gradients.n_sampled[:] = len(rows)
    for tree, (gradient, hessian) in enumerate(derivatives):
        noise = random_bits(
            random_bits(round_key(rounding), first_output + tree), rounding.first_row + rows
        )
        gradient = _round(gradient, gradients.scales[tree, 0], noise >> NOISE_BITS, bits)
        hessian = _round(hessian, gradients.scales[tree, 1], noise.astype(np.uint16), bits)
        gradients.totals[tree] = gradient.sum(), hessian.sum()
        if gradients.wide is None:
            pairs = gradient << 16 | hessian & 0xFFFF
        else:
            pairs = sampled.astype(np.int64)
            gradients.wide[tree, rows, 0], gradients.wide[tree, rows, 1] = gradient, hessian
        if gradients.pairs is None:
            gradients.entries[tree, : len(rows)] = pairs << 32 | (0 if by_row else rows)
        else:
            gradients.pairs[tree] = pairs


def round_run_gradients(
    derivatives: np.ndarray,
    maxima: np.ndarray,
    draws: TreeDraws,
    round_number: np.ndarray,
    units: np.ndarray | None,
    bits: int,
    gradients: Gradients,
) -> None:
    """`round_gradients` for the trees of several runs, each with its own `draws`.

    `round_number` is that of a `RandomStream`, and `units` are its units for each tree, as int32
    (trees, rows). A run with fewer rows than the others is padded with derivatives of 0, which
    round to 0.
    """
    for tree in range(len(derivatives)):
        own = slice(tree, tree + 1)
        own_units = None if units is None else units[tree]
        round_gradients(
            derivatives[own], maxima[own], RandomStream(draws.rounding_key[tree], round_number),
            RandomStream(draws.sampling_key[tree], round_number, own_units), draws.share[tree],
            draws.output[tree], bits,
            Gradients(*(None if each is None else each[own] for each in gradients)),
        )  # fmt: skip


def _round(values: np.ndarray, scale: np.ndarray, noise: np.ndarray, bits: int) -> np.ndarray:
    fixed = to_integers(values, scale * (1 << NOISE_BITS))
    fixed += noise
    fixed >>= NOISE_BITS
    return np.minimum(fixed, (1 << bits) - 1, out=fixed)
