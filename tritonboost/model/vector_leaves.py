"""Predicts from trees whose leaves are vectors. A row walks each tree once, for all outputs."""

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.records import Array

_CPU_LEAVES, _GPU_LEAVES = 1 << 20, 1 << 27  # that are kept between the walk and the sum
_LEAST_ROWS = 256


def add_vector_trees(
    features: Array, forest: Forest, trees: range, totals: Array, backend: Backend
) -> None:
    """Add the leaves that float32 (rows, features) reach in `trees` to (rows, outputs) `totals`."""
    if not trees:
        return
    roots, value = forest.roots[trees.start : trees.stop], forest.value.reshape(-1, totals.shape[1])
    step = max((_CPU_LEAVES if backend.name == "cpu" else _GPU_LEAVES) // len(trees), _LEAST_ROWS)
    for first in range(0, len(features), step):
        block = features[first : first + step]
        leaves = backend.zeros((len(block), len(trees)), np.int32)
        backend.ops.find_leaves(block, forest, trees, leaves)
        backend.ops.add_leaf_values(leaves, roots, value, totals[first : first + step])


def add_to_margins(
    features: Array, forest: Forest, first_row: int, margins: Array, backend: Backend
) -> None:
    """The op `add_to_margins`, for a forest with either kind of leaf."""
    if len(forest.value) == len(forest.nodes):
        backend.ops.add_to_margins(features, forest, first_row, margins)
        return
    own = margins[:, first_row : first_row + len(features)]
    totals = backend.zeros((len(features), len(margins)), np.float32)
    totals[:] = own.T
    add_vector_trees(features, forest, range(len(forest.depth)), totals, backend)
    own[:] = totals.T
