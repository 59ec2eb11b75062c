"""Train on 100M x 28 from batches, beside XGBoost's `DataIter`: host memory and time.

Each library gets a new process. Its own start ends with a tiny fit, which loads the code and the
GPU's driver.
"""

import math
import mmap
import re
import resource
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from bench.results import write_results
from tritonboost import Dataset, TritonBoostClassifier
from tritonboost.backends.numpy_backend import NumPyBackend

N_ROWS, N_FEATURES, BATCH_ROWS = 100_000_000, 28, 250_000
_ROUNDS, _DEPTH, _RATE = 20, 6, 0.1
_TINY_ROWS = 30_000  # enough to take the kernels of large tables


class Source:
    """Batches that cost little to make: one random table, shifted a little further for each."""

    def __init__(self, n_rows: int) -> None:
        rng, self.n_rows, self.n_passes = np.random.default_rng(0), n_rows, 0
        self._X = X = rng.standard_normal((min(n_rows, BATCH_ROWS), N_FEATURES), np.float32)
        signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.standard_normal(len(X))
        self._y = (signal > 0).astype(np.float32)

    def __call__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self.n_passes += 1
        for first in range(0, self.n_rows, BATCH_ROWS):
            rows = slice(self.n_rows - first)
            yield self._X[rows] + np.float32(first / N_ROWS), self._y[rows].copy()


def bin_ours(source: Source, device: str) -> Callable[[], object]:
    """Bin the batches, and return a function that trains on them."""
    data = Dataset.from_batches(source, device=device)
    classifier = TritonBoostClassifier(n_estimators=_ROUNDS, max_depth=_DEPTH, learning_rate=_RATE)
    return lambda: classifier.fit(data)


def bin_xgboost(source: Source, device: str) -> Callable[[], object]:
    """Likewise. Host batches make XGBoost bin on the host, as they would for a user."""
    xgboost = import_module("xgboost")

    class Batches(xgboost.DataIter):  # type: ignore[name-defined]
        left: Iterator[tuple[np.ndarray, np.ndarray]] | None = None

        def reset(self) -> None:
            self.left = None

        def next(self, input_data: Callable[..., None]) -> bool:
            self.left = self.left or source()
            if (batch := next(self.left, None)) is not None:
                input_data(data=batch[0], label=batch[1])
            return batch is not None

    matrix = xgboost.QuantileDMatrix(Batches())
    parameters = {"objective": "binary:logistic", "max_depth": _DEPTH, "eta": _RATE}
    return lambda: xgboost.train(parameters | {"device": device}, matrix, _ROUNDS)


_LIBRARIES = {"tritonboost": bin_ours, "xgboost": bin_xgboost}


def measure(library: str, n_rows: int, device: str) -> dict[str, Any]:
    """The seconds of binning and of training, and the peak of resident bytes beyond the start."""
    _LIBRARIES[library](Source(_TINY_ROWS), device)()
    start, source, began = _read_memory()[0], Source(n_rows), time.perf_counter()
    train = _LIBRARIES[library](source, device)
    binned = time.perf_counter()
    train()
    return {
        "start_bytes": start, "peak_bytes_beyond_start": _read_memory()[1] - start,
        "passes": source.n_passes, "binning_seconds": binned - began,
        "training_seconds": time.perf_counter() - binned,
    }  # fmt: skip


def trace_host_arrays(n_rows: int) -> int:
    """The peak bytes of a CPU fit's arrays, without those that a GPU would hold in its place."""

    def untraced_zeros(backend: NumPyBackend, shape: Any, dtype: Any) -> np.ndarray:
        n_bytes = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
        return np.ndarray(shape, dtype, mmap.mmap(-1, max(n_bytes, 1)))

    bin_ours(Source(_TINY_ROWS), "cpu")()
    with mock.patch.object(NumPyBackend, "zeros", untraced_zeros):
        tracemalloc.start()
        bin_ours(Source(n_rows), "cpu")()
        return tracemalloc.get_traced_memory()[1]


def _read_memory() -> tuple[int, int]:
    """The resident bytes now and at their peak. Some sandboxes' Linux lists no peak."""
    sizes = dict(re.findall(r"(VmRSS|VmHWM):\s*(\d+)", Path("/proc/self/status").read_text()))
    peak = sizes.get("VmHWM") or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(sizes["VmRSS"]), 1024 * int(peak)


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(device: str, scale: float, peer_scale: float, output: Path) -> None:
    """Measure ours on `scale` times the rows, and XGBoost on `peer_scale` times those, if any."""
    results: dict[str, Any] = {}
    for library, share in ("tritonboost", scale), ("xgboost", scale * peer_scale):
        if n_rows := round(share * N_ROWS):
            own = {"rows": n_rows} | _in_new_process(measure, library, n_rows, device)
            if (library, device) == ("tritonboost", "cpu"):
                own["host_bytes_under_a_gpu"] = _in_new_process(trace_host_arrays, n_rows)
            print(library, own, flush=True)
            results[library] = own
            write_results(output, **results)
