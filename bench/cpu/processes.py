"""What takes a new process to measure: the time of its first fit, and its peak of memory."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import tritonboost
import tritonboost_kernels
from bench.contenders import Problem
from tritonboost_kernels.timing import spread

# The clock starts once scikit-learn is imported.
_FIRST_FITS = """
import json, sys, time
import numpy, sklearn.base

X = numpy.random.default_rng(0).integers(0, 30, (1000, 5))
y = X[:, 0] + X[:, 1] > 30
start = time.perf_counter()
from tritonboost import TritonBoostClassifier
TritonBoostClassifier(n_estimators=10, device="cpu").fit(X, y)
numbers = time.perf_counter() - start
TritonBoostClassifier(n_estimators=10, device="cpu", cat_features=[0, 1]).fit(X, y)
print(json.dumps({"numbers": numbers, "categories": time.perf_counter() - start}))
"""

# Linux's figures, since `getrusage` would count the parent's peak too.
_PEAK = """
import importlib, json, pathlib, re, sys
import numpy

def resident(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

folder, module, name, n_threads, depth = sys.argv[1:]
X, y = (numpy.load(pathlib.Path(folder, each)) for each in ("X.npy", "y.npy"))
kind = getattr(importlib.import_module(module), name)
estimator = kind(n_estimators=5, max_depth=int(depth), n_jobs=int(n_threads), device="cpu")
imported = resident("VmRSS")
estimator.fit(X[:100], y[:100])
loaded = resident("VmRSS")
estimator.fit(X, y)
peak, files = resident("VmHWM"), resident("RssFile")
print(json.dumps({"imported": imported, "loaded": loaded, "peak": peak, "files": files}))
"""


def _new_process(script: str, *arguments: object, **environment: str) -> dict[str, Any]:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def measure_startup() -> dict[str, Any]:
    """Seconds to the end of a small fit of numbers, and of one with categories after it."""
    for package in tritonboost, tritonboost_kernels:
        compileall.compile_dir(package.__path__[0], quiet=1)  # as installing them does
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (_new_process(_FIRST_FITS, NUMBA_CACHE_DIR=cache) for _ in range(4))
    results = {
        "first": first,
        "later": {key: spread([each[key] for each in later]) for key in first},
    }
    print(results, flush=True)
    return results


def measure_memory(problem: Problem, n_threads: int) -> dict[str, Any]:
    """Each library's resident bytes: once imported, after a tiny fit, and at a real one's peak.

    `files` is the part that libraries' files take, which processes share.
    """
    estimators = {"tritonboost": "TritonBoostClassifier", "xgboost": "XGBClassifier"}
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), problem.X)
        np.save(Path(folder, "y.npy"), problem.y)
        results = {
            # The second run's, since the first may have had to compile.
            module: [
                _new_process(_PEAK, folder, module, name, n_threads, problem.depth)
                for _ in range(2 if module == "tritonboost" else 1)
            ][-1]
            for module, name in estimators.items()
        }
    print(results, flush=True)
    return results
