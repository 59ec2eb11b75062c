"""Triton code for path-dependent TreeSHAP values."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.evaluate.kernel import bin_inputs, goes_right, open_block
from tritonboost_kernels.prediction.shap.reference import Paths
from tritonboost_kernels.tuning import config, tuned

_MOST_PROGRAMS = 8192


@triton.jit
def follow(paths, step, passes, block, sets):
    """Whether each row has passed the player's tests so far."""
    return passes & (
        goes_right(tl.load(paths.node + step), block, sets) == tl.load(paths.side + step)
    )


@triton.jit
def _add_points(paths, path, first, block, sets, sums_ptr, n_rows, inside):
    """Four points of the quadrature, each in its own registers."""
    t0, t1 = tl.load(paths.points + first), tl.load(paths.points + first + 1)
    t2, t3 = tl.load(paths.points + first + 2), tl.load(paths.points + first + 3)
    zeros = tl.zeros(inside.shape, tl.float64)
    p0, p1 = zeros + tl.load(paths.weights + first), zeros + tl.load(paths.weights + first + 1)
    p2, p3 = zeros + tl.load(paths.weights + first + 2), zeros + tl.load(paths.weights + first + 3)
    start, stop, passes = (
        tl.load(paths.first_step + path),
        tl.load(paths.first_step + path + 1),
        inside,
    )
    for step in range(start, stop):
        passes = follow(paths, step, passes, block, sets)
        if tl.load(paths.target + step) >= 0:
            share = tl.load(paths.share + step)
            p0 *= tl.where(passes, share * (1 - t0) + t0, share * (1 - t0))
            p1 *= tl.where(passes, share * (1 - t1) + t1, share * (1 - t1))
            p2 *= tl.where(passes, share * (1 - t2) + t2, share * (1 - t2))
            p3 *= tl.where(passes, share * (1 - t3) + t3, share * (1 - t3))
            passes = inside

    value = tl.load(paths.value + path)
    p0, p1, p2, p3 = p0 * value, p1 * value, p2 * value, p3 * value
    if_failed = (
        p0 * (1 / (1 - t0)) + p1 * (1 / (1 - t1)) + p2 * (1 / (1 - t2)) + p3 * (1 / (1 - t3))
    )
    for step in range(start, stop):
        passes, target = follow(paths, step, passes, block, sets), tl.load(paths.target + step)
        if target >= 0:
            share = tl.load(paths.share + step)
            if_passed = p0 * (1 / (share * (1 - t0) + t0)) + p1 * (1 / (share * (1 - t1) + t1))
            if_passed = (
                if_passed + p2 * (1 / (share * (1 - t2) + t2)) + p3 * (1 / (share * (1 - t3) + t3))
            )
            own = tl.where(passes, if_passed * (1 - share), -if_failed).to(tl.int64)
            tl.atomic_add(sums_ptr + target.to(tl.int64) * n_rows, own, inside, sem="relaxed")
            passes = inside


@tuned([config(4, BLOCK_ROWS=512), config(1, BLOCK_ROWS=256)], restore_value=["sums_ptr"])
def _shap_kernel(
    features_ptr, forest, bins_ptr, n_columns, n_rows, n_features, size_class, paths, sums_ptr,
    n_paths, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows and a share of the paths.

    All its rows take the same steps, so threads never diverge. Quadrature replaces TreeSHAP's table
    of subset weights with four running products a row, which stay in registers.
    """
    row, inside, block = open_block(
        features_ptr, bins_ptr, n_columns, n_rows, n_features, BLOCK_ROWS
    )
    for path in range(tl.program_id(1), n_paths, tl.num_programs(1)):
        first = tl.load(paths.first_point + path)
        for point in range(first, first + tl.load(paths.n_points + path), 4):
            _add_points(paths, path, point, block, forest.sets, sums_ptr + row, n_rows, inside)


def add_shap_values(
    features: torch.Tensor, forest: Forest, paths: Paths, sums: torch.Tensor
) -> None:
    """Add every path's share of each row's SHAP values to `sums`; see the reference."""

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        n_blocks = triton.cdiv(len(features), tile["BLOCK_ROWS"])
        return n_blocks, min(triton.cdiv(_MOST_PROGRAMS, n_blocks), len(paths.value))

    _shap_kernel[grid](*bin_inputs(features, forest), paths, sums, len(paths.value))
