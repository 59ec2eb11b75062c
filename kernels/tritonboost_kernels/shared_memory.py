"""Shared memory for a kernel's own PTX, beyond the 48 KB that the assembler lets it declare.

A kernel with a constant `RESERVED_BYTES` is launched with that much more than Triton needs for
itself, and finds it with `find_reserved`. Triton has no option for this, so the compiled kernel's
record of its needs is raised.
"""

import ctypes
import math
from typing import Any

import torch
import triton
import triton.language as tl
from triton.compiler import make_backend
from triton.runtime import driver

_ALIGNMENT = tl.constexpr(128)  # one pass over the 32 banks
_TRITONS_BYTES = 1024  # more than such a kernel needs for its reductions
_NO_PREFERENCE = 0  # CUDA's CU_FUNC_CACHE_PREFER_NONE
_reserving: set[str] = set()  # the hashes of the compiled kernels


def most_reserved() -> float:
    """The most `RESERVED_BYTES` that a program may have on every card here."""
    if torch.version.hip or triton.knobs.runtime.interpret or not torch.cuda.is_available():
        return math.inf  # no such kernel will run
    cards = map(driver.active.utils.get_device_properties, range(torch.cuda.device_count()))
    return min(each["max_shared_mem"] for each in cards) - _TRITONS_BYTES


class ReservingFunction(triton.JITFunction):
    """What `triton.jit` makes, but heeding `RESERVED_BYTES`."""

    def create_binder(self) -> Any:
        """Triton chooses its compiler here, once for each device."""
        binder = super().create_binder()
        self.compile = _compile_and_reserve
        triton.knobs.runtime.kernel_load_end_hook.add(_leave_the_rest_to_the_cache)
        return binder


@triton.jit
def find_reserved(RESERVED_BYTES: tl.constexpr):
    """The address of the reserved bytes, which follow Triton's own, and hold arbitrary values."""
    end = tl.inline_asm_elementwise(
        "{ .reg .b32 size; mov.u32 size, %dynamic_smem_size; mov.u32 $0, global_smem;"
        " add.u32 $0, $0, size; }",
        "=r", [], tl.int32, is_pure=True, pack=1,
    )  # fmt: skip
    return (end - RESERVED_BYTES) & -_ALIGNMENT


def _compile_and_reserve(source: Any, target: Any, **options: Any) -> Any:
    compiled, place = triton.compile(source, target, **options), source.fn.arg_names.index
    shared = compiled.metadata.shared + source.constants[(place("RESERVED_BYTES"),)]
    compiled.metadata = compiled.metadata._replace(shared=shared + _ALIGNMENT.value)
    compiled.packed_metadata = make_backend(target).pack_metadata(compiled.metadata)
    _reserving.add(compiled.hash)
    return compiled


def _leave_the_rest_to_the_cache(module: int, function: int, name: str, _: Any, key: str) -> None:
    """Above 48 KB, Triton has all of the L1 cache turned into shared memory, needed or not.

    Loads that are under way wait in that cache, so histograms would take half as long again.
    """
    if key in _reserving:
        ctypes.CDLL("libcuda.so.1").cuFuncSetCacheConfig(ctypes.c_void_p(function), _NO_PREFERENCE)
