"""A file's rows, once its format no longer matters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from tritonboost.cli.parquet import ParquetTable
from tritonboost.cli.spelling import find_names
from tritonboost.data.sparse import NamedMatrix, check_dense_room

# The columns that an SVMlight file has besides its features.
SVMLIGHT_TARGET, SVMLIGHT_QID = "<label>", "<qid>"


@dataclass(frozen=True)
class Notation:
    """What the flags say about how cells are written."""

    decimal: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class DataFile:
    """The cells of an input file as an Arrow table, with what error messages need."""

    path: Path
    cells: pa.Table
    notation: Notation = Notation()
    is_typed: bool = True  # in CSV and TSV, all cells are text
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # for messages
    parquet: ParquetTable | None = None  # if it still has the cells. Those here are then all null
    sparse: NamedMatrix | None = None  # SVMlight's features, which come after the columns here

    @property
    def names(self) -> list[str]:
        """The names of all columns."""
        return [
            *self.cells.column_names,
            *(() if self.sparse is None else self.sparse.column_names),
        ]

    def as_dense(self) -> "DataFile":
        """The same file, with any sparse features among its `cells`."""
        if (matrix := self.sparse) is None:
            return self
        needed = 16 * matrix.shape[0] * matrix.shape[1]
        check_dense_room(matrix.shape, needed, "to read a feature as other than a plain number")
        columns = [*self.cells.columns, *matrix.toarray(order="F").T]
        return replace(self, cells=pa.table(columns, self.names), sparse=None)

    def read_sparse(self, places: Sequence[int], names: Sequence[str]) -> NamedMatrix:
        """The sparse features at these places among all columns, under these names."""
        assert self.sparse is not None
        return NamedMatrix.of(self.sparse[:, np.subtract(places, self.cells.num_columns)], names)

    def column(self, place: int) -> pa.ChunkedArray:
        """The cells of one column, which may be read only now."""
        if self.parquet is None:
            return self.cells.column(place)
        return self.parquet.read(self.cells.field(place).name).column(0)

    def can_stream(self, place: int) -> bool:
        """Whether a column holds numbers or times that can be read batch by batch."""
        name = self.cells.field(place).name
        return self.parquet is not None and self.parquet.choose_batch_type(name) is not None

    def take(self, rows: np.ndarray) -> "DataFile":
        """Select `rows`, which must ascend. Messages still name the original lines."""
        is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
        cells = self.cells.slice(rows[0], len(rows)) if is_run else self.cells.take(rows)
        return replace(self, cells=cells, locate=lambda row: self.locate(int(rows[row])))

    def find(self, names: Iterable[str]) -> list[int]:
        """The positions of the named columns. Raises if one is missing or ambiguous."""
        try:
            return find_names(names, self.names)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None
