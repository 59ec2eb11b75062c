"""Device time of short pieces of work, without Python's."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch

from bench.results import spread

_TRIALS = 9
_EVICTING_BYTES = 1 << 28
_HEAD_START_CYCLES = 4_000_000


def time_launches(launches: Sequence[Callable[[], object]]) -> dict[str, float]:
    """The `spread` of microseconds a launch, when a CUDA graph replays `launches` in turn."""
    for launch in launches:
        launch()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for launch in launches:
            launch()
    return spread([each / len(launches) for each in _microseconds(graph.replay)])


def time_cold(launch: Callable[[], object], prepare: Callable[[], object]) -> dict[str, float]:
    """The `spread` of `launch`'s microseconds, each time after `prepare` and with a cold cache."""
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


def copy_rate() -> float:
    """The bytes that the GPU reads and writes in a second, in a copy far larger than its cache."""
    source, target = torch.zeros(2, 1 << 30, dtype=torch.uint8, device="cuda")
    # Inside a graph the same copy is a fifth slower, which would flatter our kernels.
    return 2 * len(source) / min(_microseconds(lambda: target.copy_(source))) * 1e6


def _microseconds(work: Callable[[], object]) -> list[float]:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(_TRIALS + 1)]
    for event in events:
        work()
        event.record()
    torch.cuda.synchronize()
    return [1000 * start.elapsed_time(stop) for start, stop in pairwise(events)]
