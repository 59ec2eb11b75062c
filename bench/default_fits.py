"""Time fits with no parameters on a folder of real tables, beside CatBoost's on all CPU cores.

`bench/tables.py` describes the files. Results join those already in the output.
"""

import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.contenders import Problem
from bench.results import read_earlier, write_results
from bench.tables import list_tables, read_problem
from tritonboost import TritonBoostClassifier, TritonBoostRegressor
from tritonboost_kernels.timing import spread


def _score(estimator: Any, X_test: Any, problem: Problem) -> float:
    predict = estimator.predict if problem.task == "regression" else estimator.predict_proba
    return problem.test_loss(predict(X_test))


def measure_ours(problem: Problem, repeats: int) -> dict[str, Any]:
    """The seconds and test loss of our fit with no parameters, and the device that it chose.

    `repeats` whole fits from the frame are timed, after one that compiles and tunes the kernels.
    """
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        estimator = kind().fit(problem.X, problem.y)
        seconds.append(time.perf_counter() - start)
    loss = _score(estimator, problem.X_test, problem)
    return {"fit_seconds": spread(seconds[1:]), "test_loss": loss, "device": estimator.device_}


def measure_catboost(problem: Problem, limit: float) -> dict[str, Any]:
    """The seconds and test loss of one CatBoost fit with no parameters.

    After `limit` seconds, unless that is 0, the fit is stopped and has no loss. It gets the
    categories as integer codes, its fastest route.
    """
    import catboost

    frames: list[Any] = [problem.X, problem.X_test]
    labelled = list(frames[0].select_dtypes("category"))
    X, X_test = (X.assign(**{name: X[name].cat.codes for name in labelled}) for X in frames)
    kind = (
        catboost.CatBoostRegressor if problem.task == "regression" else catboost.CatBoostClassifier
    )
    estimator = kind(cat_features=labelled, verbose=0, allow_writing_files=False)

    # It heeds Ctrl-C between rounds. A callback would slow every round down.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        estimator.fit(X, problem.y)
    except KeyboardInterrupt:
        if not 0 < limit <= time.perf_counter() - start:
            raise
        return {"fit_seconds": spread([limit]), "stopped": True}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = spread([time.perf_counter() - start])
    return {
        "fit_seconds": seconds,
        "stopped": False,
        "test_loss": _score(estimator, X_test, problem),
    }


def run(folder: Path, sets: Sequence[str] | None, repeats: int, limit: float, output: Path) -> None:
    """Time the `sets` in `folder`, or all, and add them to `output`. `limit` is for CatBoost."""
    measured = read_earlier(output, "sets")
    for name, path in list_tables(folder, sets).items():
        problem = read_problem(path)
        frame: Any = problem.X
        measured[name] = {
            "task": problem.task,
            "shape": frame.shape,
            "n_categorical": frame.select_dtypes("category").shape[1],
            "ours": measure_ours(problem, repeats),
            "peer": measured.get(name, {}).get("peer", {}) | measure_catboost(problem, limit),
        }
        print(name, measured[name], flush=True)
        write_results(output, sets=measured)
