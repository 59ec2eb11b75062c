"""Which of a set's rows this process holds the numeric features of."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost_kernels.records import Array

Value = TypeVar("Value")


@dataclass(frozen=True)
class Shard:
    """The rows of a set that this process holds. This class holds them all.

    `distributed/` has the subclass for a process that holds only some.
    Targets, weights and labels are small, and are always known for all rows. Numeric features,
    margins and gradients exist only for the *held* rows.
    """

    n_rows: int  # of the whole set

    @property
    def rows(self) -> slice:
        """The held rows among all. If there are none, one stands in, so that no array is empty."""
        return slice(0, self.n_rows)

    @property
    def is_empty(self) -> bool:
        """Whether the one row of `rows` only stands in, and must not count."""
        return False

    def hold(self, metadata: Metadata) -> Metadata:
        """Narrow the metadata of all rows to the held ones."""
        return metadata

    def find(self, rows: np.ndarray) -> np.ndarray:
        """The positions among the held rows of those of the rising `rows` that are held."""
        return rows

    def number(self, held: np.ndarray) -> np.ndarray:
        """The inverse of `find`: from places among the held rows to rising numbers among all."""
        return held

    def narrow(self, rows: np.ndarray) -> "Shard":
        """The shard of the set that consists of just these rising `rows`."""
        return Shard(len(rows))

    def collect(self, value: Value) -> list[Value]:
        """Gather one value from each process that has a shard of the set, in the order of rows."""
        return [value]

    def together(self) -> AbstractContextManager[None]:
        """A context whose errors are raised in each process that has a shard of the set."""
        return nullcontext()

    def sample(self, values: Array, rows: np.ndarray, backend: Backend) -> Array:
        """Fetch the rising `rows` of the whole set to the device, from whoever holds them.

        `values` is float32 (held rows, columns).
        """
        return backend.upload(values, None if len(rows) == len(values) else rows)

    def gather(self, held: Array, dtype: npt.DTypeLike, backend: Backend) -> Array:
        """Turn a device array (n, held rows) into (n, all rows). It may return `held` itself."""
        return held

    def refresh(self, gathered: Array, held: Array) -> None:
        """Bring a result of `gather` up to date, after `held` has changed."""
