"""The finished features of a set: all that its trees may split on, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.binning import BinnedTable
from tritonboost.data.columns import NUMBER
from tritonboost.data.sparse import is_thin
from tritonboost.data.stored import StoredTable
from tritonboost_kernels.records import GROUP_FEATURES, N_BINS, Array, Bins, padded_width


class Flag(NamedTuple):
    """A column of levels that is 1 in some rows and 0 in all others."""

    rows: np.ndarray  # on the host


@dataclass(frozen=True)
class FeatureMatrix:
    """The numeric columns of some tables, and after them small integers that are their own bins.

    The last features may have a column for each output, which only that output's trees read. A
    statistic for each class then costs a tree no more than a single one does.
    """

    tables: Sequence[StoredTable]  # the user's, then any scores of texts and vectors
    # For each further feature, one column or one for each output: uint8 (held rows,) on the device,
    # or a `Flag`.
    levels: Sequence[Sequence[Array | Flag]] = ()
    highest: Sequence[int] = ()  # the greatest level that each of those features may hold

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of held rows and of features."""
        rows = self.tables[0].shard.rows
        return rows.stop - rows.start, sum(self._widths) + len(self.levels)

    @property
    def n_stored(self) -> int:
        """The number of entries that the matrix has in sparse form. Dense columns count in full."""
        n_rows, columns = self.shape[0], (each for own in self.levels for each in own)
        in_tables = (
            table.values.entries.nnz if table.is_sparse else n_rows * width
            for table, width in zip(self.tables, self._widths, strict=True)
        )
        in_levels = (len(each.rows) if isinstance(each, Flag) else n_rows for each in columns)
        return sum(in_tables) + sum(in_levels)

    @property
    def is_sparse(self) -> bool:
        """Whether trees are to grow on the stored entries alone. See `sparse_matrix`."""
        is_plain = len(self.tables) == 1 and not self.levels  # then its views follow the table
        return self.tables[0].is_sparse if is_plain else is_thin(self.n_stored, self.shape)

    @property
    def level_cuts(self) -> np.ndarray:
        """The cuts of the features in `levels`: float32 (features, 256), padded with NaN."""
        steps = np.arange(1, N_BINS + 1, dtype=np.float32)
        return np.where(steps <= np.array(self.highest)[:, None], steps, np.nan)

    def bin(self, max_bin: int, backend: Backend) -> BinnedTable:
        """The bins and cuts to train on. A table of only numbers shares its own, without a copy."""
        bins, cuts = zip(*(each.bin(max_bin, backend) for each in self.tables), strict=True)
        return BinnedTable(self._join(bins, backend), np.concatenate([*cuts, self.level_cuts]))

    def apply_cuts(self, cuts: np.ndarray, backend: Backend) -> Bins:
        """The bins of an evaluation set, under the cuts of training's matrix."""
        by_table = zip(self.tables, np.split(cuts, list(accumulate(self._widths))), strict=False)
        return self._join([table.apply_cuts(own, backend) for table, own in by_table], backend)

    def as_floats(self, backend: Backend) -> "FeatureMatrix":
        """The same features in one table, for exact splits. No output may have its own columns."""
        block, stop = backend.zeros(self.shape, np.float32), 0
        for table, width in zip(self.tables, self._widths, strict=True):
            block[:, stop : stop + width] = backend.upload(table.numbers())
            stop += width
        if self.levels:
            block[:, stop:] = backend.stack([column for [column] in self._expand_levels(backend)]).T
        return FeatureMatrix([self.tables[0].with_values(block)])

    @property
    def _widths(self) -> list[int]:
        return [len(each.columns.of_kind(NUMBER)) for each in self.tables]

    def _expand_levels(self, backend: Backend) -> list[list[Array]]:
        """`levels`, with each flag as a dense column."""
        flags = [own[0] for own in self.levels if isinstance(own[0], Flag)]
        dense = np.zeros((len(flags), self.shape[0]), np.uint8)
        for column, flag in zip(dense, flags, strict=True):
            column[flag.rows] = 1
        columns = iter(backend.upload(dense) if flags else ())
        return [[next(columns)] if isinstance(own[0], Flag) else [*own] for own in self.levels]

    def _join(self, parts: Sequence[Bins], backend: Backend) -> Bins:
        if len(parts) == 1 and not self.levels:
            return parts[0]
        features = [[column] for part in parts for column in part.by_column]
        features += self._expand_levels(backend)
        stored, columns = _lay_out(features)
        by_column = backend.stack(stored)
        by_row = backend.zeros((self.shape[0], padded_width(len(stored))), np.uint8)
        by_row[:, : len(stored)] = by_column.T
        n_cuts, has_missing = (backend.zeros(len(features), np.int32) for _ in range(2))
        stop = 0
        for part in parts:
            own = slice(stop, stop + len(part.n_cuts))
            n_cuts[own], has_missing[own], stop = part.n_cuts, part.has_missing, own.stop
        n_cuts[stop:] = backend.upload(np.array(self.highest, np.int32))
        return Bins(by_row, by_column, n_cuts, has_missing, backend.upload_all(columns))


def _lay_out(features: Sequence[Sequence[Array]]) -> tuple[list[Array], np.ndarray | None]:
    """The columns in the order of storage, and `Bins.columns`.

    Whole groups of shared features come first. Then each output has a block of whole groups, with
    the rest of the shared features and its own.
    """
    n_outputs = len(features[-1])
    if n_outputs == 1:
        return [column for [column] in features], None
    n_common = sum(len(each) == 1 for each in features) // GROUP_FEATURES * GROUP_FEATURES
    stored, rest = [column for [column] in features[:n_common]], features[n_common:]
    block = padded_width(len(rest))
    for output in range(n_outputs):
        stored += [each[output % len(each)] for each in rest]
        stored += stored[-1:] * (block - len(rest))
    place = np.arange(len(features))
    return stored, (place + np.outer(range(n_outputs), (place >= n_common) * block)).astype(
        np.int32
    )
