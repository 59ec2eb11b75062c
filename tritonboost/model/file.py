"""The model file, which `docs/model-file.md` describes."""

import json
import math
import os
import uuid
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tritonboost.data.table import Columns
from tritonboost.model.ensemble import LINKS, Ensemble
from tritonboost.model.trees import NODE_FIELDS, Trees

FORMAT = "tritonboost"
FORMAT_VERSION = 1
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no such numbers


def write_ensemble(ensemble: Ensemble, path: str | os.PathLike[str]) -> None:
    columns = {name: getattr(ensemble.trees, name).tolist() for name in NODE_FIELDS}
    columns["threshold"] = [str(cut) if math.isinf(cut) else cut for cut in columns["threshold"]]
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
    _replace_file(Path(path), json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n")


def _replace_file(path: Path, text: str) -> None:
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
    finally:
        draft.unlink(missing_ok=True)


def read_ensemble(path: str | os.PathLike[str]) -> Ensemble:
    """Every index is checked here, since kernels follow them blindly."""
    try:
        return _parse(json.loads(Path(path).read_bytes()))
    except KeyError as error:
        cause = f"the field {error} is missing"
    except json.JSONDecodeError as error:
        cause = f"it is cut short or is not JSON ({error})"
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = str(error)
    raise ValueError(f"Cannot read the model file {os.fspath(path)!r}: {cause}.")


def _parse(document: Any) -> Ensemble:
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    _require(is_ours, "it is not a TritonBoost model")
    _require(
        document["format_version"] == FORMAT_VERSION,
        f"it has format version {document['format_version']!r}, and this release reads version "
        f"{FORMAT_VERSION}; upgrade TritonBoost",
    )
    link, n_features, names = document["link"], document["n_features"], document["feature_names"]
    bias = _read_numbers(document["bias"], "bias", np.float64)
    _require(isinstance(document["objective"], str), "the objective is not a name")
    _require(link in LINKS, f"the link {link!r} is unknown")
    fits_link = len(bias) >= (2 if link == "softmax" else 1)
    _require(fits_link, f"the link {link!r} cannot have {len(bias)} outputs")
    _require(type(n_features) is int and n_features > 0, "n_features is not a positive integer")
    if names is not None:
        _require(_are_distinct(names, n_features, {str}), "feature_names do not match n_features")
    classes = document["classes"]
    if classes is not None:
        fits = _are_distinct(classes, max(len(bias), 2), {str, int, float, bool})
        fits_link = link == "softmax" or (link, len(bias)) == ("sigmoid", 1)
        _require(fits and fits_link, "the classes do not match the outputs")
        _require(classes == sorted(classes), "the classes are out of order")
    trees = _read_trees(document["trees"], n_features)
    _require(len(trees.sizes) % len(bias) == 0, "the last round lacks some of its trees")
    best, score = document["best_iteration"], document["best_score"]
    is_round = type(best) is int and 0 <= best < len(trees.sizes) // len(bias)
    _require(best is None or is_round, "best_iteration is not one of the rounds")
    return Ensemble(
        trees=trees,
        bias=bias,
        objective=document["objective"],
        link=link,
        columns=Columns(n_features, None if names is None else tuple(names)),
        classes=None if classes is None else np.array(classes),
        best_iteration=best,
        best_score=None
        if score is None
        else _read_numbers([score], "best_score", np.float64).item(),
    )


def _read_trees(records: Any, n_features: int) -> Trees:
    is_list = isinstance(records, list) and all(isinstance(tree, dict) for tree in records)
    _require(is_list, "the trees are not a list of objects")
    sizes = [len(tree["left"]) for tree in records]
    columns = {}
    for name, dtype in NODE_FIELDS.items():
        _require([len(tree[name]) for tree in records] == sizes, f"{name} has the wrong length")
        values = [value for tree in records for value in tree[name]]
        columns[name] = _read_numbers(values, name, dtype)
    trees = Trees(np.array(sizes, np.int64), **columns)

    # Children come after their parent, so there is no cycle, and each has just one parent.
    root, size = np.repeat(trees.roots[:-1], sizes), np.repeat(trees.sizes, sizes)
    index = np.arange(len(root)) - root
    is_split = trees.left != 0
    in_range = (trees.left > index) & (trees.left < size - 1)
    _require(all(sizes) and in_range[is_split].all(), "a child's number is out of range")
    left = (root + trees.left)[is_split]
    n_parents = np.bincount(np.concatenate([left, left + 1]), minlength=len(root))
    _require((n_parents == (index > 0)).all(), "the nodes do not form trees")
    is_feature = (trees.feature >= 0) & (trees.feature < n_features)
    _require(is_feature.all(), "a feature's number is out of range")
    _require((trees.default_left <= 1).all(), "default_left is neither 0 nor 1")
    return trees


def _read_numbers(values: Any, name: str, dtype: type[np.generic]) -> np.ndarray:
    if name == "threshold":
        values = [_INFINITIES.get(cut, cut) if isinstance(cut, str) else cut for cut in values]
    kinds = {int} if issubclass(dtype, np.integer) else {int, float}
    is_list = isinstance(values, list) and set(map(type, values)) <= kinds
    _require(is_list, f"{name} is not a list of {np.dtype(dtype)} numbers")
    with np.errstate(over="ignore"):
        array = np.array(values, dtype)
    is_bad = np.isnan(array) if name == "threshold" else ~np.isfinite(array)
    _require(not is_bad.any(), f"{name} is not finite")
    return array


def _are_distinct(values: Any, length: int, kinds: set[type]) -> bool:
    """Whether `values` is a list of `length` different values, all of one of the `kinds`."""
    if not isinstance(values, list) or len(found := set(map(type, values))) != 1:
        return False
    return found <= kinds and len(set(values)) == len(values) == length


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
