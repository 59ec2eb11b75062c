"""NumPy reference for building packed histograms."""

import numpy as np

from tritonboost_kernels.common.packing.reference import pack
from tritonboost_kernels.growth.histogram.reference import build_histograms
from tritonboost_kernels.records import N_BINS, Bins, Gradients, Segments


def build_packed_histograms(
    bins: Bins,
    gradients: Gradients,
    to_build: Segments,
    histograms: np.ndarray,
    *,
    small_rows: int,
    is_cleared: bool = False,
) -> None:
    """`build_histograms` into the `histograms` of `common.packing`.

    - `small_rows`: the longest segment that is small. It is at most `PLANE_ROWS`, and -1 in high
      precision.
    - `is_cleared`: the caller's promise that `histograms` is all zeros, which spares a launch.
    """
    sums = np.zeros((*histograms.shape[:2], N_BINS, 2, len(bins.n_cuts)), np.int64)
    build_histograms(bins, gradients, to_build, sums)
    is_small = to_build.stop - to_build.start <= small_rows
    for tree, size in enumerate(to_build.size):
        for segment in range(size):
            pack(sums[segment, tree], is_small[tree, segment], histograms[segment, tree])
