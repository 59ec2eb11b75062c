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
from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import Function, Op, find_op

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HAS_PTX = DEVICE == "cuda" and torch.version.hip is None
_GUARD_CELLS = 64  # on either side of each array, which no op may touch
_GUARD_VALUE = 111


class MismatchError(AssertionError):
    """An op's results are not its reference's. The message shows the first difference."""


class Trial(NamedTuple):
    """One run of some work, with each of its autotuned kernels held to one config."""

    configs: dict[str, Any]  # each launched kernel's name, and its `triton.Config`
    result: Any


def check_op(name: str, kernel: Function | None = None) -> None:
    """Check all of an op's cases. A `kernel` with the op's arguments stands in for its own."""
    cases = find_op(name).cases
    for case in cases.checked:
        try:
            cases.build(case).run(checked(name, kernel))
        except MismatchError as error:
            raise MismatchError(f"{error} The arguments are those of {case}.") from None


def checked(name: str, kernel: Function | None = None, config: int | None = None) -> Function:
    """A function that does what the op's reference does, and checks the others on its arguments.

    They run on copies, and any difference raises `MismatchError`. A `kernel` stands in for the
    op's own. A `config` limits the check to that one, as `only_config` counts them.
    """
    op = find_op(name)

    def run_all(*arguments: Any, **options: Any) -> None:
        call = Call(*arguments, **options)
        before = call.map(np.copy)
        call.run(op.reference)
        expected = _results(op, call.map(np.copy) if op.cases.normalise else call)
        if compiled := op.compiled:
            _compare(op, "compiled loop", compiled, before, expected, np.asarray)
        for more in [{}] if kernel else op.cases.list_options(HAS_PTX):
            launch = partial(kernel or op.kernel, **more)
            where = "".join(f" with {key}={value}" for key, value in more.items())
            compare = partial(_compare, op, f"kernel{where}", launch, before, expected, to_device)
            under_configs(compare, config)

    return run_all


def check_compiled(name: str, call: Call) -> None:
    """Check just the compiled loop, so `call` may be too large for Triton's interpreter."""
    op, expected = find_op(name), call.map(np.copy)
    assert op.compiled, f"{name} has no compiled loop."
    expected.run(op.reference)
    _compare(op, "compiled loop", op.compiled, call, _results(op, expected), np.asarray)


def to_device(array: np.ndarray) -> torch.Tensor:
    """A row-major copy, on the GPU if there is one."""
    return torch.from_numpy(np.array(array, order="C")).to(DEVICE)


@contextmanager
def only_config(index: int) -> Iterator[dict[Any, Any]]:
    """Inside, every autotuned kernel takes its config `index`, modulo the number that it has.

    Gives a dictionary that fills with each kernel that is launched, and the config that it took.
    """
    from triton.runtime import Autotuner  # not before `use_interpreter` has had its chance

    launched, run = {}, Autotuner.run

    def run_one(kernel: Any, *arguments: Any, **options: Any) -> Any:
        configs = kernel.configs
        launched[kernel] = configs[index % len(configs)]
        kernel.configs = [launched[kernel]]
        try:
            return run(kernel, *arguments, **options)
        finally:
            kernel.configs = configs

    with mock.patch.object(Autotuner, "run", run_one):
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


def _compare(
    op: Op,
    label: str,
    function: Function,
    before: Call,
    expected: dict[str, np.ndarray],
    place: Callable[[np.ndarray], Array],
) -> None:
    """Run `function` on guarded copies of `before`, which `place` puts in its kind of memory."""
    buffers: dict[int, Array] = {}

    def guard(array: np.ndarray) -> Array:
        cells = np.full(array.size + 2 * _GUARD_CELLS, _GUARD_VALUE, array.dtype)
        cells[_GUARD_CELLS:-_GUARD_CELLS].reshape(array.shape)[...] = array
        buffer = place(cells)
        inner = buffer[_GUARD_CELLS:-_GUARD_CELLS].reshape(array.shape)
        buffers[id(inner)] = buffer
        return inner

    (call := before.map(guard)).run(function)
    for path, array in call.arrays(op).items():
        buffer = buffers[id(array)]
        for side, cells in ("before", buffer[:_GUARD_CELLS]), ("after", buffer[-_GUARD_CELLS:]):
            if (_to_host(cells) != np.array(_GUARD_VALUE).astype(expected[path].dtype)).any():
                raise MismatchError(f"{op.name}: the {label} wrote outside {path}, {side} it.")
    for path, found in _results(op, call.map(_to_host)).items():
        if difference := _describe_difference(path, found, expected[path]):
            raise MismatchError(f"{op.name}: the {label} {difference}.")


def _to_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def _results(op: Op, call: Call) -> dict[str, np.ndarray]:
    """The arrays of a call that has run, with whatever the op leaves open made uniform in place."""
    if op.cases.normalise:
        op.cases.normalise(call.named(op))
    return call.arrays(op)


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
