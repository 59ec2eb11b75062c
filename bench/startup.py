"""Time the first fit of a process, with Triton's caches empty and then filled."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tritonboost
import tritonboost_kernels
from bench.results import write_results
from tritonboost_kernels.timing import spread

# The clock starts once torch is imported. It covers our import and the start of CUDA.
_FIRST_FITS = """
import json, pathlib, os, time
import numpy, torch

X = numpy.random.default_rng(0).standard_normal((500_000, 50), numpy.float32)
y = X[:, 0] * X[:, 1] + X[:, 2] > 0

def compiled():
    return len(list(pathlib.Path(os.environ["TRITON_CACHE_DIR"]).glob("*/*.ttir")))

start = time.perf_counter()
from tritonboost import TritonBoostClassifier
TritonBoostClassifier(n_estimators=100, max_depth=8, device="cuda").fit(X, y)
first = {"seconds": time.perf_counter() - start, "compiled": compiled()}

start = time.perf_counter()
TritonBoostClassifier(n_estimators=100, max_depth=5, device="cuda").fit(X[:33_333], y[:33_333])
second = {"seconds": time.perf_counter() - start, "compiled": compiled() - first["compiled"]}
print(json.dumps([first, second]))
"""


def _new_process(cache: str) -> list[dict[str, float]]:
    environment = os.environ | {"TRITON_CACHE_DIR": cache}
    return json.loads(subprocess.check_output([sys.executable, "-c", _FIRST_FITS], env=environment))


def run(output: Path) -> None:
    """Time four new processes that share one new cache, and write the results to `output`."""
    for package in tritonboost, tritonboost_kernels:
        compileall.compile_dir(package.__path__[0], quiet=1)  # as installing them does
    with tempfile.TemporaryDirectory() as cache:
        empty_caches, new_shape = _new_process(cache)
        later = spread([_new_process(cache)[0]["seconds"] for _ in range(3)])
    results = {"empty_caches": empty_caches, "new_shape": new_shape, "later_process_seconds": later}
    print(results)
    write_results(output, **results)
