"""Packs a model's trees for the prediction ops. `evaluate.forest` describes the layout."""

import numpy as np

from tritonboost.features.derived import Derived, Features, Nonzero, Subset
from tritonboost.model.trees import Trees
from tritonboost_kernels.prediction.evaluate.forest import MOST_CUTS, Forest, Sets
from tritonboost_kernels.prediction.evaluate.packing import (
    LEAF_TEST,
    encode_tests,
    find_symmetric,
    gather_cuts,
    pack_nodes,
)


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
    splits = np.flatnonzero(trees.left > 0)  # numbers select faster than a mask
    tests_set = is_set[trees.feature[splits]]
    of_set, of_cut = splits[tests_set], splits[~tests_set]
    feature, cuts, column, cut = gather_cuts(trees.feature[of_cut], trees.threshold[of_cut])

    test = np.full(len(trees.left), LEAF_TEST)
    test[of_cut] = encode_tests(column, cut, trees.default_left[of_cut])
    number = (np.cumsum(is_set) - 1)[trees.feature[of_set]]
    test[of_set] = encode_tests(number, MOST_CUTS, trees.default_left[of_set])
    roots = trees.roots
    nodes = trees.left, np.arange(roots[-1]) - np.repeat(roots[:-1], trees.sizes), test
    depth = np.maximum.reduceat(trees.depths, roots[:-1]).astype(np.int32)
    return Forest(
        roots, depth, find_symmetric(roots, depth, *nodes), pack_nodes(*nodes),
        trees.value.ravel(), source[feature], is_nonzero[feature].astype(np.uint8), cuts,
        _pack_sets([each for each in derived if isinstance(each, Subset)]),
    )  # fmt: skip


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
