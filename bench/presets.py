"""Loss against time on a folder of real tables: our two presets, and three libraries' defaults.

`bench/tables.py` describes the files. Results join those already in the output.
"""

import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.contenders import Problem
from bench.default_fits import measure_catboost
from bench.quality import fit_defaults
from bench.results import read_earlier, write_results
from bench.tables import list_tables, read_problem
from tritonboost import TritonBoostClassifier, TritonBoostRegressor
from tritonboost_kernels.timing import spread


def measure_preset(problem: Problem, preset: str, repeats: int) -> dict[str, Any]:
    """A preset's seconds, test loss and model size, and its seconds to predict on one CPU core.

    The quickest of `repeats` fits counts, since the first may compile and tune kernels.
    """
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    fits, predictions = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        estimator = kind(preset=preset, verbose=False).fit(problem.X, problem.y)
        fits.append(time.perf_counter() - start)
    for _ in range(2):
        start = time.perf_counter()
        predicted = estimator.model_.predict(problem.X_test, device="cpu")
        predictions.append(time.perf_counter() - start)
    estimator.model_.save(file := io.BytesIO())
    return {
        "fit_seconds": spread([min(fits)]),
        "test_loss": problem.test_loss(predicted),
        "device": estimator.device_,
        "file_bytes": file.tell(),
        "predict_seconds_a_row": min(predictions) / len(predicted),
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
        for each in contenders:
            own[each] = own.get(each, {}) | _measure(problem, each, repeats, limit)
            print(name, each, own[each], flush=True)
            write_results(output, sets=measured)
