from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.ranking.dcg.reference import TOP_GRADE
from tritonboost_kernels.ranking.samples import make_ranking


@cases(Case(rows=513), bytes_moved=whole("grades", "gains"))
def compute_gains(size: Size) -> Call:
    grades = size.rng().uniform(0, TOP_GRADE, size.rows).astype(np.float32)
    grades[::2] = grades[::2].round()
    return Call(grades, np.zeros_like(grades))


@cases(Case(rows=150, lengths=(1, 2, 9), shuffled=True, top=5))
def sum_ideal_dcg(size: Size, top: int = 32, **options: Any) -> Call:
    ranking = make_ranking(size, **options)
    order = ranking._replace(margins=-ranking.grades[None]).order()
    discounts, ideals = 1 / np.log2(np.arange(top) + 2), np.zeros(len(ranking.queries.groups.sizes))
    return Call(ranking.queries, order, 2**ranking.grades - 1, discounts, ideals)
