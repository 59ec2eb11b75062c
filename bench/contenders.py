"""Each library trained from host arrays with the same settings, and how a fit is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error

from tritonboost import TritonBoostClassifier, TritonBoostRegressor

Predictor = Callable[[np.ndarray], np.ndarray]
LEARNING_RATE = 0.1


@dataclass(frozen=True)
class Problem:
    """Everything else is at the defaults that the libraries share: 256 bins, lambda 1."""

    task: str  # "regression", "binary" or "multiclass"
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    depth: int

    def test_loss(self, predict: Predictor) -> float:
        """RMSE or log loss."""
        predictions = predict(self.X_test).astype(np.float64)
        if self.task == "regression":
            return float(root_mean_squared_error(self.y_test, predictions))
        if self.task == "multiclass":
            predictions /= predictions.sum(axis=1, keepdims=True)
        return float(log_loss(self.y_test, predictions))


def fit_estimator(
    problem: Problem, rounds: int, device: str
) -> TritonBoostClassifier | TritonBoostRegressor:
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    estimator = kind(
        n_estimators=rounds, learning_rate=LEARNING_RATE, max_depth=problem.depth, device=device
    )
    return estimator.fit(problem.X, problem.y)


def fit_tritonboost(problem: Problem, rounds: int, device: str) -> Predictor:
    model = fit_estimator(problem, rounds, device).model_
    return lambda X: model.predict(X, device=device)


def fit_xgboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """On the CPU it gets one thread, as our NumPy backend has."""
    import xgboost

    objectives: dict[str, dict[str, Any]] = {
        "regression": {"objective": "reg:squarederror"},
        "binary": {"objective": "binary:logistic"},
        "multiclass": {"objective": "multi:softprob", "num_class": int(problem.y.max()) + 1},
    }
    settings = {"device": device, "max_depth": problem.depth, "eta": LEARNING_RATE}
    settings |= objectives[problem.task]
    if device == "cpu":
        matrix = xgboost.QuantileDMatrix(problem.X, problem.y, nthread=1)
        return xgboost.train(settings | {"nthread": 1}, matrix, rounds).inplace_predict

    import cupy

    # Given a table that is already uploaded, XGBoost bins it on the GPU: its fastest way.
    matrix = xgboost.QuantileDMatrix(cupy.asarray(problem.X), problem.y)
    booster = xgboost.train(settings, matrix, rounds)
    return lambda X: cupy.asnumpy(booster.inplace_predict(cupy.asarray(X)))


Fit = Callable[[Problem, int, str], Predictor]
PEERS: dict[str, Fit] = {"xgboost": fit_xgboost}
