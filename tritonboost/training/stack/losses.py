"""The derivatives and the metrics of stacked runs.

A pointwise loss takes one launch for all runs. Any other is computed run by run, on a copy of the
run's margins, so that only the trees' growth is shared.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.schedule import Stage
from tritonboost.data.rows import Rows
from tritonboost.objectives.derivatives import Derivatives, is_pointwise, make_derivatives
from tritonboost.objectives.metrics import MeanLoss
from tritonboost.training.evaluation import MetricSums
from tritonboost.training.stack.tables import StackedSet
from tritonboost.training.trainer import RunState
from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.records import Array, RandomStream


class StackDerivatives:
    """The gradients and hessians of all runs' trees. Those of padding rows are 0."""

    def __init__(
        self, runs: Sequence[RunState], data: StackedSet, round_number: Array, backend: Backend
    ) -> None:
        self._data, self._backend = data, backend
        n_runs, n_outputs, n_rows = data.margins.shape
        self._values = backend.zeros((n_runs, n_outputs, 2, n_rows), np.float32)
        self._maxima = backend.zeros((n_runs, n_outputs, 2), np.int32)
        self.values, self.maxima = self._values.reshape(-1, 2, n_rows), self._maxima.reshape(-1, 2)
        self._loss = runs[0].run.task.name
        self._settings = backend.upload(np.stack([each.run.task.settings() for each in runs]))
        self._separate: list[Derivatives] = []
        for run in (each.run for each in runs):
            if not is_pointwise(run.task, run.data.metadata):
                pairs = RandomStream(
                    stream_key(run.parameters.random_state, Purpose.PAIRS), round_number
                )
                given = run.task, run.data.metadata, run.data.table.shard, pairs
                self._separate.append(make_derivatives(*given, backend))

    def stages(self, margins: Array) -> Iterator[Stage]:
        """Bring `values` and `maxima` up to date with float32 (trees, rows) of `margins`."""
        margins = margins.reshape(self._data.margins.shape)
        if not self._separate:
            yield partial(
                self._backend.ops.compute_run_gradients, self._loss, self._settings, margins,
                self._data.targets, self._data.weights, self._values, self._maxima,
            )  # fmt: skip
        for run, derivatives in enumerate(self._separate):
            n_rows = derivatives.values.shape[2]
            own = self._backend.zeros((margins.shape[1], n_rows), np.float32)
            yield partial(_copy, own, margins[run, :, :n_rows])
            yield from derivatives.stages(own)
            yield partial(_copy, self._values[run, ..., :n_rows], derivatives.values)
            yield partial(_copy, self._maxima[run], derivatives.maxima)


class StackMetrics:
    """Scores the evaluation sets of all runs."""

    def __init__(
        self, runs: Sequence[RunState], sets: Sequence[StackedSet], backend: Backend
    ) -> None:
        self._boards, self._backend = [each.board for each in runs], backend
        self._sets = dict(zip(runs[0].board.scores, sets, strict=True))
        # For each metric, that of every run.
        self._metrics = list(zip(*(each.metrics.values() for each in self._boards), strict=True))
        self._settings = {
            index: backend.stack([each.settings for each in metrics if isinstance(each, MeanLoss)])
            for index, metrics in enumerate(self._metrics)
            if all(type(each) is MeanLoss for each in metrics)
        }
        self._copies: list[tuple[Array, Array]] = []
        for run, state in enumerate(runs):
            for data, stacked in zip(state.run.evaluation_sets, sets, strict=True):
                margins = stacked.margins[run, :, : data.metadata.n_rows]
                if len(self._settings) < len(self._metrics):
                    self._copies.append((backend.zeros(tuple(margins.shape), np.float32), margins))
                    margins = self._copies[-1][0]
                rows = Rows(stacked.bins, *data.metadata.on(backend), margins)
                state.board.rows[data.metadata.name] = rows

    def score(self, sums: MetricSums) -> None:
        """A stage of the round: fill `sums` from the sets' margins."""
        for copy in self._copies:
            _copy(*copy)
        for index, ((name, _), own) in enumerate(
            zip(self._boards[0].metrics, sums.clear(), strict=True)
        ):
            metrics, data = self._metrics[index], self._sets[name]
            if index in self._settings and isinstance(first := metrics[0], MeanLoss):
                self._backend.ops.sum_run_losses(
                    first.kind, first.link, self._settings[index], data.margins, data.targets,
                    data.weights, own[:, 0],
                )  # fmt: skip
            else:
                for board, metric, buckets in zip(self._boards, metrics, own, strict=True):
                    metric.add_to(board.rows[name], buckets)


def _copy(target: Array, source: Array) -> None:
    target[:] = source
