from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.samples import make_ranking
from tritonboost_kernels.records import N_BUCKETS

_CHECKED = Case(rows=2, shuffled=True), Case(rows=600, lengths=(1, 60), shuffled=True)


def _pair_neighbours(size: Size, **options: Any) -> tuple[Queries, np.ndarray]:
    """Queries in which each row should beat the next, and the margins."""
    queries, margins, _ = make_ranking(size, **options)
    winners = np.flatnonzero(queries.ids[:-1] == queries.ids[1:])
    weights = size.rng().uniform(0.5, 2, len(winners)).astype(np.float32)
    groups = queries.groups.with_pairs(np.c_[winners, winners + 1], weights)
    return queries._replace(groups=groups), margins


@cases(*_CHECKED, bytes_moved=whole("queries.groups.pairs", "margins", "unweighted"))
def derive_given_pairs(size: Size, **options: Any) -> Call:
    return Call(*_pair_neighbours(size, **options), 58, np.zeros((2, 1, size.rows), np.float32))


@cases(*_CHECKED, bytes_moved=whole("queries.groups.pairs", "margins"))
def sum_given_pair_loss(size: Size, **options: Any) -> Call:
    return Call(*_pair_neighbours(size, **options), np.zeros((2, N_BUCKETS), np.int64))
