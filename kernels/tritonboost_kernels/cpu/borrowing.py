"""Helpers that only borrow their arrays, for loops that call them for every value."""

from collections.abc import Callable
from typing import Any

from tritonboost_kernels.cpu.compiling import inlined


def borrowing(function: Callable[..., Any]) -> Any:
    """`inlined`, for a function that neither makes nor returns an array.

    It counts no references. In a function with branches Numba cannot always drop those counts,
    which may then take longer than the work.
    """
    dispatcher = inlined(function)
    dispatcher.targetoptions["_nrt"] = False
    return dispatcher
