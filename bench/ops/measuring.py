"""One op at one size: checked, then timed."""

import copy
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from bench.ops.cases import CASES
from bench.ops.uses import Call, borrow_call
from bench.twins import (
    DEVICE,
    check_twins,
    count_configs,
    kernels_of,
    list_arrays,
    map_arrays,
    only_config,
)
from tritonboost_kernels import numpy_ops, triton_ops

# From a launch, and what must precede each one, to its spread of microseconds.
Timer = Callable[[Callable[[], object], Callable[[], object]], dict[str, float]]


def measure_op(op: str, n_rows: int, timer: Timer) -> dict[str, Any]:
    case = CASES[op]
    call = borrow_call(op, case.use, n_rows, case.skip)
    arguments, options = copy.deepcopy(call).split(op)
    check_twins(op, *arguments, **options)

    arguments, options = (done := copy.deepcopy(call)).split(op)
    start = time.perf_counter()
    getattr(numpy_ops, op)(*arguments, **options)
    results: dict[str, Any] = {"reference_us": 1e6 * (time.perf_counter() - start)}
    results["n_bytes"] = case.n_bytes and case.n_bytes(call)
    results["configs"] = _time_configs(op, call, timer)
    if case.in_torch and case.result:
        launch = partial(case.in_torch, _upload(call))
        np.testing.assert_allclose(launch().cpu(), case.result(done), rtol=1e-4, atol=1e-4)
        results["torch_us"] = timer(launch, lambda: None)
    return results


def _time_configs(op: str, call: Call, timer: Timer) -> list[dict[str, Any]]:
    (arguments, options), (pristine, _) = _upload(call).split(op), _upload(call).split(op)

    def restore() -> None:
        """Many ops work in place, and a second run would meet another state."""
        for (_, own), (_, saved) in zip(list_arrays(arguments), list_arrays(pristine), strict=True):
            own.copy_(saved)

    variants: list[dict[str, Any]] = [{}]
    if op == "build_histograms" and DEVICE == "cuda" and torch.version.hip is None:
        variants = [{"shared": True}, {"shared": False}]
    kernels, times = kernels_of(op), []
    for variant in variants:
        for index in range(count_configs(op)):
            launch = partial(getattr(triton_ops, op), *arguments, **options, **variant)
            with only_config(kernels, index):
                settings = {each.base_fn.__name__: each.configs[0].all_kwargs() for each in kernels}
                times.append(variant | {"settings": settings, "us": timer(launch, restore)})
    return times


def _upload(call: Call) -> Call:
    def upload(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(DEVICE)

    return Call(**{name: map_arrays(value, upload) for name, value in vars(call).items()})
