"""CatBoost's training parameters: which are translated, which do nothing, and which are refused."""

import math
from collections.abc import Mapping
from typing import Any

from tritonboost.compat.catboost.losses import Loss
from tritonboost.compat.refusals import not_offered
from tritonboost.parameters import NOT_NEGATIVE, check, integers

_ALIASES = {
    "eta": "learning_rate", "max_bin": "border_count", "max_depth": "depth",
    "colsample_bylevel": "rsm", "random_state": "random_seed", "reg_lambda": "l2_leaf_reg",
    "n_estimators": "iterations", "num_boost_round": "iterations", "num_trees": "iterations",
    "early_stopping_rounds": "od_wait", "custom_loss": "custom_metric", "num_leaves": "max_leaves",
    "min_child_samples": "min_data_in_leaf", "objective": "loss_function",
    "verbose_eval": "verbose",
}  # fmt: skip
_TRANSLATED = {
    "iterations", "learning_rate", "depth", "l2_leaf_reg", "rsm", "loss_function", "border_count",
    "od_wait", "od_type", "leaf_estimation_iterations", "leaf_estimation_method", "thread_count",
    "random_seed", "use_best_model", "best_model_min_trees", "verbose", "silent", "logging_level",
    "metric_period", "max_ctr_complexity", "class_weights", "auto_class_weights",
    "scale_pos_weight", "target_border", "one_hot_max_size", "custom_metric", "eval_metric",
    "task_type", "devices", "bootstrap_type", "subsample", "cat_features", "text_features",
    "embedding_features", "grow_policy", "max_leaves", "monotone_constraints", "score_function",
    "boost_from_average", "min_data_in_leaf",
}  # fmt: skip
# These concern CatBoost's own files and memory, and change no model.
_WITHOUT_EFFECT = {
    "allow_writing_files", "train_dir", "name", "used_ram_limit", "gpu_ram_part", "metadata",
    "pinned_memory_size", "gpu_cat_features_storage", "data_partition", "allow_const_label",
    "dev_score_calc_obj_block_size", "snapshot_file", "snapshot_interval",
}  # fmt: skip
# The one value that says what we do, and how we differ.
_FIXED = {
    "boosting_type": ("Plain", "There is no ordered boosting."),
    "random_strength": (0, "The scores of splits get no noise."),
    "bagging_temperature": (0, "To sample rows, set subsample."),
    "leaf_estimation_backtracking": ("No", ""),
    "sampling_frequency": ("PerTree", ""),
    "sampling_unit": ("Object", "In ranking, subsample draws whole groups."),
    "od_pval": (0, "To stop early, set early_stopping_rounds."),
    "model_size_reg": (0, ""),
    "model_shrink_rate": (0, ""),
    "has_time": (False, "Target statistics use a random order of the rows."),
    "langevin": (False, ""),
    "posterior_sampling": (False, ""),
    "approx_on_full_history": (False, ""),
    "save_snapshot": (False, "Save the model, and continue it with init_model."),
}
_UNOFFERED = {
    "nan_mode": "Each split learns the side of missing values.",
    "ignored_features": "Drop those columns from the table.",
    "class_names": "The classes are the sorted labels.",
    "classes_count": "The classes are the labels that occur.",
    "eval_fraction": "Give an eval_set.",
} | dict.fromkeys(
    [
        "feature_border_type", "per_float_feature_quantization", "input_borders", "output_borders",
        "fold_permutation_block", "counter_calc_method", "ctr_leaf_count_limit",
        "store_all_simple_ctr", "random_score_type", "fold_len_multiplier",
        "final_ctr_computation_mode", "simple_ctr", "combinations_ctr", "per_feature_ctr",
        "ctr_description", "ctr_target_border_count", "device_config", "mvs_reg",
        "dev_efb_max_buckets", "sparse_features_conflict_fraction", "ctr_history_unit",
        "feature_weights", "penalties_coefficient", "first_feature_use_penalties",
        "per_object_feature_penalties", "model_shrink_mode", "diffusion_temperature", "tokenizers",
        "dictionaries", "feature_calcers", "text_processing", "callback", "fixed_binary_splits",
    ],
    "",
)  # fmt: skip
NAMES = {*_ALIASES, *_TRANSLATED, *_WITHOUT_EFFECT, *_FIXED, *_UNOFFERED}

_POLICIES = {"SymmetricTree": "symmetric", "Depthwise": "depthwise", "Lossguide": "lossguide"}
_WITH_UNIT_HESSIANS = "RMSE", "MultiRMSE", "QueryRMSE", "MAE", "Quantile", "MultiQuantile"
# The unset rate is exp(b) * rows^a * (iterations / 1000)^c. These are (a, b, c) of CatBoost on the
# CPU: first for a model that keeps all its trees, then for one that is cut at the best.
_RATES = {
    "Logloss": ((0.427, -7.525, -0.917), (0.247, -5.158, -0.435)),
    "MultiClass": ((0.051, -2.889, -0.845), (0.02, -2.364, -0.382)),
    "RMSE": ((0.158, -4.287, -0.813), (0.157, -4.062, -0.61)),
}
PLAIN_RATE = 0.03


def read_params(given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are set, under their main names. Raise for any we cannot honour."""
    params: dict[str, Any] = {}
    for name, value in given.items():
        if name not in NAMES:
            raise ValueError(f"CatBoost has no parameter {name!r}.")
        if value is None or name in _WITHOUT_EFFECT:
            continue
        if name in _UNOFFERED:
            raise not_offered(name, _UNOFFERED[name])
        if name in _FIXED and value != _FIXED[name][0]:
            only, advice = _FIXED[name]
            raise not_offered(f"{name}={value!r}", f"Leave it out, or give {only!r}. {advice}")
        if (main := _ALIASES.get(name, name)) in params:
            raise ValueError(f"{main} is given twice, once as {name}. Give only one.")
        params[main] = value
    return params


def fill_defaults(
    params: Mapping[str, Any], loss: Loss, shape: tuple[int, int], uses_best: bool
) -> dict[str, Any]:
    """`params` with CatBoost's values for those that are unset. `shape` is the training table's."""
    iterations = check("iterations", params.get("iterations", 1000), integers(1))
    rate, rule = PLAIN_RATE, _RATES.get("Logloss" if loss.name == "MultiLogloss" else loss.name)
    if rule and not params.keys() & {
        "l2_leaf_reg",
        "leaf_estimation_method",
        "leaf_estimation_iterations",
    }:
        a, b, c = rule[uses_best]
        rate = round(min(math.exp(b) * shape[0] ** a * (iterations / 1000) ** c, 0.5), 6)
    is_small = iterations < 200 and shape[1] < 20
    takes_steps = loss.objective in ("logloss", "pair_logit") and not is_small
    depth = check("depth", params.get("depth", 6), integers(1, 16))
    defaults = {
        "iterations": iterations,
        "learning_rate": rate,
        "depth": depth,
        "l2_leaf_reg": 3,
        "grow_policy": "SymmetricTree",
        "max_leaves": 31 if params.get("grow_policy") == "Lossguide" else 2**depth,
        "border_count": 254,
        "rsm": 1,
        "bootstrap_type": "Bernoulli" if "subsample" in params else "No",
        "subsample": 0.66 if params.get("bootstrap_type") == "Bernoulli" else 1,
        "leaf_estimation_iterations": 10 if takes_steps else 1,
        "boost_from_average": loss.kind == "regression" and not callable(loss.objective),
        "one_hot_max_size": 10 if loss.kind == "ranking" else 2,
        "max_ctr_complexity": 4 if iterations >= 200 else 1,
        "random_seed": 0,
        "use_best_model": uses_best,
        "best_model_min_trees": 1,
        "metric_period": 1,
    }
    if loss.objective in ("yetirank", "lambdamart"):
        del defaults["l2_leaf_reg"]  # CatBoost has none there, and ours follows the gradients' size
    return defaults | dict(params)


def translate(params: Mapping[str, Any], loss: Loss, mean_weight: float) -> dict[str, Any]:
    """Our estimators' parameters for complete `params`, but for the metrics and the start."""
    _refuse_other_methods(params, loss)
    policy = _POLICIES[check("grow_policy", params["grow_policy"], _POLICIES)]
    if policy != "lossguide" and params["max_leaves"] != 2 ** params["depth"]:
        raise ValueError("max_leaves needs grow_policy='Lossguide'.")
    penalty = params.get("l2_leaf_reg")
    return {
        "objective": loss.objective,
        **loss.settings,
        "n_estimators": params["iterations"],
        "learning_rate": params["learning_rate"],
        "max_depth": params["depth"],
        "grow_policy": policy,
        "max_leaves": params["max_leaves"] if policy == "lossguide" else 0,
        "max_bin": check("border_count", params["border_count"], integers(1, 255)) + 1,
        "reg_lambda": None
        if penalty is None
        else mean_weight * check("l2_leaf_reg", penalty, NOT_NEGATIVE),
        "min_child_weight": 0,
        "subsample": params["subsample"],
        "colsample_bylevel": params["rsm"],
        "leaf_estimation_iterations": params["leaf_estimation_iterations"],
        "one_hot_max_size": params["one_hot_max_size"],
        "max_ctr_complexity": params["max_ctr_complexity"],
        "random_state": params["random_seed"],
        "device": choose_device(params),
        "n_jobs": params.get("thread_count", -1),
    }


def choose_device(params: Mapping[str, Any]) -> str:
    """Every device gives the same model, so an unset `task_type` takes a GPU if there is one."""
    if "task_type" not in params:
        return "auto"
    if check("task_type", params["task_type"], ("CPU", "GPU")) == "CPU":
        return "cpu"
    devices = params.get("devices", "")
    card = ":".join(map(str, devices)) if isinstance(devices, list | tuple) else str(devices)
    if card and not card.isdecimal():
        raise not_offered(f"devices={devices!r}", "Name one card, or run a process for each.")
    return f"cuda:{card}" if card else "cuda"


def read_monotone(given: Any, names: list[str]) -> list[int] | None:
    """A direction for each column: from a list, "(1,0,-1)", a dictionary or "age:1,2:-1"."""
    if isinstance(given, str):
        parts = [each.strip() for each in given.strip("() ").split(",") if each.strip()]
        given = dict(each.rsplit(":", 1) for each in parts) if ":" in given else parts
    if given is None:
        return None
    directions = [0] * len(names)
    for column, direction in given.items() if isinstance(given, Mapping) else enumerate(given):
        is_name = isinstance(column, str) and column in names
        if not (is_name or (str(column).isdecimal() and int(column) < len(names))):
            raise ValueError(f"monotone_constraints names the column {column!r}, which X lacks.")
        directions[names.index(str(column)) if is_name else int(column)] = int(direction)
    return directions


def _refuse_other_methods(params: Mapping[str, Any], loss: Loss) -> None:
    """Some choices are accepted only where they come to what we do."""
    is_exact = loss.objective in ("absolute_error", "quantile")
    is_unit = loss.name in _WITH_UNIT_HESSIANS
    offered = {
        "bootstrap_type": ["No", "Bernoulli"],
        "od_type": ["Iter"],
        "score_function": ["NewtonL2", *["L2"] * is_unit],
        "leaf_estimation_method": ["Exact"] if is_exact else ["Newton", *["Gradient"] * is_unit],
    }
    for name, values in offered.items():
        if params.get(name, values[0]) not in values:
            advice = f"Leave it out, or give one of {values}."
            raise not_offered(f"{name}={params[name]!r} for {loss.name}", advice)
    if params["bootstrap_type"] == "No" and params["subsample"] != 1:
        raise ValueError("subsample needs bootstrap_type='Bernoulli'.")
    # CatBoost's symmetric trees do not read it either.
    if params["grow_policy"] != "SymmetricTree" and params.get("min_data_in_leaf", 1) > 1:
        raise not_offered("min_data_in_leaf")
