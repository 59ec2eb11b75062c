"""The workers of a torch.distributed process group."""

from typing import Any, Literal

import torch
from torch import distributed

from tritonboost.distributed.base import Value, Workers
from tritonboost_kernels.records import Array

_OPERATIONS = {"sum": distributed.ReduceOp.SUM, "max": distributed.ReduceOp.MAX}
# Newer versions of torch rename it, and deprecate the old name.
_reduce_scatter = (
    getattr(distributed, "reduce_scatter_single", None) or distributed.reduce_scatter_tensor
)


class GroupWorkers(Workers):
    is_alone = False

    def __init__(self, group: Any, device: object = None) -> None:
        """Under NCCL, arrays pass through the card that `device` names, or the current one."""
        if not isinstance(group, distributed.ProcessGroup):
            raise ValueError(
                f"process_group must be like torch.distributed.group.WORLD, not {group!r}."
            )
        self._group, self.rank, self.size = group, group.rank(), group.size()
        # Like "cpu:gloo,cuda:nccl", also where the group was made without naming a backend.
        self.can_capture = "nccl" in distributed.get_backend_config(group)
        self._device = torch.device("cpu")
        if self.can_capture:
            card = str(device).partition(":")[2]
            is_there = card.isdecimal() and int(card) < torch.cuda.device_count()
            self._device = torch.device(
                "cuda", int(card) if is_there else torch.cuda.current_device()
            )
        self._pulse = torch.zeros(1, dtype=torch.int32, device=self._device)

    def all_reduce(self, array: Array, operation: Literal["sum", "max"] = "sum") -> Array:
        tensor = torch.as_tensor(array)
        tensor = tensor.view(torch.int32) if tensor.is_floating_point() else tensor
        staged = tensor.to(self._device).contiguous()
        distributed.all_reduce(staged, _OPERATIONS[operation], self._group)
        if staged is not tensor:
            tensor.copy_(staged)
        return array

    def reduce_scatter(self, parts: Array, own: Array) -> None:
        tensor = torch.as_tensor(own)
        staged = tensor.to(self._device)
        whole = torch.as_tensor(parts).to(self._device)
        _reduce_scatter(staged.view(-1), whole.view(-1), group=self._group)
        if staged is not tensor:
            tensor.copy_(staged)

    def gather(self, value: Value) -> list[Value]:
        values: list[Any] = [None] * self.size
        with torch.cuda.device(self._device if self.can_capture else -1):  # it takes the current
            distributed.all_gather_object(values, value, self._group)
        return values

    def watch(self) -> None:
        """torch's timeout does not cover collectives in a graph, but this one waits behind them."""
        distributed.all_reduce(self._pulse, group=self._group)
