"""The metrics by name, and those that take each row by itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.centring import uncentred
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.averages import class_shares, integer_weights, weighted_mean
from tritonboost.objectives.class_metrics import CLASS_METRICS, ClassScore
from tritonboost.objectives.classes import ask_about_positive
from tritonboost.objectives.direction import rises_with_quality
from tritonboost.objectives.losses import check_domain
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.r_squared import RSquared, explained_share, total_squares
from tritonboost.objectives.ranking_metrics import RANKING_METRICS, make_ranking_metric
from tritonboost.objectives.restoring import OfSortedQuantiles, OfUncentred
from tritonboost.objectives.sizes import mean_weight
from tritonboost.objectives.survival_losses import SurvivalLoss
from tritonboost.objectives.survival_metrics import SURVIVAL_METRICS, make_survival_metric
from tritonboost.objectives.task import Task
from tritonboost.parameters import (
    TWEEDIE_POWERS,
    ZERO_TO_ONE,
    check,
)
from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.common.exact_sum.reference import read_each_sum, read_sum
from tritonboost_kernels.gradients.metrics.reference import sum_losses
from tritonboost_kernels.prediction.link.reference import link_value
from tritonboost_kernels.records import N_BUCKETS, Array

_POINTWISE_LINKS = ("identity", "sigmoid", "exponent")
# The links that a metric can score, and the targets.
_METRICS = {
    "rmse": (_POINTWISE_LINKS, "of any size"),
    "rmsle": (_POINTWISE_LINKS, "of 0 or more"),
    "mae": (_POINTWISE_LINKS, "of any size"),
    "mape": (_POINTWISE_LINKS, "of any size"),
    "mphe": (_POINTWISE_LINKS, "of any size"),
    "quantile": (_POINTWISE_LINKS, "of any size"),
    "r2": (_POINTWISE_LINKS, "of any size"),
    "logloss": (("sigmoid",), "from 0 to 1"),
    "error": (_POINTWISE_LINKS, "from 0 to 1"),
    "poisson-nloglik": (("exponent",), "of 0 or more"),
    "gamma-nloglik": (("exponent",), "above 0"),
    "gamma-deviance": (("exponent",), "above 0"),
    "tweedie-nloglik": (("exponent",), "of 0 or more"),
    "mlogloss": (("softmax",), "of any size"),
    "merror": (("softmax",), "of any size"),
    "auc": ((*_POINTWISE_LINKS, "softmax"), "from 0 to 1"),
    "aucpr": ((*_POINTWISE_LINKS, "softmax"), "from 0 to 1"),
    **dict.fromkeys(CLASS_METRICS, (("sigmoid", "softmax"), "from 0 to 1")),
}
_OF_DIFFERENCES = ("rmse", "mae", "mphe", "quantile", "r2")
_OF_ORDER = ("auc", "aucpr", *RANKING_METRICS)
_SUFFIX_RANGES = {"error": ZERO_TO_ONE, "tweedie-nloglik": TWEEDIE_POWERS}


class MetricFactory(ABC):
    """A value for `eval_metric` that builds its own `Metric` for each set."""

    @abstractmethod
    def __call__(self, task: Task, data: Metadata, backend: Backend) -> Metric:
        """The metric on the set that `data` describes."""


def check_metric_names(given: Any) -> list[Any]:
    """`eval_metric` as a list. A misspelt name is refused even if no set is evaluated."""
    metrics = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for metric in metrics:
        if not callable(metric):
            known = [*_METRICS, *RANKING_METRICS, *SURVIVAL_METRICS]
            check("eval_metric", str(metric).partition("@")[0], known)
    return metrics


def make_metric(
    metric: str | Callable[..., float], task: Task, data: Metadata, backend: Backend
) -> Metric:
    """Build the metric for a name or a user's function, on the set that `data` describes."""
    if isinstance(metric, MetricFactory):
        return metric(task, data, backend)
    if callable(metric):
        return UserMetric(metric, task, data, backend)
    kind, ranks = str(metric).partition("@")[0], _quantile_ranks(task)
    if kind in SURVIVAL_METRICS or task.objective.is_censored:
        return make_survival_metric(str(metric), task.objective, data, backend)
    if kind in _OF_ORDER and not _survives_centring(kind, task, data):
        made = _named_metric(str(metric), task, uncentred(data), backend)
        made = OfUncentred(made, task.n_outputs, data, backend)
    else:
        made = _named_metric(str(metric), task, data, backend)
    if ranks and not isinstance(made, HostMetric):  # which sorts them itself
        return OfSortedQuantiles(made, ranks, data, backend)
    return made


def _quantile_ranks(task: Task) -> list[int]:
    """With several quantiles, each output's place among the levels. Otherwise empty."""
    levels = task.objective.parameters.quantile_alpha
    if task.name != "quantile" or len(levels) == 1:
        return []
    return np.argsort(np.argsort(levels, kind="stable")).tolist()


def _survives_centring(kind: str, task: Task, data: Metadata) -> bool:
    """Whether the set's targets and margins give the score of those that the user knows."""
    if data.offsets is None:
        return True
    if task.objective.link != "identity":
        return False
    if kind == "pair_logit":
        return data.offsets.shape[1] == 1
    return kind == "query_rmse" or (kind in _OF_DIFFERENCES and not task.objective.compares_rows)


def _named_metric(metric: str, task: Task, data: Metadata, backend: Backend) -> Metric:
    kind, has_setting, text = metric.partition("@")
    if kind in RANKING_METRICS:
        return make_ranking_metric(metric, task.objective.parameters, data, backend)
    links, domain = _METRICS[kind]
    link = task.objective.link
    if link not in links:
        suited = [name for name, (links, _) in _METRICS.items() if link in links]
        raise ValueError(f"eval_metric {metric!r} cannot score {task.name}. These can: {suited}.")
    if link != "softmax":
        check_domain(data, domain, metric)
    parameters = task.objective.parameters
    setting: Any = {
        "mphe": parameters.huber_slope,
        "quantile": parameters.quantile_alpha if task.name == "quantile" else 0.5,
        "tweedie-nloglik": parameters.tweedie_variance_power,
    }.get(kind, 0.5)
    if has_setting:
        if kind not in _SUFFIX_RANGES or not text.replace(".", "", 1).isdigit():
            raise ValueError(f"eval_metric {metric!r}: only {list(_SUFFIX_RANGES)} take @number.")
        setting = check(f"The number in eval_metric {metric!r}", float(text), _SUFFIX_RANGES[kind])
    if kind == "error" and task.positive == 0:
        setting = 1 - setting  # margins are those of the last class
    if kind in ("auc", "aucpr"):
        return CurveArea(kind, task, data, backend)
    if kind in CLASS_METRICS:
        return ClassScore(kind, task, data, backend)
    if kind == "r2":
        on_device = _survives_centring(kind, task, data)
        return RSquared(task, data, backend) if on_device else Float64RSquared(task, data)
    if not _survives_centring(kind, task, data):
        return Float64Loss(metric, setting, task, data)
    return MeanLoss(metric, setting, task, data, backend)


class MeanLoss(Metric):
    """The weighted mean of a pointwise loss, summed by the op `sum_losses`."""

    n_sums = 1

    def __init__(
        self, name: str, setting: Any, task: Task, data: Metadata, backend: Backend
    ) -> None:
        self.name, self.kind, self.link = name, name.partition("@")[0], task.objective.link
        self.backend = backend
        self.settings = backend.upload(np.full(task.n_outputs, setting, np.float32))
        weight = mean_weight(data)
        self.total_weight = weight * data.n_rows * (1 if self.link == "softmax" else task.n_outputs)
        self.constant = 0.0
        if self.kind == "poisson-nloglik":
            logs = gammaln(data.targets.astype(np.float64) + 1).astype(np.float32)
            self.constant = math.fsum(weighted_mean(y, data.weights) for y in logs) / len(logs)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self.backend.ops.sum_losses(
            self.kind, self.link, self.settings, rows.margins, rows.targets, rows.weights, sums[0]
        )

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return self.score_rounds(rows, sums[None])[0]

    def score_rounds(self, rows: Rows, sums: np.ndarray) -> list[float]:
        means = np.array(read_each_sum(sums[:, 0])) / self.total_weight + self.constant
        return (np.sqrt(means) if self.kind in ("rmse", "rmsle") else means).tolist()


class CurveArea(Metric):
    """The area under the ROC curve (auc) or the precision-recall curve (aucpr).

    With several classes, each is scored against the rest: auc weighs them by size, and aucpr
    equally.
    """

    maximize = True

    def __init__(self, name: str, task: Task, data: Metadata, backend: Backend) -> None:
        self.name, self.n_sums, self.backend = name, task.n_outputs, backend
        self.by_class = task.objective.link == "softmax"
        if (data.targets.min(axis=1) == data.targets.max(axis=1)).any():
            raise ValueError(f"{name} needs two classes, but y of {data.name} has only one.")
        weights = np.ones(data.n_rows, np.float32) if data.weights is None else data.weights
        self.weights = backend.upload(integer_weights(weights))
        self.shares = np.ones(task.n_outputs)
        self.is_mirrored = task.positive == 0  # margins and targets are those of the last class
        if self.is_mirrored:
            self.mirrored_scores = backend.zeros(data.targets.shape, np.float32)
            self.mirrored_targets = backend.upload(1 - data.targets)
        if self.by_class:
            shares = class_shares(data.targets[0], task.n_outputs, data.weights)
            self.shares = shares if name == "auc" else np.sign(shares)
            self.settings = backend.upload(task.settings())
            self.no_class = backend.upload(np.full((1, data.n_rows), -1, np.float32))
            self.derivatives = backend.zeros((task.n_outputs, 2, data.n_rows), np.float32)
            self.maxima = backend.zeros((task.n_outputs, 2), np.int32)

    def add_to(self, rows: Rows, sums: Array) -> None:
        ops, scores, targets = self.backend.ops, rows.margins, rows.targets
        if self.is_mirrored:
            scores, targets = self.mirrored_scores, self.mirrored_targets
            scores[:] = 0
            scores -= rows.margins
        if self.by_class:
            # For a row of no class, softmax's gradients are the probabilities.
            ops.compute_gradients(
                "softmax", self.settings, scores, self.no_class, None, self.derivatives, self.maxima
            )
            scores = self.derivatives[:, 0]
        ops.sum_curve_areas(
            self.name, *self.backend.sort_columns(scores.T), targets, self.weights, sums,
            one_against_rest=self.by_class,
        )  # fmt: skip

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return math.fsum(self.shares * [read_sum(each) for each in sums]) / math.fsum(self.shares)


class HostMetric(Metric):
    """A metric that reads the current margins on the host, so it is scored after every round."""

    n_sums = 0
    task: Task
    data: Metadata

    def add_to(self, rows: Rows, sums: Array) -> None:
        pass

    def _margins(self, rows: Rows) -> np.ndarray:
        """The margins as float64 (outputs, rows), with their offsets and sorted quantiles."""
        margins = to_host(rows.margins).astype(np.float64)
        if ranks := _quantile_ranks(self.task):
            margins = np.sort(margins, axis=0)[ranks]
        return margins if self.data.offsets is None else margins + self.data.offsets


class Float64Loss(HostMetric):
    """`MeanLoss` for a centred set, where the loss needs y with all its digits."""

    def __init__(self, name: str, setting: Any, task: Task, data: Metadata) -> None:
        self.name, self.kind, self.task, self.data = name, name.partition("@")[0], task, data
        self.settings = np.full(task.n_outputs, setting, np.float32)
        self.y = data.y.astype(np.float64)
        weight = mean_weight(data)
        self.total_weight = weight * data.n_rows * task.n_outputs

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        margins, weights = self._margins(rows), self.data.weights
        if _METRICS[self.kind][0] == ("exponent",):
            # The op keeps 24 bits of each term, and these may differ only in later ones.
            with np.errstate(all="ignore"):
                losses = self._log_link_losses(margins) * (1 if weights is None else weights)
            return math.fsum(losses.ravel().tolist()) / self.total_weight
        link, buckets = self.task.objective.link, np.zeros(N_BUCKETS, np.int64)
        sum_losses(self.kind, link, self.settings, margins, self.y, weights, buckets)
        mean = read_sum(buckets) / self.total_weight
        return math.sqrt(mean) if self.kind in ("rmse", "rmsle") else mean

    def _log_link_losses(self, margins: np.ndarray) -> np.ndarray:
        """Each row's loss, from y / prediction so that no large terms cancel in a deviance."""
        y, values = self.y, exp64(margins)
        ratios = y / values
        if self.kind == "gamma-deviance":
            return 2 * (ratios - 1 - log64(ratios))
        if self.kind == "gamma-nloglik":
            return ratios + margins
        if self.kind == "poisson-nloglik":
            least = gammaln(y + 1) + y - y * log64(y)  # the loss of predicting y itself
            return values * (1 - ratios + ratios * log64(ratios)) + least
        power = float(self.settings[0])
        return exp64((2 - power) * margins) * (1 / (2 - power) - ratios / (1 - power))


class Float64RSquared(HostMetric):
    """`RSquared` for a centred set, where the errors need y with all its digits."""

    name, maximize = "r2", True

    def __init__(self, task: Task, data: Metadata) -> None:
        self.task, self.data, self._totals = task, data, total_squares(data, task.n_outputs)

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        """R squared of the margins as they stand."""
        weights = 1 if self.data.weights is None else self.data.weights
        errors = link_value(self.task.objective.link, self._margins(rows)) - self.data.y
        return explained_share(list(map(math.fsum, errors * errors * weights)), self._totals)


class MarginTap:
    """A function as metric that scores nothing, but keeps the raw margins of each call."""

    def __init__(self) -> None:
        self.margins: list[np.ndarray] = []

    def __call__(self, y: np.ndarray, raw: np.ndarray, sample_weight: Any = None) -> float:
        """Keep `raw`, which is float64 (rows,) or (rows, outputs)."""
        self.margins.append(raw)
        return 0.0


class UserMetric(HostMetric):
    """The user's `function(y, predictions)` on NumPy arrays, such as a scikit-learn metric."""

    def __init__(
        self, function: Callable[..., float], task: Task, data: Metadata, backend: Backend
    ) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self.function, self.data, self.backend = function, data, backend
        self.link = {"softmax": "probability"}.get(task.objective.link, task.objective.link)
        self.link = "identity" if isinstance(function, MarginTap) else self.link
        self.task, self.scored_class = task, 1
        self.y = (data.targets if data.offsets is None else data.y.astype(np.float64)).T
        if data.classes is not None and task.n_outputs == 1:
            self.function, self.scored_class = ask_about_positive(
                function, data.classes, task.positive
            )

    def is_higher_better(self) -> bool:
        link, n_outputs = self.task.objective.link, self.task.n_outputs
        truth = self.y
        if isinstance(loss := self.task.objective, SurvivalLoss):
            truth = loss.ideal_predictions(self.data)[:, None]
        found = rises_with_quality(self._call, truth, link, n_outputs)
        if found is None:
            raise ValueError(
                f"eval_metric {self.name} scores the true y of {self.data.name} as it does wrong "
                "ones, so its direction is unknown. Stop by EarlyStopping(rounds, maximize=...)."
            )
        return found

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        values = np.ascontiguousarray(self._margins(rows).T)
        if self.link != "identity":
            linked = self.backend.zeros(values.shape, np.float64)
            self.backend.ops.apply_link(self.link, self.backend.upload(values), linked)
            values = to_host(linked)
        return self._call(values)

    def _call(self, values: np.ndarray) -> float:
        values = values if self.scored_class else 1 - values
        y = self.y
        y, values = (each[:, 0] if each.shape[1] == 1 else each for each in (y, values))
        if self.data.classes is not None:
            y = self.data.classes[y.astype(np.intp)]
        weights = {} if self.data.weights is None else {"sample_weight": self.data.weights.copy()}
        return float(self.function(y.copy(), values, **weights))
