import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.records import Counts, Recipes
from tritonboost_kernels.common.elementary.kernel import divide
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK=512), config(4, BLOCK=128)]


@triton.jit
def statistic(recipes, index, count, hits):
    count, hits = count.to(tl.float32), hits.to(tl.float32)
    if tl.load(recipes.channel + index) < 0:
        level = (count.to(tl.int32, bitcast=True) >> 21) - (127 << 2) + 1
        value = tl.maximum(level, 0).to(tl.float32)
    else:
        share = divide(
            hits + tl.load(recipes.prior + index), count + tl.load(recipes.strength + index)
        )
        value = (share + tl.load(recipes.shift + index)) * tl.load(recipes.scale + index)
        value = tl.where(tl.load(recipes.is_whole + index) > 0, tl.floor(value), value)
    return value


@tuned(_CONFIGS)
def _bin_statistics_kernel(
    counts, times_ptr, rows_ptr, recipes, bins_ptr, row_stride, column_stride, n_kinds, n_recipes,
    n_rows, size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program per block of places."""
    place = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = place < n_rows
    number = tl.load(counts.numbers + place, inside, 0)
    start, stop = tl.load(counts.starts + number), tl.load(counts.starts + number + 1)
    own = tl.where(inside, place, 0)
    if n_kinds > 1:
        own = tl.load(counts.starts + n_rows + 1 + tl.load(counts.numbers + n_rows + own))
    bins_ptr += tl.load(rows_ptr + tl.load(times_ptr + place, inside, 0)).to(tl.int64) * row_stride
    for index in range(n_recipes):
        channel = tl.load(recipes.channel + index)
        hits_ptr = counts.hits + tl.maximum(channel, 0).to(tl.int64) * (n_rows + 1)
        hits, count = (
            tl.load(hits_ptr + own) - tl.load(hits_ptr + start),
            tl.where(channel < 0, stop, own) - start,
        )
        column = tl.load(recipes.column + index).to(tl.int64)
        tl.store(
            bins_ptr + column * column_stride,
            statistic(recipes, index, count, hits).to(tl.uint8),
            inside,
        )


@tuned(_CONFIGS)
def _tabulate_counts_kernel(
    counts, sorted_ptr, hashes_ptr, table_ptr, n_channels, n_hashes, n_rows, size_class,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """One program per block of distinct hashes."""
    number = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = number < n_hashes
    start, stop = (
        tl.load(counts.starts + number, inside, 0),
        tl.load(counts.starts + number + 1, inside, 0),
    )
    tl.store(hashes_ptr + number, tl.load(sorted_ptr + start), inside)
    tl.store(table_ptr + number, stop - start, inside)
    hits_ptr = counts.hits
    for _ in range(n_channels):
        table_ptr += n_hashes
        tl.store(table_ptr + number, tl.load(hits_ptr + stop) - tl.load(hits_ptr + start), inside)
        hits_ptr += n_rows + 1


def bin_statistics(
    counts: Counts, times: torch.Tensor, rows: torch.Tensor, recipes: Recipes, bins: torch.Tensor
) -> None:
    n_kinds, n_rows = counts.numbers.shape
    _bin_statistics_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK"]),)](
        counts, times, rows, recipes, bins, *bins.stride(), n_kinds, len(recipes.channel), n_rows,
        size_class(n_rows),
    )  # fmt: skip


def tabulate_counts(
    counts: Counts, sorted_hashes: torch.Tensor, hashes: torch.Tensor, table: torch.Tensor
) -> None:
    _tabulate_counts_kernel[lambda tile: (triton.cdiv(len(hashes), tile["BLOCK"]),)](
        counts, sorted_hashes, hashes, table, len(counts.hits), len(hashes), len(sorted_hashes),
        size_class(len(hashes)),
    )  # fmt: skip
