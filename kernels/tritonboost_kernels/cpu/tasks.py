"""Threads for compiled loops: `run_tasks` shares the calls of one function among a team.

    @internal
    def _double(task, n_tasks, values):
        for index in range(*share_of(task, n_tasks, len(values))):
            values[index] *= 2

    @compiled
    def _double_all(team, values):
        run_tasks(team, _double, count_tasks(team, len(values), 10_000), (values,))

    _double_all(current_team(), values)

A round has dozens of loops that may take microseconds each, so Python's pools are too slow. Numba's
`prange` is either unsafe in threads or unsafe after `fork`, depending on what is installed. Here
the helpers are Python threads that stay in compiled code, and watch a *board*: an int64 array with
a row for each thread. The caller takes whatever tasks no helper has claimed, so it never waits for
one that is asleep, has no core, or was lost in a `fork`.
"""

import ctypes
import sys
import threading

import numpy as np
from numba import types
from numba.extending import intrinsic

from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import (
    atomic_add,
    atomic_load,
    atomic_swap,
    call_address,
    call_compiled,
    compare_and_swap,
    pack_task,
)

# In each thread's row: its unclaimed tasks, where they stop (-1 dismisses it), and how to wake it.
_UNCLAIMED, _STOP, _IS_ASLEEP, _LOCK = range(4)
# In the caller's row, a cache line further on: the work in hand, and the addresses of C functions.
_FUNCTION, _ARGUMENTS, _N_TASKS, _UNFINISHED, _HAS_FAILED = range(8, 13)
_YIELD, _ACQUIRE, _RELEASE = range(16, 19)
_ROW_CELLS = 32
_LOOKS_BEFORE_YIELDING = 256
_YIELDS_BEFORE_SLEEPING = 1000  # about a millisecond, which bridges the Python between two loops


@intrinsic
def run_tasks(typing, team, function, n_tasks, arguments):
    """Call `function(task, n_tasks, *arguments)` for each task, in any order, and wait for all.

    Tasks must not write to the same cells, nor call `run_tasks`. With as many tasks as threads,
    each thread tends to get the same one every time, and finds its data in its own cache.
    """

    def generate(context, builder, signature, values):
        packed = pack_task(context, builder, function, arguments, values[3])
        kinds = team, types.int64, types.int64, types.int64
        call_compiled(context, builder, _share_out, kinds, [values[0], *packed, values[2]])

    return types.none(team, function, types.int64, arguments), generate


@inlined
def count_tasks(team, work, least_work):
    """A task for each thread, or fewer if they would get less than `least_work` each."""
    return max(min(len(team), work // least_work), 1)


@inlined
def share_of(task, n_tasks, n_items):
    """The start and stop of a task's even share. Unsigned indices need no test for a negative."""
    return np.uint64(n_items * task // n_tasks), np.uint64(n_items * (task + 1) // n_tasks)


@internal
def _share_out(board, function, arguments, n_tasks):
    n_threads, has_failed = min(len(board), n_tasks), False
    if n_threads <= 1:
        for task in range(n_tasks):
            has_failed |= call_address(function, arguments, task, n_tasks) != 0
    else:
        board[0, _FUNCTION], board[0, _ARGUMENTS], board[0, _HAS_FAILED] = function, arguments, 0
        board[0, _N_TASKS] = board[0, _UNFINISHED] = n_tasks
        for thread in range(n_threads):
            board[thread, _STOP] = stop = n_tasks * (thread + 1) // n_threads
            atomic_swap(board, thread, _UNCLAIMED, stop - n_tasks * thread // n_threads)
            _wake(board, thread)
        _work(board, 0)
        looks = 0
        while atomic_load(board, 0, _UNFINISHED):
            looks = _wait(board, looks)
        has_failed = board[0, _HAS_FAILED] != 0
    if has_failed:  # indices and divisions are not checked, so nothing else can fail
        raise MemoryError


@internal
def _work(board, thread):
    """Run a thread's own tasks, and then the others' that are still unclaimed."""
    for offset in range(len(board)):
        owner = (thread + offset) % len(board)
        while True:
            left = atomic_load(board, owner, _UNCLAIMED)
            if left == 0:
                break
            if compare_and_swap(board, owner, _UNCLAIMED, left, left - 1):
                task, n_tasks = board[owner, _STOP] - left, board[0, _N_TASKS]
                if call_address(board[0, _FUNCTION], board[0, _ARGUMENTS], task, n_tasks):
                    board[0, _HAS_FAILED] = 1
                atomic_add(board, 0, _UNFINISHED, -1)


@inlined
def _wait(board, looks):
    """Count a look in vain, and now and then offer the core to any thread that needs it."""
    if looks % _LOOKS_BEFORE_YIELDING == _LOOKS_BEFORE_YIELDING - 1:
        call_address(board[0, _YIELD], 0, 0, 0)
    return looks + 1


@inlined
def _wake(board, thread):
    if atomic_load(board, thread, _IS_ASLEEP) and atomic_swap(board, thread, _IS_ASLEEP, 0):
        call_address(board[0, _RELEASE], board[thread, _LOCK], 0, 0)


@compiled
def _serve(board, thread):
    """A helper's whole life. Thread 0 is the caller, which ends all of them."""
    if thread == 0:
        for helper in range(len(board)):
            atomic_swap(board, helper, _STOP, -1)
            _wake(board, helper)
    looks = 0
    while atomic_load(board, thread, _STOP) >= 0:
        if atomic_load(board, thread, _UNCLAIMED):
            _work(board, thread)
            looks = 0
        elif looks < _LOOKS_BEFORE_YIELDING * _YIELDS_BEFORE_SLEEPING:
            looks = _wait(board, looks)
        else:
            atomic_swap(board, thread, _IS_ASLEEP, 1)
            if atomic_load(board, thread, _UNCLAIMED) or atomic_load(board, thread, _STOP) < 0:
                _wake(board, thread)  # the call came just too early to see the flag
            call_address(board[0, _ACQUIRE], board[thread, _LOCK], 1, 0)
            looks = 0


# Python's own locks are portable, and work without the GIL.
_python, _address = ctypes.pythonapi, ctypes.c_void_p
_allocate_lock = ctypes.PYFUNCTYPE(_address)(("PyThread_allocate_lock", _python))
_acquire_lock = ctypes.PYFUNCTYPE(None, _address, ctypes.c_int)(("PyThread_acquire_lock", _python))
_release_lock = ctypes.PYFUNCTYPE(None, _address)(("PyThread_release_lock", _python))
_free_lock = ctypes.PYFUNCTYPE(None, _address)(("PyThread_free_lock", _python))
if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield


class Team:
    """The calling thread and `n_threads - 1` helpers, until `dismiss`."""

    def __init__(self, n_threads: int) -> None:
        self.board = board = np.zeros((n_threads, _ROW_CELLS), np.int64)
        for cell, function in (
            (_YIELD, _yield),
            (_ACQUIRE, _acquire_lock),
            (_RELEASE, _release_lock),
        ):
            board[0, cell] = ctypes.cast(function, _address).value or 0
        _serve(board[:1].copy(), 0)  # compiles it here, where Ctrl-C is heard
        self._helpers: list[tuple[threading.Thread, int]] = []
        for thread in range(1, n_threads):
            board[thread, _LOCK] = lock = _allocate_lock()
            _acquire_lock(lock, 1)
            helper = threading.Thread(target=_serve, args=(board, thread), daemon=True)
            helper.start()
            self._helpers.append((helper, lock))

    def dismiss(self) -> None:
        """End the helpers, and wait for them."""
        _serve(self.board, 0)
        for helper, lock in self._helpers:
            helper.join()
            _free_lock(lock)
