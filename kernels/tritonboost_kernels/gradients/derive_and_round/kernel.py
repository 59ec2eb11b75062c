"""Triton code for the gradients of one tree, computed and rounded in the same pass.

The scale of the rounding follows from the largest gradient, which is known only after the pass.
But it is a power of two, and seldom changes between rounds. So the first kernel takes the last
round's, and the second rounds again only if that was wrong.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import NOISE_BITS
from tritonboost_kernels.common.fixed_point.kernel import round_at_random, scale_for
from tritonboost_kernels.common.hashing.kernel import is_sampled, random_bits
from tritonboost_kernels.common.processors import count_processors
from tritonboost_kernels.gradients.derivatives.kernel import derive, raise_maximum
from tritonboost_kernels.records import Gradients, RandomStream
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@triton.jit
def _derive_block(inputs, row, inside, LOSS: tl.constexpr):
    """The rows' weighted gradients and hessians."""
    settings_ptr, margins_ptr, targets_ptr, weights_ptr = inputs
    margin = tl.load(margins_ptr + row, inside, 0.0)
    target = tl.load(targets_ptr + row, inside, 0.0)
    gradient, hessian = derive(tl.load(settings_ptr), margin, target, LOSS)
    if weights_ptr is not None:
        weight = tl.load(weights_ptr + row, inside, 0.0)
        gradient, hessian = gradient * weight, hessian * weight
    return gradient, hessian


@triton.jit
def _round_block(gradient, hessian, maxima_ptr, draws, bits, row, inside):
    """The rows' pairs at the scales of these maxima, and 0 for rows that are not sampled."""
    rounding_key, sampling_key, round_ptr, units_ptr, first_row, share = draws
    if share is not None:
        inside &= is_sampled(sampling_key, round_ptr, units_ptr, first_row, share, row, inside)
    tree_key = random_bits(random_bits(rounding_key, tl.load(round_ptr)), 0)
    noise = random_bits(tree_key, first_row + row)
    scales = scale_for(tl.load(maxima_ptr), bits), scale_for(tl.load(maxima_ptr + 1), bits)
    gradient = round_at_random(gradient, scales[0], noise >> NOISE_BITS, bits)
    hessian = round_at_random(hessian, scales[1], noise & 0xFFFF, bits)
    return tl.where(inside, (gradient << 16 | hessian & 0xFFFF).to(tl.int32), 0)


@triton.jit
def _clip_to_exponent(value, maximum_ptr):
    """Keep values within a scale's range. Beyond int64, their conversion would be undefined."""
    limit = (tl.load(maximum_ptr) | 0x7FFFFF).to(tl.float32, bitcast=True)
    return tl.minimum(tl.maximum(value, -limit), limit)


@triton.jit
def _add_to_totals(totals_ptr, pair, replaced):
    """Add a block of pairs to the totals, and take out those that they replace."""
    tl.atomic_add(totals_ptr, tl.sum((pair >> 16) - (replaced >> 16)).to(tl.int64), sem="relaxed")
    hessians = (pair << 16 >> 16) - (replaced << 16 >> 16)
    tl.atomic_add(totals_ptr + 1, tl.sum(hessians).to(tl.int64), sem="relaxed")


@tuned(
    [config(4, BLOCK_ROWS=1024), config(8, BLOCK_ROWS=2048)],
    key=["size_class", "LOSS"],
    reset_to_zero=["totals_ptr"],
    overlapped=True,
)
def _round_by_guess_kernel(
    settings_ptr, margins_ptr, targets_ptr, weights_ptr, rounding_key, sampling_key, round_ptr,
    units_ptr, first_row, share, guess_ptr, maxima_ptr, pairs_ptr, totals_ptr, bits, n_rows,
    LOSS: tl.constexpr, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows. It finds their maxima, but rounds by the guessed ones."""
    await_inputs()
    # Backwards, since the cache holds the last margins written.
    row = (tl.num_programs(0) - 1 - tl.program_id(0)) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inputs, inside = (settings_ptr, margins_ptr, targets_ptr, weights_ptr), row < n_rows
    gradient, hessian = _derive_block(inputs, row, inside, LOSS)
    raise_maximum(maxima_ptr, gradient, inside)
    raise_maximum(maxima_ptr + 1, hessian, inside)
    gradient = _clip_to_exponent(gradient, guess_ptr)
    hessian = _clip_to_exponent(hessian, guess_ptr + 1)
    draws = rounding_key, sampling_key, round_ptr, units_ptr, first_row, share
    pair = _round_block(gradient, hessian, guess_ptr, draws, bits, row, inside)
    tl.store(pairs_ptr + row, pair, inside)
    _add_to_totals(totals_ptr, pair, 0)


@tuned([config(8, BLOCK_ROWS=1024)], key=[], overlapped=True)
def _round_again_kernel(
    settings_ptr, margins_ptr, targets_ptr, weights_ptr, rounding_key, sampling_key, round_ptr,
    units_ptr, first_row, share, guess_ptr, maxima_ptr, pairs_ptr, totals_ptr, bits, n_rows,
    LOSS: tl.constexpr, scales_ptr, n_sampled_ptr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """The programs take blocks of rows in turn, but only if a guessed exponent was wrong."""
    await_inputs()
    both, is_first = tl.arange(0, 2), tl.program_id(0) == 0
    maxima = tl.load(maxima_ptr + both)
    tl.store(scales_ptr + both, scale_for(maxima, bits), is_first)
    tl.store(n_sampled_ptr, n_rows, is_first)
    if tl.max((maxima ^ tl.load(guess_ptr + both)) >> 23) > 0:
        inputs = settings_ptr, margins_ptr, targets_ptr, weights_ptr
        draws = rounding_key, sampling_key, round_ptr, units_ptr, first_row, share
        for first in range(tl.program_id(0) * BLOCK_ROWS, n_rows, tl.num_programs(0) * BLOCK_ROWS):
            row = first + tl.arange(0, BLOCK_ROWS)
            replaced = tl.load(pairs_ptr + row, row < n_rows, 0)
            gradient, hessian = _derive_block(inputs, row, row < n_rows, LOSS)
            pair = _round_block(gradient, hessian, maxima_ptr, draws, bits, row, row < n_rows)
            tl.store(pairs_ptr + row, pair, row < n_rows)
            _add_to_totals(totals_ptr, pair, replaced)


def derive_and_round(
    loss: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor | None,
    maxima: torch.Tensor,
    rounding: RandomStream,
    sampling: RandomStream,
    share: int | None,
    bits: int,
    gradients: Gradients,
) -> None:
    """Compute one tree's gradients and hessians, and round them to integers; see the reference."""
    n_rows, guess = margins.shape[1], maxima.clone()
    maxima.zero_()
    gradients.totals.zero_()
    arguments = (
        settings, margins, targets, weights, rounding.key, *sampling, share, guess, maxima,
        gradients.pairs, gradients.totals, bits, n_rows, loss,
    )  # fmt: skip
    _round_by_guess_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        *arguments, size_class(n_rows)
    )
    _round_again_kernel[(4 * count_processors(margins.device),)](
        *arguments, gradients.scales, gradients.n_sampled
    )
