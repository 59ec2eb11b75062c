"""Histograms as products of int8 matrices, in plain Triton for any card and the interpreter.

A bin is cut into upper and lower bits. For one feature and a block of rows, the left matrix is the
one-hot code of the upper bits. The right one has a line for each value of the lower bits, which
holds a byte of the gradient in the rows that have that value. Their product is that byte's sum in
each of the 256 bins. So the sums stay in registers, and no atomics are needed until the end.
"""

import torch
import triton
import triton.language as tl
from triton.language.target_info import cuda_capability_geq, is_cuda

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS, PLANE_BITS, PLANE_ROWS
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.growth.histogram.bytewise import (
    ONES,
    TOP_BITS,
    as_bytes,
    fork,
    fork_twice,
    pack,
    pack_each_byte,
)
from tritonboost_kernels.growth.histogram.clearing import clear_histograms
from tritonboost_kernels.records import Bins, Gradients, Segments
from tritonboost_kernels.tuning import config, size_class, tuned

_PIECES_A_PROCESSOR = 16  # of a group of features each; so many leave it little idle at the end
_LEAST_ROWS = tl.constexpr(1024)  # of a piece, which must be worth its atomics


@triton.jit
def _load_block(table, source, place, inside, BLOCK_FEATURES: tl.constexpr):
    """The bins of the entries at `place`, and their gradient << 16 | hessian, 0 unless `inside`.

    In high precision those are one plane of each. A branch here would stop the loads' prefetching.
    """
    by_row_ptr, row_width = table
    rows_ptr, pairs_ptr, stride, is_root, wide_ptr, shift = source
    row = tl.load(rows_ptr + 2 * place, inside & ~is_root, 0)
    row = tl.where(inside & is_root, place, row).to(tl.int64)
    if wide_ptr is None:
        pair = tl.load(pairs_ptr + stride * place, inside, 0)
    else:
        digits = tl.where(shift == 2 * PLANE_BITS, 0xFFFF, 2**PLANE_BITS - 1)  # the top has a sign
        gradient = (tl.load(wide_ptr + 2 * row, inside, 0) >> shift).to(tl.int32) & digits
        hessian = (tl.load(wide_ptr + 2 * row + 1, inside, 0) >> shift).to(tl.int32) & digits
        pair = gradient << 16 | hessian
    row_ptr = by_row_ptr + row * row_width
    row_ptr = tl.multiple_of(row_ptr, [BLOCK_FEATURES, BLOCK_FEATURES, BLOCK_FEATURES])
    return tl.load(row_ptr + tl.arange(0, BLOCK_FEATURES)[:, None, None]), pair


@triton.jit
def _encode(bins, lines, LINES: tl.constexpr):
    """One-hot codes of the upper bits of `bins` in bytes of -128, and of the lower in bytes of -1.

    `lines` holds the complement of 0 to 7 in both halves of every byte. Where three bits of a bin
    match, `^` sets them all, and adding 1 carries into the fourth. That leaves bits 7 and 3, which
    `fork` tests more cheaply. With 8 `LINES` for the lower code, bit 3 leads the upper one.
    """
    matches = ((bins ^ lines) & 0x77 * ONES) + 0x11 * ONES
    upper, lower = matches & TOP_BITS, (matches >> 3 & ONES) * 255
    if LINES == 8:
        upper = fork_twice(upper, bins, bins << 4)
    else:
        upper, lower = fork(upper, bins), fork(lower, (bins >> 3 & ONES) * 255)
    return upper, lower


@triton.jit
def _multiply(left, words, sums):
    return tl.dot(left, as_bytes(words).permute(0, 2, 1), sums, out_dtype=tl.int32)


@triton.jit
def _sum_piece(
    table, source, first, count, lines_ptr, BLOCK_FEATURES: tl.constexpr, BLOCK_ROWS: tl.constexpr,
    LINES: tl.constexpr, STAGES: tl.constexpr,
):  # fmt: skip
    """The sums of `count` entries' gradients and hessians, int32 (features, upper bits, lower)."""
    # Triton builds operands in the tensor cores' registers only from loads, not from `arange`.
    lines = tl.load(lines_ptr + tl.arange(0, 8)[None, :, None])
    counts = tl.zeros([BLOCK_FEATURES, N_BINS // LINES, LINES], tl.int32)
    gradient_low, gradient_high, hessian_low, hessian_high = counts, counts, counts, counts
    for base in tl.range(0, count, BLOCK_ROWS, num_stages=STAGES):
        index = base + tl.arange(0, BLOCK_ROWS)[None, None, :]
        bins, pair = _load_block(table, source, first + index, index < count, BLOCK_FEATURES)
        words, parts = pack(bins), pack_each_byte(pair)
        upper, lower = _encode(words, lines, LINES)
        left = as_bytes(upper)
        # Bytes have a sign, so the low ones lose 128, which the counts give back.
        hessian_low = _multiply(left, lower & (parts[0] ^ TOP_BITS), hessian_low)
        hessian_high = _multiply(left, lower & parts[1], hessian_high)
        gradient_low = _multiply(left, lower & (parts[2] ^ TOP_BITS), gradient_low)
        gradient_high = _multiply(left, lower & parts[3], gradient_high)
        counts = _multiply(left, lower, counts)
    # All five have the factor -128 of the left matrix, and `counts` also the -1 of the right.
    return (
        counts - (gradient_low >> 7) - 2 * gradient_high,
        counts - (hessian_low >> 7) - 2 * hessian_high,
    )


@triton.jit
def _find_piece(to_build, tree, capacity, piece, n_pieces):
    """The segment of a tree's `piece`, the piece's first entry, and how many it has, if any.

    The segments are laid end to end with gaps as long as a piece, so no piece meets two of them.
    """
    lists, n_segments = tree * capacity, tl.load(to_build.size + tree)
    size = tl.maximum(tl.cdiv(tl.load(to_build.n_rows + tree), n_pieces), _LEAST_ROWS)
    begin = piece.to(tl.int64) * size
    segment = find_segment(to_build.before + lists, n_segments, begin + size - 1, size)
    begin -= tl.load(to_build.before + lists + segment) + segment.to(tl.int64) * size
    start = tl.load(to_build.start + lists + segment)
    first = start + tl.maximum(begin, 0)
    stop = tl.minimum(start + begin + size, tl.load(to_build.stop + lists + segment))
    return segment, first, tl.where(n_segments > 0, tl.maximum(stop - first, 0), 0).to(tl.int32)


def _list_configs() -> list[triton.Config]:
    if triton.knobs.runtime.interpret:  # it takes about as long for any size of block
        return [config(4, BLOCK_FEATURES=8, BLOCK_ROWS=256, LINES=n, STAGES=1) for n in (8, 16)]
    if torch.version.hip:  # its matrix units take no fewer than 16 lines
        return [config(4, BLOCK_FEATURES=8, BLOCK_ROWS=128, LINES=16, STAGES=2)]
    # With fewer rows than threads, Triton would pass the matrices through shared memory.
    return [
        config(2, BLOCK_FEATURES=features, BLOCK_ROWS=rows, LINES=8, STAGES=5)
        for features, rows in [(4, 128), (8, 64)]
    ]


@tuned(
    _list_configs(),
    key=["size_class", "group_class", "slot_class"],
    reset_to_zero=["histograms_ptr"],
)
def _portable_histogram_kernel(
    by_row_ptr, columns_ptr, n_features, row_width, entries_ptr, pairs_ptr, wide_ptr, to_build,
    histograms_ptr, lines_ptr, n_rows, width, capacity, n_pieces, size_class, group_class,
    slot_class, BLOCK_FEATURES: tl.constexpr, BLOCK_ROWS: tl.constexpr, LINES: tl.constexpr,
    STAGES: tl.constexpr,
):  # fmt: skip
    """One program owns a few features, one plane of one tree, and a piece of one segment.

    Each warp multiplies the matrices of its own features. Building them is most of the work.
    """
    n_blocks, tree = tl.cdiv(n_features, BLOCK_FEATURES), tl.program_id(1).to(tl.int64)
    feature, piece = tl.program_id(0) % n_blocks * BLOCK_FEATURES, tl.program_id(0) // n_blocks
    segment, first, count = _find_piece(to_build, tree, capacity, piece, n_pieces)
    if count > 0:
        if columns_ptr is None:
            by_row_ptr += feature
        else:
            by_row_ptr += tl.load(columns_ptr + tree * n_features + feature)
        entries_ptr += tree * n_rows * (2 if pairs_ptr is None else 1)
        rows_ptr = entries_ptr.to(tl.pointer_type(tl.int32))
        own_pairs_ptr, stride, is_root = rows_ptr + 1, 2, tl.full([], False, tl.int1)
        if pairs_ptr is not None:
            is_root = tl.load(to_build.node + tree * capacity + segment) == 0
            if is_root:
                own_pairs_ptr, stride = pairs_ptr + tree * n_rows, 1
        if wide_ptr is not None:
            wide_ptr += tree * 2 * n_rows
        shift = tl.program_id(2) * PLANE_BITS
        source = rows_ptr, own_pairs_ptr, stride, is_root, wide_ptr, shift
        sums = _sum_piece(
            (by_row_ptr, row_width), source, first, count, lines_ptr, BLOCK_FEATURES, BLOCK_ROWS,
            LINES, STAGES,
        )  # fmt: skip

        slot = segment.to(tl.int64) * tl.num_programs(1) + tree
        histograms_ptr += slot * (2 * N_BINS) * width + feature
        upper, lower = tl.arange(0, N_BINS // LINES)[None, :, None], tl.arange(0, LINES)[None, None]
        bin = upper % 16 * 16 + upper // 16 * 8 + lower
        cell_ptr = histograms_ptr + bin * 2 * width + tl.arange(0, BLOCK_FEATURES)[:, None, None]
        for channel in tl.static_range(2):
            own = sums[channel].to(tl.int64) << shift
            tl.atomic_add(cell_ptr + channel * width, own, sums[channel] != 0, sem="relaxed")


def can_compile() -> bool:
    """False on NVIDIA's cards before Ampere, for which Triton has no products of int8."""
    return triton.knobs.runtime.interpret or not is_cuda() or cuda_capability_geq(8)


def build_histograms(
    bins: Bins, gradients: Gradients, to_build: Segments, histograms: torch.Tensor,
    n_processors: int,
) -> None:  # fmt: skip
    """`reference.build_histograms`, on a card with `n_processors` multiprocessors."""
    (n_rows, row_width), n_features = bins.by_row.shape, len(bins.n_cuts)
    n_slots, n_trees, *_, width = histograms.shape
    n_planes = 1 if gradients.wide is None else 3
    n_groups = width // GROUP_FEATURES.value * n_trees * n_planes
    n_pieces = _PIECES_A_PROCESSOR * n_processors // n_groups
    n_pieces = max(n_pieces, triton.cdiv(n_rows, PLANE_ROWS.value))  # a piece's sums fit an int32

    def grid(tile: dict[str, int]) -> tuple[int, int, int]:
        n_blocks = triton.cdiv(n_features, tile["BLOCK_FEATURES"])
        return n_blocks * (n_pieces + n_slots - 1), n_trees, n_planes

    lines = torch.arange(0x77777777, -1, -0x11111111, dtype=torch.int32, device=histograms.device)
    clear_histograms(to_build, histograms, 0)
    _portable_histogram_kernel[grid](
        bins.by_row, bins.columns, n_features, row_width, *gradients[:3], to_build, histograms,
        lines, n_rows, width, to_build.start.shape[1], n_pieces,
        size_class(n_rows), size_class(n_groups), size_class(n_slots),
    )  # fmt: skip
