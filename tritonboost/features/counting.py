"""Ordered target statistics of any key over the training rows, on the device."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.features.derived import CountTable, Key
from tritonboost.features.history import Past, highest_level
from tritonboost.features.packing import Locate, locating, pack_parts, pack_recipes
from tritonboost.workers.rows import gather_rows
from tritonboost_kernels.categorical.records import AT_LEAST, Cells, Counts
from tritonboost_kernels.records import Array


class Counted(NamedTuple):
    key: Key
    hashes: Array  # sorted
    times: Array
    counts: Counts
    n_distinct: int


class KeyCounter:
    def __init__(
        self, data: Dataset, past: Past, coded: Iterable[int], codes: np.ndarray, backend: Backend
    ) -> None:
        """`codes` has a row for each of the columns `coded`. Each worker counts all the rows."""
        self.backend, self.recipes = backend, past.recipes
        self.coded, self.codes = list(coded), backend.upload(codes)
        self._timeline = backend.upload_all(past.timeline)
        placed = zip(past.recipes, range(len(past.recipes)), strict=True)
        self._recipes = backend.upload_all(pack_recipes(placed))
        self._n_kinds = 1 if past.timeline.units is None else 2
        self._data, self.n_rows, self.n_own_rows = data, data.n_rows, data.own.n_rows
        self.highest = np.array(list(map(highest_level, past.recipes)), np.int32)

    @property
    def scratch_bytes(self) -> int:
        """To count one key: its hashes and their sort, the running counts, and its table."""
        return self.n_rows * (56 + 8 * (self._n_kinds + len(self._timeline.marks))) + (1 << 16)

    def count(self, key: Key, values: Array, locate_test: Locate) -> Counted:
        """`values` and `locate_test` serve the key's tests of numeric columns."""
        backend, timeline, n_rows = self.backend, self._timeline, self.n_rows
        parts = pack_parts(key, locating(self.coded, locate_test))
        if self._data.shard is not None and (is_test := parts[:, 0] == AT_LEAST).any():
            kind = np.uint8 if values.itemsize == 1 else np.float32
            values = gather_rows(values.T[parts[is_test, 1].tolist()], kind, self._data, backend).T
            parts[is_test, 1] = np.arange(values.shape[1])
        hashes = backend.zeros(n_rows, np.int64)
        backend.ops.combine_keys(
            backend.upload(parts), Cells(self.codes, values), timeline.rows, hashes
        )
        hashes, times = backend.sort_keys(hashes)
        counts = Counts(
            numbers=backend.zeros((self._n_kinds, n_rows), np.int32),
            starts=backend.zeros((self._n_kinds, n_rows + 1), np.int32),
            hits=backend.zeros((len(timeline.marks), n_rows + 1), np.int32),
        )
        backend.ops.count_in_order(hashes, times, timeline, counts)
        return Counted(key, hashes, times, counts, int(counts.numbers[0, -1]) + 1)

    def write(self, counted: Counted, bins: Array) -> None:
        """`bins` is uint8 (this worker's rows, recipes), with any strides."""
        shape = self.n_rows, len(self.recipes)
        whole = bins if self._data.shard is None else self.backend.zeros(shape, np.uint8)
        self.backend.ops.bin_statistics(
            counted.counts, counted.times, self._timeline.rows, self._recipes, whole
        )
        if whole is not bins:
            bins[:, : shape[1]] = whole[self._data.own_rows]

    def tabulate(self, counted: Counted) -> CountTable:
        hashes = self.backend.zeros(counted.n_distinct, np.int64)
        counts = self.backend.zeros((1 + len(counted.counts.hits), counted.n_distinct), np.int32)
        self.backend.ops.tabulate_counts(counted.counts, counted.hashes, hashes, counts)
        return CountTable.of(counted.key, to_host(hashes), to_host(counts))
