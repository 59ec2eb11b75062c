"""Triton code for leaves that hold a weight for each output."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.common.gain.kernel import clip, newton_step
from tritonboost_kernels.records import GrownTrees, NodeLimits, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned(
    [config(4, BLOCK_ROWS=64, BLOCK_CELLS=32), config(4, BLOCK_ROWS=256, BLOCK_CELLS=8)],
    key=["size_class", "cell_class"],
    reset_to_zero=["sums_ptr"],
)
def _sum_leaf_vectors_kernel(
    derivatives_ptr, maxima_ptr, leaves_ptr, sums_ptr, bits, n_rows, n_cells, n_copies, capacity,
    size_class, cell_class, BLOCK_ROWS: tl.constexpr, BLOCK_CELLS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows and a block of *cells*: the outputs' gradients and hessians.

    The tile is read along its rows and added along its cells, which lie together in a leaf. So each
    of a warp's atomics fills whole sectors of the cache, four sums to a request.
    """
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[:, None]
    cell = tl.program_id(1) * BLOCK_CELLS + tl.arange(0, BLOCK_CELLS)[None, :]
    leaf = tl.load(leaves_ptr + row, row < n_rows, -1)
    scale = scale_for(tl.load(maxima_ptr + cell, cell < n_cells, 0), bits)
    inside = (row < n_rows) & (cell < n_cells)
    value = tl.load(derivatives_ptr + cell.to(tl.int64) * n_rows + row, inside, 0.0)
    place = ((row % n_copies).to(tl.int64) * capacity + leaf) * n_cells + cell
    is_added = (leaf >= 0) & (cell < n_cells)
    tl.atomic_add(sums_ptr + place, to_integers(value, scale), is_added, sem="relaxed")


@triton.jit
def _load_sum(sums, cell, inside):
    """One cell's sum for a block of nodes, over all copies and in real units, and its scale."""
    first_ptr, maxima_ptr, bits, n_copies, n_cells, capacity = sums
    total = tl.load(first_ptr + cell, inside, 0)
    for copy in range(1, n_copies):
        total += tl.load(first_ptr + tl.cast(copy, tl.int64) * capacity * n_cells + cell, inside, 0)
    scale = scale_for(tl.load(maxima_ptr + cell), bits)
    return total.to(tl.float64) / scale, scale


@tuned([config(1, BLOCK_NODES=32), config(4, BLOCK_NODES=128)], overlapped=True)
def _weigh_leaf_vectors_kernel(
    sums_ptr, maxima_ptr, settings, sketched, grown, bounds_ptr, bits, n_copies, capacity,
    size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of nodes for one output. It is tiny, and bound by its launch."""
    await_inputs()
    output, n_outputs = tl.program_id(1).to(tl.int64), tl.num_programs(1)
    index = tl.program_id(0).to(tl.int64) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    n_nodes = tl.load(sketched.n_nodes)
    inside, node = index < n_nodes, output * capacity + index
    tl.store(grown.n_nodes + output, n_nodes)
    tl.store(grown.height + output, tl.load(sketched.height))
    tl.store(grown.left + node, tl.load(sketched.left + index, inside), inside)
    tl.store(grown.split + node, tl.load(sketched.split + index, inside), inside)
    tl.store(grown.gain + node, tl.load(sketched.gain + index, inside), inside)

    sums = sums_ptr + 2 * index * n_outputs, maxima_ptr, bits, n_copies, 2 * n_outputs, capacity
    gradient, gradient_scale = _load_sum(sums, 2 * output, inside)
    hessian, hessian_scale = _load_sum(sums, 2 * output + 1, inside)
    reg_lambda = tl.load(settings.reg_lambda + output)
    step = newton_step(gradient, hessian, reg_lambda, tl.load(settings.reg_alpha + output))
    most = tl.load(settings.max_delta_step + output)
    weight = tl.where(hessian > 0, clip(step, -most, most), 0.0)
    weight += 0 * (gradient_scale + hessian_scale)
    tl.store(grown.weight + node, weight.to(tl.float32), inside)
    tl.store(bounds_ptr + 2 * node, -most, inside)
    tl.store(bounds_ptr + 2 * node + 1, most, inside)
    if output == 0:
        cover = tl.zeros([BLOCK_NODES], tl.float64)
        for each in range(n_outputs):
            cover += _load_sum(sums, 2 * each + 1, inside)[0]
        tl.store(grown.cover + index, cover, inside)


@tuned(
    [config(4, BLOCK_ROWS=512, OUTPUTS=4), config(4, BLOCK_ROWS=1024, OUTPUTS=1)],
    restore_value=["margins_ptr"],
    overlapped=True,
)
def _add_leaf_vectors_kernel(
    leaves_ptr, weights_ptr, margins_ptr, rate, n_rows, n_outputs, capacity, size_class,
    BLOCK_ROWS: tl.constexpr, OUTPUTS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows of a few outputs. It streams through the margins once."""
    await_inputs()
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[None, :]
    output = tl.program_id(1).to(tl.int64) * OUTPUTS + tl.arange(0, OUTPUTS)[:, None]
    inside = (row < n_rows) & (output < n_outputs)
    leaf = tl.load(leaves_ptr + row, row < n_rows, 0)
    margins_ptr += output * n_rows + row
    margin = tl.load(margins_ptr, inside)
    value = tl.load(weights_ptr + output * capacity + leaf, inside) * rate
    tl.store(margins_ptr, margin + value, inside)


def sum_leaf_vectors(
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
    bits: int,
    leaves: torch.Tensor,
    sums: torch.Tensor,
) -> None:
    """Sum every output's gradients and hessians by the leaves of one tree; see the reference."""
    (n_copies, capacity, n_outputs, _), n_rows = sums.shape, len(leaves)
    n_cells = 2 * n_outputs

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(n_rows, tile["BLOCK_ROWS"]), triton.cdiv(n_cells, tile["BLOCK_CELLS"])

    sums.zero_()
    _sum_leaf_vectors_kernel[grid](
        derivatives, maxima, leaves, sums, bits, n_rows, n_cells, n_copies, capacity,
        size_class(n_rows), size_class(n_cells),
    )  # fmt: skip


def weigh_leaf_vectors(
    sums: torch.Tensor,
    maxima: torch.Tensor,
    bits: int,
    settings: Regularisation,
    sketched: GrownTrees,
    grown: GrownTrees,
    limits: NodeLimits,
) -> None:
    """Give each output a copy of one tree, with its own weights; see the reference."""
    n_copies, capacity, n_outputs, _ = sums.shape
    _weigh_leaf_vectors_kernel[
        lambda tile: (triton.cdiv(capacity, tile["BLOCK_NODES"]), n_outputs)
    ](
        sums, maxima, settings, sketched, grown, limits.bounds, bits, n_copies, capacity,
        size_class(n_outputs * capacity),
    )  # fmt: skip


def add_leaf_vectors(
    leaves: torch.Tensor, weights: torch.Tensor, rate: float, margins: torch.Tensor
) -> None:
    """Add `rate` times the weights of each row's leaf to its margins; see the reference."""
    n_outputs, n_rows = margins.shape

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(n_rows, tile["BLOCK_ROWS"]), triton.cdiv(n_outputs, tile["OUTPUTS"])

    _add_leaf_vectors_kernel[grid](
        leaves, weights, margins, float(rate), n_rows, n_outputs, weights.shape[1],
        size_class(margins.numel()),
    )  # fmt: skip
