"""A shorthand for the commonest compiled op: one task function, called straight from Python.

@threaded
def _double(task, n_tasks, values):
    for index in range(*share_of(task, n_tasks, len(values))):
        values[index] *= 2

_double(plan_tasks(len(values), 10_000), values)
"""

from collections.abc import Callable
from typing import Any

from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.tasks import run_tasks
from tritonboost_kernels.cpu.threads import current_team


def threaded(function: Callable[..., None]) -> Callable[..., None]:
    """Compile `function(task, n_tasks, *arguments)`. Call the result as `(n_tasks, *arguments)`."""
    task = internal(function)

    def launch(team: Any, n_tasks: int, *arguments: Any) -> None:
        run_tasks(team, task, n_tasks, arguments)

    # The cache knows a function by these.
    launch.__module__ = function.__module__
    launch.__qualname__ = ".".join([*function.__module__.split(".")[-2:], function.__name__])
    loop = compiled(launch)
    return lambda n_tasks, *arguments: loop(current_team(), n_tasks, *arguments)


def plan_tasks(work: int, least_work: int) -> int:
    """A task for each thread, or fewer if they would get less than `least_work` each."""
    return max(min(len(current_team()), work // least_work), 1)
