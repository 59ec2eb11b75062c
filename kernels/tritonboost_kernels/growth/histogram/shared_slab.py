"""A private histogram in NVIDIA's shared memory, which Triton reaches only through inline PTX.

The slab is int32 `[bin][gradient, hessian][feature]`: one bin spans the 32 banks exactly, so a
cell's bank depends on its feature and channel but not on the data. The lanes of a warp visit their
features in different orders, and so never collide, however skewed the columns are. That relies on
element i of a block living in lane i % 32; if it did not, only speed would suffer.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS
from tritonboost_kernels.common.packing.kernel import LANES, RUN, is_in_use, pack
from tritonboost_kernels.growth.histogram.planes import load_entries, load_plane, write_cells

_CELLS = tl.constexpr(N_BINS.value * 2 * GROUP_FEATURES.value)
_CELLS_AT_ONCE = tl.constexpr(1024)
_SECTOR = tl.constexpr(4)  # int64 cells in the 32 bytes that memory moves together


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
def _opaque(value):
    """The same int32 value. What is computed from it stays here, and takes no registers before."""
    return tl.inline_asm_elementwise(
        "mov.u32 $0, $1;", "=r,r", [value], tl.int32, is_pure=False, pack=1
    )


@triton.jit
def _load_bins(bins_ptr, width, entry):
    """Eight bins of each entry's row, as one int64."""
    row_start = (entry & 0xFFFFFFFF) * width.to(tl.uint32).to(tl.int64)  # one instruction
    return tl.load((bins_ptr + row_start).to(tl.pointer_type(tl.int64)))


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

    # Bins are fetched a step ahead, and so the entries, which say where they are, two steps.
    by_row_ptr += word * 8
    entry = load_entries(source, start, index, index < count)
    entry_ahead = load_entries(source, start + BLOCK_ROWS, index, index < count - BLOCK_ROWS)
    bins_ahead = _load_bins(by_row_ptr, width, entry)
    while count > 0:
        eight_bins, bins_ahead = bins_ahead, _load_bins(by_row_ptr, width, entry_ahead)
        gradient, hessian = load_plane(entry, index < count, wide_ptr, shift)
        start += BLOCK_ROWS
        count -= BLOCK_ROWS
        entry = entry_ahead
        entry_ahead = load_entries(source, start + BLOCK_ROWS, index, index < count - BLOCK_ROWS)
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


@triton.jit
def flush_packed(slab, target, shift, is_whole, is_small):
    """`flush` into a packed histogram, of which `target` has the slot, width, cuts and features.

    Four lanes fill a sector of one feature's cells. Sectors that no row can reach are left out.
    """
    slot_ptr, width, n_cuts_ptr, n_features = target
    element = _opaque(tl.arange(0, _SECTOR * GROUP_FEATURES * RUN))
    column, feature, row = element & _SECTOR - 1, element >> 2 & GROUP_FEATURES - 1, element >> 6
    hessian_first = column & 1  # halves the collisions on banks
    address = slab + 4 * (((column * RUN + row) * 2 + hessian_first) * GROUP_FEATURES + feature)
    feature += tl.program_id(0) * GROUP_FEATURES
    n_cuts = tl.load(n_cuts_ptr + feature, feature < n_features, -1)
    cells_ptr = slot_ptr + (feature * N_BINS + row * LANES + column)
    for first in tl.range(0, LANES, _SECTOR, loop_unroll_factor=2):
        one, other = _take(address), _take(address ^ 4 * GROUP_FEATURES)
        gradient = tl.where(hessian_first == 1, other, one)
        hessian = tl.where(hessian_first == 1, one, other)
        in_use = is_in_use(row * LANES + column + first, n_cuts)
        write_cells(cells_ptr + first, pack(gradient, hessian) << shift, is_whole, in_use)
        if not is_small:
            second_ptr = cells_ptr + width * N_BINS + first
            write_cells(second_ptr, gradient.to(tl.int64) << shift, is_whole, in_use)
        address += 4 * _SECTOR * RUN * 2 * GROUP_FEATURES
