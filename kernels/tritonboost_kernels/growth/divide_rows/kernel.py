"""Triton code for dividing plain lists of rows between children."""

import torch
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN
from tritonboost_kernels.common.faults.kernel import check_offsets, flag, load_offset
from tritonboost_kernels.common.routing.kernel import encode_split, goes_left
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.growth.partition.kernel import claim_places
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_ROWS=1024), config(4, BLOCK_ROWS=512)], reset_to_zero=["child_offsets_ptr"])
def _divide_rows_kernel(
    bins_ptr, feature_ptr, boundary_ptr, missing_left_ptr, rows_ptr, offsets_ptr, child_rows_ptr,
    child_offsets_ptr, fault_ptr, row_stride, feature_stride, n_rows, n_features, n_listed, n_nodes,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one node's rows, as in `growth.partition`.

    The offset between a node's children counts their rows, until the last block to claim its
    places overwrites it. A node without rows has one block too.
    """
    block = tl.program_id(0)
    node = find_segment(offsets_ptr, n_nodes, (block + 1).to(tl.int64) * BLOCK_ROWS - 1, BLOCK_ROWS)
    start = load_offset(offsets_ptr + node, n_listed)
    stop = tl.maximum(load_offset(offsets_ptr + node + 1, n_listed), start)
    feature, boundary = tl.load(feature_ptr + node), tl.load(boundary_ptr + node)
    is_split = (feature >= 0) & (feature < n_features) & (boundary >= 0) & (boundary <= MISSING_BIN)
    tl.store(fault_ptr, 1, ~is_split)
    missing_left = 0
    if missing_left_ptr is not None:
        missing_left = (tl.load(missing_left_ptr + node) != 0).to(tl.int32)
    block -= start // BLOCK_ROWS + node

    if (block == 0) | ((block > 0) & (block < tl.cdiv(stop - start, BLOCK_ROWS))):
        first, index = start + block * BLOCK_ROWS, tl.arange(0, BLOCK_ROWS)
        count = tl.minimum(stop - first, BLOCK_ROWS)
        is_read = index < count
        if rows_ptr is None:
            row = first + index
        else:
            given = tl.load(rows_ptr + first + index, is_read, 0)
            is_wrong = is_read & ((given < 0) | (given >= n_rows))
            flag(fault_ptr, is_wrong)
            row, is_read = given.to(tl.int32), is_read & ~is_wrong
        column_ptr = bins_ptr + feature.to(tl.int64) * feature_stride
        bins = tl.load(column_ptr + row.to(tl.int64) * row_stride, is_read & is_split, 0)
        is_left = goes_left(bins, encode_split(0, missing_left, boundary.to(tl.int32))) & is_read

        middle_ptr = child_offsets_ptr + 2 * node + 1
        place, n_left, n_right = claim_places(middle_ptr, is_left, count, stop - start)
        tl.store(child_rows_ptr + start + place, row, index < count)
        is_last = n_left + n_right == stop - start
        tl.store(middle_ptr, start + n_left, is_last)
        tl.store(middle_ptr + 1, stop, is_last)
    check_offsets(offsets_ptr, n_nodes, n_listed, fault_ptr)


def divide_rows(
    bins: torch.Tensor,
    feature: torch.Tensor,
    boundary: torch.Tensor,
    missing_left: torch.Tensor | None,
    rows: torch.Tensor | None,
    offsets: torch.Tensor,
    child_rows: torch.Tensor,
    child_offsets: torch.Tensor,
    fault: torch.Tensor,
) -> None:
    """Divide each node's rows between its two children; see the reference."""
    n_listed, n_nodes = child_rows.shape[0], feature.shape[0]
    _divide_rows_kernel[lambda tile: (n_listed // tile["BLOCK_ROWS"] + n_nodes,)](
        bins, feature, boundary, missing_left, rows, offsets, child_rows, child_offsets, fault,
        *bins.stride(), *bins.shape, n_listed, n_nodes, size_class(n_listed),
    )  # fmt: skip
