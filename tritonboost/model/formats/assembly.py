"""Builds trees in our node numbering from another library's nodes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.categories import Label, spell_label
from tritonboost.data.columns import CATEGORY, NUMBER, Columns
from tritonboost.features.derived import MISSING_CODE, Derived, Features
from tritonboost.features.dialect import OURS, Dialect
from tritonboost.model.formats.fields import read_index, require
from tritonboost.model.formats.soundness import check_columns
from tritonboost.model.trees import NODE_FIELDS, Trees


class Test(NamedTuple):
    """The condition of a split. Values at or above the threshold go right."""

    feature: int | Derived
    threshold: float
    default_left: int


class Node(NamedTuple):
    """An imported node: a split with a test and two children, or a leaf with a value."""

    test: Test | None = None
    children: tuple[Any, ...] = ()  # whatever names the left and the right one to the reader
    value: float = 0.0
    gain: float = 0.0
    cover: float | None = None  # if unknown, the sum of the children's


class Assembly:
    """Collects imported trees one by one, and numbers the derived features that they test."""

    def __init__(self, columns: Columns) -> None:
        self.columns = check_columns(columns)
        self._derived: dict[Derived, int] = {}
        self._nodes: list[list[Any]] = []
        self._sizes: list[int] = []

    def add_tree(
        self,
        root: Any,
        describe: Callable[[Any], Node],
        identify: Callable[[Any], Hashable] = lambda name: name,
    ) -> None:
        """Add the tree under `root`, level by level. Nodes that it does not reach are left out.

        `describe` turns the importer's handle of a node into a `Node`. `identify` turns it into a
        hashable key, by which a node that is reached twice is refused.
        """
        waiting, seen, nodes = [root], set(), []
        for name in waiting:
            require(identify(name) not in seen, "the nodes do not form trees: one is reached twice")
            seen.add(identify(name))
            test, children, value, gain, cover = describe(name)
            fields = (
                (0, 0, 0, 0)
                if test is None
                else (len(waiting), self._number(test.feature), *test[1:])
            )
            nodes.append([*fields, value, gain, cover])
            waiting += children
        for node in reversed(nodes):
            if node[-1] is None:
                node[-1] = nodes[node[0]][-1] + nodes[node[0] + 1][-1] if node[0] else 0.0
        self._nodes += nodes
        self._sizes.append(len(nodes))

    def trees(self) -> Trees:
        """All trees added so far."""
        table = np.array(self._nodes, np.float64).reshape(-1, len(NODE_FIELDS))
        fields = (
            column.astype(dtype)
            for column, dtype in zip(table.T, NODE_FIELDS.values(), strict=True)
        )
        return Trees(np.array(self._sizes, np.int64), *fields)

    def features(
        self, codes: Mapping[int, Mapping[Label, int]], dialect: Dialect = OURS
    ) -> Features:
        """The derived features that the trees test, with the categories' `codes` by column."""
        return Features(tuple(self._derived), codes, dialect)

    def _number(self, feature: int | Derived) -> int:
        if isinstance(feature, Derived):
            return self._derived.setdefault(feature, self.columns.count + len(self._derived))
        return read_index(feature, "a feature's number", self.columns.count)


def describe_columns(
    count: int, names: Sequence[str] | None, labelled: Mapping[int, object]
) -> Columns:
    """The checked `Columns` of an imported model. Those in `labelled` are categorical."""
    check_columns(Columns(count, None))
    require(all(0 <= column < count for column in labelled), "a feature's number is out of range")
    kinds = (
        tuple(CATEGORY if column in labelled else NUMBER for column in range(count))
        if labelled
        else None
    )
    return Columns(count, tuple(names) if names else None, kinds)


def spell_labels(categories: Sequence[Any]) -> tuple[Label, ...]:
    """Turn a column's categories into labels, and refuse missing or repeated ones."""
    labels = tuple(spell_label(each, "of categories") for each in categories)
    require(None not in labels, "a category is missing")
    require(len(set(labels)) == len(labels), "two categories are spelled alike")
    return labels


def code_in_order(labels: Sequence[Label]) -> dict[Label, int]:
    """Code each label by its position, and a missing value apart, as XGBoost and LightGBM do."""
    return {label: code for code, label in enumerate(labels)} | {None: MISSING_CODE}
