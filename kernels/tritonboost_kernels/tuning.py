"""How every kernel is compiled and autotuned."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
import triton.language as tl

_TRIALS = 4
_HEAD_START_CYCLES = 1_000_000  # about 0.5 ms, longer than Python takes to launch a kernel


def config(num_warps: int, maxnreg: int | None = None, **values: int) -> triton.Config:
    """A tuning config. Fusing a multiply with an add would round differently from NumPy."""
    maxnreg = None if torch.version.hip else maxnreg  # AMD's compiler refuses the option
    return triton.Config(values | {"enable_fp_fusion": False}, num_warps, maxnreg=maxnreg)


def size_class(size: int) -> int:
    """A tuning key that changes each time `size` grows fourfold."""
    return size.bit_length() // 2


def tuned(
    configs: Sequence[triton.Config], key: Sequence[str] = ("size_class",), **options: Any
) -> Callable[[Callable[..., None]], Any]:
    """`triton.jit` under `triton.autotune`, with the choices cached on disk.

    Nothing is specialised on a size or an address, so a new table shape or depth compiles nothing.
    """

    def decorate(function: Callable[..., None]) -> Any:
        parameters = inspect.signature(function).parameters.values()
        varying = [each.name for each in parameters if each.annotation is not tl.constexpr]
        kernel = triton.jit(
            function, do_not_specialize=varying, do_not_specialize_on_alignment=varying
        )
        autotune = triton.autotune(
            list(configs), list(key), do_bench=_time, cache_results=True, **options
        )
        return autotune(kernel)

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
