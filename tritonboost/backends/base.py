"""What training and prediction need from a device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import numpy.typing as npt

from tritonboost.backends.collectives import Collectives, Reduction
from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import OpTable
from tritonboost_kernels.variants import Variants

_USABLE_SHARE = 0.9  # of a device's memory. The rest goes to its driver, histograms and blocks


class Backend(ABC):
    """A set of ops and the memory that they work on."""

    name: str  # as the `device` parameter spells it
    ops: OpTable
    batch_bytes: int  # for the trees or the keys that share launches; it never changes a model
    stacks_runs = False  # whether launches cost enough that several runs should share them
    splits_ahead = False  # likewise, whether lossguide should split several leaves in a step
    packs_histograms = False  # whether its ops are faster on those of `common.packing`
    collectives = Collectives()
    variants: Variants | None = None  # those of the user's that are among `ops`

    @property
    def fuses_rounding(self) -> bool:
        """Whether `derive_and_round` can stand in for the two ops in it, and is faster."""
        return False

    @abstractmethod
    def zeros(self, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> Array:
        """A new array of zeros on this device."""

    @abstractmethod
    def upload(self, array: Array, rows: np.ndarray | None = None) -> Array:
        """Bring a host array or GPU tensor, or just its `rows`, to this device, row-major.

        The result may share memory with `array`. Values that come in batches are read now.
        """

    def download(self, array: Array, into: np.ndarray) -> None:
        """Copy an array of this device, or of the host, into a host array of its shape."""
        into[...] = to_host(array)

    def borrow(self, array: Array) -> np.ndarray:
        """A copy on the host that is soon dropped, so that it may use scarce, fast memory."""
        return array.copy()

    def upload_all(self, record: Any) -> Any:
        """A named tuple with each of its arrays, at any depth, uploaded."""
        if hasattr(record, "_fields"):
            return type(record)(*map(self.upload_all, record))
        return self.upload(record) if isinstance(record, np.ndarray) else record

    @abstractmethod
    def stack(self, arrays: Sequence[Array]) -> Array:
        """A new array with these along its first axis."""

    @abstractmethod
    def sort_columns(self, table: Array) -> tuple[Array, Array]:
        """Sort each column, with NaN last. Returns values and row numbers, both (columns, rows)."""

    @abstractmethod
    def sort_keys(self, keys: Array) -> tuple[Array, Array]:
        """Sort int64 keys stably along the last axis. Returns them and their original positions."""

    @abstractmethod
    def nearest(
        self, stored: np.ndarray, vectors: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find each vector's `count` nearest `stored` ones by Euclidean distance.

        Returns the distances and the row numbers, both (vectors, count) on the host.
        """

    @abstractmethod
    def replayable(self, step: Callable[[], None]) -> Callable[[], None]:
        """A faster way to call `step` again and again. Whatever varies must live in arrays."""

    @abstractmethod
    def running(self, needed_bytes: int) -> AbstractContextManager[None]:
        """A context for all work on this device. It turns lack of memory into a `MemoryError`."""

    def keys_at_once(self, key_bytes: int) -> int:
        """How many keys to count in one pack, unless the user has set a limit. May be 0."""
        return self.batch_bytes // key_bytes

    def use_variants(self, given: Any) -> None:
        """Put the functions of the estimators' parameter `ops` into this backend's own table."""
        self.variants = Variants(given, self.ops)
        self.ops = self.variants.table

    def all_reduce(self, array: Array, operation: Reduction = "sum") -> Array:
        """Turn a sum or a maximum over this process's rows into one over all rows, in place."""
        return self.collectives.all_reduce(array, operation)

    def measure_memory(self) -> tuple[int, int] | None:
        """The bytes that this process can still get on the device, and its size, if known."""
        return None

    def check_room(self, needed_bytes: int, all_bytes: int) -> None:
        """Raise `MemoryError` unless `needed_bytes` are free. All shards need `all_bytes`."""
        if (memory := self.measure_memory()) is None or needed_bytes <= memory[0]:
            return
        (free, size), unit = memory, "machines" if self.name == "cpu" else "cards"
        count = math.ceil(all_bytes / (_USABLE_SHARE * size))
        advice = f"The table needs at least {count} such {unit}, with even shares of its rows"
        raise MemoryError(
            f"The bins, and training on them, need at least {needed_bytes / 1e9:,.2f} GB, but "
            f"{self.name} has {free / 1e9:,.2f} GB free, of {size / 1e9:,.2f}. "
            + (f"{advice}: see docs/several-gpus.md." if count > 1 else "Free some of it.")
        )

    def out_of_memory(self, needed_bytes: int) -> MemoryError:
        """The error for running out of memory, with the amount needed and advice."""
        return MemoryError(
            f"Out of memory on {self.name}: this needs about {needed_bytes / 1e9:,.2f} GB. "
            "Use fewer rows or features, or a smaller max_depth."
        )


def to_host(array: Array) -> np.ndarray:
    """An array of any backend as a NumPy array, without a copy if it is on the host."""
    if isinstance(array, np.ndarray):
        return array
    return array.cpu().numpy() if hasattr(array, "cpu") else np.asarray(array)
