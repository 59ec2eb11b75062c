"""With a GPU the kernels run compiled; without one, the same tests run them in the interpreter."""

import os
from unittest import mock

import pytest
import torch

from simulated_graph import SimulatedGraph
from tritonboost_kernels.interpreter import use_interpreter

os.environ["MLFLOW_DISABLE_TELEMETRY"] = os.environ["DO_NOT_TRACK"] = "true"

if not torch.cuda.is_available():
    use_interpreter()


@pytest.fixture(autouse=True, scope="session")
def graphs_in_the_interpreter():
    """Without a GPU, rounds are still captured and replayed."""
    if torch.cuda.is_available():
        yield
        return
    from tritonboost.backends.replay import Replay
    from tritonboost.backends.triton_backend import TritonBackend

    with (
        mock.patch.object(TritonBackend, "_has_graphs", True),
        mock.patch.object(Replay, "_capture", lambda self: SimulatedGraph(self._step)),
    ):
        yield


@pytest.fixture
def on_triton():
    """The `device` that runs the kernels."""
    return "cuda" if torch.cuda.is_available() else "interpreter"
