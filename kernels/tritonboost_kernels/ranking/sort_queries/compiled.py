"""Numba code for ranking the rows of each query by score: a merge sort.

A row's int64 key is its falling score and then its position, so no two keys tie.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.common.elementary.compiled import log64
from tritonboost_kernels.common.hashing import reference as hashing
from tritonboost_kernels.common.hashing.compiled import random_bits
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.cpu.vectors import LANES, full, load, store, where
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.sharing import bounds_of, queries_of
from tritonboost_kernels.records import RandomStream

_COUNTED_ROWS = 256
_SCORE, _PLACE, _N_TIED = range(3)  # the rows of the scratch


@inlined
def _sort_by_counting(keys, in_order, scratch):
    """A key's place is the number of better scores. That is quadratic, but runs on vectors."""
    for index in range(len(keys)):
        scratch[_SCORE, index], scratch[_N_TIED, index] = keys[index] >> 32, 0
    for first in range(0, len(keys), LANES):
        scores, places = load(scratch, (_SCORE, first)), full(np.int32(0))
        for other in range(len(keys)):
            places = places + where(scores > scratch[_SCORE, other], full(np.int32(1)), 0)
        store(scratch, (_PLACE, first), places)
    for index in range(len(keys)):
        place = uint32(scratch[_PLACE, index])
        in_order[place + uint32(scratch[_N_TIED, place])] = keys[index]
        scratch[_N_TIED, place] += 1


@inlined
def _merge(keys, middle, merged):
    """Merge the sorted keys before `middle` with those from it on."""
    left, right, stop = uint64(0), uint64(middle), uint64(len(keys))
    for place in range(len(keys)):
        takes_left = right >= stop or (left < uint64(middle) and keys[left] < keys[right])
        merged[place] = keys[left if takes_left else right]
        left, right = left + uint64(takes_left), right + uint64(not takes_left)


@threaded
def _sort_queries(task, n_tasks, ids, bounds, scores, spare, order):
    scratch = np.zeros((3, _COUNTED_ROWS), np.int32)
    for query in range(*queries_of(task, n_tasks, ids)):
        own = slice(bounds[query], bounds[query + 1])
        score, keys, other, result = scores[own], order[own], spare[own], order[own]
        for row in range(len(keys)):
            bits = np.int64(np.float32(score[row] + np.float32(0)).view(np.int32))  # -0 ties with 0
            rising = bits ^ (bits >> 31 & 0x7FFFFFFF)
            other[row] = ~rising << 32 | own.start + row
        for first in range(0, len(keys), _COUNTED_ROWS):
            block = slice(first, first + _COUNTED_ROWS)
            _sort_by_counting(other[block], keys[block], scratch)
        width = _COUNTED_ROWS
        while width < len(keys):
            for first in range(0, len(keys), 2 * width):
                block = slice(first, first + 2 * width)
                _merge(keys[block], width, other[block])
            keys, other, width = other, keys, 2 * width
        for row in range(len(keys)):
            result[row] = keys[row] & 0xFFFFFFFF


@threaded
def _add_noise(task, n_tasks, scores, key, bias, noisy):
    for position in range(*share_of(task, n_tasks, len(scores))):
        odds = random_bits(key, bias + np.int64(position)) + 0.5
        noisy[position] = scores[position] + np.float32(log64(odds / (2**32 - odds)))


def sort_queries(
    queries: Queries, scores: np.ndarray, noise: RandomStream | None, repeat: int, order: np.ndarray
) -> None:
    """Sort each query's positions by falling score. Ties keep their order; see the reference."""
    scores, n_tasks = scores[rows_at(queries)], plan_tasks(len(order), 1024)
    if noise is not None:
        key = int(hashing.random_bits(hashing.round_key(noise), repeat)[0])
        _add_noise(n_tasks, scores, key, queries.groups.bias, noisy := np.empty_like(scores))
        scores = noisy
    _sort_queries(n_tasks, queries.ids, bounds_of(queries), scores, np.empty_like(order), order)
