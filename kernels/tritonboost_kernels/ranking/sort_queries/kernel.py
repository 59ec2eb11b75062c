"""Triton code for ranking the rows of each query by score.

Each position gets a key: its group, then its score. So one sort of all keys serves all queries, and
no key leaves its query's range. Blocks of keys are sorted by counting, for each key, those that are
lower. A key's place is then the sum of its places in the few blocks that its query reaches into.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import log64
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.records import RandomStream
from tritonboost_kernels.tuning import config, size_class, tuned

_BLOCK_BITS = tl.constexpr(6)
_BLOCK_ROWS = tl.constexpr(1 << _BLOCK_BITS.value)
_COMPARED = tl.constexpr(16)  # keys at a time
# Up to this, keys order as the float64 with their bits do, which compare in half the instructions.
_HIGHEST_KEY = tl.constexpr(2**62)
_MOST_GROUPS = (_HIGHEST_KEY.value >> 32 + _BLOCK_BITS.value) - 1
# Merging takes time by the square of a query's size. With longer ones, a radix sort is faster.
_MOST_MERGED = 2048
_CONFIGS = [config(1, N_BLOCKS=1), config(1, N_BLOCKS=2)]


@triton.jit
def _make_keys(rows_ptr, ids_ptr, scores_ptr, noise_key, round_ptr, repeat, bias, position, inside):
    score = tl.load(scores_ptr + row_at(rows_ptr, position, inside), inside, 0.0)
    if round_ptr is not None:
        key = random_bits(random_bits(noise_key, tl.load(round_ptr)), repeat)
        odds = random_bits(key, bias + position).to(tl.float64) + 0.5
        score += log64(odds / (4294967296.0 - odds)).to(tl.float32)
    bits = tl.where(score == 0, 0, score.to(tl.int32, bitcast=True))
    rising = bits ^ (bits >> 31 & 0x7FFFFFFF)
    return (tl.load(ids_ptr + position, inside, 0).to(tl.int64) << 32) + 0x7FFFFFFF - rising


@tuned(_CONFIGS)
def _sort_blocks_kernel(
    rows_ptr, ids_ptr, scores_ptr, keys_ptr, noise_key, round_ptr, repeat, bias, n_rows, will_merge,
    size_class, N_BLOCKS: tl.constexpr,
):  # fmt: skip
    """One program writes the keys of a few blocks, and sorts each block if they will be merged.

    A sorted key ends in the place that it came from, which also settles ties.
    """
    place = tl.arange(0, _BLOCK_ROWS)
    first = tl.program_id(0) * N_BLOCKS * _BLOCK_ROWS
    for start in range(first, tl.minimum(first + N_BLOCKS * _BLOCK_ROWS, n_rows), _BLOCK_ROWS):
        inside = start + place < n_rows
        key = _make_keys(
            rows_ptr, ids_ptr, scores_ptr, noise_key, round_ptr, repeat, bias, start + place, inside
        )
        rank = place
        if will_merge:
            key = tl.where(inside, key << _BLOCK_BITS, _HIGHEST_KEY) | place
            tl.store(keys_ptr + start + place, key)
            tl.debug_barrier()  # all threads read all keys, and then overwrite them
            rank = tl.zeros_like(place)
            for other in range(0, _BLOCK_ROWS, _COMPARED):
                others = tl.load(keys_ptr + start + other + tl.arange(0, _COMPARED)[:, None])
                # A gap's sign bit is set if the other key is lower.
                gaps = _as_float(others) - _as_float(key)[None, :]
                rank += tl.sum((gaps.to(tl.uint64, bitcast=True) >> 63).to(tl.int32), 0)
            tl.debug_barrier()
        tl.store(keys_ptr + start + rank, key)


@triton.jit
def _as_float(keys):
    return keys.to(tl.float64, bitcast=True)


@tuned(_CONFIGS)
def _merge_blocks_kernel(
    offsets_ptr, sizes_ptr, ids_ptr, keys_ptr, order_ptr, bias, n_rows, size_class,
    N_BLOCKS: tl.constexpr,
):  # fmt: skip
    """One program owns a few sorted blocks, and searches their neighbours for each of their keys.

    The keys of blocks further away are all lower, or all higher.
    """
    place = tl.arange(0, _BLOCK_ROWS)
    first = tl.program_id(0) * N_BLOCKS * _BLOCK_ROWS
    for start in range(first, tl.minimum(first + N_BLOCKS * _BLOCK_ROWS, n_rows), _BLOCK_ROWS):
        key = tl.load(keys_ptr + start + place)
        last_group = tl.load(ids_ptr + tl.minimum(start + _BLOCK_ROWS, n_rows) - 1)
        lowest = (tl.load(offsets_ptr + tl.load(ids_ptr + start)) - bias) & -_BLOCK_ROWS
        stop = tl.load(offsets_ptr + last_group) - bias + tl.load(sizes_ptr + last_group)
        rank = lowest + place
        for other in range(lowest, stop, _BLOCK_ROWS):
            if other != start:
                # Equal scores go before this key if their block does.
                limit = _as_float((key & -_BLOCK_ROWS) + tl.where(other < start, _BLOCK_ROWS, 0))
                rank += _count_lower(keys_ptr + other, limit)
        tl.store(order_ptr + rank, start + (key & _BLOCK_ROWS - 1), start + place < n_rows)


@triton.jit
def _count_lower(block_ptr, limit):
    """How many keys of a sorted block are below each `limit`, by binary search."""
    count = tl.zeros(limit.shape, tl.int32)
    for bit in tl.static_range(_BLOCK_BITS - 1, -1, -1):
        is_lower = _as_float(tl.load(block_ptr + count + ((1 << bit) - 1))) < limit
        count = tl.where(is_lower, count + (1 << bit), count)
    return tl.where(_as_float(tl.load(block_ptr + _BLOCK_ROWS - 1)) < limit, _BLOCK_ROWS, count)


def sort_queries(
    queries: Queries,
    scores: torch.Tensor,
    noise: RandomStream | None,
    repeat: int,
    order: torch.Tensor,
) -> None:
    """Sort each query's positions by falling score. Ties keep their order; see the reference."""
    groups, n_rows = queries.groups, len(order)
    will_merge = groups.longest <= _MOST_MERGED and len(groups.sizes) <= _MOST_GROUPS
    n_blocks = triton.cdiv(n_rows, _BLOCK_ROWS.value)
    keys = order.new_empty(n_blocks * _BLOCK_ROWS.value)
    key, round_number = (0, None) if noise is None else (noise.key, noise.round_number)

    def grid(tile: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(n_blocks, tile["N_BLOCKS"]),)

    _sort_blocks_kernel[grid](
        queries.rows, queries.ids, scores, keys, key, round_number, repeat, groups.bias, n_rows,
        int(will_merge), size_class(n_rows),
    )  # fmt: skip
    if will_merge:
        _merge_blocks_kernel[grid](
            groups.offsets, groups.sizes, queries.ids, keys, order, groups.bias, n_rows,
            size_class(n_rows),
        )  # fmt: skip
    else:
        torch.sort(keys[:n_rows], stable=True, out=(torch.empty_like(order), order))
