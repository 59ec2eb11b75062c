"""Time fits of sparse matrices beside XGBoost, and measure their test loss and memory.

Each library fits each table in a process of its own, whose memory is then that fit's. A file is one
for `scipy.sparse.load_npz`. Beside it, `NAME_labels.npz` holds the classes' `target` and `is_test`.
"""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bench.contenders import LEARNING_RATE, Predictor, Problem, fit_tritonboost

WIDE = "wide"  # the table that needs no file
_WIDE_SIDE, _WIDE_ROW_ENTRIES = 100_000, 20
# XGBoost keeps a histogram of 2 million bins for each node of it, so it gets only a few rounds.
_WIDE_ROUNDS = 3
_DEPTH, _WARMING_ROUNDS = 6, 2


def make_wide(side: int = _WIDE_SIDE) -> Problem:
    """A square table with 20 normal values in each row. y is a sum over some of its columns."""
    rng, n_rows = np.random.default_rng(0), side + side // 10
    n_stored = n_rows * _WIDE_ROW_ENTRIES
    places = np.arange(n_stored) // _WIDE_ROW_ENTRIES, rng.integers(0, side, n_stored)
    values = rng.standard_normal(n_stored, np.float32)
    X = scipy.sparse.csr_matrix((values, places), (n_rows, side))
    y = X @ (10 * (rng.random(side) < 0.002)) + rng.normal(size=n_rows)
    return Problem("regression", X[:side], y[:side], X[side:], y[side:], _DEPTH)


def read_classes(path: Path) -> Problem:
    """The table in a file, as this module describes it."""
    X = scipy.sparse.csr_matrix(scipy.sparse.load_npz(path))
    labels = np.load(path.with_name(f"{path.stem}_labels.npz"))
    y, is_test = labels["target"], labels["is_test"]
    return Problem("multiclass", X[~is_test], y[~is_test], X[is_test], y[is_test], _DEPTH)


def fit_xgboost(problem: Problem, rounds: int, device: str) -> Predictor:
    """Train XGBoost from a sparse matrix on the host, as ours is."""
    import xgboost

    settings: dict[str, Any] = {"device": device, "max_depth": problem.depth, "eta": LEARNING_RATE}
    if problem.task == "multiclass":
        settings |= {"objective": "multi:softprob", "num_class": int(problem.y.max()) + 1}
    booster = xgboost.train(settings, xgboost.DMatrix(problem.X, problem.y), rounds)
    return lambda X, stop: booster.predict(xgboost.DMatrix(X), iteration_range=(0, stop))


FITS = {"ours": fit_tritonboost, "peer": fit_xgboost}


@contextmanager
def _watch_card(results: dict[str, Any]) -> Iterator[None]:
    """Note the most bytes that the block adds to those in use on the card, whoever allocates them.

    It looks every millisecond, so it may miss a shorter peak. What torch reserves stays in sight.
    """
    import torch

    torch.cuda.empty_cache()
    before, done = torch.cuda.mem_get_info()[0], threading.Event()
    free = [before]

    def look() -> None:
        while not done.wait(0.001):
            free.append(torch.cuda.mem_get_info()[0])

    (watcher := threading.Thread(target=look)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    results["device_bytes"] = before - min(*free, torch.cuda.mem_get_info()[0])


def _timed(work: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    start, cpu_start = time.perf_counter(), time.process_time()
    result = work()
    return result, {"wall": time.perf_counter() - start, "cpu": time.process_time() - cpu_start}


def measure(library: str, problem: Problem, rounds: int, device: str) -> dict[str, Any]:
    """One library's seconds for a fit and a prediction, its test loss, and this process's memory.

    Looking at a card's memory slows a fit, so that is done in a short one of its own.
    """
    fit, results = FITS[library], dict[str, Any](rounds=rounds)
    small = problem.head(len(problem.y) // 50)  # loads the kernels, and leaves little in a pool
    fit(small, _WARMING_ROUNDS, device)(problem.X_test[:100], 1)
    if device == "cuda":
        if library == "ours":  # tuning takes memory, which XGBoost's later fits would not
            fit(problem, _WARMING_ROUNDS, device)
        with _watch_card(results):
            fit(problem, rounds if library == "ours" else min(rounds, 5), device)
    predict, results["fit_seconds"] = _timed(lambda: fit(problem, rounds, device))
    predictions, results["predict_seconds"] = _timed(lambda: predict(problem.X_test, rounds))
    peak = re.findall(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text("ascii"))
    return results | {"test_loss": problem.test_loss(predictions), "host_bytes": 1024 * int(*peak)}


def run(matrices: Sequence[Path], device: str, rounds: int, output: Path) -> None:
    """Fit these files' tables and the wide one in both libraries, and write to `output`."""
    from bench.results import write_results  # it imports torch, which a fit on a CPU does not

    cases: dict[str, Any] = {}
    for table in *map(str, matrices), WIDE:
        case = cases[Path(table).stem] = {}
        for library in FITS:
            n_rounds = _WIDE_ROUNDS if (table, library) == (WIDE, "peer") else rounds
            command = [sys.executable, "-m", __name__, library, table, str(n_rounds), device]
            printed = subprocess.check_output(command)
            case[library] = json.loads(printed.splitlines()[-1])
            print(Path(table).stem, library, case[library], flush=True)
            write_results(output, tables=cases)


if __name__ == "__main__":
    _, library, table, rounds, device = sys.argv
    problem = make_wide() if table == WIDE else read_classes(Path(table))
    print(json.dumps(measure(library, problem, int(rounds), device)))
