"""A file's rows, once its format no longer matters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tritonboost.cli.spelling import find_names

# The columns that an SVMlight file has besides its features.
SVMLIGHT_TARGET, SVMLIGHT_QID = "<label>", "<qid>"


@dataclass(frozen=True)
class DataFile:
    path: Path
    cells: pa.Table
    # Set for CSV and TSV, whose cells are all text. Other formats give each column a type.
    decimal: str | None = None
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # for messages
    n_gaps: int = 0  # rows of bare separators that were dropped from between others

    def find(self, names: Iterable[str]) -> list[int]:
        try:
            return find_names(names, self.cells.column_names)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None
