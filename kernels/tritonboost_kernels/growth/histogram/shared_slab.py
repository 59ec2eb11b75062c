"""A private histogram in NVIDIA's shared memory, which Triton reaches only through inline PTX.

The slab is int32 `[bin][gradient, hessian][feature]`: one bin spans the 32 banks exactly, so a
cell's bank depends on its feature and channel but not on the data. The lanes of a warp visit their
features in different orders, and so never collide, however skewed the columns are. That relies on
element i of a block living in lane i % 32; if it did not, only speed would suffer.

A program may have two slabs, for neighbouring groups of features. A warp then reads whole sectors
of half as many rows, which pays on a wide table, where each row's bins come from another line.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS
from tritonboost_kernels.common.packing.kernel import LANES, RUN, is_in_use, pack
from tritonboost_kernels.growth.histogram.planes import load_entries, load_plane, write_cells

_CELLS = tl.constexpr(N_BINS.value * 2 * GROUP_FEATURES.value)
_CHANNEL_BYTES = tl.constexpr(4 * GROUP_FEATURES.value)
BYTES = tl.constexpr(4 * _CELLS.value + _CHANNEL_BYTES.value)  # the next starts 16 banks on
_CELLS_AT_ONCE = tl.constexpr(1024)  # no fewer than threads, or two would take the same cell
_SECTOR = tl.constexpr(4)  # int64 cells in the 32 bytes that memory moves together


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
def _add_cell(address, value):
    """Add atomically, without waiting for the result."""
    tl.inline_asm_elementwise(
        "red.shared.add.s32 [$1], $2; mov.u32 $0, 0;",
        "=r,r,r", [address, value], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _in_bin(four_bins, byte, in_bin_0):
    """A cell's address in the bin that `byte` picks, from its address in bin 0."""
    return tl.inline_asm_elementwise(
        "{ .reg .b32 bin; prmt.b32 bin, $1, 0, $2; mad.lo.s32 $0, bin, 128, $3; }",
        "=r,r,r,r", [four_bins, tl.full([], 0x4440 + byte, tl.int32), in_bin_0], tl.int32,
        is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def clear(slabs, N_SLABS: tl.constexpr):
    """Zero the slabs, since shared memory starts with arbitrary contents."""
    for slab in range(N_SLABS):
        for base in range(0, _CELLS, _CELLS_AT_ONCE):
            _take(slabs + slab * BYTES + 4 * (base + tl.arange(0, _CELLS_AT_ONCE)))


@triton.jit
def slab_of_lane(N_SLABS: tl.constexpr, N_LANES: tl.constexpr):
    """The slab that each lane adds to. Two lanes take a row's group of features."""
    return tl.arange(0, N_LANES) // 2 % N_SLABS


@triton.jit
def add(slabs, groups_ptr, width, source, start, count, wide_ptr, shift, N_SLABS: tl.constexpr):
    """Add the `count` entries from `start` on to the slabs, in each of their features' bins.

    `groups_ptr` points to the features of `slab_of_lane` in row 0. Each lane fetches the bins of
    eight of them in one 64-bit load.
    """
    N_LANES: tl.constexpr = groups_ptr.shape[0]
    BLOCK_ROWS: tl.constexpr = N_LANES // (2 * N_SLABS)
    lane = tl.arange(0, N_LANES)
    index = lane // (2 * N_SLABS)
    # Lanes take their bytes in eight orders. Half of them start 16 banks on: in the second slab, or
    # else with the hessian.
    word, hessian_first, order = lane & 1, lane >> 1 & (N_SLABS == 1), lane >> 2 & 7
    first_bank = hessian_first * GROUP_FEATURES + word * 8 + order
    slab = slabs + slab_of_lane(N_SLABS, N_LANES) * BYTES

    # Bins are fetched a step ahead, and so the entries, which say where they are, two steps.
    by_row_ptr = groups_ptr + word * 8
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
                in_bin_0 = slab + 4 * (first_bank ^ (4 * half + byte))
                cell = _in_bin(four_bins, byte, in_bin_0)
                _add_cell(cell, first)
                _add_cell(cell ^ _CHANNEL_BYTES if N_SLABS == 1 else cell + _CHANNEL_BYTES, second)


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
    """`flush` into a packed histogram. `target` has its slot, width, cuts, features and the group.

    Four lanes fill a sector of one feature's cells. Sectors that no row can reach are left out.
    """
    slot_ptr, width, n_cuts_ptr, n_features, group = target
    element = _opaque(tl.arange(0, _CELLS_AT_ONCE))
    feature, row = element >> 2 & GROUP_FEATURES - 1, element >> 6 & RUN - 1
    column = (element & _SECTOR - 1) + (element >> 9) * _SECTOR
    hessian_first = column & 1  # halves the collisions on banks
    address = slab + 4 * (((column * RUN + row) * 2 + hessian_first) * GROUP_FEATURES + feature)
    feature += group * GROUP_FEATURES
    n_cuts = tl.load(n_cuts_ptr + feature, feature < n_features, -1)
    cells_ptr = slot_ptr + (feature * N_BINS + row * LANES + column)
    for first in tl.range(0, LANES, 2 * _SECTOR, loop_unroll_factor=1):
        one, other = _take(address), _take(address + (1 - 2 * hessian_first) * _CHANNEL_BYTES)
        gradient = tl.where(hessian_first == 1, other, one)
        hessian = tl.where(hessian_first == 1, one, other)
        in_use = is_in_use(row * LANES + column + first, n_cuts)
        write_cells(cells_ptr + first, pack(gradient, hessian) << shift, is_whole, in_use)
        if not is_small:
            second_ptr = cells_ptr + width * N_BINS + first
            write_cells(second_ptr, gradient.to(tl.int64) << shift, is_whole, in_use)
        address += 2 * _SECTOR * RUN * 2 * _CHANNEL_BYTES
