"""What an op's `cases.py` is written with.

    @cases(Case(rows=1), Case(rows=1025, rate=0.5), bytes_moved=whole("steps", "margins"))
    def add_steps(size: Size, rate: float = 0.1) -> Call:
        steps, margins = size.rng().random((2, size.rows), np.float32)
        return Call(steps, rate, margins)

The function builds the op's arguments on the host, at any size. Each `Case` asks it for one call.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from tritonboost_kernels.records import Array
from tritonboost_kernels.registry import Op, find_op

Arguments = SimpleNamespace  # those of a call, under the names that the reference gives them
Options = Mapping[str, Any]


class Size(NamedTuple):
    """How much work a call is. An op ignores the fields that mean nothing to it."""

    rows: int = 1000
    features: int = 28
    nodes: int = 1  # the open nodes of a growing tree, or the leaves of a grown one
    skew: float = 0.0  # the share of the rows that are in one bin, one category or one query

    def rng(self) -> np.random.Generator:
        """A new generator, which gives the same numbers whenever the size is the same."""
        return np.random.default_rng(self[:3])


class Case:
    """Fields of a `Size`, and any other keywords that the op's builder takes."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def __repr__(self) -> str:
        return f"Case({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"


class Call:
    """The arguments and keyword options of one call of an op."""

    result: Any = None  # for a plain function, set it to what the call has returned

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.arguments, self.options = arguments, options

    def run(self, function: Callable[..., Any], **more_options: Any) -> Any:
        """Call `function`. An op writes into this call's arrays, and a plain function returns."""
        return function(*self.arguments, **self.options, **more_options)

    def map(self, function: Callable[[Array], Array]) -> "Call":
        """A new call, with `function` of each array in the array's place."""
        options = {name: _map_arrays(value, function) for name, value in self.options.items()}
        mapped = Call(*_map_arrays(self.arguments, function), **options)
        mapped.result = _map_arrays(self.result, function)
        return mapped

    def named(self, op: Op) -> Arguments:
        """The same objects as attributes, with the defaults of the options that were left out."""
        bound = inspect.signature(op.reference).bind(*self.arguments, **self.options)
        bound.apply_defaults()
        returned = {} if self.result is None else {"result": self.result}
        return Arguments(**bound.arguments, **returned)

    def arrays(self, op: Op) -> dict[str, Array]:
        """Every array by its path, such as "nodes.sums"."""
        named = vars(self.named(op)).items()
        return dict(found for name, value in named for found in _list_arrays(value, name))


class Rival(NamedTuple):
    """An op as one would write it in plain PyTorch. It need serve only the timed case."""

    run: Callable[[Arguments], Any]  # from tensors to the op's main result, or a tuple of them
    expected: Callable[[Arguments], Any]  # that result, once the reference has run
    tolerance: float = 1e-4  # the absolute difference allowed, beside a relative one of 1e-4


@dataclass(frozen=True)
class Cases:
    """All that checks and benchmarks know of an op. `cases` describes the fields."""

    builder: Callable[..., Call]
    checked: Sequence[Case]
    timed: Case
    bytes_moved: Callable[[Arguments], int] | None
    normalise: Callable[[Arguments], None] | None
    in_torch: Rival | None
    kernel_options: Sequence[Options]
    ptx_options: Sequence[Options]
    large: Sequence[Case]
    axes: Sequence[str]

    def build(self, case: Case, **changes: Any) -> Call:
        """A new call on NumPy arrays. `changes`, such as `rows=10**7`, override the case."""
        settings = case.settings | changes
        size = Size(**{name: settings.pop(name) for name in Size._fields if name in settings})
        return self.builder(size, **settings)

    def list_options(self, has_ptx: bool) -> list[Options]:
        """Each way to call the kernel, on a card with or without NVIDIA's inline assembly."""
        return [*(self.ptx_options if has_ptx else ()), *self.kernel_options]


def cases(
    first: Case,
    *others: Case,
    timed: Case | None = None,
    bytes_moved: Callable[[Arguments], int] | None = None,
    normalise: Callable[[Arguments], None] | None = None,
    in_torch: Rival | None = None,
    kernel_options: Sequence[Options] = ({},),
    ptx_options: Sequence[Options] = (),
    large: Sequence[Case] = (),
    axes: Sequence[str] = Size._fields,
) -> Callable[[Callable[..., Call]], Cases]:
    """Decorates the function, named as the op, that builds a `Call` from a `Size` and keywords.

    first, others: the cases that are checked under every config. Keep them small and awkward.
    timed: the case that benchmarks build at their own numbers of rows. By default, `Case()`.
    bytes_moved: what a call cannot avoid reading and writing. None if its time is all latency.
    normalise: before results are compared, it zeroes or sorts in place what the op leaves open.
    in_torch: a rival to time beside the kernel.
    kernel_options: sets of options that only the kernel takes. Each set is checked and timed.
    ptx_options: more such sets, which only NVIDIA's cards can run.
    large: more cases, too slow for the interpreter, which are checked only on a GPU.
    axes: the fields of `Size` that benchmarks sweep.
    """
    return lambda builder: Cases(
        builder, (first, *others), timed or Case(), bytes_moved, normalise, in_torch,
        kernel_options, ptx_options, large, axes,
    )  # fmt: skip


def whole(*paths: str) -> Callable[[Arguments], int]:
    """For `bytes_moved`: the arrays or records at these paths. Name twice what goes both ways."""
    return lambda call: sum(
        array.nbytes for path in paths for _, array in _list_arrays(attrgetter(path)(call), path)
    )


def reach(name: str, steps: Iterable[tuple[str, Call]], skip: int = 0) -> Call:
    """Run the references of `steps` in order, and return the next call of `name` after `skip`.

    That builds a true state for an op whose arguments are the results of others.
    """
    for op, call in steps:
        if op == name and (skip := skip - 1) < 0:
            return call
        call.run(find_op(op).reference)
    raise ValueError(f"The steps end before that call of {name}.")


def _map_arrays(value: Any, function: Callable[[Array], Array]) -> Any:
    if isinstance(value, np.ndarray | torch.Tensor):
        return function(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_map_arrays(each, function) for each in value)
    return value


def _list_arrays(value: Any, path: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, np.ndarray | torch.Tensor):
        yield path, value
    elif isinstance(value, tuple):
        for field, each in zip(getattr(value, "_fields", range(len(value))), value, strict=True):
            yield from _list_arrays(each, f"{path}.{field}")
