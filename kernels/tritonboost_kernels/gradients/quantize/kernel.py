"""Triton code for rounding two plain arrays to 16 bits, as a fit rounds its gradients."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.blocks.kernel import load_block, store_block
from tritonboost_kernels.common.constants import NOISE_BITS, PLANE_BITS
from tritonboost_kernels.common.fixed_point.kernel import round_at_random, scale_for
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.common.hashing.reference import Purpose
from tritonboost_kernels.gradients.quantize.reference import Quantized
from tritonboost_kernels.tuning import config, size_class, tuned

_INFINITE = tl.constexpr(0x7F800000)  # the bits of infinity, and NaN's are greater
_ROUNDING = tl.constexpr(Purpose.ROUNDING.value)
_BLOCK_PARTS = tl.constexpr(1024)


@triton.jit
def _magnitude(value):
    return value.to(tl.int32, bitcast=True) & 0x7FFFFFFF


@tuned([config(4, BLOCK_ROWS=1024), config(8, BLOCK_ROWS=2048)])
def _find_magnitudes_kernel(
    gradient_ptr, hessian_ptr, maxima_ptr, fault_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns every so many blocks of rows, and a column of `maxima`.

    So nothing needs zeroing first.
    """
    part, n_parts = tl.program_id(0), tl.num_programs(0)
    gradient, hessian = tl.zeros([BLOCK_ROWS], tl.int32), tl.zeros([BLOCK_ROWS], tl.int32)
    for first in range(part * BLOCK_ROWS, n_rows, n_parts * BLOCK_ROWS):
        gradients = load_block(gradient_ptr + first, n_rows - first, BLOCK_ROWS)
        hessians = load_block(hessian_ptr + first, n_rows - first, BLOCK_ROWS)
        gradient = tl.maximum(gradient, _magnitude(gradients))
        hessian = tl.maximum(hessian, _magnitude(hessians))
    most_gradient, most_hessian = tl.max(gradient), tl.max(hessian)
    tl.store(maxima_ptr + part, most_gradient)
    tl.store(maxima_ptr + n_parts + part, most_hessian)
    tl.store(fault_ptr, 1, tl.maximum(most_gradient, most_hessian) >= _INFINITE)


@triton.jit
def _find_scale(maxima_ptr, n_parts, scale_ptr):
    most = tl.zeros([_BLOCK_PARTS], tl.int32)
    for first in range(0, n_parts, _BLOCK_PARTS):
        part = first + tl.arange(0, _BLOCK_PARTS)
        most = tl.maximum(most, tl.load(maxima_ptr + part, part < n_parts, 0))
    scale = scale_for(tl.max(most), PLANE_BITS)
    tl.store(scale_ptr, scale, tl.program_id(0) == 0)
    return scale


@tuned([config(4, BLOCK_ROWS=1024), config(8, BLOCK_ROWS=2048)])
def _round_to_shorts_kernel(
    gradient_ptr, hessian_ptr, maxima_ptr, seed, rounded, n_rows, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns every so many blocks of rows.

    It starts at the end, which the search for the maxima has left in the cache.
    """
    part, n_parts = tl.program_id(0), tl.num_programs(0)
    gradient_scale = _find_scale(maxima_ptr, n_parts, rounded.scales)
    hessian_scale = _find_scale(maxima_ptr + n_parts, n_parts, rounded.scales + 1)
    key = random_bits(random_bits(seed, 0), _ROUNDING) >> 1  # `stream_key`, which is slow in NumPy
    tree_key, n_blocks = random_bits(random_bits(key, 0), 0), tl.cdiv(n_rows, BLOCK_ROWS)
    for block in range(part, n_blocks, n_parts):
        first = (n_blocks - 1 - block) * BLOCK_ROWS
        gradient = load_block(gradient_ptr + first, n_rows - first, BLOCK_ROWS)
        hessian = load_block(hessian_ptr + first, n_rows - first, BLOCK_ROWS)
        noise = random_bits(tree_key, first + tl.arange(0, BLOCK_ROWS))
        gradient = round_at_random(gradient, gradient_scale, noise >> NOISE_BITS, PLANE_BITS)
        hessian = round_at_random(hessian, hessian_scale, noise & 0xFFFF, PLANE_BITS)
        store_block(rounded.gradient + first, n_rows - first, gradient.to(tl.int16))
        store_block(rounded.hessian + first, n_rows - first, hessian.to(tl.int16))


def find_magnitudes(
    gradient: torch.Tensor, hessian: torch.Tensor, maxima: torch.Tensor, fault: torch.Tensor
) -> None:
    """Find the largest magnitudes among the gradients and among the hessians; see the reference."""
    n_rows = gradient.shape[0]
    _find_magnitudes_kernel[(maxima.shape[1],)](
        gradient, hessian, maxima, fault, n_rows, size_class(n_rows)
    )


def round_to_shorts(
    gradient: torch.Tensor,
    hessian: torch.Tensor,
    maxima: torch.Tensor,
    seed: int,
    rounded: Quantized,
) -> None:
    """Round gradients and hessians at random to 16 bits; see the reference."""
    n_rows, seed = gradient.shape[0], seed - (seed >> 31 << 32)  # the same bits as an int32
    _round_to_shorts_kernel[(maxima.shape[1],)](
        gradient, hessian, maxima, seed, rounded, n_rows, size_class(n_rows)
    )
