"""Triton code for SHAP interaction values."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.evaluate.kernel import bin_inputs, open_block
from tritonboost_kernels.prediction.shap.kernel import follow
from tritonboost_kernels.prediction.shap.reference import Paths
from tritonboost_kernels.prediction.shap_interactions.reference import Mixing
from tritonboost_kernels.tuning import config, size_class, tuned

_MOST_PROGRAMS = 16384


@triton.jit
def _load_four(values_ptr):
    return (
        tl.load(values_ptr), tl.load(values_ptr + 1), tl.load(values_ptr + 2),
        tl.load(values_ptr + 3),
    )  # fmt: skip


@triton.jit
def _multiply_players(paths, path, first, block, sets, inside):
    """At four points: the weight, times all players' factors, times the leaf."""
    t0, t1, t2, t3 = _load_four(paths.points + first)
    w0, w1, w2, w3 = _load_four(paths.weights + first)
    zeros, passes = tl.zeros(inside.shape, tl.float64), inside
    p0, p1, p2, p3 = zeros + w0, zeros + w1, zeros + w2, zeros + w3
    for step in range(tl.load(paths.first_step + path), tl.load(paths.first_step + path + 1)):
        passes = follow(paths, step, passes, block, sets)
        if tl.load(paths.target + step) >= 0:
            share = tl.load(paths.share + step)
            p0 *= tl.where(passes, share * (1 - t0) + t0, share * (1 - t0))
            p1 *= tl.where(passes, share * (1 - t1) + t1, share * (1 - t1))
            p2 *= tl.where(passes, share * (1 - t2) + t2, share * (1 - t2))
            p3 *= tl.where(passes, share * (1 - t3) + t3, share * (1 - t3))
            passes = inside
    value = tl.load(paths.value + path)
    return p0 * value, p1 * value, p2 * value, p3 * value


@triton.jit
def _ratios_if_passed(share, points):
    t0, t1, t2, t3 = points
    return (
        (1 - share) / (share * (1 - t0) + t0), (1 - share) / (share * (1 - t1) + t1),
        (1 - share) / (share * (1 - t2) + t2), (1 - share) / (share * (1 - t3) + t3),
    )  # fmt: skip


@triton.jit
def _add_points(paths, path, first, block, sets, slots_ptr, n_players, sums_ptr, n_rows, inside):
    """Four points of the quadrature, for each pair of the path's players."""
    p0, p1, p2, p3 = _multiply_players(paths, path, first, block, sets, inside)
    t = _load_four(paths.points + first)
    f0, f1, f2, f3 = -1 / (1 - t[0]), -1 / (1 - t[1]), -1 / (1 - t[2]), -1 / (1 - t[3])
    stop, passes = tl.load(paths.first_step + path + 1), inside
    for step in range(tl.load(paths.first_step + path), stop - 1):
        passes, target = follow(paths, step, passes, block, sets), tl.load(paths.target + step)
        if target >= 0:
            r0, r1, r2, r3 = _ratios_if_passed(tl.load(paths.share + step), t)
            w0, w1 = p0 * tl.where(passes, r0, f0), p1 * tl.where(passes, r1, f1)
            w2, w3 = p2 * tl.where(passes, r2, f2), p3 * tl.where(passes, r3, f3)
            if_failed = w0 * f0 + w1 * f1 + w2 * f2 + w3 * f3
            own_slots_ptr = slots_ptr + (target.to(tl.int64) - target // n_players) * n_players
            passes = inside
            for later in range(step + 1, stop):
                passes = follow(paths, later, passes, block, sets)
                other = tl.load(paths.target + later)
                if other >= 0:
                    s0, s1, s2, s3 = _ratios_if_passed(tl.load(paths.share + later), t)
                    own = tl.where(passes, w0 * s0 + w1 * s1 + w2 * s2 + w3 * s3, if_failed)
                    slot = tl.load(own_slots_ptr + other).to(tl.int64)
                    tl.atomic_add(sums_ptr + slot * n_rows, own.to(tl.int64), inside, sem="relaxed")
                    passes = inside


@tuned(
    [config(2, BLOCK_ROWS=256), config(1, BLOCK_ROWS=128), config(1, BLOCK_ROWS=32)],
    restore_value=["sums_ptr"],
)
def _interactions_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class, paths, slots_ptr,
    n_players, sums_ptr, n_paths, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows and a share of the paths.

    A pair costs a row four products and one atomic add, and a warp's adds are adjacent. Blocks
    are small, since a row's result is large and so only few rows are on the device at a time.
    """
    row, inside, block = open_block(
        features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS
    )
    for path in range(tl.program_id(1), n_paths, tl.num_programs(1)):
        first = tl.load(paths.first_point + path)
        for point in range(first, first + tl.load(paths.n_points + path), 4):
            _add_points(
                paths, path, point, block, forest.sets, slots_ptr, n_players, sums_ptr + row,
                n_rows, inside,
            )  # fmt: skip


@tuned([config(4, BLOCK_ROWS=32, BLOCK_CELLS=32), config(4, BLOCK_ROWS=64, BLOCK_CELLS=16)])
def _mix_sums_kernel(
    sums_ptr, mixing, values_ptr, n_rows, n_listed, n_cells, size_class,
    BLOCK_ROWS: tl.constexpr, BLOCK_CELLS: tl.constexpr,
):  # fmt: skip
    """One program owns a tile of listed cells and rows. It reads along rows, and writes across."""
    n_blocks = tl.cdiv(n_rows, BLOCK_ROWS)
    row = (tl.program_id(0) % n_blocks).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    listed = (tl.program_id(0) // n_blocks).to(tl.int64) * BLOCK_CELLS + tl.arange(0, BLOCK_CELLS)
    is_listed, inside = listed < n_listed, (row < n_rows)[None, :]
    first = tl.load(mixing.first_term + listed, is_listed, 0)
    count = tl.load(mixing.first_term + listed + 1, is_listed, 0) - first
    totals = tl.zeros([BLOCK_CELLS, BLOCK_ROWS], tl.float64)
    for place in range(tl.max(count)):
        slot = tl.load(mixing.slot + first + place, place < count, 0).to(tl.int64)
        factor = tl.load(mixing.factor + first + place, place < count, 0.0)
        cells_ptr = sums_ptr + slot[:, None] * n_rows + row[None, :]
        sums = tl.load(cells_ptr, (place < count)[:, None] & inside, 0)
        totals += sums.to(tl.float64) * factor[:, None]
    cell = tl.load(mixing.cell + listed, is_listed, 0)
    values = totals.to(values_ptr.dtype.element_ty)
    tl.store(
        values_ptr + row[None, :] * n_cells + cell[:, None], values, is_listed[:, None] & inside
    )


def add_shap_interactions(
    features: torch.Tensor, forest: Forest, paths: Paths, slots: torch.Tensor, sums: torch.Tensor
) -> None:
    """Add every path's share of each pair's interaction index to `sums`; see the reference."""

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        n_blocks = triton.cdiv(len(features), tile["BLOCK_ROWS"])
        return n_blocks, min(triton.cdiv(_MOST_PROGRAMS, n_blocks), len(paths.value))

    _interactions_kernel[grid](
        *bin_inputs(features, forest), paths, slots, slots.shape[1], sums, len(paths.value)
    )


def mix_sums(sums: torch.Tensor, mixing: Mixing, values: torch.Tensor) -> None:
    """Write the listed cells of `values`; see the reference."""
    (n_rows, n_cells), n_listed = values.shape, len(mixing.cell)

    def grid(tile: dict[str, int]) -> tuple[int]:
        n_blocks = triton.cdiv(n_rows, tile["BLOCK_ROWS"])
        return (n_blocks * triton.cdiv(n_listed, tile["BLOCK_CELLS"]),)

    _mix_sums_kernel[grid](
        sums, mixing, values, n_rows, n_listed, n_cells, size_class(n_rows * n_listed)
    )
