"""From the features that trees grow on to the feature numbers of a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from tritonboost.data.categories import Label
from tritonboost.features.derived import Derived, Features
from tritonboost.features.fitting import Feature


class Numbering:
    """Maps the grower's feature numbers to the model's. Without derived ones they are equal."""

    def __init__(self, features: Features) -> None:
        self.features = features  # the model's

    def renumber(self, features: np.ndarray, is_split: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The model's number for each node's feature, in whole rounds of trees of these sizes."""
        return features


class DerivedNumbering(Numbering):
    """Numbers the derived columns: those of an earlier model first, then the matrix's new ones."""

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
        super().__init__(Features(tuple(numbers), codes, earlier.dialect))

    def renumber(self, features: np.ndarray, is_split: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        outputs = np.repeat(np.arange(len(sizes)) % len(self._numbers), sizes)
        return np.where(is_split, self._numbers[outputs, features], 0)
