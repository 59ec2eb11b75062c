"""What a metric is: it leaves exact sums on the device, which the host turns into a score."""

from abc import ABC, abstractmethod

import numpy as np

from tritonboost.data.rows import Rows
from tritonboost_kernels.records import Array


class Metric(ABC):
    """One metric on one evaluation set."""

    name: str
    n_sums: int
    maximize = False

    def is_higher_better(self) -> bool:
        """Whether early stopping should maximise this metric."""
        return self.maximize

    @abstractmethod
    def add_to(self, rows: Rows, sums: Array) -> None:
        """Launch the ops that add to `sums`, int64 (n_sums, 256), which must start at zero."""

    @abstractmethod
    def score(self, rows: Rows, sums: np.ndarray) -> float:
        """The metric's value, from a host copy of the `sums` that `add_to` filled."""

    def score_rounds(self, rows: Rows, sums: np.ndarray) -> list[float]:
        """The `score` of each of some rounds, from int64 (rounds, n_sums, 256)."""
        return [self.score(rows, each) for each in sums]
