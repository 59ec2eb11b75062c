"""The tree methods, histograms and exact splits: how each holds the tables, and its growers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.schedule import Stage
from tritonboost.data.binning import binning_bytes
from tritonboost.data.matrix import FeatureMatrix
from tritonboost.data.sorting import count_tiles, sort_table
from tritonboost.grower.ahead import AheadGrower
from tritonboost.grower.exact import ExactGrower
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import Plan, TableSize, plan_ahead, plan_histograms, plan_levels
from tritonboost.grower.routing import Router, choose_router
from tritonboost.grower.settings import Growth
from tritonboost.grower.symmetric import SymmetricGrower
from tritonboost.grower.workspace import ExactWorkspace, allocated_bytes, workspace_bytes
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import (
    Array,
    Bins,
    GrownTrees,
    RawTable,
    SortedTable,
    WalkedTable,
    padded_width,
)
from tritonboost_kernels.sparse.records import SparseRows

EvaluatedTable = WalkedTable | SparseRows
MakeGrower = Callable[[Growth, Router, int], HistogramGrower]  # for so many trees side by side
# Each node's threshold, from its feature, its boundary between bins and `GrownTrees.threshold`.
ReadThresholds = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def choose_grower(plan: Plan) -> MakeGrower:
    """The grower that follows a plan of growth by histograms."""
    if plan.pool_capacity:
        return AheadGrower
    return SymmetricGrower if plan.policy == "symmetric" else HistogramGrower


def plan_packing(plan: Plan, backend: Backend) -> Plan:
    """`plan` with packed histograms where they serve, for `choose_grower` in a single process."""
    can_pack = backend.packs_histograms and backend.variants is None  # variants take plain ones
    return replace(plan, packed=can_pack and plan.policy != "symmetric")


def read_cuts(cuts: np.ndarray) -> ReadThresholds:
    """The thresholds of trees that grew on bins with these cuts, float32 (features, 256)."""
    thresholds = np.insert(cuts, 0, -np.inf, axis=1)  # nothing lies below boundary 0
    return lambda feature, boundary, _: thresholds.take(feature * thresholds.shape[1] + boundary)


class TreeMethod(ABC):
    """Grows the trees of one run. It takes no device memory until `load` is called."""

    plan: Plan
    read_thresholds: ReadThresholds  # after `load`. It holds no device memory
    leaves_orphans = False  # whether pruned nodes stay in the finished trees
    has_vector_leaves = False  # whether a round's trees are one, with each output's weights
    _backend: Backend

    @abstractmethod
    def needed_bytes(self, n_evaluated_rows: int) -> int:
        """The device memory for the tables and the growers."""

    @abstractmethod
    def load(self) -> WalkedTable:
        """Put the training rows on the device, in the form that the growers read."""

    @abstractmethod
    def load_evaluated(self, features: FeatureMatrix) -> EvaluatedTable:
        """Put an evaluation set on the device, in the form that the round's trees can score."""

    @abstractmethod
    def stages(self, growth: Growth) -> Iterator[Stage]:
        """The stages of a round that grow a tree for each output."""

    def adding_stage(
        self, table: EvaluatedTable, trees: GrownTrees, rate: float, margins: Array
    ) -> Stage:
        """The stage that adds `rate` times the round's trees to the margins of a table's rows."""
        return partial(self._backend.ops.walk_trees, table, trees, rate, margins)

    def closing_stages(self, trees: GrownTrees, rate: float) -> Iterator[Stage]:
        """The stages that note what the next round needs to know of this one's trees."""
        yield from ()


class HistogramMethod(TreeMethod):
    """Splits lie between bins, and are scored from sums of gradients by bin."""

    def __init__(
        self,
        features: FeatureMatrix,
        size: TableSize,
        n_outputs: int,
        parameters: Parameters,
        backend: Backend,
        choose: Callable[[Plan], MakeGrower] = choose_grower,
        together: bool = False,
    ) -> None:
        """With `together`, all trees grow side by side, and share one tree's kept histograms."""
        self._features, self._n_outputs, self._backend = features, n_outputs, backend
        n_kept = padded_width(size.n_features) * n_outputs if together else size.n_features
        plan = plan_histograms(parameters, replace(size, n_features=n_kept))
        self.plan, self._max_bin = replace(plan, n_features=size.n_features), parameters.max_bin
        if choose is choose_grower:
            self.plan = plan_packing(self.plan, backend)
            if backend.splits_ahead and backend.variants is None:
                self.plan = plan_ahead(self.plan, parameters)
        self._make_grower = choose(self.plan)
        self._make_router = choose_router(self.plan, parameters.subsample)
        self._tree_bytes = workspace_bytes(self.plan, self._make_router.layout)
        # Trees that grow side by side share their launches, which are most of a small tree's time.
        n_trees = min(max(backend.batch_bytes // self._tree_bytes, 1), n_outputs)
        n_trees = -int(backend.all_reduce(np.array([-n_trees]), "max")[0])  # sums need one shape
        outputs, n_trees = range(n_outputs), n_outputs if together else n_trees
        self._batches = [outputs[first : first + n_trees] for first in outputs[::n_trees]]

    def needed_bytes(self, n_evaluated_rows: int) -> int:
        tables = binning_bytes(self.plan.n_rows + n_evaluated_rows, self.plan.n_features)
        return tables + sum(set(map(len, self._batches))) * self._tree_bytes

    def load(self) -> WalkedTable:
        bins, self._cuts = self._features.bin(self._max_bin, self._backend)
        self.read_thresholds = read_cuts(self._cuts)
        self._router = self._make_router(bins, self.plan, self._n_outputs, self._backend)
        return self._router.table

    def load_evaluated(self, features: FeatureMatrix) -> Bins:
        return features.apply_cuts(self._cuts, self._backend)

    def stages(self, growth: Growth) -> Iterator[Stage]:
        sizes = set(map(len, self._batches))
        growers = {size: self._make_grower(growth, self._router, size) for size in sizes}
        for batch in self._batches:
            yield from growers[len(batch)].stages(slice(batch.start, batch.stop))


class ExactMethod(TreeMethod):
    """Splits may lie between any two values. Its matrices must be single tables of floats."""

    leaves_orphans = True

    def __init__(
        self,
        features: FeatureMatrix,
        size: TableSize,
        n_outputs: int,
        parameters: Parameters,
        backend: Backend,
    ) -> None:
        self._table, self._n_outputs, self._backend = features.tables[0].held, n_outputs, backend
        self.plan = plan_levels(parameters, size)
        self.read_thresholds = lambda feature, boundary, threshold: threshold

    def needed_bytes(self, n_evaluated_rows: int) -> int:
        n_entries, n_tiles = int(self._table.n_present.sum()), int(count_tiles(self._table).sum())
        tables = 4 * n_entries + 4 * (self.plan.n_rows + n_evaluated_rows) * self.plan.n_features
        return tables + allocated_bytes(partial(ExactWorkspace, self.plan, n_entries, n_tiles))

    def load(self) -> SortedTable:
        self._sorted = sort_table(self._table, self._n_outputs, self._backend)
        return self._sorted

    def load_evaluated(self, features: FeatureMatrix) -> RawTable:
        return RawTable(self._backend.upload(features.tables[0].values))

    def stages(self, growth: Growth) -> Iterator[Stage]:
        grower = ExactGrower(growth, self._sorted)
        for output in range(self._n_outputs):
            yield from grower.stages(slice(output, output + 1))
