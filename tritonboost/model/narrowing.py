"""A model of just the columns that it reads, so that only those of a sparse X are made dense."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.columns import KINDS, NUMBER, Columns
from tritonboost.features.derived import (
    CountTable,
    Derived,
    Features,
    Fitted,
    LevelTable,
    columns_of,
)
from tritonboost.model.ensemble import Ensemble


class Narrowed(NamedTuple):
    """A model that gives for X's `columns` all that the whole model gives for X."""

    ensemble: Ensemble
    columns: list[int]  # rising


def narrow_ensemble(ensemble: Ensemble) -> Narrowed:
    """Drop the numeric columns that no tree and no derived feature reads, but never all."""
    trees, whole, features = ensemble.trees, ensemble.columns, ensemble.features
    split = np.unique(trees.feature[trees.left > 0])
    kept = sorted({
        *split[split < whole.count].tolist(),
        *(column for each in features.derived for column in columns_of(each)),
        *whole.of_kind(*set(KINDS) - {NUMBER}),
    }) or [0]  # fmt: skip
    place = {column: index for index, column in enumerate(kept)}

    def by_place(by_column: Mapping[int, Any]) -> dict[int, Any]:
        return {place[column]: own for column, own in by_column.items() if column in place}

    @cache
    def renumber_source(source: Fitted) -> Any:
        if isinstance(source, LevelTable | CountTable):
            key = tuple(each._replace(column=place[each.column]) for each in source.key)
            source = replace(source, key=key)
        return replace(source, columns=tuple(place[each] for each in source.columns))

    def renumber(each: Any) -> Derived:
        if hasattr(each, "source"):
            return replace(each, source=renumber_source(each.source))
        return replace(each, column=place[each.column])

    columns = Columns(
        len(kept),
        tuple(str(whole.label(each)) for each in kept),  # for messages
        whole.kinds and tuple(whole.kinds[each] for each in kept),
        by_place(whole.breaks or {}) or None,
    )
    # Derived features follow the columns.
    feature = np.searchsorted(kept, trees.feature) + np.maximum(trees.feature - whole.count, 0)
    derived = tuple(map(renumber, features.derived))
    narrow = replace(
        ensemble,
        trees=replace(trees, feature=np.where(trees.left > 0, feature, 0).astype(np.int32)),
        columns=columns,
        features=Features(derived, by_place(features.codes), features.dialect),
    )
    return Narrowed(narrow, kept)
