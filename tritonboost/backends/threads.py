"""From the `n_jobs` parameter to the threads that work on the host."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from joblib import cpu_count

from tritonboost_kernels.cpu.threads import count_threads, use_threads

_MOST_NUMPY_THREADS = 6  # more would only wait for Python's lock
_BLOCK_ROWS = 1 << 19
_Result = TypeVar("_Result")


def training_threads(n_jobs: int | None) -> AbstractContextManager[None]:
    """The context in which compiled loops take `n_jobs` threads. -1 is all cores, -2 all but one.

    Unset, it is the cores that the process may use, or `OMP_NUM_THREADS` if that is less: joblib
    sets it in its processes. Fits that run at once in Python threads then divide those cores.
    """
    if n_jobs is not None and n_jobs > 0:
        return use_threads(n_jobs)
    if n_jobs:
        return use_threads(max(cpu_count() + 1 + n_jobs, 1))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    n_cores = min(cpu_count(), int(limit)) if limit.isdecimal() else cpu_count()
    return use_threads(max(n_cores, 1), shared=True)


def call_in_threads(jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """The results of jobs that spend their time in NumPy, run on some of the `training_threads`."""
    if (n_threads := min(count_threads(), len(jobs), _MOST_NUMPY_THREADS)) < 2:
        return [job() for job in jobs]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(lambda job: job(), jobs))


def map_blocks(function: Callable[[slice], _Result], n_rows: int) -> list[_Result]:
    """`function` of each block of the rows, in threads. There is always at least one block.

    One core's pass over millions of targets takes as long as several of a GPU's rounds.
    """
    firsts = range(0, max(n_rows, 1), _BLOCK_ROWS)
    return call_in_threads([partial(function, slice(at, at + _BLOCK_ROWS)) for at in firsts])
