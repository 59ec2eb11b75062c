"""Time vector leaves to the loss of a tree for each class, and score multi-label tables.

A multi-label table is a Parquet file with columns of 0 and 1 whose names start with `target`, and
a `split` column that says "train" or "test".
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from bench.results import write_results
from bench.workloads import Workload, draw
from tritonboost import Dataset, TritonBoostClassifier

STRATEGIES = "one_output_per_tree", "multi_output_tree"
_CLASSES = Workload("multiclass", 500_000, 50, 8, classes=100)
# What the defaults choose for the whole table, so that a part of it gets the same trees.
_TREES: dict[str, Any] = {
    "max_depth": 8, "learning_rate": 0.2, "subsample": 0.8, "colsample_bylevel": 0.5,
}  # fmt: skip
_MOST_ROUNDS, _PATIENCE = 1000, 10
_PEER_ROUNDS = 3


def run(device: str, scale: float, tables: Sequence[Path], output: Path) -> None:
    """Write the race on 100 classes, and each table's test loss under all defaults."""
    results = {"classes": _race(device, scale)}
    results |= {path.stem: _score_labels(path, device) for path in tables}
    for name, result in results.items():
        print(name, result)
    write_results(output, device=device, **results)


def _race(device: str, scale: float) -> dict[str, Any]:
    """Each strategy stops early. Then whole fits are timed, up to the first one's best loss."""
    table = draw(_CLASSES, device, scale)
    X, y, X_test, y_test = (table[name].cpu().numpy() for name in ("X", "y", "X_test", "y_test"))
    data, results = Dataset(X, y, device=device), dict[str, Any](rows=len(X))
    for strategy in STRATEGIES:
        estimator = TritonBoostClassifier(multi_strategy=strategy, device=device, **_TREES)
        estimator.set_params(n_estimators=_MOST_ROUNDS, verbose=False)
        estimator.fit(data, eval_set=[(X_test, y_test)], early_stopping_rounds=_PATIENCE)
        losses = np.array(estimator.evals_result_["validation_0"]["mlogloss"])
        own = results[strategy] = {
            "best_loss": float(losses.min()),
            "best_rounds": int(losses.argmin()) + 1,
        }
        if len(reached := np.flatnonzero(losses <= results[STRATEGIES[0]]["best_loss"])):
            own["rounds"], start = int(reached[0]) + 1, time.perf_counter()
            estimator.set_params(n_estimators=own["rounds"]).fit(X, y)
            own["seconds"] = time.perf_counter() - start
        print(strategy, own, flush=True)
    for strategy in STRATEGIES:
        results[strategy]["xgboost_round_seconds"] = _time_peer(X, y, strategy, device)
    separate, shared = (results[each].get("seconds") for each in STRATEGIES)
    return results | {"share_of_time": shared and shared / separate}


def _time_peer(X: np.ndarray, y: np.ndarray, strategy: str, device: str) -> float:
    """The seconds of one of XGBoost's rounds. The first, which also prepares, is left out."""
    data = xgboost.QuantileDMatrix(X, y)
    task = {"objective": "multi:softprob", "num_class": _CLASSES.classes}
    booster = xgboost.Booster(
        _TREES | task | {"multi_strategy": strategy, "device": device}, [data]
    )
    ends = []
    for index in range(_PEER_ROUNDS):
        booster.update(data, index)
        ends.append(time.perf_counter())
    return float(np.diff(ends).min())


def _score_labels(path: Path, device: str) -> dict[str, float]:
    frame = pd.read_parquet(path)
    is_test, Y = frame.pop("split") == "test", frame.filter(regex="^target")
    X, losses = frame.drop(columns=Y.columns), {}
    for library, kind in ("ours", TritonBoostClassifier), ("xgboost", xgboost.XGBClassifier):
        for strategy in STRATEGIES:
            estimator = kind(multi_strategy=strategy, device=device).fit(X[~is_test], Y[~is_test])
            chances = estimator.predict_proba(X[is_test]).astype(np.float64)
            chances = np.where(Y[is_test], chances, 1 - chances)
            losses[f"{library}, {strategy}"] = float(-np.log(chances).mean())
    return losses
