"""A step that is captured once as a CUDA graph, and then replayed."""

import warnings
from collections.abc import Callable
from contextlib import suppress

import torch

from tritonboost_kernels.launching import compile_together, skipping_first_launches


class Replay:
    """Calls `step` by replaying its graph, and then `after`.

    A capture runs none of the step's work, and cannot tune. So if it meets new kernels, they are
    compiled together and the step runs once as it is. With `needs_first_call` it always does.
    """

    def __init__(
        self, step: Callable[[], None], after: Callable[[], None], needs_first_call: bool
    ) -> None:
        self._step, self._after, self._needs_first_call = step, after, needs_first_call
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._graph is None and not self._needs_first_call:
            self._graph = self._capture_if_tuned()
        if self._graph is None:
            self._step()
            self._needs_first_call = False
        else:
            self._graph.replay()
            self._after()

    def _capture_if_tuned(self) -> torch.cuda.CUDAGraph | None:
        with skipping_first_launches() as skipped, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The CUDA Graph is empty")
            graph = self._capture_with_room()
        if skipped:
            compile_together(skipped)
        return None if skipped else graph

    def _capture_with_room(self) -> torch.cuda.CUDAGraph:
        """Capture, and on lack of memory empty torch's cache and try again.

        Some ops allocate, and a graph can neither use the cached blocks nor release them.
        """
        with suppress(torch.OutOfMemoryError):
            return self._capture()
        torch.cuda.empty_cache()
        return self._capture()

    def _capture(self) -> torch.cuda.CUDAGraph:
        # `torch.cuda.graph` would also empty the allocator's cache, at the next fit's cost.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._step()
            finally:
                graph.capture_end()
        return graph
