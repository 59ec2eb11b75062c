"""XGBoost's parameters: their spellings, their defaults, and what our estimators make of them."""

import ast
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tritonboost.compat.refusals import not_offered
from tritonboost.compat.xgboost.conventions import get_config
from tritonboost.compat.xgboost.objectives import AFT_SETTINGS, OBJECTIVES, name_loss
from tritonboost.data.columns import Columns
from tritonboost.grower.constraints import read_interactions, read_monotone
from tritonboost.parameters import NOT_NEGATIVE, check, integers

ALIASES = {
    "eta": "learning_rate",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "seed": "random_state",
    "nthread": "n_jobs",
}
# These mean the same to our estimators. All are handed over, so that no rule of ours fills them in.
TREE_DEFAULTS: dict[str, Any] = {
    "learning_rate": 0.3, "max_depth": 6, "max_leaves": 0, "max_bin": 256,
    "grow_policy": "depthwise", "reg_lambda": 1, "reg_alpha": 0, "gamma": 0, "min_child_weight": 1,
    "max_delta_step": 0, "subsample": 1, "colsample_bytree": 1, "colsample_bylevel": 1,
    "colsample_bynode": 1,
}  # fmt: skip
_LOSS_SETTINGS: dict[str, Any] = {
    "scale_pos_weight": 1, "huber_slope": 1, "tweedie_variance_power": 1.5, "quantile_alpha": None,
    "aft_loss_distribution": "normal", "aft_loss_distribution_scale": 1,
}  # fmt: skip
DEFAULTS: dict[str, Any] = TREE_DEFAULTS | _LOSS_SETTINGS | {
    "objective": "reg:squarederror", "num_class": 0, "num_parallel_tree": 1, "base_score": None,
    "tree_method": "auto", "monotone_constraints": "()", "interaction_constraints": "",
    "max_cat_to_onehot": 4, "eval_metric": [], "disable_default_eval_metric": False,
    "random_state": 0, "n_jobs": 0, "device": "auto", "precision": "auto",
    "multi_strategy": "one_output_per_tree",
}  # fmt: skip
# Of these we have one setting, which is XGBoost's default.
_FIXED: dict[str, Any] = {
    "booster": "gbtree", "sampling_method": "uniform",
    "process_type": "default", "updater": None, "max_cat_threshold": 64, "boost_from_average": 1,
    "seed_per_iteration": 0, "ndcg_exp_gain": 1, "lambdarank_pair_method": "topk",
    "lambdarank_num_pair_per_sample": 32, "lambdarank_unbiased": 0, "lambdarank_normalization": 1,
    "lambdarank_score_normalization": 1, "default_direction": "learn",
}  # fmt: skip
_WITHOUT_EFFECT = ("verbosity", "validate_parameters", "max_cached_hist_node")
# With up to three labels, every split into two sets tests one label, so one-hot loses nothing.
_LABELS_OF_ONE_HOT = 3
_LEAST_GAIN = 1e-6  # XGBoost's is fixed, where our estimators lower it with the gradients


def read_params(given: Any) -> dict[str, Any]:
    """A dictionary, or a list of pairs, under one name for each parameter and without any None.

    Numbers may be spelled as strings. `eval_metric` may be repeated, and becomes a list.
    """
    params: dict[str, Any] = {}
    for name, value in given.items() if isinstance(given, Mapping) else given or ():
        if value is None:
            continue
        name = ALIASES.get(str(name), str(name))
        if name == "eval_metric":
            listed = list(value) if isinstance(value, list | tuple) else [value]
            params[name] = list(dict.fromkeys(params.get(name, []) + listed))
            continue
        value = _read_value(name, value)
        if name in params and isinstance(given, Mapping) and params[name] != value:
            raise ValueError(
                f"{name} has two values, {params[name]} and {value}, under its aliases."
            )
        params[name] = value
    return params


def complete(params: Mapping[str, Any]) -> dict[str, Any]:
    """`params` with the defaults of those that are unset."""
    implied: dict[str, Any] = {}
    if params.get("num_class", 0) > 1:
        implied["objective"] = "multi:softmax"
    if params.get("objective") == "count:poisson":
        implied["max_delta_step"] = 0.7
    if params.get("objective") == "survival:aft":
        implied["base_score"] = 0.5  # XGBoost fits none
    return DEFAULTS | implied | dict(params)


def translate(params: Mapping[str, Any], columns: Columns, is_custom: bool) -> dict[str, Any]:
    """Our estimators' parameters, but for the rounds, the metrics and the callbacks.

    `columns` has the names that constraints may use. `is_custom` says that a function gives the
    gradients.
    """
    given = complete(params)
    for name, only in _FIXED.items():
        if given.get(name, only) != only:
            raise not_offered(f"{name}={given[name]!r}", f"Leave it at {only!r}.")
    loss = name_loss(given["objective"])
    read = set(OBJECTIVES[given["objective"]].settings)
    if is_custom:  # then only AFT's metric can read its settings
        is_scored = "aft-nloglik" in (given["eval_metric"] or ["aft-nloglik"])
        is_scored &= bool(given["eval_metric"]) or not given["disable_default_eval_metric"]
        read -= {"scale_pos_weight", *(() if is_scored else AFT_SETTINGS)}
    read |= {"huber_slope"} if "mphe" in given["eval_metric"] else set()
    _warn_of_unread(params, read)
    if loss == "quantile" and given["quantile_alpha"] is None:
        raise ValueError("reg:quantileerror needs quantile_alpha.")

    check("grow_policy", given["grow_policy"], ("depthwise", "lossguide"))
    most_labels = check("max_cat_to_onehot", given["max_cat_to_onehot"], integers(1, 256)) - 1
    monotone, groups = given["monotone_constraints"], given["interaction_constraints"]
    if isinstance(monotone, str):
        monotone = np.ravel(ast.literal_eval(monotone or "()")).tolist()
    if isinstance(monotone, Sequence):  # the last columns may be left out
        monotone = [*monotone, *[0] * (columns.count - len(monotone))]
    seed = given["random_state"]
    return {name: given[name] for name in (*TREE_DEFAULTS, *read & _LOSS_SETTINGS.keys())} | {
        "objective": loss,
        "gamma": max(check("gamma", given["gamma"], NOT_NEGATIVE), _LEAST_GAIN),
        "base_score": given["base_score"],
        "tree_method": _read_method(
            given["tree_method"], loss == "squared_error" and not is_custom
        ),
        "monotone_constraints": read_monotone(monotone, columns).tolist(),
        "interaction_constraints": [
            np.flatnonzero(each).tolist() for each in read_interactions(groups, columns)
        ],
        "one_hot_max_size": max(most_labels, _LABELS_OF_ONE_HOT),
        "max_ctr_complexity": 1,  # a split then tests one column, as XGBoost's files need
        "random_state": seed % 2**32 if isinstance(seed, int) else seed,
        "n_jobs": given["n_jobs"] or None,
        "device": given["device"],
        "precision": given["precision"],
        "multi_strategy": given["multi_strategy"],
        "sketch_size": 0,  # XGBoost finds splits on all outputs' gradients
        "verbose": False,
    }


def _read_value(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if name == "objective" and value == "reg:linear":
        return "reg:squarederror"
    if not isinstance(value, str) or name.endswith("_constraints"):
        return value
    try:
        return ast.literal_eval(value.title() if value in ("true", "false") else value)
    except (ValueError, SyntaxError):
        return value


def _read_method(method: Any, has_constant_hessians: bool) -> str:
    """The approximate method chooses cuts by the hessians: with constant ones it is "hist"."""
    if method == "approx" and not has_constant_hessians:
        raise not_offered("tree_method='approx', except under reg:squarederror", "Use 'hist'.")
    check("tree_method", method, ("auto", "hist", "gpu_hist", "approx", "exact"))
    return "exact" if method == "exact" else "hist"


def _warn_of_unread(params: Mapping[str, Any], settings_read: set[Any]) -> None:
    """XGBoost reads none of these either, so they change no model."""
    known = (DEFAULTS.keys() - _LOSS_SETTINGS.keys()) | {*settings_read, *_FIXED, *_WITHOUT_EFFECT}
    is_loud = params.get("verbosity", get_config()["verbosity"]) > 0
    if (
        (unread := sorted(params.keys() - known))
        and is_loud
        and params.get("validate_parameters", 1)
    ):
        warnings.warn(f"Nothing reads these parameters: {', '.join(unread)}.", stacklevel=5)
