"""Metrics must score what `predict` returns, which is not always what a fit's margins hold."""

from dataclasses import replace

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost_kernels.records import Array


class _Restoring(Metric):
    """Another metric, which is handed a changed copy of the margins."""

    def __init__(self, metric: Metric, shape: tuple[int, int], backend: Backend) -> None:
        self.name, self.n_sums, self.maximize = metric.name, metric.n_sums, metric.maximize
        self.metric, self.backend = metric, backend
        self.margins = backend.zeros(shape, np.float32)

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return self.metric.score(rows, sums)


class OfSortedQuantiles(_Restoring):
    """A metric of several quantiles, sorted in each row as `predict` sorts them.

    `ranks` holds each output's place among the levels.
    """

    def __init__(self, metric: Metric, ranks: list[int], data: Metadata, backend: Backend) -> None:
        super().__init__(metric, (len(ranks), data.n_rows), backend)
        self.ranks = ranks

    def add_to(self, rows: Rows, sums: Array) -> None:
        rising = self.backend.sort_columns(rows.margins)[0]
        for output, rank in enumerate(self.ranks):  # a list as index would be uploaded each time
            self.margins[output] = rising[:, rank]
        self.metric.add_to(replace(rows, margins=self.margins), sums)


class OfUncentred(_Restoring):
    """A metric of the order of rows, built for `uncentred(data)`, with the offsets added back."""

    def __init__(self, metric: Metric, n_outputs: int, data: Metadata, backend: Backend) -> None:
        super().__init__(metric, (n_outputs, data.n_rows), backend)
        assert data.offsets is not None
        # A constant changes no order, and would only round the margins.
        offsets = data.offsets - data.offsets.min(axis=1, keepdims=True)
        self.offsets = backend.upload(offsets.astype(np.float32))
        self.targets = backend.upload(data.y.astype(np.float32))

    def add_to(self, rows: Rows, sums: Array) -> None:
        self.margins[:] = rows.margins
        self.margins += self.offsets
        self.metric.add_to(replace(rows, targets=self.targets, margins=self.margins), sums)
