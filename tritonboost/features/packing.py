"""Keys and their tables as the flat arrays that ops read."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from tritonboost.features.derived import (
    Component,
    CountTable,
    Ctr,
    Key,
    LevelTable,
    OneHot,
    TargetStatistic,
)
from tritonboost_kernels.categorical.combine_keys.reference import extend_hashes
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, Keys, Tables

Locate = Callable[
    [Component], int
]  # from a component to the place of its column in some `KeyColumns`
LookedUp = TargetStatistic | Ctr | OneHot


def locating(coded: Iterable[int], tested: Iterable[int] | None = None) -> Locate:
    """Build the function that finds a component's column in `KeyColumns`.

    Those hold the codes of the columns `coded`, and the values of the columns `tested`, or of all
    if that is None.
    """
    row = {column: index for index, column in enumerate(coded)}
    place = {column: index for index, column in enumerate(tested or ())}
    return lambda component: (
        place.get(component.column, component.column)
        if component.kind == AT_LEAST
        else row[component.column]
    )


def pack_keys(keys: Sequence[Key], locate: Locate = lambda component: component.column) -> Keys:
    """Flatten keys into the record that the ops read, on the host."""
    components = [component for key in keys for component in key]
    packed = np.array(
        [(component.kind, locate(component), component.code, 0) for component in components],
        np.int32,
    )
    packed[:, 3] = np.array([component.threshold for component in components], np.float32).view(
        np.int32
    )
    return Keys(np.cumsum([0, *map(len, keys)], dtype=np.int32), packed)


def pack_tables(columns: Mapping[LookedUp, int], locate: Locate) -> Tables:
    """Flatten the features' tables for `look_up_statistics`. `columns` says where each goes."""
    by_source: dict[LevelTable | CountTable | OneHot, list[LookedUp]] = {}
    for each in columns:
        by_source.setdefault(each if isinstance(each, OneHot) else each.source, []).append(each)
    keys, hashes = zip(*map(list_labels, by_source), strict=True)
    values = [np.concatenate(list(map(list_values, own))) for own in by_source.values()]
    sizes = zip(map(len, hashes), map(len, values), map(len, by_source.values()), strict=True)
    return Tables(
        pack_keys(keys, locate),
        np.cumsum([(0, 0, 0), *sizes], axis=0),
        np.concatenate(hashes),
        np.concatenate(values, dtype=np.float32),
        np.array([columns[each] for own in by_source.values() for each in own], np.int32),
    )


def list_labels(source: LevelTable | CountTable | OneHot) -> tuple[Key, np.ndarray]:
    """The key that a table is looked up by, and the rising hashes of its labels."""
    if isinstance(source, OneHot):  # a table of just that label
        hashes = extend_hashes(np.zeros(1, np.int64), np.array([source.code]))
        return (Component(CATEGORY, source.column),), hashes
    return source.key, source.hashes


def list_values(derived: LookedUp) -> np.ndarray:
    """The feature's value for each label of its table, and then for an unseen one."""
    if isinstance(derived, OneHot):
        return np.array([1, 0], np.uint8)
    if isinstance(derived, TargetStatistic):
        return derived.source.levels[derived.index]
    count, hits = np.pad(derived.source.counts[[0, 1 + derived.formula.channel]], [(0, 0), (0, 1)])
    return derived.formula.apply(count, hits)
