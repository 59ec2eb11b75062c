"""XGBoost's JSON model. Its parameters are strings, and its floats must look like floats."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, cast

import numpy as np
from scipy.special import expit, logit

from tritonboost.features.derived import Subset
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.exporting import LARGEST, exportable
from tritonboost.model.formats.fields import to_json
from tritonboost.model.formats.set_splits import with_set_splits
from tritonboost.model.formats.xgboost_categories import describe_categories, list_categories
from tritonboost.model.trees import Trees

_NO_PARENT = 2**31 - 1


def write_xgboost(ensemble: Ensemble) -> bytes:
    """The model as XGBoost's JSON."""
    ensemble = exportable(ensemble)
    labels = list_categories(ensemble)
    ensemble = with_set_splits(ensemble, labels)
    n_outputs, n_features, trees = len(ensemble.bias), ensemble.columns.count, ensemble.trees
    sets = cast(Sequence[Subset], ensemble.features.derived)
    _refuse_if_absent_entries_differ(ensemble, sets)
    # XGBoost refuses an empty set, so that gets a code which no label has.
    sets = [replace(each, codes=each.codes or (len(labels.get(each.column, ())),)) for each in sets]
    base_score, rest = _split_bias(ensemble.bias, ensemble.link)
    per_round = ensemble.trees_per_round
    shifts = [rest] if trees.has_vector_leaves else rest
    records = [
        _describe_tree(
            trees.between(index, index + 1),
            index,
            n_features,
            sets,
            shifts[index] if index < per_round else 0,
        )
        for index in range(len(trees.sizes))
    ]
    is_softmax = ensemble.link == "softmax"
    model = {
        "gbtree_model_param": {"num_trees": str(len(records)), "num_parallel_tree": "1"},
        "iteration_indptr": list(range(0, len(records) + 1, per_round)),
        "tree_info": list(range(per_round)) * ensemble.n_rounds,
        "trees": records,
    }
    if any(labels.values()):
        model["cats"] = describe_categories(labels, n_features)
    categorical = {each.column for each in sets} | {each for each in labels if labels[each]}
    types = ["c" if each in categorical else "float" for each in range(n_features)]
    learner: dict[str, Any] = {
        "attributes": {},
        "feature_names": ensemble.columns.names or [],
        "feature_types": types if categorical else [],
        "learner_model_param": {
            "base_score": f"{base_score:.8e}",  # before 3.1, more digits are ignored too
            "boost_from_average": "0",
            "num_class": str(n_outputs if is_softmax else 0),
            "num_feature": str(n_features),
            "num_target": str(1 if is_softmax else n_outputs),
        },
        "objective": _describe_objective(ensemble),
        "gradient_booster": {"name": "gbtree", "model": model},
    }
    # Files from before 3.4 are known to cut such labels short.
    is_ascii = all(label.isascii() for own in labels.values() for label in own)
    version = [3, 2 if is_ascii else 4, 0]
    # XGBoost's parser does not decode \u escapes.
    return to_json({"version": version, "learner": learner}, escape=False)


def _refuse_if_absent_entries_differ(ensemble: Ensemble, sets: Sequence[Subset]) -> None:
    """Raise if a split tells zero from NaN in a column that was sparse in training.

    An absent entry of a sparse matrix is zero to us, and missing to XGBoost.
    """
    trees, n_columns = ensemble.trees, ensemble.columns.count
    column = np.array([*range(n_columns), *(each.column for each in sets)])[trees.feature]
    at_zero = np.array([0] * n_columns + [0 in each.codes for each in sets])[trees.feature]
    is_sparse = (trees.left > 0) & np.isin(column, ensemble.sparse_columns)
    if len(parting := column[is_sparse & (trees.default_left != (at_zero < trees.threshold))]):
        raise ValueError(
            f"it was fitted on sparse input, and column {int(parting.min())} tells NaN from zero, "
            "but XGBoost takes an absent entry as NaN. Fit on the dense table, and give XGBoost "
            "dense ones too"
        )


def _split_bias(bias: np.ndarray, link: str) -> tuple[float, np.ndarray]:
    """Divide the bias into `base_score` and a rest that the first round's trees must add.

    The score is one float32 for all outputs, since XGBoost before 3.1 silently ignores a list.
    """
    shared = bias[0] if (bias == bias[0]).all() else np.float64(0)
    if link == "sigmoid":
        score = float(np.float32(expit(shared.clip(-12, 3))))
        return score, bias - logit(score)
    if link == "exponent":
        score = float(np.float32(np.exp(shared.clip(-60, 60))))
        return score, bias - np.log(score)
    score = float(np.float32(shared))
    return score, bias - score


def _describe_objective(ensemble: Ensemble) -> dict[str, Any]:
    """The simplest XGBoost objective with the model's link, which is all that predictions use.

    Survival keeps its own, since that says whether the values are times or hazards.
    """
    if ensemble.objective in ("cox", "survival:cox"):
        return {"name": "survival:cox"}
    if ensemble.aft_noise:
        names = "aft_loss_distribution", "aft_loss_distribution_scale"
        settings = dict(zip(names, map(str, ensemble.aft_noise), strict=True))
        return {"name": "survival:aft", "aft_loss_param": settings}
    if ensemble.link == "softmax":
        classes = {"num_class": str(len(ensemble.bias))}
        return {"name": "multi:softprob", "softmax_multiclass_param": classes}
    if ensemble.link == "exponent" and ensemble.objective != "gamma":
        return {"name": "count:poisson", "poisson_regression_param": {"max_delta_step": "0.7"}}
    logistic = "reg:logistic" if ensemble.classes is None else "binary:logistic"
    name = {"sigmoid": logistic, "exponent": "reg:gamma"}.get(ensemble.link, "reg:squarederror")
    return {"name": name, "reg_loss_param": {"scale_pos_weight": "1"}}


def _positive_covers(tree: Trees) -> np.ndarray:
    """The covers, with those of empty nodes raised above 0: XGBoost's SHAP divides by them."""
    cover = tree.cover.copy()
    if not cover.all():
        cover = np.maximum(cover, 1e-8 * cover[0] or 1)
        for node in np.flatnonzero(tree.left)[::-1]:
            cover[node] = cover[tree.left[node]] + cover[tree.left[node] + 1]
    return cover


def _describe_tree(
    tree: Trees, index: int, n_features: int, sets: Sequence[Subset], shift: float | np.ndarray
) -> dict[str, Any]:
    is_split, n_nodes, values = tree.left > 0, len(tree.left), tree.value + shift
    is_set, columns = tree.feature >= n_features, tree.feature.copy()
    own = [sets[number] for number in tree.feature[is_set] - n_features]
    columns[is_set], sizes = [each.column for each in own], [len(each.codes) for each in own]

    def floats(array: np.ndarray) -> list[float]:
        return list(array.clip(-LARGEST, LARGEST).ravel().tolist())

    record = {
        "id": index,
        "tree_param": {
            "num_nodes": str(n_nodes),
            "num_feature": str(n_features),
            "num_deleted": "0",
            "size_leaf_vector": str(values[0].size),
        },
        "left_children": np.where(is_split, tree.left, -1).tolist(),
        "right_children": np.where(is_split, tree.left + 1, -1).tolist(),
        "parents": [_NO_PARENT, *tree.parents[1:].tolist()],
        "split_indices": columns.tolist(),
        "split_conditions": floats(
            np.where(is_split, tree.threshold, values if values.ndim == 1 else 0)
        ),
        "default_left": tree.default_left.tolist(),
        "split_type": is_set.astype(int).tolist(),
        "base_weights": floats(values),
        "loss_changes": floats(tree.gain),
        "sum_hessian": floats(_positive_covers(tree)),
        "categories": [code for each in own for code in each.codes],
        "categories_nodes": np.flatnonzero(is_set).tolist(),
        "categories_segments": list(accumulate(sizes, initial=0))[:-1],
        "categories_sizes": sizes,
    }
    if not tree.has_vector_leaves:
        return record
    # From version 3.2 on a leaf's right child is its place in `leaf_weights`. Earlier versions
    # read `base_weights`.
    return record | {
        "right_children": np.where(is_split, tree.left + 1, np.cumsum(~is_split) - 1).tolist(),
        "parents": [-1, *tree.parents[1:].tolist()],
        "leaf_weights": floats(values[~is_split]),
    }
