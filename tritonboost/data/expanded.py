"""A table whose categories, texts and vectors have become numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.columns import Columns
from tritonboost.data.table import Table
from tritonboost_kernels.records import GROUP_FEATURES, N_BINS, Array, Bins, padded_width


@dataclass(frozen=True, kw_only=True)
class ExpandedTable(Table):
    """The features are `values`, and after them small integers that are their own bins.

    The last features may have a column for each output, which only that output's trees read. A
    statistic for each class then costs a tree no more than a single one does.
    """

    # For each feature after `values`, one column or one for each output: uint8 on the device.
    levels: Sequence[Sequence[Array]]
    highest: np.ndarray  # the greatest level that each of those features may hold
    binned: tuple[Bins, np.ndarray] | None = None  # the bins and cuts of `values`, if known

    @property
    def numbers(self) -> Table:
        """Just `values`."""
        return Table(self.values, Columns(self.values.shape[1], None))

    def floats(self, backend: Backend) -> Array:
        """float32 (rows, features), if no output has columns of its own."""
        values = self.values
        block = backend.zeros((len(values), self.columns.count), np.float32)
        block[:, : values.shape[1]] = backend.upload(values)
        if self.levels:
            block[:, values.shape[1] :] = backend.stack([column for [column] in self.levels]).T
        return block

    def join_cuts(self, cuts: np.ndarray) -> np.ndarray:
        """From the cuts of `values` to those of all features."""
        steps = np.arange(1, N_BINS + 1, dtype=np.float32)
        return np.concatenate([cuts, np.where(steps <= self.highest[:, None], steps, np.nan)])

    def join_bins(self, numbers: Bins, backend: Backend) -> Bins:
        """From the bins of `values` to those of all features."""
        features = [*([column] for column in numbers.by_column), *self.levels]
        stored, columns = _lay_out(features)
        by_column = backend.stack(stored)
        by_row = backend.zeros((len(self.values), padded_width(len(stored))), np.uint8)
        by_row[:, : len(stored)] = by_column.T
        n_floats, (n_cuts, has_missing) = (
            len(numbers.n_cuts),
            (backend.zeros(len(features), np.int32) for _ in range(2)),
        )
        n_cuts[:n_floats], has_missing[:n_floats] = numbers.n_cuts, numbers.has_missing
        n_cuts[n_floats:] = backend.upload(self.highest.astype(np.int32))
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
