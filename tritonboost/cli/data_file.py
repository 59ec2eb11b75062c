"""A file's rows, once its format no longer matters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from tritonboost.cli.parquet import ParquetTable
from tritonboost.cli.spelling import find_names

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
            return find_names(names, self.cells.column_names)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None
