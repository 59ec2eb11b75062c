"""NumPy reference for NDCG, MAP, MRR and PFound."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.ranking.groups import Queries, ranks_within, rows_at

LOG_SCALE = 2.0**40  # PFound multiplies by summing logarithms as integers
LEAST_CHANCE = 2.0**-100


def sum_rank_metric(
    metric: str,
    queries: Queries,
    order: np.ndarray,
    relevance: np.ndarray,
    discounts: np.ndarray,
    factors: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Add each query's NDCG, MAP, MRR or PFound to an exact sum.

    A row adds its credit times its rank's discount and its group's factor. The *credit* is its
    relevance, times: for "map" the relevant rows down to it, for "mrr" whether it is the first of
    those, and for "pfound" the chance that no row above has satisfied the user.

    - `order`: int64 (rows,), from `sort_queries`.
    - `relevance`: float32 (rows,). It is the gain for "ndcg", 0 or 1 for "map" and "mrr", and the
      chance of satisfying for "pfound".
    - `discounts`: float64, by rank. Ranks past its end count for nothing.
    - `factors`: float64 (groups,), which weigh and normalise each query.
    - `buckets`: int64 (256,), added to. See `common.exact_sum`.
    """
    rank = ranks_within(queries.groups)
    counted = np.flatnonzero(rank < len(discounts))
    rank, credit = rank[counted], relevance[rows_at(queries, order[counted])].astype(np.float64)

    def sum_above(steps: np.ndarray) -> np.ndarray:
        before = np.cumsum(steps.astype(np.int64)) - steps.astype(np.int64)
        return before - before[np.arange(len(rank)) - rank]

    if metric == "map":
        credit *= sum_above(credit) + 1
    elif metric == "mrr":
        credit *= sum_above(credit) == 0
    elif metric == "pfound":
        logs = log64(np.maximum(1 - credit, LEAST_CHANCE)) * LOG_SCALE
        credit *= exp64(sum_above(logs) / LOG_SCALE)
    add_terms(credit * discounts[rank] * factors[queries.ids[counted]], buckets)
