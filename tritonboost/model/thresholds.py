"""A model's thresholds on columns that it sees as ranks, when the columns' breaks change."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tritonboost.data.breaks import NUMBERS, Breaks, round_up
from tritonboost.features.derived import Component, Derived, LevelTable, TargetStatistic
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.categorical.records import AT_LEAST

Change = Callable[[int, np.ndarray], np.ndarray]  # from a column and its thresholds to new ones


def with_breaks(ensemble: Ensemble, breaks: Mapping[int, Breaks] | None) -> Ensemble:
    """The same model. `breaks` must hold all that it splits at, for the same columns."""
    if not (old := ensemble.columns.breaks) or not breaks:
        return ensemble

    def change(column: int, thresholds: np.ndarray) -> np.ndarray:
        ranks = np.searchsorted(breaks[column].values, old[column].values) + 1
        return old[column].translate(thresholds, ranks)

    return replace(_change_all(ensemble, change), columns=replace(ensemble.columns, breaks=breaks))


def without_unused_breaks(ensemble: Ensemble) -> Ensemble:
    """A fit has one between any two of a column's values."""
    if not (old := ensemble.columns.breaks):
        return ensemble
    used: dict[int, list[np.ndarray]] = {column: [] for column in old}

    def note(column: int, thresholds: np.ndarray) -> np.ndarray:
        used[column].append(thresholds)
        return thresholds

    _change_all(ensemble, note)
    return with_breaks(ensemble, {each: old[each].at(np.concatenate(used[each])) for each in old})


def with_float32_thresholds(ensemble: Ensemble) -> Ensemble:
    """For a library that reads X as float32, if that decides every training row alike."""
    ensemble = without_unused_breaks(ensemble)
    old = ensemble.columns.breaks or {}
    for column, own in old.items():
        if own.unit != NUMBERS or own.is_blurred.any():
            problem = "are too close for float32" if own.unit == NUMBERS else f"are {own.unit}"
            raise ValueError(
                f"the format holds thresholds as float32 numbers, and the values of column "
                f"{ensemble.columns.label(column)!r} {problem}"
            )
    changed = _change_all(
        ensemble, lambda column, own: old[column].translate(own, round_up(old[column].values))
    )
    return replace(changed, columns=replace(ensemble.columns, breaks=None))


def _change_all(ensemble: Ensemble, change: Change) -> Ensemble:
    """Those of the trees, and of the tests in keys."""
    trees, ranked = ensemble.trees, ensemble.columns.breaks or {}
    splits = np.flatnonzero(trees.left > 0)
    splits = splits[np.argsort(trees.feature[splits], kind="stable")]
    threshold, features = trees.threshold.copy(), trees.feature[splits]
    for column in ranked:
        nodes = splits[slice(*np.searchsorted(features, [column, column + 1]))]
        threshold[nodes] = change(column, threshold[nodes])

    def change_part(part: Component) -> Component:
        if part.kind != AT_LEAST or part.column not in ranked:
            return part
        return part._replace(threshold=change(part.column, np.array([part.threshold], "f")).item())

    tables: dict[LevelTable, LevelTable] = {}

    def change_derived(each: Derived) -> Derived:
        if not isinstance(each, TargetStatistic):
            return each
        if each.source not in tables:
            tables[each.source] = replace(each.source, key=tuple(map(change_part, each.source.key)))
        return TargetStatistic(tables[each.source], each.index)

    derived = tuple(map(change_derived, ensemble.features.derived))
    return replace(
        ensemble,
        trees=replace(trees, threshold=threshold),
        features=replace(ensemble.features, derived=derived),
    )
