"""The errors for what CatBoost offers and we do not."""

from typing import Any

from tritonboost.compat.refusals import not_offered

CatBoostError = ValueError  # so that a script which catches it catches all of our refusals


def refuse_if_set(**arguments: Any) -> None:
    """Raise for an argument that is in CatBoost's signature, but here can only be left out."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise not_offered(name)


def lacking(owner: str, name: str, unoffered: str) -> AttributeError:
    """The error for an absent member. `unoffered` lists CatBoost's own, between spaces."""
    if name in unoffered.split():
        return AttributeError(str(not_offered(f"{owner}.{name}")))
    return AttributeError(f"{owner} has no attribute {name!r}.")


def lacking_in_module(module: str, name: str, unoffered: str) -> AttributeError | ImportError:
    """The same for a module, where `from ... import` would hide an `AttributeError`'s message."""
    error = lacking(module, name, unoffered)
    return ImportError(str(error)) if name in unoffered.split() else error
