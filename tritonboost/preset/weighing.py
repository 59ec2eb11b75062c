"""The members' weights, from their margins on rows that they did not train on."""

from collections.abc import Callable, Sequence

import numpy as np

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.rows import Rows
from tritonboost.training.evaluation import Scoreboard
from tritonboost.training.run import Run
from tritonboost_kernels.records import N_BUCKETS, RawTable

_STEPS = 20


class HeldOutScore:
    """A run's last metric on its only evaluation set, for any raw predictions."""

    def __init__(self, run: Run) -> None:
        self._data, self._backend = run.evaluation_sets[0].metadata, NumPyBackend()
        *_, self._metric = Scoreboard(run, self._backend).metrics.values()
        self.sign = -1 if self._metric.is_higher_better() else 1

    def __call__(self, raw: np.ndarray) -> float:
        """`raw` is float64 (outputs, rows)."""
        data, sums = self._data, np.zeros((self._metric.n_sums, N_BUCKETS), np.int64)
        margins = np.ascontiguousarray(raw if data.offsets is None else raw - data.offsets, "f")
        rows = Rows(RawTable(margins.T[:, :0]), *data.on(self._backend), margins)
        self._metric.add_to(rows, sums)
        return self._metric.score(rows, sums)


def weigh_members(margins: Sequence[np.ndarray], loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """Weights that sum to 1, by Caruana's ensemble selection.

    Each step adds the member that makes the mean's loss least, and may add one again. Such weights
    are never negative, and so fit the held-out rows far less closely than a regression would.
    """
    total, counts = np.zeros_like(margins[0]), np.zeros(len(margins))
    steps = []
    for size in range(1, _STEPS + 1):
        losses = np.nan_to_num([loss((total + each) / size) for each in margins], nan=np.inf)
        total += margins[chosen := int(np.argmin(losses))]
        counts[chosen] += 1
        steps.append((losses[chosen], counts / size))
    return min(steps, key=lambda each: each[0])[1]
