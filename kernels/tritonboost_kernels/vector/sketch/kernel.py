"""Triton code for the directions of a sketch, and for the gradients along them."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.records import GrownTrees, RandomStream
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned
from tritonboost_kernels.vector.sketch import reference

_BITS = tl.constexpr(reference.BITS)


@triton.jit
def _magnitude(value):
    """The bits of a float32's absolute value, which sort as it does."""
    return value.to(tl.int32, bitcast=True) & 0x7FFFFFFF


@triton.jit
def _draw_signs(key, round_ptr, column, index):
    column_key = random_bits(random_bits(key, tl.load(round_ptr)), column)
    return tl.where(random_bits(column_key, index) >> 31 == 1, -1, 1).to(tl.int64)


@triton.jit
def _load_leaves(grown, weights_ptr, rate, node, n_nodes):
    """One output's weights times the roots of the covers, and 0 where a node is no leaf."""
    is_leaf = (tl.load(grown.left + node, node < n_nodes, 1) == 0) & (n_nodes > 1)
    size = tl.sqrt_rn(tl.maximum(tl.load(grown.cover + node, is_leaf, 0.0).to(tl.float32), 0.0))
    return tl.load(weights_ptr + node, is_leaf, 0.0) * rate * size


@tuned([config(4, BLOCK=512), config(1, BLOCK=128)], overlapped=True)
def _mix_leaves_kernel(
    grown, rate, key, round_ptr, mixed_ptr, capacity, size_class, BLOCK: tl.constexpr
):
    """One program owns one output of one direction. It is tiny, and bound by its launch."""
    await_inputs()
    output, column = tl.program_id(0).to(tl.int64), tl.program_id(1)
    n_nodes, weights_ptr = tl.load(grown.n_nodes), grown.weight + output * capacity
    largest, total = tl.zeros([BLOCK], tl.int32), tl.zeros([BLOCK], tl.int64)
    for first in range(0, n_nodes, BLOCK):
        value = _load_leaves(grown, weights_ptr, rate, first + tl.arange(0, BLOCK), n_nodes)
        largest = tl.maximum(largest, _magnitude(value))
    scale = scale_for(tl.max(largest), _BITS)
    for first in range(0, n_nodes, BLOCK):
        node = first + tl.arange(0, BLOCK)
        value = to_integers(_load_leaves(grown, weights_ptr, rate, node, n_nodes), scale)
        total += value * _draw_signs(key, round_ptr, column, node)
    mixed = (tl.sum(total).to(tl.float64) / scale).to(tl.float32)
    tl.store(mixed_ptr + column.to(tl.int64) * tl.num_programs(0) + output, mixed)


@tuned(
    [config(1, BLOCK=128), config(4, BLOCK=512)], restore_value=["directions_ptr"], overlapped=True
)
def _normalise_directions_kernel(
    key, round_ptr, directions_ptr, n_outputs, size_class, BLOCK: tl.constexpr
):
    """One program gives one direction the length 1, in place. It is bound by its launch."""
    await_inputs()
    column = tl.program_id(0)
    directions_ptr += column.to(tl.int64) * n_outputs
    largest, squares = tl.zeros([BLOCK], tl.int32), tl.zeros([BLOCK], tl.int64)
    for first in range(0, n_outputs, BLOCK):
        output = first + tl.arange(0, BLOCK)
        value = tl.load(directions_ptr + output, output < n_outputs, 0.0)
        largest = tl.maximum(largest, _magnitude(value))
    scale = scale_for(tl.max(largest), _BITS)
    for first in range(0, n_outputs, BLOCK):
        output = first + tl.arange(0, BLOCK)
        integer = to_integers(tl.load(directions_ptr + output, output < n_outputs, 0.0), scale)
        squares += integer * integer
    is_empty = tl.sum(squares) == 0
    length = tl.sqrt(tl.where(is_empty, n_outputs, tl.sum(squares)).to(tl.float64))
    for first in range(0, n_outputs, BLOCK):
        output = first + tl.arange(0, BLOCK)
        integer = to_integers(tl.load(directions_ptr + output, output < n_outputs, 0.0), scale)
        integer = tl.where(is_empty, _draw_signs(key, round_ptr, column, output), integer)
        share = (integer.to(tl.float64) / length).to(tl.float32)
        tl.store(directions_ptr + output, share, output < n_outputs)


@tuned(
    [config(4, BLOCK_ROWS=512, COLUMNS=4), config(4, BLOCK_ROWS=256, COLUMNS=8)],
    key=["size_class", "column_class"],
    overlapped=True,
)
def _sketch_gradients_kernel(
    derivatives_ptr, directions_ptr, sketch_ptr, maxima_ptr, n_rows, n_outputs, n_columns,
    size_class, column_class, BLOCK_ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, in the gradients or the hessians of a few columns.

    It streams through the outputs once, with the sums in registers.
    """
    await_inputs()
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[None, :]
    column, part = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS), tl.program_id(2)
    n_rows, exists = n_rows.to(tl.int64), column < n_columns
    shares_ptr = directions_ptr + column.to(tl.int64) * n_outputs
    total = tl.zeros([COLUMNS, BLOCK_ROWS], tl.float32)
    for output in tl.range(n_outputs, loop_unroll_factor=2):
        share = tl.load((shares_ptr + output)[:, None], exists[:, None], 0.0)
        value = tl.load(derivatives_ptr + (2 * output + part) * n_rows + row, row < n_rows, 0.0)
        total += tl.where(part == 0, share, share * share) * value
    cell = 2 * column + part
    tl.store(sketch_ptr + cell[:, None] * n_rows + row, total, exists[:, None] & (row < n_rows))
    tl.atomic_max(maxima_ptr + cell, tl.max(_magnitude(total), 1), exists, sem="relaxed")


@tuned([config(1, BLOCK=32), config(1, BLOCK=128)], overlapped=True)
def _share_maxima_kernel(maxima_ptr, shared_ptr, n_columns, size_class, BLOCK: tl.constexpr):
    """One program owns the gradients' maxima, and one the hessians'. It is bound by its launch."""
    await_inputs()
    part, largest = tl.program_id(0), tl.zeros([BLOCK], tl.int32)
    for first in range(0, n_columns, BLOCK):
        column = first + tl.arange(0, BLOCK)
        own = tl.load(maxima_ptr + 2 * column + part, column < n_columns, 0)
        largest = tl.maximum(largest, own)
    for first in range(0, n_columns, BLOCK):
        column = first + tl.arange(0, BLOCK)
        tl.store(shared_ptr + 2 * column + part, tl.max(largest), column < n_columns)


def choose_directions(
    grown: GrownTrees, rate: float, stream: RandomStream, directions: torch.Tensor
) -> None:
    """Choose the next round's directions from this round's tree; see the reference."""
    (n_columns, n_outputs), capacity = directions.shape, grown.weight.shape[1]
    draws = stream.key, stream.round_number
    _mix_leaves_kernel[(n_outputs, n_columns)](
        grown, float(rate), *draws, directions, capacity, size_class(capacity)
    )
    _normalise_directions_kernel[(n_columns,)](*draws, directions, n_outputs, size_class(n_outputs))


def sketch_gradients(
    derivatives: torch.Tensor, directions: torch.Tensor, sketch: torch.Tensor, maxima: torch.Tensor
) -> None:
    """Compute each row's gradient and hessian along each direction; see the reference."""
    (n_columns, n_outputs), n_rows = directions.shape, derivatives.shape[2]

    def grid(tile: dict[str, int]) -> tuple[int, int, int]:
        return triton.cdiv(n_rows, tile["BLOCK_ROWS"]), triton.cdiv(n_columns, tile["COLUMNS"]), 2

    maxima.zero_()
    _sketch_gradients_kernel[grid](
        derivatives, directions, sketch, maxima, n_rows, n_outputs, n_columns, size_class(n_rows),
        int(n_columns > 4),
    )  # fmt: skip


def share_maxima(maxima: torch.Tensor, shared: torch.Tensor) -> None:
    """Give every column the largest of all columns' maxima; see the reference."""
    _share_maxima_kernel[(2,)](maxima, shared, len(maxima), size_class(len(maxima)))
