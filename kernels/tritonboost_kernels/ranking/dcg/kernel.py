"""Triton code for the gains of rows, and the best DCG of queries."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import exp64, power_of_two
from tritonboost_kernels.common.elementary.reference import LOG2_E
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.tuning import config, size_class, tuned

_LOG2_E = tl.constexpr(LOG2_E)


@tuned([config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=128)])
def _gains_kernel(grades_ptr, gains_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr):
    """One program owns a block of rows. Whole grades get exact powers."""
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    grade = tl.load(grades_ptr + row, row < n_rows, 0.0).to(tl.float64)
    power = tl.where(grade == tl.floor(grade), power_of_two(grade), exp64(grade / _LOG2_E))
    tl.store(gains_ptr + row, (power - 1).to(tl.float32), row < n_rows)


@tuned([config(1, BLOCK_QUERIES=32), config(4, BLOCK_QUERIES=128)])
def _ideal_dcg_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, order_ptr, gains_ptr, discounts_ptr, ideals_ptr, bias,
    n_ranks, n_groups, size_class, BLOCK_QUERIES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of queries, and a thread adds one query's terms in their order."""
    group = tl.program_id(0) * BLOCK_QUERIES + tl.arange(0, BLOCK_QUERIES)
    size = tl.load(sizes_ptr + group, group < n_groups, 0)
    last = tl.load(offsets_ptr + group, group < n_groups, 0) - bias + size - 1
    ideal = tl.zeros([BLOCK_QUERIES], tl.float64)
    for rank in range(tl.minimum(tl.max(size), n_ranks)):
        row = row_at(rows_ptr, tl.load(order_ptr + last - rank, rank < size, 0), rank < size)
        gain = tl.load(gains_ptr + row, rank < size, 0.0)
        ideal += gain.to(tl.float64) * tl.load(discounts_ptr + rank)
    tl.store(ideals_ptr + group, ideal, group < n_groups)


def compute_gains(grades: torch.Tensor, gains: torch.Tensor) -> None:
    """Fill `gains` with `2**grades - 1`; see `reference.compute_gains`."""
    _gains_kernel[lambda tile: (triton.cdiv(len(gains), tile["BLOCK_ROWS"]),)](
        grades, gains, len(gains), size_class(len(gains))
    )


def sum_ideal_dcg(
    queries: Queries,
    order: torch.Tensor,
    gains: torch.Tensor,
    discounts: torch.Tensor,
    ideals: torch.Tensor,
) -> None:
    """Sum each query's DCG in its best order; see `reference.sum_ideal_dcg`."""
    groups = queries.groups
    _ideal_dcg_kernel[lambda tile: (triton.cdiv(len(ideals), tile["BLOCK_QUERIES"]),)](
        groups.offsets, groups.sizes, queries.rows, order, gains, discounts, ideals, groups.bias,
        len(discounts), len(ideals), size_class(len(ideals)),
    )  # fmt: skip
