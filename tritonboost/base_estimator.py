"""What the scikit-learn estimators share: their parameters, and the way from `fit` to a model."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tritonboost.backends.choice import prediction_device
from tritonboost.backends.threads import training_threads
from tritonboost.compat.methods import XGBoostMethods, rounds_of
from tritonboost.compat.parameters import accepting_other_names, translate_values
from tritonboost.data.raw import RawSet
from tritonboost.dataset import GivenSet, given_set
from tritonboost.defaults import Precedent
from tritonboost.eval_sets import by_set, list_pairs
from tritonboost.fitting import PlannedFit, find_workers, plan_fit, warn_of_unused_ops
from tritonboost.hooks import read_monitoring
from tritonboost.model.importance import IMPORTANCE_TYPES
from tritonboost.model.model import Model, check_n_jobs
from tritonboost.parameters import check
from tritonboost.pilot import run_pilots
from tritonboost.preset.blend import fit_blend
from tritonboost.routing import SplittingRequest
from tritonboost.training.loop import train
from tritonboost.training.monitoring import Result
from tritonboost.training.start import check_kind, read_init_model
from tritonboost.training.used_parameters import list_used_parameters

PRESETS = ("default", "best")


class _Estimator(XGBoostMethods, BaseEstimator):
    # For estimators that were pickled before these parameters existed.
    class_weight: Any = None
    pos_label: Any = None
    ops: Any = None
    multi_strategy: str | None = None
    sketch_size: int | None = None
    forest_size: int | None = None
    feature_weights: Any = None
    preset: str | None = None
    validation_fraction: float | None = None
    aft_loss_distribution: str | None = None
    aft_loss_distribution_scale: float | None = None

    _ranks = False

    @accepting_other_names
    def __init__(
        self,
        *,
        preset: str | None = None,
        n_estimators: int | None = None,
        learning_rate: float | Sequence[float] | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        tree_method: str | None = None,
        multi_strategy: str | None = None,
        sketch_size: int | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        feature_weights: Any = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        objective: str | Callable[[Any, Any], Any] | None = None,
        base_score: float | Sequence[float] | None = None,
        scale_pos_weight: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        pos_label: Any = None,
        quantile_alpha: float | Sequence[float] | None = None,
        huber_slope: float | None = None,
        tweedie_variance_power: float | None = None,
        aft_loss_distribution: str | None = None,
        aft_loss_distribution_scale: float | None = None,
        query_softmax_beta: float | None = None,
        query_softmax_lambda: float | None = None,
        leaf_estimation_iterations: int | None = None,
        forest_size: int | None = None,
        cat_features: Sequence[int | str] | None = None,
        text_features: Sequence[int | str] | None = None,
        embedding_features: Sequence[int | str] | None = None,
        one_hot_max_size: int | None = None,
        max_ctr_complexity: int | None = None,
        ctr_memory_limit: int | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        validation_fraction: float | None = None,
        callbacks: Sequence[Any] | None = None,
        importance_type: str | None = None,
        precision: str = "auto",
        random_state: Any = None,
        device: str | None = "auto",
        n_jobs: int | None = None,
        process_group: Any = None,
        verbose: bool | int | None = None,
        ops: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.preset = preset
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.max_bin = max_bin
        self.grow_policy = grow_policy
        self.tree_method = tree_method
        self.multi_strategy = multi_strategy
        self.sketch_size = sketch_size
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.gamma = gamma
        self.min_child_weight = min_child_weight
        self.max_delta_step = max_delta_step
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bylevel = colsample_bylevel
        self.colsample_bynode = colsample_bynode
        self.feature_weights = feature_weights
        self.monotone_constraints = monotone_constraints
        self.interaction_constraints = interaction_constraints
        self.objective = objective
        self.base_score = base_score
        self.scale_pos_weight = scale_pos_weight
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.quantile_alpha = quantile_alpha
        self.huber_slope = huber_slope
        self.tweedie_variance_power = tweedie_variance_power
        self.aft_loss_distribution = aft_loss_distribution
        self.aft_loss_distribution_scale = aft_loss_distribution_scale
        self.query_softmax_beta = query_softmax_beta
        self.query_softmax_lambda = query_softmax_lambda
        self.leaf_estimation_iterations = leaf_estimation_iterations
        self.forest_size = forest_size
        self.cat_features = cat_features
        self.text_features = text_features
        self.embedding_features = embedding_features
        self.one_hot_max_size = one_hot_max_size
        self.max_ctr_complexity = max_ctr_complexity
        self.ctr_memory_limit = ctr_memory_limit
        self.eval_metric = eval_metric
        self.early_stopping_rounds = early_stopping_rounds
        self.validation_fraction = validation_fraction
        self.callbacks = callbacks
        self.importance_type = importance_type
        self.precision = precision
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.process_group = process_group
        self.verbose = verbose
        self.ops = ops

    set_params = accepting_other_names(BaseEstimator.set_params)

    @classmethod
    @cache  # reading the signature would take longer than all else in a `clone`
    def _get_param_names(cls) -> list[str]:
        """A subclass that hands `**kwargs` on has our parameters too."""
        names = super()._get_param_names()
        if inspect.getfullargspec(inspect.unwrap(cls.__init__)).varkw is None:
            return names
        return sorted({*names, *_Estimator._get_param_names()})

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_y: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        init_model: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
    ) -> Self:
        """Train on an array, a frame, a sparse matrix or a GPU tensor, in which NaN is missing.

        X may also be a `Dataset`, which brings its own y, weights and margins.

        base_margin: a raw prediction for each row, which takes the place of the intercept.
        eval_set: a list of (X, y) or of Datasets; or, with `eval_y`, only an X or a tuple of them.
        init_model: a `Model`, its path or a fitted estimator, to add rounds to. XGBoost calls it
            `xgb_model`.
        early_stopping_rounds, verbose: stand in for the parameters of those names.
        """

        def list_sets() -> list[GivenSet]:
            pairs = list_pairs(eval_set, eval_y)
            others = by_set(
                len(pairs), sample_weight_eval_set=sample_weight_eval_set,
                base_margin_eval_set=base_margin_eval_set,
            )  # fmt: skip
            watched = (RawSet(*pair, *own) for pair, own in zip(pairs, others, strict=True))
            return list(map(given_set, [RawSet(X, y, sample_weight, base_margin), *watched]))

        earlier = xgb_model if init_model is None else init_model
        return self._fit(X, list_sets, earlier, early_stopping_rounds, verbose)

    def _fit(
        self,
        X: Any,
        list_sets: Callable[[], list[GivenSet]],
        init_model: Any,
        early_stopping_rounds: int | None,
        verbose: bool | int | None,
    ) -> Self:
        if self._check_preset() == "best":
            return self._fit_blend(X, list_sets(), init_model, early_stopping_rounds, verbose)
        fit = self._plan(X, list_sets, init_model, early_stopping_rounds, verbose)
        with training_threads(self.n_jobs):
            [fit] = run_pilots([fit])
            [result] = train([fit.run], [fit.wishes], fit.backend)
        return self._conclude(fit, result)

    def _fit_blend(
        self,
        X: Any,
        sets: list[GivenSet],
        init_model: Any,
        early_stopping_rounds: int | None,
        verbose: bool | int | None,
    ) -> Self:
        given = self._get_all_params()
        wishes = read_monitoring(given, early_stopping_rounds, verbose)
        workers = find_workers(X, self.process_group, self.device)
        refused = {
            "eval_set": sets[1:], "init_model": init_model is not None,
            "callbacks": wishes.after_round, "process_group": workers.process_group is not None,
        }  # fmt: skip
        for name in (name for name, is_given in refused.items() if is_given):
            raise ValueError(f"preset='best' trains and stops on folds of X, and takes no {name}.")
        self._importance_type()
        check_n_jobs(self.n_jobs)
        with training_threads(self.n_jobs):
            blend = fit_blend(given, sets[0], wishes, is_classifier(self))
        warn_of_unused_ops(backend := blend.fit.backend)
        self._adopt(Model(blend.ensemble))
        self.validation_score_, self.members_ = blend.score, blend.members
        self.device_, self.params_ = backend.name, given | {"device": backend.name}
        return self

    def _check_preset(self) -> str:
        return check("preset", "default" if self.preset is None else self.preset, PRESETS)

    def _plan(
        self,
        X: Any,
        list_sets: Callable[[], list[GivenSet]],
        init_model: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int | None = None,
        precedent: Precedent | None = None,
    ) -> PlannedFit:
        """Check all of a fit. `list_sets` gives the training set and then the evaluation sets."""
        classify, workers = is_classifier(self), find_workers(X, self.process_group, self.device)
        with workers.together():
            given = self._get_all_params()
            sets, earlier = list_sets(), read_init_model(init_model, classify)
            wishes = read_monitoring(given, early_stopping_rounds, verbose)
            self._importance_type()
            check_n_jobs(self.n_jobs)
        with training_threads(self.n_jobs):
            return plan_fit(given, sets, wishes, earlier, classify, workers, precedent)

    def _conclude(self, fit: PlannedFit, result: Result) -> Self:
        warn_of_unused_ops(fit.backend)
        used = list_used_parameters(fit.run, result.ensemble, fit.given, fit.training)
        self._adopt(Model(result.ensemble))
        self.evals_result_ = result.scores
        self.device_, self.params_ = fit.backend.name, used | {"device": fit.backend.name}
        return self

    def _get_all_params(self) -> dict[str, Any]:
        """All of the base estimator's parameters, in our words, whatever a subclass's signature."""
        given = {name: getattr(self, name) for name in _PARAMETERS}
        return translate_values(given, is_classifier(self))

    def get_metadata_routing(self) -> Any:
        """scikit-learn's request for metadata, which lets a pipeline transform `eval_set`."""
        return SplittingRequest.like(super().get_metadata_routing())

    def __getstate__(self) -> dict[str, Any]:
        """A process group belongs to its processes, so a pickle goes without it."""
        return super().__getstate__() | {"process_group": None}

    def __sklearn_clone__(self) -> Self:
        if self.process_group is None:
            return super().__sklearn_clone__()
        return clone(copy(self)).set_params(process_group=self.process_group)

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Any:
        """The leaf that each row reaches in each tree."""
        return self._predict(X, "leaf", None, iteration_range)

    def shap_values(self, X: Any, *, sparse: bool = False) -> Any:
        """`Model.shap_values`, on the estimator's device."""
        return self._fitted_model().shap_values(X, sparse=sparse, **self._machine())

    def shap_interaction_values(self, X: Any) -> Any:
        """`Model.shap_interaction_values`, on the estimator's device."""
        return self._fitted_model().shap_interaction_values(X, **self._machine())

    @property
    def n_features_in_(self) -> int:
        """The number of X's columns in training."""
        return self._fitted_model().n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of X's columns in training, if it was a frame."""
        names = self._fitted_model().feature_names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a frame.")
        return np.array(names, object)

    @property
    def best_iteration_(self) -> int | None:
        """The last round that predictions use, counted from 0; None without early stopping."""
        return self._fitted_model().best_iteration

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's importance by `importance_type`, as a share of their sum."""
        importances = self._fitted_model().feature_importances(self._importance_type())
        return importances / (importances.sum() or 1)

    def _importance_type(self) -> str:
        return check("importance_type", self.importance_type or "gain", IMPORTANCE_TYPES)

    def _adopt(self, model: Model) -> None:
        check_kind(model, is_classifier(self))
        self.model_, self.evals_result_ = model, {}
        for name in "params_", "validation_score_", "members_":  # they were another model's
            self.__dict__.pop(name, None)

    def _fitted_model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _predict(self, X: Any, output: str, base_margin: Any, iteration_range: Any) -> Any:
        model = self._fitted_model()
        if (rounds := rounds_of(iteration_range)) is not None:
            model = model._with_only(rounds)  # XGBoost keeps the intercept wherever a range starts
        return model.predict(X, output=output, base_margin=base_margin, **self._machine())

    def _machine(self) -> dict[str, Any]:
        return {"device": prediction_device(self.device or "auto"), "n_jobs": self.n_jobs}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


_PARAMETERS = _Estimator._get_param_names()
