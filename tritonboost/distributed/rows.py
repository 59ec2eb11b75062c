"""Arrays over a worker's rows, joined into arrays over all rows."""

import numpy.typing as npt

from tritonboost.backends.base import Backend
from tritonboost.data.dataset import Dataset
from tritonboost_kernels.records import Array


def gather_rows(own: Array, dtype: npt.DTypeLike, data: Dataset, backend: Backend) -> Array:
    """`own` is (anything, this worker's rows of `data`)."""
    if data.shard is None:
        return own
    whole = backend.zeros((len(own), data.n_rows), dtype)
    if not data.is_idle:
        whole[:, data.own_rows] = own
    return backend.workers.all_reduce(whole)
