from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_stream
from tritonboost_kernels.ranking.samples import make_ranking


@cases(
    Case(rows=1),
    Case(rows=385, shuffled=True),
    Case(rows=130, lengths=(1, 7), noisy=True),
    Case(rows=2100, lengths=(3,), skew=0.99),  # too long to merge
    large=[
        Case(rows=300_000, lengths=(1, 2, 63, 64, 65, 300, 2048), noisy=n) for n in (False, True)
    ],
    bytes_moved=whole("scores", "order"),
)
def sort_queries(size: Size, noisy: bool = False, **options: Any) -> Call:
    queries, margins, _ = make_ranking(size, **options)
    scores = margins[0].round(1)  # with ties, and both zeros
    return Call(queries, scores, make_stream() if noisy else None, 2, np.full(size.rows, -1))
