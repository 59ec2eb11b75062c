"""NumPy reference for rounding two plain arrays to 16 bits, as a fit rounds its gradients."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.gradients.round_gradients.reference import round_gradients
from tritonboost_kernels.records import PLANE_BITS, Array, Gradients, RandomStream


class Quantized(NamedTuple):
    """The result of `quantize`. A real value is about the integer divided by its scale."""

    gradient: Array  # int16 (rows,)
    hessian: Array  # int16 (rows,)
    scales: Array  # float64 (2,): of the gradient, then of the hessian


def find_magnitudes(
    gradient: np.ndarray, hessian: np.ndarray, maxima: np.ndarray, fault: np.ndarray
) -> None:
    """Find the largest magnitudes among the gradients and among the hessians.

    - `gradient`, `hessian`: finite float32 (rows,).
    - `maxima`: int32 (2, parts), filled. The greatest of each row is the bits of that magnitude,
      and the others are scratch.
    - `fault`: see `common.faults`.
    """
    maxima.T[:] = [np.abs(each).max().view(np.int32) for each in (gradient, hessian)]


def round_to_shorts(
    gradient: np.ndarray, hessian: np.ndarray, maxima: np.ndarray, seed: int, rounded: Quantized
) -> None:
    """Fill `rounded` with what `round_gradients` gives the first tree of a fit with this `seed`.

    The other arrays are as `find_magnitudes` left them.
    """
    stream = RandomStream(stream_key(seed, Purpose.ROUNDING), np.zeros(1, np.int32))
    pairs = np.empty((1, len(gradient)), np.int32)
    totals, n_sampled = np.empty((1, 2), np.int64), np.empty(1, np.int32)
    round_gradients(
        np.stack([gradient, hessian])[None], maxima.max(axis=1)[None], stream, stream, None, 0,
        PLANE_BITS, Gradients(None, pairs, None, rounded.scales[None], totals, n_sampled),
    )  # fmt: skip
    rounded.gradient[:], rounded.hessian[:] = pairs[0] >> 16, pairs[0].astype(np.int16)
