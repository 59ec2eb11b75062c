"""From the columns of a training table to the features of a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from tritonboost.data.categories import Label
from tritonboost.features.derived import Derived, Features
from tritonboost.features.fitting import Meaning


class Catalogue:
    """The table's last columns may be kept free, for each tree to fill with its combinations."""

    def __init__(
        self,
        n_columns: int,
        earlier: Features,
        meanings: Sequence[Meaning],
        codes: Mapping[int, Mapping[Label, int]],
    ) -> None:
        self.meanings, self._n_columns, self._codes = meanings, n_columns, codes
        self._numbers = {each: n_columns + index for index, each in enumerate(earlier.derived)}
        self._standing = np.array([self._number(each) for each in meanings], np.int32)
        self.first_free = sum(each is not None for each in meanings)
        self._filled: list[dict[int, int]] = []  # for each tree that is not yet numbered

    def add_tree(self, filled: Mapping[int, Derived]) -> None:
        self._filled.append({column: self._number(each) for column, each in filled.items()})

    def number_features(
        self, columns: np.ndarray, is_split: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """For the nodes of the next trees."""
        features = np.where(is_split, self._standing[columns], 0)
        roots, filled = np.cumsum(sizes) - sizes, self._filled[: len(sizes)]
        del self._filled[: len(sizes)]
        for root, size, numbers in zip(roots, sizes, filled, strict=False):
            for column, number in numbers.items():
                features[root : root + size][columns[root : root + size] == column] = number
        return features

    def features(self) -> Features:
        return Features(tuple(self._numbers), self._codes)

    def _number(self, meaning: Meaning) -> int:
        if meaning is None or isinstance(meaning, int):
            return meaning or 0
        return self._numbers.setdefault(meaning, self._n_columns + len(self._numbers))
