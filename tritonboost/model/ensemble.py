"""Everything that a model is, as plain data."""

from dataclasses import dataclass

import numpy as np

from tritonboost.model.trees import Trees

LINKS = ("identity", "sigmoid", "softmax")


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees  # tree t adds to output t % outputs
    bias: np.ndarray  # float64 (outputs,)
    objective: str
    link: str
    n_features: int
    feature_names: tuple[str, ...] | None
    classes: np.ndarray | None

    @property
    def n_rounds(self) -> int:
        return len(self.trees.sizes) // len(self.bias)
