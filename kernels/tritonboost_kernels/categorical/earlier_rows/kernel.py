"""Triton code for the ordered counts of one column.

Codes from a short range are counted in tables. Others are sorted, as in a fit.
"""

import torch
import triton.language as tl

from tritonboost_kernels.categorical.code_tables.kernel import count_in_tables, fits_tables
from tritonboost_kernels.categorical.ordered_counts.kernel import count_in_order
from tritonboost_kernels.categorical.records import Counts, MeanTerms, Permutation
from tritonboost_kernels.common.elementary.kernel import power_of_two
from tritonboost_kernels.tuning import config, size_class, tuned

_CACHED_ROWS = 1 << 21  # their results take 24 MB
_MOST_RANGES = 8  # each reads the whole order again


@tuned([config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=1024)])
def _unsort_counts_kernel(
    order_ptr, prefix, bits, sums_ptr, counts_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of sorted places, and writes the results of one range of rows.

    The ranges take turns, so that the scattered writes meet in the cache.
    """
    place = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    row = tl.load(order_ptr + place, place < n_rows, -1, eviction_policy="evict_first").to(tl.int32)
    length = tl.cdiv(n_rows, tl.num_programs(1))
    is_due = (row >= tl.program_id(1) * length) & (row < (tl.program_id(1) + 1) * length)
    first = tl.load(prefix.starts + tl.load(prefix.numbers + place, is_due, 0), is_due, 0)
    total = tl.load(prefix.sums + place, is_due, 0) - tl.load(prefix.sums + first, is_due, 0)
    tl.store(sums_ptr + row, total.to(tl.float64) * power_of_two(-bits), is_due)
    tl.store(counts_ptr + row, place - first, is_due)


def count_earlier_rows(
    categories: torch.Tensor,
    codes: range | None,
    targets: torch.Tensor,
    bits: int,
    sums: torch.Tensor,
    counts: torch.Tensor,
) -> None:
    """Sum the targets of each row's earlier rows of its category; see the reference."""
    n_rows = len(categories)
    if codes is not None and fits_tables(len(codes), n_rows):
        count_in_tables(categories, codes, targets, bits, sums, counts)
        return
    if codes is not None and len(codes) <= 2**32:
        # A radix sort takes a pass for each byte, and the low bytes still tell the codes apart.
        categories = categories.to(torch.int16 if len(codes) <= 2**16 else torch.int32)
    in_order, order = categories.sort(stable=True)
    places = torch.arange(n_rows, dtype=torch.int32, device=order.device)
    prefix = Counts(
        places.new_empty(1, 2, n_rows), places.new_empty(1, 2, n_rows + 1),
        order.new_empty(1, 1, 1, n_rows + 1),
    )  # fmt: skip
    terms = MeanTerms(targets[None, None], sums.new_full((1, 1), 2.0**bits))
    # With the sorted order as the permutation, only the targets are read out of order.
    count_in_order(in_order[None], places[None], Permutation(order, places), terms, prefix)
    n_ranges = min(-(-n_rows // _CACHED_ROWS), _MOST_RANGES)
    _unsort_counts_kernel[lambda tile: (-(-n_rows // tile["BLOCK_ROWS"]), n_ranges)](
        order, prefix, bits, sums, counts, n_rows, size_class(n_rows)
    )
