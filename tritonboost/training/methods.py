"""The tree methods: how each holds the tables, and which growers it uses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.binning import apply_cuts, bin_table, binning_bytes
from tritonboost.data.dataset import Dataset
from tritonboost.data.sorting import count_tiles, sort_table
from tritonboost.grower import scattering
from tritonboost.grower.context import Context
from tritonboost.grower.exact import ExactGrower
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import Plan
from tritonboost.grower.symmetric import SymmetricGrower
from tritonboost.grower.workspace import ExactWorkspace, allocated_bytes, workspace_bytes
from tritonboost.parameters import Parameters
from tritonboost.schedule import Stage
from tritonboost_kernels.records import Bins, RawTable, SiftedTable, SortedTable


class HistogramMethod:
    def __init__(self, plan: Plan, n_outputs: int, backend: Backend) -> None:
        self.plan, self.n_outputs, self.backend = plan, n_outputs, backend
        # Trees that grow side by side share their launches, which are most of a small tree's time.
        size = int(np.clip(backend.batch_bytes // workspace_bytes(plan), 1, n_outputs))
        size = min(backend.workers.gather(size))
        outputs = range(n_outputs)
        self.batches = [outputs[first : first + size] for first in outputs[::size]]

    def needed_bytes(self, data: Dataset, n_evaluated_rows: int) -> int:
        tables = binning_bytes(data.own.n_rows + n_evaluated_rows, self.plan.n_features)
        return tables + sum(set(map(len, self.batches))) * workspace_bytes(self.plan)

    def training_table(self, data: Dataset, parameters: Parameters) -> Bins | SiftedTable:
        bins, self.cuts = bin_table(data, parameters.max_bin, parameters.random_state, self.backend)
        if not self.plan.sifts:
            return bins
        return SiftedTable(bins, self.backend.zeros((self.n_outputs, self.plan.n_rows), np.uint8))

    def evaluation_table(self, data: Dataset) -> Bins:
        return apply_cuts(data.own.table, self.cuts, self.backend)

    def stages(self, context: Context) -> Iterator[Stage]:
        is_wide = (
            self.plan.n_features >= scattering.LEAST_FEATURES and not self.backend.workers.is_alone
        )
        kind: type[HistogramGrower] = scattering.ScatteringGrower if is_wide else HistogramGrower
        kind = SymmetricGrower if self.plan.policy == "symmetric" else kind
        growers = {size: kind(context, size) for size in set(map(len, self.batches))}
        for batch in self.batches:
            yield from growers[len(batch)].stages(slice(batch.start, batch.stop))


class ExactMethod:
    cuts = None

    def __init__(self, plan: Plan, n_outputs: int, backend: Backend) -> None:
        self.plan, self.n_outputs, self.backend = plan, n_outputs, backend

    def needed_bytes(self, data: Dataset, n_evaluated_rows: int) -> int:
        n_entries, n_tiles = int(data.table.n_present.sum()), int(count_tiles(data.table).sum())
        tables = 8 * n_entries + 4 * n_evaluated_rows * self.plan.n_features
        return tables + allocated_bytes(partial(ExactWorkspace, self.plan, n_entries, n_tiles))

    def training_table(self, data: Dataset, parameters: Parameters) -> SortedTable:
        return sort_table(data.table, self.n_outputs, self.backend)

    def evaluation_table(self, data: Dataset) -> RawTable:
        return RawTable(self.backend.upload(data.table.values))

    def stages(self, context: Context) -> Iterator[Stage]:
        grower = ExactGrower(context)
        for output in range(self.n_outputs):
            yield from grower.stages(slice(output, output + 1))


Method = HistogramMethod | ExactMethod
