"""Triton code for packed histograms. The kernels of `growth.histogram` sum the rows."""

import torch
import triton.language as tl

from tritonboost_kernels.common.constants import N_BINS
from tritonboost_kernels.common.packing.kernel import pack, place_of_bin
from tritonboost_kernels.growth.histogram.kernel import build_histograms, sum_in_shared_memory
from tritonboost_kernels.records import Bins, Gradients, Segments
from tritonboost_kernels.tuning import config, runs_ptx, tuned


@tuned([config(4)], key=[])
def _pack_kernel(sums_ptr, to_build, histograms_ptr, width, capacity, small_rows):
    """One program packs one feature of one histogram."""
    segment, feature, tree = tl.program_id(0), tl.program_id(1), tl.program_id(2).to(tl.int64)
    if segment < tl.load(to_build.size + tree):
        place, bin_index = tree * capacity + segment, tl.arange(0, N_BINS)
        length = tl.load(to_build.stop + place) - tl.load(to_build.start + place)
        first = (segment.to(tl.int64) * tl.num_programs(2) + tree) * (2 * N_BINS) * width
        bins_ptr = sums_ptr + first + feature + bin_index * 2 * width
        gradient, hessian = tl.load(bins_ptr), tl.load(bins_ptr + width)
        cells_ptr = histograms_ptr + first + feature * N_BINS + place_of_bin(bin_index)
        tl.store(cells_ptr, pack(gradient, hessian))
        tl.store(cells_ptr + width * N_BINS, gradient, length > small_rows)


def build_packed_histograms(
    bins: Bins,
    gradients: Gradients,
    to_build: Segments,
    histograms: torch.Tensor,
    *,
    small_rows: int,
    is_cleared: bool = False,
    shared: bool | None = None,
) -> None:
    """Sum each listed node's gradients and hessians into a packed histogram; see the reference.

    `shared` is as in `build_histograms`. Only that kernel packs as it goes, so fits on other cards
    leave their histograms unpacked.
    """
    if runs_ptx(histograms) if shared is None else shared:
        sum_in_shared_memory(bins, gradients, to_build, histograms, small_rows, is_cleared)
        return
    n_slots, n_trees, _, width, _ = histograms.shape
    sums = histograms.new_empty((n_slots, n_trees, N_BINS.value, 2, width))
    build_histograms(bins, gradients, to_build, sums, shared=False)
    _pack_kernel[(n_slots, len(bins.n_cuts), n_trees)](
        sums, to_build, histograms, width, to_build.start.shape[1], small_rows
    )
