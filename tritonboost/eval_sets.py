"""The arguments of `fit` that describe evaluation sets, sorted out set by set."""

from collections.abc import Sized
from typing import Any

from tritonboost.data.sets import StoredSet


def list_pairs(eval_set: Any, targets: Any = None) -> list[tuple[Any, Any]]:
    """Each evaluation set as (X, y), where the y of a `Dataset` is None.

    A bare `(X, y)` or `Dataset` is a list of one. With `targets`, which is the argument `eval_y`,
    `eval_set` is an X or a tuple of them.
    """
    if targets is not None and isinstance(eval_set, tuple):
        own_targets = by_set(len(eval_set), eval_y=targets)
        eval_set = [(X, y) for X, (y,) in zip(eval_set, own_targets, strict=True)]
    elif targets is not None:
        eval_set = [(eval_set, targets)]
    is_bare = isinstance(eval_set, tuple) and len(eval_set) == 2 and not _is_set(eval_set[0])
    if is_bare or isinstance(eval_set, StoredSet):
        eval_set = [eval_set]
    sets = [] if eval_set is None else eval_set
    if not isinstance(sets, list | tuple) or not all(map(_is_set, sets)):
        raise ValueError("eval_set must be a list of (X, y) pairs or of Datasets.")
    return [(each, None) if isinstance(each, StoredSet) else tuple(each) for each in sets]


def by_set(n_sets: int, **lists: Any) -> list[tuple[Any, ...]]:
    """Regroup arguments that have an entry for each evaluation set into a tuple for each set."""
    for name, given in lists.items():
        if given is not None and (not isinstance(given, Sized) or len(given) != n_sets):
            found = f"{len(given)} entries" if isinstance(given, Sized) else "no entries"
            raise ValueError(f"{name} has {found}, but eval_set has {n_sets}.")
    filled = ([None] * n_sets if given is None else given for given in lists.values())
    return list(zip(*filled, strict=True))


def _is_set(value: Any) -> bool:
    if isinstance(value, StoredSet):
        return True
    return isinstance(value, list | tuple) and len(value) == 2 and not _is_number(value[0])


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0)
