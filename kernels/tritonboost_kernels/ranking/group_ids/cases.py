from typing import Any

import numpy as np
import torch

from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases, whole
from tritonboost_kernels.ranking.samples import make_ranking


def _in_torch(call: Arguments) -> torch.Tensor:
    return torch.repeat_interleave(call.groups.sizes, output_size=len(call.ids))


@cases(
    Case(rows=1),
    Case(rows=513, lengths=(1, 2, 130)),
    Case(rows=130, lengths=(1, 7), shuffled=True),
    bytes_moved=whole("ids"),
    in_torch=Rival(_in_torch, lambda call: call.ids),
)
def fill_group_ids(size: Size, **options: Any) -> Call:
    queries = make_ranking(size, **options).queries
    return Call(queries.groups, queries.rows, np.full(size.rows, -1, np.int32))
