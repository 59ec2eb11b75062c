"""One fit on a device: table, bins, gradients, trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.features.catalogue import Catalogue
from tritonboost.grower.context import Context
from tritonboost.grower.plan import plan_growth
from tritonboost.grower.refit import centring_stages, newton_stages, quantile_stages
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost.objectives.derivatives import Derivatives
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters
from tritonboost.schedule import Stage, assemble
from tritonboost.training.evaluation import Evaluation, list_metrics
from tritonboost.training.history import History
from tritonboost.training.margins import place_rows
from tritonboost.training.methods import ExactMethod, HistogramMethod, Method
from tritonboost.training.precision import needs_high_precision
from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.records import Array, RandomStream


@dataclass(frozen=True)
class Job:
    """Everything that decides the trees and their scores."""

    data: Dataset
    task: Task
    parameters: Parameters
    start: Ensemble  # the model that rounds are added to
    constraints: tuple[np.ndarray, np.ndarray | None]  # monotone, and of interactions
    evaluation_sets: Sequence[Dataset] = ()
    eval_metric: Any = None
    # Set once the tables are expanded. Their margins then include the trees of `start`.
    catalogue: Catalogue | None = None
    zero_columns: Sequence[int] = ()  # where a missing value goes the way of zero

    @property
    def needs_high_precision(self) -> bool:
        weighted = self.task.weighted_for_gradients(self.data)
        return needs_high_precision(self.parameters, weighted, self.task)

    def method(self, backend: Backend) -> Method:
        shape = self.data.n_rows, self.data.own.table.columns.count
        plan = plan_growth(self.parameters, *shape, self.needs_high_precision)
        plan = replace(plan, n_rows=self.data.own.n_rows)
        kind = ExactMethod if plan.policy == "exact" else HistogramMethod
        return kind(plan, self.task.n_outputs, backend)

    def needed_bytes(self, method: Method) -> int:
        n_evaluated_rows = sum(data.own.n_rows for data in self.evaluation_sets)
        per_row = 4 * (2 + 3 * self.task.n_outputs)  # target, weight, margins and derivatives
        by_row = per_row * (self.data.own.n_rows + n_evaluated_rows)
        return by_row + method.needed_bytes(self.data, n_evaluated_rows)


class Booster:
    def __init__(self, job: Job, method: Method, backend: Backend) -> None:
        data, task, parameters, plan = job.data, job.task, job.parameters, method.plan
        start = job.start if job.catalogue is None else replace(job.start, trees=Trees.empty())
        metrics = [
            list_metrics(job.eval_metric, task, each, backend) for each in job.evaluation_sets
        ]

        table = method.training_table(data, parameters)
        rows = place_rows(task.weighted_for_gradients(data.own), table, start, backend)
        sets = {
            each.name: (place_rows(each.own, method.evaluation_table(each), start, backend), own)
            for each, own in zip(job.evaluation_sets, metrics, strict=True)
        }
        self.evaluation = Evaluation(sets, job.evaluation_sets, parameters.learning_rate, backend)
        self.history = History(
            job.start,
            plan.capacity,
            method.cuts,
            job.catalogue,
            parameters,
            backend,
            job.zero_columns,
        )
        streams = _open_streams(job, backend)
        derivatives = Derivatives(task, data, rows, streams[Purpose.PAIRS], backend)
        self._context = Context(
            rows, derivatives, plan, parameters, job.constraints, streams, data.is_idle, backend
        )
        self._round = assemble(self._stages(job, method), backend)

    def _stages(self, job: Job, method: Method) -> Iterator[Stage]:
        """One round: a tree for each output, all from the same gradients."""
        context, task, parameters = self._context, job.task, job.parameters
        ops, rows, grown = context.backend.ops, context.rows, context.grown
        yield from context.derivatives.stages(rows.margins)
        yield from method.stages(context)

        if task.objective.refits_quantile:
            yield from quantile_stages(context, task.settings(), job.data)
        elif parameters.leaf_estimation_iterations > 1:
            yield from newton_stages(context, parameters.leaf_estimation_iterations - 1)
        if task.objective.centres_trees:
            yield from centring_stages(context, job.data.own.weights)

        yield partial(ops.walk_trees, rows.table, grown, parameters.learning_rate, rows.margins)
        if job.evaluation_sets:
            yield partial(self.evaluation.update, grown)
        yield partial(ops.record_trees, grown, context.round_number, self.history.ring)

    def boost(self, n_rounds: int) -> None:
        """Issue some rounds, and wait for the last."""
        for _ in range(n_rounds):
            self._round()
            self.history.end_round()
            self.evaluation.end_round()
        self.evaluation.fetch()
        to_host(self._context.round_number)

    def derive(self) -> tuple[Array, Derivatives]:
        """The training rows' margins after the rounds so far, and the derivatives there."""
        margins, derivatives = self._context.rows.margins, self._context.derivatives
        for stage in derivatives.stages(margins):
            stage()
        return margins, derivatives


def _open_streams(job: Job, backend: Backend) -> dict[Purpose, RandomStream]:
    round_number = backend.upload(np.full(job.task.n_outputs, job.start.n_rounds, np.int32))
    seed, grouping = job.parameters.random_state, job.data.grouping
    rows = job.data.own_rows
    streams = {
        each: RandomStream(stream_key(seed, each), round_number, first_row=rows.start)
        for each in Purpose
    }
    if grouping is not None and job.parameters.subsample < 1:  # whole queries stay or go
        units = grouping.query_of_rows(backend)[rows]
        streams[Purpose.ROWS] = streams[Purpose.ROWS]._replace(units=units)
    return streams
