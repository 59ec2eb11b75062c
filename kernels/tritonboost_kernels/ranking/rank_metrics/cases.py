from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.ranking.samples import make_ranking
from tritonboost_kernels.records import N_BUCKETS


@cases(
    Case(rows=130, lengths=(1, 4, 70), shuffled=True),
    Case(rows=80, lengths=(1, 70), metric="map", shuffled=True, top=80),
    Case(rows=30, lengths=(1, 7), metric="mrr", top=3, shuffled=True),
    Case(rows=80, lengths=(1, 70), metric="pfound", top=80, shuffled=True),
)
def sum_rank_metric(size: Size, metric: str = "ndcg", top: int = 32, **options: Any) -> Call:
    ranking = make_ranking(size, **options)
    is_binary = metric in ("map", "mrr")
    relevance = (ranking.grades > 2).astype(np.float32) if is_binary else ranking.grades / 4
    factors = size.rng().uniform(0.5, 2, len(ranking.queries.groups.sizes))
    return Call(
        metric, ranking.queries, ranking.order(), relevance, 1 / np.log2(np.arange(top) + 2),
        factors, np.zeros(N_BUCKETS, np.int64),
    )  # fmt: skip
