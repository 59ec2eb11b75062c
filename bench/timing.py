"""Device time of launches in a CUDA graph, as a fit makes them."""

from collections.abc import Callable, Sequence

import torch

from tritonboost_kernels.timing import spread, time_back_to_back


def time_launches(launches: Sequence[Callable[[], object]]) -> dict[str, float]:
    """The `spread` of microseconds a launch, when a CUDA graph replays `launches` in turn."""
    for launch in launches:
        launch()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for launch in launches:
            launch()
    return spread([each / len(launches) for each in time_back_to_back(graph.replay)])
