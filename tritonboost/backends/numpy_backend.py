"""The CPU backend: each op's compiled loop if it has one, else its NumPy reference."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.host_memory import physical_bytes
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import OpTable

_SORTED_CELLS = 1 << 16  # in one thread's turn


class NumPyBackend(Backend):
    """NumPy arrays in host memory, with ops that run on the CPU."""

    name = "cpu"
    ops = OpTable("compiled")
    batch_bytes = 64 << 20

    def zeros(self, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> np.ndarray:
        return np.zeros(shape, dtype)

    def upload(self, array: Array, rows: np.ndarray | None = None) -> np.ndarray:
        return np.ascontiguousarray(to_host(array if rows is None else array[rows]))

    def upload_all(self, record: Any) -> Any:
        return record

    def stack(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack(arrays)

    def sort_columns(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = np.ascontiguousarray(table.T)
        values, order = np.empty_like(columns), np.empty(columns.shape, np.intp)

        def sort(part: slice) -> None:
            order[part] = np.argsort(columns[part])
            values[part] = np.take_along_axis(columns[part], order[part], axis=1)

        step = max(_SORTED_CELLS // max(len(table), 1), 1)
        parts = [slice(first, first + step) for first in range(0, len(columns), step)]
        if (n_threads := min(len(current_team()), len(parts))) > 1:
            with ThreadPoolExecutor(n_threads) as pool:  # NumPy's sorts release the GIL
                list(pool.map(sort, parts))
        else:
            list(map(sort, parts))
        return values, order

    def sort_keys(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from tritonboost_kernels.categorical.sorting import sort_keys  # imports Numba

        return sort_keys(keys)

    def keys_at_once(self, key_bytes: int) -> int:
        """Threads take whole keys, so a pack has one for each, if that fits in a gigabyte."""
        for_threads = min(len(current_team()), (1 << 30) // key_bytes)
        return max(super().keys_at_once(key_bytes), for_threads)

    def nearest(
        self, stored: np.ndarray, vectors: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.neighbors import NearestNeighbors  # slow to import, and seldom needed

        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(
            stored.astype(np.float64)
        )
        return search.kneighbors(vectors.astype(np.float64))

    def replayable(self, step: Callable[[], None]) -> Callable[[], None]:
        return step

    def measure_memory(self) -> tuple[int, int] | None:
        """All of the machine's counts as free, since the system can take back much of it."""
        return (size, size) if (size := physical_bytes()) else None

    @contextmanager
    def running(self, needed_bytes: int) -> Iterator[None]:
        try:
            yield
        except MemoryError as error:
            raise self.out_of_memory(needed_bytes) from error
