"""Triton code for ranking the rows of each query by score."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import log64
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.records import RandomStream
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=1024)])
def _sort_keys_kernel(
    rows_ptr, ids_ptr, scores_ptr, keys_ptr, noise_key, round_ptr, repeat, bias, n_rows, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program writes the sort keys of a block of positions: the group, then the score.

    Since the group leads each key, one radix sort by torch serves all queries, whatever their
    sizes.
    """
    position = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = position < n_rows
    score = tl.load(scores_ptr + row_at(rows_ptr, position, inside), inside, 0.0)
    if round_ptr is not None:
        key = random_bits(random_bits(noise_key, tl.load(round_ptr)), repeat)
        odds = random_bits(key, bias + position).to(tl.float64) + 0.5
        score += log64(odds / (4294967296.0 - odds)).to(tl.float32)
    bits = tl.where(score == 0, 0, score.to(tl.int32, bitcast=True))
    rising = bits ^ (bits >> 31 & 0x7FFFFFFF)
    group = tl.load(ids_ptr + position, inside, 0)
    tl.store(keys_ptr + position, (group.to(tl.int64) << 32) - rising, inside)


def sort_queries(
    queries: Queries,
    scores: torch.Tensor,
    noise: RandomStream | None,
    repeat: int,
    order: torch.Tensor,
) -> None:
    """Sort each query's positions by falling score. Ties keep their order; see the reference."""
    keys, n_rows = torch.empty_like(order), len(order)
    key, round_number = (0, None) if noise is None else (noise.key, noise.round_number)
    _sort_keys_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        queries.rows, queries.ids, scores, keys, key, round_number, repeat, queries.groups.bias,
        n_rows, size_class(n_rows),
    )  # fmt: skip
    torch.sort(keys, stable=True, out=(torch.empty_like(keys), order))
