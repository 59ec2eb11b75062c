"""A set's features, kept with their bins so that any number of fits can use them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.batches.values import StreamedValues
from tritonboost.data.binning import (
    BinnedTable,
    Binning,
    apply_cuts,
    bin_table,
    binning_bytes,
    take_bins,
)
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import SparseValues, take_values
from tritonboost.data.sparse_binning import bin_rows, group_rows, sparse_binning_bytes
from tritonboost.data.sparse_cuts import choose_sparse_cuts
from tritonboost.data.table import Table
from tritonboost.data.zeros import find_zero_columns
from tritonboost_kernels.records import Array, Bins
from tritonboost_kernels.sparse.records import SparseColumns, SparseCuts


class StoredTable:
    """The features of a set's rows. Nothing writes to them, nor to their bins."""

    def __init__(
        self,
        values: Array,
        labels: Table,
        shard: Shard,
        weights: np.ndarray | None,
        binning: Binning,
    ) -> None:
        """`values` is float32 (held rows, columns), and may be the caller's own array.

        `labels` has the categorical, text and embedding columns of all rows. The `weights` of all
        rows place the cuts.
        """
        self._values, self.labels, self.shard = values, labels, shard
        self.weights, self.binning = weights, binning
        self._binned: dict[tuple[int, str], BinnedTable] = {}
        self._sparse_cuts: dict[int, SparseCuts] = {}  # by `max_bin`
        self._sparse_bins: dict[str, SparseColumns] = {}  # by device

    @property
    def values(self) -> Array:
        """The features as float32 (held rows, columns). Only the numeric columns mean anything."""
        return self._values

    @property
    def columns(self) -> Columns:
        """The columns' names and kinds."""
        return self.labels.columns

    @property
    def origin(self) -> "StoredTable":
        """The table whose cuts and bins this one uses: itself, unless it is a view."""
        return self

    @property
    def is_sparse(self) -> bool:
        """Whether `values` are `SparseValues`."""
        return isinstance(self.origin.values, SparseValues)

    @cached_property
    def held(self) -> Table:
        """All columns of the held rows."""
        return self.join(self.labels)

    @cached_property
    def zero_columns(self) -> list[int]:
        """The columns in which a missing value is to go the way of zero. See `zeros`."""
        return find_zero_columns(self.held, self.shard)

    def join(self, labels: Table) -> Table:
        """A table of the held rows, from these numbers and other `labels` of all rows."""
        return replace(labels.take(self.shard.rows), values=self.values)

    def with_values(self, values: Array) -> "StoredTable":
        """A table of the same rows with these numeric columns, and no others."""
        labels = Table(self.labels.values, Columns(values.shape[1], None))
        return StoredTable(values, labels, self.shard, self.weights, self.binning)

    def with_weights(self, weights: np.ndarray | None) -> "StoredTable":
        """The same features, with cuts of their own under other weights."""
        return StoredTable(self.values, self.labels, self.shard, weights, self.binning)

    def numbers(self) -> Array:
        """Just the numeric columns: float32 (held rows, numeric columns)."""
        columns = self.columns.of_kind(NUMBER)
        if self.is_sparse:
            return self.values if self.columns.kinds is None else self.values.select(columns)
        is_range = columns and columns[-1] - columns[0] < len(columns)  # which needs no copy
        return self.values[:, slice(columns[0], columns[-1] + 1) if is_range else columns]

    def read_columns(self, columns: list[int], backend: Backend) -> Array:
        """Some numeric columns on the device, as float32 (columns, all rows)."""
        if isinstance(self.values, StreamedValues):  # each column alone would take a pass
            held = self.values[:, columns].upload_by_column(backend)
        else:
            held = backend.stack([backend.upload(self.values[:, column]) for column in columns])
        return self.shard.gather(held, np.float32, backend)

    def load(self, backend: Backend) -> None:
        """Prepare the table for fits: bin it, and find its `zero_columns`."""
        needed = binning_bytes(*self.values.shape)
        if self.is_sparse:
            needed = sparse_binning_bytes(len(self.values), self.values.entries.nnz)
        with backend.running(needed):
            (self.bin_sparse if self.is_sparse else self.bin)(self.binning.max_bin, backend)
            _ = self.zero_columns

    def bin(self, max_bin: int, backend: Backend) -> BinnedTable:
        """The numeric columns, binned. That is done once, and kept.

        Of the bins for another `max_bin` than the table's own, only the latest are kept.
        """
        if (binned := self._binned.get((max_bin, backend.name))) is None:
            kept = self._binned.items()
            self._binned = {key: each for key, each in kept if key[0] == self.binning.max_bin}
            binning = replace(self.binning, max_bin=max_bin)
            binned = bin_table(self.numbers(), self.shard, self.weights, binning, backend)
            for array in *binned.bins, binned.cuts:
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False
            self._binned[max_bin, backend.name] = binned
        return binned

    def choose_sparse_cuts(self, max_bin: int, backend: Backend) -> SparseCuts:
        """The cuts of the numeric columns, if the table `is_sparse`. A view's are its origin's."""
        table = self.origin
        if max_bin not in table._sparse_cuts:
            binning = replace(table.binning, max_bin=max_bin)
            cuts = choose_sparse_cuts(table.numbers(), table.weights, binning, backend)
            table._sparse_cuts[max_bin] = cuts
        return table._sparse_cuts[max_bin]

    def bin_sparse(self, max_bin: int, backend: Backend) -> SparseColumns:
        """The bins under those cuts. Those of a whole table under its own `max_bin` are kept."""
        is_kept = self is self.origin and max_bin == self.binning.max_bin
        if is_kept and backend.name in self._sparse_bins:
            return self._sparse_bins[backend.name]
        cuts = self.choose_sparse_cuts(max_bin, backend)
        bins = group_rows(bin_rows(self.numbers(), cuts, backend), cuts, backend)
        return self._sparse_bins.setdefault(backend.name, bins) if is_kept else bins

    def apply_cuts(self, cuts: np.ndarray, backend: Backend) -> Bins:
        """The numeric columns under a training set's cuts, which may be this table's own."""
        bins = self.find_bins(cuts, backend)
        return apply_cuts(self.numbers(), cuts, backend) if bins is None else bins

    def find_bins(self, cuts: np.ndarray, backend: Backend) -> Bins | None:
        """The bins that are kept on this device under just these cuts, if there are any."""
        for (_, device), binned in self._binned.items():
            if device == backend.name and np.array_equal(binned.cuts, cuts, equal_nan=True):
                return binned.bins
        return None


class TableView(StoredTable):
    """Some rows of a stored table, under that table's cuts.

    A fit copies the bins of these rows, so that its rounds cost no more than the rows do. Their
    floats are copied only if something reads them.
    """

    def __init__(self, table: StoredTable, rows: np.ndarray) -> None:
        """`rows` are rising numbers among all of the table's rows."""
        weights = None if table.weights is None else table.weights[rows]
        shard = table.shard.narrow(rows)
        super().__init__(None, table.labels.take(rows), shard, weights, table.binning)
        self._table = table
        self._rows = np.zeros(1, np.intp) if shard.is_empty else table.shard.find(rows)

    @cached_property
    def values(self) -> Array:
        return take_values(self._table.values, self._rows)

    @property
    def origin(self) -> StoredTable:
        return self._table

    @cached_property
    def zero_columns(self) -> list[int]:
        return self._table.zero_columns

    def bin(self, max_bin: int, backend: Backend) -> BinnedTable:
        bins, cuts = self._table.bin(max_bin, backend)
        return BinnedTable(take_bins(bins, self._rows, backend), cuts)

    def find_bins(self, cuts: np.ndarray, backend: Backend) -> Bins | None:
        bins = self._table.find_bins(cuts, backend)
        return None if bins is None else take_bins(bins, self._rows, backend)
