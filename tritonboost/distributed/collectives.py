"""The collectives of a torch.distributed process group, and the agreements made through them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed

from tritonboost.backends.collectives import Collectives, Reduction
from tritonboost_kernels.records import Array

Value = TypeVar("Value")
_KEPT_ERRORS = TypeError, ValueError, MemoryError, OSError
_FAILED = 2  # a vote beyond yes and no
_OPERATIONS = {"sum": distributed.ReduceOp.SUM, "max": distributed.ReduceOp.MAX}
# Newer versions of torch rename it, and deprecate the old name.
_reduce_scatter = (
    getattr(distributed, "reduce_scatter_single", None) or distributed.reduce_scatter_tensor
)


class GroupCollectives(Collectives):
    """Collectives over a process group. All workers must make the same calls in one order."""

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

    def all_reduce(self, array: Array, operation: Reduction = "sum") -> Array:
        tensor = torch.as_tensor(array)
        tensor = tensor.view(torch.int32) if tensor.is_floating_point() else tensor
        staged = tensor.to(self._device).contiguous()
        distributed.all_reduce(staged, _OPERATIONS[operation], self._group)
        if staged is not tensor:
            tensor.copy_(staged)
        return array

    def sum_aside(self, array: Array, spare: Array) -> Array:
        spare[:] = array
        return self.all_reduce(spare)

    def reduce_scatter(self, parts: Array, own: Array) -> None:
        """Fill `own` with the sum of all workers' `parts[rank]`."""
        tensor = torch.as_tensor(own)
        staged = tensor.to(self._device)
        whole = torch.as_tensor(parts).to(self._device)
        _reduce_scatter(staged.view(-1), whole.view(-1), group=self._group)
        if staged is not tensor:
            tensor.copy_(staged)

    def gather(self, value: Value) -> list[Value]:
        """Every worker's value, which may be anything that can be pickled, by rank."""
        values: list[Any] = [None] * self.size
        with torch.cuda.device(self._device if self.can_capture else -1):  # it takes the current
            distributed.all_gather_object(values, value, self._group)
        return values

    def after_replay(self) -> None:
        """Run one plain collective behind a graph's, which torch's timeout does not cover."""
        distributed.all_reduce(self._pulse, group=self._group)

    def vote(self, ask: Callable[[], object]) -> bool:
        """Whether `ask` is true on any worker. If it raises on one, all raise."""
        try:
            answer = int(bool(ask()))
        except Exception:
            self.all_reduce(np.array([_FAILED]), "max")
            raise
        answer = self.all_reduce(np.array([answer]), "max")[0]
        if answer == _FAILED:
            raise RuntimeError("A callback raised an error on another worker.")
        return bool(answer)

    @contextmanager
    def together(self) -> Iterator[None]:
        """A context whose errors are raised on every worker. Call no collective inside it."""
        try:
            yield
        except Exception as error:
            kind = next((each for each in _KEPT_ERRORS if isinstance(error, each)), RuntimeError)
            self.gather((kind, str(error)))
            raise
        failures: list[Any] = self.gather(None)
        for rank, failure in enumerate(failures):
            if failure is not None:
                raise failure[0](f"On worker {rank}: {failure[1]}")

    def agree(self, settings: Mapping[str, Any]) -> None:
        """Raise an error that names the first of these settings in which the workers differ."""
        first, *others = self.gather(settings)
        for rank, own in enumerate(others, 1):
            for name in first:
                if own[name] != first[name]:
                    raise ValueError(
                        f"The workers differ in {name}: {first[name]!r:.200} on worker 0, but "
                        f"{own[name]!r:.200} on worker {rank}."
                    )
