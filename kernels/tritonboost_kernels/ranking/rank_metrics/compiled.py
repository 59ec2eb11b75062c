"""Numba code for NDCG, MAP, MRR and PFound. It reads only the ranks that count."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp64, log64
from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.rank_metrics.reference import LEAST_CHANCE, LOG_SCALE
from tritonboost_kernels.ranking.sharing import bounds_of, queries_of
from tritonboost_kernels.records import N_BUCKETS

_METRICS = "ndcg", "map", "mrr", "pfound"
_NDCG, _MAP, _MRR, _PFOUND = range(4)


@threaded
def _sum_metric(task, n_tasks, metric, ids, bounds, rows, relevance, discounts, factors, buckets):
    for query in range(*queries_of(task, n_tasks, ids)):
        above = 0  # the relevant rows so far, or for PFound the logarithm of the chance to get here
        for rank in range(min(bounds[query + 1] - bounds[query], len(discounts))):
            credit = own = np.float64(relevance[rows[bounds[query] + rank]])
            if metric == _PFOUND:
                credit *= exp64(above / LOG_SCALE)
                above += np.int64(log64(max(1 - own, LEAST_CHANCE)) * LOG_SCALE)
            elif metric != _NDCG:
                credit *= above + 1 if metric == _MAP else int(above == 0)
                above += np.int64(own)
            add_term(credit * discounts[rank] * factors[query], buckets[task])


def sum_rank_metric(
    metric: str,
    queries: Queries,
    order: np.ndarray,
    relevance: np.ndarray,
    discounts: np.ndarray,
    factors: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Add each query's NDCG, MAP, MRR or PFound to an exact sum; see the reference."""
    of_tasks = np.zeros((plan_tasks(len(order), 2048), N_BUCKETS), np.int64)
    _sum_metric(
        len(of_tasks), _METRICS.index(metric), queries.ids, bounds_of(queries),
        np.asarray(rows_at(queries, order), np.int64), relevance, discounts, factors, of_tasks,
    )  # fmt: skip
    buckets += of_tasks.sum(axis=0)
