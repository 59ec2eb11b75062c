"""The decorators that compile the CPU's loops with Numba.

Without `fastmath` nothing is fused or reordered, so results have the references' bits. One trap
remains: a Python float makes a float32 expression float64, so constants must be `np.float32`.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

from tritonboost_kernels.cpu.caching import keep_on_disk

_OPTIONS = dict(error_model="numpy", no_cfunc_wrapper=True)


def compiled(function: Callable[..., Any]) -> Any:
    """For a loop that Python calls. It releases the GIL, and its machine code is kept on disk."""
    return keep_on_disk(njit(nogil=True, **_OPTIONS)(function))


# For a function that only compiled code calls, such as a task of `run_tasks`.
internal = njit(no_cpython_wrapper=True, **_OPTIONS)
# Likewise, for a small one that must become part of its caller's loop.
inlined = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
