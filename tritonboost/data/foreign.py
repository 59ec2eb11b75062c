"""Arrays of torch, CuPy and other libraries that speak DLPack."""

import sys
from typing import Any

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.views import without_views
from tritonboost_kernels.records import Array

_HOST = 1  # among DLPack's kinds of device


def is_foreign(data: object) -> bool:
    """Whether `data` is an array of another library than NumPy that supports DLPack."""
    speaks_dlpack = hasattr(data, "__dlpack_device__") and hasattr(data, "ndim")
    return speaks_dlpack and not isinstance(data, np.ndarray)


def read_foreign(data: Any) -> Array:
    """View a DLPack array as a NumPy array if it is on the host, else as a torch tensor."""
    import torch

    if isinstance(data, torch.Tensor):
        tensor = data.detach()
    else:
        kind, card = data.__dlpack_device__()
        with torch.cuda.device(-1 if kind == _HOST else card):  # only the current card can export
            tensor = torch.from_dlpack(data)
    if tensor.is_floating_point() and tensor.itemsize < 4:
        tensor = tensor.float()  # NumPy lacks some of the short floats
    return tensor if tensor.is_cuda else tensor.numpy()


def on_host(data: Any) -> Any:
    """A foreign array as a NumPy one, and string views as strings; anything else as it is."""
    return to_host(read_foreign(data)) if is_foreign(data) else without_views(data)


def return_like(result: Array, data: Any) -> Any:
    """Return `result` as an array of the library of `data`, on the GPU that holds `data`."""
    import torch

    tensor = torch.as_tensor(result, device=read_foreign(data[:1]).device)
    if isinstance(data, torch.Tensor):
        return tensor
    with torch.cuda.device(tensor.device):
        return sys.modules[type(data).__module__.partition(".")[0]].from_dlpack(tensor)
