"""Clocks for short pieces of work, and the machine that they ran on."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch

from tritonboost_kernels.testing import DEVICE

Work = Callable[[], object]

_TRIALS = 9
_EVICTING_BYTES = 1 << 28
_HEAD_START_CYCLES = 4_000_000


def spread(values: Sequence[float]) -> dict[str, float]:
    """The median, least and greatest of repeated measurements, and their number."""
    return {
        "median": statistics.median(values),
        "min": min(values),
        "max": max(values),
        "runs": len(values),
    }


def time_cold(launch: Work, prepare: Work) -> dict[str, float]:
    """The `spread` of `launch`'s microseconds on the GPU, without Python's.

    Each trial comes after `prepare`, and has a cold cache.
    """
    evicting = torch.zeros(_EVICTING_BYTES // 4, device="cuda")
    trials = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(_TRIALS + 1)]
    for start, stop in trials:
        prepare()
        evicting.sum()  # a read, since written lines would be flushed on the launch's time
        torch.cuda._sleep(_HEAD_START_CYCLES)  # or the events would time Python
        start.record()
        launch()
        stop.record()
    torch.cuda.synchronize()
    return spread([1000 * start.elapsed_time(stop) for start, stop in trials[1:]])


def time_call(call: Work, prepare: Work) -> dict[str, float]:
    """Like `time_cold`, but the whole time that a caller waits, Python's included.

    Without a GPU there is a single trial, since the interpreter is slow and tunes nothing.
    """
    if DEVICE == "cpu":
        prepare()
        return spread([_wait_for(call)])
    evicting, times = torch.zeros(_EVICTING_BYTES // 4, device="cuda"), []
    for _ in range(_TRIALS + 1):
        prepare()
        evicting.sum().item()
        times.append(_wait_for(call))
    return spread(times[1:])


def time_back_to_back(work: Work) -> list[float]:
    """The GPU's microseconds for each of several calls in a row."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(_TRIALS + 1)]
    for event in events:
        work()
        event.record()
    torch.cuda.synchronize()
    return [1000 * start.elapsed_time(stop) for start, stop in pairwise(events)]


def copy_rate() -> float:
    """The bytes that the GPU reads and writes in a second, in a copy far larger than its cache."""
    source, target = torch.zeros(2, 1 << 30, dtype=torch.uint8, device="cuda")
    # Inside a graph the same copy is a fifth slower, which would flatter our kernels.
    return 2 * len(source) / min(time_back_to_back(lambda: target.copy_(source))) * 1e6


def describe_machine(*modules: Any) -> dict[str, Any]:
    """The card, and the versions of Python, torch, Triton and `modules`."""
    import triton  # not before `use_interpreter` has had its chance

    versions = {each.__name__: each.__version__ for each in (torch, triton, *modules)}
    return {
        "card": torch.cuda.get_device_name() if DEVICE == "cuda" else None,
        "cpu_cores": os.cpu_count(),
        "versions": {"python": platform.python_version()} | versions,
    }


def _wait_for(work: Work) -> float:
    start = time.perf_counter()
    work()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start)
