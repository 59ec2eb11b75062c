"""Each library trained from host arrays with the same settings, and how a fit is scored."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_pinball_loss, ndcg_score, root_mean_squared_error

from tritonboost import Model, TritonBoostClassifier, TritonBoostRanker, TritonBoostRegressor

Predictor = Callable[[np.ndarray], np.ndarray]
LEARNING_RATE = 0.1


@dataclass(frozen=True)
class Problem:
    """Everything else is at the defaults that the libraries share: 256 bins, lambda 1."""

    task: str  # "regression", "binary", "multiclass" or "ranking"
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    depth: int
    options: dict[str, Any] = field(default_factory=dict)  # by XGBoost's names
    qid: np.ndarray | None = None
    qid_test: np.ndarray | None = None
    cat_features: range = range(0)

    def test_loss(self, predict: Predictor) -> float:
        """RMSE, log loss, pinball loss or 1 - NDCG@10."""
        predictions = predict(self.X_test).astype(np.float64)
        if self.qid_test is not None:
            return 1 - _ndcg_at_10(self.y_test, predictions, self.qid_test)
        if level := self.options.get("quantile_alpha"):
            return float(mean_pinball_loss(self.y_test, predictions, alpha=level))
        if self.task == "regression":
            return float(root_mean_squared_error(self.y_test, predictions))
        if self.task == "multiclass":
            predictions /= predictions.sum(axis=1, keepdims=True)
        return float(log_loss(self.y_test, predictions))


def _ndcg_at_10(y: np.ndarray, scores: np.ndarray, qid: np.ndarray) -> float:
    """scikit-learn's, which averages over ties, on the queries that have a relevant row."""
    queries = np.split(np.stack([2**y - 1, scores]), np.flatnonzero(np.diff(qid)) + 1, axis=1)
    return fmean(
        ndcg_score([gains], [own], k=10) if len(gains) > 1 else 1
        for gains, own in queries
        if gains.any()
    )


def make_estimator(problem: Problem, rounds: int, device: str) -> Any:
    kinds = {"regression": TritonBoostRegressor, "ranking": TritonBoostRanker}
    kind: Any = kinds.get(problem.task, TritonBoostClassifier)
    settings: dict[str, Any] = {"learning_rate": LEARNING_RATE, "max_depth": problem.depth}
    settings["cat_features"] = problem.cat_features
    return kind(n_estimators=rounds, device=device, verbose=False, **settings | problem.options)


def fit_estimator(problem: Problem, rounds: int, device: str) -> Any:
    estimator = make_estimator(problem, rounds, device)
    watched = [(problem.X_test, problem.y_test)] if estimator.early_stopping_rounds else None
    queries = {} if problem.qid is None else {"qid": problem.qid}
    estimator.fit(problem.X, problem.y, eval_set=watched, **queries)
    _require_all_rounds(estimator.model_.n_rounds, rounds)
    return estimator


def model_file(model: Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        return path.read_bytes()


def fit_tritonboost(problem: Problem, rounds: int, device: str) -> Predictor:
    model = fit_estimator(problem, rounds, device).model_
    return lambda X: model.predict(X, device=device)


def fit_xgboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Its exact method gets every core. Else on the CPU it gets one, as our NumPy backend has."""
    import xgboost

    objectives: dict[str, dict[str, Any]] = {
        "regression": {"objective": "reg:squarederror"},
        "binary": {"objective": "binary:logistic"},
        "ranking": {"objective": "rank:ndcg"},
        "multiclass": {"objective": "multi:softprob", "num_class": int(problem.y.max()) + 1},
    }
    settings = {"device": device, "max_depth": problem.depth, "eta": LEARNING_RATE}
    settings |= objectives[problem.task] | problem.options
    patience = settings.pop("early_stopping_rounds", None)
    if settings.get("tree_method") == "exact":
        matrix = xgboost.DMatrix(problem.X, problem.y)
        return xgboost.train(settings | {"device": "cpu"}, matrix, rounds).inplace_predict
    if device == "cpu":
        matrix = xgboost.QuantileDMatrix(problem.X, problem.y, qid=problem.qid, nthread=1)
        return xgboost.train(settings | {"nthread": 1}, matrix, rounds).inplace_predict

    import cupy

    # Given a table that is already uploaded, XGBoost bins it on the GPU: its fastest way.
    matrix = xgboost.QuantileDMatrix(cupy.asarray(problem.X), problem.y, qid=problem.qid)
    watched = []
    if patience:
        X_test = cupy.asarray(problem.X_test)
        watched = [(xgboost.QuantileDMatrix(X_test, problem.y_test, ref=matrix), "test")]
    booster = xgboost.train(
        settings, matrix, rounds, evals=watched, early_stopping_rounds=patience, verbose_eval=False
    )
    _require_all_rounds(booster.num_boosted_rounds(), rounds)
    return lambda X: cupy.asnumpy(booster.inplace_predict(cupy.asarray(X)))


def fit_catboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Its trees are symmetric, whatever the problem's options."""
    import catboost
    import pandas

    def table(X: np.ndarray) -> Any:
        kinds = dict.fromkeys(problem.cat_features, np.int32)
        return pandas.DataFrame(X).astype(kinds) if kinds else X

    losses = {"regression": "RMSE", "binary": "Logloss", "multiclass": "MultiClass"}
    loss = problem.options.get("objective") or losses[problem.task]
    model = catboost.CatBoost({
        "task_type": "GPU" if device == "cuda" else "CPU", "loss_function": loss,
        "iterations": rounds, "depth": problem.depth, "learning_rate": LEARNING_RATE,
        "border_count": 254, "l2_leaf_reg": 1, "bootstrap_type": "No", "boosting_type": "Plain",
        "leaf_estimation_iterations": 1, "leaf_estimation_method": "Newton", "gpu_ram_part": 0.4,
        "metric_period": rounds, "verbose": 0, "allow_writing_files": False,
        "max_ctr_complexity": 4,  # its default, except in short fits
    })  # fmt: skip
    model.fit(table(problem.X), problem.y, list(problem.cat_features), group_id=problem.qid)
    output = "RawFormulaVal" if problem.task in ("regression", "ranking") else "Probability"
    return lambda X: model.predict(table(X), prediction_type=output)


def _require_all_rounds(trained: int, rounds: int) -> None:
    if trained != rounds:
        raise RuntimeError(f"The fit stopped after {trained} of {rounds} rounds. Ask for fewer.")


Fit = Callable[[Problem, int, str], Predictor]
PEERS: dict[str, Fit] = {"xgboost": fit_xgboost, "catboost": fit_catboost}
