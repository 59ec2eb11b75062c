"""XGBoost's model, as JSON or UBJSON."""

import json
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from tritonboost.features.derived import Subset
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
from tritonboost.model.formats.fields import read_index, read_numbers, require
from tritonboost.model.formats.soundness import MAX_OUTPUTS, read_aft_noise
from tritonboost.model.formats.ubjson import is_ubjson, read_ubjson
from tritonboost.model.trees import Trees

_LINKS = {
    "identity": [
        "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror",
        "reg:absoluteerror", "reg:quantileerror", "binary:logitraw", "rank:ndcg", "rank:map",
        "rank:pairwise",
    ],
    "sigmoid": ["binary:logistic", "reg:logistic"],
    "softmax": ["multi:softprob", "multi:softmax"],
    "exponent": ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"],
}  # fmt: skip
_UNSIGNED_BITS = {12: 16, 14: 32, 16: 64}  # by the type of categories; UBJSON stores them signed


def read_xgboost(content: bytes) -> Ensemble:
    """Import an XGBoost model from the bytes of its JSON or UBJSON file."""
    document = read_ubjson(content) if is_ubjson(content) else json.loads(content)
    learner, is_recent = document["learner"], document["version"] >= [3, 4]
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    require(
        booster["name"] in ("gbtree", "dart"), f"the booster {booster['name']!r} is not supported"
    )
    link = next((link for link, names in _LINKS.items() if objective in names), "")
    require(link, f"the objective {objective!r} is not supported")
    shape, model = learner["learner_model_param"], booster.get("gbtree", booster)["model"]
    n_outputs = max(int(shape["num_class"]), int(shape.get("num_target", 1)), 1)
    read_index(n_outputs, "the number of outputs", MAX_OUTPUTS + 1)

    encodings = enumerate(model.get("cats", {}).get("enc", []))
    labels = {
        column: spell_labels(_read_labels(each, is_recent))
        for column, each in encodings
        if each["values"]
    }
    codes = {column: code_in_order(own) for column, own in labels.items()}
    assembly = Assembly(
        describe_columns(int(shape["num_feature"]), learner.get("feature_names"), codes)
    )
    widths = {max(int(each["tree_param"].get("size_leaf_vector", 1)), 1) for each in model["trees"]}
    require(widths <= {1} or widths == {n_outputs}, "the trees' leaves do not match the outputs")
    # A forest's parallel trees become rounds of their own.
    by_output: list[list[Any]] = [[] for _ in range(n_outputs // max(widths, default=1))]
    require(len(model["trees"]) == len(model["tree_info"]), "tree_info has the wrong length")
    # DART weighs its trees. Version 3.4 moved the weights from beside the model into it.
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * len(model["trees"])
    weights = read_numbers(weights, "weight_drop", np.float32).tolist()
    require(len(weights) == len(model["trees"]), "weight_drop has the wrong length")
    for tree, output, weight in zip(model["trees"], model["tree_info"], weights, strict=True):
        by_output[read_index(output, "a tree's output", len(by_output))].append((tree, weight))
    require(len(set(map(len, by_output))) == 1, "the last round lacks some of its trees")
    if widths <= {1}:
        for tree, weight in chain.from_iterable(zip(*by_output, strict=True)):
            _add_tree(assembly, tree, weight)
        trees = assembly.trees()
    else:
        trees = _assemble_vector_trees(assembly, by_output[0], n_outputs)

    best = learner.get("attributes", {}).get("best_iteration")
    n_parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    n_classes = n_outputs if link == "softmax" else 2 * (objective == "binary:logistic")
    dialect = Dialect(absent_is_missing=True, labels=tuple(labels.values()))
    sorts_values = is_recent and objective == "reg:quantileerror" and n_outputs > 1
    return Ensemble(
        trees, _read_bias(shape["base_score"], link, n_outputs), objective, link,
        assembly.columns, np.arange(n_classes) if n_classes else None,
        best_iteration=None if best is None else (int(best) + 1) * n_parallel - 1,
        features=assembly.features(codes, dialect),
        quantile_levels=_read_levels(learner["objective"]) if sorts_values else (),
        aft_noise=_read_noise(learner["objective"]) if objective == "survival:aft" else None,
    )  # fmt: skip


def _read_bias(base_score: str, link: str, n_outputs: int) -> np.ndarray:
    scores = np.array(base_score.strip("[]").split(","), np.float32).astype(np.float64)
    require(len(scores) in (1, n_outputs), "base_score has the wrong length")
    if link == "sigmoid":
        scores = np.log(scores / (1 - scores))
    return np.resize(np.log(scores) if link == "exponent" else scores, n_outputs)


def _read_noise(objective: Any) -> tuple[str, float]:
    record = objective["aft_loss_param"]
    scale = float(record["aft_loss_distribution_scale"])
    return read_aft_noise(record["aft_loss_distribution"], scale)


def _read_levels(objective: Any) -> tuple[float, ...]:
    """The quantile levels, sorted, since XGBoost sorts a row's values whatever their order."""
    listed = objective["quantile_loss_param"]["quantile_alpha"]
    levels = np.array(listed.strip("[]()").split(","), np.float64)
    require(np.isfinite(levels).all(), "quantile_alpha is not finite")
    return tuple(np.sort(levels).tolist())


def _read_labels(encoding: Any, is_recent: bool) -> list[Any]:
    if "offsets" not in encoding:
        bits = _UNSIGNED_BITS.get(encoding.get("type"))
        return [each % 2**bits if bits else each for each in encoding["values"]]
    text = bytes(value & 255 for value in encoding["values"])
    require(
        is_recent or text.isascii(),
        "before version 3.4, XGBoost cuts short the categories that are not ASCII; upgrade it, or "
        "train on codes",
    )
    offsets = read_numbers(encoding["offsets"], "offsets", np.int64)
    require((np.diff(offsets) >= 0).all(), "the categories' offsets are out of order")
    return [text[start:stop].decode() for start, stop in pairwise(offsets)]


def _assemble_vector_trees(assembly: Assembly, weighted: list[Any], n_outputs: int) -> Trees:
    """All (tree, weight). In the assembly a leaf's value is its row in a table of the vectors."""
    tables, n_rows = [np.zeros((1, n_outputs))], 1  # the first row serves the inner nodes
    for tree, weight in weighted:
        n_nodes, is_recent = len(tree["left_children"]), "leaf_weights" in tree
        name = "leaf_weights" if is_recent else "base_weights"
        table = read_numbers(list(tree[name]), name, np.float32).astype(np.float64)
        require(len(table) % n_outputs == 0, f"{name} has the wrong length")
        tables.append(table.reshape(-1, n_outputs) * weight)
        places = tree["right_children"] if is_recent else range(n_nodes)
        rows = [
            n_rows + read_index(place, "a leaf's number", len(tables[-1])) if left == -1 else 0
            for left, place in zip(tree["left_children"], places, strict=True)
        ]
        # Before version 3.2 such trees kept no gains or covers.
        _add_tree(
            assembly, {"loss_changes": [0] * n_nodes, "sum_hessian": [0] * n_nodes} | tree, 1, rows
        )
        n_rows += len(tables[-1])
    trees = assembly.trees()
    return replace(trees, value=np.concatenate(tables)[trees.value.astype(np.intp)])


def _add_tree(assembly: Assembly, tree: Any, weight: float, rows: list[int] | None = None) -> None:
    lefts = tree["left_children"]
    rights = tree["right_children"]
    conditions = tree["split_conditions"]
    listed = (tree.get(f"categories_{name}", []) for name in ("nodes", "segments", "sizes"))
    spans = {node: slice(start, start + size) for node, start, size in zip(*listed, strict=True)}
    n_listed = sum(span.stop - span.start for span in spans.values() if span.stop > span.start)
    require(n_listed <= len(tree.get("categories", [])), "the sets of categories overlap")

    def describe(node: int) -> Node:
        cover = float(tree["sum_hessian"][read_index(node, "a child's number", len(lefts))])
        if lefts[node] == -1:
            value = float(np.float32(conditions[node])) * weight if rows is None else rows[node]
            return Node(value=value, cover=cover)
        column, default_left = tree["split_indices"][node], int(bool(tree["default_left"][node]))
        if "split_type" in tree and tree["split_type"][node]:
            codes = read_numbers(tree["categories"][spans[node]], "categories", np.int32)
            column = read_index(column, "a feature's number", assembly.columns.count)
            test = Test(Subset(column, tuple(codes.tolist())), 0.5, default_left)
        else:
            test = Test(column, float(conditions[node]), default_left)
        return Node(
            test, (lefts[node], rights[node]), 0.0, float(tree["loss_changes"][node]), cover
        )

    assembly.add_tree(0, describe)
