"""From the features of a training table to those of a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from tritonboost.data.categories import Label
from tritonboost.features.derived import Derived, Features
from tritonboost.features.fitting import Feature


class Catalogue:
    """Numbers the derived columns: those of an earlier model first, then the table's new ones."""

    def __init__(
        self,
        n_columns: int,
        n_outputs: int,
        earlier: Features,
        features: Sequence[Feature],
        codes: Mapping[int, Mapping[Label, int]],
    ) -> None:
        numbers: dict[Derived, int] = {}

        def number(each: int | Derived) -> int:
            if isinstance(each, int):
                return each
            return numbers.setdefault(each, n_columns + len(numbers))

        for each in earlier.derived:
            number(each)
        self._numbers = np.empty((n_outputs, len(features)), np.int32)
        for place, feature in enumerate(features):
            self._numbers[:, place] = list(map(number, feature))
        self.features = Features(tuple(numbers), codes, earlier.dialect)

    def number_features(
        self, features: np.ndarray, is_split: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """For the nodes of whole rounds of trees, of these sizes."""
        outputs = np.repeat(np.arange(len(sizes)) % len(self._numbers), sizes)
        return np.where(is_split, self._numbers[outputs, features], 0)
