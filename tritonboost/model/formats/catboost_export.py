"""CatBoost's JSON model. Its leaves hold all outputs, of which a tree of ours may fill just one."""

from typing import Any

import numpy as np

from tritonboost.data.columns import CATEGORY
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.exporting import LARGEST, exportable
from tritonboost.model.formats.fields import require, to_json

_MOST_DEPTH = 200  # its trees nest, and parsers of JSON recurse
_LOSSES = {
    "identity": ("RMSE", "MultiRMSE"),
    "sigmoid": ("Logloss", "MultiLogloss"),
    "softmax": ("", "MultiClass"),
    "exponent": ("Poisson", ""),
}
_LABEL_TYPES = {"U": "String", "O": "String", "f": "Float", "b": "Boolean"}


def write_catboost(ensemble: Ensemble) -> bytes:
    """The model as CatBoost's JSON: oblivious trees if all are symmetric, else nested ones."""
    ensemble = exportable(ensemble)
    in_sets = (each[0] for each in ensemble.columns_read()[ensemble.columns.count :])
    for column in *ensemble.columns.of_kind(CATEGORY), *in_sets:
        raise ValueError(
            f"column {ensemble.columns.label(column)!r} is categorical, and only exports to "
            "XGBoost and ONNX take categories"
        )
    trees, n_outputs = ensemble.trees, len(ensemble.bias)
    require(loss := _LOSSES[ensemble.link][n_outputs > 1], "it has no exponent of several outputs")
    require(ensemble.forest.depth.max() <= _MOST_DEPTH, f"a tree is deeper than {_MOST_DEPTH}")
    features, splits = _describe_features(ensemble)
    leaves = trees.value
    if not trees.has_vector_leaves:
        output = np.repeat(np.arange(len(trees.sizes)) % n_outputs, trees.sizes)
        leaves = np.eye(n_outputs)[output] * trees.value[:, None] + 0

    def symmetric(root: int, depth: int) -> dict[str, Any]:
        own = slice(root + 2**depth - 1, root + 2 ** (depth + 1) - 1)
        return {
            "splits": [splits[root + 2**level - 1] for level in reversed(range(depth))] or None,
            "leaf_values": leaves[own].ravel().tolist(),
            "leaf_weights": trees.cover[own].tolist(),
        }

    def nested(root: int, node: int) -> dict[str, Any]:
        if left := int(trees.left[node]):
            children = {"left": nested(root, root + left), "right": nested(root, root + left + 1)}
            return {"split": splits[node], **children}
        return {"value": leaves[node].squeeze().tolist(), "weight": trees.cover[node]}

    # CatBoost's estimators choose their default output by the loss in `flat_params`.
    named = {"loss_function": {"type": loss, "params": {}}, "flat_params": {"loss_function": loss}}
    about: dict[str, Any] = {"params": named}
    if (classes := ensemble.classes) is not None and not ensemble.is_multilabel:
        about["class_params"] = {
            "class_label_type": _LABEL_TYPES.get(classes.dtype.kind, "Integer"),
            "class_names": classes.tolist(),
            "class_to_label": list(range(len(classes))),
            "classes_count": 0,
        }
    document = {
        "features_info": {"float_features": features},
        "model_info": about,
        "scale_and_bias": [1, ensemble.bias.tolist()],
    }
    roots = trees.roots[:-1].tolist()
    if ensemble.forest.is_symmetric.all():
        return to_json(
            document
            | {"oblivious_trees": list(map(symmetric, roots, ensemble.forest.depth.tolist()))}
        )
    return to_json(document | {"trees": list(map(nested, roots, roots))})


def _describe_features(
    ensemble: Ensemble,
) -> tuple[list[dict[str, Any]], dict[int, dict[str, Any]]]:
    """CatBoost's record of each float feature, and of each inner node's split, by node."""
    trees, features, splits, n_borders = ensemble.trees, [], {}, 0
    inner = np.flatnonzero(trees.left)
    inner = inner[np.argsort(trees.feature[inner], kind="stable")]
    bounds = np.searchsorted(trees.feature[inner], np.arange(1, ensemble.columns.count))
    for column, nodes in enumerate(np.split(inner, bounds)):
        sides = set(trees.default_left[nodes].tolist())
        require(
            len(sides) < 2,
            f"column {ensemble.columns.label(column)!r} sends missing values left at some splits "
            "and right at others, and CatBoost has one side for each column",
        )
        below = np.nextafter(trees.threshold[nodes], np.float32("-inf")).clip(-LARGEST, LARGEST)
        borders, places = (each.tolist() for each in np.unique(below, return_inverse=True))
        features.append({
            "feature_index": column, "flat_feature_index": column, "borders": borders,
            "feature_id": ensemble.columns.names[column] if ensemble.columns.names else "",
            "has_nans": True, "nan_value_treatment": "AsTrue" if 0 in sides else "AsFalse",
        })  # fmt: skip
        for node, place in zip(nodes.tolist(), places, strict=True):
            splits[node] = {
                "split_index": n_borders + place, "split_type": "FloatFeature",
                "float_feature_index": column, "border": borders[place],
            }  # fmt: skip
        n_borders += len(borders)
    return features, splits
