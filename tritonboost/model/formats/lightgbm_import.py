"""LightGBM's text model."""

import json
import re
from dataclasses import replace

import numpy as np

from tritonboost.data.breaks import NUMBERS, Breaks, round_up
from tritonboost.data.categories import Label
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.features.derived import Derived, Masked, Nonzero, Subset
from tritonboost.features.dialect import Dialect
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.assembly import (
    Assembly,
    Node,
    Test,
    code_in_order,
    describe_columns,
    spell_labels,
)
from tritonboost.model.formats.fields import read_index, require
from tritonboost.model.formats.soundness import MAX_OUTPUTS
from tritonboost_kernels.prediction.evaluate.forest import ZERO

_LINKS = {
    "identity": [
        "regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank",
        "rank_xendcg", "custom",
    ],
    "sigmoid": ["binary", "cross_entropy", "multiclassova"],
    "softmax": ["multiclass"],
    "exponent": ["poisson", "gamma", "tweedie"],
}  # fmt: skip
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NO_MISSING, _ZERO_IS_MISSING = 0, 1
# The least value that LightGBM takes for zero, and the least above those.
_ZERO_ENDS = np.array([-float(np.float32(ZERO)), np.nextafter(float(np.float32(ZERO)), 1)])


def read_lightgbm(content: bytes) -> Ensemble:
    """Import a LightGBM model from the bytes of its text file."""
    body, is_whole, tail = content.decode().replace("\r\n", "\n").partition("\nend of trees")
    require(body.startswith("tree\n"), "it is not a LightGBM text model")
    require(is_whole, "it is cut short")
    header, *blocks = map(_read_fields, re.split(r"\nTree=\d+\n", body))
    objective, *options = header.get("objective", "custom").split()
    link = next((link for link, names in _LINKS.items() if objective in names), "")
    require(link, f"the objective {objective!r} is not supported")
    n_outputs = read_index(
        int(header["num_tree_per_iteration"]), "the number of outputs", MAX_OUTPUTS, 1
    )

    # Our links have no settings, so these two factors go into the leaves.
    slopes = [float(each.partition(":")[2]) for each in options if each.startswith("sigmoid:")]
    scale = (slopes or [1])[0] / (
        max(len(blocks) // n_outputs, 1) if "average_output" in header else 1
    )
    count, names = int(header["max_feature_idx"]) + 1, header["feature_names"].split(" ")
    is_unnamed = names == [f"Column_{index}" for index in range(len(names))]
    lists = json.loads(tail.partition("\npandas_categorical:")[2].strip() or "null") or []
    dialect = Dialect(labels=tuple(map(spell_labels, lists)), goes_by_turn=bool(lists))
    codes = _place_categories(dialect.labels, header, tail)
    columns = describe_columns(count, None if is_unnamed else names, codes)
    assembly = Assembly(replace(columns, breaks=_list_breaks(blocks, columns) or None))
    for block in blocks:
        _add_tree(assembly, block, scale)
    classes = np.arange(max(n_outputs, 2)) if objective in ("binary", "multiclass") else None
    return Ensemble(
        assembly.trees(), np.zeros(n_outputs), objective, "square" if "sqrt" in options else link,
        assembly.columns, classes, features=assembly.features(codes, dialect),
    )  # fmt: skip


def _read_fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _place_categories(
    lists: tuple[tuple[Label, ...], ...], header: dict[str, str], tail: str
) -> dict[int, dict[Label, int]]:
    """Match the file's lists of categories to columns, and return each column's codes.

    The file lists a frame's categories in order, but not which columns they belong to. Usually
    those are the columns that were split by sets. If the lists do not fit them, as with ordered
    categories, all columns count as numbers. Either way, the categorical columns of a frame that is
    given for prediction override this guess.
    """
    infos = header["feature_infos"].split(" ")
    columns = [column for column, info in enumerate(infos) if info[:1] not in "[n"]
    declared = re.search(r"\n\[categorical_feature: ([\d,]+)\]", tail)
    if len(columns) != len(lists) and declared:  # a constant column shows no kind there
        columns = sorted(map(int, declared[1].split(",")))
    fits = len(columns) == len(lists) and all(
        int(code) < len(labels)
        for column, labels in zip(columns, lists, strict=True)
        for code in re.findall(r"-?\d+", infos[column])
    )
    return dict(zip(columns, map(code_in_order, lists), strict=True)) if fits else {}


def _list_breaks(blocks: list[dict[str, str]], columns: Columns) -> dict[int, Breaks]:
    """Make breaks of the thresholds, so that ranks reproduce LightGBM's float64 comparisons.

    A column that is tested against sets gets none, since those tests need the values themselves.
    """
    features, kinds, thresholds = (
        np.array([each for block in blocks for each in block.get(name, "").split()], np.float64)
        for name in ("split_feature", "decision_type", "threshold")
    )
    require(len(features) == len(kinds) == len(thresholds), "a tree's lists differ in length")
    require(not np.isnan(thresholds).any(), "a threshold is NaN")
    bits = kinds.astype(np.int64)
    is_plain = bits & _IS_CATEGORICAL == 0
    masked = set(features[bits >> 2 & 3 == _ZERO_IS_MISSING].tolist())
    ranked = set(features[is_plain].tolist()) - set(features[~is_plain].tolist())
    above, order = np.nextafter(thresholds, np.inf), np.argsort(features)
    features, above, breaks = features[order], above[order], {}
    for column in (each for each in columns.of_kind(NUMBER) if each in ranked):
        own = np.unique(above[slice(*np.searchsorted(features, [column, column + 1]))])
        own = np.union1d(own, _ZERO_ENDS) if column in masked else own
        breaks[column] = Breaks(NUMBERS, own, np.zeros(len(own), bool))
    return breaks


def _convert_threshold(threshold: float, breaks: Breaks | None) -> float:
    """Turn the greatest value that goes left into the least rank or float32 that goes right."""
    if breaks is None or threshold == np.inf:
        return round_up(np.array(threshold), strictly=True).item()
    return float(np.searchsorted(breaks.values, threshold, "right") + 1)


def _without_zeros(column: int, breaks: Breaks | None) -> Derived:
    """The column with its zeros as missing values."""
    return Nonzero(column) if breaks is None else Masked(column, *breaks.rank(_ZERO_ENDS).tolist())


def _add_tree(assembly: Assembly, fields: dict[str, str], scale: float) -> None:
    require(fields.get("is_linear", "0") == "0", "linear trees are not supported")

    def numbers(name: str, kind: type = int) -> list:
        return list(map(kind, fields.get(name, "").split()))

    columns, kinds, lefts, rights = map(
        numbers, ("split_feature", "decision_type", "left_child", "right_child")
    )
    thresholds, gains, values = (
        numbers(name, float) for name in ("threshold", "split_gain", "leaf_value")
    )
    counts, bounds = numbers("leaf_count", float) or [0] * len(values), numbers("cat_boundaries")
    words, unused = numbers("cat_threshold"), set(range(len(bounds) - 1))
    require(bounds == sorted(bounds), "cat_boundaries are out of order")

    def describe(node: int) -> Node:
        if node < 0:
            return Node(value=values[~node] * scale, cover=counts[~node])
        column = read_index(columns[node], "a feature's number", assembly.columns.count)
        children, missing = (lefts[node], rights[node]), kinds[node] >> 2 & 3
        if kinds[node] & _IS_CATEGORICAL:
            require((index := int(thresholds[node])) in unused, "a set's number is out of range")
            unused.remove(index)
            bits = np.array(words[bounds[index] : bounds[index + 1]], "<u4").view(np.uint8)
            codes = tuple(np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist())
            return Node(Test(Subset(column, codes), 0.5, 1), children[::-1], gain=gains[node])
        goes_left = thresholds[node] >= 0 if missing == _NO_MISSING else kinds[node] & _DEFAULT_LEFT
        breaks = (assembly.columns.breaks or {}).get(column)
        feature = _without_zeros(column, breaks) if missing == _ZERO_IS_MISSING else column
        threshold = _convert_threshold(thresholds[node], breaks)
        return Node(Test(feature, threshold, int(bool(goes_left))), children, gain=gains[node])

    assembly.add_tree(0 if int(fields["num_leaves"]) > 1 else -1, describe)
