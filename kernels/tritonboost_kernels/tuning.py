"""How every kernel is compiled and autotuned."""

import inspect
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels import shared_memory
from tritonboost_kernels.launching import TunedKernel

_TRIALS = 4
_HEAD_START_CYCLES = 1_000_000  # about 0.5 ms, longer than Python takes to launch a kernel

TUNED_KERNELS: list[Any] = []  # every kernel that `tuned` has made so far


def _can_overlap() -> bool:
    if torch.version.hip or triton.knobs.runtime.interpret or not torch.cuda.is_available():
        return False
    cards = range(torch.cuda.device_count())
    return all(torch.cuda.get_device_capability(card) >= (9, 0) for card in cards)


_OVERLAP = tl.constexpr(_can_overlap())


@triton.jit
def await_inputs() -> None:
    """Wait for the kernel before, and let the next one start as far as this same line.

    From Hopper on, that hides the launches, which are a tenth of a small tree's time.
    """
    if _OVERLAP:
        tl.extra.cuda.gdc_wait()
        tl.extra.cuda.gdc_launch_dependents()


def runs_ptx(tensor: torch.Tensor) -> bool:
    """Whether kernels on this tensor may use NVIDIA's inline assembly."""
    return tensor.is_cuda and torch.version.hip is None


def config(num_warps: int, maxnreg: int | None = None, **values: int) -> triton.Config:
    """A tuning config. Fusing a multiply with an add would round differently from NumPy."""
    maxnreg = None if torch.version.hip else maxnreg  # AMD's compiler refuses the option
    return triton.Config(values | {"enable_fp_fusion": False}, num_warps, maxnreg=maxnreg)


def size_class(size: int) -> int:
    """A tuning key that changes each time `size` grows fourfold."""
    return size.bit_length() // 2


def tuned(
    configs: Sequence[triton.Config],
    key: Sequence[str] = ("size_class",),
    overlapped: bool = False,
    **options: Any,
) -> Callable[[Callable[..., None]], Any]:
    """`triton.jit` under `triton.autotune`, with the choices cached on disk.

    Nothing is specialised on a size or an address, so a new table shape or depth compiles nothing.
    An `overlapped` kernel must call `await_inputs` before it touches what the kernel before may
    read or write. Configs may ask for `shared_memory`, and are dropped if a card has too little.
    """
    if reserves := "RESERVED_BYTES" in configs[0].kwargs:
        most = shared_memory.most_reserved()
        configs = [each for each in configs if each.kwargs["RESERVED_BYTES"] <= most]
    configs = deepcopy(list(configs))
    if overlapped and _OVERLAP:
        for each in configs:
            each.kwargs["launch_pdl"] = True

    def decorate(function: Callable[..., None]) -> Any:
        parameters = inspect.signature(function).parameters.values()
        varying = [each.name for each in parameters if each.annotation is not tl.constexpr]
        jit = shared_memory.ReservingFunction if reserves else triton.jit
        kernel = jit(function, do_not_specialize=varying, do_not_specialize_on_alignment=varying)
        TUNED_KERNELS.append(TunedKernel(kernel, list(configs), list(key), _time, **options))
        return TUNED_KERNELS[-1]

    return decorate


def _time(launch: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
    """Milliseconds of one launch.

    Triton's own timer takes 125 ms a config and empties the L2 cache, where a small table lives
    for the whole fit.
    """
    if triton.knobs.runtime.interpret:
        return [0.0] * len(quantiles)
    launch()
    trials = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(_TRIALS)]
    for start, stop in trials:
        torch.cuda._sleep(_HEAD_START_CYCLES)  # or the events would time Python, not the kernel
        start.record()
        launch()
        stop.record()
    torch.cuda.current_stream().synchronize()
    return [min(start.elapsed_time(stop) for start, stop in trials)] * len(quantiles)
