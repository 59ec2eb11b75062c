"""XGBoost's objectives and metrics, where they differ from ours in more than their names."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost.compat.objectives import OUR_NAMES
from tritonboost.compat.refusals import not_offered
from tritonboost.compat.xgboost.dmatrix import DMatrix
from tritonboost.objectives.survival_metrics import SURVIVAL_METRICS

_RANKING_METRICS = ("ndcg", "map")
_METRICS = (
    "rmse", "rmsle", "mae", "mape", "mphe", "quantile", "logloss", "error", "merror", "mlogloss",
    "auc", "aucpr", "poisson-nloglik", "gamma-nloglik", "gamma-deviance", "tweedie-nloglik",
    *SURVIVAL_METRICS, *_RANKING_METRICS,
)  # fmt: skip


class Objective(NamedTuple):
    """What XGBoost ties to an objective's name."""

    metric: str
    record: str | None = None  # that holds its settings in a model file
    settings: tuple[str, ...] = ()


_PLAIN = "reg_loss_param", ("scale_pos_weight",)
_OF_CLASSES = Objective("mlogloss", "softmax_multiclass_param", ("num_class",))
_OF_QUERIES = Objective("ndcg@32", "lambdarank_param")
AFT_SETTINGS = "aft_loss_distribution", "aft_loss_distribution_scale"
OBJECTIVES = {
    "reg:squarederror": Objective("rmse", *_PLAIN),
    "reg:logistic": Objective("rmse", *_PLAIN),
    "binary:logistic": Objective("logloss", *_PLAIN),
    "reg:gamma": Objective("gamma-deviance", *_PLAIN),
    "reg:absoluteerror": Objective("mae"),
    "reg:pseudohubererror": Objective("mphe", "pseudo_huber_param", ("huber_slope",)),
    "reg:quantileerror": Objective("quantile", "quantile_loss_param", ("quantile_alpha",)),
    "count:poisson": Objective("poisson-nloglik", "poisson_regression_param", ("max_delta_step",)),
    "reg:tweedie": Objective(
        "tweedie-nloglik", "tweedie_regression_param", ("tweedie_variance_power",)
    ),
    "survival:cox": Objective("cox-nloglik"),
    "survival:aft": Objective("aft-nloglik", "aft_loss_param", AFT_SETTINGS),
    "multi:softprob": _OF_CLASSES,
    "multi:softmax": _OF_CLASSES,
    "rank:ndcg": _OF_QUERIES,
    "rank:pairwise": _OF_QUERIES,
}


def name_loss(objective: Any) -> str:
    """Our name for an objective that can be trained."""
    if not isinstance(objective, str) or objective not in OBJECTIVES:
        raise not_offered(f"the objective {objective!r}", f"These are: {', '.join(OBJECTIVES)}.")
    return OUR_NAMES.get(objective, objective)


def name_metric(metric: Any, has_queries: bool) -> str:
    """Our name for a metric. The ranking metrics may end in a minus, which `adjust` reads."""
    kind = str(metric).removesuffix("-").partition("@")[0]
    if not isinstance(metric, str) or kind not in _METRICS:
        raise not_offered(f"the metric {metric!r}", f"These are: {', '.join(_METRICS)}.")
    if has_queries and kind in ("auc", "aucpr"):
        raise not_offered(f"{kind} by query", "Use ndcg or map.")
    return metric.removesuffix("-") if needs_queries(metric) else metric


def needs_queries(name: str) -> bool:
    """Whether an objective or a metric, as XGBoost names it, is for ranking."""
    return name.startswith("rank:") or name.removesuffix("-").partition("@")[0] in _RANKING_METRICS


def find_adjustment(metric: str, data: DMatrix) -> tuple[float, float]:
    """The factor and the addend that turn our score into XGBoost's.

    We leave out the queries with nothing relevant. It counts them as 1, or after a minus as 0.
    """
    if not needs_queries(metric) or "group" not in data._info:
        return 1.0, 0.0
    sizes = data._info["group"]
    is_scored = np.bincount(data._number_queries(), data._info["label"] > 0, len(sizes)) > 0
    share = float(np.average(is_scored, weights=data._info.get("weight", 1.0) * (sizes > 0)))
    return share, 0.0 if metric.endswith("-") else 1 - share


def is_maximized(metric: str) -> bool:
    """XGBoost's guess from a metric's name, which it also makes for the names of functions.

    It would minimise the accuracy of intervals, which nobody can want.
    """
    rising = "auc", "pre", "concordance", "interval-regression-accuracy", *_RANKING_METRICS
    return metric != "mape" and metric.startswith(rising)


def huber_intercept(data: DMatrix, slope: float) -> list[float]:
    """One Newton step from 0 for each target, where our estimators start from the median."""
    labels = data._info["label"].reshape(data.num_row(), -1).astype(np.float64)
    scale, weights = np.hypot(1, labels / slope), data._weigh_rows()
    gradient, hessian = (np.average(each, 0, weights) for each in (-labels / scale, scale**-3))
    return (-gradient / hessian).tolist()


def softmax_intercept(data: DMatrix, n_classes: int) -> np.ndarray:
    """The centred logarithms of the classes' shares, some of which may be 0."""
    totals = np.bincount(data._info["label"].astype(np.intp), data._weigh_rows(), n_classes)
    margins = np.log(totals / totals.sum() + 1e-6)
    return (margins - margins.mean()).astype(np.float32)
