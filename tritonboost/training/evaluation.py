"""Evaluation sets, scored on the device after every round."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.metrics import HostMetric, check_metric_names, make_metric
from tritonboost.objectives.task import Task
from tritonboost.workers.rows import gather_rows
from tritonboost_kernels.records import N_BUCKETS, Array, GrownTrees

Scores = dict[str, dict[str, list[float]]]  # by set, then by metric, then by round
MOST_WAITING_ROUNDS = 256


def list_metrics(given: Any, task: Task, data: Dataset, backend: Backend) -> list[Metric]:
    given = check_metric_names(given) or [task.objective.metric]
    metrics = [make_metric(each, task, data, backend) for each in given]
    names = [metric.name for metric in metrics]
    if len(set(names)) < len(names):
        raise ValueError(f"eval_metric must have different names, not {names}.")
    return metrics


class Evaluation:
    def __init__(
        self,
        sets: dict[str, tuple[Rows, list[Metric]]],
        data: Sequence[Dataset],
        rate: float,
        backend: Backend,
    ) -> None:
        self._rate, self._backend = rate, backend
        self._walked = [(rows, each) for (rows, _), each in zip(sets.values(), data, strict=True)]
        self._scored = {each.name: _all_rows(rows, each, backend) for rows, each in self._walked}
        self.metrics = {(name, each.name): each for name, (_, own) in sets.items() for each in own}
        self.scores: Scores = {
            name: {each.name: [] for each in own} for name, (_, own) in sets.items()
        }
        self.needs_every_round = any(isinstance(each, HostMetric) for each in self.metrics.values())
        bounds = [0, *accumulate(metric.n_sums for metric in self.metrics.values())]
        self._places = [slice(*pair) for pair in pairwise(bounds)]
        self._sums = backend.zeros((bounds[-1], N_BUCKETS), np.int64)
        self._waiting = backend.zeros((MOST_WAITING_ROUNDS, *self._sums.shape), np.int64)
        self._n_waiting = 0

    def update(self, grown: GrownTrees) -> None:
        """A stage of the round: add its trees to the sets' margins, and score them."""
        self._sums[:] = 0
        for rows, data in self._walked:
            self._backend.ops.walk_trees(rows.table, grown, self._rate, rows.margins)
            if data.shard is not None:
                self._scored[data.name].margins[:] = gather_rows(
                    rows.margins, np.float32, data, self._backend
                )
        for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
            metric.add_to(self._scored[name], self._sums[place])

    def rescore(self, data: Dataset, name: str, rounds: Iterable[Array]) -> list[float]:
        """The metric `name` on one of the sets, for each of these margins of this worker's rows."""
        metric, scores = self.metrics[data.name, name], []
        for own in rounds:
            margins = gather_rows(own, np.float32, data, self._backend)
            rows = replace(self._scored[data.name], margins=margins)
            metric.add_to(rows, sums := self._backend.zeros((metric.n_sums, N_BUCKETS), np.int64))
            scores.append(metric.score(rows, to_host(sums)))
        return scores

    def end_round(self) -> None:
        if self.metrics:
            self._waiting[self._n_waiting] = self._sums
            self._n_waiting += 1

    def fetch(self) -> None:
        """Append the waiting rounds to `scores`."""
        for sums in to_host(self._waiting[: self._n_waiting]):
            for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
                self.scores[name][metric.name].append(metric.score(self._scored[name], sums[place]))
        self._n_waiting = 0


def _all_rows(rows: Rows, data: Dataset, backend: Backend) -> Rows:
    """Every worker scores them all, since a curve or a user's metric is no sum over rows."""
    if data.shard is None:
        return rows
    weights = None if data.weights is None else backend.upload(data.weights)
    margins = backend.zeros((len(rows.margins), data.n_rows), np.float32)
    return Rows(rows.table, backend.upload(data.targets), weights, margins)
