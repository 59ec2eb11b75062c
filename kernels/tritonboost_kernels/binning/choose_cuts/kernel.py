"""Triton code for choosing each feature's cuts from a sorted sample."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BINS
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _load_block(values_ptr, order_ptr, weights_ptr, index, n_rows):
    """Values, whether each is present, whether it differs from the one before, and its weight."""
    value = tl.load(values_ptr + index, index < n_rows, float("nan"))
    previous = tl.load(values_ptr + index - 1, (index > 0) & (index < n_rows), float("nan"))
    present = value == value
    weight = tl.load(weights_ptr + tl.load(order_ptr + index, present, 0), present, 0)
    return value, present, present & ~(value == previous), weight


@tuned([config(8, BLOCK_ROWS=512), config(32, BLOCK_ROWS=2048)])
def _choose_cuts_kernel(
    values_ptr, order_ptr, weights_ptr, limits_ptr, cuts_ptr, n_rows, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a feature, and reads its sorted sample twice.

    The first pass counts distinct values and total weight, and the second finds where the running
    weight crosses each quantile. All 256 cuts are then searched for at once. Features run side by
    side, and no program needs another's result.
    """
    feature = tl.program_id(0).to(tl.int64)
    values_ptr += feature * n_rows
    order_ptr += feature * n_rows
    cuts_ptr += feature * N_BINS
    limit = tl.load(limits_ptr + feature)
    tl.store(cuts_ptr + tl.arange(0, N_BINS), float("nan"))

    presents = tl.zeros([BLOCK_ROWS], tl.int32)
    distincts = tl.zeros([BLOCK_ROWS], tl.int32)
    totals = tl.zeros([BLOCK_ROWS], tl.int64)
    for base in range(0, n_rows, BLOCK_ROWS):
        index = base + tl.arange(0, BLOCK_ROWS)
        _, present, new, weight = _load_block(values_ptr, order_ptr, weights_ptr, index, n_rows)
        presents += present.to(tl.int32)
        distincts += new.to(tl.int32)
        totals += weight
    n_present = tl.sum(presents)
    bin_per_value = tl.sum(distincts) <= limit
    # With few values each distinct one is a step of its own; else a quantile is a step.
    steps = tl.where(bin_per_value, 1, limit)
    total = tl.where(bin_per_value, 1, tl.sum(totals))

    # Park the value at the top of each bin in the place of its cut.
    tl.debug_barrier()
    carry = tl.zeros([], tl.int64)
    for base in range(0, n_present, BLOCK_ROWS):
        index = base + tl.arange(0, BLOCK_ROWS)
        value, _, new, weight = _load_block(values_ptr, order_ptr, weights_ptr, index, n_rows)
        weight = tl.where(bin_per_value, new.to(tl.int64), weight) * steps
        running = carry + tl.cumsum(weight, 0)
        step = running // total
        tl.store(cuts_ptr + step - 1, value, step * total > running - weight)
        carry += tl.sum(weight)
    tl.debug_barrier()

    # Bisect for the next larger value.
    top = tl.load(cuts_ptr + tl.arange(0, N_BINS))
    following = tl.zeros([N_BINS], tl.int32)
    stride = n_present
    while stride > 0:
        half = (stride + 1) // 2
        probe = following + half - 1
        passed = tl.load(values_ptr + probe, probe < n_present, float("nan")) <= top
        following += tl.where(passed, half, 0)
        stride -= half
    larger = tl.load(values_ptr + following, following < n_present)
    cut = tl.where(following < n_present, larger, top + (tl.abs(top) + 1e-5))
    tl.debug_barrier()
    tl.store(cuts_ptr + tl.arange(0, N_BINS), cut, top == top)


def choose_cuts(
    values: torch.Tensor,
    order: torch.Tensor,
    weights: torch.Tensor,
    limits: torch.Tensor,
    cuts: torch.Tensor,
) -> None:
    """Choose each feature's cuts at the weighted quantiles of a sample; see the reference."""
    n_features, n_rows = values.shape
    _choose_cuts_kernel[(n_features,)](
        values, order, weights, limits, cuts, n_rows, size_class(n_features)
    )
