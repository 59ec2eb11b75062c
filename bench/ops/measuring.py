"""One op at one size: checked, then timed."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.testing import HAS_PTX, checked, to_device, under_configs

# From a launch, and what must precede each one, to its spread of microseconds.
Timer = Callable[[Callable[[], object], Callable[[], object]], dict[str, float]]


def prepare_op(name: str, n_rows: int) -> tuple[Call, dict[str, Any]]:
    """A call on which the kernels are right, and what can be measured without a quiet GPU."""
    op = find_op(name)
    call, reference = op.cases.build(op.cases.timed, rows=n_rows), op.reference
    call.map(np.copy).run(checked(name))
    done, start = call.map(np.copy), time.perf_counter()
    done.run(reference)
    reference_us = 1e6 * (time.perf_counter() - start)

    if rival := op.cases.in_torch:
        found = rival.run(call.map(to_device).named(op)).cpu()
        np.testing.assert_allclose(found, rival.expected(done.named(op)), rtol=1e-4, atol=1e-4)
    n_bytes = op.cases.bytes_moved(call.named(op)) if op.cases.bytes_moved else None
    return call, {"reference_us": reference_us, "n_bytes": n_bytes}


def time_op(name: str, call: Call, timer: Timer) -> dict[str, Any]:
    """The times of the kernel under each config and set of options, and of its rival in torch."""
    op, live = find_op(name), call.map(to_device)
    arrays, saved = live.arrays(op), call.map(to_device).arrays(op)

    def restore() -> None:
        """Many ops work in place, and a second run would meet another state."""
        for path, array in arrays.items():
            array.copy_(saved[path])

    results: dict[str, Any] = {"configs": []}
    for options in op.cases.list_options(HAS_PTX):
        launch = partial(live.run, op.kernel, **options)
        for trial in under_configs(partial(timer, launch, restore)):
            settings = {kernel: _describe(config) for kernel, config in trial.configs.items()}
            results["configs"].append({**options, "settings": settings, "us": trial.result})
    if rival := op.cases.in_torch:
        results["torch_us"] = timer(partial(rival.run, live.named(op)), restore)
    return results


def _describe(config: Any) -> str:
    own = {name: value for name, value in config.kwargs.items() if not isinstance(value, bool)}
    return " ".join(
        f"{name}={value}" for name, value in ({"warps": config.num_warps} | own).items()
    )
