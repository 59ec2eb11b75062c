"""One of CatBoost's fits in our terms: an estimator, its Datasets, and then its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tritonboost.callback import EarlyStopping
from tritonboost.compat.catboost import sets
from tritonboost.compat.catboost.losses import Loss, read_loss
from tritonboost.compat.catboost.metrics import CatBoostMetric, read_metric
from tritonboost.compat.catboost.parameters import fill_defaults, read_monotone, translate
from tritonboost.compat.catboost.pool import Pool
from tritonboost.data.columns import DECLARING
from tritonboost.dataset import Dataset
from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.model.model import Model
from tritonboost.parameters import check, integers
from tritonboost.ranker import TritonBoostRanker
from tritonboost.training.evaluation import Scores

# The prediction that a raw one of 0 stands for, which is what `base_score` takes.
_AT_ZERO = {"logloss": 0.5, "poisson": 1.0, "tweedie": 1.0}


@dataclass(frozen=True)
class Outcome:
    """What a fit leaves. A loaded model has only the first."""

    model: Model
    params: Mapping[str, Any] = field(default_factory=dict)  # complete
    scores: Scores = field(default_factory=dict)  # by CatBoost's names for the sets
    best_scores: dict[str, dict[str, float]] = field(default_factory=dict)
    best_iteration: int | None = None
    class_weights: Mapping[Any, float] = field(default_factory=dict)


class Plan:
    """The choices for a fit on `pool`. `params` are from `read_params`, and name the loss."""

    def __init__(
        self, params: Mapping[str, Any], pool: Pool, watched: Sequence[Pool], classify: bool
    ) -> None:
        self.loss = read_loss(params["loss_function"], classify)
        if pool.label is None and pool.pairs is None:
            raise ValueError("A fit needs labels, or for PairLogit pairs.")
        pool.declare(**{name: params.get(name) for name in DECLARING})
        if params.get("use_best_model") and not watched:
            raise ValueError("use_best_model needs an eval_set.")
        uses_best = bool(params.get("use_best_model", bool(watched)))
        self.params = fill_defaults(params, self.loss, pool.shape, uses_best)
        self.pool, *self.watched = (
            sets.without_unread_weights(sets.with_border(each, params), self.loss)
            for each in (pool, *watched)
        )
        self.class_weights = sets.find_class_weights(params, self.pool, self.loss)
        weights = sets.row_weights(self.pool, self.class_weights, of_groups=True)
        self.metrics = self._list_metrics(is_weighted=weights is not None)
        self.ranks = self.loss.kind == "ranking" or any(each.needs_groups for each in self.metrics)
        self._ours = translate(self.params, self.loss, 1 if weights is None else weights.mean())
        check("metric_period", self.params["metric_period"], integers(1))

    @property
    def patience(self) -> int | None:
        """The rounds without a better score after which the fit stops, if it does."""
        return self.params.get("od_wait", 20 if "od_type" in self.params else None)

    def dataset(self, pool: Pool) -> Dataset:
        """The training pool or a watched one, with the training pool's kinds of columns."""
        weights = sets.row_weights(pool, self.class_weights, of_groups=not self.ranks)
        reads_pairs = "PairLogit" in (self.loss.name, *(each.name for each in self.metrics))
        queries = vars(sets.list_queries(pool, reads_pairs)) if self.ranks else {}
        if pool is not self.pool and not (pool.names and self.pool.names):
            pool.declare(**self.pool.declared)
        elif pool is not self.pool:
            names = self.pool.get_feature_names()
            pool.declare(**{k: [names[at] for at in own] for k, own in self.pool.declared.items()})
        return Dataset(
            pool.data, pool.label, weights, base_margin=pool.baseline, **queries,
            **pool.by_position(), max_bin=self._ours["max_bin"], device=self._ours["device"],
        )  # fmt: skip

    def estimator(self, callbacks: Sequence[Any], is_watched: bool, verbose: bool | None) -> Any:
        """Its `eval_set` must start with the training set. `is_watched` says that others follow."""
        kind: Any = TritonBoostClassifier if self.loss.kind == "classes" else TritonBoostRegressor
        if is_watched and self.patience:
            callbacks = [*callbacks, EarlyStopping(self.patience, self.metrics[0].name)]
        base_score = None
        if not self.params["boost_from_average"] or self.pool.baseline is not None:
            is_binary = self.loss.kind == "classes" and callable(self.loss.objective)
            base_score = 0.5 if is_binary else _AT_ZERO.get(self.loss.objective, 0.0)
        directions = self.params.get("monotone_constraints")
        return (TritonBoostRanker if self.ranks else kind)(
            **self._ours, base_score=base_score, eval_metric=self.metrics, callbacks=callbacks,
            monotone_constraints=read_monotone(directions, self.pool.get_feature_names()),
            verbose=verbose,
        )  # fmt: skip

    def name_scores(self, scores: Scores) -> Scores:
        """Our `evals_result_` under CatBoost's names for the sets. The lists are not copied."""
        learn, *others = scores.values()
        skipped = {each.name for each in self.metrics if each.skips_learn}
        names = ["validation"] if len(others) == 1 else list(scores)[: len(others)]
        learn = {name: own for name, own in learn.items() if name not in skipped}
        return {"learn": learn, **dict(zip(names, others, strict=True))}

    def conclude(self, fitted: Any) -> Outcome:
        """The results of the estimator's fit, with the model cut as `use_best_model` asks."""
        scores, model = self.name_scores(fitted.evals_result_), fitted.model_
        n_new = len(fitted.evals_result_["validation_0"][self.metrics[0].name])
        kept = sorted({*range(0, n_new, self.params["metric_period"]), n_new - 1})
        best, n_rounds = None, model.n_rounds
        maximize = {each.name: each.formula.maximize for each in self.metrics}
        if len(scores) > 1:
            watched = list(scores.values())[-1][self.metrics[0].name]
            scored = range(n_new) if self.patience else kept
            best = _find_best(watched, scored, self.metrics[0].formula.maximize)
            if self.params["use_best_model"]:
                least = min(self.params["best_model_min_trees"], n_new) - 1
                late = [each for each in scored if each >= least]
                n_rounds += _find_best(watched, late, self.metrics[0].formula.maximize) + 1 - n_new
        thinned = {
            name: {metric: [own[each] for each in kept] for metric, own in metrics.items()}
            for name, metrics in scores.items()
        }
        if best is not None and self.patience:  # the rule for stopping has seen every round
            list(thinned.values())[-1][self.metrics[0].name] = watched
        best_scores = {
            name: {key: (max if maximize[key] else min)(own) for key, own in metrics.items()}
            for name, metrics in thinned.items()
        }
        ensemble = model._with_only((0, n_rounds))._ensemble
        names = ensemble.columns.names or (self.pool.names and tuple(self.pool.names)) or None
        model = Model(replace(ensemble, columns=replace(ensemble.columns, names=names)))
        params = self.params | {"eval_metric": self.params.get("eval_metric", self.metrics[0].name)}
        return Outcome(model, params, thinned, best_scores, best, self.class_weights)

    def _list_metrics(self, is_weighted: bool) -> list[CatBoostMetric]:
        """First the one that decides the best round, then the loss's own, then `custom_metric`."""
        own, given = own_metric(self.loss, self.pool), self.params.get("eval_metric")
        if own is None and given is None:
            raise ValueError("With an object as loss_function, set eval_metric.")
        metrics = [read_metric(each) for each in (given, own) if each is not None]
        custom = self.params.get("custom_metric", [])
        for each in map(read_metric, custom if isinstance(custom, list | tuple) else [custom]):
            metrics += each.by_weighting() if is_weighted else [each]
        n_classes = len(np.unique(self.pool.label)) if self.loss.name == "MultiClass" else 0
        if len(metrics[0].by_class(n_classes)) > 1:
            raise ValueError(
                f"eval_metric {metrics[0].name} has a value for each class. Use TotalF1."
            )
        first: dict[str, CatBoostMetric] = {}
        for each in (own for metric in metrics for own in metric.by_class(n_classes)):
            first.setdefault(each.name, each)
        return list(first.values())


def own_metric(loss: Loss, pool: Pool) -> str | None:
    """The metric that CatBoost reports for a loss. A user's object has none."""
    if loss.name == "YetiRank" and pool.label is not None:
        return "PFound" if 0 <= pool.label.min() <= pool.label.max() <= 1 else "NDCG"
    if loss.name in ("YetiRank", "LambdaMart"):
        return "NDCG"
    return None if callable(loss.objective) else str(loss.description)


def _find_best(scores: Sequence[float], among: Sequence[int], maximize: bool) -> int:
    """The earliest of the best, and never a NaN unless all are."""
    losses = np.take(scores, among) * (-1 if maximize else 1)
    return among[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
