"""XGBoost's regressor and classifier, and their random forests."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from tritonboost.compat.xgboost.base_estimator import XGBModel
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.dmatrix import DMatrix


class XGBRegressor(RegressorMixin, XGBModel):
    """For one or several numeric targets."""

    @keywords_by_position
    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class XGBClassifier(ClassifierMixin, XGBModel):
    """For the labels 0 to K - 1, or for a column of 0 and 1 for each of several labels."""

    @keywords_by_position
    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    @property
    def n_classes_(self) -> int:
        """The number of classes, which is 2 with several labels."""
        return max(self.get_booster()._params.get("num_class", 0), 2)

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the probabilities' columns."""
        return np.arange(self.n_classes_)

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
        """The likeliest label of each row, or with several labels a 0 or 1 for each."""
        arguments = X, base_margin, iteration_range, validate_features
        if output_margin:
            return self._predict(*arguments, output_margin=True)
        if self._is_multiclass:
            return self._predict(*arguments, output_margin=True).argmax(axis=1)
        return (self._predict(*arguments) > 0.5).astype(np.int64)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """float32 (rows, classes), or with several labels (rows, labels)."""
        arguments = X, base_margin, iteration_range, validate_features
        if self._is_multiclass:
            return softmax(self._predict(*arguments, output_margin=True), axis=1)
        values = self._predict(*arguments)
        return np.column_stack([1 - values, values]) if values.ndim == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _is_multiclass(self) -> bool:
        return self.get_booster()._params.get("num_class", 0) > 1

    def _choose_params(self, dtrain: DMatrix) -> dict[str, Any]:
        """More than two classes make the objective one for several, whatever it was."""
        params, classes = self.get_xgb_params(), np.unique(dtrain.get_label())
        if not len(classes) or (classes != np.arange(len(classes))).any():
            raise ValueError(
                f"Invalid classes in y: {classes}. They must be 0, 1 and so on without a gap, as "
                "LabelEncoder makes them. TritonBoostClassifier takes any labels."
            )
        objective = params.get("objective") or "binary:logistic"
        if len(classes) <= 2:
            return params | {"objective": objective}
        objective = objective if objective == "multi:softmax" else "multi:softprob"
        return params | {"objective": objective, "num_class": len(classes)}


class _Forest(XGBModel):
    """One round, in which `n_estimators` trees fit the same gradients."""

    @keywords_by_position
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate, subsample=subsample, colsample_bynode=colsample_bynode,
            reg_lambda=reg_lambda, **kwargs,
        )  # fmt: skip

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError(
                "A forest is one round: it has no early stopping or callbacks."
            )
        return 1


class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest of `n_estimators` trees for each target."""


class XGBRFClassifier(_Forest, XGBClassifier):
    """A random forest of `n_estimators` trees, with more than two classes for each."""
