"""Rounds of boosting on a device: gradients, trees, margins, scores."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import Stage, assemble
from tritonboost.data.rows import Rows
from tritonboost.grower.methods import ExactMethod, HistogramMethod, TreeMethod
from tritonboost.grower.plan import TableSize
from tritonboost.grower.refit import centring_stages, newton_stages, quantile_stages
from tritonboost.grower.settings import Sampling, count_features, prepare_growth
from tritonboost.objectives.averages import integer_weights
from tritonboost.objectives.derivatives import Derivatives, make_derivatives
from tritonboost.training.evaluation import Evaluation, EvaluationSet, list_metrics
from tritonboost.training.history import History, TreeDecoder
from tritonboost.training.run import PreparedRun
from tritonboost_kernels.common.hashing.reference import EVERY_ROW, Purpose, stream_key
from tritonboost_kernels.records import RandomStream


class RunState:
    """One run on the device: its rows, its growers, its trees so far and its scores."""

    def __init__(self, prepared: PreparedRun, method: TreeMethod, backend: Backend) -> None:
        run, training = prepared.run, prepared.training
        task, parameters = run.task, run.parameters
        self.prepared, self._backend = prepared, backend
        metrics = [
            list_metrics(run.metrics, task, each.metadata, backend) for each in prepared.evaluated
        ]

        weighted = task.weighted_for_gradients(training.shard.hold(training.metadata))
        self._rows = Rows(method.load(), *weighted.on(backend), training.start_margins())
        sets = [
            EvaluationSet(each, method.load_evaluated(each.features), own, backend)
            for each, own in zip(prepared.evaluated, metrics, strict=True)
        ]
        self.evaluation = Evaluation(sets, parameters.learning_rate, backend)
        decoder = TreeDecoder(
            parameters.learning_rate, method.read_thresholds, method.leaves_orphans,
            prepared.numbering, run.data.table.zero_columns,
        )  # fmt: skip
        self.history = History(
            run.start, parameters.n_estimators, method.plan.capacity, decoder, backend
        )

        self._round_number = backend.upload(np.full(task.n_outputs, run.start.n_rounds, np.int32))
        pairs = self._stream(Purpose.PAIRS)
        derivatives = make_derivatives(task, training.metadata, training.shard, pairs, backend)
        self._growth = prepare_growth(
            method.plan, parameters, prepared.constraints, self._sampling(), derivatives, backend
        )
        self._method = method

    def stages(self) -> Iterator[Stage]:
        """One round: a tree for each output, all from the same gradients."""
        ops, rows, trees = self._backend.ops, self._rows, self._growth.trees
        rate = self.prepared.run.parameters.learning_rate
        yield from self._growth.derivatives.stages(rows.margins)
        yield from self._method.stages(self._growth)
        yield from self._refitting_stages()
        yield partial(ops.walk_trees, rows.table, trees, rate, rows.margins)
        if self.prepared.evaluated:
            yield partial(self.evaluation.update, trees)
        yield partial(ops.record_trees, trees, self._round_number, self.history.ring)

    def end_round(self) -> None:
        """Note on the host that a round was issued."""
        self.history.end_round()
        self.evaluation.end_round()

    def wait(self) -> None:
        """Wait for the rounds that were issued, and fetch their scores."""
        self.evaluation.fetch()
        to_host(self._round_number)

    def derive(self) -> Derivatives:
        """The derivatives at the training rows' margins after the rounds so far."""
        for stage in self._growth.derivatives.stages(self._rows.margins):
            stage()
        return self._growth.derivatives

    def _refitting_stages(self) -> Iterator[Stage]:
        run, training, growth = self.prepared.run, self.prepared.training, self._growth
        weights, held = training.metadata.weights, training.shard.rows
        if run.task.objective.refits_quantile:
            whole = None if weights is None else integer_weights(weights)[held]
            yield from quantile_stages(growth, self._rows, run.task.settings(), whole)
        elif (n_steps := run.parameters.leaf_estimation_iterations) > 1:
            yield from newton_stages(growth, self._rows, n_steps - 1)
        if run.task.objective.centres_trees:
            yield from centring_stages(
                growth, self._rows, None if weights is None else weights[held]
            )

    def _sampling(self) -> Sampling:
        parameters, training = self.prepared.run.parameters, self.prepared.training
        rows, grouping = self._stream(Purpose.ROWS), training.metadata.grouping
        if grouping is not None and parameters.subsample < 1:  # whole queries stay or go
            rows = rows._replace(units=grouping.query_of_rows(self._backend)[training.shard.rows])
        return Sampling(
            rows,
            0 if training.shard.is_empty else math.ceil(parameters.subsample * EVERY_ROW),
            self._stream(Purpose.FEATURES),
            count_features(parameters, training.features.shape[1]),
            self._stream(Purpose.ROUNDING),
        )

    def _stream(self, purpose: Purpose) -> RandomStream:
        key = stream_key(self.prepared.run.parameters.random_state, purpose)
        return RandomStream(key, self._round_number, None, self.prepared.training.shard.rows.start)


class Trainer:
    """Takes a list of runs through their rounds in step. On a GPU, a round of all is one graph."""

    def __init__(self, runs: Sequence[RunState], backend: Backend) -> None:
        self._stages = {run: list(run.stages()) for run in runs}
        self._backend = backend
        self._round = assemble(chain(*self._stages.values()), backend)

    def keep(self, runs: Sequence[RunState]) -> None:
        """Go on with only these of the runs. If any is dropped, the round is captured anew."""
        if len(runs) < len(self._stages):
            self._stages = {run: self._stages[run] for run in runs}
            self._round = assemble(chain(*self._stages.values()), self._backend)

    def boost(self, n_rounds: int) -> None:
        """Issue some rounds of every run, and wait for the last."""
        for _ in range(n_rounds):
            self._round()
            for run in self._stages:
                run.end_round()
        for run in self._stages:
            run.wait()


def choose_method(prepared: PreparedRun, backend: Backend) -> TreeMethod:
    """The run's tree method, with its plan of growth. It takes no device memory yet."""
    run, features = prepared.run, prepared.training.features
    size = TableSize(
        n_rows=features.shape[0],
        n_features=features.shape[1],
        n_summed_rows=prepared.training.metadata.n_rows,
        high_precision=run.parameters.precision == "high",
    )
    if run.parameters.tree_method == "exact":
        return ExactMethod(features, size, run.task.n_outputs, run.parameters, backend)
    return HistogramMethod(
        features, size, run.task.n_outputs, run.parameters, backend, run.choose_grower
    )


def needed_bytes(prepared: PreparedRun, method: TreeMethod) -> int:
    """The device memory that a run's rounds take."""
    n_evaluated_rows = sum(each.features.shape[0] for each in prepared.evaluated)
    per_row = 4 * (2 + 3 * prepared.run.task.n_outputs)  # target, weight, margins and derivatives
    return per_row * (method.plan.n_rows + n_evaluated_rows) + method.needed_bytes(n_evaluated_rows)
