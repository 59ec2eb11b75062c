"""A private histogram in NVIDIA's shared memory, which Triton reaches only through inline PTX.

The slab is int32 `[bin][gradient, hessian][feature]`: one bin spans the 32 banks exactly, so a
cell's bank depends on its feature and channel but not on the data. The lanes of a warp visit their
features in different orders, and so never collide, however skewed the columns are. That relies on
element i of a block living in lane i % 32; if it did not, only speed would suffer.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS
from tritonboost_kernels.growth.histogram.planes import load_entries, load_plane, write_cells

_CELLS = tl.constexpr(N_BINS.value * 2 * GROUP_FEATURES.value)
_CELLS_AT_ONCE = tl.constexpr(1024)


@triton.jit
def allocate():
    """The address of 32 KB of static shared memory. Call it once in a kernel."""
    return tl.inline_asm_elementwise(
        "{ .shared .align 128 .b32 slab[8192]; mov.u32 $0, slab; }",
        "=r", [], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _take(address):
    """Read cells and leave them zero."""
    return tl.inline_asm_elementwise(
        "ld.shared.s32 $0, [$1]; st.shared.s32 [$1], 0;",
        "=&r,r", [address], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _pick_bytes(eight_bytes, selector):
    """Four of the bytes, each named by a hexadecimal digit of `selector`."""
    low, high = eight_bytes.to(tl.int32), (eight_bytes >> 32).to(tl.int32)
    return tl.inline_asm_elementwise(
        "prmt.b32 $0, $1, $2, $3;",
        "=r,r,r,r",
        [low, high, selector],
        tl.int32,
        is_pure=True,
        pack=1,
    )


@triton.jit
def _add_pair(four_bins, byte, address, first, second):
    """Add `first` at `address` in the bin that `byte` picks, and `second` to the other channel."""
    tl.inline_asm_elementwise(
        """{
        .reg .b32 cell;
        prmt.b32 cell, $1, 0, $2;
        mad.lo.s32 cell, cell, 128, $3;
        red.shared.add.s32 [cell], $4;
        xor.b32 cell, cell, 64;
        red.shared.add.s32 [cell], $5;
        mov.u32 $0, 0;
        }""",
        "=r,r,r,r,r,r", [four_bins, tl.full([], 0x4440 + byte, tl.int32), address, first, second],
        tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def clear(slab):
    """Zero the slab, since shared memory starts with arbitrary contents."""
    for base in range(0, _CELLS, _CELLS_AT_ONCE):
        _take(slab + 4 * (base + tl.arange(0, _CELLS_AT_ONCE)))


@triton.jit
def add(slab, by_row_ptr, width, source, start, count, wide_ptr, shift, BLOCK_ROWS: tl.constexpr):
    """Add the `count` entries from `start` on to the slab, in each of the 16 features' bins.

    Two lanes take a row, and each fetches the bins of eight features in one 64-bit load.
    """
    element = tl.arange(0, 2 * BLOCK_ROWS)
    index, lane = element >> 1, element & 31
    # Eight rows take their bytes in eight orders, and half the warp starts with the hessian.
    word, order, hessian_first = lane & 1, lane >> 1 & 7, lane >> 4
    first_bank = hessian_first * GROUP_FEATURES + word * 8 + order

    # Entries are fetched a step ahead, since the bins' addresses depend on them.
    ahead = load_entries(source, start, index, index < count)
    while count > 0:
        entry = ahead
        row_start = (entry & 0xFFFFFFFF) * width.to(tl.uint32).to(tl.int64)  # one instruction
        eight_bins = tl.load((by_row_ptr + word * 8 + row_start).to(tl.pointer_type(tl.int64)))
        gradient, hessian = load_plane(entry, index < count, wide_ptr, shift)
        start += BLOCK_ROWS
        count -= BLOCK_ROWS
        ahead = load_entries(source, start, index, index < count)
        first = tl.where(hessian_first == 1, hessian, gradient)
        second = tl.where(hessian_first == 1, gradient, hessian)
        for half in tl.static_range(2):
            four_bins = _pick_bytes(eight_bins, (0x3210 + half * 0x4444) ^ order * 0x1111)
            for byte in tl.static_range(4):
                _add_pair(
                    four_bins, byte, slab + 4 * (first_bank ^ (4 * half + byte)), first, second
                )


@triton.jit
def flush(slab, target_ptr, width, shift, is_whole):
    """Write the slab's sums, shifted left by `shift`, to the histogram, and zero the slab."""
    cell = tl.arange(0, _CELLS_AT_ONCE)
    offset = cell // GROUP_FEATURES * width + cell % GROUP_FEATURES
    # The bounds hide the number of steps: unrolled, the addresses would spill from the registers.
    for first in range(0, 2 * N_BINS * width, _CELLS_AT_ONCE // GROUP_FEATURES * width):
        value = _take(slab + 4 * cell).to(tl.int64)
        write_cells(target_ptr + (first + offset), value << shift, is_whole)
        slab += 4 * _CELLS_AT_ONCE
