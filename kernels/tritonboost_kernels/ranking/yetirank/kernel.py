"""Triton code for YetiRank's pairs of neighbours in a noisy ranking."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.pairs.kernel import pair_derivatives, sign_of
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=512)], restore_value=["unweighted_ptr"])
def _neighbour_pairs_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, order_ptr,
    rank_weights_ptr, unweighted_ptr, bias, n_weights, n_rows, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of positions, in their ranked order.

    Each pair is computed twice, once for each of its rows, so a row has one writer and needs no
    atomics.
    """
    position = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    group = tl.load(ids_ptr + position, position < n_rows, 0)
    rank = position - (tl.load(offsets_ptr + group) - bias)
    n_pairs = tl.minimum(tl.load(sizes_ptr + group) - 1, n_weights)
    inside = (position < n_rows) & (rank <= n_pairs)
    row = row_at(rows_ptr, tl.load(order_ptr + position, inside, 0), inside)
    margin, target = tl.load(margins_ptr + row), tl.load(targets_ptr + row)
    gradients = tl.load(unweighted_ptr + row, inside, 0.0)
    hessians = tl.load(unweighted_ptr + n_rows + row, inside, 0.0)
    for side in tl.static_range(2):
        pair = rank - 1 + side
        exists = inside & (pair >= 0) & (pair < n_pairs)
        other = row_at(rows_ptr, tl.load(order_ptr + position - 1 + 2 * side, exists, 0), exists)
        target_diff = target - tl.load(targets_ptr + other)
        weight = tl.load(rank_weights_ptr + pair, exists, 0.0) * tl.abs(target_diff)
        margin_diff = margin - tl.load(margins_ptr + other)
        gradient, hessian = pair_derivatives(margin_diff, sign_of(target_diff), weight)
        gradients += tl.where(exists, gradient, 0.0)
        hessians += tl.where(exists, hessian, 0.0)
    tl.store(unweighted_ptr + row, gradients, inside)
    tl.store(unweighted_ptr + n_rows + row, hessians, inside)


def add_neighbour_pairs(
    queries: Queries,
    margins: torch.Tensor,
    targets: torch.Tensor,
    order: torch.Tensor,
    rank_weights: torch.Tensor,
    unweighted: torch.Tensor,
) -> None:
    """Add the gradients of the pairs of neighbours in one ranking; see the reference."""
    groups, n_rows = queries.groups, len(order)
    _neighbour_pairs_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        groups.offsets, groups.sizes, queries.rows, queries.ids, margins, targets, order,
        rank_weights, unweighted, groups.bias, len(rank_weights), n_rows, size_class(n_rows),
    )  # fmt: skip
