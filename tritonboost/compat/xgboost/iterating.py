"""`DataIter`, XGBoost's source of batches, as one of ours."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.batches.rows import Batches, read_batches


class DataIter(ABC):
    """A table in batches, for a `QuantileDMatrix` or any other `DMatrix`.

    Fits and predictions go through it again, and it must give the same batches each time. Nothing
    is cached, so the constructor's arguments are not read.
    """

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix, self.on_host = cache_prefix, on_host
        self.min_cache_page_bytes = min_cache_page_bytes

    @abstractmethod
    def reset(self) -> None:
        """Go back to the first batch."""

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Call `input_data(data=X, label=y, ...)` and return True, or at the end return False."""


class Iterated(NamedTuple):
    """What the first pass over a `DataIter` leaves."""

    table: Batches
    described: Any  # the DMatrix of a batch, for its columns. It has no table
    info: dict[str, np.ndarray]  # the labels, weights and so on of all batches


def read_iterator(iterator: DataIter, make_matrix: Callable[..., Any]) -> Iterated:
    """Make the first pass. `make_matrix` takes one batch's arguments, and gives its DMatrix.

    As in XGBoost, a query ends with its batch.
    """
    seen: list[Any] = []
    is_first_pass = True

    def make_batches() -> Iterator[tuple[Any, None]]:
        for given in _list_arguments(iterator):
            matrix = make_matrix(**given) if is_first_pass else make_matrix(given["data"])
            X, matrix._table = matrix._X, None
            if is_first_pass and matrix.num_row():
                seen.append(matrix)
                if matrix.feature_names != seen[0].feature_names:
                    raise ValueError("Every batch must have the same columns, in the same order.")
            yield X.toarray() if hasattr(X, "toarray") else X, None

    table, is_first_pass = read_batches(make_batches, {}).X, False
    if not seen:
        raise ValueError("The DataIter gave no rows.")
    first = seen[0]
    for matrix in seen:
        if others := sorted(matrix._info.keys() ^ first._info.keys()):
            raise ValueError(f"Every batch must give {others[0]}, or none.")
    info = {name: np.concatenate([each._info[name] for each in seen]) for name in first._info}
    seen.clear()
    return Iterated(table, first, info)


def _list_arguments(iterator: DataIter) -> Iterator[dict[str, Any]]:
    """What the iterator passes to `input_data`, batch by batch."""
    given: list[dict[str, Any]] = []

    def input_data(*, data: Any, **others: Any) -> None:
        given.append({"data": data, **others})

    iterator.reset()
    while iterator.next(input_data):
        if len(given) != 1:
            raise ValueError("DataIter.next must call input_data once before it returns True.")
        yield given.pop()
    if given:
        raise ValueError("DataIter.next must return True after it has called input_data.")
