"""Compare test loss with XGBoost's on the numeric columns of real tables, and CPU with GPU.

`bench/tables.py` describes the files.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import Fit, Predictor, Problem, fit_estimator, fit_xgboost, model_file
from bench.results import RESULTS, spread, write_results
from bench.tables import read_problem

ROUNDS = 100


def numeric_columns(problem: Problem) -> Problem:
    frames: list[Any] = [problem.X, problem.X_test]
    X, X_test = (frame.select_dtypes("number").to_numpy(np.float32) for frame in frames)
    return replace(problem, X=X, X_test=X_test)


def compare(problem: Problem, device: str, repeats: int) -> dict[str, Any]:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--output", type=Path, default=RESULTS / "real_tables.json")
    options = parser.parse_args()
    tables = {}
    for path in options.tables:
        tables[path.stem] = compare(numeric_columns(read_problem(path)), "cuda", options.repeats)
        print(path.stem, tables[path.stem], flush=True)
        write_results(options.output, tables=tables)


if __name__ == "__main__":
    main()
