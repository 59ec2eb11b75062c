"""The rounds of one run, with every option: gradients, trees, refits, margins, scores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import Stage
from tritonboost.data.rows import Rows
from tritonboost.data.sparse import check_dense_room
from tritonboost.grower.methods import (
    EvaluatedTable,
    ExactMethod,
    HistogramMethod,
    TreeMethod,
    choose_grower,
)
from tritonboost.grower.refit import centring_stages, newton_stages, quantile_stages
from tritonboost.grower.sampling import RunSampling, count_features
from tritonboost.grower.settings import list_penalties, prepare_growth
from tritonboost.grower.sparse_method import SparseMethod
from tritonboost.grower.vector import VectorMethod
from tritonboost.objectives.averages import integer_weights
from tritonboost.objectives.derivatives import Derivatives, make_derivatives
from tritonboost.training.evaluation import MetricSums, Scoreboard
from tritonboost.training.history import encode_last_tree
from tritonboost.training.run import PreparedRun, PreparedSet
from tritonboost.training.trainer import (
    RunState,
    Trainer,
    count_share,
    measure_table,
    start_round_number,
)
from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.records import N_BUCKETS, Array, GrownTrees, RandomStream, SiftedTable

_MOST_WAITING_ROUNDS = 256
_LEAST_FUSED_ROWS = 1 << 21  # the derivatives of fewer stay in the cache between the two passes


class SingleTrainer(Trainer):
    """Trains one run, on the tables that its tree method loads."""

    def __init__(self, prepared: PreparedRun, method: TreeMethod, backend: Backend) -> None:
        super().__init__(backend)
        run, training, board = prepared.run, prepared.training, Scoreboard(prepared.run, backend)
        self._prepared, self._method = prepared, method
        weighted = run.task.weighted_for_gradients(training.shard.hold(training.metadata))
        self._rows = Rows(method.load(), *weighted.on(backend), training.start_margins())
        # Trees are added to these. Those of `_rows` catch up only once a forest is complete.
        margins = self._rows.margins
        self._margins = margins * 1 if run.parameters.forest_size > 1 else margins
        self._sets = {
            each.metadata.name: _EvaluationSet(each, method.load_evaluated(each.features), backend)
            for each in prepared.evaluated
        }
        board.rows = {name: each.rows for name, each in self._sets.items()}
        self.state = RunState(
            prepared, board, method.read_thresholds, method.leaves_orphans, method.has_vector_leaves
        )
        self.runs = [self.state]

        self._round_number = start_round_number(run.task.n_outputs, run.start.n_rounds, backend)
        pairs = self._stream(Purpose.PAIRS)
        self._derivatives = make_derivatives(
            run.task, training.metadata, training.shard, pairs, backend
        )
        penalties = list_penalties(
            run.parameters, run.task.n_outputs, self._derivatives.mean_weight
        )
        growth = prepare_growth(
            method.plan,
            penalties,
            prepared.constraints,
            self._sampling(),
            self._derivatives,
            backend,
        )
        self._start(growth, self._round_number, _MOST_WAITING_ROUNDS)

    def stages(self) -> Iterator[Stage]:
        ops, rows, growth, shrinkage = self.backend.ops, self._rows, self._growth, self._shrinkage
        if not self._fuses_rounding:
            yield from growth.derivatives.stages(rows.margins)
        yield from self._method.stages(growth)
        yield from self._refitting_stages()
        yield from shrinkage.stages()
        yield self._method.adding_stage(rows.table, shrinkage.trees, shrinkage.rate, self._margins)
        for each in self._sets.values():
            yield from each.adding_stages(self._method, shrinkage.trees, shrinkage.rate)
        yield from self._method.closing_stages(shrinkage.trees, shrinkage.rate)
        if self._sets:
            yield partial(_score, self.state.board, self._sums)
        yield partial(ops.record_trees, growth.trees, self._round_number, self._ring.trees)

    def end_round(self, n_issued: int) -> None:
        if (size := self._prepared.run.parameters.forest_size) > 1 and n_issued % size == 0:
            self._rows.margins[:] = self._margins

    @property
    def margins(self) -> Array:
        return self._rows.margins

    def rescore(self, name: str, metric_name: str, rounds: Iterable[Array]) -> list[float]:
        """A metric on the evaluation set `name`, for each of these margins of its held rows."""
        own, metric, scores = self._sets[name], self.state.board.metrics[name, metric_name], []
        for margins in rounds:
            rows = replace(own.rows, margins=own.shard.gather(margins, np.float32, self.backend))
            metric.add_to(rows, sums := self.backend.zeros((metric.n_sums, N_BUCKETS), np.int64))
            scores.append(metric.score(rows, to_host(sums)))
        return scores

    def _refitting_stages(self) -> Iterator[Stage]:
        run, training, growth = self._prepared.run, self._prepared.training, self._growth
        weights, held = training.metadata.weights, training.shard.rows
        if run.task.objective.refits_quantile:
            whole = None if weights is None else integer_weights(weights)[held]
            yield from quantile_stages(growth, self._rows, run.task.settings(), whole)
        elif (n_steps := run.parameters.leaf_estimation_iterations) > 1:
            yield from newton_stages(growth, self._rows, n_steps - 1)
        if run.task.objective.centres_trees:
            own = None if weights is None else weights[held]
            yield from centring_stages(growth, self._rows, own)

    @property
    def _fuses_rounding(self) -> bool:
        """Whether gradients are rounded as they are computed, which spares a pass over the rows."""
        run, plan = self._prepared.run, self._method.plan
        return (
            self.backend.fuses_rounding
            and plan.n_rows >= _LEAST_FUSED_ROWS
            and (type(self._method), type(self._derivatives)) == (HistogramMethod, Derivatives)
            and isinstance(self._rows.table, SiftedTable)
            and run.task.n_outputs == 1
            and not plan.high_precision
        )

    def _sampling(self) -> RunSampling:
        parameters, training = self._prepared.run.parameters, self._prepared.training
        rows, grouping = self._stream(Purpose.ROWS), training.metadata.grouping
        if grouping is not None and parameters.subsample < 1:  # whole queries stay or go
            rows = rows._replace(units=grouping.query_of_rows(self.backend)[training.shard.rows])
        counts = count_features(parameters, n_features := training.features.shape[1])
        weights = self._prepared.constraints.weights
        inputs = self._derivatives.list_inputs(self._rows.margins)
        return RunSampling(
            self.backend,
            leaves_out_features=counts[-1] < n_features,
            rows=rows,
            row_share=0 if training.shard.is_empty else count_share(parameters.subsample),
            features=self._stream(Purpose.FEATURES),
            feature_counts=counts,
            rounding=self._stream(Purpose.ROUNDING),
            mean_times=self.backend.upload(1 / weights) if len(weights) else None,
            to_derive=inputs if self._fuses_rounding else None,
        )

    def _stream(self, purpose: Purpose) -> RandomStream:
        key = stream_key(self._prepared.run.parameters.random_state, purpose)
        return RandomStream(key, self._round_number, None, self._prepared.training.shard.rows.start)


class _EvaluationSet:
    def __init__(self, data: PreparedSet, table: EvaluatedTable, backend: Backend) -> None:
        self.shard, self._margins = data.shard, data.start_margins()
        # Metrics get all rows, since a curve or a user's metric is no sum over rows.
        margins = data.shard.gather(self._margins, np.float32, backend)
        self.rows = Rows(table, *data.metadata.on(backend), margins)

    def adding_stages(self, method: TreeMethod, trees: GrownTrees, rate: float) -> Iterator[Stage]:
        yield method.adding_stage(self.rows.table, trees, rate, self._margins)
        yield partial(self.shard.refresh, self.rows.margins, self._margins)


def _score(board: Scoreboard, sums: MetricSums) -> None:
    for ((name, _), metric), own in zip(board.metrics.items(), sums.clear(), strict=True):
        metric.add_to(board.rows[name], own[0])


def choose_method(prepared: PreparedRun, backend: Backend) -> TreeMethod:
    """The run's tree method, with its plan of growth. It takes no device memory yet."""
    run = prepared.run
    features = prepared.training.features
    given = features, measure_table(prepared), run.task.n_outputs, run.parameters
    method: TreeMethod
    if run.has_vector_leaves:
        method = VectorMethod(*given, backend, encode_last_tree(run.start))
        cause = "for vector leaves"
    elif run.parameters.tree_method == "exact":
        method, cause = ExactMethod(*given, backend), "by tree_method='exact'"
    else:
        method = HistogramMethod(*given, backend, run.choose_grower)
        cause = "if over a tenth of all features' cells are stored"
        if run.choose_grower is choose_grower and features.is_sparse:
            sparse = SparseMethod(*given, backend)
            return method if sparse.gives_way(needed_bytes(prepared, method)) else sparse
    if features.tables[0].is_sparse:
        check_dense_room(features.shape, needed_bytes(prepared, method), cause)
    return method


def needed_bytes(prepared: PreparedRun, method: TreeMethod) -> int:
    """The device memory that a run's rounds take."""
    n_evaluated_rows = sum(each.features.shape[0] for each in prepared.evaluated)
    per_row = 4 * (2 + 3 * prepared.run.task.n_outputs)  # target, weight, margins and derivatives
    return per_row * (method.plan.n_rows + n_evaluated_rows) + method.needed_bytes(n_evaluated_rows)
