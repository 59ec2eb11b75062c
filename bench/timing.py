"""Device time of short pieces of work, without Python's."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch

from bench.results import spread

_TRIALS = 9


def time_launches(launches: Sequence[Callable[[], object]]) -> dict[str, float]:
    """Microseconds for one of `launches`, which are replayed in turn from a CUDA graph."""
    for launch in launches:
        launch()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for launch in launches:
            launch()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(_TRIALS + 1)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return spread(
        [1000 * start.elapsed_time(stop) / len(launches) for start, stop in pairwise(events)]
    )


def copy_rate() -> float:
    """Bytes read and written in a second by a copy far larger than the cache."""
    source, target = torch.zeros(2, 1 << 30, dtype=torch.uint8, device="cuda")
    return 2 * len(source) / time_launches([lambda: target.copy_(source)])["median"] * 1e6
