from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.ranking.lambdamart.reference import NdcgTerms
from tritonboost_kernels.ranking.samples import make_ranking
from tritonboost_kernels.ranking.spans import divide_queries


@cases(
    Case(rows=70, lengths=(1, 4, 65), shuffled=True),
    Case(rows=520, lengths=(3,), skew=0.99),  # a query of two pieces
    large=[Case(rows=100_000, lengths=(1, 2, 31, 32, 33, 512, 513), skew=0.2, shuffled=True)],
    bytes_moved=whole("lambdas.gains", "margins", "order", "unweighted"),
)
def derive_lambdamart(size: Size, **options: Any) -> Call:
    ranking = make_ranking(size, **options)
    groups, gains = ranking.queries.groups, 2**ranking.grades - 1
    discounts = (1 / np.log2(np.arange(groups.sizes.max()) + 2)).astype(np.float32)
    inverse_ideals = np.full(len(groups.sizes), 1 / 15, np.float32)  # as if one row had grade 4
    lambdas = NdcgTerms(gains, discounts, inverse_ideals, divide_queries(groups))
    return Call(
        lambdas, ranking.queries, ranking.margins, ranking.order(), ranking.empty_derivatives()
    )
