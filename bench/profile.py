"""Where a round of a workload spends its time on the GPU, kernel by kernel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from bench.contenders import Problem, fit_estimator
from bench.results import write_results
from bench.speed import load_problem

EARLY_ROUNDS, ROUNDS = 200, 20  # the earliest trees are more balanced, and so slower, than most


def profile_round(problem: Problem) -> dict[str, tuple[float, float]]:
    """By kernel's name, its launches and its microseconds in a mean round on the GPU."""
    profiler = profile(activities=[ProfilerActivity.CUDA])

    def switch(state: Any) -> None:
        if state.iteration == EARLY_ROUNDS - 1:
            profiler.start()
        elif state.iteration == EARLY_ROUNDS + ROUNDS - 1:
            profiler.stop()

    watched = replace(problem, options=problem.options | {"callbacks": [switch]})
    fit_estimator(watched, EARLY_ROUNDS + ROUNDS, "cuda")
    events = [each for each in profiler.events() if each.device_type == DeviceType.CUDA]
    times, reached = defaultdict(list), 0.0
    for event in sorted(events, key=lambda each: each.time_range.end):
        # An overlapped kernel starts early and waits, which counts to the one before it.
        start, reached = max(event.time_range.start, reached), event.time_range.end
        if "DtoH" not in event.name:  # the host's look after each round is due to the callback
            times[event.name if event.name.endswith("_kernel") else "torch"].append(reached - start)
    return {name: (len(own) / ROUNDS, sum(own) / ROUNDS) for name, own in times.items()}


def run(workloads: Sequence[str], output: Path) -> None:
    """Print a table of kernels for each of `workloads`, and write them all to `output`."""
    profiles = {}
    for workload in workloads:
        profiles[workload] = kernels = profile_round(load_problem(workload))
        total = sum(time for _, time in kernels.values())
        print(f"{workload:40} {'Launches':>8} {'us':>9} {'Share':>6}")
        for name, (launches, time) in sorted(kernels.items(), key=lambda each: -each[1][1]):
            print(f"{name:40} {launches:8.0f} {time:9.1f} {time / total:6.1%}")
        print(f"{'All, without the gaps between them':49} {total:9.1f}\n")
    write_results(output, first_round=EARLY_ROUNDS, rounds=ROUNDS, workloads=profiles)
