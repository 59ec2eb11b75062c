"""Evaluation sets, scored on the device after every round."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.metrics import UserMetric, check_metric_names, make_metric
from tritonboost.objectives.task import Task
from tritonboost_kernels.records import N_BUCKETS, GrownTrees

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
        self, sets: dict[str, tuple[Rows, list[Metric]]], rate: float, backend: Backend
    ) -> None:
        self._sets, self._rate, self._backend = sets, rate, backend
        self.metrics = {(name, each.name): each for name, (_, own) in sets.items() for each in own}
        self.scores: Scores = {
            name: {each.name: [] for each in own} for name, (_, own) in sets.items()
        }
        self.needs_every_round = any(isinstance(each, UserMetric) for each in self.metrics.values())
        bounds = [0, *accumulate(metric.n_sums for metric in self.metrics.values())]
        self._places = [slice(*pair) for pair in pairwise(bounds)]
        self._sums = backend.zeros((bounds[-1], N_BUCKETS), np.int64)
        self._waiting = backend.zeros((MOST_WAITING_ROUNDS, *self._sums.shape), np.int64)
        self._n_waiting = 0

    def update(self, grown: GrownTrees) -> None:
        """A stage of the round: add its trees to the sets' margins, and score them."""
        self._sums[:] = 0
        for rows, _ in self._sets.values():
            self._backend.ops.walk_trees(rows.table, grown, self._rate, rows.margins)
        for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
            metric.add_to(self._sets[name][0], self._sums[place])
        self._backend.all_reduce(self._sums)

    def end_round(self) -> None:
        if self.metrics:
            self._waiting[self._n_waiting] = self._sums
            self._n_waiting += 1

    def fetch(self) -> None:
        """Append the waiting rounds to `scores`."""
        for sums in to_host(self._waiting[: self._n_waiting]):
            for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
                self.scores[name][metric.name].append(
                    metric.score(self._sets[name][0], sums[place])
                )
        self._n_waiting = 0
