"""CatBoost's JSON model."""

import json
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from tritonboost.data.breaks import round_up
from tritonboost.data.categories import Label
from tritonboost.features.derived import Component, CountTable, Ctr, CtrFormula, OneHot
from tritonboost.features.dialect import Dialect
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.assembly import Assembly, Node, Test, describe_columns
from tritonboost.model.formats.fields import read_index, read_numbers, require
from tritonboost.model.formats.soundness import MAX_OUTPUTS, read_classes
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, EQUALS

_BINARY = "Logloss", "CrossEntropy", "Focal"
_LINKS = dict.fromkeys(
    [*_BINARY, "MultiLogloss", "MultiCrossEntropy", "MultiClassOneVsAll"],
    "sigmoid",
) | {"MultiClass": "softmax", "Poisson": "exponent", "Tweedie": "exponent"}
_COUNTERS = "Counter", "FeatureFreq"
_EMPTY_SLOT = str(2**64 - 1)


def read_catboost(content: bytes) -> Ensemble:
    """Import a CatBoost model from the bytes of its JSON file."""
    document = json.loads(content)
    features, about = _Features(document), document.get("model_info", {})
    symmetric, others = document.get("oblivious_trees") or [], document.get("trees") or []
    scale, bias = document.get("scale_and_bias", [1, []])
    bias = read_numbers(bias if isinstance(bias, list) else [bias], "bias", np.float64)
    n_outputs = _count_outputs(symmetric, others) or max(len(bias), 1)
    require(
        len(bias) in (0, 1, n_outputs) and n_outputs <= MAX_OUTPUTS,
        "the bias does not match the leaves",
    )

    assembly = Assembly(features.columns)
    for tree, outputs in zip(symmetric, _list_outputs(symmetric, n_outputs), strict=True):
        tests = [features.test(split) for split in tree["splits"] or []]
        values = read_numbers(tree["leaf_values"], "leaf_values", np.float64) * float(scale)
        require(len(values) == n_outputs << len(tests), "leaf_values has the wrong length")
        for output in outputs:
            own = values[output::n_outputs].tolist()
            assembly.add_tree(
                (len(tests), 0), partial(_symmetric_node, tests, own, tree.get("leaf_weights"))
            )
    for tree, outputs in zip(others, _list_outputs(others, n_outputs), strict=True):
        for output in outputs:
            assembly.add_tree(
                tree, partial(_nested_node, features, float(scale), output, n_outputs), id
            )

    # A sum of models has no parameters, and names its loss apart.
    named = about.get("params", {}).get("loss_function") or about.get("loss_function") or {}
    loss = (json.loads(named) if isinstance(named, str) else named).get("type", "RMSE")
    threshold = float(about.get("binclass_probability_threshold", 0.5))
    require(0 <= threshold <= 1, "the threshold for the probability is out of range")
    dialect = Dialect(
        hashes_labels=bool(features.codes),
        finishes_values=loss == "RMSEWithUncertainty",
        class_margin=float(logit(threshold).clip(-1e300, 1e300)) if n_outputs == 1 else 0.0,
    )
    classes = None
    if loss in (*_BINARY, "MultiClass"):
        classes = _read_labels(about.get("class_params") or {}, max(n_outputs, 2))
    return Ensemble(
        assembly.trees(), np.resize(bias, n_outputs), loss, _LINKS.get(loss, "identity"),
        features.columns, classes, features=assembly.features(features.codes, dialect),
    )  # fmt: skip


def _read_labels(about: Any, n_classes: int) -> np.ndarray:
    """The class of each output. The file also names classes that training never saw."""
    names, places = about.get("class_names") or [], about.get("class_to_label") or []
    if about.get("class_label_type") == "Float":
        names = list(map(float, names))
    if len(places) != n_classes:
        places = list(range(n_classes))
    return read_classes([names[int(each)] if names else int(each) for each in places])


def _count_outputs(symmetric: list[Any], others: list[Any]) -> int:
    if symmetric:
        return len(symmetric[0]["leaf_values"]) >> len(symmetric[0]["splits"] or [])
    node = others[0] if others else {"value": []}
    while "value" not in node:
        node = node["left"]
    return np.size(node["value"])


def _list_outputs(trees: list[Any], n_outputs: int) -> list[range]:
    """The outputs that each tree adds to: all, except in our exports, where trees take turns."""
    turns = [index % n_outputs for index in range(len(trees))]
    take_turns = len(trees) % n_outputs == 0 and all(
        _adds_only_to(tree, turn, n_outputs) for tree, turn in zip(trees, turns, strict=True)
    )
    return [range(turn, turn + 1) if take_turns else range(n_outputs) for turn in turns]


def _adds_only_to(node: Any, output: int, n_outputs: int) -> bool:
    if "left" in node:
        return all(_adds_only_to(node[side], output, n_outputs) for side in ("left", "right"))
    values = np.ravel(node["value"] if "value" in node else node["leaf_values"])
    return np.count_nonzero(values) == np.count_nonzero(values[output::n_outputs])


def _symmetric_node(
    tests: list[Test], values: list[float], weights: Any, place: tuple[int, int]
) -> Node:
    """Describe the node at `place`, which is (levels below it, index within its level).

    CatBoost's last split is the highest bit of a leaf's index, and so our root.
    """
    n_levels_below, index = place
    if n_levels_below == 0:
        return Node(value=values[index], cover=float(weights[index]) if weights else None)
    return Node(
        tests[n_levels_below - 1],
        ((n_levels_below - 1, 2 * index), (n_levels_below - 1, 2 * index + 1)),
    )


def _nested_node(
    features: "_Features", scale: float, output: int, n_outputs: int, node: Any
) -> Node:
    if "value" not in node:
        return Node(features.test(node["split"]), (node["left"], node["right"]))
    values = node["value"] if isinstance(node["value"], list) else [node["value"]]
    require(len(values) == n_outputs, "a leaf has the wrong length")
    return Node(value=float(values[output]) * scale, cover=float(node.get("weight", 0)))


class _Features:
    """The file's features. A split's index counts through all their tests, end to end."""

    def __init__(self, document: Any) -> None:
        info, self._counts = document["features_info"], document.get("ctr_data") or {}
        is_plain = not (info.get("text_features") or info.get("embedding_features"))
        require(is_plain, "text and embedding features are not supported")
        self._floats = info.get("float_features") or []
        self._categories = info.get("categorical_features") or []
        names = {
            each["flat_feature_index"]: each.get("feature_id")
            for each in self._floats + self._categories
        }
        count = len(self._floats) + len(self._categories)
        require(set(names) == set(range(count)), "a feature's number is out of range")
        listed = [names[column] for column in range(count)]

        # Only a file saved with a pool names labels. Plots use them; predictions hash their own.
        hashes: dict[Label, int] = {
            each["value"]: _signed(each["hash"]) for each in info.get("cat_features_hash") or []
        }
        require(all(isinstance(label, str) for label in hashes), "a category is not text")
        self.codes = {_column(each): hashes for each in self._categories}
        self.columns = describe_columns(count, listed if all(listed) else None, self.codes)
        self._tables: dict[tuple[str, Any], CountTable] = {}
        self._tests = [
            self._float_test(each, border)
            for each in self._floats
            for border in each.get("borders") or []
        ]
        for each in self._categories:
            self._tests += [
                Test(OneHot(_column(each), _signed(value)), 0.5, 0)
                for value in each.get("values") or []
            ]
        for each in info.get("ctrs") or []:
            statistic = self._read_statistic(each)
            thresholds = round_up(np.array(list(map(float, each["borders"]))), strictly=True)
            self._tests += [Test(statistic, threshold, 0) for threshold in thresholds.tolist()]

    def test(self, split: Any) -> Test:
        """The test that a split's record refers to."""
        return self._tests[read_index(split["split_index"], "split_index", len(self._tests))]

    def _float_test(self, feature: Any, border: Any) -> Test:
        is_true = feature.get("has_nans") and feature.get("nan_value_treatment") == "AsTrue"
        threshold = round_up(np.array(border, np.float32), strictly=True).item()
        return Test(_column(feature), threshold, int(not is_true))

    def _read_component(self, element: Any) -> Component:
        if element["combination_element"] == "float_feature":
            feature = self._floats[
                read_index(element["float_feature_index"], "a feature's number", len(self._floats))
            ]
            _, threshold, default_left = self._float_test(feature, element["border"])
            require(threshold == threshold, "a threshold is NaN")
            return Component(AT_LEAST, _column(feature), default_left, threshold)
        column = _column(
            self._categories[
                read_index(
                    element["cat_feature_index"], "a feature's number", len(self._categories)
                )
            ]
        )
        if element["combination_element"] == "cat_feature_exact_value":
            return Component(EQUALS, column, _signed(element["value"]))
        return Component(CATEGORY, column)

    def _read_statistic(self, ctr: Any) -> Ctr:
        names = "prior_numerator", "prior_denomerator", "shift", "scale"
        numbers = read_numbers([ctr[name] for name in names], "a prior", np.float32).tolist()
        require(numbers[1] > 0, "a prior's strength is not positive")
        is_counter = ctr["ctr_type"] in _COUNTERS
        require(not (is_counter and numbers[0]), "a Counter with a prior is not supported")
        if (name := (ctr["identifier"], ctr["target_border_idx"])) not in self._tables:
            self._tables[name] = self._read_table(ctr)
        return Ctr(self._tables[name], CtrFormula(0, *numbers)._replace(is_whole=0))

    def _read_table(self, ctr: Any) -> CountTable:
        data, kind = self._counts[ctr["identifier"]], ctr["ctr_type"]
        flat = data["hash_map"]
        stride = read_index(data["hash_stride"], "hash_stride", len(flat) + 1, start=2)
        require(len(flat) % stride == 0, "hash_map has the wrong length")
        hashes, counts = flat[::stride], [each for index, each in enumerate(flat) if index % stride]
        is_used = np.array(hashes, object) != _EMPTY_SLOT
        hashes = np.array(list(map(int, hashes)), np.uint64).view(np.int64)[is_used]
        hashes, first = np.unique(hashes, return_index=True)
        known = "Borders", "Buckets", *_COUNTERS
        require(kind in known, f"statistics of type {kind!r} are not supported")
        counts = read_numbers(counts, "a count", np.int32).reshape(-1, stride - 1)[is_used][first]
        if kind in _COUNTERS:
            total, hits = np.full(len(counts), int(data["counter_denominator"])), counts[:, 0]
        else:
            border = read_index(ctr["target_border_idx"], "target_border_idx", stride - 1)
            hits = counts[:, border] if kind == "Buckets" else counts[:, border + 1 :].sum(axis=1)
            total = counts.sum(axis=1)
        table = np.stack([total, hits]).astype(np.int32)
        require(
            len(hashes) and table.min() >= 0 and ctr["elements"], "a table of counts is unsound"
        )
        return CountTable.of(tuple(map(self._read_component, ctr["elements"])), hashes, table)


def _column(feature: Any) -> int:
    return read_index(feature["flat_feature_index"], "a feature's number", 2**31)


def _signed(value: Any) -> int:
    return (read_index(value, "a hash", 2**32, start=-(2**31)) + 2**31) % 2**32 - 2**31
