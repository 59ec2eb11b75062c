"""Compare test loss with XGBoost's on the numeric columns of real tables, and CPU with GPU.

`bench/tables.py` describes the files.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import Problem, fit_estimator, fit_xgboost, model_file
from bench.results import write_results
from bench.tables import read_problem

ROUNDS = 100


def numeric_columns(problem: Problem) -> Problem:
    """The problem with only the numeric columns of its frames, as float32 arrays."""
    frames: list[Any] = [problem.X, problem.X_test]
    X, X_test = (frame.select_dtypes("number").to_numpy(np.float32) for frame in frames)
    return replace(problem, X=X, X_test=X_test)


def compare(problem: Problem, device: str) -> dict[str, Any]:
    """Our and XGBoost's test loss on `device`, and whether the CPU writes the same model file."""
    ours, on_cpu = (fit_estimator(problem, ROUNDS, each).model_ for each in (device, "cpu"))
    peer = fit_xgboost(problem, ROUNDS, device)
    return {
        "shape": problem.X.shape,
        "ours": {"test_loss": problem.test_loss(ours.predict(problem.X_test))},
        "peer": {"test_loss": problem.test_loss(peer(problem.X_test, ROUNDS))},
        "same_file": model_file(ours) == model_file(on_cpu),
    }


def run(tables: Sequence[Path], output: Path) -> None:
    """Compare the libraries on each of these Parquet files, and write the results to `output`."""
    cases = {}
    for path in tables:
        cases[path.stem] = compare(numeric_columns(read_problem(path)), "cuda")
        print(path.stem, cases[path.stem], flush=True)
        write_results(output, tables=cases)
