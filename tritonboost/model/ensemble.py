"""Everything that a model is, as plain data."""

from dataclasses import dataclass

import numpy as np

from tritonboost.data.table import Columns
from tritonboost.model.trees import Trees

LINKS = ("identity", "sigmoid", "softmax", "exponent")


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees  # tree t adds to output t % outputs
    bias: np.ndarray  # float64 (outputs,)
    objective: str
    link: str
    columns: Columns
    classes: np.ndarray | None
    best_iteration: int | None = None  # after early stopping, the last round used by default
    best_score: float | None = None

    @property
    def n_rounds(self) -> int:
        return len(self.trees.sizes) // len(self.bias)
