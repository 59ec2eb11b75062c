from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_stream
from tritonboost_kernels.ranking.samples import make_ranking


@cases(
    Case(rows=1),
    Case(rows=1025, shuffled=True),
    Case(rows=130, lengths=(1, 7), noisy=True),
    bytes_moved=whole("scores", "order"),
)
def sort_queries(size: Size, noisy: bool = False, **options: Any) -> Call:
    queries, margins, _ = make_ranking(size, **options)
    scores = margins[0].round(1)  # with ties, and both zeros
    return Call(queries, scores, make_stream() if noisy else None, 2, np.full(size.rows, -1))
