"""Variants: a user's own functions in the place of plain functions or ops."""

import sys
from collections.abc import Mapping
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tritonboost_kernels.plain.adapters import ADAPTERS, NOT_IN_FITS
from tritonboost_kernels.registry import Function, OpTable, all_functions, all_ops, find_replaced


def load_variants(path: str | PathLike[str]) -> dict[str, Function]:
    """Run a Python file, and return its functions that are named as a plain function or an op."""
    file = Path(path)
    spec = spec_from_file_location(f"_variant_{file.stem}", file)
    if spec is None or spec.loader is None or not file.is_file():
        raise ValueError(f"{file} is no Python file.")
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    found = {
        name: function
        for name, function in vars(module).items()
        if name in {*all_functions(), *all_ops()}
        and callable(function)
        and not getattr(function, "__module__", "").startswith("tritonboost_kernels.")
    }
    if not found:
        raise ValueError(f"{file} defines no function with the name of a plain function or an op.")
    return found


class Variants:
    """The estimators' parameter `ops`, for one fit. `table` is `own` with the variants in it."""

    def __init__(self, given: Any, own: OpTable) -> None:
        if not isinstance(given, Mapping):
            raise ValueError(f"ops must be a dict from names to functions, not {given!r}.")
        self._variants = [_CheckedVariant(*each) for each in given.items()]
        self.table, replaced = own, {}
        for variant in self._variants:
            name, adapters = variant.op.name, ADAPTERS.get(variant.op.name, {})
            if name in NOT_IN_FITS:
                raise ValueError(f"ops cannot take {name!r}, since {NOT_IN_FITS[name]}.")
            for inner in adapters or [name]:
                if inner in given and inner != name:
                    raise ValueError(f"ops has both {name!r} and {inner!r}, which it replaces.")
                displaced = getattr(self.table, inner)
                replaced[inner] = (
                    partial(adapters[inner], variant, displaced) if adapters else variant
                )
            self.table = own.replacing(replaced)
        self.can_capture = all(
            name not in ADAPTERS and getattr(function, "capturable", False) is True
            for name, function in given.items()
        )

    def list_unused(self) -> list[str]:
        """The names of the variants that have not been called."""
        return [each.op.name for each in self._variants if not each.checked]


class _CheckedVariant:
    """Calls a variant, after checking it against the reference on its first call of each form.

    The form of a call is which of its arguments are arrays longer than one. So a function
    is checked at the root, and again once it is given several nodes.
    """

    def __init__(self, name: str, function: Function) -> None:
        self.op, self._function = find_replaced(name), function
        self.checked: set[tuple[bool, ...]] = set()
        if not callable(function):
            raise ValueError(f"ops[{name!r}] must be a function, not {function!r}.")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        form = tuple(getattr(each, "ndim", 0) > 0 and len(each) > 1 for each in arguments)
        if form not in self.checked:
            self._check(arguments, options)
            self.checked.add(form)
        return self._function(*arguments, **options)

    def _check(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        from tritonboost_kernels.cases import Call  # these import torch
        from tritonboost_kernels.testing import MismatchError, check_call

        call = Call(*arguments, **options)
        try:
            check_call(self.op, self._function, call)
        except Exception as error:
            error.add_note(f"That was in a first call of ops[{self.op.name!r}].")
            first = next(iter(call.arrays(self.op).values()))
            if isinstance(first, np.ndarray) and not isinstance(error, MismatchError):
                error.add_note(
                    "On the CPU it is given NumPy arrays. For tensors, set device to 'cuda' or "
                    "'interpreter'."
                )
            raise
