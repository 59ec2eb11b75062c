"""The regressor and the classifier. `docs/parameters.md` describes their parameters."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from tritonboost.base_estimator import _Estimator
from tritonboost.data.foreign import on_host
from tritonboost.data.raw import RawSet
from tritonboost.dataset import fill_from_dataset
from tritonboost.objectives.survival_losses import SURVIVAL
from tritonboost.training.scoring import score_model


class TritonBoostRegressor(RegressorMixin, _Estimator):
    """Gradient-boosted trees for one or several numeric targets, by default under squared error.

    Parameters take XGBoost's names and meanings. After `fit`, `model_` is the `Model`, `params_`
    holds every parameter as it was used, and `device_` says where it was trained.
    """

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
    ) -> Any:
        """Predict the targets: float64 (rows,), or (rows, outputs) for several outputs.

        output_margin: give the raw sums of the trees, before the loss's link.
        iteration_range: the rounds to use, as (start, stop). By default, through the best or last.
        """
        return self._predict(X, "raw" if output_margin else "value", base_margin, iteration_range)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared, or under a survival loss the concordance index.

        For several quantiles it is the mean share of their pinball losses that is explained.
        """
        from sklearn.metrics import d2_pinball_score, r2_score  # slow to import

        y, weights = fill_from_dataset(X, y, sample_weight)
        if self._fitted_model().objective in SURVIVAL:
            raw, rows = on_host(self.predict(X, output_margin=True)), RawSet(X, y, weights)
            found = score_model(self.model_, raw, rows, "the scored set", ["concordance"], {})
            return found["concordance"]
        predicted = on_host(self.predict(X))
        is_one_target = np.shape(y)[1:] in ((), (1,))
        if not (self.model_.objective == "quantile" and predicted.ndim == 2 and is_one_target):
            return r2_score(y, predicted, sample_weight=weights)
        levels = np.ravel(np.array(self.quantile_alpha))
        if len(levels) != predicted.shape[1]:
            raise ValueError(
                f"To score this model, set quantile_alpha to its {predicted.shape[1]} levels."
            )
        scores = [
            d2_pinball_score(y, own, sample_weight=weights, alpha=level)
            for own, level in zip(predicted.T, levels.tolist(), strict=True)
        ]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TritonBoostClassifier(ClassifierMixin, _Estimator):
    """Gradient-boosted trees for classes: log loss for two, softmax for more.

    A y with several columns of 0 and 1 is multi-label, and each label gets its own log loss.

    Parameters take XGBoost's names and meanings. After `fit`, `model_` is the `Model`, `params_`
    holds every parameter as it was used, and `device_` says where it was trained.
    """

    @property
    def classes_(self) -> np.ndarray | None:
        """The labels, in the order of the probabilities' columns.

        If multi-label, their numbers; or for just two labels, a row of 0 and 1 for each.
        """
        model = self._fitted_model()
        if not model._ensemble.is_multilabel:
            return model.classes
        # From the numbers of two labels, scikit-learn would conclude that the model is binary.
        return np.arange(model.n_outputs) if model.n_outputs > 2 else np.array([[0, 1], [0, 1]])

    @property
    def n_classes_(self) -> int:
        """The number of `classes_`."""
        return max(self._fitted_model().n_outputs, 2)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
    ) -> Any:
        """The likeliest label of each row; if multi-label, (rows, labels) of 0 and 1."""
        return self._predict(X, "raw" if output_margin else "class", base_margin, iteration_range)

    def predict_proba(
        self, X: Any, *, base_margin: Any = None, iteration_range: tuple[int, int] | None = None
    ) -> Any:
        """Each row's probability of each of `classes_`: float64 (rows, classes)."""
        return self._predict(X, "probability", base_margin, iteration_range)

    def decision_function(
        self, X: Any, *, base_margin: Any = None, iteration_range: tuple[int, int] | None = None
    ) -> Any:
        """Raw predictions: (rows, classes), or of two classes (rows,), above 0 for the second."""
        raw = self._predict(X, "raw", base_margin, iteration_range)
        return raw - self.model_._ensemble.features.dialect.class_margin

    def predict_log_proba(
        self, X: Any, *, base_margin: Any = None, iteration_range: tuple[int, int] | None = None
    ) -> Any:
        """The logarithm of `predict_proba`, computed without passing through 0."""
        return self._predict(X, "log_probability", base_margin, iteration_range)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The weighted share of the rows whose label, or every label, is predicted rightly."""
        from sklearn.metrics import accuracy_score

        y, weights = fill_from_dataset(X, y, sample_weight)
        return accuracy_score(y, on_host(self.predict(X)), sample_weight=weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
