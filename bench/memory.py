"""Show that a limit on the memory of combinations holds, and that fits leave none behind."""

import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from bench.contenders import Problem, fit_estimator, model_file
from bench.results import write_results
from bench.speed import LONG_ROUNDS, load_problem
from bench.workloads import WORKLOADS
from tritonboost.features.counting import KeyCounter

LIMIT = 256_000_000
N_FITS = 200
_MOST_ROWS, _MOST_FEATURES = 60_000, 200
_OPTIONS: list[dict[str, Any]] = [
    {}, {"grow_policy": "symmetric"}, {"grow_policy": "lossguide", "max_leaves": 12},
]  # fmt: skip


def fit_within(problem: Problem, limit: int | None) -> tuple[dict[str, Any], bytes]:
    """Fit with `ctr_memory_limit=limit`, and return the measurements and the model file.

    `peak_bytes` is the most GPU memory that counting categories takes beyond its inputs and
    outputs.
    """
    map_packs, peaks = KeyCounter.map_packs, []

    def watch(*arguments: Any) -> list[Any]:
        torch.cuda.reset_peak_memory_stats()
        results: list[Any] = map_packs(*arguments)
        peaks.append(torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated())
        return results

    start, limited = time.perf_counter(), replace(problem, options={"ctr_memory_limit": limit})
    with mock.patch.object(KeyCounter, "map_packs", watch):
        model = fit_estimator(limited, LONG_ROUNDS, "cuda").model_
    seconds = time.perf_counter() - start
    return {"limit": limit, "peak_bytes": max(peaks), "fit_seconds": seconds}, model_file(model)


def _read_memory() -> dict[str, int]:
    """torch keeps freed blocks for reuse, so `reserved` and `on_card` are read without them."""
    torch.cuda.synchronize()
    allocated, cached = torch.cuda.memory_allocated(), torch.cuda.memory_reserved()
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    return {
        "allocated": allocated, "cached": cached, "reserved": torch.cuda.memory_reserved(),
        "on_card": total - free,
    }  # fmt: skip


def fit_many() -> dict[str, Any]:
    """The GPU's memory in bytes, before and after `N_FITS` small fits.

    They cover every task and growth policy, at random sizes. One fit of each kind comes first, so
    that their kernels are loaded.
    """
    rng = np.random.default_rng(0)
    tables = [load_problem(name, scale=_MOST_ROWS / spec.rows) for name, spec in WORKLOADS.items()]
    kinds = [replace(table, options=options) for table in tables for options in _OPTIONS]

    def fit_in_turn(n_fits: int) -> dict[str, int]:
        for kind in islice(cycle(kinds), n_fits):
            problem = kind.head(int(rng.integers(_MOST_ROWS // 2, _MOST_ROWS)))
            n_features = None if kind.cat_features else rng.integers(5, _MOST_FEATURES)
            problem = replace(problem, X=problem.X[:, :n_features], depth=int(rng.integers(2, 9)))
            fit_estimator(problem, 3, "cuda").predict(problem.X[:1000])
        return _read_memory()

    return {"n_fits": N_FITS, "before": fit_in_turn(len(kinds)), "after": fit_in_turn(N_FITS)}


def run(output: Path) -> None:
    """Fit categorical with and without a limit, then many small tables, and write to `output`."""
    problem = load_problem("categorical")
    fit_estimator(problem, LONG_ROUNDS, "cuda")
    (free, expected), (limited, found) = (fit_within(problem, limit) for limit in (None, LIMIT))
    results = {"fits": [free, limited], "same_file": found == expected, "many": fit_many()}
    print(results)
    write_results(output, **results)
