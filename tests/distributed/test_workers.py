"""Groups of processes write the file that a single one does."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from group_fits import BATCHED, VIEWED, fit, fit_views, list_cases
from tables import make_estimator, make_table, needs_gpu
from tritonboost import stripe

ERRORS = {
    "NaN": "ValueError: .*y of the training set is NaN",
    "width": "differ in the number of columns: 4 on worker 0, but 3",
    "type": "TypeError: .*Column 0 should hold dates and times",
    "parameter": "differ in max_depth: 3 on worker 0, but 4",
    "bad parameter": "max_depth must be an int in",
    "weights": "must give sample_weight",
    "eval_set": "differ in the length of eval_set",
    "query": "A query of the training set has rows on workers 0 and 1",
    "exact": "tree_method='exact' cannot serve a process_group",
    "y without rows": "must have a value for each row",
    "group_weight": "must have 2 values, one for each query",
    "callback": "invalid literal|A callback raised an error on another worker",
    "other batches": "was called again, and gave other values in batch 0",
    "no rows": "hold 0 rows",
}


def run_group(folder, size, backend="gloo", device="cpu", **variables):
    folder.mkdir()
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    environment |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    script = [sys.executable, Path(__file__).parents[1] / "group_fits.py", folder]
    workers = [
        subprocess.Popen([*script, str(rank), str(size), backend, device], env=environment)
        for rank in range(size)
    ]
    try:
        assert [worker.wait(400) for worker in workers] == [0] * size
    finally:
        for worker in workers:
            worker.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(size)]


def test_groups_of_one_two_and_three_equal_a_single_process(tmp_path):
    expected = {name: fit(*case) for name, case in list_cases().items()}
    expected |= {f"views of {name}": fit_views(name, device="cpu") for name in VIEWED}
    for size in 2, 1, 3:  # the group of two leaves the checkpoint that the others resume
        for rank, results in enumerate(run_group(tmp_path / str(size), size)):
            assert [name for name in expected if results[name] != expected[name]] == []
            for name in BATCHED if size > 1 else ():
                assert results[f"batches of {name}"] == expected[name], name
            if size != 2:
                assert results["resumed"][0] == expected["combinations"][0]
            elif rank == 0:
                assert "Timed out" in results["lost"]
            for name, message in ERRORS.items() if size > 1 else ():
                assert re.search(message, results["errors"][name] or "no error"), name


@needs_gpu
@pytest.mark.parametrize(("size", "backend"), [(2, "gloo"), (1, "nccl")])
def test_groups_on_a_gpu_equal_a_single_process(size, backend, tmp_path):
    names = ["regression", "wide", "combinations", "lambdamart"]
    expected = {name: fit(*list_cases()[name]) for name in names}
    for results in run_group(
        tmp_path / "group", size, backend, "cuda", GROUP_CASES=",".join(names)
    ):
        assert (
            results.pop("captured collectives") > 10
            if backend == "nccl"
            else not results.pop("captured collectives")
        )
        assert results == expected


def test_stripes_take_whole_queries_with_their_pairs():
    frame = pd.DataFrame({"x": range(6)}, index=range(10, 16))
    arguments = dict(qid=list("ababcc"), pairs=[[5, 4], [2, 0], [1, 3]], pair_weight=[1, 2, 3])
    first, second = (
        stripe(frame, frame.x * 2, worker=each, n_workers=2, **arguments) for each in (0, 1)
    )
    assert first["X"].x.tolist() == [0, 2, 1, 3] and first["y"].tolist() == [0, 4, 2, 6]
    assert (first["group"].tolist(), first["pairs"].tolist()) == ([2, 2], [[1, 0], [2, 3]])
    assert (second["pairs"].tolist(), second["pair_weight"].tolist()) == ([[1, 0]], [1])
    assert [len(stripe(np.ones((7, 1)), worker=each, n_workers=3)["X"]) for each in range(3)] == [
        2,
        2,
        3,
    ]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"worker must be an int in the range \[0, 1\]"):
        stripe([[1]], worker=2, n_workers=2)
    with pytest.raises(ValueError, match="y has 2 rows, but X has 1"):
        stripe([[1]], [1, 2], worker=0, n_workers=2)
    with pytest.raises(ValueError, match="process_group must be"):
        make_estimator(process_group="world").fit(*make_table())


def test_a_sparse_matrix_of_any_layout_is_striped():
    own = stripe(coo_array(np.eye(4)), worker=1, n_workers=2)["X"]
    np.testing.assert_array_equal(own.toarray(), np.eye(4)[2:])
