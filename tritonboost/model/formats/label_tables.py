"""A model's features of categorical columns, as tables that another library can look up.

A column's **places** are those of its listed labels, then one for a missing value, and last one
for a label that training never saw.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tritonboost.data.columns import CATEGORY
from tritonboost.features.derived import MISSING_CODE, Component, Derived, OneHot, Subset
from tritonboost.features.packing import LookedUp, list_labels, list_values
from tritonboost.features.transform import UNSEEN
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.categorical import records
from tritonboost_kernels.categorical.combine_keys.reference import extend_hashes

# What a table depends on: a categorical column's place, or the answer, 0 or 1, to a numeric test.
Axis = int | Component


class LabelTable(NamedTuple):
    """A row's hash is the wrapping sum of one term for each axis."""

    terms: dict[Axis, np.ndarray]  # int64, by place or answer
    hashes: np.ndarray  # int64, rising
    values: np.ndarray  # float32 (hashes + 1,): the last is for any other hash

    def to_grid(self) -> np.ndarray:
        """float32: the feature's values, with a dimension for each axis."""
        wanted = np.sum(np.meshgrid(*self.terms.values(), indexing="ij"), axis=0)
        place = np.searchsorted(self.hashes, wanted).clip(max=len(self.hashes) - 1)
        return self.values[np.where(self.hashes[place] == wanted, place, -1)]


def list_known_labels(ensemble: Ensemble) -> dict[int, list[str]]:
    """By categorical column. A model file holds none of a column that no tree reads."""
    codes = {**(ensemble.unused_codes or {}), **ensemble.features.codes}
    return {
        column: [label for label in codes.get(column, ()) if label is not None]
        for column in ensemble.columns.of_kind(CATEGORY)
    }


def code_places(ensemble: Ensemble, labels: Mapping[int, Sequence[str]]) -> dict[int, np.ndarray]:
    """The model's code at each place of each column that it reads."""
    return {
        column: np.array([*(codes.get(each, UNSEEN) for each in [*labels[column], None]), UNSEEN])
        for column, codes in ensemble.features.codes.items()
    }


def tabulate(feature: Derived, codes: Mapping[int, np.ndarray]) -> LabelTable:
    """`feature` is a statistic, a flag or a set of labels. `codes` are from `code_places`."""
    if isinstance(feature, Subset):
        key: Sequence[Component] = [Component(records.CATEGORY, feature.column)]
        listed = np.array([MISSING_CODE, *feature.codes])
        hashes, first = np.unique(extend_hashes(np.zeros(1, np.int64), listed), return_index=True)
        values = np.append(np.where(first == 0, np.nan, 1), 0)
    else:
        assert isinstance(feature, LookedUp)
        key, hashes = list_labels(feature if isinstance(feature, OneHot) else feature.source)
        values = list_values(feature)

    # The hash is linear in the parts, so each axis has a term of its own.
    terms: dict[Axis, np.ndarray] = {}
    for part in key:
        axis: Axis = part if part.kind == records.AT_LEAST else part.column
        own = np.arange(2) if part.kind == records.AT_LEAST else codes[part.column]
        own = own == part.code if part.kind == records.EQUALS else own
        terms.setdefault(axis, np.zeros(len(own), np.int64))
        terms = {
            each: extend_hashes(term, own if each == axis else np.zeros_like(term))
            for each, term in terms.items()
        }
    return LabelTable(terms, hashes, values.astype(np.float32))
