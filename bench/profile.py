"""Where a round of a workload spends its time on the GPU, kernel by kernel."""

import argparse
from collections import defaultdict
from dataclasses import replace
from typing import Any

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from bench.contenders import Problem, fit_estimator
from bench.speed import load_problem
from bench.workloads import WORKLOADS

_EARLY_ROUNDS, _ROUNDS = 5, 20  # the early ones tune the kernels and capture the graph


def profile_round(problem: Problem) -> dict[str, tuple[float, float]]:
    """Each kernel's launches and microseconds in a mean round."""
    profiler = profile(activities=[ProfilerActivity.CUDA])

    def switch(state: Any) -> None:
        if state.iteration == _EARLY_ROUNDS - 1:
            profiler.start()
        elif state.iteration == _EARLY_ROUNDS + _ROUNDS - 1:
            profiler.stop()

    watched = replace(problem, options=problem.options | {"callbacks": [switch]})
    fit_estimator(watched, _EARLY_ROUNDS + _ROUNDS, "cuda")
    times = defaultdict(list)
    for event in profiler.events():
        if event.device_type == DeviceType.CUDA:
            times[event.name].append(event.time_range.elapsed_us())
    return {name: (len(own) / _ROUNDS, sum(own) / _ROUNDS) for name, own in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU, and torch finds none")
    kernels = profile_round(load_problem(options.workload))
    total = sum(time for _, time in kernels.values())
    print(f"{'Kernel':50} {'Launches':>8} {'us':>9} {'Share':>6}")
    for name, (launches, time) in sorted(kernels.items(), key=lambda each: -each[1][1]):
        print(f"{name[:50]:50} {launches:8.0f} {time:9.1f} {time / total:6.1%}")
    print(f"{'All, without the gaps between them':59} {total:9.1f}")


if __name__ == "__main__":
    main()
