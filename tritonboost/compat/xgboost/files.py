"""XGBoost's model file, with what a `Booster` holds besides trees, and its configuration."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from tritonboost.compat.xgboost.objectives import OBJECTIVES
from tritonboost.compat.xgboost.parameters import ALIASES, TREE_DEFAULTS, complete, read_params
from tritonboost.features.dialect import OURS
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.xgboost_export import write_xgboost

# From a margin to `base_score`, and back. Under the other links they are the same.
_LINKS: dict[str, Any] = {"sigmoid": (expit, logit), "exponent": (np.exp, np.log)}


def find_base_score(ensemble: Ensemble) -> np.ndarray:
    """float32 (outputs,): the intercept, on the scale that XGBoost keeps it in."""
    bias = ensemble.bias
    return (_LINKS[ensemble.link][0](bias) if ensemble.link in _LINKS else bias).astype(np.float32)


def as_xgboost_keeps(ensemble: Ensemble) -> Ensemble:
    """Only what XGBoost's file holds, so that saving and loading change no prediction.

    Names and the best round belong to the `Booster`, and a `DMatrix` deals with absent entries.
    """
    bias = find_base_score(ensemble).astype(np.float64)
    features, columns = ensemble.features, ensemble.columns
    return replace(
        ensemble,
        bias=_LINKS[ensemble.link][1](bias) if ensemble.link in _LINKS else bias,
        classes=np.arange(len(bias)) if ensemble.link == "softmax" else None,
        columns=columns if columns.kinds else replace(columns, names=None),
        features=features if features.dialect.labels else replace(features, dialect=OURS),
        best_iteration=None,
        best_score=None,
        quantile_levels=(),
    )


def order_trees(n_trees: int, per_round: int, forest_size: int) -> np.ndarray:
    """Our number of each of XGBoost's trees. In a round, it keeps each output's forest together."""
    return np.arange(n_trees).reshape(-1, forest_size, per_round).swapaxes(1, 2).ravel()


def describe_model(ensemble: Ensemble, params: Mapping[str, Any]) -> dict[str, Any]:
    """The contents of a model file, but for the attributes and the features' names and types."""
    per_round, forest_size = ensemble.trees_per_round, params.get("num_parallel_tree", 1)
    try:
        # Without an intercept, the exporter has none to add to the first trees.
        document = json.loads(write_xgboost(replace(ensemble, bias=np.zeros_like(ensemble.bias))))
    except ValueError as error:
        raise ValueError(f"XGBoost's format cannot hold this model: {error}. Pickle it.") from None
    learner = document["learner"]
    model = learner["gradient_booster"]["model"]
    order = order_trees(len(ensemble.trees.sizes), per_round, forest_size).tolist()
    model["trees"] = [model["trees"][ours] | {"id": theirs} for theirs, ours in enumerate(order)]
    model["tree_info"] = [ours % per_round for ours in order]
    model["iteration_indptr"] = list(range(0, len(order) + 1, per_round * forest_size))
    model["gbtree_model_param"] = _spell(num_trees=len(order), num_parallel_tree=forest_size)
    learner["learner_model_param"] = _describe_shape(ensemble, params)
    # Any other came from a file, and keeps the exporter's stand-in with the same link.
    if complete(params)["objective"] in OBJECTIVES:
        learner["objective"] = _describe_objective(params)
    return document


def read_model_params(learner: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that a model file holds."""
    booster, objective = learner["gradient_booster"], learner["objective"]
    trees = booster.get("gbtree", booster)["model"]["gbtree_model_param"]
    found = {
        "objective": objective["name"],
        "num_class": learner["learner_model_param"]["num_class"],
        "num_parallel_tree": trees.get("num_parallel_tree", 1),
    }
    if known := OBJECTIVES.get(objective["name"]):
        found |= {name: objective.get(known.record, {}).get(name) for name in known.settings}
    return read_params(found)


def describe_config(ensemble: Ensemble | None, params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters in the layout of XGBoost's `save_config`, as far as they exist here."""
    given = complete(params)

    def section(*names: str) -> dict[str, str]:
        aliases = (alias for alias, name in ALIASES.items() if name in names)
        return _spell(**{each: given[ALIASES.get(each, each)] for each in (*names, *aliases)})

    constraints = "monotone_constraints", "interaction_constraints"
    n_trees = len(ensemble.trees.sizes) if ensemble else 0
    learner = {
        "generic_param": section("device", "n_jobs", "random_state"),
        "gradient_booster": {
            "name": "gbtree",
            "gbtree_model_param": section("num_parallel_tree") | _spell(num_trees=n_trees),
            "gbtree_train_param": section("tree_method"),
            "tree_train_param": section(*TREE_DEFAULTS, *constraints, "max_cat_to_onehot"),
        },
        "learner_model_param": _describe_shape(ensemble, params) if ensemble else {},
        "learner_train_param": {"booster": "gbtree"}
        | section("objective", "disable_default_eval_metric", "multi_strategy"),
        "metrics": [{"name": each} for each in given["eval_metric"]],
        "objective": _describe_objective(params),
    }
    return {"learner": learner, "version": [3, 2, 0]}


def _describe_shape(ensemble: Ensemble, params: Mapping[str, Any]) -> dict[str, str]:
    n_outputs = len(ensemble.bias)
    has_classes = params.get("num_class", 0) > 1
    return _spell(
        base_score=find_base_score(ensemble).tolist(),
        boost_from_average=0,
        num_class=n_outputs if has_classes else 0,
        num_feature=ensemble.columns.count,
        num_target=1 if has_classes else n_outputs,
    )


def _describe_objective(params: Mapping[str, Any]) -> dict[str, Any]:
    given = complete(params)
    described = {"name": given["objective"]}
    if (known := OBJECTIVES.get(given["objective"])) and known.record:
        described[known.record] = _spell(**{name: given[name] for name in known.settings})
    return described


def _spell(**values: Any) -> dict[str, str]:
    """XGBoost keeps every parameter as a string, and lists without spaces."""
    return {
        name: value
        if isinstance(value, str)
        else json.dumps(
            int(value) if isinstance(value, bool) else value, separators=(",", ":"), default=str
        )
        for name, value in values.items()
    }
