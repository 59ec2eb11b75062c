"""Triton code for the range of an array's values."""

import torch
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(8, BLOCK=1024), config(8, BLOCK=2048)])
def _find_ranges_kernel(values_ptr, ends_ptr, n_values, size_class, BLOCK: tl.constexpr):
    """One program owns a part. Lanes past its end read its last value again."""
    part, length = tl.program_id(0), tl.cdiv(n_values, tl.num_programs(0))
    values_ptr += part * length
    length = tl.minimum(length, n_values - part * length)
    least = tl.load(values_ptr + tl.zeros([BLOCK], tl.int32))
    most = least
    for first in range(0, length, BLOCK):
        value = tl.load(values_ptr + tl.minimum(first + tl.arange(0, BLOCK), length - 1))
        least = tl.minimum(least, value, propagate_nan=tl.PropagateNan.ALL)
        most = tl.maximum(most, value, propagate_nan=tl.PropagateNan.ALL)
    spoiler = tl.where(tl.max((most != most).to(tl.int32)) > 0, float("nan"), 0.0)
    tl.store(ends_ptr + 2 * part, tl.min(least).to(tl.float64) + spoiler)
    tl.store(ends_ptr + 2 * part + 1, tl.max(most).to(tl.float64) + spoiler)


def find_ranges(values: torch.Tensor, ends: torch.Tensor) -> None:
    """Write the least and the greatest value of each part of an array; see the reference."""
    n_values = values.shape[0]
    _find_ranges_kernel[(ends.shape[0],)](values, ends, n_values, size_class(n_values))
