"""NumPy reference for path-dependent TreeSHAP values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.evaluate.reference import bin_block, goes_right
from tritonboost_kernels.records import Array

POINTS = 4  # of the quadrature that are taken at once
_CELLS_AT_ONCE = 1 << 18


class Paths(NamedTuple):
    """Every path from a root to a leaf, as *steps* laid end to end, with its quadrature.

    A step is one node's test. A *player* is a feature on the path, however often it is tested, and
    z is the share of the cover that its tests keep. The package's docstring gives the formula.
    """

    first_step: Array  # int64 (paths + 1,)
    value: Array  # float64 (paths,): the leaf's, in the units of the sums
    first_point: Array  # int32 (paths,): where its quadrature starts
    n_points: Array  # int32 (paths,), a multiple of `POINTS`
    # By step. A player's steps on a path lie together.
    node: Array  # as in the forest
    side: Array  # uint8: 1 if the path goes right
    target: Array  # int32: at a player's last step, its row in the sums; else -1
    share: Array  # float64: at a player's last step, its z
    points: Array  # float64: the Gauss-Legendre points t of all the quadratures
    weights: Array  # float64: their weights


def add_shap_values(features: np.ndarray, forest: Forest, paths: Paths, sums: np.ndarray) -> None:
    """Add every path's share of each row's SHAP values to `sums`.

    - `features`: float32 (rows, features), NaN where missing.
    - `forest`: gives the cuts and the sets that the paths' nodes test.
    - `paths`: each has at least one step.
    - `sums`: int64 (players, rows), added to, in the fixed-point units of `paths.value`.
      `paths.target` gives each player's index. Integers let the paths be taken in any order.
    """
    for chosen, steps, passes, first in follow_paths(features, forest, paths):
        _add_points(paths, chosen, steps, passes, first, sums)


def follow_paths(
    features: np.ndarray, forest: Forest, paths: Paths
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, int]]:
    """Yield batches of paths of equal length, once for every `POINTS` points of their quadrature.

    A batch is the paths' numbers, their steps (length, paths), whether each row has passed the
    player's tests so far (length, paths, rows), and the first of the points.
    """
    bins, lengths = bin_block(features, forest), np.diff(paths.first_step)
    kinds = lengths << 32 | paths.first_point
    for kind in np.unique(kinds):
        alike = np.flatnonzero(kinds == kind)
        length, step = (
            lengths[alike[0]],
            max(_CELLS_AT_ONCE // len(features) // lengths[alike[0]], 1),
        )
        for first in range(0, len(alike), step):
            chosen = alike[first : first + step]
            steps = paths.first_step[chosen] + np.arange(length)[:, None]
            passes = (
                goes_right(paths.node[steps, None], features, bins, forest.sets)
                == paths.side[steps, None]
            )
            for index in range(1, length):
                passes[index] &= passes[index - 1] | (paths.target[steps[index - 1], None] >= 0)
            for point in range(0, paths.n_points[alike[0]], POINTS):
                yield chosen, steps, passes, paths.first_point[alike[0]] + point


def _add_points(
    paths: Paths,
    chosen: np.ndarray,
    steps: np.ndarray,
    passes: np.ndarray,
    first: int,
    sums: np.ndarray,
) -> None:
    """Add `POINTS` terms of the quadrature, for a batch of `follow_paths`."""
    target, share = paths.target[steps], paths.share[steps, None]
    is_last, if_passed, if_failed = target >= 0, 0.0, 0.0
    for t, weight in zip(paths.points[first : first + POINTS], paths.weights[first:], strict=False):
        factors = np.where(is_last[..., None], share * (1 - t) + passes * t, 1)
        product = np.multiply.reduce(factors, axis=0, initial=weight) * paths.value[chosen, None]
        if_passed += product * (1 / (share * (1 - t) + t))
        if_failed += product * (1 / (1 - t))
    values = np.where(passes, if_passed * (1 - share), -if_failed).astype(np.int64)
    np.add.at(sums, target[is_last], values[is_last])
