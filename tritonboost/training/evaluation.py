"""Evaluation sets, scored on the device after every round."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.metrics import HostMetric, make_metric
from tritonboost.objectives.task import Task
from tritonboost.training.run import PreparedSet
from tritonboost_kernels.records import N_BUCKETS, Array, GrownTrees, WalkedTable

Scores = dict[str, dict[str, list[float]]]  # by set, then by metric, then by round
MOST_WAITING_ROUNDS = 256


def list_metrics(
    given: Sequence[Any], task: Task, data: Metadata, backend: Backend
) -> list[Metric]:
    """The metrics of one set, from their names and functions. By default it is the loss's own."""
    metrics = [make_metric(each, task, data, backend) for each in given or [task.objective.metric]]
    names = [metric.name for metric in metrics]
    if len(set(names)) < len(names):
        raise ValueError(f"eval_metric must have different names, not {names}.")
    return metrics


class EvaluationSet:
    """One set on the device, with its metrics."""

    def __init__(
        self, data: PreparedSet, table: WalkedTable, metrics: list[Metric], backend: Backend
    ) -> None:
        self.name, self.metrics = data.metadata.name, metrics
        self._table, self._margins, self._shard = table, data.start_margins(), data.shard
        self._backend = backend
        # Metrics get all rows, since a curve or a user's metric is no sum over rows.
        margins = data.shard.gather(self._margins, np.float32, backend)
        self.rows = Rows(table, *data.metadata.on(backend), margins)

    def add_trees(self, trees: GrownTrees, rate: float) -> None:
        """Add a round's trees to the margins in `rows`."""
        self._backend.ops.walk_trees(self._table, trees, rate, self._margins)
        self._shard.refresh(self.rows.margins, self._margins)

    def score_once(self, metric: Metric, margins: Array) -> float:
        """One of the metrics, for other margins of the held rows than the fit's own."""
        rows = replace(self.rows, margins=self._shard.gather(margins, np.float32, self._backend))
        metric.add_to(rows, sums := self._backend.zeros((metric.n_sums, N_BUCKETS), np.int64))
        return metric.score(rows, to_host(sums))


class Evaluation:
    """Scores a run's sets. The metrics' sums wait on the device until the host fetches them."""

    def __init__(self, sets: Sequence[EvaluationSet], rate: float, backend: Backend) -> None:
        self._sets, self._rate = {each.name: each for each in sets}, rate
        self.metrics = {(each.name, own.name): own for each in sets for own in each.metrics}
        self.scores: Scores = {each.name: {own.name: [] for own in each.metrics} for each in sets}
        self.needs_every_round = any(isinstance(each, HostMetric) for each in self.metrics.values())
        bounds = [0, *accumulate(metric.n_sums for metric in self.metrics.values())]
        self._places = [slice(*pair) for pair in pairwise(bounds)]
        self._sums = backend.zeros((bounds[-1], N_BUCKETS), np.int64)
        self._waiting = backend.zeros((MOST_WAITING_ROUNDS, *self._sums.shape), np.int64)
        self._n_waiting = 0

    def update(self, trees: GrownTrees) -> None:
        """A stage of the round: add its trees to the sets' margins, and score them."""
        self._sums[:] = 0
        for each in self._sets.values():
            each.add_trees(trees, self._rate)
        for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
            metric.add_to(self._sets[name].rows, self._sums[place])

    def rescore(self, name: str, metric: str, rounds: Iterable[Array]) -> list[float]:
        """A metric on the set `name`, for each of these margins of its held rows."""
        return [self._sets[name].score_once(self.metrics[name, metric], each) for each in rounds]

    def end_round(self) -> None:
        """Set the round's sums aside. There is room for `MOST_WAITING_ROUNDS` of them."""
        if self.metrics:
            self._waiting[self._n_waiting] = self._sums
            self._n_waiting += 1

    def fetch(self) -> None:
        """Append the waiting rounds to `scores`."""
        for sums in to_host(self._waiting[: self._n_waiting]):
            for ((name, _), metric), place in zip(self.metrics.items(), self._places, strict=True):
                score = metric.score(self._sets[name].rows, sums[place])
                self.scores[name][metric.name].append(score)
        self._n_waiting = 0
