"""Every op, found by its folder, and the tables through which a backend calls them.

An op's folder, `<stage>/<folder>/`, holds all that is known of it:

    __init__.py    `OPS`, the names of its ops, and `COMPILED`, those that have a compiled loop
    reference.py   each op in NumPy: the specification
    kernel.py      each op in Triton
    compiled.py    the ops in `COMPILED`, in Numba
    cases.py       each op's `Cases`: its arguments at any size, for checks and benchmarks

An op has the same name in every file. Only `__init__.py` is read to find it, and the others when
they are first needed, so a CPU never imports Triton, and a fit never imports the cases.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tritonboost_kernels

if TYPE_CHECKING:
    from tritonboost_kernels.cases import Cases

Function = Callable[..., Any]  # ops write into the arrays that they are given, and return nothing


@dataclass(frozen=True)
class Op:
    """One operation, and the ways to run it. Each property imports its file on first use."""

    name: str
    package: str  # its folder, as Python imports it
    has_compiled: bool
    kind = "op"

    @property
    def reference(self) -> Function:
        """The NumPy function, whose bits all others must give."""
        return self._load("reference")

    @property
    def kernel(self) -> Function:
        """The function of torch tensors that launches the Triton kernels."""
        return self._load("kernel")

    @property
    def compiled(self) -> Function | None:
        """The Numba function of NumPy arrays. None if there is none."""
        return self._load("compiled") if self.has_compiled else None

    @property
    def cases(self) -> "Cases":
        """What checks and benchmarks need to know."""
        return self._load("cases")

    def _load(self, file: str) -> Any:
        module = import_module(f"{self.package}.{file}")
        if self.name not in vars(module):
            raise ImportError(f"{self.package} lists {self.name!r}, but its {file}.py lacks it.")
        return getattr(module, self.name)


class PlainFunction(Op):
    """A function of the package's top level, for checks and benchmarks.

    It returns its results, and is its own reference, on NumPy arrays, and kernel, on tensors.
    """

    kind = "function"

    def _load(self, file: str) -> Any:
        return super()._load(file) if file == "cases" else getattr(tritonboost_kernels, self.name)


@cache
def all_functions() -> Mapping[str, Op]:
    """Every plain function by its name. The losses for autograd only wrap two of them."""
    names = (name for name in tritonboost_kernels.__all__ if not name.endswith("_loss"))
    return {name: PlainFunction(name, "tritonboost_kernels.plain", False) for name in names}


@cache
def all_ops() -> Mapping[str, Op]:
    """Every op by its name, in the order of the folders."""
    ops: dict[str, Op] = {}
    for root in tritonboost_kernels.__path__:
        for file in sorted(Path(root).glob("*/*/__init__.py")):
            package = ".".join([tritonboost_kernels.__name__, *file.parts[-3:-1]])
            declared = vars(import_module(package))
            for name in declared.get("OPS", ()):
                if name in ops:
                    raise ImportError(f"Both {ops[name].package} and {package} list {name!r}.")
                ops[name] = Op(name, package, name in declared.get("COMPILED", ()))
    return ops


def find_op(name: str) -> Op:
    """The op of that name. The `ValueError` for an unknown name lists the known ones."""
    if name not in all_ops():
        raise ValueError(f"No op is named {name!r}. The ops are: {', '.join(sorted(all_ops()))}.")
    return all_ops()[name]


def find_replaced(name: str) -> Op:
    """What a variant of that name replaces: the plain function if there is one, else the op."""
    if (found := all_functions().get(name) or all_ops().get(name)) is None:
        raise ValueError(
            f"Nothing is named {name!r}. The plain functions are {', '.join(all_functions())}. "
            "`python -m tritonboost_kernels list` names the ops too."
        )
    return found


class OpTable:
    """One function for each op, as an attribute: `table.build_histograms(...)`.

    It is the op's entry in `replacements`, else its function of the `preferred` kind, else its
    reference. Every op has a kernel, so tensors never reach a reference.
    """

    def __init__(
        self,
        preferred: Literal["kernel", "compiled", "reference"],
        replacements: Mapping[str, Function] | None = None,
    ) -> None:
        self._preferred, self.replacements = preferred, dict(replacements or {})
        for name, function in self.replacements.items():
            setattr(self, find_op(name).name, function)

    def replacing(self, replacements: Mapping[str, Function]) -> "OpTable":
        """A new table like this one, with further replacements."""
        return OpTable(self._preferred, {**self.replacements, **replacements})

    def __getattr__(self, name: str) -> Function:
        """Python calls this only for an op that is not in the table yet."""
        if name.startswith("_") or name not in all_ops():
            raise AttributeError(f"No op is named {name!r}.")
        op = all_ops()[name]
        setattr(self, name, function := getattr(op, self._preferred) or op.reference)
        return function
