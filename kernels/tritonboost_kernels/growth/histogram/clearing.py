"""Zero the histograms that will be added to.

A short segment is left whole to one program, which stores its histogram. That spares zeroing it and
reading it back, which is most of the work in the deep levels of a wide table.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.records import Segments
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

CACHED_BYTES = 32 << 20  # so little is zeroed sooner than the segments' lengths are read


@triton.jit
def is_whole_segment(length, longest_whole):
    """Whether a segment is short enough for one program to sum alone. An empty one is not."""
    return (length > 0) & (length <= longest_whole)


@tuned([config(4, BLOCK_CELLS=1024), config(8, BLOCK_CELLS=8192)], overlapped=True)
def _clear_histograms_kernel(
    to_build, histograms_ptr, slot_cells, n_trees, capacity, longest_whole, clear_all, size_class,
    BLOCK_CELLS: tl.constexpr,
):  # fmt: skip
    """One program zeroes a block of cells, unless their histogram is unused or will be stored.

    It only writes, to contiguous memory. A histogram is a whole number of blocks, so none needs a
    mask.
    """
    await_inputs()
    is_needed = clear_all != 0
    if not is_needed:
        slot = tl.program_id(0) // (slot_cells // BLOCK_CELLS)
        segment, tree = slot // n_trees, slot % n_trees
        place, exists = tree.to(tl.int64) * capacity + segment, segment < capacity
        length = tl.load(to_build.stop + place, exists) - tl.load(to_build.start + place, exists)
        is_listed = segment < tl.load(to_build.size + tree)
        is_needed = is_listed & ~is_whole_segment(length, longest_whole)
    if is_needed:
        histograms_ptr += tl.program_id(0).to(tl.int64) * BLOCK_CELLS
        tl.store(histograms_ptr + tl.arange(0, BLOCK_CELLS), 0)


def clear_histograms(to_build: Segments, histograms: torch.Tensor, longest_whole: int) -> None:
    """Zero the slots of `histograms` whose segments are empty or longer than `longest_whole`.

    If all the histograms fit in `CACHED_BYTES`, every slot is zeroed.
    """
    n_cells = histograms.numel()
    _clear_histograms_kernel[lambda tile: (n_cells // tile["BLOCK_CELLS"],)](
        to_build, histograms, histograms[0, 0].numel(), *to_build.start.shape, longest_whole,
        int(histograms.nbytes <= CACHED_BYTES), size_class(n_cells),
    )  # fmt: skip
