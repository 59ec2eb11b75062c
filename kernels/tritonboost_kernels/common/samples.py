"""Random tables, derivatives and trees, for the cases of every stage."""

from collections.abc import Sequence

import numpy as np

from tritonboost_kernels.cases import Size
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.common.routing.reference import encode_split
from tritonboost_kernels.records import (
    MISSING_BIN,
    Bins,
    GrownTrees,
    NodeLimits,
    RandomStream,
    Regularisation,
    TreeDraws,
    padded_width,
)

_SPECIAL_VALUES = np.array([np.nan, np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, 3e38], np.float32)


def make_features(size: Size, missing: bool = False) -> np.ndarray:
    """float32 (rows, features). With `missing`, a quarter are NaN, infinite or otherwise odd."""
    rng, shape = size.rng(), (size.rows, size.features)
    values = rng.standard_normal(shape, np.float32)
    if size.skew:
        values[rng.random(shape, np.float32) < size.skew] = 0
    if missing:
        is_odd = rng.random(shape, np.float32) < 0.25
        values[is_odd] = rng.choice(_SPECIAL_VALUES, is_odd.sum())
    return values


def make_bins(size: Size, missing: bool = False) -> Bins:
    """With `missing`, every second feature has few bins, and a fifth of all cells are missing."""
    rng, shape = size.rng(), (size.features, size.rows)
    n_cuts = np.resize(np.array([255, 7] if missing else [255], np.int32), size.features)
    by_column = rng.integers(0, 255, shape, np.uint8) % n_cuts[:, None].astype(np.uint8)
    for share, position in (size.skew, 0), (0.2 * missing, MISSING_BIN):
        if share:
            by_column[rng.random(shape, np.float32) < share] = position
    by_row = np.zeros((size.rows, padded_width(size.features)), np.uint8)
    by_row[:, : size.features] = by_column.T
    return Bins(by_row, by_column, n_cuts, np.full(size.features, missing, np.int32))


def give_own_columns(bins: Bins, trees: int) -> Bins:
    """Each tree gets whole groups of columns to itself, with the rows shifted by its number."""
    by_row = np.hstack([np.roll(bins.by_row, tree, axis=0) for tree in range(trees)])
    columns = np.arange(by_row.shape[1], dtype=np.int32).reshape(trees, -1)[:, : len(bins.n_cuts)]
    return bins._replace(by_row=by_row, by_column=by_row.T.copy(), columns=columns.copy())


def make_weights(size: Size) -> np.ndarray:
    """Positive float32 (rows,)."""
    return size.rng().uniform(0.5, 2, size.rows).astype(np.float32)


def make_offsets(size: Size, lengths: Sequence[int]) -> np.ndarray:
    """int32 (segments + 1,). The first has `size.skew` of the rows, and others take `lengths`."""
    in_turn = np.tile(lengths, size.rows // sum(lengths) + 1)
    stops = np.cumsum(np.insert(in_turn, 0, [int(size.skew * size.rows)] * (size.skew > 0)))
    return np.r_[0, stops[stops < size.rows], size.rows].astype(np.int32)


def make_derivatives(size: Size, trees: int = 1) -> np.ndarray:
    """float32 (trees, 2, rows): gradients of both signs, and positive hessians."""
    derivatives = size.rng().standard_normal((trees, 2, size.rows), np.float32)
    derivatives[:, 1] = np.abs(derivatives[:, 1]) + 0.1
    return derivatives


def find_maxima(derivatives: np.ndarray) -> np.ndarray:
    """int32 (trees, 2): the bits of the largest magnitudes, as `compute_gradients` gives them."""
    return np.abs(derivatives).max(axis=2).view(np.int32)


def make_stream(key: int = 1234, units: np.ndarray | None = None) -> RandomStream:
    """A source of randomness, some rounds into a fit."""
    return RandomStream(key, np.array([3], np.int32), units)


def make_units(size: Size, unit_rows: int) -> np.ndarray | None:
    """For a stream in which so many rows in a row share their draw. None if each has its own."""
    return np.arange(size.rows, dtype=np.int32) // unit_rows if unit_rows > 1 else None


def make_settings(trees: int, penalised: bool = False) -> Regularisation:
    """Regularisers in real units. Unless `penalised`, they forbid no split."""
    values = (1, 0.3, 2, 0.7, 0.01, 1e-6) if penalised else (1, 0, 0, np.inf, 0, 1e-6)
    return Regularisation(*(np.full(trees, value, np.float64) for value in values))


def make_directions(size: Size) -> np.ndarray:
    """int32 (features,): monotone constraints of all three kinds."""
    return np.resize(np.array([1, 0, -1], np.int32), size.features)


def empty_trees(*shape: int) -> GrownTrees:
    """All zeros. The last axis of `shape` is the capacity."""
    kinds = np.int32, np.int32, np.float32, np.float32, np.float64, np.float64
    per_tree = np.zeros((2, *shape[:-1]), np.int32)
    return GrownTrees(*per_tree, *(np.zeros(shape, kind) for kind in kinds))


def make_trees(size: Size, trees: int = 1) -> tuple[GrownTrees, NodeLimits]:
    """Trees of `size.nodes` leaves, in which node i has the children 2i + 1 and 2i + 2.

    Their splits and weights are random, and their pool has two nodes to spare.
    """
    rng, n_inner, shape = size.rng(), size.nodes - 1, (trees, 2 * size.nodes + 1)
    grown, inner = empty_trees(*shape), (trees, n_inner)
    depth = np.log2(np.arange(shape[1]) + 1).astype(np.int32)
    grown.n_nodes[:], grown.height[:] = 2 * n_inner + 1, depth[2 * n_inner]
    grown.left[:, :n_inner] = 2 * np.arange(n_inner) + 1
    grown.split[:, :n_inner] = encode_split(
        *(rng.integers(0, stop, inner) for stop in (size.features, 2, 256))
    )
    grown.threshold[:], grown.weight[:], grown.gain[:] = rng.normal(size=(3, *shape))
    grown.cover[:] = rng.uniform(1, 9, shape)
    for node in reversed(range(n_inner)):
        grown.cover[:, node] = grown.cover[:, 2 * node + 1 : 2 * node + 3].sum(axis=1)
    return grown, NodeLimits(np.tile(depth, (trees, 1)), np.tile([-1.5, 1.5], (*shape, 1)))


def make_leaves(size: Size, trees: int = 1) -> np.ndarray:
    """int32 (trees, rows): each row's leaf in `make_trees`, or -1 for a tenth, not sampled."""
    rng, shape = size.rng(), (trees, size.rows)
    leaves = rng.integers(size.nodes - 1, 2 * size.nodes - 1, shape, np.int32)
    leaves[rng.random(shape) < size.skew] = size.nodes - 1
    leaves[:, 9::10] = -1
    return leaves


def make_draws(n_trees: int, n_features: int) -> TreeDraws:
    """Trees that differ in every field. Only the first has all the rows and features."""
    tree = np.arange(n_trees, dtype=np.int32)
    counts = np.maximum((n_features - tree[:, None]) * np.array([10, 9, 7, 5]) // 10, 1)
    return TreeDraws(
        11 + tree, 21 + tree, 31 + tree, tree % 2, EVERY_ROW // (1 + tree), counts.astype(np.int32),
        2 + 9 * (tree != 1).astype(np.int32),
    )  # fmt: skip
