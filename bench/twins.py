"""Run an op's kernel beside its reference, under every tuning config, and demand equal arrays."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import torch
from triton.runtime import Autotuner

from tritonboost.backends.numpy_backend import NumPyBackend, predicting_backend
from tritonboost_kernels import numba_ops, numpy_ops, triton_ops
from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split

OPS = sorted(name for name in vars(numpy_ops) if not name.startswith("_"))
PTX_OPS = ["build_histograms", "sift_rows"]  # `shared=False` asks for their plain Triton
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_GUARD = 64  # elements on either side of each array, which no kernel may touch


def kernels_of(op: str) -> list[Autotuner]:
    """Those that its wrapper launches, itself or through a helper."""
    wrapper = triton_ops.__getattr__(op)  # the real one, whatever a test has put in its place
    scope = wrapper.__globals__
    named = [scope.get(name) for name in wrapper.__code__.co_names]
    helpers = [each for each in named if isinstance(each, FunctionType)]
    named += [each.__globals__.get(name) for each in helpers for name in each.__code__.co_names]
    return [each for each in named if isinstance(each, Autotuner)]


def count_configs(op: str) -> int:
    return max(len(kernel.configs) for kernel in kernels_of(op))


@contextmanager
def only_config(kernels: list[Autotuner], index: int) -> Iterator[None]:
    everything = [kernel.configs for kernel in kernels]
    for kernel in kernels:
        kernel.configs = [kernel.configs[index % len(kernel.configs)]]
    try:
        yield
    finally:
        for kernel, configs in zip(kernels, everything, strict=True):
            kernel.configs = configs


def check_twins(
    op: str,
    *arguments: Any,
    every_config: bool = True,
    kernel_options: dict[str, Any] | None = None,
    **options: Any,
) -> None:
    """The reference runs on `arguments` themselves, so the caller can go on with its results."""
    before = copy.deepcopy(arguments)
    getattr(numpy_ops, op)(*arguments, **options)
    if compiled := getattr(numba_ops, op, None):
        compiled(*(again := copy.deepcopy(before)), **options)
        for (name, array), (_, wanted) in zip(
            list_arrays(again), list_arrays(arguments), strict=True
        ):
            np.testing.assert_array_equal(array, wanted, err_msg=f"{op} in Numba, argument {name}")
    expected = _settled(op, copy.deepcopy(arguments), options)
    kernels = kernels_of(op)
    for index in range(count_configs(op) if every_config else 1):
        buffers: list[torch.Tensor] = []
        tensors = map_arrays(before, partial(_guarded, buffers))
        with only_config(kernels, index):
            getattr(triton_ops, op)(*tensors, **options, **(kernel_options or {}))
        for buffer in buffers:
            assert (buffer[:_GUARD] == 111).all() and (buffer[-_GUARD:] == 111).all()
        found = _settled(op, map_arrays(tensors, lambda tensor: tensor.cpu().numpy()), options)
        for (name, array), (_, wanted) in zip(
            list_arrays(found), list_arrays(expected), strict=True
        ):
            message = f"{op}, config {index}, argument {name}"
            np.testing.assert_array_equal(array, wanted, err_msg=message, strict=True)
            if array.dtype.kind == "f":
                np.testing.assert_array_equal(
                    np.signbit(array[array == 0]), np.signbit(wanted[array == 0])
                )


@contextmanager
def replacing_ops(**replacements: Callable[..., None]) -> Iterator[None]:
    """A context in which the CPU backend calls these, so that they meet the states of real fits."""
    ops = SimpleNamespace(**{op: getattr(NumPyBackend.ops, op) for op in OPS} | replacements)
    with (
        mock.patch.object(NumPyBackend, "ops", ops),
        mock.patch.object(predicting_backend(), "ops", ops),
    ):
        yield


def _guarded(buffers: list[torch.Tensor], array: np.ndarray) -> torch.Tensor:
    values = torch.from_numpy(np.array(array, order="C"))
    buffers.append(torch.full((array.size + 2 * _GUARD,), 111, dtype=values.dtype, device=DEVICE))
    return buffers[-1][_GUARD:-_GUARD].view(array.shape).copy_(values)


def map_arrays(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, np.ndarray | torch.Tensor):
        return function(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map_arrays(each, function) for each in value)
    return value


def list_arrays(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | torch.Tensor):
        yield name, value
    elif isinstance(value, tuple):
        for field, each in zip(getattr(value, "_fields", range(len(value))), value, strict=True):
            yield from list_arrays(each, f"{name}.{field}")


def _settled(op: str, arguments: Any, options: dict[str, Any]) -> Any:
    """Blank out what an op's contract leaves open."""
    if op == "build_histograms":
        bins, _, to_build, histograms = arguments
        histograms[..., len(bins.n_cuts) :] = 0
        histograms[np.arange(len(histograms))[:, None] >= to_build.size] = 0
    elif op == "round_gradients" and not options.get("by_row"):
        gradients = arguments[-1]
        if gradients.pairs is None:
            gradients.entries[:, : gradients.n_sampled[0]].sort()
    elif op == "scan_gradients":
        runs = arguments[5]
        runs.last_node[:] = runs.last_sums[:] = 0
    elif op == "split_nodes":
        nodes = arguments[4]
        has_had_its_turn = np.arange(nodes.left.shape[1]) < nodes.n_settled[:, None]
        nodes.left_sums[has_had_its_turn | (nodes.left > 0)] = 0
    elif op == "scan_histograms":
        _, _, level, _, _, nodes, left_sums, _ = arguments
        is_result = np.zeros(left_sums.shape[:3], bool)
        for tree, size in enumerate(level.size):
            gain, split = decode_candidate(nodes.best[tree, level.node[tree, :size]])
            is_result[tree, np.flatnonzero(gain), decode_split(split[gain > 0])[0]] = True
        left_sums[~is_result] = 0
    elif op == "sift_rows":
        _, _, segments, gradients, _, child_sizes = arguments
        for tree, size in enumerate(segments.size):
            for start, (count, _) in zip(
                segments.start[tree, :size], child_sizes[tree], strict=False
            ):
                gradients.entries[tree, start : start + count].sort()
    elif op == "partition_rows":
        bins, _, segments, entries, child_sizes = arguments
        for tree, size in enumerate(segments.size):
            for start, (n_left, n_right) in zip(
                segments.start[tree, :size], child_sizes[tree], strict=False
            ):
                moved = entries[tree, (start + len(bins.by_row)) % entries.shape[1] :]
                moved[:n_left].sort()
                moved[n_left : n_left + n_right].sort()
    return arguments
