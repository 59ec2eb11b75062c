"""NumPy references for SHAP interaction values."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.shap.reference import POINTS, Paths, follow_paths
from tritonboost_kernels.records import Array


class Mixing(NamedTuple):
    """A sparse matrix from a row's sums to its values: each listed cell is a sum of terms."""

    cell: Array  # int64 (listed cells,): its column in the values
    first_term: Array  # int64 (listed cells + 1,)
    slot: Array  # int32 (terms,): the row of the sums that a term reads
    factor: Array  # float64 (terms,)


def add_shap_interactions(
    features: np.ndarray, forest: Forest, paths: Paths, slots: np.ndarray, sums: np.ndarray
) -> None:
    """Add every path's share of the interaction index of each pair of its players to `sums`.

    - `features`, `forest`, `paths`: as for `add_shap_values`.
    - `slots`: int32 (outputs * players, players). For the targets i and then j on a path,
      `slots[i, j % players]` is the pair's row in the sums.
    - `sums`: int64 (slots, rows), added to, in the fixed-point units of `paths.value`.
    """
    for chosen, steps, passes, first in follow_paths(features, forest, paths):
        target, share = paths.target[steps], paths.share[steps, None]
        is_last, points = target >= 0, paths.points[first : first + POINTS]
        products = [
            np.multiply.reduce(
                np.where(is_last[..., None], share * (1 - t) + passes * t, 1), 0, initial=weight
            )
            * paths.value[chosen, None]
            for t, weight in zip(points, paths.weights[first:], strict=False)
        ]
        for step in range(len(steps) - 1):
            later, if_passed, if_failed = slice(step + 1, None), 0.0, 0.0
            for t, product in zip(points, products, strict=True):
                passed, failed = (1 - share) / (share * (1 - t) + t), -1 / (1 - t)
                without = product * np.where(passes[step], passed[step], failed)
                if_passed += without * passed[later]
                if_failed += without * failed
            values = np.where(passes[later], if_passed, if_failed).astype(np.int64)
            is_pair = is_last[step] & is_last[later]
            slot = slots[target[step], target[later] % slots.shape[1]]
            np.add.at(sums, slot[is_pair], values[is_pair])


def mix_sums(sums: np.ndarray, mixing: Mixing, values: np.ndarray) -> None:
    """Write the listed cells of `values`, float32 or float64 (rows, cells). Others are left.

    A cell's terms are added in float64 and in order. `sums` is int64 (slots, rows).
    """
    counts = np.diff(mixing.first_term)
    totals = np.zeros((len(counts), len(values)))
    for place in range(counts.max()):
        cells = np.flatnonzero(counts > place)
        terms = mixing.first_term[cells] + place
        totals[cells] += sums[mixing.slot[terms]] * mixing.factor[terms, None]
    values[:, mixing.cell] = totals.T
