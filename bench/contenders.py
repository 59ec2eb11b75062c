"""Each library trained from host arrays with the same settings, and how a fit is scored."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_pinball_loss, ndcg_score, root_mean_squared_error

from tritonboost import Model, TritonBoostClassifier, TritonBoostRanker, TritonBoostRegressor
from tritonboost.data.foreign import on_host

# From rows and a number n to the predictions of the first n rounds: probabilities for classes.
Predictor = Callable[[np.ndarray, int], np.ndarray]
LEARNING_RATE = 0.1
# How the names of each library's scikit-learn estimators begin.
LIBRARIES = {
    "tritonboost": "TritonBoost",
    "xgboost": "XGB",
    "lightgbm": "LGBM",
    "catboost": "CatBoost",
}


@dataclass(frozen=True)
class Problem:
    """Training and test rows, with the settings that every library is given.

    X is (rows, features), y and qid are (rows,), and `depth` is that of the trees. Settings that
    `options` leaves out are the libraries' shared defaults: 256 bins, lambda 1.
    """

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

    def head(self, n_rows: int) -> "Problem":
        """The same problem with only its first `n_rows` training rows."""
        qid = None if self.qid is None else self.qid[:n_rows]
        return replace(self, X=self.X[:n_rows], y=self.y[:n_rows], qid=qid)

    def test_loss(self, predictions: np.ndarray) -> float:
        """The loss of `predictions` for `X_test`: RMSE, log loss, pinball loss or 1 - NDCG@10."""
        predictions = predictions.astype(np.float64)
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
    starts = np.r_[0, np.flatnonzero(np.diff(qid)) + 1]
    sizes = np.diff(starts, append=len(qid))
    is_scored = np.maximum.reduceat(y, starts) > 0
    total = 0.0
    for size in np.unique(sizes[is_scored]):  # one call takes all the queries of a size
        rows = starts[is_scored & (sizes == size), None] + np.arange(size)
        total += len(rows) * (ndcg_score(2 ** y[rows] - 1, scores[rows], k=10) if size > 1 else 1)
    return total / is_scored.sum()


def make_estimator(problem: Problem, rounds: int, device: str) -> Any:
    """An unfitted TritonBoost estimator for the problem's task, with its depth and options."""
    kinds = {"regression": TritonBoostRegressor, "ranking": TritonBoostRanker}
    kind: Any = kinds.get(problem.task, TritonBoostClassifier)
    settings: dict[str, Any] = {"learning_rate": LEARNING_RATE, "max_depth": problem.depth}
    settings["cat_features"] = problem.cat_features
    return kind(n_estimators=rounds, device=device, verbose=False, **settings | problem.options)


def fit_estimator(problem: Problem, rounds: int, device: str) -> Any:
    """Fit `make_estimator`'s estimator and return it. Raises if it trains fewer than `rounds`.

    With early stopping among the options, the test rows are the evaluation set.
    """
    estimator = make_estimator(problem, rounds, device)
    watched = [(problem.X_test, problem.y_test)] if estimator.early_stopping_rounds else None
    queries = {} if problem.qid is None else {"qid": problem.qid}
    estimator.fit(problem.X, problem.y, eval_set=watched, **queries)
    _require_all_rounds(estimator.model_.n_rounds, rounds)
    return estimator


def model_file(model: Model) -> bytes:
    """The bytes that `model.save` writes."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        return path.read_bytes()


def fit_tritonboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Train TritonBoost for `rounds` on `device`, "cpu" or "cuda"."""
    model = fit_estimator(problem, rounds, device).model_
    return lambda X, stop: model.predict(X, rounds=(0, stop), device=device)


def fit_xgboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Train XGBoost for `rounds` on `device`, "cpu" or "cuda".

    Its exact method always runs on the CPU. There it takes every core, as we do.
    """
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
    kinds = ["c" if each in problem.cat_features else "q" for each in range(problem.X.shape[1])]
    columns: dict[str, Any] = {"feature_types": kinds, "enable_categorical": True}
    upload: Callable[[Any], Any] = np.asarray
    if settings.get("tree_method") == "exact":
        settings["device"], matrix = "cpu", xgboost.DMatrix(problem.X, problem.y)
    elif device == "cpu":
        matrix = xgboost.QuantileDMatrix(problem.X, problem.y, qid=problem.qid, **columns)
    else:
        import cupy

        upload = cupy.asarray  # given a table on the GPU, XGBoost bins it there: its fastest way
        matrix = xgboost.QuantileDMatrix(upload(problem.X), problem.y, qid=problem.qid, **columns)
    watched = []
    if patience:
        X_test = upload(problem.X_test)
        watched = [(xgboost.QuantileDMatrix(X_test, problem.y_test, ref=matrix, **columns), "test")]
    booster = xgboost.train(
        settings, matrix, rounds, evals=watched, early_stopping_rounds=patience, verbose_eval=False
    )
    _require_all_rounds(booster.num_boosted_rounds(), rounds)
    return lambda X, stop: on_host(booster.inplace_predict(upload(X), iteration_range=(0, stop)))


def fit_catboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Train CatBoost for `rounds` on `device`, "cpu" or "cuda".

    Of the problem's options only `objective` counts, so its trees are always symmetric.
    """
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
    return lambda X, stop: model.predict(table(X), prediction_type=output, ntree_end=stop)


def _require_all_rounds(trained: int, rounds: int) -> None:
    if trained != rounds:
        raise RuntimeError(f"The fit stopped after {trained} of {rounds} rounds. Ask for fewer.")


# From a problem, a number of rounds and a device to the trained model's `Predictor`.
Fit = Callable[[Problem, int, str], Predictor]
PEERS: dict[str, Fit] = {"xgboost": fit_xgboost, "catboost": fit_catboost}
