"""Triton code for summing floats by span."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(1, BLOCK_SPANS=32), config(4, BLOCK_SPANS=128)])
def _sum_spans_kernel(
    bounds_ptr, values_ptr, factors_ptr, sums_ptr, longest, n_values, n_spans, size_class,
    BLOCK_SPANS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of spans, and a thread adds one span's terms in their order.

    So the bits do not depend on the config. Spans should be short, and neighbours alike in length.
    """
    span = tl.program_id(0) * BLOCK_SPANS + tl.arange(0, BLOCK_SPANS)
    first = tl.load(bounds_ptr + span, span < n_spans, 0)
    stop = tl.load(bounds_ptr + span + 1, span < n_spans, 0)
    is_valid = (first >= 0) & (first <= stop) & (stop <= n_values) & (stop - first <= longest)
    length = tl.where(is_valid, stop - first, 0).to(tl.int32)
    total = tl.zeros([BLOCK_SPANS], tl.float64)
    for place in tl.range(0, tl.max(length), loop_unroll_factor=8):
        term = tl.load(values_ptr + first + place, place < length, 0.0).to(tl.float64)
        if factors_ptr is not None:
            term *= tl.load(factors_ptr + first + place, place < length, 0.0).to(tl.float64)
        total += term
    tl.store(sums_ptr + span, total, span < n_spans)


def sum_spans(
    bounds: torch.Tensor,
    values: torch.Tensor,
    factors: torch.Tensor | None,
    longest: int,
    sums: torch.Tensor,
) -> None:
    """Sum each span's `values * factors` in float64; see `reference.sum_spans`."""
    _sum_spans_kernel[lambda tile: (triton.cdiv(len(sums), tile["BLOCK_SPANS"]),)](
        bounds, values, factors, sums, longest, len(values), len(sums), size_class(len(sums))
    )
