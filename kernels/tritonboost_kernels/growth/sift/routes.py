"""Routes: splits packed into one word each, so that a row's step is a gather and one comparison.

The bins on either side of a split are a range, if the missing bin is taken to precede bin 0. From
the top, a route holds the split's column in 32 bits, minus the first bin of such a range in 8, its
number of bins in 8, and 16 bits that say where rows go.
"""

from collections.abc import Callable

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.common.processors import count_processors
from tritonboost_kernels.common.routing.kernel import sends_missing_left


@triton.jit
def encode_route(column, split, side, targets):
    """The route whose range is the bins that `split` sends to `side`: 0 for left, 1 for right."""
    boundary, missing_left = split & 255, sends_missing_left(split).to(tl.int32)
    first = tl.where(side == 0, missing_left * MISSING_BIN, boundary)
    count = tl.where(side == 0, boundary + missing_left, N_BINS - boundary - missing_left)
    return column.to(tl.int64) << 32 | (-first << 24 | count << 16 | targets).to(tl.uint32)


@triton.jit
def follow_routes(routes, node, rows_ptr, n_rows, inside):
    """Whether each row's bin is in the range of its node's route, and that route's lower half.

    `rows_ptr` points to the rows' cells in column 0 of `Bins.by_column`.
    """
    route = tl.gather(routes, node.to(tl.int32), 0)
    column = (route >> 32).to(tl.uint32).to(tl.int64) * n_rows.to(tl.uint32).to(tl.int64)
    bins, fields = tl.load(rows_ptr + column, inside).to(tl.uint32), route.to(tl.uint32)
    return (bins << 24) + fields < fields >> 16 << 24, fields.to(tl.int32)


def striding_grid(row_nodes: torch.Tensor) -> Callable[[dict[str, int]], tuple[int, int]]:
    """The grid of a kernel whose programs each load a tree's routes, and take blocks in turn."""
    n_trees, n_rows = row_nodes.shape

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        n_programs = max(count_processors(row_nodes.device) * tile["per_processor"] // n_trees, 1)
        return min(triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_programs), n_trees

    return grid
