"""From the `n_jobs` parameter to the threads that work on the host."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from joblib import cpu_count

from tritonboost_kernels.cpu.threads import count_threads, use_threads

_MOST_NUMPY_THREADS = 6  # more would only wait for Python's lock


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


def call_in_threads(jobs: Sequence[Callable[[], Any]]) -> None:
    """Call jobs that spend their time in NumPy, on some of the `training_threads`."""
    if (n_threads := min(count_threads(), len(jobs), _MOST_NUMPY_THREADS)) < 2:
        for job in jobs:
            job()
        return
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(lambda job: job(), jobs))
