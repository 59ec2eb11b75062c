"""The numeric features of batches, which are converted to float32 each time that they are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.batches.rows import Batches
from tritonboost.data.batches.source import Part
from tritonboost.data.columns import Columns
from tritonboost.data.frames import Frame
from tritonboost.data.numeric import Numbers
from tritonboost.data.table import (
    Table,
    open_matched,
    read_training_table,
    row_blocks,
)
from tritonboost_kernels.records import Array


@dataclass(frozen=True, eq=False)
class StreamedValues:
    """Stands in for float32 (rows, columns), with ranks in the columns that have breaks.

    A range of rows, or a single column, is read into an array. Rows by their rising numbers, or
    several columns, are only selected: `Backend.upload` and `to_host` read them.
    """

    batches: Batches
    columns: Columns
    chosen: np.ndarray  # which of the `columns` it has
    zeroed: Sequence[int] = ()  # those of the `columns` in which NaN is read as 0

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.batches), len(self.chosen)

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            assert index[0] == slice(None)
            selected = replace(self, chosen=np.atleast_1d(self.chosen[index[1]]))
            return np.asarray(selected)[:, 0] if np.isscalar(index[1]) else selected
        if isinstance(index, slice) and index != slice(None):
            return self._read(index)
        return replace(self, batches=self.batches[index])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self._read(slice(0, len(self)))

    def upload_by_column(self, backend: Backend) -> Array:
        """All of it on a device, as float32 (columns, rows). The host holds a block at a time."""
        result = backend.zeros(self.shape[::-1], np.float32)
        for rows in row_blocks(*self.shape):
            result[:, rows] = backend.upload(self[rows]).T
        return result

    def _read(self, rows: slice) -> np.ndarray:
        block, stop = np.empty((len(range(len(self))[rows]), len(self.chosen)), np.float32), 0

        def fill(part: Part) -> None:
            nonlocal stop
            start, stop = stop, stop + len(part)
            block[start:stop] = Numbers(self._select(part), self._chosen_columns).to_float32()

        if block.size:
            self.batches.map(fill, rows)
        if len(self.zeroed):
            block[np.isnan(block) & np.isin(self.chosen, self.zeroed)] = 0
        return block

    def _select(self, part: Part) -> Any:
        source = open_matched(part, self.columns)
        if np.array_equal(self.chosen, range(self.columns.count)):
            return source
        chosen = self.chosen.tolist()
        return source.select(chosen) if isinstance(source, Frame) else source[:, chosen]

    @cached_property
    def _chosen_columns(self) -> Columns:
        whole, chosen, breaks = self.columns, self.chosen.tolist(), self.columns.breaks or {}
        return Columns(
            len(chosen),
            tuple(str(whole.label(each)) for each in chosen),
            whole.kinds and tuple(whole.kinds[each] for each in chosen),
            {place: breaks[each] for place, each in enumerate(chosen) if each in breaks},
        )


def read_streamed_table(X: Batches, columns: Columns | None, declared: Mapping[str, Any]) -> Table:
    """`read_training_table` for batches. Its `values` are a `StreamedValues`."""
    if not X.is_in_order:
        raise ValueError("Rows of a table of batches must be in rising order to be trained on.")
    columns = columns or X.find_columns(declared)
    read_training_table(X.example, columns, declared, least_rows=0)  # it checks the columns
    labels = X.survey(columns).labels
    if len(X) < len(labels.values):
        labels = labels.take(np.asarray(X.rows))
    values = StreamedValues(X, columns, np.arange(columns.count))
    return replace(labels, values=values, columns=columns)
