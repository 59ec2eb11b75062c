"""Check that an op's kernel, under every config, and its compiled loop give the reference's bits.

Without a GPU, call `tritonboost_kernels.interpreter.use_interpreter` first.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch

from tritonboost_kernels.cases import Call
from tritonboost_kernels.interpreter import is_interpreting
from tritonboost_kernels.plain.arrays import Arrays, is_tensor, to_host
from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import Function, Op, all_ops, find_replaced

DEVICE = "cuda" if torch.cuda.is_available() and not is_interpreting() else "cpu"
HAS_PTX = DEVICE == "cuda" and torch.version.hip is None
_GUARD_CELLS = 64  # on either side of each array, which no op may touch
_GUARD_VALUE = 111


class MismatchError(AssertionError):
    """An op's results are not its reference's. The message shows the first difference."""


class Trial(NamedTuple):
    """One run of some work, with each of its autotuned kernels held to one config."""

    configs: dict[str, Any]  # each launched kernel's name, and its `triton.Config`
    result: Any


def check_op(name: str | Op, kernel: Function | None = None) -> None:
    """Check all cases of an op or a plain function. A `kernel` stands in for its own."""
    op = _find(name)
    for case in [*op.cases.checked, *(op.cases.large if DEVICE == "cuda" else ())]:
        try:
            op.cases.build(case).run(checked(op, kernel))
        except MismatchError as error:
            raise MismatchError(f"{error} The arguments are those of {case}.") from None


def checked(name: str | Op, kernel: Function | None = None, config: int | None = None) -> Function:
    """A function that does what the op's reference does, and checks the others on its arguments.

    They run on copies, and any difference raises `MismatchError`. A `kernel` stands in for the
    op's own. A `config` limits the check to that one, as `only_config` counts them.
    """
    op = _find(name)

    def run_all(*arguments: Any, **options: Any) -> Any:
        call = Call(*arguments, **options)
        before = call.map(np.copy)
        call.result = call.run(op.reference)
        expected = _normalise(op, call.map(np.copy) if op.cases.normalise else call)
        if compiled := op.compiled:
            _compare(op, "compiled loop", compiled, before, expected, np.asarray)
        for more in [{}] if kernel else op.cases.list_options(HAS_PTX):
            launch = partial(kernel or op.kernel, **more)
            where = "".join(f" with {key}={value}" for key, value in more.items())
            compare = partial(_compare, op, f"kernel{where}", launch, before, expected, to_device)
            under_configs(compare, config)
        return call.result

    return run_all


def check_compiled(name: str, call: Call) -> None:
    """Check just the compiled loop, so `call` may be too large for Triton's interpreter."""
    op, expected = _find(name), call.map(np.copy)
    assert op.compiled, f"{name} has no compiled loop."
    expected.run(op.reference)
    _compare(op, "compiled loop", op.compiled, call, _normalise(op, expected), np.asarray)


def check_call(op: Op, variant: Function, call: Call) -> None:
    """Check one call of a variant, on copies of the arrays in `call`, on their own device."""
    place = Arrays(next(iter(call.arrays(op).values()))).place
    before = call.map(to_host)
    done = before.map(np.copy)
    done.result = done.run(op.reference)
    _compare(op, "variant", variant, before, _normalise(op, done), place)


def check_in_torch(op: Op, call: Call, done: Call) -> None:
    """Check that the rival in PyTorch gives for `call` about what the reference has `done`."""
    rival = op.cases.in_torch
    assert rival is not None
    found, expected = rival.run(call.map(to_device).named(op)), rival.expected(done.named(op))
    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for own, wanted in pairs:
        np.testing.assert_allclose(to_host(own), wanted, rtol=1e-4, atol=rival.tolerance)


def to_device(array: np.ndarray) -> torch.Tensor:
    """A row-major copy, on the GPU if there is one."""
    return torch.from_numpy(np.array(array, order="C")).to(DEVICE)


@contextmanager
def only_config(index: int) -> Iterator[dict[Any, Any]]:
    """Inside, every autotuned kernel takes its config `index`, modulo the number that it has.

    Gives a dictionary that fills with each kernel that is launched, and the config that it took.
    """
    from triton.runtime import Autotuner  # not before `use_interpreter` has had its chance

    from tritonboost_kernels.launching import TunedKernel

    launched, run = {}, Autotuner.run

    def run_one(kernel: Any, *arguments: Any, **options: Any) -> Any:
        configs = kernel.configs
        launched[kernel] = configs[index % len(configs)]
        kernel.configs = [launched[kernel]]
        try:
            return run(kernel, *arguments, **options)
        finally:
            kernel.configs = configs

    with (
        mock.patch.object(Autotuner, "run", run_one),
        mock.patch.object(TunedKernel, "run", run_one),
    ):
        yield launched


def under_configs(work: Callable[[], Any], config: int | None = None) -> list[Trial]:
    """Repeat `work` until every kernel that it launches has had all its configs, or just one."""
    trials: list[Trial] = []
    n_trials = 1
    while len(trials) < n_trials:
        with only_config(index := len(trials) if config is None else config) as launched:
            try:
                result = work()
            except MismatchError as error:
                raise MismatchError(f"{error} That is under config {index}.") from None
        trials.append(Trial({key.base_fn.__name__: own for key, own in launched.items()}, result))
        if config is None:
            n_trials = max([n_trials, *(len(kernel.configs) for kernel in launched)])
    return trials


def _find(name: str | Op) -> Op:
    """Where an op and a plain function share a name, a string means the op."""
    return name if isinstance(name, Op) else all_ops().get(name) or find_replaced(name)


def _compare(
    op: Op,
    label: str,
    function: Function,
    before: Call,
    done: Call,
    place: Callable[[np.ndarray], Array],
) -> None:
    """Run `function` on guarded copies of `before`, which `place` puts in its kind of memory."""
    buffers: dict[int, Array] = {}
    expected = done.arrays(op)

    def guard(array: np.ndarray) -> Array:
        cells = np.full(array.size + 2 * _GUARD_CELLS, _GUARD_VALUE, array.dtype)
        cells[_GUARD_CELLS:-_GUARD_CELLS].reshape(array.shape)[...] = array
        buffer = place(cells)
        inner = buffer[_GUARD_CELLS:-_GUARD_CELLS].reshape(array.shape)
        buffers[id(inner)] = buffer
        return inner

    returned = (call := before.map(guard)).run(function)
    for path, array in call.arrays(op).items():
        buffer = buffers[id(array)]
        for side, cells in ("before", buffer[:_GUARD_CELLS]), ("after", buffer[-_GUARD_CELLS:]):
            if (to_host(cells) != np.array(_GUARD_VALUE).astype(expected[path].dtype)).any():
                raise MismatchError(f"{op.name}: the {label} wrote outside {path}, {side} it.")
    if done.result is not None:
        call.result = _read_result(f"{op.name}: the {label}", returned, done.result, buffer)
    for path, found in _normalise(op, call.map(to_host)).arrays(op).items():
        if difference := _describe_difference(path, found, expected[path]):
            raise MismatchError(f"{op.name}: the {label} {difference}.")


def _read_result(subject: str, returned: Any, expected: Any, argument: Array) -> Any:
    """What a function has `returned`, in the form of `expected`: an array, or a named tuple.

    Its arrays must be of the kind of `argument`, and on its device.
    """
    is_tuple = isinstance(expected, tuple)
    parts = returned if is_tuple and isinstance(returned, tuple | list) else [returned]
    count, noun = len(expected) if is_tuple else 1, "tensor" if is_tensor(argument) else "array"
    if len(parts) != count or any(
        not isinstance(each, type(argument)) or each.device != argument.device for each in parts
    ):
        found = ", ".join(type(each).__name__ for each in parts)
        raise MismatchError(
            f"{subject} returns {found}, not {count} {noun}(s) on {argument.device}."
        )
    return expected._make(parts) if is_tuple else returned


def _normalise(op: Op, call: Call) -> Call:
    """A call that has run, with whatever the op leaves open made uniform in place."""
    if op.cases.normalise:
        op.cases.normalise(call.named(op))
    return call


def _describe_difference(path: str, found: np.ndarray, expected: np.ndarray) -> str | None:
    """All NaN are alike, but 0 and -0 are not."""
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        kinds = (f"{each.dtype} {each.shape}" for each in (found, expected))
        return "left {} as {}, and the reference as {}".format(path, *kinds)
    differs = found != expected
    if found.dtype.kind == "f":
        differs |= np.signbit(found) != np.signbit(expected)
        differs &= ~(np.isnan(found) & np.isnan(expected))
    if not differs.any():
        return None
    index = np.unravel_index(differs.argmax(), differs.shape)
    return (
        f"gives {path}[{', '.join(map(str, index))}] = {found[index]!s}, and the reference "
        f"{expected[index]!s} ({differs.sum():,} of {differs.size:,} cells differ)"
    )
