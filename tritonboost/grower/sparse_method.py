"""The histogram method's splits, for features that are kept sparse."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import Stage
from tritonboost.data.matrix import FeatureMatrix
from tritonboost.data.sparse_binning import sparse_binning_bytes
from tritonboost.data.sparse_matrix import apply_sparse_cuts, bin_sparse_matrix
from tritonboost.grower.methods import EvaluatedTable, ReadThresholds, TreeMethod
from tritonboost.grower.plan import TableSize, plan_columns
from tritonboost.grower.settings import Growth
from tritonboost.grower.sparse import SparseGrower, SparseWorkspace
from tritonboost.grower.workspace import allocated_bytes
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import Array, GrownTrees, KnownLeaves
from tritonboost_kernels.sparse.columns.reference import find_long_cells
from tritonboost_kernels.sparse.records import SparseCuts, SparseRows

_MOST_READS_FOR_A_CELL = 0.6  # six levels of a table that stores a tenth
_MOST_DENSE_BYTES = 10**9


class SparseMethod(TreeMethod):
    """Splits lie between bins, and are scored column by column from the stored entries."""

    def __init__(
        self,
        features: FeatureMatrix,
        size: TableSize,
        n_outputs: int,
        parameters: Parameters,
        backend: Backend,
    ) -> None:
        self._features, self._n_outputs, self._backend = features, n_outputs, backend
        self.plan, self._max_bin = plan_columns(parameters, size), parameters.max_bin

    def needed_bytes(self, n_evaluated_rows: int) -> int:
        n_rows, n_stored = self.plan.n_rows + n_evaluated_rows, self._features.n_stored
        tables = sparse_binning_bytes(n_rows, n_stored * n_rows // self.plan.n_rows)
        return tables + self._n_outputs * self._tree_bytes(0, 0)  # the cells are not known yet

    def load(self) -> KnownLeaves:
        self._table, self._cuts = bin_sparse_matrix(self._features, self._max_bin, self._backend)
        self.read_thresholds = _read_cuts(self._cuts.joined, to_host(self._table.columns)[0])
        self._leaves = self._backend.zeros((self._n_outputs, self.plan.n_rows), np.int32)
        return KnownLeaves(self._leaves)

    def load_evaluated(self, features: FeatureMatrix) -> SparseRows:
        return apply_sparse_cuts(features, self._cuts, self._backend)

    def stages(self, growth: Growth) -> Iterator[Stage]:
        backend, table, outputs = self._backend, self._table, range(self._n_outputs)
        long_cells, n_slots = find_long_cells(to_host(table.start), self.plan.max_open)
        long_cells, sizes = backend.upload_all(long_cells), (len(table.start) - 1, n_slots)
        n_trees = max(backend.batch_bytes // self._tree_bytes(*sizes), 1)
        growers: dict[int, SparseGrower] = {}
        for batch in (outputs[first : first + n_trees] for first in outputs[::n_trees]):
            if len(batch) not in growers:
                space = SparseWorkspace(self.plan, *sizes, len(batch), backend.zeros)
                growers[len(batch)] = SparseGrower(growth, space, table, long_cells, self._leaves)
            yield from growers[len(batch)].stages(slice(batch.start, batch.stop))

    def adding_stage(
        self, table: EvaluatedTable, trees: GrownTrees, rate: float, margins: Array
    ) -> Stage:
        if isinstance(table, SparseRows):
            return partial(self._backend.ops.walk_sparse_rows, table, trees, rate, margins)
        return super().adding_stage(table, trees, rate, margins)

    def gives_way(self, dense_bytes: int) -> bool:
        """Whether histograms, which take `dense_bytes`, would be faster and still small.

        Growth by loss reads all entries for each leaf, where they read only that leaf's rows.
        """
        n_read = self._features.n_stored * (self.plan.capacity + 1) // 2
        is_slow = n_read > _MOST_READS_FOR_A_CELL * self.plan.n_rows * self.plan.n_features
        return self.plan.policy == "lossguide" and is_slow and dense_bytes < _MOST_DENSE_BYTES

    def _tree_bytes(self, n_cells: int, n_slots: int) -> int:
        allowed = self.plan.max_open * self.plan.n_features
        return allowed + allocated_bytes(partial(SparseWorkspace, self.plan, n_cells, n_slots, 1))


def _read_cuts(cuts: SparseCuts, column: np.ndarray) -> ReadThresholds:
    """The thresholds of trees whose features have the cuts of these columns."""
    thresholds = np.insert(cuts.value, cuts.start[:-1], -np.inf)  # nothing lies below boundary 0
    first = cuts.start[column] + column
    return lambda feature, boundary, _: thresholds[first[feature] + boundary]
