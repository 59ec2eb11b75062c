"""Triton code for sampling rows and rounding their gradients to fixed point."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import NOISE_BITS
from tritonboost_kernels.common.fixed_point.kernel import round_at_random, scale_for
from tritonboost_kernels.common.hashing.kernel import is_sampled, random_bits
from tritonboost_kernels.records import Gradients, RandomStream, TreeDraws
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@triton.jit
def _round(value, maximum_ptr, scale_ptr, noise, bits):
    scale = scale_for(tl.load(maximum_ptr), bits)
    tl.store(scale_ptr, scale, tl.program_id(0) == 0)
    return round_at_random(value, scale, noise, bits)


@tuned(
    [config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=1024)],
    reset_to_zero=["totals_ptr", "n_sampled_ptr"],
    overlapped=True,
)
def _round_gradients_kernel(
    derivatives_ptr, maxima_ptr, entries_ptr, pairs_ptr, wide_ptr, scales_ptr, totals_ptr,
    n_sampled_ptr, rounding_key, sampling_key, round_ptr, units_ptr, first_row, share, first_output,
    draws, bits, n_rows, size_class, BY_ROW: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows of one tree.

    Sampling, rounding, packing and the root's sums share one pass, and the noise is hashed, not
    read. To pack the sampled rows together, a block claims its places with a single atomic.
    The trees of several runs take their keys, share and output from `draws` instead.
    """
    await_inputs()
    tree = tl.program_id(1)
    if draws is not None:
        rounding_key = tl.load(draws.rounding_key + tree)
        sampling_key, share = tl.load(draws.sampling_key + tree), tl.load(draws.share + tree)
        first_output = tl.load(draws.output + tree) - tree
        if units_ptr is not None:
            units_ptr += tree * n_rows  # stacks are far too small for this to overflow
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    sampled = row < n_rows
    if share is not None:
        sampled &= is_sampled(sampling_key, round_ptr, units_ptr, first_row, share, row, sampled)
    if share is None or BY_ROW or pairs_ptr is not None:
        place, kept = row, row < n_rows
        tl.store(n_sampled_ptr + tree, n_rows, tl.program_id(0) == 0)
    else:
        kept = sampled
        first = tl.atomic_add(n_sampled_ptr + tree, tl.sum(kept.to(tl.int32)), sem="relaxed")
        place = first + tl.cumsum(kept.to(tl.int32), 0) - 1
    offset = tree.to(tl.int64) * 2 * n_rows
    gradient = tl.load(derivatives_ptr + offset + row, sampled, 0.0)
    hessian = tl.load(derivatives_ptr + offset + n_rows + row, sampled, 0.0)

    tree_key = random_bits(random_bits(rounding_key, tl.load(round_ptr)), first_output + tree)
    noise = random_bits(tree_key, first_row + row)
    maxima_ptr += 2 * tree
    scales_ptr += 2 * tree
    gradient = _round(gradient, maxima_ptr, scales_ptr, noise >> NOISE_BITS, bits)
    hessian = _round(hessian, maxima_ptr + 1, scales_ptr + 1, noise & 0xFFFF, bits)

    if wide_ptr is None:
        pair = (gradient << 16 | hessian & 0xFFFF).to(tl.int32)
    else:
        pair = sampled.to(tl.int32)
        tl.store(wide_ptr + offset + 2 * row, gradient, kept)
        tl.store(wide_ptr + offset + 2 * row + 1, hessian, kept)
    if pairs_ptr is None:
        tl.store(
            entries_ptr + offset + place, pair.to(tl.int64) << 32 | (0 if BY_ROW else row), kept
        )
    else:
        tl.store(pairs_ptr + offset // 2 + row, pair, kept)
    tl.atomic_add(totals_ptr + 2 * tree, tl.sum(gradient), sem="relaxed")
    tl.atomic_add(totals_ptr + 2 * tree + 1, tl.sum(hessian), sem="relaxed")


def round_gradients(
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
    rounding: RandomStream,
    sampling: RandomStream,
    share: int | None,
    first_output: int,
    bits: int,
    gradients: Gradients,
    *,
    by_row: bool = False,
) -> None:
    """Sample the rows, and round their gradients and hessians to integers; see the reference."""
    n_trees, _, n_rows = derivatives.shape
    gradients.totals.zero_()
    if share is not None:
        gradients.n_sampled.zero_()
    _round_gradients_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        derivatives, maxima, *gradients, rounding.key, *sampling, share, first_output, None, bits,
        n_rows, size_class(n_trees * n_rows), by_row,
    )  # fmt: skip


def round_run_gradients(
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
    draws: TreeDraws,
    round_number: torch.Tensor,
    units: torch.Tensor | None,
    bits: int,
    gradients: Gradients,
) -> None:
    """`round_gradients` for the trees of several runs in one launch; see the reference."""
    n_trees, _, n_rows = derivatives.shape
    gradients.totals.zero_()
    gradients.n_sampled.zero_()
    _round_gradients_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        derivatives, maxima, *gradients, 0, 0, round_number, units, 0, 0, 0, draws, bits, n_rows,
        size_class(n_trees * n_rows), False,
    )  # fmt: skip
