"""Run kernels without a GPU, in Triton's interpreter, with the repairs that ours need."""

import os
import sys
import warnings
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np


def is_interpreting() -> bool:
    """Whether kernels run in the interpreter, or will once Triton is imported."""
    return os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y")


def refuse_gpu() -> None:
    """Call it before launching on a GPU, which the interpreter would take over."""
    if is_interpreting():
        raise RuntimeError("Triton's interpreter is on, so this process cannot use the GPU.")


@cache
def use_interpreter() -> None:
    """From now on, kernels run on CPU tensors. Call it before anything imports Triton."""
    if "triton" in sys.modules and not is_interpreting():
        raise RuntimeError(
            "Triton is imported already. Call use_interpreter() sooner, or set TRITON_INTERPRET=1."
        )
    os.environ["TRITON_INTERPRET"] = "1"
    import triton
    from triton.runtime import interpreter

    # It computes masked lanes with NumPy too.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=interpreter.__name__)
    _patch_the_language_once_a_launch(interpreter)
    _scan_by_doubling(interpreter)
    _skip_idle_work(interpreter)
    _spread_booleans_as_such(interpreter)
    if triton.__version__.startswith("3.6"):
        _allow_ranges_over_scalars(interpreter)


def _allow_ranges_over_scalars(interpreter: Any) -> None:
    """Triton 3.6's interpreter cannot turn its scalars into integers under NumPy 2.4."""
    patch = interpreter._patch_lang_tensor

    def patch_with_index(tensor: Any, scope: Any) -> None:
        patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda scalar: int(scalar.handle.data.item()))

    interpreter._patch_lang_tensor = patch_with_index


def _scan_by_doubling(interpreter: Any) -> None:
    """The interpreter's own scan calls the combining function for each element, which is slow."""
    scan_by_element = interpreter.ScanOps.generic_scan

    def scan(self: Any, operands: Any) -> Any:
        if len(operands) == 1 or len(operands[0].shape) > 1:  # none of our kernels has such a scan
            return scan_by_element(self, operands)

        def tensors(arrays: Any) -> list[Any]:
            return [self.to_tensor(a, each.dtype) for a, each in zip(arrays, operands, strict=True)]

        sums, shift = [each.handle.data for each in operands], 1
        while shift < len(sums[0]):
            earlier = tensors(np.roll(each, shift) for each in sums)
            combined = self.combine_fn.fn(*earlier, *tensors(sums))
            sums = [
                np.concatenate([old[:shift], new.handle.data[shift:]])
                for old, new in zip(sums, combined, strict=True)
            ]
            shift *= 2
        return tensors(sums)

    interpreter.ScanOps.generic_scan = scan


def _spread_booleans_as_such(interpreter: Any) -> None:
    """It gives a comparison of scalars their type, and Triton 3.9 refuses such a mask."""
    splat = interpreter.InterpreterBuilder.create_splat

    def splat_typed(self: Any, block: Any, scalar: Any) -> Any:
        if scalar.data.dtype == bool:
            scalar = interpreter.TensorHandle(scalar.data, interpreter.tl.int1)
        return splat(self, block, scalar)

    interpreter.InterpreterBuilder.create_splat = splat_typed


def _skip_idle_work(interpreter: Any) -> None:
    """It tests each integer operation for overflow but drops the result, unless it is debugging.

    It also lists all NumPy's types for each operation. Together that is half of its time.
    """
    builder, find_type = interpreter.interpreter_builder, interpreter._get_np_dtype
    types: dict[str, Any] = {}
    builder.options = replace(builder.options, sanitize_overflow=builder.options.debug)

    def recall_type(own: Any) -> Any:
        if own.name not in types:
            types[own.name] = find_type(own)
        return types[own.name]

    interpreter._get_np_dtype = recall_type


def _patch_the_language_once_a_launch(interpreter: Any) -> None:
    """The interpreter does so again for every call of a helper, which is a third of its time."""
    launch, call = interpreter.GridExecutor.__call__, interpreter.InterpretedFunction.__call__
    patched: set[str] = set()

    def launch_afresh(self: Any, *arguments: Any, **options: Any) -> Any:
        patched.clear()
        return launch(self, *arguments, **options)

    def call_helper(self: Any, *arguments: Any, **options: Any) -> Any:
        if self.fn.__module__ in patched:
            return self.rewrite()(*arguments, **options)
        patched.add(self.fn.__module__)
        return call(self, *arguments, **options)

    interpreter.GridExecutor.__call__ = launch_afresh
    interpreter.InterpretedFunction.__call__ = call_helper
