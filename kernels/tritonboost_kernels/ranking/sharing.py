"""How the compiled loops share out queries: each thread takes whole ones."""

import numpy as np

from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.ranking.groups import Queries


def bounds_of(queries: Queries) -> np.ndarray:
    """int32 (groups + 1,): each group's first position, counted from 0, then the number of rows."""
    return np.append(queries.groups.offsets - queries.groups.bias, np.int32(len(queries.ids)))


@inlined
def queries_of(task, n_tasks, ids):
    """The first and the stop of the queries that start in a task's even share of the positions."""
    start, stop = share_of(task, n_tasks, len(ids))
    return ids[int(start) - 1] + 1 if start else 0, ids[int(stop) - 1] + 1 if stop else 0
