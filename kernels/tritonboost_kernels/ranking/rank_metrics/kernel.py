"""Triton code for NDCG, MAP, MRR and PFound."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import exp64, log64
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.rank_metrics import reference
from tritonboost_kernels.tuning import config, size_class, tuned

_LOG_SCALE = tl.constexpr(reference.LOG_SCALE)
_LEAST_CHANCE = tl.constexpr(reference.LEAST_CHANCE)


@tuned(
    [config(4, BLOCK_GROUPS=16, BLOCK_RANKS=16), config(4, BLOCK_GROUPS=1, BLOCK_RANKS=256)],
    key=["size_class", "rank_class", "METRIC"],
    restore_value=["buckets_ptr"],
)
def _rank_metric_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, order_ptr, relevance_ptr, discounts_ptr, factors_ptr,
    buckets_ptr, bias, n_groups, n_ranks, size_class, rank_class, METRIC: tl.constexpr,
    BLOCK_GROUPS: tl.constexpr, BLOCK_RANKS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of groups, which it reads from the top rank down.

    It stops at the last discount, so a metric at k reads only k rows of a query. What depends on
    the rows above is a prefix sum, even PFound's product, which sums logarithms.
    """
    group = tl.program_id(0) * BLOCK_GROUPS + tl.arange(0, BLOCK_GROUPS)[:, None]
    first = tl.load(offsets_ptr + group, group < n_groups, 0) - bias
    length = tl.minimum(tl.load(sizes_ptr + group, group < n_groups, 0), n_ranks)
    factor = tl.load(factors_ptr + group, group < n_groups, 0.0)
    carried = tl.zeros([BLOCK_GROUPS, 1], tl.int64)
    for start in range(0, tl.max(length), BLOCK_RANKS):
        rank = start + tl.arange(0, BLOCK_RANKS)[None, :]
        inside = rank < length
        row = row_at(rows_ptr, tl.load(order_ptr + first + rank, inside, 0), inside)
        credit = tl.load(relevance_ptr + row, inside, 0.0).to(tl.float64)
        if METRIC != "ndcg":
            if METRIC == "pfound":
                steps = (log64(tl.maximum(1 - credit, _LEAST_CHANCE)) * _LOG_SCALE).to(tl.int64)
            else:
                steps = credit.to(tl.int64)
            above = (carried + tl.cumsum(steps, 1) - steps).to(tl.float64)
            carried += tl.sum(steps, 1, keep_dims=True)
            if METRIC == "pfound":
                credit *= exp64(above * (1 / _LOG_SCALE))
            else:
                credit *= above + 1 if METRIC == "map" else (above == 0).to(tl.float64)
        discount = tl.load(discounts_ptr + rank, rank < n_ranks, 0.0)
        add_terms(credit * discount * factor, inside, buckets_ptr)


def sum_rank_metric(
    metric: str,
    queries: Queries,
    order: torch.Tensor,
    relevance: torch.Tensor,
    discounts: torch.Tensor,
    factors: torch.Tensor,
    buckets: torch.Tensor,
) -> None:
    """Add each query's NDCG, MAP, MRR or PFound to an exact sum; see the reference."""
    groups, n_groups = queries.groups, len(factors)
    _rank_metric_kernel[lambda tile: (triton.cdiv(n_groups, tile["BLOCK_GROUPS"]),)](
        groups.offsets, groups.sizes, queries.rows, order, relevance, discounts, factors, buckets,
        groups.bias, n_groups, len(discounts), size_class(n_groups), size_class(len(discounts)),
        metric,
    )  # fmt: skip
