"""Evaluation sets, scored on the device after every round."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.metrics import HostMetric, make_metric
from tritonboost.training.run import Run
from tritonboost_kernels.records import N_BUCKETS, Array

Scores = dict[str, dict[str, list[float]]]  # by set, then by metric, then by round
Scored = tuple[str, str]  # the names of a set and of one of its metrics


class Scoreboard:
    """One run's metrics, and their scores so far."""

    def __init__(self, run: Run, backend: Backend) -> None:
        self.metrics: dict[Scored, Metric] = {}
        self.scores: Scores = {}
        self.rows: dict[str, Rows] = {}  # what each set's metrics read; the trainer fills it in
        for data in (each.metadata for each in run.evaluation_sets):
            given = run.metrics or [run.task.objective.metric]
            metrics = [make_metric(each, run.task, data, backend) for each in given]
            if len(set(names := [metric.name for metric in metrics])) < len(names):
                raise ValueError(f"eval_metric must have different names, not {names}.")
            self.metrics |= {(data.name, metric.name): metric for metric in metrics}
            self.scores[data.name] = {name: [] for name in names}
        self.needs_every_round = any(isinstance(each, HostMetric) for each in self.metrics.values())
        self._waiting: dict[Scored, list[float]] = {}

    def receive(self, sums: Sequence[np.ndarray]) -> None:
        """Score some rounds, from int64 (rounds, n_sums, 256) for each of `metrics`."""
        for (scored, metric), own in zip(self.metrics.items(), sums, strict=True):
            self._waiting[scored] = metric.score_rounds(self.rows[scored[0]], own)

    def accept(self, n_rounds: int) -> None:
        """Append the next of the received rounds to `scores`."""
        for (name, metric), waiting in self._waiting.items():
            self.scores[name][metric] += waiting[:n_rounds]
            del waiting[:n_rounds]


class MetricSums:
    """The exact sums of some runs' metrics. They wait on the device until the host fetches them."""

    def __init__(self, boards: Sequence[Scoreboard], most_rounds: int, backend: Backend) -> None:
        """All `boards` must have the same kinds of metric. Up to `most_rounds` rounds may wait."""
        self._n_runs, self.most_rounds, self._backend = len(boards), most_rounds, backend
        sizes = (self._n_runs * metric.n_sums for metric in boards[0].metrics.values())
        bounds = [0, *accumulate(sizes)]
        self._places = [slice(*pair) for pair in pairwise(bounds)]
        self._sums = backend.zeros((bounds[-1], N_BUCKETS), np.int64)
        self._waiting = backend.zeros((most_rounds, *self._sums.shape), np.int64)
        self._n_waiting = 0

    def clear(self) -> list[Array]:
        """Zero this round's sums, and give them as int64 (runs, n_sums, 256) for each metric."""
        self._sums[:] = 0
        return self._split(self._sums)

    def end_round(self) -> None:
        """Set the round's sums aside."""
        if self._places:
            self._waiting[self._n_waiting] = self._sums
            self._n_waiting += 1

    def fetch(self) -> list[np.ndarray]:
        """For each metric, the waiting rounds on the host: int64 (rounds, runs, n_sums, 256)."""
        n_rounds, self._n_waiting = self._n_waiting, 0
        return self._split(self._backend.borrow(self._waiting[:n_rounds])) if n_rounds else []

    def _split(self, sums: Array) -> list[Array]:
        return [
            sums[..., own, :].reshape(
                *sums.shape[:-2], self._n_runs, (own.stop - own.start) // self._n_runs, N_BUCKETS
            )
            for own in self._places
        ]
