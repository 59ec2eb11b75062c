"""The model file, which `docs/model-file.md` describes."""

import json
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from tritonboost.data.breaks import UNITS, Breaks
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.features.derived import Features
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.fields import (
    read_index,
    read_numbers,
    require,
    spell_threshold,
    to_json,
)
from tritonboost.model.formats.native_features import describe_features, read_features
from tritonboost.model.formats.soundness import check_columns, read_aft_noise, read_classes
from tritonboost.model.trees import NODE_FIELDS, Trees

FORMAT = "tritonboost"
FORMAT_VERSION = 2  # each version only adds to the one before


def write_native(ensemble: Ensemble) -> bytes:
    """The bytes of the model's file, in the current format version."""
    columns = {name: getattr(ensemble.trees, name).tolist() for name in NODE_FIELDS}
    columns["threshold"] = list(map(spell_threshold, columns["threshold"]))
    if ensemble.trees.has_vector_leaves:
        pairs = zip(columns["left"], columns["value"], strict=True)
        columns["value"] = [[] if left else values for left, values in pairs]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "objective": ensemble.objective,
        "link": ensemble.link,
        "n_features": ensemble.columns.count,
        "feature_names": ensemble.columns.names,
        "classes": None if ensemble.classes is None else ensemble.classes.tolist(),
        "best_iteration": ensemble.best_iteration,
        "best_score": ensemble.best_score,
        "bias": ensemble.bias.tolist(),
        "trees": [
            {name: column[start:stop] for name, column in columns.items()}
            for start, stop in pairwise(ensemble.trees.roots)
        ],
    }
    if ensemble.quantile_levels:
        document["quantile_levels"] = ensemble.quantile_levels
    if ensemble.aft_noise:
        document["aft_noise"] = ensemble.aft_noise
    if ensemble.columns.units:
        document["units"] = ensemble.columns.units
    if ensemble.columns.breaks:
        document["breaks"] = [_describe_breaks(*each) for each in ensemble.columns.breaks.items()]
    if (
        ensemble.columns.kinds is not None
        or ensemble.features.derived
        or any(ensemble.features.dialect)
    ):
        document["feature_kinds"] = ensemble.columns.kinds
        document |= describe_features(ensemble.features)
    return to_json(document)


def read_native(content: bytes) -> Ensemble:
    """Parse a model file of any format version so far. `check_ensemble` checks its structure."""
    document = json.loads(content)
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    require(is_ours, "it is not a TritonBoost model; for another library's, give its format")
    require(
        document["format_version"] in range(1, FORMAT_VERSION + 1),
        f"it has format version {document['format_version']!r}, and this release reads up to "
        f"version {FORMAT_VERSION}; upgrade TritonBoost",
    )
    link, score = document["link"], document["best_score"]
    levels = document.get("quantile_levels", [])
    listed = (document["feature_names"], document.get("feature_kinds"), document.get("units"))
    names, kinds, units = (None if each is None else tuple(each) for each in listed)
    columns = check_columns(Columns(document["n_features"], names, kinds, units=units))
    if "breaks" in document:
        breaks = dict(_read_breaks(each, columns) for each in document["breaks"])
        columns = replace(columns, breaks=breaks or None)
    return Ensemble(
        trees=_read_trees(document["trees"]),
        bias=read_numbers(document["bias"], "bias", np.float64),
        objective=document["objective"],
        link=link,
        columns=columns,
        classes=None if document["classes"] is None else read_classes(document["classes"]),
        best_iteration=document["best_iteration"],
        best_score=None
        if score is None
        else read_numbers([score], "best_score", np.float64).item(),
        features=read_features(document, columns) if "feature_kinds" in document else Features(),
        quantile_levels=tuple(read_numbers(levels, "quantile_levels", np.float64).tolist()),
        aft_noise=read_aft_noise(*document["aft_noise"]) if "aft_noise" in document else None,
    )


def _describe_breaks(column: int, breaks: Breaks) -> dict[str, Any]:
    values = list(map(spell_threshold, breaks.values.tolist()))
    is_blurred = bool(breaks.is_blurred.any())
    return {"column": column, "unit": breaks.unit, "values": values, "is_blurred": is_blurred}


def _read_breaks(record: Any, columns: Columns) -> tuple[int, Breaks]:
    column = read_index(record["column"], "a column's number", columns.count)
    listed = record["values"]
    require(columns.kinds is None or columns.kinds[column] == NUMBER, "breaks are not of numbers")
    require(record["unit"] in UNITS, f"the unit {record['unit']!r} is unknown")
    kind: type[np.generic] = np.float64
    if set(map(type, listed)) <= {int}:
        kind = np.uint64 if max(listed, default=0) >= 2**63 else np.int64
    values = read_numbers(listed, "threshold", kind)
    require((values[:-1] < values[1:]).all(), "breaks are out of order")
    return column, Breaks(record["unit"], values, np.full(len(values), bool(record["is_blurred"])))


def _read_trees(records: Any) -> Trees:
    is_list = isinstance(records, list) and all(isinstance(tree, dict) for tree in records)
    require(is_list, "the trees are not a list of objects")
    sizes = [len(tree["left"]) for tree in records]
    columns: dict[str, np.ndarray] = {}
    for name, dtype in NODE_FIELDS.items():
        require([len(tree[name]) for tree in records] == sizes, f"{name} has the wrong length")
        values = [value for tree in records for value in tree[name]]
        if name == "value" and values and isinstance(values[0], list):
            columns[name] = _read_vectors(values, columns["left"] == 0)
        else:
            columns[name] = read_numbers(values, name, dtype)
    return Trees(np.array(sizes, np.int64), **columns)


def _read_vectors(values: list[Any], is_leaf: np.ndarray) -> np.ndarray:
    """float64 (nodes, outputs), from a list for each leaf and an empty one for each other node."""
    width = max(map(len, values))
    fits = width > 1 and np.array_equal(list(map(len, values)), is_leaf * width)
    require(fits, "the leaves do not all have a value for each output")
    table = np.zeros((len(values), width))
    numbers = read_numbers(list(chain.from_iterable(values)), "value", np.float64)
    table[is_leaf] = numbers.reshape(-1, width)
    return table
