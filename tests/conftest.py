"""With a GPU the kernels run compiled; without one, the same tests run them in the interpreter."""

import os

import pytest
import torch

from tritonboost_kernels.interpreter import use_interpreter

os.environ["MLFLOW_DISABLE_TELEMETRY"] = os.environ["DO_NOT_TRACK"] = "true"

if not torch.cuda.is_available():
    use_interpreter()


@pytest.fixture
def on_triton(monkeypatch):
    """The `device` that runs the kernels. Without a GPU, "cuda" leads to the interpreter."""
    if not torch.cuda.is_available():
        from tritonboost.backends import choice
        from tritonboost.backends.triton_backend import TritonBackend

        def choose(device, data):
            if device in ("cuda", "the interpreter"):
                return TritonBackend(torch.device("cpu"))
            return choice.choose_backend(device, data)

        for module in "fitting", "dataset", "model.model":
            monkeypatch.setattr(f"tritonboost.{module}.choose_backend", choose)
    return "cuda"
