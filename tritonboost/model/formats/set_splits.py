"""The same model with splits only on numbers and on sets of one column's labels.

A split on one column's statistic or flag is one split on a set. A split on a combination becomes a
small tree that asks about one part after another, with a copy of what lay below in each branch.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tritonboost.features.derived import Component, Subset
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.assembly import Assembly, Node, Test, code_in_order
from tritonboost.model.formats.label_tables import Axis, code_places, tabulate
from tritonboost.model.trees import Trees

# Beyond these, files take gigabytes.
MOST_GRID_CELLS = 1 << 22
MOST_NODES_OF_TREE = 1 << 15
MOST_ADDED_NODES = 1 << 21
MOST_LISTED_LABELS = 1 << 26


def with_set_splits(ensemble: Ensemble, labels: Mapping[int, Sequence[str]]) -> Ensemble:
    """`labels` lists each categorical column's. Their places become their codes.

    Labels in a split's set go right, and an unseen label is in no set.
    """
    if not ensemble.features.derived:
        return ensemble
    if (trees := ensemble.trees).has_vector_leaves:  # their numbers stand in for them meanwhile
        numbered = replace(trees, value=np.arange(len(trees.left), dtype=np.float64))
        done = with_set_splits(replace(ensemble, trees=numbered), labels)
        value = trees.value[done.trees.value.astype(np.intp)]
        return replace(done, trees=replace(done.trees, value=value))
    rewriter = _Rewriter(ensemble, labels)
    for root, size in zip(ensemble.trees.roots.tolist(), ensemble.trees.sizes, strict=False):
        rewriter.add_tree(root, size)
    codes = {column: code_in_order(own) for column, own in labels.items()}
    features = rewriter.assembly.features(codes, ensemble.features.dialect)
    return replace(ensemble, trees=rewriter.assembly.trees(), features=features)


class _Visit(NamedTuple):
    """A node of the old tree, as reached by one path of the new one."""

    node: int
    possible: dict[Axis, np.ndarray]  # the places that the path leaves, on the axes that it asked
    share: float  # of the node's cover and gain


class _Question(NamedTuple):
    """A split of the new tree."""

    axis: Axis
    test: Test
    sides: tuple[np.ndarray, np.ndarray]  # the places that go left, and right


class _Rewriter:
    def __init__(self, ensemble: Ensemble, labels: Mapping[int, Sequence[str]]) -> None:
        self.assembly = Assembly(ensemble.columns)
        self._ensemble, self._labels = ensemble, labels
        self._trees: Trees = ensemble.trees
        codes, first = code_places(ensemble, labels), ensemble.columns.count
        self._grids: dict[int, tuple[list[Axis], np.ndarray]] = {}
        for number, feature in enumerate(ensemble.features.derived, first):
            if isinstance(feature, Subset) and feature.column not in codes:
                continue  # a set of whole numbers stays as it is
            table = tabulate(feature, codes)
            if math.prod(map(len, table.terms.values())) > MOST_GRID_CELLS and len(table.terms) > 1:
                raise self._too_large(number)
            self._grids[number] = list(table.terms), table.to_grid()
        self._n_added = self._n_listed = 0

    def add_tree(self, root: int, size: int) -> None:
        """Append the tree whose nodes start at `root`."""
        used = self._trees.feature[root : root + size].tolist()
        combined = [each for each in used if each in self._grids and len(self._grids[each][0]) > 1]
        # A tree without combinations keeps its shape, so that its SHAP values stay the same.
        self._root, self._tracks_paths = root, bool(combined)
        self._answers: dict[tuple[object, ...], int | _Question] = {}
        most, n_nodes = size + min(MOST_NODES_OF_TREE, MOST_ADDED_NODES - self._n_added), 0

        def describe(visit: _Visit) -> Node:
            nonlocal n_nodes
            if (n_nodes := n_nodes + 1) > most:
                raise self._too_large(combined[0])
            return self._describe(visit)

        self.assembly.add_tree(_Visit(root, {}, 1.0), describe, id)
        self._n_added += max(n_nodes - size, 0)

    def _describe(self, visit: _Visit) -> Node:
        trees, (node, possible, share) = self._trees, visit
        value, cover = trees.value[node], trees.cover[node] * share
        question = None
        while trees.left[node] and int(trees.feature[node]) in self._grids:
            if isinstance(answer := self._ask(node, possible), _Question):
                question = answer
                break
            node = self._root + int(trees.left[node]) + answer  # the path has settled this split
            value, share = trees.value[node], cover / (trees.cover[node] or 1)
        if not trees.left[node]:
            return Node(value=value, cover=cover)
        gain, left = trees.gain[node] * share, self._root + int(trees.left[node])
        if question is None:
            number, first = int(trees.feature[node]), self._ensemble.columns.count
            feature = number if number < first else self._ensemble.features.derived[number - first]
            test = Test(feature, trees.threshold[node], trees.default_left[node])
            children = [_Visit(left + side, possible, share) for side in (0, 1)]
            return Node(test, tuple(children), value, gain, cover)

        self._count_labels(question)
        children, n_places = [], sum(map(len, question.sides))
        for side, places in enumerate(question.sides):
            narrowed = possible | {question.axis: places} if self._tracks_paths else possible
            if len(self._grids[int(trees.feature[node])][0]) > 1:
                # The rows of each label are not known, so its places stand in for them.
                children.append(_Visit(node, narrowed, share * len(places) / n_places))
            else:
                goes_right = self._goes_right(node, {question.axis: question.sides[0][:1]}).item()
                children.append(_Visit(left + (side ^ goes_right), narrowed, share))
        return Node(question.test, tuple(children), value, gain, cover)

    def _ask(self, node: int, possible: Mapping[Axis, np.ndarray]) -> int | _Question:
        """The side that all possible rows take at this node, or else what to ask them next."""
        trees, (axes, grid) = self._trees, self._grids[int(self._trees.feature[node])]
        asked = (possible[each].tobytes() if each in possible else None for each in axes)
        key = trees.feature[node], trees.threshold[node], trees.default_left[node], *asked
        if key in self._answers:
            return self._answers[key]
        goes_right = self._goes_right(node, possible)
        answer: int | _Question = int(goes_right.flat[0])
        if goes_right.any() != goes_right.all() or not self._tracks_paths:
            # Places that act alike stay together. The axis with the fewest such groups goes first.
            groups = [_group_alike(goes_right, index) for index in range(len(axes))]
            index = int(np.argmin([each.max() or np.inf for each in groups]))
            places = possible.get(axes[index], np.arange(grid.shape[index]))
            is_upper = groups[index] > groups[index].max() // 2
            answer = self._pose(axes[index], places[~is_upper], places[is_upper])
        self._answers[key] = answer
        return answer

    def _goes_right(self, node: int, possible: Mapping[Axis, np.ndarray]) -> np.ndarray:
        axes, values = self._grids[int(self._trees.feature[node])]
        for index, axis in enumerate(axes):
            values = values.take(possible[axis], index) if axis in possible else values
        threshold, default_left = self._trees.threshold[node], self._trees.default_left[node]
        return values >= threshold if default_left else ~(values < threshold)

    def _pose(self, axis: Axis, one: np.ndarray, other: np.ndarray) -> _Question:
        """The split that parts these two sets of places, each of which rises."""
        if isinstance(axis, Component):
            sides = np.array([0]), np.array([1])
            return _Question(axis, Test(axis.column, axis.threshold, axis.code), sides)
        missing, unseen = len(self._labels[axis]), len(self._labels[axis]) + 1
        left, right = sorted((one, other), key=lambda each: (unseen not in each[-1:], -len(each)))
        codes = tuple(right[right < missing].tolist())
        test = Test(Subset(axis, codes), 0.5, int(missing not in right[-1:]))
        return _Question(axis, test, (left, right))

    def _count_labels(self, question: _Question) -> None:
        self._n_listed += len(question.sides[1])
        if self._n_listed > MOST_LISTED_LABELS and isinstance(question.axis, int):
            raise ValueError(
                f"each split lists its labels, which makes over {MOST_LISTED_LABELS:,} with those "
                f"of column {self._ensemble.columns.label(question.axis)!r}. Lower n_estimators "
                "or max_depth, or export to ONNX"
            )

    def _too_large(self, feature: int) -> ValueError:
        names = [
            self._ensemble.columns.label(each) for each in self._ensemble.columns_read()[feature]
        ]
        return ValueError(
            f"the format splits on one column at a time, and the combination of {names} would take "
            "too many nodes. Fit with max_ctr_complexity=1, or export to ONNX"
        )


def _group_alike(grid: np.ndarray, axis: int) -> np.ndarray:
    """For each of a boolean grid's slices along `axis`, a number that equal ones share."""
    if grid.ndim == 1:
        return grid.astype(np.intp)
    bits = np.packbits(np.moveaxis(grid, axis, 0).reshape(grid.shape[axis], -1), axis=1)
    return np.unique(
        np.ascontiguousarray(bits).view(f"V{bits.shape[1]}")[:, 0], return_inverse=True
    )[1]
