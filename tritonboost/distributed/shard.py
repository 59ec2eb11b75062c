"""One worker's share of a set's rows. The set is the workers' rows in the order of their ranks."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata, remembered
from tritonboost.data.shard import Shard, Value
from tritonboost.distributed.collectives import GroupCollectives
from tritonboost_kernels.records import Array


@dataclass(frozen=True)
class WorkerShard(Shard):
    """Worker k holds the rows from `bounds[k]` up to `bounds[k + 1]`."""

    bounds: tuple[int, ...]
    workers: GroupCollectives = field(compare=False)

    @staticmethod
    def between(bounds: np.ndarray, workers: GroupCollectives) -> "WorkerShard":
        """Build a shard from `bounds`: each worker's first row, then the number of all rows."""
        return WorkerShard(int(bounds[-1]), tuple(bounds.tolist()), workers)

    @property
    def rows(self) -> slice:
        return slice(0, 1) if self.is_empty else slice(*self._ends)

    @property
    def is_empty(self) -> bool:
        return self._ends[0] == self._ends[1]

    def hold(self, metadata: Metadata) -> Metadata:
        return _hold(metadata, self)

    def find(self, rows: np.ndarray) -> np.ndarray:
        return rows[slice(*np.searchsorted(rows, self._ends))] - self._ends[0]

    def number(self, held: np.ndarray) -> np.ndarray:
        return np.concatenate(self.collect(held + self._ends[0]))

    def narrow(self, rows: np.ndarray) -> "WorkerShard":
        return self.between(np.searchsorted(rows, self.bounds), self.workers)

    def collect(self, value: Value) -> list[Value]:
        return self.workers.gather(value)

    def together(self) -> AbstractContextManager[None]:
        return self.workers.together()

    def sample(self, values: Array, rows: np.ndarray, backend: Backend) -> Array:
        sample = backend.zeros((len(rows), values.shape[1]), np.float32)
        if not self.is_empty:
            places = slice(*np.searchsorted(rows, self._ends).tolist())
            sample[places] = backend.upload(values, self.find(rows))
        return self.workers.all_reduce(sample)

    def gather(self, held: Array, dtype: npt.DTypeLike, backend: Backend) -> Array:
        gathered = backend.zeros((len(held), self.n_rows), dtype)
        self.refresh(gathered, held)
        return gathered

    def refresh(self, gathered: Array, held: Array) -> None:
        gathered[:] = 0
        if not self.is_empty:
            gathered[:, self.rows] = held
        self.workers.all_reduce(gathered)

    @property
    def _ends(self) -> tuple[int, ...]:
        return self.bounds[self.workers.rank : self.workers.rank + 2]


@remembered
def _hold(data: Metadata, shard: WorkerShard) -> Metadata:
    rows, grouping = shard.rows, None
    if data.grouping is not None:
        _refuse_spanning_queries(data, shard.bounds)
        grouping = None if shard.is_empty else data.grouping.slice_rows(rows)
    weights = None if data.weights is None else data.weights[rows]
    margins = None if data.base_margin is None else data.base_margin[:, rows]
    offsets = data.offsets
    if offsets is not None and offsets.shape[1] > 1:
        offsets = offsets[:, rows]
    return Metadata(
        data.name, data.targets[:, rows], weights, margins, data.classes, grouping,
        (data.y[:, rows], None), offsets,
    )  # fmt: skip


def _refuse_spanning_queries(data: Metadata, bounds: tuple[int, ...]) -> None:
    queries = data.ranked.queries
    rows = np.arange(data.n_rows) if queries.rows is None else queries.rows
    worker = np.searchsorted(bounds, rows, "right") - 1
    first = worker[queries.groups.offsets][queries.ids]
    if len(others := np.flatnonzero(worker != first)):
        raise ValueError(
            f"A query of {data.name} has rows on workers {first[others[0]]} and "
            f"{worker[others[0]]}. Give each query its own qid and one worker, as stripe does."
        )
