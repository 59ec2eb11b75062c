"""Packed histograms: the form in which a GPU writes and reads the fewest bytes.

They are int64 (slots, trees, 2, padded width, 256). The first half of a slot holds
`(gradient << 32) + hessian`, modulo 2**64, so words add and subtract as their parts do. For a
*small* node, whose sums fit an int32, that is all. A larger one has its gradients in the second
half.

A feature's bins lie together, as an 8 x 32 table in which bins run down the columns. A warp that
reads it row by row gives each lane 8 consecutive bins. Only the cells of bins that a row can have
mean anything.
"""

import numpy as np

from tritonboost_kernels.records import MISSING_BIN, N_BINS, Bins

LANES = 32
RUN = N_BINS // LANES
PLACE_OF_BIN = np.arange(N_BINS).reshape(RUN, LANES).T.ravel()


def pack(sums: np.ndarray, is_small: bool, slot: np.ndarray) -> None:
    """Write `sums`, int64 (256, 2, features), to one tree's `slot`, (2, padded width, 256)."""
    gradient, hessian = sums.transpose(1, 2, 0)
    slot[0][: len(gradient), PLACE_OF_BIN] = (gradient << 32) + hessian
    if not is_small:
        slot[1][: len(gradient), PLACE_OF_BIN] = gradient


def unpack(slot: np.ndarray, is_small: bool, bins: Bins) -> np.ndarray:
    """The sums in a slot, as `pack` takes them. Bins that no row can have get zeros."""
    packed, gradient = slot[:, : len(bins.n_cuts)][..., PLACE_OF_BIN]
    if is_small:
        gradient = (packed - packed.astype(np.int32)) >> 32
    sums = np.array([gradient, packed - (gradient << 32)]) * find_reached_bins(bins)
    return sums.transpose(2, 0, 1)


def find_reached_bins(bins: Bins) -> np.ndarray:
    """bool (features, 256): the bins that a row can have."""
    is_reached = np.arange(N_BINS) <= bins.n_cuts[:, None]
    is_reached[:, MISSING_BIN] |= bins.has_missing > 0
    return is_reached
