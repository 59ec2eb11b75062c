"""Compare test loss with XGBoost's on the numeric columns of real tables, and CPU with GPU.

Each table is a Parquet file with a `target` column, a `split` column that says "train" or "test",
and its task ("regression", "binary" or "multiclass") under the schema's metadata key `task`.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet

from bench.contenders import Fit, Predictor, Problem, fit_estimator, fit_xgboost, model_file
from bench.results import RESULTS, spread, write_results

ROUNDS, DEPTH = 100, 6


def read_problem(path: Path) -> Problem:
    table = pyarrow.parquet.read_table(path)
    frame = table.to_pandas()
    is_train, y = (frame.pop("split") == "train").to_numpy(), frame.pop("target").to_numpy()
    X = frame.select_dtypes("number").to_numpy(np.float32)
    task = table.schema.metadata[b"task"].decode()
    return Problem(task, X[is_train], y[is_train], X[~is_train], y[~is_train], DEPTH)


def compare(problem: Problem, device: str, repeats: int) -> dict[str, Any]:
    fits = {}

    def fit_ours(problem: Problem, rounds: int, device: str) -> Predictor:
        fits[device] = fit_estimator(problem, rounds, device).model_
        return fits[device].predict

    def measure(fit: Fit) -> dict[str, Any]:
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            fit(problem, ROUNDS, "cpu")
            seconds.append(time.perf_counter() - start)
        loss = problem.test_loss(fit(problem, ROUNDS, device))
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
        tables[path.stem] = compare(read_problem(path), "cuda", options.repeats)
        print(path.stem, tables[path.stem], flush=True)
        write_results(options.output, tables=tables)


if __name__ == "__main__":
    main()
