"""The model file, which `docs/model-file.md` describes."""

import json
import os
import uuid
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tritonboost.data.columns import CATEGORY, EMBEDDING, KINDS, TEXT, Columns
from tritonboost.features.derived import Features
from tritonboost.model.ensemble import LINKS, Ensemble
from tritonboost.model.feature_file import describe_features, read_features
from tritonboost.model.fields import are_distinct, read_numbers, require, spell_threshold
from tritonboost.model.trees import NODE_FIELDS, Trees

FORMAT = "tritonboost"
FORMAT_VERSION = 1


def write_ensemble(ensemble: Ensemble, path: str | os.PathLike[str]) -> None:
    columns = {name: getattr(ensemble.trees, name).tolist() for name in NODE_FIELDS}
    columns["threshold"] = list(map(spell_threshold, columns["threshold"]))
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
    if ensemble.columns.kinds is not None:
        document["feature_kinds"] = ensemble.columns.kinds
        document |= describe_features(ensemble.features)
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
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = str(error)
    raise ValueError(f"Cannot read the model file {os.fspath(path)!r}: {cause}.")


def _parse(document: Any) -> Ensemble:
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    require(is_ours, "it is not a TritonBoost model")
    require(
        document["format_version"] == FORMAT_VERSION,
        f"it has format version {document['format_version']!r}, and this release reads version "
        f"{FORMAT_VERSION}; upgrade TritonBoost",
    )
    link, n_features, names = document["link"], document["n_features"], document["feature_names"]
    bias = read_numbers(document["bias"], "bias", np.float64)
    require(isinstance(document["objective"], str), "the objective is not a name")
    require(link in LINKS, f"the link {link!r} is unknown")
    fits_link = len(bias) >= (2 if link == "softmax" else 1)
    require(fits_link, f"the link {link!r} cannot have {len(bias)} outputs")
    require(type(n_features) is int and n_features > 0, "n_features is not a positive integer")
    if names is not None:
        require(are_distinct(names, n_features, {str}), "feature_names do not match n_features")
    classes = document["classes"]
    if classes is not None:
        fits = are_distinct(classes, max(len(bias), 2), {str, int, float, bool})
        fits_link = link == "softmax" or (link, len(bias)) == ("sigmoid", 1)
        require(fits and fits_link, "the classes do not match the outputs")
        require(classes == sorted(classes), "the classes are out of order")
    kinds = document.get("feature_kinds")
    if kinds is not None:
        fits = isinstance(kinds, list) and len(kinds) == n_features
        require(fits and set(kinds) <= set(KINDS), "feature_kinds do not match n_features")
    columns = Columns(n_features, None if names is None else tuple(names), kinds and tuple(kinds))
    features = Features() if kinds is None else read_features(document, columns)
    trees = _read_trees(document["trees"], n_features + len(features.derived))
    is_direct = np.isin(trees.feature[trees.left > 0], columns.of_kind(CATEGORY, TEXT, EMBEDDING))
    require(not is_direct.any(), "a tree compares a column that holds no numbers")
    require(len(trees.sizes) % len(bias) == 0, "the last round lacks some of its trees")
    best, score = document["best_iteration"], document["best_score"]
    is_round = type(best) is int and 0 <= best < len(trees.sizes) // len(bias)
    require(best is None or is_round, "best_iteration is not one of the rounds")
    return Ensemble(
        trees=trees,
        bias=bias,
        objective=document["objective"],
        link=link,
        columns=columns,
        features=features,
        classes=None if classes is None else np.array(classes),
        best_iteration=best,
        best_score=None
        if score is None
        else read_numbers([score], "best_score", np.float64).item(),
    )


def _read_trees(records: Any, n_features: int) -> Trees:
    is_list = isinstance(records, list) and all(isinstance(tree, dict) for tree in records)
    require(is_list, "the trees are not a list of objects")
    sizes = [len(tree["left"]) for tree in records]
    columns = {}
    for name, dtype in NODE_FIELDS.items():
        require([len(tree[name]) for tree in records] == sizes, f"{name} has the wrong length")
        values = [value for tree in records for value in tree[name]]
        columns[name] = read_numbers(values, name, dtype)
    trees = Trees(np.array(sizes, np.int64), **columns)

    # Children come after their parent, so there is no cycle, and each has just one parent.
    root, size = np.repeat(trees.roots[:-1], sizes), np.repeat(trees.sizes, sizes)
    index = np.arange(len(root)) - root
    is_split = trees.left != 0
    in_range = (trees.left > index) & (trees.left < size - 1)
    require(all(sizes) and in_range[is_split].all(), "a child's number is out of range")
    left = (root + trees.left)[is_split]
    n_parents = np.bincount(np.concatenate([left, left + 1]), minlength=len(root))
    require((n_parents == (index > 0)).all(), "the nodes do not form trees")
    is_feature = (trees.feature >= 0) & (trees.feature < n_features)
    require(is_feature.all(), "a feature's number is out of range")
    require((trees.default_left <= 1).all(), "default_left is neither 0 nor 1")
    return trees
