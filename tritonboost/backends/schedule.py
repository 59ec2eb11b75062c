"""A round as a list of stages, replayed as few CUDA graphs as the stages allow."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from tritonboost.backends.base import Backend

Stage = Callable[[], object]


@dataclass(frozen=True)
class OnHost:
    """A stage in which Python must run every round, or must read from the device."""

    run: Stage

    def __call__(self) -> None:
        self.run()


def assemble(stages: Iterable[Stage], backend: Backend) -> Stage:
    """Join the stages into one callable. Those between `OnHost` stages share a CUDA graph."""
    parts: list[Stage] = []
    for on_host, group in groupby(stages, lambda stage: isinstance(stage, OnHost)):
        together = partial(_run_all, list(group))
        parts.append(together if on_host else backend.replayable(together))
    return partial(_run_all, parts)


def _run_all(stages: list[Stage]) -> None:
    for stage in stages:
        stage()
