"""One fit on a device: table, bins, gradients, trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.binning import apply_cuts, bin_table, binning_bytes
from tritonboost.data.dataset import Dataset
from tritonboost.grower.constraints import read_interactions, read_monotone
from tritonboost.grower.context import Context
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import Plan, plan_growth
from tritonboost.grower.refit import newton_stages, quantile_stages
from tritonboost.grower.symmetric import SymmetricGrower
from tritonboost.grower.workspace import workspace_bytes
from tritonboost.model.ensemble import Ensemble
from tritonboost.objectives.derivatives import Derivatives
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters
from tritonboost.schedule import Stage, assemble
from tritonboost.training.evaluation import Evaluation, list_metrics
from tritonboost.training.history import History
from tritonboost.training.margins import place_rows
from tritonboost.training.precision import needs_high_precision


@dataclass(frozen=True)
class Job:
    """Everything that decides the trees and their scores."""

    data: Dataset
    task: Task
    parameters: Parameters
    start: Ensemble  # the model that rounds are added to
    evaluation_sets: Sequence[Dataset] = ()
    eval_metric: Any = None

    def plan(self) -> Plan:
        weighted = self.task.weighted_for_gradients(self.data)
        high_precision = needs_high_precision(self.parameters, weighted, self.task)
        n_rows, n_features = self.data.table.values.shape
        return plan_growth(self.parameters, n_rows, n_features, high_precision)

    def needed_bytes(self, plan: Plan, backend: Backend) -> int:
        n_outputs = self.task.n_outputs
        n_rows = sum(data.n_rows for data in (self.data, *self.evaluation_sets))
        per_row = 4 * (2 + 3 * n_outputs)  # target, weight, margins and derivatives
        n_trees = sum({len(batch) for batch in _batch_outputs(plan, n_outputs, backend)})
        rows = binning_bytes(n_rows, plan.n_features) + per_row * n_rows
        return rows + n_trees * workspace_bytes(plan)


class Booster:
    def __init__(self, job: Job, plan: Plan, backend: Backend) -> None:
        data, task, parameters = job.data, job.task, job.parameters
        constraints = (
            read_monotone(parameters.monotone_constraints, job.start.columns),
            read_interactions(parameters.interaction_constraints, job.start.columns),
        )
        metrics = [
            list_metrics(job.eval_metric, task, each, backend) for each in job.evaluation_sets
        ]

        bins, cuts = bin_table(
            data.table, data.weights, parameters.max_bin, parameters.random_state, backend
        )
        rows = place_rows(task.weighted_for_gradients(data), bins, job.start, backend)
        sets = {
            each.name: (
                place_rows(each, apply_cuts(each.table, cuts, backend), job.start, backend),
                own,
            )
            for each, own in zip(job.evaluation_sets, metrics, strict=True)
        }
        self.evaluation = Evaluation(sets, parameters.learning_rate, backend)
        self.history = History(job.start, plan.capacity, cuts, parameters, backend)
        derivatives = Derivatives(task, rows, backend)
        self._context = Context(
            rows, derivatives, plan, parameters, constraints, job.start.n_rounds, backend
        )
        self._round = assemble(self._stages(job), backend)

    def _stages(self, job: Job) -> Iterator[Stage]:
        """One round: a tree for each output, all from the same gradients."""
        context, task, parameters = self._context, job.task, job.parameters
        ops, rows, grown = context.backend.ops, context.rows, context.grown
        yield from context.derivatives.stages(rows.margins)

        kind = SymmetricGrower if context.plan.policy == "symmetric" else HistogramGrower
        batches = _batch_outputs(context.plan, task.n_outputs, context.backend)
        growers = {size: kind(context, size) for size in set(map(len, batches))}
        for batch in batches:
            yield from growers[len(batch)].stages(slice(batch.start, batch.stop))

        if task.objective.refits_quantile:
            yield from quantile_stages(context, task.settings(), job.data.weights)
        elif parameters.leaf_estimation_iterations > 1:
            yield from newton_stages(context, parameters.leaf_estimation_iterations - 1)

        yield partial(ops.walk_trees, rows.bins, grown, parameters.learning_rate, rows.margins)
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


def _batch_outputs(plan: Plan, n_outputs: int, backend: Backend) -> list[range]:
    """Trees that grow side by side share their launches, which are most of a small tree's time."""
    size = int(np.clip(backend.batch_bytes // workspace_bytes(plan), 1, n_outputs))
    return [range(first, min(first + size, n_outputs)) for first in range(0, n_outputs, size)]
