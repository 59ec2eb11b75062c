"""From the parameter `process_group` to the workers of a fit."""

from typing import Any

from tritonboost.distributed.workers import Workers


def join_workers(process_group: Any, device: object) -> Workers:
    """The workers of a torch.distributed group, or for None this process alone."""
    if process_group is None:
        return Workers()
    from tritonboost.distributed.group import GroupWorkers  # it imports torch

    return GroupWorkers(process_group, device)
