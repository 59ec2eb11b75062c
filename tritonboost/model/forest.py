"""Packs a model's trees for the prediction ops. `evaluate.forest` describes the layout."""

import numpy as np

from tritonboost.features.derived import Derived, Features, Nonzero, Subset
from tritonboost.model.trees import Trees
from tritonboost_kernels.prediction.evaluate import forest as form
from tritonboost_kernels.prediction.evaluate.forest import Forest, Sets
from tritonboost_kernels.records import N_BINS


def place_inputs(features: Features, n_columns: int) -> dict[Derived, int]:
    """Give each derived feature that must be computed a column after the `n_columns` inputs."""
    computed = (each for each in features.derived if not isinstance(each, Subset | Nonzero))
    return {each: n_columns + index for index, each in enumerate(computed)}


def pack_forest(trees: Trees, features: Features, n_columns: int) -> Forest:
    """Pack each node into one integer, and each feature's thresholds into a table of cuts."""
    places, derived = place_inputs(features, n_columns), features.derived
    inputs = [
        each.column if isinstance(each, Subset | Nonzero) else places[each] for each in derived
    ]
    source = np.array([*range(n_columns), *inputs], np.int32)
    is_set, is_nonzero = (
        np.array([False] * n_columns + [isinstance(each, kind) for each in derived])
        for kind in (Subset, Nonzero)
    )
    of_set = (trees.left > 0) & is_set[trees.feature]
    of_cut = (trees.left > 0) & ~of_set
    feature, cuts, column, boundary = _gather_cuts(trees.feature[of_cut], trees.threshold[of_cut])

    missing_left = trees.default_left.astype(np.int64)
    test = np.full(len(trees.left), N_BINS - 1)
    test[of_cut] = column << form.COLUMN_SHIFT | boundary + 257 * missing_left[of_cut]
    number = (np.cumsum(is_set) - 1)[trees.feature[of_set]]
    test[of_set] = number << form.COLUMN_SHIFT | form.MOST_CUTS + 257 * missing_left[of_set]
    roots = trees.roots
    index = np.arange(roots[-1]) - np.repeat(roots[:-1], trees.sizes)
    left = np.where(trees.left > 0, trees.left, index).astype(np.int64)
    is_short = (
        test.max(initial=0) >> form.SHORT_SHIFT
        == left.max(initial=0) >> (31 - form.SHORT_SHIFT)
        == 0
    )
    nodes = (
        (left << form.SHORT_SHIFT | test).astype(np.int32)
        if is_short
        else left << form.LONG_SHIFT | test
    )

    depth = np.maximum.reduceat(trees.depths, roots[:-1]).astype(np.int32)
    return Forest(
        roots, depth, _find_symmetric(trees, depth, index, test), nodes, trees.value,
        source[feature], is_nonzero[feature].astype(np.uint8), cuts,
        _pack_sets([each for each in derived if isinstance(each, Subset)]),
    )  # fmt: skip


def _find_symmetric(
    trees: Trees, depth: np.ndarray, index: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Flag the trees that are complete and have one test for each level: uint8 (trees,).

    In a complete tree that is numbered level by level, node i's left child is 2i + 1.
    """
    is_first_of_level = index & (index + 1) == 0
    is_like_the_last = is_first_of_level | (test == np.roll(test, 1))
    is_regular = (trees.left == 2 * index + 1) & is_like_the_last & ~form.tests_a_set(test)
    is_complete = trees.sizes == (2 << np.minimum(depth, form.MOST_SYMMETRIC_DEPTH)) - 1
    are_regular = np.logical_and.reduceat(is_regular | (trees.left == 0), trees.roots[:-1])
    return (is_complete & (depth <= form.MOST_SYMMETRIC_DEPTH) & are_regular).astype(np.uint8)


def _gather_cuts(features: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Group the splits' distinct thresholds into columns of cuts that a byte can index.

    Returns each such column's feature and cuts, then each split's column and boundary.
    """
    bits = (thresholds + 0).view(np.int32)  # -0 is 0
    keys = (features.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
    _, first, cut = np.unique(keys, return_index=True, return_inverse=True)
    feature = features[first]
    boundary = (np.arange(len(first)) - np.searchsorted(feature, feature)) % form.MOST_CUTS
    column = np.cumsum(boundary == 0) - 1
    cuts = np.full((column.max(initial=0) + 1, N_BINS), np.nan, np.float32)
    cuts[column, boundary] = thresholds[first]
    return np.resize(feature[boundary == 0], len(cuts)), cuts, column[cut], boundary[cut]


def _pack_sets(subsets: list[Subset]) -> Sets | None:
    if not subsets:
        return None
    start = np.cumsum([0, *(max(each.codes, default=0) // 32 + 1 for each in subsets)])
    places = np.concatenate(
        [
            32 * first + np.array(each.codes, int)
            for first, each in zip(start, subsets, strict=False)
        ]
    )
    bits = np.zeros(start[-1], np.uint32)
    np.bitwise_or.at(bits, places >> 5, (1 << (places & 31)).astype(np.uint32))
    return Sets(
        np.array([each.column for each in subsets], np.int32),
        start.astype(np.int32),
        bits.view(np.int32),
    )
