"""Loss against time on a folder of real tables: our two presets, and three libraries' defaults.

`bench/tables.py` describes the files. Results join those already in the output.
"""

import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.contenders import Problem
from bench.quality import fit_defaults
from bench.results import read_earlier, write_results
from bench.tables import list_tables, read_problem
from tritonboost import TritonBoostClassifier, TritonBoostRegressor
from tritonboost_kernels.timing import spread

_TIMED_ROWS = 1000


def measure_preset(problem: Problem, preset: str, repeats: int) -> dict[str, Any]:
    """A preset's seconds, test loss and model size, and its seconds to predict on one CPU core.

    The default is timed `repeats` times after a first fit. "best" is timed once, with any tuning.
    """
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    fits, predictions = [], []
    for _ in range(1 if preset == "best" else 1 + repeats):
        start = time.perf_counter()
        estimator = kind(preset=preset, verbose=False).fit(problem.X, problem.y)
        fits.append(time.perf_counter() - start)
    model, few = estimator.model_, problem.X_test[:_TIMED_ROWS]
    loss = problem.test_loss(model.predict(problem.X_test, device=estimator.device_))
    for _ in range(2):
        start = time.perf_counter()
        model.predict(few, device="cpu")
        predictions.append(time.perf_counter() - start)
    return {
        "fit_seconds": spread(fits[-repeats:]),
        "test_loss": loss,
        "device": estimator.device_,
        "n_nodes": len(model._ensemble.trees.left),
        "predict_seconds_a_row": min(predictions) / len(few),
    }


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
    predict = estimator.predict if problem.task == "regression" else estimator.predict_proba
    return {
        "fit_seconds": seconds,
        "stopped": False,
        "test_loss": problem.test_loss(predict(X_test)),
    }


def _measure(problem: Problem, contender: str, repeats: int, limit: float) -> dict[str, Any]:
    if contender in ("default", "best"):
        return measure_preset(problem, contender, repeats)
    if contender == "catboost":
        return measure_catboost(problem, limit)
    start = time.perf_counter()
    predict = fit_defaults(contender, problem)
    seconds = spread([time.perf_counter() - start])
    return {"fit_seconds": seconds, "test_loss": problem.test_loss(predict(problem.X_test))}


def run(
    folder: Path,
    sets: Sequence[str] | None,
    contenders: Sequence[str],
    repeats: int,
    limit: float,
    output: Path,
) -> None:
    """Time `contenders` on the `sets` in `folder`, or on all. `limit` is for CatBoost."""
    measured = read_earlier(output, "sets")
    for name, path in list_tables(folder, sets).items():
        problem, own = read_problem(path), measured.setdefault(name, {})
        frame: Any = problem.X
        n_categorical = frame.select_dtypes("category").shape[1]
        own.update(task=problem.task, shape=frame.shape, n_categorical=n_categorical)
        for each in contenders:
            own[each] = own.get(each, {}) | _measure(problem, each, repeats, limit)
            print(name, each, own[each], flush=True)
            write_results(output, sets=measured)
