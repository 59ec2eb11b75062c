"""Ordered counts without a sort, for codes from a short range.

The rows are cut into *chunks*, and each chunk has a table with a cell for each code. Three kernels
count within each chunk, sum the tables over the earlier chunks, and add the two.

Within a chunk a *tally* holds both results in one int64, with the count in the low bits. Chunks of
about the root of the number of rows are the longest for which that loses no bit of the sum.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import power_of_two
from tritonboost_kernels.common.fixed_point.kernel import to_integers
from tritonboost_kernels.tuning import config, size_class, tuned

_FEW_CODES = 1024  # so few that their tables are small even for few rows


@triton.jit
def _unpack(tally, chunk_bits):
    return tally >> (chunk_bits + 1), tally.to(tl.int32) & ((2 << chunk_bits) - 1)


@tuned([config(1, BLOCK_ROWS=32), config(1, BLOCK_ROWS=64)], reset_to_zero=["tables_ptr"])
def _tally_chunks_kernel(
    categories_ptr, least, targets_ptr, bits, tables_ptr, tallies_ptr, n_rows, n_codes, chunk_bits,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program walks through a chunk, and leaves its totals in its table.

    A row's tally is its cell's before the block, plus the block's earlier rows of its code, which
    it finds by comparing all pairs.
    """
    chunk, index = tl.program_id(0), tl.arange(0, BLOCK_ROWS)
    start, stop = chunk << chunk_bits, tl.minimum((chunk + 1) << chunk_bits, n_rows)
    tables_ptr += chunk.to(tl.int64) * n_codes
    next_category = tl.load(categories_ptr + start + index, start + index < stop, 0)
    next_target = tl.load(targets_ptr + start + index, start + index < stop, 0.0)
    for first in range(start, stop, BLOCK_ROWS):
        row = first + index
        inside = row < stop
        code = (next_category - least).to(tl.int32)
        step = (to_integers(next_target, power_of_two(bits)) << (chunk_bits + 1)) + 1
        tally = tl.load(tables_ptr + code, inside, 0, cache_modifier=".cg")  # where atomics land
        next_category = tl.load(categories_ptr + row + BLOCK_ROWS, row + BLOCK_ROWS < stop, 0)
        next_target = tl.load(targets_ptr + row + BLOCK_ROWS, row + BLOCK_ROWS < stop, 0.0)
        is_same, is_earlier = code[:, None] == code[None, :], index[:, None] < index[None, :]
        tally += tl.sum(tl.where(is_same & is_earlier, step[:, None], 0), 0)
        tl.store(tallies_ptr + row, tally, inside)
        tl.debug_barrier()  # every cell is read before any changes, and the reverse
        tl.atomic_add(tables_ptr + code, step, inside, sem="relaxed")
        tl.debug_barrier()


@tuned([config(8, BLOCK_CHUNKS=512, BLOCK_CODES=4), config(8, BLOCK_CHUNKS=256, BLOCK_CODES=4)])
def _sum_tables_kernel(
    tables_ptr, table_sums_ptr, table_counts_ptr, n_chunks, n_codes, chunk_bits, size_class,
    BLOCK_CHUNKS: tl.constexpr, BLOCK_CODES: tl.constexpr,
):  # fmt: skip
    """One program owns a few codes, and gives each chunk their totals in the earlier chunks."""
    code = tl.program_id(0) * BLOCK_CODES + tl.arange(0, BLOCK_CODES)[None, :]
    all_sums, all_counts = tl.zeros([1, BLOCK_CODES], tl.int64), tl.zeros_like(code)
    for first in range(0, n_chunks, BLOCK_CHUNKS):
        chunk = first + tl.arange(0, BLOCK_CHUNKS)[:, None]
        cell, inside = chunk.to(tl.int64) * n_codes + code, (chunk < n_chunks) & (code < n_codes)
        sums, counts = _unpack(tl.load(tables_ptr + cell, inside, 0), chunk_bits)
        tl.store(table_sums_ptr + cell, all_sums + tl.cumsum(sums, 0) - sums, inside)
        tl.store(table_counts_ptr + cell, all_counts + tl.cumsum(counts, 0) - counts, inside)
        all_sums += tl.sum(sums, 0, keep_dims=True)
        all_counts += tl.sum(counts, 0, keep_dims=True)


@tuned([config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=1024)])
def _add_tables_kernel(
    categories_ptr, least, tallies_ptr, table_sums_ptr, table_counts_ptr, bits, sums_ptr,
    counts_ptr, n_rows, n_codes, chunk_bits, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, and adds the earlier chunks to their tallies."""
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    code = (tl.load(categories_ptr + row, inside, 0) - least).to(tl.int32)
    cell = (row >> chunk_bits).to(tl.int64) * n_codes + code
    sums, counts = _unpack(tl.load(tallies_ptr + row, inside, 0), chunk_bits)
    sums += tl.load(table_sums_ptr + cell, inside, 0)
    counts += tl.load(table_counts_ptr + cell, inside, 0)
    tl.store(sums_ptr + row, sums.to(tl.float64) * power_of_two(-bits), inside)
    tl.store(counts_ptr + row, counts, inside)


def fits_tables(n_codes: int, n_rows: int) -> bool:
    """Whether the codes are few, or the tables have at most about two cells for each row."""
    return n_codes <= max(2 << _count_chunk_bits(n_rows), _FEW_CODES)


def count_in_tables(
    categories: torch.Tensor,
    codes: range,
    targets: torch.Tensor,
    bits: int,
    sums: torch.Tensor,
    counts: torch.Tensor,
) -> None:
    """`count_earlier_rows`, for codes that pass `fits_tables`."""
    n_rows, n_codes = len(categories), len(codes)
    n_chunks = -(-n_rows >> (chunk_bits := _count_chunk_bits(n_rows)))
    tables = sums.new_zeros((n_chunks, n_codes), dtype=torch.int64)
    tallies, sizes = tables.new_empty(n_rows), (n_codes, chunk_bits, size_class(n_rows))
    _tally_chunks_kernel[(n_chunks,)](
        categories, codes.start, targets, bits, tables, tallies, n_rows, *sizes
    )
    earlier = torch.empty_like(tables), counts.new_empty(tables.shape)
    _sum_tables_kernel[lambda tile: (-(-n_codes // tile["BLOCK_CODES"]),)](
        tables, *earlier, n_chunks, *sizes
    )
    _add_tables_kernel[lambda tile: (-(-n_rows // tile["BLOCK_ROWS"]),)](
        categories, codes.start, tallies, *earlier, bits, sums, counts, n_rows, *sizes
    )


def _count_chunk_bits(n_rows: int) -> int:
    return n_rows.bit_length() // 2
