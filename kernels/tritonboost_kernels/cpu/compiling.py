"""The decorators that compile the CPU's loops with Numba.

Without `fastmath` nothing is fused or reordered, so results have the references' bits. One trap
remains: a Python float makes a float32 expression float64, so constants must be `np.float32`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite.binding import parse_assembly
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import unliteral

from tritonboost_kernels.cpu.caching import keep_on_disk

_OPTIONS = dict(error_model="numpy", no_cfunc_wrapper=True)


class _LinkedOnly(JITCodeLibrary):
    """Code that runs only as part of its callers, and is optimised there.

    Numba would optimise it, and make machine code of it, once alone and again in each caller up
    the chain. Without that, a first fit is ready several seconds sooner.
    """

    _final_module: Any

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()
        # Numba goes on to look up the function's environment, so an empty shell keeps just that.
        shell = self._codegen._create_empty_module(self.name)
        names = [each.name for each in self._final_module.global_variables]
        cells = [f'@"{name}" = common global i64 0' for name in names if "NumbaEnv" in name]
        self._final_module = parse_assembly("\n".join([str(shell), *cells]))


class _InternalCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "internal"), *others)


def compiled(function: Callable[..., Any], allocates: bool = True) -> Any:
    """For a loop that Python calls. It releases the GIL, and its machine code is kept on disk."""
    return keep_on_disk(njit(nogil=True, _nrt=allocates, **_OPTIONS)(function))


def brief(function: Callable[..., Any]) -> Any:
    """`compiled`, with cheaper calls, for a loop whose own body makes no arrays."""
    return compiled(function, allocates=False)


def internal(function: Callable[..., Any], inline: bool = False) -> Any:
    """For a function that only compiled code calls, such as a task of `run_tasks`."""
    options = dict(no_cpython_wrapper=True, pipeline_class=_InternalCompiler, _nrt=True)
    dispatcher = njit(forceinline=inline, **options, **_OPTIONS)(function)
    # Numba would compile it again for each constant that it is given.
    find = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: find(tuple(map(unliteral, kinds)), named)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """`internal`, for a small function that must become part of its caller's loop."""
    return internal(function, inline=True)
