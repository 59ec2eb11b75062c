"""Trees in our numbering, from another library's nodes."""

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
    """Values from the threshold on go right."""

    feature: int | Derived
    threshold: float
    default_left: int


class Node(NamedTuple):
    test: Test | None = None
    children: tuple[Any, ...] = ()  # whatever names the left and the right one to the reader
    value: float = 0.0
    gain: float = 0.0
    cover: float | None = None  # if unknown, the sum of the children's


class Assembly:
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
        """Level by level from the root, so nodes that it does not reach are left out."""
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
        table = np.array(self._nodes, np.float64).reshape(-1, len(NODE_FIELDS))
        fields = (
            column.astype(dtype)
            for column, dtype in zip(table.T, NODE_FIELDS.values(), strict=True)
        )
        return Trees(np.array(self._sizes, np.int64), *fields)

    def features(
        self, codes: Mapping[int, Mapping[Label, int]], dialect: Dialect = OURS
    ) -> Features:
        return Features(tuple(self._derived), codes, dialect)

    def _number(self, feature: int | Derived) -> int:
        if isinstance(feature, Derived):
            return self._derived.setdefault(feature, self.columns.count + len(self._derived))
        return read_index(feature, "a feature's number", self.columns.count)


def describe_columns(
    count: int, names: Sequence[str] | None, labelled: Mapping[int, object]
) -> Columns:
    check_columns(Columns(count, None))
    require(all(0 <= column < count for column in labelled), "a feature's number is out of range")
    kinds = (
        tuple(CATEGORY if column in labelled else NUMBER for column in range(count))
        if labelled
        else None
    )
    return Columns(count, tuple(names) if names else None, kinds)


def spell_labels(categories: Sequence[Any]) -> tuple[Label, ...]:
    labels = tuple(spell_label(each, "of categories") for each in categories)
    require(None not in labels, "a category is missing")
    require(len(set(labels)) == len(labels), "two categories are spelled alike")
    return labels


def code_in_order(labels: Sequence[Label]) -> dict[Label, int]:
    """For libraries that number a column's categories, and send missing values their own way."""
    return {label: code for code, label in enumerate(labels)} | {None: MISSING_CODE}
