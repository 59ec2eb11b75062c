"""What XGBoost's scripts ask of a fitted estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritonboost.model.formats import File
from tritonboost.model.model import Model, load


def rounds_of(iteration_range: Any) -> Any:
    """A range of rounds, or None for the default, which XGBoost spells `(0, 0)`."""
    match iteration_range:
        case (0, 0):
            return None
    return iteration_range


class XGBoostMethods:
    """XGBoost's spellings of an estimator's results, and of saving and loading."""

    model_: Model
    evals_result_: dict[str, dict[str, list[float]]]
    _fitted_model: Callable[[], Model]
    _adopt: Callable[[Model], None]

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        """The same as `evals_result_`."""
        self._fitted_model()
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        """The best round, counted from 0. It exists only after early stopping."""
        return self._early_stopping_result("best_iteration")

    @property
    def best_score(self) -> float:
        """The watched metric in the best round. It exists only after early stopping."""
        return self._early_stopping_result("best_score")

    @property
    def intercept_(self) -> np.ndarray:
        """The raw prediction of each output before any tree."""
        return self._fitted_model()._ensemble.bias.copy()

    def save_model(self, path: File) -> None:
        """Save the model in our format, whatever the file's name."""
        self._fitted_model().save(path)

    def load_model(self, path: File) -> None:
        """Take up a model that was saved in our format, as if it had been fitted here."""
        self._adopt(load(path))

    def _early_stopping_result(self, name: str) -> Any:
        if (value := getattr(self._fitted_model(), name)) is None:
            raise AttributeError(f"{name} exists only after a fit with early stopping.")
        return value
