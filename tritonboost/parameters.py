"""The parameters that shape a model: their ranges, and what they are when left unset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval

from tritonboost.defaults import Precedent, Shape, choose_defaults
from tritonboost_kernels.records import N_BINS
from tritonboost_kernels.survival.aft.reference import DISTRIBUTIONS

MAX_SYMMETRIC_DEPTH = 16  # such a tree is complete, however few the rows
VECTOR_LEAVES = "multi_output_tree"  # XGBoost's `multi_strategy` for one tree for all outputs


@dataclass(frozen=True)
class Parameters:
    """The checked parameters of a fit, all filled in. The defaults here are XGBoost's.

    `defaults.py` and `training/scaling.py` may choose others. A tuple has a value for each output,
    or in `learning_rate` for each round.
    """

    n_estimators: int = 100
    learning_rate: float | tuple[float, ...] = 0.3
    max_depth: int = 6
    max_leaves: int = 0
    max_bin: int = 256
    grow_policy: str = "depthwise"
    tree_method: str = "hist"
    multi_strategy: str = "one_output_per_tree"
    sketch_size: int = 0
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    gamma: float = 0.0
    min_child_weight: float = 1.0
    max_delta_step: float | tuple[float, ...] = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    feature_weights: tuple[float, ...] | None = None
    monotone_constraints: Any = None  # these two are read by `constraints`, given the columns
    interaction_constraints: Any = None
    base_score: tuple[float, ...] | None = None
    scale_pos_weight: float = 1.0
    quantile_alpha: tuple[float, ...] = (0.5,)
    huber_slope: float | tuple[float, ...] = 1.0
    tweedie_variance_power: float = 1.5
    aft_loss_distribution: str = "normal"
    aft_loss_distribution_scale: float = 1.0
    query_softmax_beta: float = 1.0
    query_softmax_lambda: float = 0.01
    leaf_estimation_iterations: int = 1
    forest_size: int = 1
    one_hot_max_size: int = 2
    max_ctr_complexity: int = 4
    ctr_memory_limit: int | None = None
    precision: str = "auto"
    random_state: int = 0
    set_by_user: frozenset[str] = field(default=frozenset(), compare=False)
    has_default_trees: bool = field(default=False, compare=False)  # ours, and not XGBoost's


def integers(least: int, most: int = 2**31 - 1) -> Interval:
    """The whole numbers from `least` through `most`, for `check`."""
    if least == most:  # an Interval's ends must differ
        return Interval(Integral, least, most + 1, closed="left")
    return Interval(Integral, least, most, closed="both")


NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
PROPER_SHARE = Interval(Real, 0, 1, closed="neither")
ZERO_TO_ONE = Interval(Real, 0, 1, closed="both")
TWEEDIE_POWERS = Interval(Real, 1, 2, closed="neither")
_SHARE = Interval(Real, 0, 1, closed="right")
_RANGES: dict[str, Interval | Collection[str]] = {
    "n_estimators": integers(0),
    "learning_rate": NOT_NEGATIVE,
    "max_depth": integers(0),
    "max_leaves": integers(0),
    "max_bin": integers(2, N_BINS),
    "grow_policy": ("depthwise", "lossguide", "symmetric"),
    "tree_method": ("hist", "exact"),
    "multi_strategy": ("one_output_per_tree", VECTOR_LEAVES),
    "sketch_size": integers(0),
    "reg_lambda": NOT_NEGATIVE,
    "reg_alpha": NOT_NEGATIVE,
    "gamma": NOT_NEGATIVE,
    "min_child_weight": NOT_NEGATIVE,
    "max_delta_step": NOT_NEGATIVE,
    "subsample": _SHARE,
    "colsample_bytree": _SHARE,
    "colsample_bylevel": _SHARE,
    "colsample_bynode": _SHARE,
    "feature_weights": NOT_NEGATIVE,
    "base_score": Interval(Real, None, None, closed="neither"),
    "scale_pos_weight": POSITIVE,
    "quantile_alpha": ZERO_TO_ONE,
    "huber_slope": POSITIVE,
    "tweedie_variance_power": TWEEDIE_POWERS,
    "aft_loss_distribution": DISTRIBUTIONS,
    "aft_loss_distribution_scale": POSITIVE,
    "query_softmax_beta": POSITIVE,
    "query_softmax_lambda": NOT_NEGATIVE,
    "leaf_estimation_iterations": integers(1, 100),
    "forest_size": integers(1),
    "one_hot_max_size": integers(0, 255),
    "max_ctr_complexity": integers(1, 16),
    "ctr_memory_limit": integers(0, 2**63 - 1),
    "precision": ("auto", "fast", "high"),
    "random_state": integers(0, 2**32 - 1),
}
_LISTS = ("base_score", "quantile_alpha", "feature_weights")
_ONE_OR_ONE_FOR_EACH = ("huber_slope", "max_delta_step")
# The loss that reads each of these, and the metric that does so under any loss.
_SETTINGS = {
    "quantile_alpha": ("quantile", None),
    "huber_slope": ("huber", "mphe"),
    "tweedie_variance_power": ("tweedie", "tweedie-nloglik"),
    "aft_loss_distribution": ("aft", "aft-nloglik"),
    "aft_loss_distribution_scale": ("aft", "aft-nloglik"),
    "query_softmax_beta": ("query_softmax", "query_softmax"),
    "query_softmax_lambda": ("query_softmax", "query_softmax"),
}


def check(name: str, value: Any, allowed: Interval | Collection[str]) -> Any:
    """Return `value` as a plain Python value, or raise if it is not among the `allowed`.

    A fraction must lie there as a float32 too, which is what kernels get.
    """
    if not isinstance(allowed, Interval):
        if isinstance(value, str) and value in allowed:
            return value
        raise ValueError(f"{name} must be one of {list(allowed)}, not {value!r}.")
    if not isinstance(value, bool) and allowed.is_satisfied_by(value):
        if allowed.type is Integral:
            return int(value)
        with np.errstate(over="ignore"):
            if allowed.is_satisfied_by(np.float32(value)):
                return float(value)
    raise ValueError(f"{name} must be {allowed}, not {value!r}.")


def check_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `Parameters` that are set in `given`, checked. A random generator gives a seed."""
    names = [each.name for each in fields(Parameters) if given.get(each.name) is not None]
    return {name: _check(name, given[name]) for name in names}


def resolve_parameters(
    given: Mapping[str, Any], objective: str, shape: Shape, precedent: Precedent | None = None
) -> Parameters:
    """Check the parameters that are set, and fill in those that are None."""
    chosen = check_parameters(given)
    precedent = precedent or Precedent.of(chosen, shape.n_rows)
    has_default_trees, shape = precedent.has_default_trees, shape._replace(n_rows=precedent.n_rows)
    defaults = choose_defaults(chosen, shape, has_default_trees, precedent.pilot)
    parameters = Parameters(
        **defaults | chosen, set_by_user=frozenset(chosen), has_default_trees=has_default_trees
    )
    _refuse_conflicts(parameters, objective)
    return parameters


def find_unread_settings(objective: str, metrics: Sequence[Any]) -> dict[str, str]:
    """The settings that neither this loss nor these metrics read, each with the loss that does."""
    return {
        name: loss
        for name, (loss, metric) in _SETTINGS.items()
        if objective.removeprefix("survival:") != loss and metric not in metrics
    }


def refuse_unread_settings(parameters: Parameters, objective: str, metrics: Sequence[Any]) -> None:
    """Raise if the user set another loss's parameter, which shows that they meant that loss."""
    for name, loss in find_unread_settings(objective, metrics).items():
        if name in parameters.set_by_user:
            raise ValueError(
                f"{name} belongs to objective={loss!r}, but the objective is {objective}. Set "
                f"that objective, or leave {name} unset."
            )


def refuse_other_lengths(parameters: Parameters, n_outputs: int) -> None:
    """Raise if a parameter with several values does not have one for each output."""
    for name in _ONE_OR_ONE_FOR_EACH:
        if (count := np.size(getattr(parameters, name))) not in (1, n_outputs):
            raise ValueError(f"{name} must be one number or {n_outputs}, not {count}.")


def _check(name: str, value: Any) -> Any:
    if name == "random_state" and isinstance(value, np.random.RandomState | np.random.Generator):
        return int.from_bytes(value.bytes(4))
    may_be_several = name in _ONE_OR_ONE_FOR_EACH or name == "learning_rate"
    if name in _LISTS or (may_be_several and np.ndim(value)):
        values = value if np.ndim(value) == 1 and len(value) else [value]
        return tuple(check(name, each, _RANGES[name]) for each in values)
    return check(name, value, _RANGES[name]) if name in _RANGES else value


def _refuse_conflicts(parameters: Parameters, objective: str) -> None:
    rates = parameters.learning_rate
    if isinstance(rates, tuple) and len(rates) < parameters.n_estimators:
        raise ValueError(
            f"learning_rate lists {len(rates)} rounds, but n_estimators is "
            f"{parameters.n_estimators}."
        )
    if parameters.tree_method == "exact" and parameters.grow_policy != "depthwise":
        raise ValueError(
            f"tree_method='exact' cannot serve grow_policy={parameters.grow_policy!r}. Use 'hist'."
        )
    if parameters.multi_strategy != VECTOR_LEAVES and parameters.sketch_size:
        raise ValueError(f"sketch_size needs multi_strategy={VECTOR_LEAVES!r}.")
    if parameters.grow_policy == "symmetric":
        if parameters.colsample_bynode < 1:
            raise ValueError(
                "colsample_bynode cannot serve symmetric trees. Use colsample_bylevel."
            )
        is_shallow = 0 < parameters.max_depth <= MAX_SYMMETRIC_DEPTH
        if not (is_shallow or 0 < parameters.max_leaves <= 2**MAX_SYMMETRIC_DEPTH):
            raise ValueError(
                f"max_depth must be from 1 to {MAX_SYMMETRIC_DEPTH} for symmetric trees."
            )
    if parameters.leaf_estimation_iterations > 1 and objective in ("absolute_error", "quantile"):
        raise ValueError(
            f"leaf_estimation_iterations must be 1: {objective} refits leaves exactly."
        )
    if parameters.scale_pos_weight != 1 and objective not in ("logloss", "squared_error"):
        raise ValueError(f"scale_pos_weight does not apply to {objective}. Use sample_weight.")
