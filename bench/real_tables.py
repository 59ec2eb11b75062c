"""Compare test loss with XGBoost's on the numeric columns of real tables, and CPU with GPU.

`bench/tables.py` describes the files.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import Fit, Predictor, Problem, fit_estimator, fit_xgboost, model_file
from bench.results import write_results
from bench.tables import read_problem
from tritonboost_kernels.timing import spread

ROUNDS = 100


def numeric_columns(problem: Problem) -> Problem:
    """The problem with only the numeric columns of its frames, as float32 arrays."""
    frames: list[Any] = [problem.X, problem.X_test]
    X, X_test = (frame.select_dtypes("number").to_numpy(np.float32) for frame in frames)
    return replace(problem, X=X, X_test=X_test)


def compare(problem: Problem, device: str, repeats: int) -> dict[str, Any]:
    """Our and XGBoost's test loss on `device`, and the seconds of `repeats` fits on the CPU.

    `same_file` says whether our fits on the two devices wrote the same bytes.
    """
    fits = {}

    def fit_ours(problem: Problem, rounds: int, device: str) -> Predictor:
        fits[device] = fit_estimator(problem, rounds, device).model_
        return lambda X, stop: fits[device].predict(X, rounds=(0, stop))

    def measure(fit: Fit) -> dict[str, Any]:
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            fit(problem, ROUNDS, "cpu")
            seconds.append(time.perf_counter() - start)
        loss = problem.test_loss(fit(problem, ROUNDS, device)(problem.X_test, ROUNDS))
        return {"test_loss": loss, "cpu_seconds": spread(seconds)}

    results = {"shape": problem.X.shape, "ours": measure(fit_ours), "peer": measure(fit_xgboost)}
    return results | {"same_file": model_file(fits[device]) == model_file(fits["cpu"])}


def run(tables: Sequence[Path], repeats: int, output: Path) -> None:
    """Compare the libraries on each of these Parquet files, and write the results to `output`."""
    cases = {}
    for path in tables:
        cases[path.stem] = compare(numeric_columns(read_problem(path)), "cuda", repeats)
        print(path.stem, cases[path.stem], flush=True)
        write_results(output, tables=cases)
