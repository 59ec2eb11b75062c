from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_stream
from tritonboost_kernels.ranking.samples import make_ranking
from tritonboost_kernels.records import N_BUCKETS

_CHECKED = Case(rows=129, lengths=(1, 5, 2))


@cases(_CHECKED, bytes_moved=whole("margins", "targets", "unweighted"))
def derive_generated_pairs(size: Size, **options: Any) -> Call:
    ranking = make_ranking(size, **options)
    return Call(*ranking, make_stream(), ranking.empty_derivatives())


@cases(_CHECKED, bytes_moved=whole("margins", "targets"))
def sum_generated_pair_loss(size: Size, **options: Any) -> Call:
    ranking = make_ranking(size, **options)
    group_weights = size.rng().uniform(0.5, 2, len(ranking.queries.groups.sizes))
    return Call(*ranking, make_stream(), group_weights, np.zeros((2, N_BUCKETS), np.int64))
