"""From the `device` parameter to a backend. torch and Triton are imported only for a GPU."""

import re
import sys
import warnings
from importlib.util import find_spec

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost_kernels.records import Array


def choose_backend(device: str, data: Array) -> Backend:
    """Where the choice of a GPU is left open, it is the one that holds `data`."""
    device = _read_device(device)
    if device == "cpu":
        return NumPyBackend()
    if obstacle := _gpu_obstacle(device):
        if device == "auto":
            return NumPyBackend()
        raise RuntimeError(f"device={device!r} was asked for, but {obstacle}. Use device='cpu'.")

    import torch

    from tritonboost.backends.triton_backend import TritonBackend

    if ":" in device:
        return TritonBackend(torch.device(device))
    if isinstance(data, np.ndarray | None):
        return TritonBackend(torch.device("cuda", torch.cuda.current_device()))
    return TritonBackend(data.device)


def prediction_device(device: str) -> str:
    """The device on which an estimator predicts. It may have been unpickled far from its GPU.

    Every device gives the same bits, so here the parameter is a preference.
    """
    device = _read_device(device)
    if device == "auto" and "torch" not in sys.modules:
        return "cpu"  # looking for a GPU would take seconds
    if device.startswith("cuda") and (obstacle := _gpu_obstacle(device)):
        warnings.warn(f"Predicting on the CPU, since {obstacle}.", stacklevel=2)
        return "cpu"
    return device


def _read_device(device: object) -> str:
    """XGBoost also spells "cuda" as "gpu"."""
    spellings = r"auto|cpu|(cuda|gpu)(:(0|[1-9][0-9]*))?"
    if not (isinstance(device, str) and re.fullmatch(spellings, device)):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or like 'cuda:1', not {device!r}.")
    return device.replace("gpu", "cuda")


def _gpu_obstacle(device: str) -> str | None:
    for package in ("triton", "torch"):
        if find_spec(package) is None:
            return f"{package} is not installed"
    import torch

    if not torch.cuda.is_available():
        return "torch finds no GPU"
    if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        return f"torch finds only {torch.cuda.device_count()} GPU(s)"
    return None
