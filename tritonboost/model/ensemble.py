"""Everything that a model is, as plain data."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array

from tritonboost.data.columns import Columns
from tritonboost.features.derived import Features, columns_of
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
    features: Features = field(default_factory=Features)

    @property
    def n_rounds(self) -> int:
        return len(self.trees.sizes) // len(self.bias)

    def between(self, start: int, stop: int) -> "Ensemble":
        """Just these rounds, and the derived columns that they use, in the order of their use."""
        trees = self.trees.between(start * len(self.bias), stop * len(self.bias))
        if self.columns.kinds is None:
            return replace(self, trees=trees)
        n_columns = self.columns.count
        used, first = np.unique(trees.feature[trees.feature >= n_columns], return_index=True)
        used = used[np.argsort(first)]
        number = np.arange(n_columns + len(self.features.derived), dtype=np.int32)
        number[used] = n_columns + np.arange(len(used))
        derived = tuple(self.features.derived[index] for index in used - n_columns)
        read = {column for each in derived for column in columns_of(each)}
        codes = {column: own for column, own in self.features.codes.items() if column in read}
        trees = replace(trees, feature=number[trees.feature])
        return replace(self, trees=trees, features=Features(derived, codes))

    def column_shares(self) -> csr_array:
        """(features, columns): a derived feature belongs equally to the columns that it reads."""
        read = [columns_of(each) for each in (*range(self.columns.count), *self.features.derived)]
        sizes = np.array([len(each) for each in read])
        entries = np.repeat(1 / sizes, sizes), np.concatenate(read), np.cumsum([0, *sizes])
        return csr_array(entries, (len(read), self.columns.count))
