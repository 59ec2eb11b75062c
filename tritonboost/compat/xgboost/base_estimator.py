"""`XGBModel`: what XGBoost's scikit-learn estimators share. They fit through `train`."""

import inspect
import json
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.callback import Log
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.dmatrix import BorrowedMatrix, DMatrix
from tritonboost.compat.xgboost.files import find_base_score
from tritonboost.compat.xgboost.tables import CATEGORICAL
from tritonboost.compat.xgboost.training import train
from tritonboost.eval_sets import by_set, list_pairs
from tritonboost.model.model import Model

# The estimator itself reads these. All other parameters go to `train`.
_OWN = (
    "n_estimators", "missing", "importance_type", "enable_categorical", "feature_types",
    "feature_weights", "early_stopping_rounds", "callbacks",
)  # fmt: skip
_OF_PREDICTION = ("device", "n_jobs", "nthread")


class XGBModel(BaseEstimator):
    """Gradient-boosted trees with XGBoost's parameters. Those left at None have its defaults.

    Further keywords go to `train` as they are, such as `eta` or `quantile_alpha`.
    """

    evals_result_: Log

    @keywords_by_position
    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float = np.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = False,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.n_estimators, self.learning_rate = n_estimators, learning_rate
        self.max_depth, self.max_leaves, self.max_bin = max_depth, max_leaves, max_bin
        self.booster, self.tree_method, self.grow_policy = booster, tree_method, grow_policy
        self.objective, self.base_score = objective, base_score
        self.scale_pos_weight, self.max_delta_step = scale_pos_weight, max_delta_step
        self.reg_alpha, self.reg_lambda = reg_alpha, reg_lambda
        self.gamma, self.min_child_weight = gamma, min_child_weight
        self.subsample, self.sampling_method = subsample, sampling_method
        self.colsample_bytree, self.colsample_bylevel = colsample_bytree, colsample_bylevel
        self.colsample_bynode, self.feature_weights = colsample_bynode, feature_weights
        self.num_parallel_tree, self.multi_strategy = num_parallel_tree, multi_strategy
        self.monotone_constraints = monotone_constraints
        self.interaction_constraints = interaction_constraints
        self.missing, self.feature_types = missing, feature_types
        self.enable_categorical = enable_categorical
        self.max_cat_to_onehot, self.max_cat_threshold = max_cat_to_onehot, max_cat_threshold
        self.eval_metric, self.early_stopping_rounds = eval_metric, early_stopping_rounds
        self.callbacks, self.importance_type = callbacks, importance_type
        self.device, self.n_jobs, self.random_state = device, n_jobs, random_state
        self.verbosity, self.validate_parameters = verbosity, validate_parameters
        if kwargs:
            self.kwargs = kwargs

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """Those of every constructor that the one before hands its `**kwargs` to."""
        names: set[str] = set()
        for owner in (each for each in cls.__mro__ if "__init__" in vars(each)):
            signature = inspect.getfullargspec(inspect.unwrap(vars(owner)["__init__"]))
            names.update(signature.args[1:], signature.kwonlyargs)
            if signature.varkw is None or owner is XGBModel:
                break
        return sorted(names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, with the further keywords."""
        return super().get_params(deep) | getattr(self, "kwargs", {})

    def set_params(self, **params: Any) -> Self:
        """A name that the constructor does not list is kept among the further keywords."""
        named = self._get_param_names()
        for name, value in params.items():
            if name in named:
                setattr(self, name, value)
            else:
                self.kwargs = getattr(self, "kwargs", {}) | {name: value}
            if name in _OF_PREDICTION and self.__sklearn_is_fitted__():
                self._booster.set_param(name, value)
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters for `train`, without functions. A random generator gives a seed."""
        listed = {name: getattr(self, name) for name in XGBModel._get_param_names()}
        given = listed | getattr(self, "kwargs", {})
        params = {
            name: own for name, own in given.items() if name not in _OWN and not callable(own)
        }
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            params["random_state"] = int.from_bytes(self.random_state.bytes(4))
        return params

    def get_num_boosting_rounds(self) -> int:
        """`n_estimators`, which unset is 100."""
        return 100 if self.n_estimators is None else self.n_estimators

    @keywords_by_position
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Train on a table. `eval_set` is a list of (X, y), named validation_0 and so on.

        xgb_model: a Booster, its file or a fitted estimator, whose rounds come first.
        """
        pairs = list_pairs(eval_set)
        others = by_set(
            len(pairs), sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
        )  # fmt: skip
        watched = [(*pair, *own) for pair, own in zip(pairs, others, strict=True)]
        return self._fit(
            (X, y, sample_weight, base_margin), watched, verbose, xgb_model, feature_weights
        )

    @keywords_by_position
    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """float32 predictions, by default from the rounds through the best."""
        return self._predict(
            X, base_margin, iteration_range, validate_features, output_margin=output_margin
        )

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> np.ndarray:
        """The leaf that each row reaches in each tree."""
        return self._predict(X, None, iteration_range, True, pred_leaf=True)

    def get_booster(self) -> Booster:
        """The fitted model."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} needs fit or load_model first.")
        return self._booster

    def evals_result(self) -> Log:
        """The scores of `eval_set`, by set, metric and round."""
        if not getattr(self, "evals_result_", None):
            raise ValueError("There are no scores, since no fit had an eval_set.")
        return self.evals_result_

    def save_model(self, fname: str | PathLike[str]) -> None:
        """Write XGBoost's model file, with a note of the kind of estimator."""
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._get_type()}))
        booster.save_model(fname)

    def load_model(self, fname: Any) -> None:
        """Take up a model from XGBoost's file, with its objective and its features' types."""
        booster = Booster({"device": self.device, "n_jobs": self.n_jobs}, model_file=fname)
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        if kind not in (None, self._get_type()):
            raise TypeError(f"The file holds a {kind}, but this is a {self._get_type()}.")
        booster.set_attr(scikit_learn=None)
        self._booster, self.evals_result_ = booster, {}
        self.objective, self.feature_types = booster._params["objective"], booster.feature_types
        self.enable_categorical = CATEGORICAL in (self.feature_types or ())

    @property
    def model_(self) -> Model:
        """The trees as our own `Model`, with all of the rounds."""
        return self.get_booster().model

    @property
    def n_features_in_(self) -> int:
        """The number of X's columns in training."""
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of X's columns in training, if it was a frame."""
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a frame.")
        return np.array(names)

    @property
    def best_iteration(self) -> int:
        """After early stopping, the last round that predictions use, counted from 0."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        """After early stopping, the watched metric in the best round."""
        return self.get_booster().best_score

    @property
    def intercept_(self) -> np.ndarray:
        """float32 (outputs,): `base_score` as it was given or fitted."""
        return find_base_score(self.model_._ensemble)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the importance by `importance_type`, over all rounds."""
        amounts = self.model_.feature_importances(self.importance_type or "gain")
        return (amounts / (amounts.sum() or 1)).astype(np.float32)

    def __sklearn_is_fitted__(self) -> bool:
        return "_booster" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.no_validation = True  # as in XGBoost: a DMatrix checks the input, in its own words
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.categorical = bool(self.enable_categorical)
        return tags

    def _get_type(self) -> str | None:
        """The kind of estimator, as model files name it."""
        return get_tags(self).estimator_type

    def _fit(
        self,
        training: tuple[Any, ...],
        watched: Sequence[tuple[Any, ...]],
        verbose: Any,
        start: Any,
        feature_weights: Any,
    ) -> Self:
        """Each set is given by the arguments of `_read_set`."""
        if feature_weights is None:
            feature_weights = self.feature_weights
        elif self.feature_weights is not None:
            raise ValueError("feature_weights is given twice. Use the one in the constructor.")
        dtrain, evals = self._read_set(*training), []
        dtrain.set_info(feature_weights=feature_weights)
        for index, own in enumerate(watched):
            is_training = all(each is other for each, other in zip(own, training, strict=True))
            evals.append((dtrain if is_training else self._read_set(*own), f"validation_{index}"))
        names, functions = self._split_metrics()

        def measure(predictions: np.ndarray, data: DMatrix) -> list[tuple[str, float]]:
            return [(_name(each), self._measure(each, predictions, data)) for each in functions]

        log: Log = {}
        self._booster = train(
            self._choose_params(dtrain) | {"eval_metric": names or None}, dtrain,
            self.get_num_boosting_rounds(), evals=evals, evals_result=log, verbose_eval=verbose,
            obj=self._derive if callable(self.objective) else None,
            custom_metric=measure if functions else None, callbacks=self.callbacks,
            early_stopping_rounds=self.early_stopping_rounds,
            xgb_model=start.get_booster() if isinstance(start, XGBModel) else start,
        )  # fmt: skip
        self.evals_result_ = log
        return self

    def _choose_params(self, dtrain: DMatrix) -> dict[str, Any]:
        return self.get_xgb_params()

    def _read_set(
        self, X: Any, y: Any = None, weight: Any = None, base_margin: Any = None, **queries: Any
    ) -> DMatrix:
        return BorrowedMatrix(
            data=X, label=y, weight=weight, base_margin=base_margin, missing=self.missing,
            enable_categorical=self.enable_categorical, feature_types=self.feature_types, **queries,
        )  # fmt: skip

    def _split_metrics(self) -> tuple[list[str], list[Callable[..., float]]]:
        """The names and the functions in `eval_metric`."""
        given = [] if self.eval_metric is None else self.eval_metric
        listed = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(each, str) or callable(each) for each in listed):
            raise TypeError(f"eval_metric must hold names and functions, not {given!r}.")
        return [each for each in listed if isinstance(each, str)], list(filter(callable, listed))

    def _measure(
        self, metric: Callable[..., float], predictions: np.ndarray, data: DMatrix
    ) -> float:
        return metric(data.get_label(), predictions, **_name_weights(data))

    def _derive(self, margins: np.ndarray, dtrain: DMatrix) -> Any:
        weights = _name_weights(dtrain)
        if weights and "sample_weight" not in inspect.signature(self.objective).parameters:
            raise ValueError("To fit with weights, the objective needs a parameter sample_weight.")
        return self.objective(dtrain.get_label(), margins, **weights)

    def _default_rounds(self) -> tuple[int, int]:
        """The `iteration_range` through the best round, or else of all."""
        return 0, int(self.get_booster().attr("best_iteration") or -1) + 1

    def _predict(
        self, X: Any, base_margin: Any, rounds: Any, by_name: bool, **options: bool
    ) -> np.ndarray:
        booster = self.get_booster()
        rounds = self._default_rounds() if rounds is None or rounds[1] == 0 else rounds
        data = self._read_set(X, base_margin=base_margin)
        by_name = by_name and data.feature_names is not None
        return booster.predict(data, iteration_range=rounds, validate_features=by_name, **options)


def _name_weights(data: DMatrix) -> dict[str, np.ndarray]:
    return {"sample_weight": weights} if len(weights := data.get_weight()) else {}


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)
