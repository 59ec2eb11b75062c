"""What XGBoost's scripts use besides the shared names, so that they need only a new import."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping, Sized
from functools import wraps
from os import PathLike
from typing import Any, TypeVar, cast

import numpy as np

from tritonboost.callback import TrainingState
from tritonboost.data.dataset import RawSet
from tritonboost.model.model import Model, load
from tritonboost.parameters import refuse_ambiguous_alpha

_Method = TypeVar("_Method", bound=Callable[..., Any])

_ALIASES = {
    "eta": "learning_rate",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "seed": "random_state",
    "nthread": "n_jobs",
}
_WITHOUT_EFFECT = ("enable_categorical", "verbosity", "use_label_encoder", "predictor", "num_class")
# XGBoost's `get_params` lists these too, so they arrive unset when its result is handed on.
_ONLY_UNSET = (
    "feature_types", "feature_weights", "max_cat_threshold", "max_cat_to_onehot", "multi_strategy",
    "num_parallel_tree", "sampling_method", "validate_parameters",
)  # fmt: skip
# XGBoost's parameters of which we have just one setting.
_FIXED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "missing": ("NaN", lambda value: isinstance(value, float) and math.isnan(value)),
    "booster": ("'gbtree'", lambda value: value == "gbtree"),
}
# CatBoost's and LightGBM's names. They are refused, since defaults and meanings differ a little.
_TRANSLATIONS = {
    "iterations": "n_estimators",
    "num_iterations": "n_estimators",
    "depth": "max_depth",
    "task_type": "device",
    "num_leaves": "max_leaves, with grow_policy='lossguide'",
    "l2_leaf_reg": "reg_lambda",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
    "loss_function": "objective",
    "border_count": "max_bin",
    "random_seed": "random_state",
    "thread_count": "n_jobs",
    "rsm": "colsample_bylevel",
    "feature_fraction": "colsample_bytree",
    "bagging_fraction": "subsample",
    "min_split_gain": "gamma",
    "class_weights": "class_weight",
    "auto_class_weights": "class_weight='balanced'",
    "is_unbalance": "class_weight='balanced'",
}


def accepting_other_names(method: _Method) -> _Method:
    """Translate or refuse parameters that are not ours. scikit-learn still sees the signature."""

    @wraps(method)
    def translated(self: Any, **parameters: Any) -> Any:
        refuse_ambiguous_alpha(vars(self) | parameters)
        return method(self, **_translate(parameters, self._get_param_names()))

    return cast(_Method, translated)


def _translate(parameters: Mapping[str, Any], known: list[str]) -> dict[str, Any]:
    ours, unknown = {}, []
    for name, value in parameters.items():
        if name in _FIXED:
            if value is not None and not _FIXED[name][1](value):
                raise ValueError(f"{name} must be {_FIXED[name][0]}, not {value!r}.")
        elif name in _ALIASES:
            if parameters.get(_ALIASES[name]) is not None:
                raise ValueError(f"{name} is another name for {_ALIASES[name]}. Give only one.")
            ours[_ALIASES[name]] = value
        elif name in known:
            ours.setdefault(name, value)
        elif name not in _WITHOUT_EFFECT and not (name in _ONLY_UNSET and value is None):
            unknown.append(f"{name!r} ({_advice(name, known)})")
    if unknown:
        raise ValueError(f"Unknown parameter {', '.join(unknown)}.")
    return ours


def _advice(name: str, known: Iterable[str]) -> str:
    if name in _TRANSLATIONS:
        return f"use {_TRANSLATIONS[name]}"
    return f"the nearest is {difflib.get_close_matches(name, known, 1, cutoff=0)[0]!r}"


def list_evaluation_sets(
    eval_set: Any, weights: Any, margins: Any, targets: Any = None
) -> list[RawSet]:
    """A bare `(X, y)` is a list of one. With `targets`, `eval_set` is an X or a tuple of them."""
    if targets is not None and isinstance(eval_set, tuple):
        own_targets = by_set(len(eval_set), eval_y=targets)
        eval_set = [(X, y) for X, (y,) in zip(eval_set, own_targets, strict=True)]
    elif targets is not None:
        eval_set = [(eval_set, targets)]
    is_bare = isinstance(eval_set, tuple) and len(eval_set) == 2 and not _is_pair(eval_set[0])
    pairs = [eval_set] if is_bare else [] if eval_set is None else eval_set
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise ValueError("eval_set must be a list of (X, y) pairs.")
    others = by_set(len(pairs), sample_weight_eval_set=weights, base_margin_eval_set=margins)
    return [RawSet(X, y, *own) for (X, y), own in zip(pairs, others, strict=True)]


def by_set(n_sets: int, **lists: Any) -> list[tuple[Any, ...]]:
    """From arguments with an entry for each evaluation set, the entries of each set."""
    for name, given in lists.items():
        if given is not None and (not isinstance(given, Sized) or len(given) != n_sets):
            found = f"{len(given)} entries" if isinstance(given, Sized) else "no entries"
            raise ValueError(f"{name} has {found}, but eval_set has {n_sets}.")
    filled = ([None] * n_sets if given is None else given for given in lists.values())
    return list(zip(*filled, strict=True))


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and not _is_number(value[0])


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0)


def rounds_of(iteration_range: Any) -> Any:
    """In XGBoost `(0, 0)` is the default."""
    match iteration_range:
        case (0, 0):
            return None
    return iteration_range


class CallbackAdapter:
    """Calls an object with XGBoost's `TrainingCallback` methods as one of our callbacks."""

    def __init__(self, callback: Any) -> None:
        self._callback = callback

    def before_training(self, state: TrainingState) -> None:
        self._call("before_training", _LazyModel(state))

    def before_round(self, state: TrainingState) -> bool:
        return self._call(
            "before_iteration", _LazyModel(state), state.iteration + 1, state.evals_result
        )

    def __call__(self, state: TrainingState) -> bool:
        return self._call("after_iteration", _LazyModel(state), state.iteration, state.evals_result)

    def after_training(self, state: TrainingState) -> None:
        self._call("after_training", _LazyModel(state))

    def _call(self, method: str, *arguments: Any) -> bool:
        return hasattr(self._callback, method) and bool(getattr(self._callback, method)(*arguments))


class _LazyModel:
    """Most callbacks ignore their model, and fetching it each round would be slow."""

    def __init__(self, state: TrainingState) -> None:
        self._state = state

    def __getattr__(self, name: str) -> Any:
        name = "save" if name == "save_model" else name
        if not hasattr(Model, name):
            raise AttributeError(
                f"A callback asked the model for {name!r}, which a TritonBoost Model lacks. In "
                "place of XGBoost's own callbacks, use those of tritonboost.callback."
            )
        return getattr(self._state.model, name)


class XGBoostMethods:
    """XGBoost's spellings of an estimator's results, and of saving and loading."""

    model_: Model
    evals_result_: dict[str, dict[str, list[float]]]
    _fitted_model: Callable[[], Model]
    _adopt: Callable[[Model], None]

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        self._fitted_model()
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        return self._early_stopping_result("best_iteration")

    @property
    def best_score(self) -> float:
        return self._early_stopping_result("best_score")

    @property
    def intercept_(self) -> np.ndarray:
        """The raw prediction of each output before any tree."""
        return self._fitted_model()._ensemble.bias.copy()

    def save_model(self, path: str | PathLike[str]) -> None:
        """In our format, whatever the file's name."""
        self._fitted_model().save(path)

    def load_model(self, path: str | PathLike[str]) -> None:
        self._adopt(load(path))

    def _early_stopping_result(self, name: str) -> Any:
        if (value := getattr(self._fitted_model(), name)) is None:
            raise AttributeError(f"{name} exists only after a fit with early stopping.")
        return value
