"""Count what a worker hands to collectives in a round of each workload. It needs no GPU.

A round's traffic follows from the features, the depth and the outputs, so few rows will do.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from torch import distributed

from bench.contenders import fit_estimator
from bench.results import write_results
from bench.speed import load_problem
from bench.workloads import WORKLOADS
from tritonboost.distributed.collectives import GroupCollectives

N_ROWS = 25_000  # enough for the precision and the plan of the whole workload
OPTIONS: dict[str, dict[str, Any]] = {"ranking": {"objective": "query_rmse"}}


def count_one_round(name: str) -> dict[str, int]:
    """The collectives in the second round of the workload `name`, and the bytes given to each kind.

    torch.distributed's default group must exist.
    """
    counts: Counter[str] = Counter()
    by_round: list[Counter[str]] = []

    def counting(method: str) -> Any:
        collective = getattr(GroupCollectives, method)

        def count(workers: GroupCollectives, array: Any, *rest: Any) -> Any:
            counts.update({f"{method}_bytes": array.nbytes, "collectives": 1})
            return collective(workers, array, *rest)

        return mock.patch.object(GroupCollectives, method, count)

    def end_round(state: object) -> None:
        by_round.append(counts.copy())

    options = {"process_group": distributed.group.WORLD, "callbacks": [end_round]}
    problem = load_problem(name, "cpu", N_ROWS / WORKLOADS[name].rows)
    problem = replace(problem, options=options | OPTIONS.get(name, {}))
    # The vote on stopping is due only to the callback that counts.
    with (
        counting("all_reduce"),
        counting("reduce_scatter"),
        mock.patch.object(GroupCollectives, "vote", lambda _, ask: ask()),
    ):
        fit_estimator(problem, 2, "cpu")
    return dict(by_round[1] - by_round[0])


def run(output: Path) -> None:
    """Count every workload in a process group of one worker, and write the counts to `output`."""
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    workloads = {name: count_one_round(name) for name in WORKLOADS}
    print(workloads)
    write_results(output, n_rows=N_ROWS, workloads=workloads)
