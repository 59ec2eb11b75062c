"""Every op of `numpy_ops` as a Triton kernel: the same name, in `kernel.py` beside `reference.py`.

Defining a kernel parses its source, so each is imported when a fit first asks for it.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from tritonboost_kernels import numpy_ops


@cache
def __getattr__(name: str) -> Callable[..., None]:
    if name.startswith("_") or name not in vars(numpy_ops):
        raise AttributeError(f"There is no op named {name!r}.")
    folder = getattr(numpy_ops, name).__module__.removesuffix(".reference")
    return getattr(import_module(f"{folder}.kernel"), name)
