"""How many threads the compiled loops may use. This module does not import Numba."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tritonboost_kernels.cpu.tasks import Team

_ALONE = np.ones((1, 1), np.int64)  # the board of a team of one


class _Caller(threading.local):
    """What `use_threads` has set in one Python thread."""

    n_threads = 1
    is_shared = False
    team: "Team | None" = None


_caller = _Caller()
_sharing: list[None] = []  # an item for each block that shares its threads


@contextmanager
def use_threads(n_threads: int, shared: bool = False) -> Iterator[None]:
    """Inside, the compiled loops that this Python thread calls use `n_threads`; outside, one.

    The threads start with the first loop and end with the block, so none is left for a `fork` to
    lose. Blocks that are `shared`, and run at the same time, divide their threads between them.
    """
    outer = _caller.n_threads, _caller.is_shared, _caller.team
    counts = shared and not _caller.is_shared
    _caller.n_threads, _caller.is_shared, _caller.team = n_threads, shared, None
    if counts:
        _sharing.append(None)
    try:
        yield
    finally:
        team = _caller.team
        _caller.n_threads, _caller.is_shared, _caller.team = outer
        if counts:
            _sharing.pop()
        if team is not None:
            team.dismiss()


def count_threads() -> int:
    """The number that `use_threads` has set in this Python thread."""
    return _caller.n_threads


def current_team() -> np.ndarray:
    """The `team` that a compiled loop hands to `run_tasks`. Its length is the number of threads."""
    if (n_threads := _caller.n_threads) == 1:
        return _ALONE
    if _caller.team is None:
        from tritonboost_kernels.cpu.tasks import Team

        _caller.team = Team(n_threads)
    if _caller.is_shared and len(_sharing) > 1:
        return _caller.team.board[: max(n_threads // len(_sharing), 1)]
    return _caller.team.board
