"""Triton code for sending training and evaluation rows through a round's trees."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import SIFTED_NODES
from tritonboost_kernels.common.hashing.kernel import is_sampled
from tritonboost_kernels.common.routing.kernel import (
    goes_left,
    sends_missing_left,
    split_column,
    split_feature,
)
from tritonboost_kernels.growth.sift.routes import encode_route, follow_routes, striding_grid
from tritonboost_kernels.records import (
    Bins,
    GrownTrees,
    RandomStream,
    RawTable,
    SiftedTable,
    WalkedTable,
)
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_CONFIGS = [config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=1024)]


@triton.jit
def _walk(table, grown, output, row, n_rows, capacity):
    """Each row's leaf. The cells are known leaves (int32), bins by column, or values by row."""
    cells_ptr, row_nodes_ptr, columns_ptr, n_features = table
    root, inside = output * capacity, row < n_rows
    if cells_ptr.dtype.element_ty == tl.int32:
        node = tl.load(cells_ptr + output * n_rows + row, inside, 0)
    else:
        lefts_ptr, splits_ptr = grown.left + root, grown.split + root
        if row_nodes_ptr is None:
            node, n_steps = tl.zeros_like(row), tl.load(grown.height + output)
        else:
            node, n_steps = (
                tl.load(row_nodes_ptr + output * n_rows + row, inside, 0).to(tl.int32),
                1,
            )
        for _ in range(n_steps):  # rows that reach a leaf early wait there
            left, split = tl.load(lefts_ptr + node), tl.load(splits_ptr + node)
            if cells_ptr.dtype.element_ty == tl.uint8:
                column = split_column(columns_ptr, output, n_features, split)
                cell = cells_ptr + row + column.to(tl.int64) * n_rows
                is_left = goes_left(tl.load(cell, inside & (left > 0), 0), split)
            else:
                cell = cells_ptr + row.to(tl.int64) * n_features + split_feature(split)
                value = tl.load(cell, inside & (left > 0), 0.0)
                is_left = value < tl.load(grown.threshold + root + node)
                is_left = tl.where(value == value, is_left, sends_missing_left(split))
            node = tl.where(left > 0, tl.where(is_left, left, left + 1), node)
    return node


@tuned(_CONFIGS, restore_value=["margins_ptr"], overlapped=True)
def _walk_kernel(
    cells_ptr, row_nodes_ptr, columns_ptr, n_features, grown, margins_ptr, rate, n_rows, capacity,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows in one output's tree.

    Bins are read by column, so rows in the same node read nearby bytes, and the tree stays cached.
    """
    await_inputs()
    output = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    margins_ptr += output * n_rows + row
    margin = tl.load(margins_ptr, row < n_rows)
    table = cells_ptr, row_nodes_ptr, columns_ptr, n_features
    leaf = _walk(table, grown, output, row, n_rows, capacity)
    value = tl.load(grown.weight + output * capacity + leaf) * rate
    tl.store(margins_ptr, margin + value, row < n_rows)


@triton.jit
def _step_block(table, node, first_row, inside):
    """Take the last step of the rows from `first_row` on, and add their leaves' values."""
    by_column_ptr, n_rows, routes, values, margins_ptr = table
    index = tl.arange(0, node.shape[0])
    margin = tl.load(margins_ptr + first_row + index, inside)
    is_left, fields = follow_routes(routes, node, by_column_ptr + first_row + index, n_rows, inside)
    value = tl.gather(values, (fields & 0xFFFF) - is_left.to(tl.int32), 0)
    tl.store(margins_ptr + first_row + index, margin + value, inside)


@tuned([config(4, BLOCK_ROWS=512, per_processor=12)], key=[], overlapped=True)
def _last_step_kernel(
    by_column_ptr, row_nodes_ptr, columns_ptr, n_features, grown, margins_ptr, rate, n_rows,
    capacity, per_processor, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """The programs of a sifted tree take blocks of rows in turn. Only one step is left to take.

    Such a tree is small enough for each program to hold its routes and its leaves' values.
    """
    await_inputs()
    output = tl.program_id(1).to(tl.int64)
    root, first_row = output * capacity, tl.program_id(0) * BLOCK_ROWS
    index = tl.arange(0, BLOCK_ROWS)
    row_nodes_ptr += output * n_rows + index
    ahead = tl.load(row_nodes_ptr + first_row, index < n_rows - first_row, 0)

    inner, each = tl.arange(0, SIFTED_NODES), tl.arange(0, 2 * SIFTED_NODES)
    left = tl.load(grown.left + root + inner, inner < capacity, 0)
    split = tl.load(grown.split + root + inner, inner < capacity, 0)
    values = tl.load(grown.weight + root + each, each < capacity, 0.0) * rate
    column = split_column(columns_ptr, output, n_features, split)
    routes = tl.where(left > 0, encode_route(column, split, 0, left + 1), inner)
    table = by_column_ptr, n_rows, routes, values, margins_ptr + output * n_rows

    while first_row <= n_rows - BLOCK_ROWS:
        node, next_row = ahead, first_row + tl.num_programs(0) * BLOCK_ROWS
        ahead = tl.load(row_nodes_ptr + next_row, index < n_rows - next_row, 0)
        _step_block(table, node, first_row, True)
        first_row = next_row
    if first_row < n_rows:
        _step_block(table, ahead, first_row, index < n_rows - first_row)


@tuned(_CONFIGS)
def _locate_rows_kernel(
    cells_ptr, row_nodes_ptr, columns_ptr, n_features, grown, key, round_ptr, units_ptr, first_row,
    share, leaves_ptr, n_rows, capacity, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows in one output's tree.

    It walks as `_walk_kernel` does. The subsample is hashed again, so no mask is kept or read.
    """
    output = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    table = cells_ptr, row_nodes_ptr, columns_ptr, n_features
    leaf = _walk(table, grown, output, row, n_rows, capacity)
    leaf = tl.where(
        is_sampled(key, round_ptr, units_ptr, first_row, share, row, row < n_rows), leaf, -1
    )
    tl.store(leaves_ptr + output * n_rows + row, leaf, row < n_rows)


def _open(table: WalkedTable) -> tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None, int]:
    """The cells, the nodes that rows start from, the trees' columns and the number of features."""
    if isinstance(table, SiftedTable):
        return table.bins.by_column, table.row_nodes, table.bins.columns, len(table.bins.n_cuts)
    if isinstance(table, Bins):
        return table.by_column, None, table.columns, len(table.n_cuts)
    cells = table.values if isinstance(table, RawTable) else table.leaves
    return cells, None, None, cells.shape[1]


def walk_trees(table: WalkedTable, grown: GrownTrees, rate: float, margins: torch.Tensor) -> None:
    """Add the round's trees to the rows' margins; see `reference.walk_trees`."""
    n_outputs, n_rows = margins.shape
    arguments = *_open(table), grown, margins, float(rate), n_rows, grown.left.shape[1]
    if isinstance(table, SiftedTable):
        _last_step_kernel[striding_grid(table.row_nodes)](*arguments)
        return
    _walk_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        *arguments, size_class(margins.numel())
    )


def locate_rows(
    table: WalkedTable, grown: GrownTrees, sampling: RandomStream, share: int, leaves: torch.Tensor
) -> None:
    """Find the leaf of each sampled row in the round's trees; see `reference.locate_rows`."""
    n_outputs, n_rows = leaves.shape
    _locate_rows_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        *_open(table), grown, *sampling, share, leaves, n_rows, grown.left.shape[1],
        size_class(leaves.numel()),
    )  # fmt: skip
