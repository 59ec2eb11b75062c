"""With a GPU the kernels run compiled; without one, the same tests run them in the interpreter."""

import os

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


if triton.__version__.startswith("3.6"):
    _allow_ranges_over_scalars()


@pytest.fixture
def on_triton(monkeypatch):
    """The `device` that runs the kernels. Without a GPU, "cuda" leads to the interpreter."""
    if not torch.cuda.is_available():
        from tritonboost.backends import choice

        def choose(device, data):
            if device == "cuda":
                return TritonBackend(torch.device("cpu"))
            return choice.choose_backend(device, data)

        monkeypatch.setattr("tritonboost.estimators.choose_backend", choose)
        monkeypatch.setattr("tritonboost.model.model.choose_backend", choose)
    return "cuda"
