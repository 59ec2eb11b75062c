import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import NOISE_BITS
from tritonboost_kernels.common.elementary.kernel import power_of_two
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.records import Gradients
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _round(value, maximum_ptr, scale_ptr, noise, bits):
    exponent = tl.load(maximum_ptr) >> 23
    scale = power_of_two(bits + 126 - exponent)
    tl.store(scale_ptr, tl.where(exponent == 255, float("nan"), scale), tl.program_id(0) == 0)
    fixed = (value.to(tl.float64) * (scale * 2**NOISE_BITS)).to(tl.int64)
    limit = tl.full([], 1, tl.int64) << bits
    return tl.minimum(tl.maximum((fixed + noise.to(tl.int64)) >> NOISE_BITS, -limit), limit - 1)


@tuned([config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=1024)], reset_to_zero=["totals_ptr"])
def _round_gradients_kernel(
    derivatives_ptr, maxima_ptr, round_ptr, entries_ptr, wide_ptr, scales_ptr, totals_ptr, key,
    first_output, bits, n_rows, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and tree."""
    tree = tl.program_id(1)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    offset = tree.to(tl.int64) * 2 * n_rows
    gradient = tl.load(derivatives_ptr + offset + row, inside, 0.0)
    hessian = tl.load(derivatives_ptr + offset + n_rows + row, inside, 0.0)

    noise = random_bits(random_bits(random_bits(key, tl.load(round_ptr)), first_output + tree), row)
    maxima_ptr += 2 * tree
    scales_ptr += 2 * tree
    gradient = _round(gradient, maxima_ptr, scales_ptr, noise >> NOISE_BITS, bits)
    hessian = tl.maximum(_round(hessian, maxima_ptr + 1, scales_ptr + 1, noise & 0xFFFF, bits), 0)

    if wide_ptr is None:
        tl.store(entries_ptr + offset + row, gradient << 48 | hessian << 32 | row, inside)
    else:
        tl.store(entries_ptr + offset + row, row, inside)
        tl.store(wide_ptr + offset + 2 * row, gradient, inside)
        tl.store(wide_ptr + offset + 2 * row + 1, hessian, inside)
    tl.atomic_add(totals_ptr + 2 * tree, tl.sum(gradient), sem="relaxed")
    tl.atomic_add(totals_ptr + 2 * tree + 1, tl.sum(hessian), sem="relaxed")


def round_gradients(
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
    key: int,
    round_number: torch.Tensor,
    first_output: int,
    bits: int,
    gradients: Gradients,
) -> None:
    n_trees, _, n_rows = derivatives.shape
    gradients.totals.zero_()
    _round_gradients_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        derivatives, maxima, round_number, *gradients, key, first_output, bits, n_rows,
        size_class(n_trees * n_rows),
    )  # fmt: skip
