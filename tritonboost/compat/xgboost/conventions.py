"""What all of XGBoost's functions share: their errors, their verbosity and their keywords."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from tritonboost.compat.refusals import not_offered
from tritonboost.parameters import check, integers

XGBoostError = ValueError  # so that a script which catches it catches all of our refusals
_Function = TypeVar("_Function", bound=Callable[..., Any])
_VERBOSITY = ContextVar("verbosity", default=1)


def lacking(owner: str, name: str, unoffered: Mapping[str, str]) -> AttributeError:
    """The error for an absent member. `unoffered` has XGBoost's own, each with some advice."""
    if name in unoffered:
        return AttributeError(str(not_offered(f"{owner}.{name}", unoffered[name])))
    return AttributeError(f"{owner} has no attribute {name!r}.")


def refuse_if_set(**arguments: Any) -> None:
    """These arguments are in XGBoost's signatures, but can only be left out."""
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, str | int) and not value):
            raise not_offered(name)


def get_config() -> dict[str, Any]:
    """The global settings, of which only `verbosity` exists."""
    return {"verbosity": _VERBOSITY.get()}


def set_config(verbosity: int | None = None, **others: Any) -> None:
    """A `verbosity` of 0 silences the warning about parameters that nothing reads."""
    refuse_if_set(**others)
    if verbosity is not None:
        _VERBOSITY.set(check("verbosity", verbosity, integers(0, 3)))


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """`set_config` for the length of a `with` block."""
    before = get_config()
    set_config(**settings)
    try:
        yield
    finally:
        set_config(**before)


def keywords_by_position(function: _Function) -> _Function:
    """Older scripts give keyword-only arguments by position. As in XGBoost, that only warns."""
    listed = inspect.signature(function).parameters.values()
    n_positional = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in listed)
    keywords = [each.name for each in listed if each.kind is each.KEYWORD_ONLY]

    @wraps(function)
    def tolerant(*arguments: Any, **named: Any) -> Any:
        if not 0 < len(arguments) - n_positional <= len(keywords):
            return function(*arguments, **named)
        moved = dict(zip(keywords, arguments[n_positional:], strict=False))
        message = f"Values without a keyword are taken as {', '.join(moved)}. Name them."
        warnings.warn(message, FutureWarning, stacklevel=2)
        return function(*arguments[:n_positional], **named | moved)

    return cast(_Function, tolerant)
