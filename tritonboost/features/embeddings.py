"""Features of embeddings: linear discriminant analysis, and a vote of nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.table import Table
from tritonboost.features.class_margins import class_margins, count_class_margins
from tritonboost.features.derived import Predictor

MOST_VECTORS = 1 << 16  # the most to learn from: the search and the model file grow with them
_N_NEIGHBOURS = 8
_SHARPNESS = 16  # in many dimensions distances differ little, so a vote falls steeply with its own


@dataclass(frozen=True, eq=False)
class Discriminant(Predictor):
    """Linear discriminant analysis, as scores: unlike its axes, they mean the same in every fit."""

    weights: np.ndarray  # float64 (dimensions, classes)
    offsets: np.ndarray  # float64 (classes,)

    @staticmethod
    def fit(
        column: int, vectors: np.ndarray, classes: np.ndarray, n_classes: int
    ) -> "Discriminant":
        """Fit to (rows, dimensions) `vectors` and their (rows,) classes, with OAS shrinkage."""
        from sklearn.covariance import oas  # slow to import, and not needed to predict

        vectors, is_member = vectors.astype(np.float64), classes[:, None] == np.arange(n_classes)
        centre, sizes = vectors.mean(axis=0), is_member.sum(axis=0)
        means = (vectors - centre).T @ is_member / np.maximum(sizes, 1)
        # Two copies change no estimate of the covariance but that from a single row.
        residuals = np.tile(vectors - centre - means.T[classes], (2 if len(classes) == 1 else 1, 1))
        weights = np.linalg.pinv(oas(residuals, assume_centered=True)[0], hermitian=True) @ means
        offsets = np.log(sizes + 0.5) - (weights * (means / 2 + centre[:, None])).sum(axis=0)
        return Discriminant((column,), weights, offsets)

    @property
    def width(self) -> int:
        return count_class_margins(len(self.offsets))

    def apply(self, table: Table, backend: Backend) -> np.ndarray:
        vectors = _read(table, self.columns[0], len(self.weights))
        with np.errstate(over="ignore"):
            return class_margins(vectors @ self.weights + self.offsets).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Neighbours(Predictor):
    """The share of each class among the nearest stored vectors, of which closer ones count more."""

    vectors: np.ndarray  # float32 (stored, dimensions)
    members: np.ndarray  # uint8 (stored, outputs): 1 for the class of each

    @staticmethod
    def fit(column: int, vectors: np.ndarray, classes: np.ndarray, n_classes: int) -> "Neighbours":
        """Store float32 (rows, dimensions) `vectors` with their (rows,) classes."""
        counted = np.arange(n_classes)[-count_class_margins(n_classes) :]
        return Neighbours((column,), vectors, (classes[:, None] == counted).astype(np.uint8))

    @property
    def width(self) -> int:
        return self.members.shape[1]

    def apply(self, table: Table, backend: Backend) -> np.ndarray:
        vectors = _read(table, self.columns[0], self.vectors.shape[1])
        distances, nearest = backend.nearest(
            self.vectors, vectors, min(_N_NEIGHBOURS, len(self.vectors))
        )
        # The floor makes duplicates count alike, however their distances were rounded.
        distances = np.maximum(distances, 1e-4 * distances[:, -1:] + 1e-30)
        votes = (distances[:, :1] / distances) ** _SHARPNESS
        shares = np.einsum(
            "rk,rkc->rc", votes / votes.sum(axis=1, keepdims=True), self.members[nearest]
        )
        return shares.astype(np.float32)


def _read(table: Table, column: int, length: int) -> np.ndarray:
    if (found := table.vectors[column].shape[1]) != length:
        raise ValueError(
            f"The embedding {table.columns.label(column)!r} has vectors of length {found}, but had "
            f"{length} in training."
        )
    return table.vectors[column]
