"""With a GPU the kernels run compiled; without one, the same tests run them in the interpreter."""

import os

import numpy as np
import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

import triton
from triton.runtime import interpreter

from tritonboost.backends.triton_backend import TritonBackend


def _allow_ranges_over_scalars():
    """Triton 3.6's interpreter cannot turn its scalars into integers under NumPy 2.4."""
    patch = interpreter._patch_lang_tensor

    def patch_with_index(tensor, scope):
        patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda scalar: int(scalar.handle.data.item()))

    interpreter._patch_lang_tensor = patch_with_index


def _scan_by_doubling(self, operands):
    """The interpreter's own scan calls the combining function for each element, which is slow."""
    assert len(operands[0].shape) == 1

    def tensors(arrays):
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


def _patch_the_language_once_a_launch():
    """The interpreter does so again for every call of a helper, which is a third of its time."""
    launch, call = interpreter.GridExecutor.__call__, interpreter.InterpretedFunction.__call__
    patched = set()

    def launch_afresh(self, *arguments, **options):
        patched.clear()
        return launch(self, *arguments, **options)

    def call_helper(self, *arguments, **options):
        if self.fn.__module__ in patched:
            return self.rewrite()(*arguments, **options)
        patched.add(self.fn.__module__)
        return call(self, *arguments, **options)

    interpreter.GridExecutor.__call__ = launch_afresh
    interpreter.InterpretedFunction.__call__ = call_helper


_patch_the_language_once_a_launch()
interpreter.ScanOps.generic_scan = _scan_by_doubling
if triton.__version__.startswith("3.6"):
    _allow_ranges_over_scalars()


@pytest.fixture
def on_triton(monkeypatch):
    """The `device` that runs the kernels. Without a GPU, "cuda" leads to the interpreter."""
    if not torch.cuda.is_available():
        from tritonboost.backends import choice

        def choose(device, data):
            if device in ("cuda", "the interpreter"):
                return TritonBackend(torch.device("cpu"))
            return choice.choose_backend(device, data)

        for module in "fitting", "dataset", "model.model":
            monkeypatch.setattr(f"tritonboost.{module}.choose_backend", choose)
    return "cuda"
