"""From the `device` parameter to a backend. torch and Triton are imported only for a GPU."""

import ctypes
import os
import re
import sys
import warnings
from contextlib import suppress
from importlib.util import find_spec

from tritonboost.backends.base import Backend
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost_kernels.interpreter import use_interpreter
from tritonboost_kernels.records import Array

_OLDEST_CARD = 70  # before Volta there are no atomics of the kind that Triton emits


def choose_backend(device: str, data: Array) -> Backend:
    """The backend for `device`. Where the choice of GPU is open, it is the one with `data`."""
    device = _read_device(device)
    if device == "cpu":
        return NumPyBackend()
    if device == "interpreter":
        return _start_interpreter()
    is_on_gpu = hasattr(data, "is_cuda")
    if ":" not in device and is_on_gpu:
        obstacle = _gpu_obstacle(str(data.device))
    else:
        obstacle = _gpu_obstacle(device)
    if obstacle:
        if device == "auto":
            return NumPyBackend()
        raise RuntimeError(f"device={device!r} was asked for, but {obstacle}. Use device='cpu'.")

    import torch

    from tritonboost.backends.triton_backend import TritonBackend

    if ":" in device:
        return TritonBackend(torch.device(device))
    if not is_on_gpu:
        return TritonBackend(torch.device("cuda", torch.cuda.current_device()))
    return TritonBackend(data.device)


def _start_interpreter() -> Backend:
    """The kernels on the CPU. From here on, this process cannot compile them for a GPU."""
    if find_spec("triton") is None:
        raise RuntimeError("device='interpreter' was asked for, but triton is not installed.")
    use_interpreter()
    import torch

    from tritonboost.backends.triton_backend import TritonBackend

    return TritonBackend(torch.device("cpu"))


def prediction_device(device: str) -> str:
    """The device on which an estimator predicts. It may have been unpickled far from its GPU.

    Every device gives the same bits, so here the parameter is a preference.
    """
    device = _read_device(device)
    if device == "interpreter":
        return "cpu"
    if device == "auto" and "torch" not in sys.modules:
        return "cpu"  # looking for a GPU would take seconds
    if device.startswith("cuda") and (obstacle := _gpu_obstacle(device)):
        warnings.warn(f"Predicting on the CPU, since {obstacle}.", stacklevel=2)
        return "cpu"
    return device


def _read_device(device: object) -> str:
    """Check the `device` parameter, and turn XGBoost's "gpu" into "cuda"."""
    spellings = r"auto|cpu|interpreter|(cuda|gpu)(:(0|[1-9][0-9]*))?"
    if not (isinstance(device, str) and re.fullmatch(spellings, device)):
        raise ValueError(
            f"device must be 'auto', 'cpu', 'interpreter', 'cuda' or like 'cuda:1', not {device!r}."
        )
    return device.replace("gpu", "cuda")


def _has_gpu_driver() -> bool:
    """Whether there is what NVIDIA's runtime or AMD's would open first."""
    for library in "libcuda.so.1", "nvcuda.dll", "amdhip64_7.dll", "amdhip64_6.dll":
        with suppress(OSError):
            return bool(ctypes.CDLL(library))
    return os.path.exists("/dev/kfd") or os.path.exists("/dev/dxg")  # AMD's, on Linux and WSL


def _gpu_obstacle(device: str) -> str | None:
    """Why this GPU cannot be used, as a clause for a message, or None if it can."""
    for package in ("triton", "torch"):
        if find_spec(package) is None:
            return f"{package} is not installed"
    if "torch" not in sys.modules and not _has_gpu_driver():  # importing torch takes seconds
        return "no GPU driver is installed"
    import torch

    if not torch.cuda.is_available():
        return "torch finds no GPU"
    if (
        card := int(device.partition(":")[2] or torch.cuda.current_device())
    ) >= torch.cuda.device_count():
        return f"torch finds only {torch.cuda.device_count()} GPU(s)"
    if torch.version.hip is None:
        major, minor = torch.cuda.get_device_capability(card)
        built = [int(each) for each in re.findall(r"_(\d+)", " ".join(torch.cuda.get_arch_list()))]
        if (own := 10 * major + minor) < (
            least := max(_OLDEST_CARD, min(built, default=0) // 10 * 10)
        ):
            return f"the card is sm_{own}, and Triton with this build of torch needs sm_{least}"
    return None
