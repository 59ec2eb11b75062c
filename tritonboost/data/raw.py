"""The arguments that describe one set of rows, as the user gave them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from tritonboost.data.foreign import is_foreign
from tritonboost.data.objects import as_array
from tritonboost.data.queries import RawQueries

TRAINING_SET = "the training set"  # its name in messages


class Streamed(ABC):
    """An X whose rows are not held, but read again at each use. `batches/` has the subclass."""

    @property
    @abstractmethod
    def example(self) -> Any:
        """A frame or a matrix with the same columns, and no rows."""


@dataclass(frozen=True)
class RawSet:
    """X with its targets, weights, base margins and queries, none of them checked yet."""

    X: Any
    y: Any
    sample_weight: Any = None
    base_margin: Any = None
    queries: RawQueries | None = None  # in ranking
    rows: np.ndarray | None = None  # the numbers of the rows that belong to the set, unless all do

    def take(self, by_row: Any) -> Any:
        """The set's rows of X, or of another argument that has a value for each of X's rows."""
        if self.rows is None or by_row is None:
            return by_row
        return take_rows(
            as_array(by_row) if isinstance(by_row, list | tuple) else by_row, self.rows
        )


def take_rows(data: Any, rows: slice | np.ndarray) -> Any:
    """Some rows of an array, a list, a frame, a sparse matrix or a GPU array, in the same type."""
    data = data.tocsr() if hasattr(data, "tocsr") else data
    if hasattr(data, "to_pylist") and not isinstance(rows, slice):  # Arrow's arrays and tables
        return data.take(rows)
    is_array = is_foreign(data) or isinstance(data, np.ndarray | Streamed)
    return data[rows] if is_array else _safe_indexing(data, rows)
