"""Sort the training rows by the labels of any keys, and sum along them, a pack of keys at a time.

Which keys share a pack changes only how long that takes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.stored import StoredTable
from tritonboost.features.derived import Key
from tritonboost.features.packing import Locate, locating, pack_keys
from tritonboost_kernels.categorical.records import (
    AT_LEAST,
    Counts,
    KeyColumns,
    MeanTerms,
    Permutation,
)
from tritonboost_kernels.common.exact_sum.reference import read_sums
from tritonboost_kernels.records import N_BUCKETS, Array

Result = TypeVar("Result")
_MOST_KEYS = 1024  # in a pack, since its keys are one axis of a kernel's grid
_SMALL_ARRAYS_BYTES = 1 << 14  # for each key and output: its sums' buckets, and its cuts


class Pack(NamedTuple):
    """A batch of keys, with the rows sorted by each key's labels and the sums along them.

    A row's *time* is its position in the permutation.
    """

    keys: Sequence[Key]
    hashes: Array  # int64 (keys, times), sorted
    times: Array  # likewise: the position in the permutation that each came from
    counts: Counts

    def count_labels(self) -> np.ndarray:
        """The number of distinct labels of each key: int64 (keys,) on the host."""
        return to_host(self.counts.numbers[:, 0, -1]).astype(np.int64) + 1


class KeyCounter:
    """Counts keys over all rows of a training table."""

    def __init__(
        self,
        table: StoredTable,
        coded: Iterable[int],
        codes: Array,
        memory_limit: int | None,
        backend: Backend,
    ) -> None:
        """`codes`, int32 on the backend, has a row for each of the columns `coded`."""
        self.backend, self._table, self._coded, self._codes = backend, table, list(coded), codes
        self._limit = memory_limit

    def map_packs(
        self,
        use: Callable[[Pack], Iterable[Result]],
        keys: Sequence[Key],
        permutation: Permutation,
        terms: MeanTerms,
    ) -> list[Result]:
        """Count the keys pack by pack, and join what `use` returns. One pack exists at a time."""
        cells, locate = self._gather_cells(keys)
        needed = key_bytes(len(permutation.rows), len(terms.scales))
        most = self.backend.keys_at_once(needed) if self._limit is None else self._limit // needed
        size, results = min(max(most, 1), _MOST_KEYS), list[Result]()
        for first in range(0, len(keys), size):
            own = keys[first : first + size]
            results.extend(use(self._count(own, cells, locate, permutation, terms)))
        return results

    def _count(
        self,
        keys: Sequence[Key],
        cells: KeyColumns,
        locate: Locate,
        permutation: Permutation,
        terms: MeanTerms,
    ) -> Pack:
        backend, n_keys, n_times = self.backend, len(keys), len(permutation.rows)
        hashes = backend.zeros((n_keys, n_times), np.int64)
        packed = backend.upload_all(pack_keys(keys, locate))
        backend.ops.combine_keys(packed, cells, permutation.rows, hashes)
        hashes, times = backend.sort_keys(hashes)
        counts = Counts(
            numbers=backend.zeros((n_keys, 2, n_times), np.int32),
            starts=backend.zeros((n_keys, 2, n_times + 1), np.int32),
            sums=backend.zeros((n_keys, len(terms.scales), 2, n_times + 1), np.int64),
        )
        backend.ops.count_in_order(hashes, times, permutation, terms, counts)
        return Pack(keys, hashes, times, counts)

    def _gather_cells(self, keys: Sequence[Key]) -> tuple[KeyColumns, Locate]:
        """The codes and the numeric columns that the keys read, and a way to find each."""
        tested = sorted(
            {component.column for key in keys for component in key if component.kind == AT_LEAST}
        )
        columns = self.backend.zeros((1, 1), np.float32)
        if tested:
            columns = self._table.read_columns(tested, self.backend)
        return KeyColumns(self._codes, columns.T), locating(self._coded, tested)


def sum_squares(pack: Pack, terms: MeanTerms, backend: Backend) -> np.ndarray:
    """The sums of squares between the labels and within them: float64 (keys, outputs, 2)."""
    buckets = backend.zeros((len(pack.keys), len(terms.scales), 2, N_BUCKETS), np.int64)
    backend.ops.sum_squares(pack.counts, terms.scales, buckets)
    return read_sums(to_host(buckets))


def key_bytes(n_rows: int, n_outputs: int) -> int:
    """The memory that counting one key takes: hashes, their sort, running sums and its table."""
    return n_rows * (64 + 36 * n_outputs) + _SMALL_ARRAYS_BYTES * n_outputs
