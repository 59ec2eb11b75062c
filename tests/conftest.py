"""With a GPU the kernels run compiled; without one, the same tests run them in the interpreter."""

import os

import pytest
import torch

from tritonboost_kernels.interpreter import use_interpreter

os.environ["MLFLOW_DISABLE_TELEMETRY"] = os.environ["DO_NOT_TRACK"] = "true"

if not torch.cuda.is_available():
    use_interpreter()


@pytest.fixture
def on_triton():
    """The `device` that runs the kernels."""
    return "cuda" if torch.cuda.is_available() else "interpreter"
