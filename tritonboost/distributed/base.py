"""What the workers of a fit do together. For a worker that is alone, all of it is nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import numpy as np

from tritonboost_kernels.records import Array

Value = TypeVar("Value")
_KEPT_ERRORS = TypeError, ValueError, MemoryError, OSError
_FAILED = 2


class Workers:
    rank, size = 0, 1
    is_alone = True  # false in any process group, even one of a single worker
    can_capture = True  # whether a CUDA graph may hold the collectives

    def all_reduce(self, array: Array, operation: Literal["sum", "max"] = "sum") -> Array:
        """In place. Floats are summed by their bits, so only one worker's may be other than 0."""
        return array

    def reduce_scatter(self, parts: Array, own: Array) -> None:
        """Fill `own` with the sum of all workers' `parts[rank]`."""
        own[:] = parts[0]

    def gather(self, value: Value) -> list[Value]:
        """Every worker's, on the host."""
        return [value]

    def watch(self) -> None:
        """Called after each replay of a CUDA graph."""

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
        """An error inside, where no collective may be called, is raised on every worker."""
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
        first, *others = self.gather(settings)
        for rank, own in enumerate(others, 1):
            for name in first:
                if own[name] != first[name]:
                    raise ValueError(
                        f"The workers differ in {name}: {first[name]!r:.200} on worker 0, but "
                        f"{own[name]!r:.200} on worker {rank}."
                    )
