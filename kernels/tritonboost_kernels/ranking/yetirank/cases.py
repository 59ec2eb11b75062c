from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.ranking.samples import make_ranking


@cases(
    Case(rows=513, lengths=(1, 7, 300)),
    bytes_moved=whole("margins", "targets", "order", "unweighted", "unweighted"),
)
def add_neighbour_pairs(size: Size, **options: Any) -> Call:
    ranking, rank_weights = make_ranking(size, **options), 0.85 ** np.arange(256, dtype=np.float32)
    return Call(*ranking, ranking.order(), rank_weights, ranking.empty_derivatives() + 1)
