"""The GPU backend: Triton kernels on torch's memory. On a CPU device they need the interpreter."""

import math
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import numpy.typing as npt
import torch
from triton.runtime.cache import triton_key

from tritonboost.backends.base import Backend
from tritonboost.backends.collectives import Collectives
from tritonboost.backends.replay import Replay
from tritonboost_kernels.interpreter import refuse_gpu
from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import OpTable

# Threads take turns on a card: another's work would spoil the timings by which kernels are tuned.
_CARD_LOCKS: dict[torch.device, AbstractContextManager[object]] = {}
_DISTANCES_AT_ONCE = 1 << 25
_MOST_DIRECT_BYTES = 1 << 16  # the driver takes so little at once, with no pinned block
_LEAST_STAGED_BYTES = 1 << 20

# Before its first launch Triton hashes its own files, which takes as long as starting CUDA.
threading.Thread(target=triton_key).start()


class TritonBackend(Backend):
    """torch tensors on one device, with Triton kernels as ops."""

    ops = OpTable("kernel")
    batch_bytes = 1 << 30
    stacks_runs = True
    splits_ahead = True

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.name = str(device) if device.type == "cuda" else "interpreter"
        self._on_gpu = device.type == "cuda"
        self.packs_histograms = self._on_gpu and torch.version.hip is None

    @property
    def fuses_rounding(self) -> bool:
        # A group must agree on the maxima between the two, and a variant may replace either.
        return type(self.collectives) is Collectives and self.variants is None

    def zeros(self, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> torch.Tensor:
        return torch.zeros(shape, dtype=getattr(torch, np.dtype(dtype).name), device=self.device)

    def upload(self, array: Array, rows: np.ndarray | None = None) -> torch.Tensor:
        if isinstance(array, torch.Tensor):
            return (array if rows is None else array[rows]).to(self.device).contiguous()
        if not isinstance(array, np.ndarray):
            array, rows = np.asarray(array if rows is None else array[rows]), None
        source = _as_tensor(array)
        if self._on_gpu and rows is None and array.nbytes <= _MOST_DIRECT_BYTES:
            return source.contiguous().to(self.device, non_blocking=True)
        # torch fills a pinned block on all cores, while the one before is still on its way.
        if rows is None:
            pinned = torch.empty_like(source, pin_memory=self._on_gpu).copy_(source)
        else:
            pinned = source.new_empty((len(rows), *source.shape[1:]), pin_memory=self._on_gpu)
            torch.index_select(source, 0, torch.from_numpy(rows), out=pinned)
        return pinned.to(self.device, non_blocking=True).contiguous()

    def download(self, array: Array, into: np.ndarray) -> None:
        if isinstance(array, np.ndarray):
            into[...] = array
        elif array.nbytes < _LEAST_STAGED_BYTES:
            torch.from_numpy(into).copy_(array)
        else:  # touching new pages is most of the time, and here all cores share it
            torch.from_numpy(into).copy_(torch.from_numpy(self.borrow(array)))

    def borrow(self, array: torch.Tensor) -> np.ndarray:
        pinned = torch.empty(array.shape, dtype=array.dtype, pin_memory=self._on_gpu)
        return pinned.copy_(array).numpy()

    def stack(self, arrays: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack(list(arrays))

    def sort_columns(self, table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # A radix sort would put NaN with its sign bit set first, so all NaN become the same one.
        columns = table.T.contiguous().nan_to_num(math.nan, math.inf, -math.inf)
        values, order = torch.sort(columns)
        return values, order

    def sort_keys(self, keys: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        in_order, order = torch.sort(keys, stable=True)
        return in_order, order

    def nearest(
        self, stored: np.ndarray, vectors: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        known, step = self.upload(stored).double(), max(_DISTANCES_AT_ONCE // len(stored), 1)
        blocks = (
            self.upload(vectors[first : first + step]) for first in range(0, len(vectors), step)
        )
        found = [torch.cdist(each.double(), known).topk(count, largest=False) for each in blocks]
        distances, rows = (torch.cat(each).cpu().numpy() for each in zip(*found, strict=True))
        return distances, rows

    @property
    def _has_graphs(self) -> bool:
        return self._on_gpu

    def replayable(self, step: Callable[[], None]) -> Callable[[], None]:
        can_capture = self._has_graphs and self.collectives.can_capture
        can_capture &= self.variants is None or self.variants.can_capture
        if not can_capture:
            return step
        # A group connects, and a variant is checked, in its first call.
        needs_first_call = self.variants is not None or type(self.collectives) is not Collectives
        return Replay(step, self.collectives.after_replay, needs_first_call)

    def measure_memory(self) -> tuple[int, int] | None:
        if not self._on_gpu:
            return None
        free, size = torch.cuda.mem_get_info(self.device)
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return free + cached, size

    @contextmanager
    def running(self, needed_bytes: int) -> Iterator[None]:
        if self._on_gpu:
            refuse_gpu()
        lock = _CARD_LOCKS.setdefault(self.device, threading.RLock())
        try:
            with lock, torch.cuda.device(self.device if self._on_gpu else -1):
                yield
        except torch.OutOfMemoryError as error:
            traceback.clear_frames(error.__traceback__)  # they hold what was allocated so far
            raise self.out_of_memory(needed_bytes) from error


def _as_tensor(array: np.ndarray) -> torch.Tensor:
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        array = array.copy()  # torch has no such strides
    if array.flags.writeable:
        return torch.from_numpy(array)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # we only read it
        return torch.from_numpy(array)
