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
    PTX_OPS,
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


def check_op(op: str, n_rows: int) -> tuple[Call, dict[str, Any]]:
    """A call on which the kernels are right, and what can be measured without a quiet GPU."""
    case = CASES[op]
    call = borrow_call(op, case.use, n_rows, case.skip)
    arguments, options = copy.deepcopy(call).split(op)
    start = time.perf_counter()
    getattr(numpy_ops, op)(*arguments, **options)
    results: dict[str, Any] = {"reference_us": 1e6 * (time.perf_counter() - start)}

    for variant in _list_variants(op):
        arguments, options = (done := copy.deepcopy(call)).split(op)
        check_twins(op, *arguments, kernel_options=variant, **options)
    if case.in_torch and case.result:
        found = case.in_torch(_upload(call)).cpu()
        np.testing.assert_allclose(found, case.result(done), rtol=1e-4, atol=1e-4)
    return call, results | {"n_bytes": case.n_bytes and case.n_bytes(call)}


def time_op(op: str, call: Call, timer: Timer) -> dict[str, Any]:
    results: dict[str, Any] = {"configs": _time_configs(op, call, timer)}
    if in_torch := CASES[op].in_torch:
        results["torch_us"] = timer(partial(in_torch, _upload(call)), lambda: None)
    return results


def _list_variants(op: str) -> list[dict[str, Any]]:
    if op in PTX_OPS and DEVICE == "cuda" and torch.version.hip is None:
        return [{"shared": True}, {"shared": False}]
    return [{}]


def _time_configs(op: str, call: Call, timer: Timer) -> list[dict[str, Any]]:
    (arguments, options), (pristine, _) = _upload(call).split(op), _upload(call).split(op)

    def restore() -> None:
        """Many ops work in place, and a second run would meet another state."""
        for (_, own), (_, saved) in zip(list_arrays(arguments), list_arrays(pristine), strict=True):
            own.copy_(saved)

    kernels, times = kernels_of(op), []
    for variant in _list_variants(op):
        for index in range(count_configs(op)):
            launch = partial(getattr(triton_ops, op), *arguments, **options, **variant)
            with only_config(kernels, index):
                settings = {each.base_fn.__name__: _describe(each.configs[0]) for each in kernels}
                times.append(variant | {"settings": settings, "us": timer(launch, restore)})
    return times


def _describe(config: Any) -> str:
    own = {name: value for name, value in config.kwargs.items() if not isinstance(value, bool)}
    return " ".join(
        f"{name}={value}" for name, value in ({"warps": config.num_warps} | own).items()
    )


def _upload(call: Call) -> Call:
    def upload(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(DEVICE)

    return Call(**{name: map_arrays(value, upload) for name, value in vars(call).items()})
