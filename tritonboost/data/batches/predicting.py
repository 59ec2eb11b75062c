"""Batches as an X to predict for."""

from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np

from tritonboost.data.batches.rows import Batches
from tritonboost.data.batches.source import Part
from tritonboost.data.columns import Columns
from tritonboost.data.parts import join_tables
from tritonboost.data.table import ConvertedSource, Source, Table


def open_source(X: Any, columns: Columns, layout: Any = None, dialect: Any = None) -> Source:
    """A `Source` of these arguments, for an X of any kind."""
    if not isinstance(X, Batches):
        return Source(X, columns, layout, dialect)
    if X.is_in_order:
        return StreamedSource(X, columns, layout, dialect)
    # Each block would take a pass of its own, so all these rows are gathered in one.
    _, rising, places = np.unique(X.rows, return_index=True, return_inverse=True)
    table = StreamedSource(X[rising], columns, layout, dialect).read(slice(0, len(rising)))
    return ConvertedSource(table.take(places))


class StreamedSource(Source):
    """Reads the blocks of a prediction in one pass, although threads ask a little out of turn."""

    def __init__(self, X: Batches, columns: Columns, layout: Any, dialect: Any) -> None:
        self._batches, self._arguments, self._lock = X, (columns, layout, dialect), Lock()
        self.shape, self.tensor = (len(X), columns.count), None
        self._no_rows = self._convert_part(X.example)  # it checks the columns
        self._next_row = 0
        self._skipped: list[tuple[int, Table]] = []  # stretches before it, with their first rows

    def read(self, rows: slice) -> Table:
        if rows.start == rows.stop:
            return self._no_rows
        with self._lock:
            first, table = self._take_stretch(rows)
            start, stop = rows.start - first, rows.stop - first
            for rest in slice(0, start), slice(stop, len(table.values)):
                if rest.start < rest.stop:
                    self._skipped.append((first + rest.start, table.take(rest)))
        return table.take(slice(start, stop))

    def _take_stretch(self, rows: slice) -> tuple[int, Table]:
        """Rows that no thread has had yet, with `rows` among them, and the first one's number."""
        for index, (first, table) in enumerate(self._skipped):
            if first <= rows.start and rows.stop <= first + len(table.values):
                return self._skipped.pop(index)
        if rows.start < self._next_row:  # another pass
            self._next_row, self._skipped = 0, []
        first = self._next_row
        parts = self._batches.map(self._convert_part, slice(first, rows.stop))
        self._next_row = rows.stop
        return first, parts[0] if len(parts) == 1 else join_tables(parts, "in some batches")

    def _convert_part(self, part: Part) -> Table:
        table = Source(part, *self._arguments).read(slice(0, part.shape[0]))
        return replace(table, values=np.array(table.values))  # it may be the batch's own memory
