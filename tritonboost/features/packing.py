"""Keys, recipes and count tables as the flat arrays that ops read."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from tritonboost.features.derived import CountTable, Flag, Key, Part, Recipe, Statistic
from tritonboost_kernels.categorical.combine_keys.reference import extend_hashes
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, Recipes, Tables

Locate = Callable[[Part], Part]  # from the user's columns and thresholds to those of some `Cells`


def locating(coded: Iterable[int], locate_test: Locate = lambda part: part) -> Locate:
    """For codes whose rows are those of the columns `coded`."""
    row = {column: index for index, column in enumerate(coded)}
    return lambda part: (
        locate_test(part) if part.kind == AT_LEAST else part._replace(column=row[part.column])
    )


def pack_parts(key: Key, locate: Locate) -> np.ndarray:
    parts = [locate(part) for part in key]
    return np.array(
        [[*part[:3], np.float32(part.threshold).view(np.int32)] for part in parts], np.int32
    )


def pack_recipes(placed: Iterable[tuple[Recipe, int]]) -> Recipes:
    """Each recipe comes with the column that it is to fill."""
    fields = zip(*((*recipe, column) for recipe, column in placed), strict=True)
    kinds = np.int32, np.float32, np.float32, np.float32, np.float32, np.int32, np.int32
    return Recipes(*(np.array(each, kind) for each, kind in zip(fields, kinds, strict=True)))


def pack_tables(columns: Mapping[Statistic | Flag, int], locate: Locate) -> Tables:
    by_table: dict[CountTable, list[tuple[Recipe, int]]] = {}
    for derived, column in columns.items():
        statistic = _as_statistic(derived) if isinstance(derived, Flag) else derived
        by_table.setdefault(statistic.source, []).append((statistic.recipe, column))
    sizes = [
        (len(each.key), len(each.hashes), each.counts.size, len(own))
        for each, own in by_table.items()
    ]
    arrays = (
        np.cumsum([(0, 0, 0, 0), *sizes], axis=0),
        np.concatenate([pack_parts(table.key, locate) for table in by_table]),
        np.concatenate([table.hashes for table in by_table]),
        np.concatenate([table.counts.ravel() for table in by_table]),
    )
    recipes = pack_recipes(each for own in by_table.values() for each in own)
    return Tables(*arrays, recipes)


def _as_statistic(flag: Flag) -> Statistic:
    """The count in a table that holds just that category, once."""
    hashes = extend_hashes(np.zeros(1, np.int64), np.array([flag.code]))
    table = CountTable.of((Part(CATEGORY, flag.column),), hashes, np.ones((1, 1), np.int32))
    return Statistic(table, Recipe(channel=-1))
