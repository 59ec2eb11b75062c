"""Other libraries' names for parameters and for their values."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from tritonboost.compat.counterparts import COUNTERPARTS, WITHOUT_COUNTERPART
from tritonboost.compat.objectives import translate_objective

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
    "feature_types", "max_cat_threshold", "max_cat_to_onehot", "num_parallel_tree",
    "sampling_method", "validate_parameters",
)  # fmt: skip
# XGBoost's parameters of which we have just one setting.
_FIXED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "missing": ("NaN", lambda value: isinstance(value, float) and math.isnan(value)),
    "booster": ("'gbtree'", lambda value: value == "gbtree"),
}
# What `alpha` is under these losses in LightGBM, scikit-learn and CatBoost.
_OTHER_ALPHAS = {
    "quantile": "quantile_alpha",
    "Quantile": "quantile_alpha",
    "reg:quantileerror": "quantile_alpha",
    "huber": "huber_slope",
}


def accepting_other_names(method: _Method) -> _Method:
    """Translate or refuse parameters that are not ours. scikit-learn still sees the signature."""

    @wraps(method)
    def translated(self: Any, **parameters: Any) -> Any:
        _refuse_ambiguous_alpha(vars(self) | parameters)
        return method(self, **_translate(parameters, self._get_param_names()))

    return cast(_Method, translated)


def translate_values(parameters: Mapping[str, Any], classify: bool) -> dict[str, Any]:
    """An estimator's parameters, with our own words for the loss and the tree method."""
    method = parameters["tree_method"]
    return {
        **parameters,
        "objective": translate_objective(parameters["objective"], classify),
        "tree_method": "hist" if str(method) in ("auto", "gpu_hist") else method,
    }


def _refuse_ambiguous_alpha(given: Mapping[str, Any]) -> None:
    """`given` holds an estimator's parameters, before `alpha` is renamed to `reg_alpha`."""
    meant = _OTHER_ALPHAS.get(str(given.get("objective")))
    if meant and given.get("alpha") is not None and given.get(meant) is None:
        raise ValueError(
            f"alpha could mean two things under objective={given['objective']!r}. Use {meant} for "
            "the loss's setting, or reg_alpha for the L1 penalty."
        )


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
    """Only a name that no other library has may be a slip of the pen."""
    if name in COUNTERPARTS:
        return f"use {COUNTERPARTS[name]}"
    if name in WITHOUT_COUNTERPART:
        return "TritonBoost has no counterpart"
    for nearest in difflib.get_close_matches(name, [*known, *COUNTERPARTS], 1, cutoff=0.85):
        advice = f", for which use {COUNTERPARTS[nearest]}" if nearest in COUNTERPARTS else ""
        return f"the nearest name is {nearest!r}{advice}"
    return "no parameter has a name like it"
