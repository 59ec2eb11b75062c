"""Checks of any model that was read, needed because compiled code trusts its indices."""

from typing import Any

import numpy as np

from tritonboost.data.columns import CATEGORY, EMBEDDING, KINDS, NUMBER, TEXT, Columns
from tritonboost.features.derived import Nonzero, Subset
from tritonboost.model.ensemble import LINKS, Ensemble
from tritonboost.model.formats.fields import are_distinct, read_index, require
from tritonboost.model.trees import Trees
from tritonboost_kernels.records import MAX_FEATURES
from tritonboost_kernels.survival.aft.reference import DISTRIBUTIONS

MAX_OUTPUTS = 1 << 16
MAX_CODE = 1 << 24  # in a set; float32 holds no more exactly
_MOST_SET_BITS = 1 << 31


def check_columns(columns: Columns) -> Columns:
    """Return `columns`, or raise if its names, kinds or units do not match its count."""
    count = read_index(columns.count, "n_features", MAX_FEATURES + 1, start=1)
    if columns.names is not None:
        require(
            are_distinct(list(columns.names), count, {str}), "feature_names do not match n_features"
        )
    if columns.kinds is not None:
        fits = len(columns.kinds) == count and set(columns.kinds) <= set(KINDS)
        require(fits, "feature_kinds do not match n_features")
    if columns.units is not None:
        fits = len(columns.units) == count and set(map(type, columns.units)) == {str}
        require(fits, "units do not match n_features")
    return columns


def read_classes(labels: Any) -> np.ndarray:
    """Turn a list of distinct class labels of one type into an array, or raise."""
    fits = are_distinct(labels, len(labels), {str, int, float, bool}) and all(
        each == each for each in labels
    )
    require(fits, "the classes are not distinct labels of one type")
    return np.array(labels)


def read_aft_noise(distribution: Any, scale: Any) -> tuple[str, float]:
    """The distribution and the scale of an AFT model, checked."""
    require(distribution in DISTRIBUTIONS, f"the distribution {distribution!r} is unknown")
    require(type(scale) in (int, float) and 0 < scale < np.inf, "the noise's scale is not positive")
    return distribution, float(scale)


def check_ensemble(ensemble: Ensemble) -> Ensemble:
    """Return the model, or raise if its outputs, trees or derived features are inconsistent."""
    link, n_outputs, trees = ensemble.link, len(ensemble.bias), ensemble.trees
    check_columns(ensemble.columns)
    require(isinstance(ensemble.objective, str), "the objective is not a name")
    require(link in LINKS, f"the link {link!r} is unknown")
    fits_link = (2 if link == "softmax" else 1) <= n_outputs <= MAX_OUTPUTS
    require(fits_link, f"the link {link!r} cannot have {n_outputs} outputs")
    require(np.isfinite(ensemble.bias).all(), "bias is not finite")
    require(len(ensemble.quantile_levels) in (0, n_outputs), "quantile_levels do not match bias")
    if ensemble.classes is not None:
        n_classes = {"softmax": n_outputs, "sigmoid": 2}.get(link)
        require(len(ensemble.classes) == n_classes, "the classes do not match the outputs")
    require(trees.value.shape[1:] in ((), (n_outputs,)), "the leaves do not match the outputs")
    require(
        len(trees.sizes) % ensemble.trees_per_round == 0, "the last round lacks some of its trees"
    )
    if ensemble.best_iteration is not None:
        read_index(ensemble.best_iteration, "best_iteration", ensemble.n_rounds)

    _check_trees(trees, ensemble.columns.count + len(ensemble.features.derived))
    is_direct = np.isin(
        trees.feature[trees.left > 0], ensemble.columns.of_kind(CATEGORY, TEXT, EMBEDDING)
    )
    require(not is_direct.any(), "a tree compares a column that holds no numbers")
    _check_tests(ensemble)
    return ensemble


def _check_trees(trees: Trees, n_features: int) -> None:
    # Children come after their parent, so there is no cycle, and each has just one parent.
    root, size = np.repeat(trees.roots[:-1], trees.sizes), np.repeat(trees.sizes, trees.sizes)
    index, is_split = np.arange(len(root)) - root, trees.left != 0
    in_range = (trees.left > index) & (trees.left < size - 1)
    require(trees.sizes.all() and in_range[is_split].all(), "a child's number is out of range")
    left = (root + trees.left)[is_split]
    n_parents = np.bincount(np.concatenate([left, left + 1]), minlength=len(root))
    require((n_parents == (index > 0)).all(), "the nodes do not form trees")
    is_feature = (trees.feature >= 0) & (trees.feature < n_features)
    require(is_feature.all(), "a feature's number is out of range")
    require((trees.default_left <= 1).all(), "default_left is neither 0 nor 1")
    require(not np.isnan(trees.threshold).any(), "a threshold is NaN")
    amounts = np.abs(trees.value), np.abs(trees.gain), np.abs(trees.cover)
    require(all(each.sum() < 1e300 for each in amounts), "a value, gain or cover is not finite")


def _check_tests(ensemble: Ensemble) -> None:
    numbers, n_bits = set(ensemble.columns.of_kind(NUMBER)), 0
    for each in ensemble.features.derived:
        if isinstance(each, Subset):
            require(
                each.column in numbers or each.column in ensemble.features.codes,
                "a set's column has no codes",
            )
            require(
                all(0 <= code < MAX_CODE for code in each.codes),
                "a category's code is out of range",
            )
            n_bits += max(each.codes, default=0) + 32
        elif isinstance(each, Nonzero):
            require(each.column in numbers, "a feature's number is out of range")
    require(n_bits < _MOST_SET_BITS, "the sets of categories would take over 256 MB")
    require(len(ensemble.features.derived) <= MAX_FEATURES, "there are too many derived columns")
