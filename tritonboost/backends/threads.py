"""From the `n_jobs` parameter to the threads that train on a CPU."""

import os
from contextlib import AbstractContextManager

from joblib import cpu_count

from tritonboost_kernels.cpu.threads import use_threads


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
