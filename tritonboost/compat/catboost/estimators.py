"""`CatBoost` and its three estimators: parameters, `fit`, and each one's own predictions."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, Self

from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags

from tritonboost.compat.catboost.analysing import Analysing
from tritonboost.compat.catboost.errors import lacking, refuse_if_set
from tritonboost.compat.catboost.losses import Description
from tritonboost.compat.catboost.parameters import read_params
from tritonboost.compat.catboost.plan import Plan
from tritonboost.compat.catboost.pool import Pool, as_pool
from tritonboost.compat.catboost.reporting import list_hooks, override, read_period, warn_of_plot
from tritonboost.compat.catboost.scoring import eval_metric
from tritonboost.compat.catboost.search import Searching
from tritonboost.model.model import Model
from tritonboost.parameters import ZERO_TO_ONE, check, integers

_BY_POSITION = "iterations", "learning_rate", "depth", "l2_leaf_reg", "model_size_reg", "rsm"
_UNOFFERED = """
    calc_feature_statistics compare create_metric_calcer drop_unused_features get_borders
    get_leaf_values get_leaf_weights get_metadata get_object_importance get_test_eval
    get_test_evals get_tree_leaf_counts iterate_leaf_indexes plot_partial_dependence
    plot_predictions plot_tree save_borders select_features set_feature_names set_leaf_values
    set_scale_and_bias virtual_ensembles_predict
"""


class CatBoost(Analysing, Searching):
    """Trains under any loss, by default RMSE. `params` is a dictionary of CatBoost's parameters."""

    _kinds: tuple[str, ...] = "regression", "classes", "probabilities", "ranking"  # of losses

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self._params: dict[str, Any] = {}
        self.set_params(**params or {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters that are set, as they were given."""
        return dict(self._params)

    def get_param(self, key: str) -> Any:
        """One of those, or None."""
        return self._params.get(key)

    def set_params(self, **params: Any) -> Self:
        """Set parameters for the next fit. None unsets one."""
        merged = self._params | params
        read_params(merged)
        self._params = {name: value for name, value in merged.items() if value is not None}
        return self

    def copy(self) -> Self:
        """An independent copy, fitted if this one is."""
        return deepcopy(self)

    def fit(
        self, X: Any, y: Any = None, cat_features: Any = None, text_features: Any = None,
        embedding_features: Any = None, *, pairs: Any = None, sample_weight: Any = None,
        group_id: Any = None, group_weight: Any = None, pairs_weight: Any = None,
        baseline: Any = None, use_best_model: bool | None = None, eval_set: Any = None,
        verbose: bool | int | None = None, verbose_eval: bool | int | None = None,
        silent: bool | None = None, logging_level: str | None = None,
        metric_period: int | None = None, early_stopping_rounds: int | None = None,
        init_model: Any = None, callbacks: Sequence[Any] | None = None, plot: bool = False,
        plot_file: Any = None, log_cout: Any = None, log_cerr: Any = None, **others: Any,
    ) -> Self:  # fmt: skip
        """Train on a `Pool`, or on a table with the arguments that a Pool would hold.

        eval_set: a Pool, a tuple (X, y) or a list of those. The last decides the best iteration.
        init_model: a fitted model or its file, to add iterations to.
        callbacks: objects whose `after_iteration(info)` returns true to go on.
        The other arguments stand in for the parameters of their names.
        """
        refuse_if_set(**others)
        warn_of_plot(plot, plot_file)
        params = override(
            read_params(self._params), verbose=verbose, verbose_eval=verbose_eval, silent=silent,
            logging_level=logging_level, use_best_model=use_best_model,
            metric_period=metric_period, early_stopping_rounds=early_stopping_rounds,
        )  # fmt: skip
        pool = as_pool(
            X, y, pairs=pairs, weight=sample_weight, group_id=group_id, group_weight=group_weight,
            pairs_weight=pairs_weight, baseline=baseline,
        )  # fmt: skip
        pool.declare(
            cat_features=cat_features, text_features=text_features,
            embedding_features=embedding_features,
        )  # fmt: skip
        plan = self._plan(params, pool, _list_pools(eval_set))
        period = read_period(params)
        hooks = list_hooks(plan, period, callbacks or (), log_cout)
        estimator = plan.estimator(hooks, bool(plan.watched), None if period is None else False)
        data = [plan.dataset(each) for each in (plan.pool, *plan.watched)]
        self._outcome = plan.conclude(estimator.fit(data[0], eval_set=data, init_model=init_model))
        return self

    def _plan(self, params: Mapping[str, Any], pool: Pool, watched: Sequence[Pool]) -> Plan:
        params = {"loss_function": self._default_loss(params, pool), **params}
        plan = Plan(params, pool, watched, is_classifier(self))
        if plan.loss.kind not in self._kinds:
            raise ValueError(f"{type(self).__name__} cannot train under {plan.loss.name}.")
        return plan

    def _default_loss(self, params: Mapping[str, Any], pool: Pool) -> str:
        return "RMSE"

    def _default_prediction_type(self) -> str:
        return "RawFormulaVal"

    def predict(
        self, data: Any, prediction_type: str | None = None, ntree_start: int = 0,
        ntree_end: int = 0, thread_count: int = -1, verbose: Any = None, task_type: str = "CPU",
    ) -> Any:  # fmt: skip
        """Predict for a table, a Pool, whose baseline is added, or a single row.

        prediction_type: "RawFormulaVal", "Class", "Probability", "LogProbability" or "Exponent".
            Unset, a classifier gives classes, and a regressor values on the scale of y.
        ntree_start, ntree_end: a half-open range of iterations, where an end of 0 is the last.
        """
        kind = prediction_type or self._default_prediction_type()
        return self._predict(data, kind, ntree_start, ntree_end, thread_count)

    def staged_predict(
        self, data: Any, prediction_type: str | None = None, ntree_start: int = 0,
        ntree_end: int = 0, eval_period: int = 1, thread_count: int = -1, verbose: Any = None,
    ) -> Iterator[Any]:  # fmt: skip
        """Yield predictions after every `eval_period` iterations, and after the last.

        Unless `prediction_type` is set, a classifier gives classes, and the others raw predictions.
        """
        kind = prediction_type or ("Class" if is_classifier(self) else "RawFormulaVal")
        model, period = (
            self._between(ntree_start, ntree_end),
            check("eval_period", eval_period, integers(1)),
        )
        return self._stages(model, data, kind, period, thread_count)

    def __sklearn_tags__(self) -> Tags:
        tags = BaseEstimator().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted()

    def __getattr__(self, name: str) -> Any:
        if isinstance(member := getattr(type(self), name, None), property) and member.fget:
            return member.fget(self)  # to raise its own error, which says that a fit is needed
        raise lacking(type(self).__name__, name, _UNOFFERED)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._params.items())
        return f"{type(self).__name__}({listed})"


class _Estimator(CatBoost):
    """Takes its parameters by keyword, and the first few also by position."""

    _loss_function: str | None = None

    def __init__(self, *arguments: Any, **params: Any) -> None:
        if len(arguments) > len(_BY_POSITION) or params.keys() & _BY_POSITION[: len(arguments)]:
            raise TypeError(f"Only {_BY_POSITION} may be given by position, and each only once.")
        if params.get("loss_function") is None and params.get("objective") is None:
            params["loss_function"] = self._loss_function
        super().__init__(dict(zip(_BY_POSITION, arguments, strict=False)) | params)

    def set_params(self, **params: Any) -> Self:
        """Set parameters for the next fit. None unsets one."""
        unset = {"loss_function": None} if params.get("objective") is not None else {}
        return super().set_params(**unset | params)


class CatBoostRegressor(RegressorMixin, _Estimator):
    """Predicts numbers, by default under RMSE."""

    _kinds, _loss_function = ("regression",), "RMSE"

    def _default_prediction_type(self) -> str:
        return "Exponent" if self.model_._ensemble.link == "exponent" else "RawFormulaVal"

    def score(self, X: Any, y: Any = None) -> float:
        """R squared."""
        return float(super().score(X, as_pool(X, y).label))


class CatBoostClassifier(ClassifierMixin, _Estimator):
    """Predicts classes, by default under Logloss for two and MultiClass for more."""

    _kinds = "classes", "probabilities"

    def _default_loss(self, params: Mapping[str, Any], pool: Pool) -> str:
        if pool.label is not None and pool.label.ndim == 2:
            return "MultiLogloss"
        has_two = (
            "target_border" in params or pool.label is None or len(set(pool.label.tolist())) <= 2
        )
        return "Logloss" if has_two else "MultiClass"

    def _default_prediction_type(self) -> str:
        return "Class"

    def predict_proba(
        self, X: Any, ntree_start: int = 0, ntree_end: int = 0, thread_count: int = -1,
        verbose: Any = None, task_type: str = "CPU",
    ) -> Any:  # fmt: skip
        """Each row's probability of each of `classes_`."""
        return self._predict(X, "Probability", ntree_start, ntree_end, thread_count)

    def predict_log_proba(self, data: Any, *arguments: Any, **named: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return self.predict(data, "LogProbability", *arguments, **named)

    def staged_predict_proba(self, data: Any, *arguments: Any, **named: Any) -> Iterator[Any]:
        """`staged_predict` of probabilities."""
        return self.staged_predict(data, "Probability", *arguments, **named)

    def staged_predict_log_proba(self, data: Any, *arguments: Any, **named: Any) -> Iterator[Any]:
        """`staged_predict` of their logarithms."""
        return self.staged_predict(data, "LogProbability", *arguments, **named)

    def get_probability_threshold(self) -> float:
        """The probability above which the second of two classes is predicted."""
        return float(expit(self.model_._ensemble.features.dialect.class_margin))

    def set_probability_threshold(
        self, binclass_probability_threshold: float | None = None
    ) -> None:
        """Change that threshold, or with None go back to 0.5. A saved model keeps it."""
        given, ensemble = binclass_probability_threshold, self.model_._ensemble
        if ensemble.link != "sigmoid" or len(ensemble.bias) > 1:
            raise ValueError("Only a model of two classes has a probability threshold.")
        margin = logit(check("The threshold", 0.5 if given is None else given, ZERO_TO_ONE))
        dialect = ensemble.features.dialect._replace(class_margin=float(margin.clip(-1e3, 1e3)))
        model = Model(replace(ensemble, features=replace(ensemble.features, dialect=dialect)))
        self._outcome = replace(self._fitted, model=model)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the rows whose label is predicted rightly."""
        return float(super().score(X, as_pool(X, y).label))


class CatBoostRanker(_Estimator):
    """Orders the rows of each group, by default under YetiRank."""

    _loss_function = "YetiRank"

    def fit(  # type: ignore[override]
        self, X: Any, y: Any = None, group_id: Any = None, *arguments: Any, **named: Any
    ) -> Self:
        """`CatBoost.fit`, with `group_id` as its third argument."""
        return super().fit(X, y, *arguments, group_id=group_id, **named)

    def predict(  # type: ignore[override]
        self, X: Any, ntree_start: int = 0, ntree_end: int = 0, thread_count: int = -1,
        verbose: Any = None,
    ) -> Any:  # fmt: skip
        """A score for each row. Scores compare only within a group."""
        return self._predict(X, "RawFormulaVal", ntree_start, ntree_end, thread_count)

    def staged_predict(self, X: Any, *arguments: Any, **named: Any) -> Iterator[Any]:  # type: ignore[override]
        """`CatBoost.staged_predict` of scores, without its `prediction_type`."""
        return super().staged_predict(X, None, *arguments, **named)

    def score(
        self, X: Any, y: Any = None, group_id: Any = None, top: int | None = None,
        type: str | None = None, denominator: str | None = None, group_weight: Any = None,
        thread_count: int = -1,
    ) -> float:  # fmt: skip
        """NDCG, over the `top` ranks or all."""
        pool = as_pool(X, y, group_id=group_id)
        options = {"top": top, "type": type, "denominator": denominator}
        metric = Description("NDCG", {key: str(own) for key, own in options.items() if own})
        scores = self.predict(pool, thread_count=thread_count)
        return eval_metric(pool.label, scores, str(metric), None, pool.group_id, group_weight)[0]


def train(
    pool: Pool | None = None, params: Mapping[str, Any] | None = None, dtrain: Pool | None = None,
    *, iterations: int | None = None, num_boost_round: int | None = None, evals: Any = None,
    eval_set: Any = None, **arguments: Any,
) -> CatBoost:  # fmt: skip
    """A `CatBoost` of these `params`, fitted to `pool`. Other `arguments` are those of `fit`."""
    rounds = read_params({"iterations": iterations, "num_boost_round": num_boost_round})
    model = CatBoost(read_params(params or {}) | rounds)
    return model.fit(pool or dtrain, eval_set=evals if eval_set is None else eval_set, **arguments)


def _list_pools(eval_set: Any) -> list[Pool]:
    if eval_set is None:
        return []
    is_pair = isinstance(eval_set, tuple) and not isinstance(eval_set[0], Pool | tuple)
    pools = []
    for each in [eval_set] if is_pair or isinstance(eval_set, Pool) else eval_set:
        if not (isinstance(each, Pool) or (isinstance(each, tuple | list) and len(each) == 2)):
            raise ValueError("eval_set must be a Pool, a tuple (X, y) or a list of those.")
        pools.append(copy(each) if isinstance(each, Pool) else Pool(*each))
    return pools
