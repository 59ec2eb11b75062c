"""One call of XGBoost's `train`, as one of our estimators with the Datasets to fit it on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from tritonboost.callback import TrainingState
from tritonboost.compat.refusals import not_offered
from tritonboost.compat.xgboost import objectives
from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.dmatrix import DMatrix
from tritonboost.compat.xgboost.parameters import complete, translate
from tritonboost.data.columns import Columns
from tritonboost.data.foreign import on_host
from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.model.trees import Trees
from tritonboost.objectives.metrics import MarginTap
from tritonboost.objectives.task import CustomLoss
from tritonboost.parameters import check, integers
from tritonboost.ranker import TritonBoostRanker

Function = Callable[[np.ndarray, DMatrix], Any]  # an objective or a metric in XGBoost's manner
Scores = dict[tuple[str, str], float]  # of one round, by set and metric
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logloss": expit,
    "softmax": lambda margins: softmax(margins, axis=1),
    **dict.fromkeys(["poisson", "gamma", "tweedie", "survival:cox", "survival:aft"], np.exp),
}


class Fit:
    """Adds rounds to a `Booster`, by its parameters.

    `estimator` is to be fitted on `data`, with `eval_set` and `init_model`. The rounds that this
    class counts are XGBoost's: one holds a whole forest, which is several of the estimator's.
    """

    def __init__(
        self,
        booster: Booster,
        dtrain: DMatrix,
        evals: Sequence[tuple[DMatrix, str]],
        obj: Function | None,
        custom_metric: Function | None,
    ) -> None:
        self.booster, self._obj, self._custom_metric = booster, obj, custom_metric
        _adopt_columns(booster, dtrain, evals)
        self._given = given = complete(booster._params)
        if dtrain.max_bin not in (None, booster._params.get("max_bin", dtrain.max_bin)):
            raise ValueError(f"max_bin is {given['max_bin']}, but {dtrain.max_bin} in the matrix.")
        columns = Columns(dtrain.num_col(), tuple(booster.feature_names or ()) or None)
        ours = translate(booster._params, columns, obj is not None)
        ours["feature_weights"] = dtrain._feature_weights
        ours["max_bin"] = dtrain.max_bin or ours["max_bin"]
        self.forest_size = check("num_parallel_tree", given["num_parallel_tree"], integers(1))

        self._loss, n_classes = ours["objective"], given["num_class"]
        has_classes = self._loss == "softmax" or n_classes > 1
        if has_classes:
            _check_classes(given, [dtrain, *(each for each, _ in evals)])
        self.metrics = self._list_metrics()
        ranks = any(map(objectives.needs_queries, [given["objective"], *self.metrics]))
        if ranks and has_classes:
            raise not_offered("ranking metrics for several classes")
        has_queries = any("group" in each._info for each, _ in evals)
        self._our_metrics = [objectives.name_metric(each, has_queries) for each in self.metrics]
        self._tap = MarginTap()  # a metric function names its scores itself, so it is called here
        tapping = [self._tap] if custom_metric else []
        ours["eval_metric"] = [*dict.fromkeys(self._our_metrics), *tapping] or None

        place = ours["max_bin"], ours["device"], ranks, self._loss == "survival:aft"
        self.data = dtrain._bin(*place)
        self.eval_set = [each._bin(*place) for each, _ in evals]
        self._evals = [(each._without_weightless(), name) for each, name in evals]
        self._adjustments = {
            (name, metric): objectives.find_adjustment(metric, each)
            for each, name in evals
            for metric in self.metrics
        }
        if obj is not None:
            derive = _adapt_objective(obj, dtrain._without_weightless())
            ours["objective"] = CustomLoss(derive, ours["objective"])
        elif self._loss == "huber" and ours["base_score"] is None:
            ours["base_score"] = objectives.huber_intercept(dtrain, ours["huber_slope"])
        self.init_model = self._find_start(dtrain, n_classes if has_classes else 0)
        self._n_earlier = self.init_model.n_rounds if self.init_model else 0
        kind = TritonBoostClassifier if has_classes else TritonBoostRegressor
        self.estimator: Any = (TritonBoostRanker if ranks else kind)(**ours)

    def plan(self, n_rounds: int, later_rates: Sequence[float] | None) -> None:
        """Set the rounds. `later_rates` are those of all rounds but the first."""
        size, rate = self.forest_size, self._given["learning_rate"]
        if later_rates is not None and n_rounds:
            rate = (np.repeat([rate, *later_rates], size) / size).tolist()
        elif size > 1:
            rate /= size
        self.estimator.set_params(
            n_estimators=n_rounds * size, learning_rate=rate, forest_size=size
        )

    def read_scores(self, history: dict[str, dict[str, list[float]]], epoch: int) -> Scores:
        """The named metrics after one of the new rounds, from the estimator's `evals_result_`."""
        scores = {}
        for (_, name), own in zip(self._evals, history.values(), strict=True):
            for theirs, ours in zip(self.metrics, self._our_metrics, strict=True):
                factor, addend = self._adjustments[name, theirs]
                scores[name, theirs] = (
                    own[ours][(epoch + 1) * self.forest_size - 1] * factor + addend
                )
        return scores

    def follow(self, state: TrainingState) -> Scores | None:
        """Bring the Booster up to `state`, and give all scores. None in the midst of a forest."""
        n_rounds, n_beyond = divmod(state.iteration + 1 - self._n_earlier, self.forest_size)
        by_set, self._tap.margins = self._tap.margins, []
        if n_beyond:
            return None
        self.booster._fetch = lambda: state.model._ensemble
        scores = self.read_scores(state.evals_result, n_rounds - 1)
        if self._custom_metric is None:
            return scores
        for (data, name), margins in zip(self._evals, by_set, strict=True):
            found = self._custom_metric(self._present(margins), data)
            for metric, score in found if isinstance(found, list) else [found]:
                scores[name, metric] = float(score)
        return scores

    def finish(self, n_rounds: int | None = None) -> None:
        """Hand the fitted estimator's model to the Booster, with so many new rounds or all."""
        ensemble = self.estimator.model_._ensemble
        if n_rounds is not None:
            ensemble = ensemble.between(0, self._n_earlier + n_rounds * self.forest_size)
        self.booster._adopt(ensemble)

    def _list_metrics(self) -> list[str]:
        given = self._given
        if given["eval_metric"] or given["disable_default_eval_metric"]:
            return given["eval_metric"]
        metric = objectives.OBJECTIVES[given["objective"]].metric
        is_tweedie = self._loss == "tweedie"
        return [f"{metric}@{given['tweedie_variance_power']:g}" if is_tweedie else metric]

    def _find_start(self, dtrain: DMatrix, n_classes: int) -> Model | None:
        """The rounds so far. Else a bare intercept, if the labels lack some of the classes."""
        classes = np.arange(n_classes)
        if self.booster._has_model:
            return self.booster.model
        if not n_classes or np.isin(classes, dtrain._without_weightless()._info["label"]).all():
            return None
        bias = self._given["base_score"]
        if bias is None:
            bias = 0.5 if self._obj else objectives.softmax_intercept(dtrain, n_classes)
        bias = np.full(n_classes, bias, np.float64)
        columns = self.data.table.columns
        return Model(Ensemble(Trees.empty(), bias, "softmax", "softmax", columns, classes))

    def _present(self, margins: np.ndarray) -> np.ndarray:
        """What a metric function gets: predictions, or beside an objective function margins."""
        margins = margins.reshape(len(margins), -1)
        if self._obj is None:
            margins = self.booster._finish(_LINKS.get(self._loss, np.asarray)(margins))
        return (margins[:, 0] if margins.shape[1] == 1 else margins).astype(np.float32)


def _adopt_columns(booster: Booster, dtrain: DMatrix, evals: Sequence[tuple[DMatrix, str]]) -> None:
    """A Booster takes its features' names and types from its first training set."""
    if not all(isinstance(each, DMatrix) for each in (dtrain, *(data for data, _ in evals))):
        raise TypeError("dtrain must be a DMatrix, and evals a list of (DMatrix, name).")
    if len({name for _, name in evals}) < len(evals):
        raise ValueError("The sets of evals must have different names.")
    booster.feature_names = booster.feature_names or dtrain.feature_names
    booster.feature_types = booster.feature_types or dtrain.feature_types
    booster._check_features(dtrain, by_name=True)
    for data, name in evals:
        booster._check_features(data, by_name=True)
        if data._has_labels != dtrain._has_labels:
            raise ValueError(f"Of dtrain and {name}, only one is a frame with categories.")


def _check_classes(given: dict[str, Any], sets: Sequence[DMatrix]) -> None:
    n_classes, objective = given["num_class"], given["objective"]
    if not objective.startswith("multi:"):
        raise ValueError(
            f"num_class is {n_classes}, but {objective} has no classes to choose from."
        )
    check(f"num_class, under {objective},", n_classes, integers(2))
    if not all(np.isin(each.get_label(), np.arange(n_classes)).all() for each in sets):
        raise ValueError(f"With num_class={n_classes}, labels must go from 0 to {n_classes - 1}.")


def _adapt_objective(obj: Function, dtrain: DMatrix) -> Callable[..., Any]:
    def derive(y: Any, raw: Any, sample_weight: Any = None) -> tuple[np.ndarray, ...]:
        """It takes the weights so that the fit does not apply them: that is up to `obj`."""
        margins = on_host(raw).astype(np.float32)
        return tuple(np.reshape(on_host(each), margins.shape) for each in obj(margins, dtrain))

    return derive
