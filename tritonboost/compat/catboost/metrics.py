"""CatBoost's metric strings and objects, as values for our `eval_metric`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import gammaln

from tritonboost.backends.base import Backend
from tritonboost.compat.catboost.formulas import FORMULAS, Formula
from tritonboost.compat.catboost.losses import Description
from tritonboost.compat.refusals import not_offered
from tritonboost.data.centring import uncentred
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.metrics import HostMetric, MeanLoss, MetricFactory, make_metric
from tritonboost.objectives.ranking_metrics import RANKING_METRICS, RankMetric
from tritonboost.objectives.restoring import OfUncentred
from tritonboost.objectives.task import Task
from tritonboost.parameters import check, integers
from tritonboost_kernels.records import Array

LEARN = "validation_0"  # a fit's first evaluation set is its training set
_NOT_ON_LEARN = "AUC", "NDCG", "PFound", "Kappa", "MedianAbsoluteError"  # for their cost
_NEVER_WEIGHTED = "MAP", "MedianAbsoluteError"
_BY_RANK = "NDCG", "MAP", "MRR", "PFound"


@dataclass(frozen=True, eq=False)
class CatBoostMetric(MetricFactory):
    """One of CatBoost's metrics. `name` is its key in the results."""

    name: str
    description: Description
    formula: Formula
    is_weighted: bool = True
    skips_learn: bool = False

    @property
    def needs_groups(self) -> bool:
        """Whether it is taken query by query."""
        return self.formula.ours in RANKING_METRICS

    def by_weighting(self) -> list["CatBoostMetric"]:
        """With weights, CatBoost reports most of its `custom_metric` both with and without them."""
        name, options = self.description
        if "use_weights" in options or name in ("AUC", *_NEVER_WEIGHTED) or name not in FORMULAS:
            return [self]
        return [
            read_metric(str(Description(name, options | {"use_weights": each})))
            for each in ("true", "false")
        ]

    def by_class(self, n_classes: int) -> list["CatBoostMetric"]:
        """What CatBoost reports for it under softmax. For other losses `n_classes` is 0."""
        name, options = self.description
        if n_classes and name == "AUC":
            return [read_metric(str(Description(name, {"type": "Mu"} | options)))]
        if not n_classes or "class" not in self.formula.options or "class" in options:
            return [self]
        each_own = (Description(name, options | {"class": str(each)}) for each in range(n_classes))
        return [read_metric(str(each)) for each in each_own]

    def __call__(self, task: Task, data: Metadata, backend: Backend) -> Metric:
        if self.skips_learn and data.name == LEARN:
            return _Skipped(self.name)
        task = replace(task, positive=1)
        if not self.is_weighted:
            equal = data.grouping and replace(
                data.ranked, weights=np.ones_like(data.ranked.weights)
            )
            data = replace(data, weights=None, grouping=equal)
        if self._is_ours(task):
            metric, finish = self._make_ours(task, data, backend)
            if type(metric) is MeanLoss and self.is_weighted and finish is None:
                metric.name = self.name  # left as it is, one launch can score all folds
                return metric
            kind = _RenamedOnHost if isinstance(metric, HostMetric) else _Renamed
            return kind(self, metric, finish or float)
        if self.formula.on_host is None:
            raise not_offered(f"the metric {self.name} for this loss")
        return _OnHost(self, task, data)

    def _is_ours(self, task: Task) -> bool:
        objective, given = task.objective, self.description
        if objective.link not in self.formula.links:
            return False
        if self.formula.ours == "quantile":  # ours takes its levels from the loss
            levels = objective.parameters.quantile_alpha if task.name == "quantile" else (0.5,)
            return tuple(given.numbers("alpha", 0.5)) == levels
        is_multilabel = objective.link == "sigmoid" and task.n_outputs > 1
        if is_multilabel and given.name == "AUC":
            return False
        return not (is_multilabel and given.name in ("Accuracy", "ZeroOneLoss"))

    def _make_ours(
        self, task: Task, data: Metadata, backend: Backend
    ) -> tuple[Metric, Callable[[float], float] | None]:
        """Our metric, and what turns its score into CatBoost's if they differ."""
        (name, options), ours = self.description, self.formula.ours
        if name in _BY_RANK:
            return _make_rank_metric(self.description, ours, data, backend)
        if ours == "error" and task.objective.link == "softmax":
            ours = "merror"
        elif name == "TotalF1":
            average = options.get("average", "Weighted")
            ours += check("average", average, ("Weighted", "Macro", "Micro")).lower()
        elif name == "Tweedie":
            ours += f"@{self.description.numbers('variance_power')[0]}"
        elif name == "QuerySoftMax":
            [beta] = self.description.numbers("beta", 1.0)
            parameters = replace(task.objective.parameters, query_softmax_beta=beta)
            task = replace(task, objective=type(task.objective)(parameters))
        metric = make_metric(ours, task, data, backend)
        if name == "Poisson":  # CatBoost leaves out the term that only y decides
            constant = np.average(gammaln(data.y[0] + 1.0), weights=data.weights)
            return metric, lambda score: float(score - constant)
        finish = self.formula.finish
        return metric, None if finish is None else lambda score: finish(score, task.n_outputs)


def read_metric(given: Any) -> CatBoostMetric:
    """From a string such as "NDCG:top=5", or an object with CatBoost's three methods."""
    if not isinstance(given, str):
        if not hasattr(given, "evaluate"):
            raise ValueError(f"A metric is a string or an object with evaluate, not {given!r}.")
        name = type(given).__name__
        formula = Formula(bool(given.is_max_optimal()), on_host=partial(_evaluate, given))
        return CatBoostMetric(name, Description(name, {}), formula)
    return _read_string(given)


@cache  # fits share their launches only if they have the same objects as metrics
def _read_string(given: str) -> CatBoostMetric:
    description = name, options = Description.parse(given)
    if (known := FORMULAS.get(name)) is None:
        raise not_offered(f"the metric {name!r}", f"It has {', '.join(FORMULAS)}.")
    description.refuse_other_options([*known.options, "use_weights", "hints"])
    if name == "AUC" and options.get("type", "Classic") not in ("Classic", "Mu"):
        raise not_offered(str(description), "It has the types Classic and Mu.")
    skips_learn = name in _NOT_ON_LEARN
    if "hints" in options:
        hints = check("hints", options["hints"], ("skip_train~true", "skip_train~false"))
        skips_learn = hints.endswith("true")
    weighting = options.get("use_weights", str(name != "AUC")).lower()
    is_weighted = check("use_weights", weighting, ("true", "false")) == "true"
    shown = {key: options[key] for key in ("use_weights", *known.options) if key in options}
    shown |= {"use_weights": weighting} if "use_weights" in shown else {}
    shown |= {"type": options.get("type", "Base")} if name == "NDCG" else {}
    is_weighted = is_weighted and name not in _NEVER_WEIGHTED
    return CatBoostMetric(
        str(Description(name, shown)), description, known, is_weighted, skips_learn
    )


def _evaluate(metric: Any, _: Description, y: np.ndarray, raw: np.ndarray, weights: Any) -> float:
    return float(metric.get_final_error(*metric.evaluate(raw, y[0] if len(y) == 1 else y, weights)))


def _make_rank_metric(
    given: Description, ours: str, data: Metadata, backend: Backend
) -> tuple[Metric, Callable[[float], float]]:
    """Ours leave out the queries with nothing relevant. CatBoost scores them 1 in NDCG, else 0."""
    if data.grouping is None:
        raise ValueError(f"{given.name} needs group_id.")
    [top], plain = given.numbers("top", -1), uncentred(data)
    if (
        given.name == "NDCG"
        and check("type", given.options.get("type", "Base"), ("Base", "Exp")) == "Base"
    ):
        plain = replace(plain, targets=np.log2(1 + plain.targets))  # so that the gain is y
    metric = RankMetric(
        ours if top == -1 else f"{ours}@{check('top', int(top), integers(1))}", plain, backend
    )
    share, empty = metric.total_weight / math.fsum(data.ranked.weights), given.name == "NDCG"
    restored = metric if data.offsets is None else OfUncentred(metric, 1, data, backend)
    return restored, lambda score: share * score + (1 - share) * empty


class _Renamed(Metric):
    """A metric of ours under CatBoost's name, and with its score."""

    def __init__(
        self, given: CatBoostMetric, metric: Metric, finish: Callable[[float], float]
    ) -> None:
        self.name, self.n_sums, self.maximize = given.name, metric.n_sums, given.formula.maximize
        self._metric, self._finish, self._is_weighted = metric, finish, given.is_weighted

    def add_to(self, rows: Rows, sums: Array) -> None:
        self._metric.add_to(rows if self._is_weighted else replace(rows, weights=None), sums)

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return float(self._finish(self._metric.score(rows, sums)))


class _RenamedOnHost(_Renamed, HostMetric):
    """The same for a metric that must see every round."""


class _OnHost(HostMetric):
    def __init__(self, given: CatBoostMetric, task: Task, data: Metadata) -> None:
        self.name, self.maximize, self.task, self.data = (
            given.name,
            given.formula.maximize,
            task,
            data,
        )
        assert given.formula.on_host is not None
        self._formula = partial(given.formula.on_host, given.description, data.y.astype(float))
        self._weights = np.ones(data.n_rows) if data.weights is None else data.weights.astype(float)

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return float(self._formula(self._margins(rows), self._weights))


class _Skipped(Metric):
    """Holds the place of a metric that is not computed on this set."""

    n_sums = 0

    def __init__(self, name: str) -> None:
        self.name = name

    def add_to(self, rows: Rows, sums: Array) -> None:
        pass

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return math.nan
