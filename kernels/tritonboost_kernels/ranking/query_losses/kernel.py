"""Triton code for CatBoost's QueryRMSE and QuerySoftMax: how warps share out the queries.

A query that fits one of the tiles of `tiles.py` is read once. A longer one is read twice, a piece
at a time: for the pieces' sums, which are then joined, and for the results.
"""

from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.faults.kernel import flag
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.query_losses.tiles import (
    check_tile,
    find_peak,
    finish_tile,
    highest,
    join_sums,
    load_tile,
    sum_tile,
)
from tritonboost_kernels.ranking.spans import MOST_ROWS_ALONE, PIECE_ROWS, even_run_length
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_PIECE_ROWS = tl.constexpr(PIECE_ROWS)
_MOST_PIECES = tl.constexpr(MOST_ROWS_ALONE // PIECE_ROWS)
_SHORT_WIDTHS = tl.constexpr((1, 8, 32))  # of the tiles that hold several queries
_SHORT_CELLS = tl.constexpr(128)  # of each such tile
_CROWDED_RUN = tl.constexpr(8)  # with fewer queries, a run has too few short ones to look for them
_JOINED = tl.constexpr(128)  # pieces at a time
_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)  # where a `tl.condition` is always true
_TUNING: dict[str, Any] = {"overlapped": True, "restore_value": ["summary_ptr"]}


@triton.jit
def _load_queries(table, results, bounds_ptr, query, inside):
    """Each query's first position, size and total. Bounds out of order give a size of 0."""
    _rows_ptr, _margins_ptr, _targets_ptr, _weights_ptr, _beta, fault_ptr = table
    totals_ptr, _padding, _derivatives_ptr, _summary_ptr, n_rows = results
    first, stop = tl.load(bounds_ptr + query, inside, 0), tl.load(bounds_ptr + query + 1, inside, 0)
    if fault_ptr is not None:
        is_valid = (first >= 0) & (first <= stop) & (stop <= n_rows)
        flag(fault_ptr, ~is_valid)
        stop = tl.where(is_valid, stop, first)
    size = (stop - first).to(tl.int32)
    if totals_ptr is None:
        total = tl.maximum(size, 1).to(tl.float32)
    else:
        total = tl.load(totals_ptr + query, inside, 1.0)
    return first.to(tl.int32), size, total


@triton.jit
def _take_tile(
    table, results, queries, maxima, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr,
    N_STRIPS: tl.constexpr = 1, N_USED: tl.constexpr = 1,
):  # fmt: skip
    first, size, total = queries
    tile = load_tile(table, first, size, SOFTMAX, WIDTH, N_STRIPS)
    check_tile(table, tile, SOFTMAX)
    peak = find_peak(tile, SOFTMAX)
    integer, odds = sum_tile(tile, size, peak, SOFTMAX, N_USED)
    summed = total, peak, integer, odds
    return finish_tile(table, results, tile, size, summed, maxima, SOFTMAX, N_USED)


@triton.jit
def _take_short_queries(table, results, bounds_ptr, query, stop, maxima, SOFTMAX: tl.constexpr):
    """Fill the tile that holds the most of the next queries, unless that is just one.

    Returns how many it took.
    """
    index = tl.arange(0, _SHORT_CELLS)
    sizes = _load_queries(table, results, bounds_ptr, query + index, index < stop - query)[1]
    count, width = 1, 0
    for kind in tl.static_range(len(_SHORT_WIDTHS.value)):
        room = tl.minimum(stop - query, _SHORT_CELLS // _SHORT_WIDTHS[kind])
        held = tl.minimum(tl.min(tl.where(sizes > _SHORT_WIDTHS[kind], index, room)), room)
        count, width = tl.maximum(count, held), tl.where(held > count, _SHORT_WIDTHS[kind], width)
    for kind in tl.static_range(len(_SHORT_WIDTHS.value)):
        if width == _SHORT_WIDTHS[kind]:
            place = tl.arange(0, _SHORT_CELLS // _SHORT_WIDTHS[kind])[:, None]
            queries = _load_queries(table, results, bounds_ptr, query + place, place < count)
            maxima = _take_tile(table, results, queries, maxima, SOFTMAX, _SHORT_WIDTHS[kind])
    return tl.where(width > 0, count, 0), maxima


@triton.jit
def _sum_piece(table, first, length, SOFTMAX: tl.constexpr):
    tile = load_tile(table, first, length, SOFTMAX, _PIECE_ROWS)
    check_tile(table, tile, SOFTMAX)
    peak = find_peak(tile, SOFTMAX)
    return peak, sum_tile(tile, length, peak, SOFTMAX)[0]


@triton.jit
def _take_pieces(table, results, query, maxima, SOFTMAX: tl.constexpr):
    """Take a query that no tile holds, alone: sum its pieces, join them, and read it again."""
    first, size, total = query
    starts = tl.arange(0, _MOST_PIECES)[None, :] * _PIECE_ROWS
    peaks, sums = tl.zeros(starts.shape, tl.float32), tl.zeros(starts.shape, tl.int64)
    for start in range(0, size, _PIECE_ROWS):
        own_peak, own_sum = _sum_piece(table, first + start, size - start, SOFTMAX)
        peaks = tl.where(starts == start, own_peak, peaks)
        sums = tl.where(starts == start, own_sum, sums)
    peak = highest(tl.where(starts < size, peaks, -INFINITY))
    integer = join_sums(sums, peaks, peak, SOFTMAX)
    for start in range(0, size, _PIECE_ROWS // 2):
        tile = load_tile(table, first + start, size - start, SOFTMAX, _PIECE_ROWS // 2)
        summed = total, peak, integer, sum_tile(tile, size, peak, SOFTMAX)[1]
        maxima = finish_tile(table, results, tile, size, summed, maxima, SOFTMAX)
    return maxima


@triton.jit
def _take_query(table, results, query, maxima, SOFTMAX: tl.constexpr):
    """Take one query in a narrow or a wide tile, or else a piece at a time.

    More widths would pad less, but were slower, since each has code of its own.
    """
    size = query[1]
    if size > _PIECE_ROWS:
        maxima = _take_pieces(table, results, query, maxima, SOFTMAX)
    elif size <= 128:
        maxima = _take_tile(table, results, query, maxima, SOFTMAX, 64, N_STRIPS=2)
    else:
        maxima = _take_tile(table, results, query, maxima, SOFTMAX, 128, N_STRIPS=4, N_USED=2)
    return maxima


@triton.jit
def _raise_maxima(maxima_ptr, maxima):
    """Few programs exceed what is known, and thousands of atomics on one address would queue."""
    index = tl.arange(0, 2)
    own = tl.where(index == 0, maxima[0], maxima[1])
    tl.atomic_max(maxima_ptr + index, own, own > tl.load(maxima_ptr + index), sem="relaxed")


@tuned([config(1)], key=[], overlapped=True)
def _clear_maxima_kernel(maxima_ptr):
    """One program. Unlike torch's fill, it lets the launches on both sides overlap."""
    await_inputs()
    tl.store(maxima_ptr + tl.arange(0, 2), 0)


def _queries_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, fault_ptr, totals_ptr, padding,
    derivatives_ptr, summary_ptr, n_rows, bounds_ptr, pieces, peaks_ptr, sums_ptr,
    SOFTMAX: tl.constexpr, runs_ptr, n_runs, run_length, n_queries, most_rows,
):  # fmt: skip
    """One program, a single warp, owns a run of queries, or sums one piece of a long query.

    The pieces come last, so that the next kernel finds them cached. With `derivatives_ptr` the
    summary is their maxima, and without it the loss's exact sum. With `fault_ptr` there is none.
    """
    await_inputs()
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, fault_ptr
    results = totals_ptr, padding, derivatives_ptr, summary_ptr, n_rows
    run = tl.program_id(0)
    if run < n_runs:
        query = run * run_length
        stop = query + tl.minimum(run_length, n_queries - query)
        if runs_ptr is not None and run_length == 0:
            query, stop = tl.load(runs_ptr + 2 * run), tl.load(runs_ptr + 2 * run + 1)
        if fault_ptr is not None and run == 0:
            start, end = tl.load(bounds_ptr), tl.load(bounds_ptr + n_queries)
            tl.store(fault_ptr, 1, (start != 0) | (end != n_rows))
        maxima = tl.zeros([], tl.int32), tl.zeros([], tl.int32)
        is_crowded = stop - query >= _CROWDED_RUN
        # Hoisting each tile's constants out of the loop would spill registers.
        while query < stop if _INTERPRETED else tl.condition(query < stop, disable_licm=True):
            count = 0
            if is_crowded:
                count, maxima = _take_short_queries(
                    table, results, bounds_ptr, query, stop, maxima, SOFTMAX
                )
            if count == 0:
                own = _load_queries(table, results, bounds_ptr, query, True)
                if own[1] <= most_rows:
                    maxima = _take_query(table, results, own, maxima, SOFTMAX)
                elif fault_ptr is not None:
                    tl.store(fault_ptr, 1)
            query += tl.maximum(count, 1)
        if derivatives_ptr is not None and fault_ptr is None:
            _raise_maxima(summary_ptr, maxima)
    elif pieces is not None:
        piece = run - n_runs
        first, length = tl.load(pieces.first + piece), tl.load(pieces.length + piece)
        peak, integer = _sum_piece(table, first, length, SOFTMAX)
        tl.store(peaks_ptr + piece + tl.zeros([1, 1], tl.int32), peak)
        tl.store(sums_ptr + piece + tl.zeros([1, 1], tl.int32), integer)


# Warps mostly wait for memory, so the fewer registers each has, the more of them hide that. Only
# the common case fits so few. Each kernel has one config, since it takes seconds to compile.
_lean_queries_kernel = tuned([config(1, maxnreg=72)], key=[], **_TUNING)(_queries_kernel)
_any_queries_kernel = tuned([config(1)], key=[], **_TUNING)(_queries_kernel)


@tuned([config(2, maxnreg=128), config(4, maxnreg=128)], key=["size_class", "SOFTMAX"], **_TUNING)
def _pieces_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, fault_ptr, totals_ptr, padding,
    derivatives_ptr, summary_ptr, n_rows, bounds_ptr, pieces, peaks_ptr, sums_ptr,
    SOFTMAX: tl.constexpr, size_class,
):  # fmt: skip
    """One program finishes one piece of a long query.

    Each joins the pieces' few sums for itself, so a long query is spread over many programs and
    none waits for another.
    """
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, fault_ptr
    results = totals_ptr, padding, derivatives_ptr, summary_ptr, n_rows
    piece = tl.program_id(0)
    position, length = tl.load(pieces.first + piece), tl.load(pieces.length + piece)
    tile = load_tile(table, position, length, SOFTMAX, _PIECE_ROWS)
    query = tl.load(pieces.group + piece)
    first, size, total = _load_queries(table, results, bounds_ptr, query, True)
    await_inputs()  # only now, since the kernel before has itself waited for all that was loaded

    index = tl.arange(0, _JOINED)[None, :]
    others = piece - (position - first) // _PIECE_ROWS + index
    n_pieces = tl.cdiv(size, _PIECE_ROWS)
    peaks = tl.full(index.shape, -INFINITY, tl.float32)
    for start in range(0, n_pieces, _JOINED):
        more = tl.load(peaks_ptr + others + start, start + index < n_pieces, -INFINITY)
        peaks = tl.where((more > peaks) | (more != more), more, peaks)
    peak, integer = highest(peaks), tl.zeros([1, 1], tl.int64)
    for start in range(0, n_pieces, _JOINED):
        sums = tl.load(sums_ptr + others + start, start + index < n_pieces, 0)
        more = tl.load(peaks_ptr + others + start, start + index < n_pieces, 0.0)
        integer += join_sums(sums, more, peak, SOFTMAX)

    summed = total, peak, integer, sum_tile(tile, length, peak, SOFTMAX)[1]
    maxima = tl.zeros([], tl.int32), tl.zeros([], tl.int32)
    maxima = finish_tile(table, results, tile, length, summed, maxima, SOFTMAX)
    if derivatives_ptr is not None:
        _raise_maxima(summary_ptr, maxima)


def _launch(
    loss: QueryLoss,
    rows: torch.Tensor | None,
    margins: torch.Tensor,
    derivatives: torch.Tensor | None,
    summary: torch.Tensor,
    fault: torch.Tensor | None = None,
) -> None:
    (bounds, runs, pieces, most_rows), n_rows = loss.tiling, loss.targets.shape[0]
    n_queries, n_pieces, peaks, sums = bounds.shape[0] - 1, 0, None, None
    if pieces is not None:
        n_pieces = len(pieces.first)
        peaks, sums = margins.new_empty(n_pieces), margins.new_empty(n_pieces, dtype=torch.int64)
    if runs is not None and len(runs):
        run_length, n_runs = 0, len(runs)
    else:
        run_length = even_run_length(n_queries, n_rows - n_pieces * PIECE_ROWS)
        n_runs = -(-n_queries // run_length)
    arguments = (
        rows, margins, loss.targets, loss.weights, float(loss.beta), fault, loss.totals,
        float(loss.padding), derivatives, summary, n_rows, bounds, pieces, peaks, sums,
        loss.name == "query_softmax",
    )  # fmt: skip
    is_lean = rows is None and loss.weights is None and derivatives is not None
    kernel = _lean_queries_kernel if is_lean else _any_queries_kernel
    kernel[(n_runs + n_pieces,)](*arguments, runs, n_runs, run_length, n_queries, most_rows)
    if n_pieces:
        _pieces_kernel[(n_pieces,)](*arguments, size_class(n_pieces))


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    """Compute a query loss's gradients and hessians, and their maxima; see the reference."""
    _clear_maxima_kernel[(1,)](maxima)
    _launch(loss, queries.rows, margins, derivatives, maxima)


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: torch.Tensor, buckets: torch.Tensor
) -> None:
    """Add each row's weighted query loss to an exact sum; see `reference.sum_query_loss`."""
    _launch(loss, queries.rows, margins, None, buckets)


def derive_unchecked(
    loss: QueryLoss, margins: torch.Tensor, derivatives: torch.Tensor, fault: torch.Tensor
) -> None:
    """`derive_query_loss` in one launch, for rows in order that nobody has checked or tiled.

    The tiling needs only its bounds, and `loss.totals` may be None for the queries' sizes. `fault`,
    int32 (1,), is set to 1 if the result is not to be used: because a margin, target, weight or
    bound is invalid, or because a query has more than the tiling's `most_rows`.
    """
    _launch(loss, None, margins, derivatives, fault, fault)
