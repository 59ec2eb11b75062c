"""Triton code for Cox's partial likelihood.

`tl.cumsum` adds in an order that depends on the card and the config, so the scans here spell their
order out. No program waits for another: one kernel scans within blocks, a tiny one scans the
blocks' totals, and whoever reads a running sum adds the two.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import exp64, log64
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.survival.cox import reference
from tritonboost_kernels.survival.cox.reference import RiskSets
from tritonboost_kernels.tuning import config, size_class, tuned

_BLOCK_BITS = tl.constexpr(reference.BLOCK_BITS)
_BLOCK = tl.constexpr(reference.BLOCK)
_HIGHEST = tl.constexpr(reference.HIGHEST)
_SCANNING = [config(8), config(16)]
_STREAMING = [config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=2048)]


class _Scan(NamedTuple):
    """Running sums, in float64."""

    within: torch.Tensor  # (blocks, `BLOCK`): those within each block
    before: torch.Tensor  # (blocks,): the sum of all earlier blocks


@triton.jit
def _scan_block(sums):
    lane = tl.arange(0, _BLOCK)
    for bit in tl.static_range(_BLOCK_BITS):
        earlier = tl.gather(sums, tl.maximum(lane - (1 << bit), 0), 0)
        sums = tl.where(lane >= (1 << bit), sums + earlier, sums)
    return sums


@triton.jit
def _read_scan(scan, index, mask, other):
    within = tl.load(scan.within + index, mask, other)
    return within + tl.load(scan.before + (index >> _BLOCK_BITS), mask, 0.0)


@triton.jit
def _log_hazards(sets, margins_ptr, highest_ptr, place, inside):
    margin = tl.load(margins_ptr + tl.load(sets.row + place, inside, 0)).to(tl.float64)
    return tl.maximum(margin - tl.load(highest_ptr).to(tl.float64) + _HIGHEST, -_HIGHEST)


@triton.jit
def _load_weights(sets, place, inside):
    """float64, and 0 outside."""
    weights = inside.to(tl.float64)
    if sets.weights is not None:
        weights = tl.load(sets.weights + place, inside, 0.0).to(tl.float64)
    return weights


@tuned([config(4, BLOCK_ROWS=2048), config(8, BLOCK_ROWS=8192)])
def _highest_margin_kernel(margins_ptr, highest_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr):
    """One program owns a block of rows. It also brings them into the cache, for the gather."""
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    highest = tl.max(tl.load(margins_ptr + row, row < n_rows, -INFINITY))
    tl.atomic_max(highest_ptr, highest, sem="relaxed")


@tuned(_SCANNING)
def _scan_hazards_kernel(sets, margins_ptr, highest_ptr, hazards_ptr, scan, n_rows, size_class):
    """One program owns a block of places. It gathers their hazards, and scans them weighted."""
    place = tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK)
    hazards = exp64(_log_hazards(sets, margins_ptr, highest_ptr, place, place < n_rows))
    tl.store(hazards_ptr + place, hazards, place < n_rows)
    tl.store(scan.within + place, _scan_block(hazards * _load_weights(sets, place, place < n_rows)))


@tuned(_SCANNING)
def _scan_totals_kernel(scan, n_blocks, size_class):
    """One program owns the totals of all blocks of one scan. Several scans may lie end to end."""
    first, lane = tl.program_id(0).to(tl.int64) * n_blocks, tl.arange(0, _BLOCK)
    carried = tl.zeros([], tl.float64)
    for base in range(0, n_blocks, _BLOCK):
        block = base + lane
        has_earlier = (block > 0) & (block < n_blocks)
        sums = _scan_block(tl.load(scan.within + (first + block) * _BLOCK - 1, has_earlier, 0.0))
        sums += carried
        tl.store(scan.before + first + block, sums, block < n_blocks)
        carried = tl.sum(tl.where(lane == _BLOCK - 1, sums, 0.0))


@tuned(_SCANNING)
def _scan_events_kernel(sets, at_risk, scan, n_events, size_class):
    """One program owns a block of events. It scans w / S, and as a second scan w / S**2."""
    event = tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK)
    inside = event < n_events
    total = _read_scan(at_risk, tl.load(sets.last_at_risk + event, inside, 0), inside, 1.0)
    steps = _load_weights(sets, tl.load(sets.place + event, inside, 0), inside) / total
    tl.store(scan.within + event, _scan_block(steps))
    second = tl.num_programs(0).to(tl.int64) * _BLOCK
    tl.store(scan.within + second + event, _scan_block(steps / total))


@tuned(_STREAMING)
def _cox_derivatives_kernel(
    sets, hazards_ptr, scan, derivatives_ptr, n_rows, second_scan, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of places. Its reads are in order, and only its stores scatter."""
    place = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = place < n_rows
    seen = tl.load(sets.n_events + place, inside, 0).to(tl.int64) - 1
    hazards = tl.load(hazards_ptr + place, inside, 0.0)
    expected = hazards * _read_scan(scan, seen, seen >= 0, 0.0)
    second = _read_scan(scan, second_scan + seen, seen >= 0, 0.0)
    own = hazards * second * hazards * tl.minimum(_load_weights(sets, place, inside), 1.0)
    gradients = expected - tl.load(sets.is_event + place, inside, 0).to(tl.float64)
    cells_ptr = derivatives_ptr + tl.load(sets.row + place, inside, 0)
    tl.store(cells_ptr, gradients.to(tl.float32), inside)
    tl.store(cells_ptr + n_rows, tl.maximum(expected - own, 0.0).to(tl.float32), inside)


@tuned(_STREAMING, restore_value=["buckets_ptr"])
def _cox_losses_kernel(
    sets, margins_ptr, highest_ptr, at_risk, buckets_ptr, n_events, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of events."""
    event = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = event < n_events
    place = tl.load(sets.place + event, inside, 0)
    total = _read_scan(at_risk, tl.load(sets.last_at_risk + event, inside, 0), inside, 1.0)
    losses = log64(total) - _log_hazards(sets, margins_ptr, highest_ptr, place, inside)
    add_terms(losses * _load_weights(sets, place, inside), inside, buckets_ptr)


def _allocate_scan(like: torch.Tensor, n_blocks: int) -> _Scan:
    shapes = (n_blocks, reference.BLOCK), (n_blocks,)
    return _Scan(*(like.new_empty(each, dtype=torch.float64) for each in shapes))


def _sum_hazards(sets: RiskSets, margins: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, _Scan]:
    """The highest margin, the hazards by place, and their weighted running sums."""
    n_rows, size = len(margins), size_class(len(margins))
    n_blocks = triton.cdiv(n_rows, reference.BLOCK)
    highest, at_risk = margins.new_full((1,), -math.inf), _allocate_scan(margins, n_blocks)
    hazards = margins.new_empty(n_rows, dtype=torch.float64)
    _highest_margin_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        margins, highest, n_rows, size
    )
    _scan_hazards_kernel[(n_blocks,)](sets, margins, highest, hazards, at_risk, n_rows, size)
    _scan_totals_kernel[(1,)](at_risk, n_blocks, size)
    return highest, hazards, at_risk


def derive_cox(sets: RiskSets, margins: torch.Tensor, derivatives: torch.Tensor) -> None:
    """Each row's gradient and hessian, before its own weight; see the reference."""
    n_rows, n_events, size = len(margins), len(sets.place), size_class(len(margins))
    n_blocks = triton.cdiv(n_events, reference.BLOCK)
    _, hazards, at_risk = _sum_hazards(sets, margins)
    both = _allocate_scan(margins, 2 * n_blocks)
    _scan_events_kernel[(n_blocks,)](sets, at_risk, both, n_events, size)
    _scan_totals_kernel[(2,)](both, n_blocks, size)
    _cox_derivatives_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        sets, hazards, both, derivatives, n_rows, n_blocks * reference.BLOCK, size
    )


def sum_cox_losses(sets: RiskSets, margins: torch.Tensor, buckets: torch.Tensor) -> None:
    """Add each event's weighted loss to an exact sum; see the reference."""
    (highest, _, at_risk), n_events = _sum_hazards(sets, margins), len(sets.place)
    _cox_losses_kernel[lambda tile: (triton.cdiv(n_events, tile["BLOCK_ROWS"]),)](
        sets, margins, highest, at_risk, buckets, n_events, size_class(n_events)
    )
