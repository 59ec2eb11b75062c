"""Rewrites a model's thresholds on columns that it sees as ranks, when their breaks change."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from tritonboost.data.breaks import NUMBERS, Breaks, round_up
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.features.derived import (
    Component,
    Ctr,
    Derived,
    Masked,
    Nonzero,
    PredictorScore,
    Subset,
    TargetStatistic,
)
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.categorical.records import AT_LEAST
from tritonboost_kernels.prediction.evaluate.forest import ZERO

Change = Callable[[int, np.ndarray], np.ndarray]  # from a column and its thresholds to new ones

# The least float32 that `Nonzero` takes for zero, and the least above those.
_ZERO_ENDS = np.array([-ZERO, np.nextafter(np.float32(ZERO), np.float32(1))], np.float32)


def columns_to_continue(ensemble: Ensemble) -> Columns:
    """The model's columns for a further fit, with its thresholds on those without breaks.

    That fit needs them if it gives such a column breaks.
    """
    plain = set(ensemble.columns.of_kind(NUMBER)).difference(ensemble.columns.breaks or {})
    in_sets = {each.column: None for each in ensemble.features.derived if isinstance(each, Subset)}
    scored = (each for each in ensemble.features.derived if isinstance(each, PredictorScore))
    computed = {column: None for each in scored for column in plain & {*each.source.columns}}
    thresholds = _list_thresholds(ensemble, plain)
    return replace(ensemble.columns, earlier_thresholds=thresholds | in_sets | computed)


def with_breaks(ensemble: Ensemble, breaks: Mapping[int, Breaks] | None) -> Ensemble:
    """An equivalent model that ranks by `breaks`, which must include every value it splits at.

    For a column that had no breaks, those values are `Breaks.of_thresholds`.
    """
    if not breaks:
        return ensemble
    old = ensemble.columns.breaks or {}

    def change(column: int, thresholds: np.ndarray) -> np.ndarray:
        values = breaks[column].values
        if column in old:
            ranks = np.searchsorted(values, old[column].values) + 1
            return old[column].translate(thresholds, ranks)
        with np.errstate(over="ignore"):  # the first break that rounds to the threshold
            ranks = np.searchsorted(values.astype(np.float32), thresholds) + 1
        return np.where(thresholds > -np.inf, ranks, thresholds)

    changed = _change_all(ensemble, breaks, change)
    return replace(changed, columns=replace(ensemble.columns, breaks=breaks))


def without_unused_breaks(ensemble: Ensemble) -> Ensemble:
    """Drop the breaks that no split uses. A fit has one between any two of a column's values."""
    if not (old := ensemble.columns.breaks):
        return ensemble
    used = _list_thresholds(ensemble, old)
    return with_breaks(ensemble, {each: old[each].at(used[each]) for each in old})


def with_float32_thresholds(ensemble: Ensemble) -> Ensemble:
    """Turn thresholds on ranks into float32 values, for a library that reads X as float32.

    Raises if that could send a training row the other way.
    """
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
        ensemble, old, lambda column, own: old[column].translate(own, round_up(old[column].values))
    )
    return replace(changed, columns=replace(ensemble.columns, breaks=None))


def _list_thresholds(ensemble: Ensemble, columns: Collection[int]) -> dict[int, np.ndarray]:
    """All float32 thresholds that the model compares each of these columns with."""
    found = defaultdict(list)

    def note(column: int, thresholds: np.ndarray) -> np.ndarray:
        found[column].append(thresholds)
        return thresholds

    _change_all(ensemble, columns, note)
    return {column: np.concatenate(own) for column, own in found.items()}


def _change_all(ensemble: Ensemble, columns: Collection[int], change: Change) -> Ensemble:
    """Apply `change` to these columns' thresholds: in trees, masks and the components of keys."""
    trees, derived = ensemble.trees, ensemble.features.derived
    masked = (each.column if isinstance(each, Masked | Nonzero) else -1 for each in derived)
    compared = np.array([*range(ensemble.columns.count), *masked])[trees.feature]
    splits = np.flatnonzero(trees.left > 0)
    splits = splits[np.argsort(compared[splits], kind="stable")]
    threshold, compared = trees.threshold.copy(), compared[splits]
    for column in columns:
        nodes = splits[slice(*np.searchsorted(compared, [column, column + 1]))]
        threshold[nodes] = change(column, threshold[nodes])

    def change_component(component: Component) -> Component:
        if component.kind != AT_LEAST or component.column not in columns:
            return component
        return component._replace(
            threshold=change(component.column, np.array([component.threshold], "f")).item()
        )

    @cache
    def change_table(table: Any) -> Any:
        return replace(table, key=tuple(map(change_component, table.key)))

    def change_derived(each: Derived) -> Derived:
        if isinstance(each, TargetStatistic | Ctr):
            return replace(each, source=change_table(each.source))
        if isinstance(each, Masked | Nonzero) and each.column in columns:
            ends = np.array([each.low, each.high], "f") if isinstance(each, Masked) else _ZERO_ENDS
            return Masked(each.column, *change(each.column, ends).tolist())
        return each

    return replace(
        ensemble,
        trees=replace(trees, threshold=threshold),
        features=replace(ensemble.features, derived=tuple(map(change_derived, derived))),
    )
