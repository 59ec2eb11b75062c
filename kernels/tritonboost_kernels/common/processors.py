"""The size of a card, for kernels that launch only as many programs as it runs at once."""

from functools import cache

import torch


@cache
def count_processors(device: torch.device) -> int:
    """The device's multiprocessors."""
    if device.type == "cpu":
        return 2  # the interpreter: enough for programs to share the work
    return torch.cuda.get_device_properties(device).multi_processor_count
