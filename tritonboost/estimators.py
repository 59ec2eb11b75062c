"""The scikit-learn estimators. `docs/parameters.md` describes their parameters."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tritonboost.backends.choice import choose_backend, prediction_device
from tritonboost.boosting import train
from tritonboost.data.training_set import read_training_set
from tritonboost.model.model import Model
from tritonboost.objectives.losses import choose_objective
from tritonboost.parameters import refuse_unknown, resolve_parameters

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _naming_the_nearest(method: _Method) -> _Method:
    """Refuse unknown parameters helpfully, and keep the signature that scikit-learn reads."""

    @wraps(method)
    def checked(self: BaseEstimator, **parameters: Any) -> Any:
        refuse_unknown(parameters, self._get_param_names())
        return method(self, **parameters)

    return cast(_Method, checked)


class _Estimator(BaseEstimator):
    @_naming_the_nearest
    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_bin: int | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        objective: str | None = None,
        precision: str = "auto",
        random_state: int | None = None,
        device: str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_bin = max_bin
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.gamma = gamma
        self.min_child_weight = min_child_weight
        self.max_delta_step = max_delta_step
        self.objective = objective
        self.precision = precision
        self.random_state = random_state
        self.device = device

    set_params = _naming_the_nearest(BaseEstimator.set_params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a numeric frame or a GPU tensor. NaN in X is a missing value."""
        parameters = resolve_parameters(self.get_params())
        data = read_training_set(X, y, sample_weight, classify=is_classifier(self))
        objective = choose_objective(self.objective, data.classes)
        backend = choose_backend(self.device, data.table.values)
        self.model_ = Model(train(data, objective, parameters, backend))
        self.device_ = backend.name
        return self

    @property
    def n_features_in_(self) -> int:
        return self._fitted_model().n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self._fitted_model().feature_names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a frame.")
        return np.array(names, object)

    def _fitted_model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _predict(self, X: Any, output: str) -> Any:
        model = self._fitted_model()
        return model.predict(X, output=output, device=prediction_device(self.device))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


class TritonBoostRegressor(RegressorMixin, _Estimator):
    """Gradient-boosted trees for a numeric target, by default under squared error.

    Parameters take XGBoost's names and meanings. After `fit`, `model_` is the `Model` and `device_`
    says where it was trained.
    """

    def predict(self, X: Any) -> Any:
        return self._predict(X, "value")


class TritonBoostClassifier(ClassifierMixin, _Estimator):
    """Gradient-boosted trees for classes: log loss for two, softmax for more.

    Parameters take XGBoost's names and meanings. After `fit`, `model_` is the `Model` and `device_`
    says where it was trained.
    """

    @property
    def classes_(self) -> np.ndarray | None:
        return self._fitted_model().classes

    def predict(self, X: Any) -> Any:
        """The likeliest label of each row."""
        return self._predict(X, "class")

    def predict_proba(self, X: Any) -> Any:
        """One column for each of `classes_`."""
        return self._predict(X, "probability")

    def predict_log_proba(self, X: Any) -> Any:
        return self._predict(X, "log_probability")
