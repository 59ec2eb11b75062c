"""A stable sort of int64 keys that is fast when many are equal, as the labels of rows are.

A hash table numbers the distinct keys, NumPy sorts only those, and a counting sort then places the
rows. On a GPU torch does this job, so it is no op.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # spreads any keys over a product's top bits


@threaded
def _number_keys(task, n_tasks, keys, bits, numbers, distinct, sizes, n_distinct):
    """List each line's distinct keys as they appear, and count them, with 2**bits slots."""
    for line in range(*share_of(task, n_tasks, len(keys))):
        table = np.zeros(1 << bits, np.uint32)  # a key's number plus one, or 0 if the slot is free
        n_found = 0
        for index in range(keys.shape[1]):
            key = keys[line, index]
            slot = uint64(key) * _GOLDEN_RATIO >> uint64(64 - bits)
            while table[slot] and distinct[line, uint32(table[slot] - 1)] != key:
                slot = slot + uint64(1) & uint64(len(table) - 1)
            if not table[slot]:
                distinct[line, n_found], sizes[line, n_found] = key, 0
                table[slot] = n_found = n_found + 1
            numbers[line, index] = number = uint32(table[slot] - 1)
            sizes[line, number] += 1
        n_distinct[line] = n_found


@threaded
def _place_rows(task, n_tasks, numbers, distinct, sizes, n_distinct, ranked, in_order, order):
    """`ranked` lists the numbers of each line's distinct keys, from the least key up."""
    for line in range(*share_of(task, n_tasks, len(numbers))):
        next_place, start = sizes[line], uint64(0)  # each size is read, then overwritten
        for rank in range(n_distinct[line]):
            number = ranked[line, rank]
            key, stop = distinct[line, number], start + sizes[line, number]
            for place in range(start, stop):
                in_order[line, place] = key
            next_place[number], start = start, stop
        for index in range(numbers.shape[1]):
            number = numbers[line, index]
            order[line, next_place[number]] = index
            next_place[number] += 1


def sort_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int64 keys, rising along the last axis, and where each came from. Ties stay in order."""
    lines = np.ascontiguousarray(np.atleast_2d(keys))
    numbers, sizes, ranked = np.empty((3, *lines.shape), np.uint32)
    distinct, in_order, order = (np.empty(lines.shape, np.int64) for _ in range(3))
    n_distinct, n_tasks = np.zeros(len(lines), np.int64), plan_tasks(lines.size, 4096)
    bits = lines.shape[1].bit_length() + 1  # so the table is less than half full
    _number_keys(n_tasks, lines, bits, numbers, distinct, sizes, n_distinct)
    for line, count in enumerate(n_distinct.tolist()):
        ranked[line, :count] = np.argsort(distinct[line, :count])
    _place_rows(n_tasks, numbers, distinct, sizes, n_distinct, ranked, in_order, order)
    return in_order.reshape(keys.shape), order.reshape(keys.shape)
