"""The bandwidth that the kernels of QueryRMSE and QuerySoftMax reach, as query sizes vary."""

from functools import partial
from pathlib import Path

import numpy as np

from bench.results import write_results
from bench.timing import time_launches
from bench.workloads import make
from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.choice import choose_backend
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import Reading, RowSet, read_rows
from tritonboost.objectives.ranking_losses import QueryRMSE, QuerySoftMax
from tritonboost.parameters import Parameters
from tritonboost_kernels.timing import copy_rate

BYTES_PER_ROW = 16  # margin and target in, gradient and hessian out
N_COPIES = 8  # taken in turn, so that none is still in the cache


def list_layouts(qid: np.ndarray) -> dict[str, np.ndarray]:
    """Three ways to cut the same rows into queries, from even to extreme: sorted ids (rows,)."""
    rng, n_rows, n_queries = np.random.default_rng(0), len(qid), int(qid[-1])
    shares = rng.exponential(size=n_queries)
    is_large = rng.random(n_queries) < 0.01
    shares /= np.where(is_large, shares[is_large].sum(), shares[~is_large].sum())
    extremes = rng.permutation(np.repeat([100_000, 1], [n_rows // 200_000 + 1, n_rows // 2]))
    return {
        "the workload's": qid,
        "1% hold half the rows": np.searchsorted(np.cumsum(shares) * n_rows / 2, np.arange(n_rows)),
        "of 1 row and of 100,000": np.repeat(np.arange(len(extremes)), extremes)[:n_rows],
    }


def prepare(loss: QueryRMSE, rows: RowSet, backend: Backend) -> partial[None]:
    """A call that computes the loss's gradients and hessians, with X's one column as margins.

    It has arrays of its own. The fourth, float32 (1, 2, rows), gets the result.
    """
    data = rows.metadata
    return partial(
        backend.ops.derive_query_loss, loss.describe(data, backend), data.ranked.place(backend),
        backend.upload(rows.table.values.T), backend.zeros((1, 2, data.n_rows), np.float32),
        backend.zeros((1, 2), np.int32),
    )  # fmt: skip


def run(output: Path) -> None:
    """Time both losses under each layout, check them against NumPy, and write to `output`."""
    workload = make("ranking")
    margins, y, qid = map(to_host, (workload["X"][:, :1], workload["y"], workload["qid"]))
    backend = choose_backend("cuda", margins)
    cases: dict[str, dict[str, dict[str, float]]] = {}
    for name, layout in list_layouts(qid).items():
        data = read_rows(RawSet(margins, y, queries=RawQueries(layout)), Reading(), False)
        for loss in QueryRMSE(Parameters()), QuerySoftMax(Parameters()):
            launches = [prepare(loss, data, backend) for _ in range(N_COPIES)]
            cases.setdefault(name, {})[loss.name] = time_launches(launches)
            (reference := prepare(loss, data, NumPyBackend()))()
            np.testing.assert_array_equal(to_host(launches[0].args[3]), reference.args[3])
        print(name, cases[name], flush=True)
    write_results(output, n_bytes=BYTES_PER_ROW * len(y), copy_rate=copy_rate(), cases=cases)
