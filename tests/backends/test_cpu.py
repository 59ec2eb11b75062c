"""The CPU's threads, and its cache of machine code."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tables import file_bytes, make_estimator, make_table
from tritonboost import Dataset
from tritonboost.backends import threads
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.binning import apply_cuts
from tritonboost_kernels.cpu.threads import current_team, use_threads


def team_size(n_jobs):
    with threads.training_threads(n_jobs):
        return len(current_team())


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_n_jobs_counts_as_in_joblib(four_cores, monkeypatch):
    assert list(map(team_size, [None, 1, 3, 5, -1, -2, -9])) == [4, 1, 3, 5, 4, 3, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # as joblib does in its processes
    assert list(map(team_size, [None, 3])) == [2, 3]
    assert len(current_team()) == 1


def test_fits_in_threads_divide_the_cores_while_they_overlap(four_cores):
    with threads.training_threads(None), ThreadPoolExecutor(1) as pool:
        assert pool.submit(team_size, None).result() == 2
        assert len(current_team()) == 4


def test_a_fit_and_a_dataset_use_their_threads_and_leave_none(monkeypatch):
    X, y = make_table()
    before, sizes = threading.active_count(), []
    monkeypatch.setattr(
        "tritonboost_kernels.binning.bin_features.compiled.current_team",
        lambda: sizes.append(len(current_team())) or current_team(),
    )
    Dataset(X, y, device="cpu", n_jobs=2)

    def fail(y, raw):
        assert threading.active_count() == before + 2
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_estimator(objective=fail, n_jobs=3).fit(X, y)
    assert sizes == [2, 3]
    assert threading.active_count() == before


def fit_file(n_jobs):
    return file_bytes(make_estimator(n_estimators=20, n_jobs=n_jobs).fit(*make_table(n_rows=9000)))


def test_fits_at_once_in_threads_give_the_same_file():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(fit_file, [1, 2, 3, None, 2, 3])) == {fit_file(1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_trains_with_new_threads_and_without_those_that_it_lost():
    expected, (X, _) = fit_file(2), make_table(n_rows=9000)
    with use_threads(2):
        current_team()
        if (child := os.fork()) == 0:
            status = 1
            try:
                cuts = np.zeros((X.shape[1], 256), np.float32)
                cuts[:, 1:] = np.nan
                bins = apply_cuts(X.astype(np.float32), cuts, NumPyBackend())
                status = int(((X >= 0) != bins.by_column.T).any() or fit_file(2) != expected)
            finally:
                os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_the_cache_follows_imported_files_and_needs_no_writable_folder(tmp_path):
    (tmp_path / "__pycache__").touch()  # a file, so that not even root can write into it
    (tmp_path / "term.py").write_text("TERM = 1")
    (tmp_path / "loop.py").write_text(
        "from tritonboost_kernels.cpu.compiling import brief\n"
        "from tritonboost_kernels.term import TERM\n"
        "@brief\n"
        "def add(number): return number + TERM\n"
        "@brief\n"
        "def add_twice(number): return add(add(number))\n"
    )
    script = """
import importlib, os, pathlib, sys, tritonboost_kernels
from tritonboost_kernels.cpu import caching
tritonboost_kernels.__path__.append(os.getcwd())

def add_as_a_new_process_would():
    for name in "loop", "term":
        sys.modules.pop(f"tritonboost_kernels.{name}", None)
    caching._read.cache_clear()
    add = importlib.import_module("tritonboost_kernels.loop").add
    print(add(10), "loaded" if add.stats.cache_hits else "compiled")

add_as_a_new_process_would()
add_as_a_new_process_would()
assert sys.modules["tritonboost_kernels.loop"].add_twice(10) == 12  # links to the loaded code
pathlib.Path("term.py").write_text("TERM = 2")
add_as_a_new_process_would()
for entry in pathlib.Path("cache").rglob("*.nbc"):
    entry.write_bytes(b"damaged")
add_as_a_new_process_would()
os.rename("cache", "old")
pathlib.Path("cache").touch()
add_as_a_new_process_would()
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": ""}
    environment["XDG_CACHE_HOME"] = environment["HOME"] = str(tmp_path / "cache")
    run = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines() == ["11 compiled", "11 loaded", *["12 compiled"] * 3], run.stderr
    assert run.stderr.count("TritonBoost is compiling") == 1
