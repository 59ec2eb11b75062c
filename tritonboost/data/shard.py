"""Which of a set's rows this process holds the numeric features of."""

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
    """All of the rows. `distributed/` has the subclass for a process that holds only some.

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
        """From the metadata of all rows to that of the held ones."""
        return metadata

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Where those of the rising `rows` that are held lie among the held rows."""
        return rows

    def number(self, held: np.ndarray) -> np.ndarray:
        """The inverse of `find`: from places among the held rows to rising numbers among all."""
        return held

    def narrow(self, rows: np.ndarray) -> "Shard":
        """The shard of the set that consists of just these rising `rows`."""
        return Shard(len(rows))

    def collect(self, value: Value) -> list[Value]:
        """What every process that has a shard of the set passes here, in the order of the rows."""
        return [value]

    def sample(self, values: Array, rows: np.ndarray, backend: Backend) -> Array:
        """Some rising `rows` among all, on the device. `values` is float32 (held rows, columns)."""
        return backend.upload(values, rows)

    def gather(self, held: Array, dtype: npt.DTypeLike, backend: Backend) -> Array:
        """From a device array (anything, held rows) to (anything, all rows). May be no copy."""
        return held

    def refresh(self, gathered: Array, held: Array) -> None:
        """Bring a result of `gather` up to date, after `held` has changed."""
