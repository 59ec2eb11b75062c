"""Time fits with no parameters on a folder of real tables, beside CatBoost's on all CPU cores.

`bench/tables.py` describes the files. Results join those already in the output.
"""

import argparse
import json
import signal
import time
from pathlib import Path
from typing import Any

from bench.contenders import Problem
from bench.results import RESULTS, spread, write_results
from bench.tables import list_tables, read_problem
from tritonboost import TritonBoostClassifier, TritonBoostRegressor


def _score(estimator: Any, X_test: Any, problem: Problem) -> float:
    predict = estimator.predict if problem.task == "regression" else estimator.predict_proba
    return problem.test_loss(predict(X_test))


def measure_ours(problem: Problem, repeats: int) -> dict[str, Any]:
    """Whole fits from the frame, after one that compiles and tunes the kernels."""
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        estimator = kind().fit(problem.X, problem.y)
        seconds.append(time.perf_counter() - start)
    loss = _score(estimator, problem.X_test, problem)
    return {"fit_seconds": spread(seconds[1:]), "test_loss": loss, "device": estimator.device_}


def measure_catboost(problem: Problem, limit: float) -> dict[str, Any]:
    """It gets the categories as integer codes, its fastest route. A `limit` of 0 is none."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="by default all in the folder")
    parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3)
    parser.add_argument(
        "--limit", type=float, default=30, metavar="SECONDS",
        help="stop CatBoost there, and keep its loss from an earlier run with --limit 0",
    )  # fmt: skip
    parser.add_argument("--output", type=Path, default=RESULTS / "default_fits.json")
    options = parser.parse_args()

    sets = json.loads(options.output.read_text())["sets"] if options.output.exists() else {}
    for name, path in list_tables(options.folder, options.sets).items():
        problem = read_problem(path)
        frame: Any = problem.X
        sets[name] = {
            "task": problem.task,
            "shape": frame.shape,
            "n_categorical": frame.select_dtypes("category").shape[1],
            "ours": measure_ours(problem, options.repeats),
            "peer": sets.get(name, {}).get("peer", {}) | measure_catboost(problem, options.limit),
        }
        print(name, sets[name], flush=True)
        write_results(options.output, sets=sets)


if __name__ == "__main__":
    main()
